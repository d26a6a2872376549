// Checks assignments to variables and to subscripted tensors, including compound ones such as `+=`.

import type { Variable } from "../../ir/program.js";
import type * as ast from "../syntax/ast.js";
import type { CheckerContext } from "./context.js";
import { coerceAndBroadcast } from "./declarations.js";
import { formatFullSlices } from "./expect-kind.js";
import { applyBinaryOperator, checkValue } from "./expressions.js";
import { checkDestination, emitLoad, emitStore, getStoreTarget } from "./load-store.js";
import { createUnknownNameError } from "./names.js";
import { emitRead } from "./operations.js";
import type { CheckedValue } from "./results.js";
import { CascadingError } from "./scope.js";
import { checkImplicitConversion, type ConversionTarget } from "./type-promotion.js";

type Assignment = ast.Statement & { kind: "assign" };

/** Returns the value that `statement` assigns. A compound assignment calls `readTarget` first. */
function checkAssignedValue(
  context: CheckerContext,
  statement: Assignment,
  conversionTarget: ConversionTarget,
  readTarget: () => CheckedValue,
): CheckedValue {
  const { target, operator, value: expr } = statement;
  if (!operator) return checkValue(context, expr);
  const syntax = { ...statement, operator, left: target, right: expr };
  const result = applyBinaryOperator(context, syntax, readTarget(), checkValue(context, expr));

  // The fix converts the whole result, since the operator would promote a converted operand again.
  const shouldParenthesize =
    (expr.kind === "binary" || expr.kind === "conditional") && !expr.isParenthesized;
  const targetText = context.quote(target);
  const operandText = shouldParenthesize ? `(${context.quote(expr)})` : context.quote(expr);
  const fix = `${targetText} = (${targetText} ${operator} ${operandText}) as ${conversionTarget.dtype}`;
  checkImplicitConversion(context, result, conversionTarget, expr, fix);
  return result;
}

function checkTensorAssignment(context: CheckerContext, statement: Assignment): void {
  const { target, operator, value: expr } = statement;
  const destination = checkDestination(context, target, "store");
  const dataDependentIndex = destination.indices.find(({ value }) => value.ir.isDataDependent);
  if (operator && dataDependentIndex) {
    throw context.createError(
      statement,
      `${operator}= with the data-dependent index ${context.quote(dataDependentIndex.span)} would lose updates to a repeated index`,
      `use atomic_add(${context.quote(target)}, ...)`,
    );
  }
  const storeTarget = getStoreTarget(context, destination);
  const value = checkAssignedValue(context, statement, storeTarget, () =>
    emitLoad(context, destination),
  );
  emitStore(context, destination, "store", value, expr);
}

/** Returns the variable that `target` names, if the current statement may assign it. */
function resolveAssignedVariable(context: CheckerContext, target: ast.Expr): Variable {
  if (target.kind !== "name") {
    const hint = "assign to a let, or to a subscripted tensor";
    throw context.createError(target, `cannot assign to ${context.quote(target)}`, hint);
  }
  const name = target.text;
  const binding = context.scope.lookUp(name);
  if (binding?.kind === "poisoned") throw new CascadingError();
  if (!binding && !context.file.constants.has(name)) throw createUnknownNameError(context, target);
  if (binding?.kind === "tensor") {
    const hint = `write ${name}${formatFullSlices(binding.shape)}`;
    throw context.createError(target, `a store to the tensor ${name} requires a subscript`, hint);
  }
  if (binding?.kind !== "variable")
    throw context.createError(
      target,
      `cannot assign to ${name}`,
      "only a name declared with let is mutable",
    );
  const isolatingConstruct = context.scope.findIsolatingConstruct(name);
  if (isolatingConstruct === "grid") {
    throw context.createError(
      target,
      `cannot assign to ${name}: it is declared outside the grid, whose program instances run in parallel`,
      "use a for, or atomic_add into a tensor",
    );
  }
  if (isolatingConstruct === "whileCondition") {
    throw context.createError(
      target,
      `cannot assign to ${name}: it is declared outside the condition of this while loop`,
      "move the assignment into the loop's body",
    );
  }
  return binding;
}

export function checkAssignment(context: CheckerContext, statement: Assignment): void {
  const { target, value: expr } = statement;
  if (target.kind === "subscript") return checkTensorAssignment(context, statement);
  const variable = resolveAssignedVariable(context, target);
  const description = `assignment to ${variable.name}`;
  const conversionTarget = { dtype: variable.dtype, rule: "assignment", description } as const;
  const value = checkAssignedValue(context, statement, conversionTarget, () =>
    emitRead(context, variable, target),
  );
  const coerced = coerceAndBroadcast(context, value, variable, expr, description);
  context.builder.assign(variable, context.toOperand(coerced));
}
