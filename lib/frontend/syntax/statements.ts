// Parses blocks and statements.

import { suggestClosestMatch } from "../../support/errors.js";
import { getPrecedence } from "../../support/grammar.js";
import type { Expr, LoopClause, Statement } from "./ast.js";
import type { Cursor } from "./cursor.js";
import { parseExpression, parseType } from "./expressions.js";

const STATEMENT_KEYWORDS = ["const", "let", "temp", "for", "tile_grid", "if", "while", "return"];

/** Hints for the keywords of Python and JavaScript that this language spells differently. */
export const KEYWORD_SUGGESTIONS: ReadonlyMap<string, string> = new Map([
  ["def", "did you mean kernel or fn?"],
  ["function", "did you mean kernel or fn?"],
  ["var", "did you mean let or const?"],
  ["elif", "did you mean else if?"],
  ["and", "did you mean &&?"],
  ["or", "did you mean ||?"],
  ["not", "did you mean !?"],
]);

/** Parses `{ ... }`, whose items are separated by newlines or semicolons. */
export function parseBlock<T>(cursor: Cursor, parseItem: (cursor: Cursor) => T): T[] {
  const openingBrace = cursor.next;
  cursor.expectToken(
    "{",
    cursor.isAtToken("=") ? "to compare, use ==" : KEYWORD_SUGGESTIONS.get(openingBrace.text),
  );
  return cursor.parseBracketed("}", () => {
    const items: T[] = [];
    while (!cursor.isAtToken("}")) {
      if (cursor.next.kind === "end")
        throw cursor.source.createError(
          openingBrace,
          "unclosed {",
          "add a } at the end of its block",
        );
      if (cursor.acceptToken(";")) continue;
      const first = cursor.next;
      cursor.parseWithRecovery(() => {
        items.push(parseItem(cursor));
        if (cursor.previous?.text !== "}")
          expectStatementEnd(cursor, cursor.previous === first ? first.text : undefined);
      });
    }
    return items;
  });
}

/** `onlyToken` is the text of a one-token statement, which may be a misspelled keyword. */
export function expectStatementEnd(cursor: Cursor, onlyToken?: string): void {
  if (cursor.next.isFirstInLine || cursor.isAtToken("}", ";")) return;
  const text = onlyToken ?? cursor.next.text;
  throw cursor.createUnexpectedTokenError(
    "the end of the statement",
    KEYWORD_SUGGESTIONS.get(text) ?? suggestClosestMatch(text, STATEMENT_KEYWORDS),
  );
}

export function parseStatement(cursor: Cursor): Statement {
  const { text } = cursor.next;
  if (text === "const" || text === "let") return parseDeclaration(cursor, text);
  if (text === "temp" && cursor.afterNext.kind === "name") return parseTemp(cursor);
  if (text === "for" || text === "tile_grid") return parseLoop(cursor, text);
  if (text === "while") return parseWhile(cursor);
  if (text === "if") return parseIf(cursor);
  if (text === "return") return parseReturn(cursor);
  return parseAssignmentOrExpression(cursor);
}

function parseDeclaration(cursor: Cursor, kind: "const" | "let"): Statement {
  const keyword = cursor.consumeToken();
  const names = cursor.parseList(() => cursor.expectName("a name"));
  const type = cursor.acceptToken(":") ? parseType(cursor) : undefined;
  cursor.expectToken("=", `${names[0].text} needs an initial value`);
  return { kind, names, type, value: parseExpression(cursor), ...cursor.getSpanFrom(keyword) };
}

function parseTemp(cursor: Cursor): Statement {
  const keyword = cursor.consumeToken();
  const name = cursor.expectName("a name");
  cursor.expectToken(":");
  return { kind: "temp", name, type: parseType(cursor), ...cursor.getSpanFrom(keyword) };
}

