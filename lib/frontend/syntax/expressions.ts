// Parses expressions and types, by precedence climbing.

import { CompileError, suggestClosestMatch } from "../../support/errors.js";
import { getPrecedence, isComparisonOperator, STRING_ESCAPES } from "../../support/grammar.js";
import type { Span } from "../../support/source.js";
import type { Argument, Expr, Subscript, TypeExpr } from "./ast.js";
import { Cursor } from "./cursor.js";
import { tokenizeSource } from "./lexer.js";

/** More digits than any 64-bit integer has in any radix. The limit keeps `BigInt()` fast. */
const MAX_INTEGER_LITERAL_LENGTH = 70;

const MEMORY_SPACES = ["shared", "register"] as const;

export function parseExpression(cursor: Cursor): Expr {
  const condition = parseBinary(cursor, 0);
  const { caret } = cursor.next;
  if (!cursor.canContinueExpression || !cursor.acceptToken("?")) return condition;
  return cursor.parseNested(() => {
    const thenValue = parseExpression(cursor);
    cursor.expectToken(":");
    const elseValue = parseExpression(cursor);
    return {
      kind: "conditional",
      condition,
      thenValue,
      elseValue,
      ...cursor.getSpanFrom(condition, caret),
    };
  });
}

/** Parses an expression whose binary operators all have at least `minPrecedence`. */
function parseBinary(cursor: Cursor, minPrecedence: number): Expr {
  let left = parseUnary(cursor);
  for (let conversionCount = 0; cursor.canContinueExpression;) {
    const token = cursor.next;
    const precedence = getPrecedence(token.text);
    if (precedence === undefined || precedence < minPrecedence) break;
    // `===` and `!==` mean `==` and `!=`.
    const operator = token.text.slice(0, 2);
    rejectAmbiguousOperand(cursor, left, operator);
    cursor.consumeToken();
    if (operator === "as") {
      // The checker recurses into the operand of `as`, so each conversion in a chain counts as a level.
      const type = cursor.parseNested(() => parseElementType(cursor), ++conversionCount);
      left = { kind: "as", value: left, type, ...cursor.getSpanFrom(left, token.caret) };
    } else {
      const right =
        operator === "**"
          ? cursor.parseNested(() => parseBinary(cursor, precedence))
          : parseBinary(cursor, precedence + 1);
      left = { kind: "binary", operator, left, right, ...cursor.getSpanFrom(left, token.caret) };
    }
  }
  return left;
}

/** Rejects `a < b < c` and `-a ** b`, which mean different things in Python and JavaScript. */
function rejectAmbiguousOperand({ source, next }: Cursor, left: Expr, operator: string): void {
  if (left.isParenthesized) return;
  if (
    left.kind === "binary" &&
    isComparisonOperator(operator) &&
    getPrecedence(left.operator) === getPrecedence(operator)
  ) {
    throw source.createError(
      next,
      "comparisons do not chain",
      `write ${source.quote(left)} && ${source.quote(left.right)} ${operator} ...`,
    );
  }
  if (left.kind === "unary" && operator === "**") {
    const operand = source.quote(left.operand);
    throw source.createError(
      next,
      `${source.quote(left)} ** ... needs parentheses`,
      `write ${left.operator}(${operand} ** ...) or (${source.quote(left)}) ** ...`,
    );
  }
}

function parseUnary(cursor: Cursor): Expr {
  if (cursor.isAtToken("-", "+", "!", "~")) {
    const token = cursor.consumeToken();
    const operand = cursor.parseNested(() => parseUnary(cursor));
    return { kind: "unary", operator: token.text, operand, ...cursor.getSpanFrom(token) };
  }
  let object = parsePrimary(cursor);
  for (
    let suffixCount = 1;
    cursor.canContinueExpression && cursor.isAtToken("[", ".");
    suffixCount++
  ) {
    if (cursor.consumeToken().text === "[") {
      const subscripts = cursor.parseNested(
        () => cursor.parseBracketedList("]", () => parseSubscript(cursor)),
        suffixCount - 1,
      );
      object = { kind: "subscript", object, subscripts, ...cursor.getSpanFrom(object) };
    } else {
      const member = cursor.parseNested(
        () => cursor.expectName("start, end or length"),
        suffixCount,
      );
      object = { kind: "member", object, member, ...cursor.getSpanFrom(object, member.caret) };
    }
  }
  const comment = cursor.previous?.trailingComment;
  if (comment) object.commentAsDivisor = parseCommentAsDivisor(cursor, comment);
  return object;
}

/** Returns the text of `comment` as an expression, or undefined if it does not parse as one. */
function parseCommentAsDivisor({ source }: Cursor, comment: Span): Expr | undefined {
  try {
    const tokens = tokenizeSource(source, comment.start, comment.end).map((token) => ({
      ...token,
      trailingComment: undefined,
    }));
    const cursor = new Cursor(source, tokens);
    const divisor = parseExpression(cursor);
    cursor.acceptToken(";");
    return cursor.next.kind === "end" ? { ...divisor, caret: comment.caret } : undefined;
  } catch (error) {
    if (error instanceof CompileError) return undefined;
    throw error;
  }
}

