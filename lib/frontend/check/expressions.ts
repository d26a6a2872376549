// Checks expressions.

import { type DType, getComputeType, isInteger } from "../../ir/dtype.js";
import { findOperatorFunction } from "../../ir/elementwise-table.js";
import { Polynomial } from "../../ir/polynomial.js";
import { CompileError, suggestAlternatives } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type { Expr, ExprOfKind } from "../syntax/ast.js";
import { checkBranch } from "./branches.js";
import { builtins } from "./builtins.js";
import { checkCall } from "./calls.js";
import type { CheckerContext } from "./context.js";
import { checkElementwise, checkWeakConstant, checkWhere } from "./elementwise.js";
import {
  createMismatchError,
  expectBool,
  expectInteger,
  expectType,
  expectValue,
} from "./expect-kind.js";
import { checkLoad } from "./load-store.js";
import { checkMatmul } from "./matmul.js";
import { checkName } from "./names.js";
import type { CheckedValue, ExprResult } from "./results.js";
import { CascadingError } from "./scope.js";
import { convertToType, promoteToType } from "./type-promotion.js";

export function checkExpression(context: CheckerContext, expr: Expr): ExprResult {
  let result: ExprResult;
  context.enterRecursion(expr);
  try {
    result = checkExpressionKind(context, expr);
  } finally {
    context.exitRecursion();
  }
  if (expr.commentAsDivisor && isIntegerValue(result))
    rejectCommentAsDivisor(context, expr, expr.commentAsDivisor);
  return result;
}

export const checkValue = (context: CheckerContext, expr: Expr): CheckedValue =>
  expectValue(context, checkExpression(context, expr), expr);

/** `role` names the use in the error, as in "a condition". */
export const checkBool = (context: CheckerContext, expr: Expr, role: string): CheckedValue =>
  expectBool(context, checkValue(context, expr), expr, role);

export const checkInteger = (context: CheckerContext, expr: Expr): Polynomial =>
  expectInteger(context, checkExpression(context, expr), expr);

export const checkElementType = (context: CheckerContext, expr: Expr): DType =>
  expectType(context, checkExpression(context, expr), expr);

const isIntegerValue = (result: ExprResult): boolean =>
  result.kind === "value" && isInteger(result.dtype);

/** Rejects Python's `a // b` on integers, which would otherwise silently mean `a`. */
function rejectCommentAsDivisor(context: CheckerContext, dividend: Expr, divisor: Expr): void {
  try {
    if (!isIntegerValue(context.builder.buildAndDiscard(() => checkExpression(context, divisor))))
      return;
  } catch (error) {
    // Text that is not a valid expression is an ordinary comment.
    if (error instanceof CompileError || error instanceof CascadingError) return;
    throw error;
  }
  const [dividendText, divisorText] = [context.quote(dividend), context.quote(divisor)];
  throw context.createError(
    divisor,
    `// starts a comment, so ${dividendText} is not divided by ${divisorText}`,
    `write floor_div(${dividendText}, ${divisorText}), or reword the comment`,
  );
}

function checkExpressionKind(context: CheckerContext, expr: Expr): ExprResult {
  switch (expr.kind) {
    case "number":
      return checkWeakConstant(context, expr.value, expr);
    case "string":
      return { kind: "string", text: expr.value };
    case "name":
      return checkName(context, expr);
    case "list":
      return { kind: "list", items: expr.items.map((item) => checkExpression(context, item)) };
    case "wide":
      return { kind: "type", dtype: getComputeType(checkElementType(context, expr.type)) };
    case "as":
      return convertToType(
        context,
        checkValue(context, expr.value),
        checkElementType(context, expr.type),
        expr,
      );
    case "unary":
      return checkUnary(context, expr);
    case "binary":
      return checkBinary(context, expr);
    case "conditional":
      return checkConditional(context, expr);
    case "member":
      return checkMember(context, expr);
    case "call":
      return checkCall(context, expr);
    case "subscript":
      return checkLoad(context, expr);
  }
}

function checkUnary(context: CheckerContext, expr: ExprOfKind<"unary">): CheckedValue {
  if (expr.operator === "!")
    return checkElementwise(
      context,
      "not",
      [checkBool(context, expr.operand, "the operand of !")],
      expr,
    );
  const operand = checkValue(context, expr.operand);
  const name = findOperatorFunction(expr.operator, 1);
  if (name) return checkElementwise(context, name, [operand], expr);
  // Unary plus only converts to the compute type.
  return operand.isWeakType
    ? operand
    : promoteToType(context, operand, getComputeType(operand.dtype), expr);
}

