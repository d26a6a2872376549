// Matches the arguments of a call to the parameters of its callee.

import { type CompileError, formatCount, suggestAlternatives } from "../../support/errors.js";
import type { Expr, ExprOfKind } from "../syntax/ast.js";
import type { CheckerContext } from "./context.js";

export type CallExpr = ExprOfKind<"call">;

/**
 * A parameter is "x" if required, "x?" if optional, and "x:" if optional and passed only by name.
 */
export type ParameterList = readonly string[];

/** The argument expressions of a call, by parameter name. */
export type Arguments = Partial<Record<string, Expr>>;

const getParameterName = (parameter: string): string => parameter.replace(/[?:]$/, "");
const isKeywordOnly = (parameter: string): boolean => parameter.endsWith(":");
const isRequired = (parameter: string): boolean => parameter === getParameterName(parameter);

function formatUsage(callee: string, parameters: ParameterList): string {
  const items = parameters.map((parameter) =>
    isKeywordOnly(parameter) ? `${parameter} ...` : parameter,
  );
  return `the signature is ${callee}(${items.join(", ")})`;
}

function createExtraArgumentError(
  context: CheckerContext,
  call: CallExpr,
  parameters: ParameterList,
  extraArgument: Expr,
): CompileError {
  const callee = call.callee.text;
  const expectedCount = parameters.filter((parameter) => !isKeywordOnly(parameter)).length;
  const actualCount = call.arguments.filter(({ name }) => !name).length;
  let hint = formatUsage(callee, parameters);
  if (parameters.includes("axis:")) {
    hint = "pass the axis by name, as in axis: 0";
    if (callee === "max" || callee === "min") hint = `for two operands, use ${callee}imum; ${hint}`;
  }
  const message = `${callee} takes ${formatCount(expectedCount, "positional argument")}, not ${actualCount}`;
  return context.createError(extraArgument, message, hint);
}

/** Returns the arguments of `call` by name. The result has every required one of `parameters`. */
export function matchArguments(
  context: CheckerContext,
  call: CallExpr,
  parameters: ParameterList,
): Arguments {
  const callee = call.callee.text;
  const parameterNames = parameters.map(getParameterName);
  const positionalNames = parameters
    .filter((parameter) => !isKeywordOnly(parameter))
    .map(getParameterName);
  const matched = Object.create(null) as Arguments;
  for (const [index, { name, value }] of call.arguments.entries()) {
    const parameterName = name?.text ?? positionalNames.at(index);
    if (parameterName === undefined)
      throw createExtraArgumentError(context, call, parameters, value);
    if (name && !parameterNames.includes(parameterName)) {
      // PyTorch's `dim` is looked up as `axes`, which is also close enough to match `axis`.
      const hint = suggestAlternatives(
        parameterName === "dim" ? "axes" : parameterName,
        parameterNames,
      );
      throw context.createError(name, `${callee} has no parameter ${parameterName}`, hint);
    }
    if (matched[parameterName]) {
      const message = `the argument ${parameterName} is passed twice`;
      throw context.createError(name ?? value, message, formatUsage(callee, parameters));
    }
    matched[parameterName] = value;
  }
  const missingName = parameters.find((parameter) => isRequired(parameter) && !matched[parameter]);
  if (missingName)
    throw context.createError(
      call,
      `${callee} is missing its argument ${missingName}`,
      formatUsage(callee, parameters),
    );
  return matched;
}
