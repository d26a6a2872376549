// Checks the built-in functions that report values and failures: `print`, `assert` and `require`.

import { getIntegerLimits, isFloat } from "../../ir/dtype.js";
import { isCallInvariant, Polynomial } from "../../ir/polynomial.js";
import { getExactOperator } from "../../ir/polynomial-operators.js";
import type { Value } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type { Expr } from "../syntax/ast.js";
import type { CallExpr } from "./arguments.js";
import type { CheckerContext } from "./context.js";
import { createMismatchError, expectConstantInteger } from "./expect-kind.js";
import { checkBool, checkElementType, checkExpression, checkInteger } from "./expressions.js";
import { emitAssert } from "./operations.js";
import { emitReduction } from "./reductions.js";
import { EMPTY_TUPLE, type ExprResult } from "./results.js";
import { applyDefaultType, requireFit } from "./type-promotion.js";

/** `print` takes any number of values, after an optional label. */
export function checkPrint(context: CheckerContext, call: CallExpr): ExprResult {
  const exprs = call.arguments.map(({ value }) => value);
  const results = exprs.map((expr) => checkExpression(context, expr));
  let label = exprs.map((expr) => context.quote(expr)).join(", ");
  const values: Value[] = [];
  for (const [index, result] of results.entries()) {
    const expr = exprs[index];
    if (result.kind === "value")
      values.push(context.toOperand(applyDefaultType(context, result, expr)));
    else if (result.kind === "string" && index === 0) label = result.text;
    else
      throw createMismatchError(
        context,
        result,
        expr,
        "a tile or a scalar",
        'write print("label", tile)',
      );
  }
  context.builder.append({ kind: "print", label, values });
  return EMPTY_TUPLE;
}

function checkString(context: CheckerContext, expr: Expr): string {
  const result = checkExpression(context, expr);
  if (result.kind === "string") return result.text;
  throw createMismatchError(context, result, expr, "a string");
}

/** `assert` fails as the kernel runs unless every element of `condition` is true. */
export function checkAssert(
  context: CheckerContext,
  args: { condition: Expr; message?: Expr },
  span: Span,
): ExprResult {
  const condition = checkBool(context, args.condition, "a condition");
  const message = args.message
    ? checkString(context, args.message)
    : `${context.quote(args.condition)} is false`;
  const conjunction = emitReduction(context, "min", condition, [...condition.shape.keys()], span);
  emitAssert(context, conjunction, message, span);
  return EMPTY_TUPLE;
}

/** Returns `value` without wrapping, if it is one call of `pow`, `shl` or `fma`. */
function toExactCall(value: Polynomial): Polynomial {
  const { atom } = value;
  if (atom?.kind !== "call") return value;
  const exactOperator = getExactOperator(atom.operator);
  return exactOperator ? Polynomial.createCall(exactOperator, ...atom.inputs) : value;
}

/** `require` adds the shape constraint that `value` fits in `type`, or is from `min` to `max`. */
export function checkRequire(
  context: CheckerContext,
  args: { value: Expr; type?: Expr; min?: Expr; max?: Expr },
  span: Span,
): ExprResult {
  const value = checkInteger(context, args.value);
  if (!isCallInvariant(value)) {
    const message = `require takes a value that is known at the call, but ${context.quote(args.value)} is not`;
    throw context.createError(args.value, message, "use assert for a check in the kernel");
  }
  if (!args.type && !args.min && !args.max)
    throw context.createError(
      span,
      "require is missing a type or a bound",
      "write require(N, i32) or require(N, min: 1)",
    );
  if (args.type) {
    const dtype = checkElementType(context, args.type);
    if (isFloat(dtype))
      throw context.createElementTypeError(
        args.type,
        `require takes an integer type, not ${dtype}`,
        "use min: and max:",
      );
    requireFit(context, dtype === "i64" ? toExactCall(value) : value, dtype, span);
  }
  if (args.min || args.max) {
    const [min = getIntegerLimits("i64")[0], max] = [args.min, args.max].map(
      (expr) => expr && expectConstantInteger(context, checkExpression(context, expr), expr),
    );
    const bounds = [args.min && `at least ${min}`, args.max && `at most ${max}`].filter(Boolean);
    context.builder.addConstraint({
      value,
      min,
      max,
      message: `but it must be ${bounds.join(" and ")}`,
      span,
    });
  }
  return EMPTY_TUPLE;
}
