// Checks a two-way branch that may produce values: `if`, `? :`, `&&` and `||`.

import { convertScalar } from "../../ir/dtype.js";
import type { Statement, Variable } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import { broadcastTo, computeCommonShape } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { checkWhere } from "./elementwise.js";
import { describeResult, expectValue } from "./expect-kind.js";
import { emitRead } from "./operations.js";
import { type CheckedValue, type ExprResult, packTuple, unpackTuple } from "./results.js";
import { coerceToType, promoteOrDefault } from "./type-promotion.js";

/** Whether an arm runs. Both arms are "conditional" unless the condition is a constant. */
type Reachability = "always" | "never" | "conditional";

/** One checked arm, whose statements are not yet part of the program. */
interface Arm {
  reachability: Reachability;
  statements: Statement[];
  result: ExprResult;
  values: CheckedValue[];
}

/** Calls `build` with the insertion point at the end of the arm's statements. */
function appendToArm<T>(
  { builder }: CheckerContext,
  { reachability, statements }: Pick<Arm, "reachability" | "statements">,
  build: () => T,
): T {
  if (reachability === "never") return builder.buildUnreachable(statements, build);
  const isConditional = builder.insertionPoint.isConditional || reachability === "conditional";
  return builder.withInsertionPoint({ statements, isConditional }, build);
}

function checkArm(
  context: CheckerContext,
  reachability: Reachability,
  check: () => ExprResult,
  span: Span,
): Arm {
  const statements: Statement[] = [];
  const result = appendToArm(context, { reachability, statements }, () =>
    context.withNestedScope(check),
  );
  const values = unpackTuple(result).map((item) => expectValue(context, item, span));
  return { reachability, statements, result, values };
}

/** Returns true if `arm` computes one scalar with no memory access or other effect. */
function isSpeculatable({ statements, values }: Arm): boolean {
  const isPure = (statement: Statement): boolean =>
    statement.kind === "define" && statement.operation.kind !== "load";
  return values.length === 1 && values[0].shape.length === 0 && statements.every(isPure);
}

/** Evaluates both `arms` and selects one result, which keeps weakly typed results flexible. */
function emitSelection(
  context: CheckerContext,
  condition: CheckedValue,
  arms: Arm[],
  span: Span,
): CheckedValue {
  for (const statement of arms.flatMap(({ statements }) => statements))
    context.builder.append(statement);
  const [a, b] = arms.map(({ values }) => values[0]);
  const takenArm = arms.find(({ reachability }) => reachability === "always");
  const haveSameType = a.dtype === b.dtype && Boolean(a.isWeakType) === Boolean(b.isWeakType);
  return takenArm && haveSameType
    ? takenArm.values[0]
    : checkWhere(context, [condition, a, b], span);
}

/** Declares a variable for result `index`, which each of `arms` assigns at its end. */
function createResultVariable(
  context: CheckerContext,
  arms: Arm[],
  index: number,
  span: Span,
): Variable {
  const values = arms.map((arm) => arm.values[index]);
  const dtype = promoteOrDefault(context, values, span);
  const shape = computeCommonShape(
    context,
    values.map((value) => value.shape),
    span,
  );
  const variable = context.builder.createVariable("", { dtype, shape });
  const assignResult = (value: CheckedValue): void =>
    context.builder.assign(variable, context.toOperand(broadcastTo(context, value, shape, span)));
  assignResult(context.createConstant(convertScalar(0n, dtype), dtype));
  for (const arm of arms)
    appendToArm(context, arm, () =>
      assignResult(coerceToType(context, arm.values[index], dtype, span)),
    );
  return variable;
}

/**
 * Checks both arms, and returns the result of the one that the scalar bool `condition` selects. If
 * `condition` is a constant, only the selected arm becomes part of the program.
 */
export function checkBranch(
  context: CheckerContext,
  condition: CheckedValue,
  checkThen: () => ExprResult,
  checkElse: () => ExprResult,
  span: Span,
): ExprResult {
  const { constant } = condition.ir;
  const getReachability = (isThenArm: boolean): Reachability => {
    if (constant === undefined) return "conditional";
    return Boolean(constant) === isThenArm ? "always" : "never";
  };
  const thenArm = checkArm(context, getReachability(true), checkThen, span);
  const elseArm = checkArm(context, getReachability(false), checkElse, span);
  if (thenArm.values.length !== elseArm.values.length) {
    throw context.createError(
      span,
      `one branch returns ${describeResult(thenArm.result)}, but the other returns ${describeResult(elseArm.result)}`,
      "return the same number of values on every path",
    );
  }
  const arms = [thenArm, elseArm];
  if (arms.every(isSpeculatable)) return emitSelection(context, condition, arms, span);

  const variables = thenArm.values.map((_, index) =>
    createResultVariable(context, arms, index, span),
  );
  if (constant === undefined) {
    const [thenBody, elseBody] = [thenArm.statements, elseArm.statements];
    context.builder.append({
      kind: "if",
      condition: context.toOperand(condition),
      thenBody,
      elseBody,
    });
    context.countBranch();
  } else {
    for (const statement of (constant ? thenArm : elseArm).statements)
      context.builder.append(statement);
  }
  return packTuple(variables.map((variable) => emitRead(context, variable, span)));
}