function parseLoop(cursor: Cursor, kind: "for" | "tile_grid"): Statement {
  const keyword = cursor.consumeToken();
  const clauses = cursor.parseList(() => parseLoopClause(cursor));
  const span = cursor.getSpanFrom(keyword);
  // Each clause is one level of nesting, and the block itself counts for the first.
  const body = cursor.parseNested(() => parseBlock(cursor, parseStatement), clauses.length - 1);
  return { kind, clauses, body, ...span };
}

function parseLoopClause(cursor: Cursor): LoopClause {
  const hint = "a loop is written: i in 0..N by BI";
  if (cursor.isAtToken("(")) throw cursor.createUnexpectedTokenError("a loop variable", hint);
  const variable = cursor.expectName("a loop variable");
  cursor.expectToken("in", hint);
  const bound = parseExpression(cursor);
  const [from, to] = cursor.acceptToken("..")
    ? [bound, parseExpression(cursor)]
    : [undefined, bound];
  const isTiled = cursor.acceptToken("by");
  const hasName = isTiled && cursor.next.kind !== "number";
  const tileSizeName = hasName ? cursor.expectName("a block name") : undefined;
  const hasFixedSize = hasName ? cursor.acceptToken("=") : isTiled;
  const fixedSize = hasFixedSize ? parseExpression(cursor) : undefined;
  return { variable, from, to, tileSizeName, fixedSize, ...cursor.getSpanFrom(variable) };
}

function parseWhile(cursor: Cursor): Statement {
  const keyword = cursor.consumeToken();
  const { conditionBody, condition } = cursor.isAtToken("{")
    ? parseConditionBlock(cursor)
    : { conditionBody: [], condition: parseExpression(cursor) };
  const body = parseBlock(cursor, parseStatement);
  return { kind: "while", conditionBody, condition, body, ...cursor.getSpanFrom(keyword) };
}

/** Parses the `{ statements; condition }` of a `while`. */
function parseConditionBlock(cursor: Cursor): { conditionBody: Statement[]; condition: Expr } {
  const openingBrace = cursor.next;
  const conditionBody = parseBlock(cursor, parseStatement);
  const last = conditionBody.pop();
  if (last?.kind === "expression") return { conditionBody, condition: last.value };
  throw cursor.source.createError(
    openingBrace,
    "this while has no condition",
    "write the condition before this block, or as the last expression in it",
  );
}

function parseIf(cursor: Cursor): Statement {
  const keyword = cursor.consumeToken();
  const condition = parseExpression(cursor);
  const thenBody = parseBlock(cursor, parseStatement);
  let elseBody: Statement[] = [];
  if (cursor.acceptToken("else"))
    elseBody = cursor.isAtToken("if")
      ? [cursor.parseNested(() => parseIf(cursor))]
      : parseBlock(cursor, parseStatement);
  return { kind: "if", condition, thenBody, elseBody, ...cursor.getSpanFrom(keyword) };
}

function parseReturn(cursor: Cursor): Statement {
  const keyword = cursor.consumeToken();
  const hasValues = !cursor.next.isFirstInLine && !cursor.isAtToken("}", ";");
  const values = hasValues ? cursor.parseList(() => parseExpression(cursor)) : [];
  return { kind: "return", values, ...cursor.getSpanFrom(keyword) };
}

function parseAssignmentOrExpression(cursor: Cursor): Statement {
  const first = cursor.next;
  const isInfixOperator = getPrecedence(first.text) !== undefined || cursor.isAtToken("?");
  if (isInfixOperator && !cursor.isAtToken("+", "-")) {
    throw cursor.source.createError(
      first,
      `a statement cannot start with ${first.text}`,
      `put the ${first.text} at the end of the line before`,
    );
  }
  const target = parseExpression(cursor);
  if (!cursor.canContinueExpression || !cursor.next.text.endsWith("="))
    return { kind: "expression", value: target, ...cursor.getSpanFrom(first) };
  const { text, caret } = cursor.consumeToken();
  const operator = text.slice(0, -1) || undefined;
  const value = parseExpression(cursor);
  return { kind: "assign", target, operator, value, ...cursor.getSpanFrom(first, caret) };
}
