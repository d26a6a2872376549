// Checks statements, and recovers from errors at statement boundaries.

import { formatShape } from "../../ir/polynomial.js";
import type { Value } from "../../ir/program.js";
import { CompileError } from "../../support/errors.js";
import type * as ast from "../syntax/ast.js";
import { MAX_ERRORS } from "../syntax/cursor.js";
import { checkAssignment } from "./assignments.js";
import { checkBranch } from "./branches.js";
import type { CheckerContext } from "./context.js";
import { checkDeclaration, checkTemp } from "./declarations.js";
import { checkBool, checkExpression } from "./expressions.js";
import { checkFor, checkGrid } from "./loops.js";
import {
  type CheckedValue,
  EMPTY_TUPLE,
  type ExprResult,
  packTuple,
  unpackTuple,
} from "./results.js";
import { CascadingError, Scope } from "./scope.js";

/** Checks `statements`, which may not return, in a scope of their own. */
export function checkBlock(context: CheckerContext, statements: readonly ast.Statement[]): void {
  context.withNestedScope(() => {
    for (const statement of statements) checkStatementWithRecovery(context, statement);
  });
}

const mayReturn = (statement: ast.Statement): boolean =>
  statement.kind === "return" ||
  (statement.kind === "if" && [...statement.thenBody, ...statement.elseBody].some(mayReturn));

/**
 * Checks `statements` of a `fn` in the current scope, and returns the function's result.
 * `checkContinuation` checks the code that follows them. The IR has no early exit, so the code
 * after an `if` that may return is checked again at the end of each path that does not return.
 */
export function checkFunctionBody(
  context: CheckerContext,
  statements: readonly ast.Statement[],
  checkContinuation: () => ExprResult = () => EMPTY_TUPLE,
): ExprResult {
  for (const [index, statement] of statements.entries()) {
    if (statement.kind === "return")
      return checkReturn(context, statement.values, statements.at(index + 1));
    if (statement.kind !== "if" || !mayReturn(statement)) {
      checkStatementWithRecovery(context, statement);
      continue;
    }
    context.countOperation(statement);
    const { scope } = context;
    const checkRemainder = (): ExprResult =>
      context.withScope(new Scope(scope), () =>
        checkFunctionBody(context, statements.slice(index + 1), checkContinuation),
      );
    return checkIf(context, statement, (body) => {
      context.enterRecursion(statement);
      try {
        return checkFunctionBody(context, body, checkRemainder);
      } finally {
        context.exitRecursion();
      }
    });
  }
  return checkContinuation();
}

function checkReturn(
  context: CheckerContext,
  values: readonly ast.Expr[],
  nextStatement?: ast.Statement,
): ExprResult {
  if (nextStatement) {
    throw context.createError(
      nextStatement,
      "unreachable statement after a return",
      "to continue the returned expression, end the previous line with the operator",
    );
  }
  const results: ExprResult[] = [];
  for (const value of values) results.push(checkExpression(context, value));
  return packTuple(results);
}

function getDeclaredNames(statement: ast.Statement): ast.Name[] {
  if (statement.kind === "temp") return [statement.name];
  return statement.kind === "const" || statement.kind === "let" ? statement.names : [];
}

/**
 * Checks `statement`. If the context collects errors, records an error and poisons the names that
 * `statement` declares. An error inside a `fn` propagates to the kernel's statement that calls it.
 */
function checkStatementWithRecovery(context: CheckerContext, statement: ast.Statement): void {
  context.enterRecursion(statement);
  try {
    checkStatement(context, statement);
  } catch (error) {
    const { errors, callStack, scope } = context;
    if (!errors || errors.length >= MAX_ERRORS || callStack.length > 0) throw error;
    if (error instanceof CompileError) errors.push(error);
    else if (!(error instanceof CascadingError)) throw error;
    for (const { text } of getDeclaredNames(statement))
      scope.bindings.set(text, { kind: "poisoned" });
  } finally {
    context.exitRecursion();
  }
}

function checkStatement(context: CheckerContext, statement: ast.Statement): void {
  context.countOperation(statement);
  switch (statement.kind) {
    case "const":
    case "let":
      return checkDeclaration(context, statement);
    case "temp":
      return checkTemp(context, statement);
    case "assign":
      return checkAssignment(context, statement);
    case "expression":
      return checkExpressionStatement(context, statement.value);
    case "for":
      return checkFor(context, statement.clauses, statement.body);
    case "tile_grid":
      return checkGrid(context, statement.clauses, statement.body, statement);
    case "if":
      checkIf(context, statement, (body) => {
        checkBlock(context, body);
        return EMPTY_TUPLE;
      });
      return;
    case "while":
      return checkWhile(context, statement);
    case "return":
      throw createMisplacedReturnError(context, statement);
  }
}

function createMisplacedReturnError(
  context: CheckerContext,
  statement: ast.Statement,
): CompileError {
  const [message, hint] =
    context.callStack.length > 0
      ? [
          "a fn cannot return from inside a loop",
          "keep the result in a let, and return it after the loop",
        ]
      : ["a kernel cannot return", "store results in an out parameter, and skip work with if"];
  return context.createError(statement, message, hint);
}

function checkCondition(context: CheckerContext, expr: ast.Expr): CheckedValue {
  const condition = checkBool(context, expr, "a condition");
  if (condition.shape.length === 0) return condition;
  throw context.createError(
    expr,
    `a condition must be a scalar, but ${context.quote(expr)} has shape ${formatShape(condition.shape)}`,
    "select elementwise with where(), or reduce with any() or all()",
  );
}

function checkIf(
  context: CheckerContext,
  statement: ast.Statement & { kind: "if" },
  checkBody: (body: ast.Statement[]) => ExprResult,
): ExprResult {
  const condition = checkCondition(context, statement.condition);
  const { thenBody, elseBody } = statement;
  return checkBranch(
    context,
    condition,
    () => checkBody(thenBody),
    () => checkBody(elseBody),
    statement,
  );
}

function checkWhile(context: CheckerContext, statement: ast.Statement & { kind: "while" }): void {
  const checkConditionBody = (): Value => {
    for (const nested of statement.conditionBody) checkStatementWithRecovery(context, nested);
    return context.toOperand(checkCondition(context, statement.condition));
  };
  context.builder.buildWhile(
    () => context.withScope(new Scope(context.scope, "whileCondition"), checkConditionBody),
    () => checkBlock(context, statement.body),
  );
  context.countBranch();
}

/** Checks an expression that is used as a statement, and so must produce no value. */
function checkExpressionStatement(context: CheckerContext, expr: ast.Expr): void {
  if (unpackTuple(checkExpression(context, expr)).length === 0) return;
  const sourceText = context.quote(expr);
  const [firstCharacter] = sourceText;
  let hint = "store it, or name it with const";
  if (firstCharacter === "+" || firstCharacter === "-")
    hint = `to continue the previous line, put the ${firstCharacter} at its end`;
  else if (expr.kind === "binary" && expr.operator === "==") hint = "to assign, use =";
  throw context.createError(
    { ...expr, caret: expr.start },
    `the value of ${sourceText} is not used`,
    hint,
  );
}