function parseNumber(cursor: Cursor): Expr {
  const token = cursor.consumeToken();
  const digits = token.text.replaceAll("_", "");
  const isFloat = !/^0x/i.test(digits) && /[.e]/i.test(digits);
  if (!isFloat && digits.length > MAX_INTEGER_LITERAL_LENGTH)
    throw cursor.source.createError(
      token,
      "this integer does not fit in 64 bits",
      "write it as a float",
    );
  return {
    kind: "number",
    value: isFloat ? Number(digits) : BigInt(digits),
    ...cursor.getSpanFrom(token),
  };
}

function parsePrimary(cursor: Cursor): Expr {
  const token = cursor.next;
  if (token.kind === "number") return parseNumber(cursor);
  if (token.kind === "string") {
    const value = cursor
      .consumeToken()
      .text.slice(1, -1)
      .replace(/\\(.)/g, (_, letter: string) => STRING_ESCAPES[letter] ?? letter);
    return { kind: "string", value, ...cursor.getSpanFrom(token) };
  }
  if (cursor.acceptToken("(")) {
    const inner = cursor.parseBracketed(")", () => parseExpression(cursor));
    return { ...inner, isParenthesized: true, ...cursor.getSpanFrom(token, inner.caret) };
  }
  if (cursor.acceptToken("[")) {
    return {
      kind: "list",
      items: cursor.parseBracketedList("]", () => parseExpression(cursor)),
      ...cursor.getSpanFrom(token),
    };
  }
  if (token.text === "Wide" && cursor.afterNext.text === "<") return parseElementType(cursor);
  const name = cursor.expectName("an expression");
  if (!cursor.canContinueExpression || !cursor.acceptToken("(")) return { kind: "name", ...name };
  return {
    kind: "call",
    callee: name,
    arguments: cursor.parseBracketedList(")", () => parseArgument(cursor)),
    ...cursor.getSpanFrom(name),
  };
}

function parseArgument(cursor: Cursor): Argument {
  if (!cursor.isAtName || ![":", "="].includes(cursor.afterNext.text))
    return { value: parseExpression(cursor) };
  const name = cursor.expectName("a name");
  cursor.expectToken(":", `a named argument is written ${name.text}: value`);
  return { name, value: parseExpression(cursor) };
}

function parseSubscript(cursor: Cursor): Subscript {
  const first = cursor.next;
  const parseOptionalBound = (): Expr | undefined =>
    cursor.isAtToken(":", ",", "]") ? undefined : parseExpression(cursor);
  const from = cursor.isAtToken(":") ? undefined : parseExpression(cursor);
  if (cursor.isAtToken(".."))
    throw cursor.createUnexpectedTokenError("`:`", "a slice is written start:end");
  if (from && !cursor.isAtToken(":")) return from;
  cursor.consumeToken();
  const to = parseOptionalBound();
  const step = cursor.acceptToken(":") ? parseOptionalBound() : undefined;
  return { kind: "slice", from, to, step, ...cursor.getSpanFrom(first) };
}

function parseElementType(cursor: Cursor): Expr {
  const name = cursor.expectName("an element type");
  if (name.text !== "Wide") return { kind: "name", ...name };
  cursor.expectToken("<");
  const type = cursor.parseNested(() => parseElementType(cursor));
  cursor.expectClosingAngle();
  return { kind: "wide", type, ...cursor.getSpanFrom(name) };
}

export function parseType(cursor: Cursor): TypeExpr {
  const first = cursor.next;
  if (first.text === "Wide" || cursor.afterNext.text !== "<") {
    return {
      kind: "scalar",
      element: parseElementType(cursor),
      shape: [],
      ...cursor.getSpanFrom(first),
    };
  }
  const kind = first.text;
  if (kind !== "Tensor" && kind !== "Tile")
    throw cursor.createUnexpectedTokenError(
      "Tensor or Tile",
      suggestClosestMatch(kind, ["Tensor", "Tile"]),
    );
  cursor.consumeToken();
  cursor.expectToken("<");
  const element = parseElementType(cursor);
  const hint = `a type is written ${kind}<f32, [M, N]>`;
  cursor.expectToken(",", hint);
  cursor.expectToken("[", hint);
  const shape = cursor.parseBracketedList("]", () => parseExpression(cursor));
  let space: TypeExpr["space"];
  if (cursor.acceptToken(",") && cursor.isAtName) {
    if (kind === "Tensor")
      throw cursor.createUnexpectedTokenError("`>`", "only a Tile has a memory space");
    space = MEMORY_SPACES.find((keyword) => cursor.acceptToken(keyword));
    if (!space)
      throw cursor.createUnexpectedTokenError(
        "shared or register",
        suggestClosestMatch(cursor.next.text, MEMORY_SPACES),
      );
    cursor.acceptToken(",");
  }
  cursor.expectClosingAngle();
  return { kind, element, shape, space, ...cursor.getSpanFrom(first) };
}