/** Iterates over the left spine, since a long sum is deeper than the limit on recursion. */
function checkBinary(context: CheckerContext, expr: ExprOfKind<"binary">): CheckedValue {
  const spine: ExprOfKind<"binary">[] = [];
  let leftmost: Expr = expr;
  for (; leftmost.kind === "binary"; leftmost = leftmost.left) spine.push(leftmost);

  let result = checkValue(context, leftmost);
  for (const node of spine.reverse()) {
    result =
      node.operator === "&&" || node.operator === "||"
        ? checkLogical(context, result, node)
        : applyBinaryOperator(context, node, result, checkValue(context, node.right));
  }
  return result;
}

/** The source locations of a binary operator and of its operands. */
type BinarySyntax = Span & { operator: string; left: Span; right: Span };

export function applyBinaryOperator(
  context: CheckerContext,
  syntax: BinarySyntax,
  left: CheckedValue,
  right: CheckedValue,
): CheckedValue {
  const operandNames = [context.quote(syntax.left), context.quote(syntax.right)];
  const name = findOperatorFunction(syntax.operator, 2);
  return name
    ? checkElementwise(context, name, [left, right], syntax, operandNames)
    : checkMatmul(context, left, right, syntax, operandNames);
}

/** `&&` and `||` short-circuit on a scalar `left`, and are elementwise on a tile. */
function checkLogical(
  context: CheckerContext,
  left: CheckedValue,
  expr: ExprOfKind<"binary">,
): CheckedValue {
  const role = `an operand of ${expr.operator}`;
  const isAnd = expr.operator === "&&";
  const checkRight = (): CheckedValue => checkBool(context, expr.right, role);
  expectBool(context, left, expr.left, role);
  if (left.shape.length > 0)
    return applyBinaryOperator(
      context,
      { ...expr, operator: isAnd ? "&" : "|" },
      left,
      checkRight(),
    );
  const shortCircuit = (): CheckedValue => context.createConstant(BigInt(!isAnd), "bool");
  const [checkThen, checkElse] = isAnd ? [checkRight, shortCircuit] : [shortCircuit, checkRight];
  return expectValue(context, checkBranch(context, left, checkThen, checkElse, expr), expr);
}

function checkConditional(context: CheckerContext, expr: ExprOfKind<"conditional">): ExprResult {
  const condition = checkBool(context, expr.condition, "a condition");
  const checkThen = (): CheckedValue => checkValue(context, expr.thenValue);
  const checkElse = (): CheckedValue => checkValue(context, expr.elseValue);
  if (condition.shape.length === 0)
    return checkBranch(context, condition, checkThen, checkElse, expr);
  const operandNames = [expr.condition, expr.thenValue, expr.elseValue].map((operand) =>
    context.quote(operand),
  );
  return checkWhere(context, [condition, checkThen(), checkElse()], expr, operandNames);
}

/** Suggests the function call that corresponds to NumPy's `objectText.member`. */
function suggestMemberAlternative(objectText: string, member: string): string {
  const callee = member === "T" ? "transpose" : member;
  return builtins.has(callee)
    ? `did you mean ${callee}(${objectText})?`
    : "only the variable of a loop with `by` has start, end and length";
}

function checkMember(
  context: CheckerContext,
  { object, member }: ExprOfKind<"member">,
): CheckedValue {
  const result = checkExpression(context, object);
  const loop = result.kind === "value" ? result.loop : undefined;
  if (!loop?.tileSize) {
    const hint = suggestMemberAlternative(context.quote(object), member.text);
    throw createMismatchError(context, result, object, `a range before .${member.text}`, hint);
  }
  const start = Polynomial.from(loop.start);
  const members = new Map([
    ["start", start],
    ["end", start.plus(loop.length)],
    ["length", loop.length],
  ]);
  const value = members.get(member.text);
  if (value) return context.createScalar(value);
  const hint = suggestAlternatives(member.text, [...members.keys()]);
  throw context.createError(member, `a range has no member ${member.text}`, hint);
}
