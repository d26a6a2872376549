// A position in a token list, with the primitives of a recursive-descent parser.

import { CompileError } from "../../support/errors.js";
import { RESERVED_WORDS } from "../../support/grammar.js";
import type { Source, Span } from "../../support/source.js";
import type { Name } from "./ast.js";
import type { Token } from "./lexer.js";

/** The maximum depth of a syntax tree, which bounds the recursion of the parser and the checker. */
export const MAX_NESTING = 200;
/** The maximum number of errors that are collected for one source. */
export const MAX_ERRORS = 100;

export const DECLARATION_KEYWORDS = ["kernel", "fn", "const", "schedule"];

export class Cursor {
  private index = 0;
  private depth = 0;
  /** True inside `()` or `[]`, where a newline does not end the statement. */
  private isBracketed = false;

  constructor(
    readonly source: Source,
    private readonly tokens: Token[],
    /** If present, collects errors, and parsing resumes at the next statement or declaration. */
    private readonly errors?: CompileError[],
  ) {}

  get next(): Token {
    return this.tokens[this.index];
  }

  get afterNext(): Token {
    return this.tokens[this.index + 1] ?? this.next;
  }

  get previous(): Token | undefined {
    return this.tokens[this.index - 1];
  }

  /** True unless a newline before the next token ends the current expression. */
  get canContinueExpression(): boolean {
    return this.isBracketed || !this.next.isFirstInLine;
  }

  get isAtName(): boolean {
    return this.next.kind === "name" && !RESERVED_WORDS.has(this.next.text);
  }

  /** Returns true if the text of the next token is one of `texts`. */
  isAtToken(...texts: string[]): boolean {
    return texts.includes(this.next.text);
  }

  consumeToken(): Token {
    return this.next.kind === "end" ? this.next : this.tokens[this.index++];
  }

  /** Consumes the next token and returns true if its text is `text`. */
  acceptToken(text: string): boolean {
    if (this.next.text !== text) return false;
    this.index++;
    return true;
  }

  expectToken(text: string, hint?: string): void {
    if (!this.acceptToken(text)) throw this.createUnexpectedTokenError(`\`${text}\``, hint);
  }

  /** Consumes one `>`, which may be the first character of `>>` or `>=`. */
  expectClosingAngle(): void {
    const { text, start } = this.next;
    if (text.length < 2 || !text.startsWith(">")) return this.expectToken(">");
    const suffix = { text: text.slice(1), start: start + 1, caret: start + 1 };
    this.tokens[this.index] = { ...this.next, ...suffix };
  }

  /** Consumes a name. `expected` describes it for the error message. */
  expectName(expected: string): Name {
    if (!this.isAtName) throw this.createUnexpectedTokenError(expected);
    // Names become property keys, as in a schedule, and assigning this one would set a prototype.
    if (this.next.text === "__proto__")
      throw this.source.createError(this.next, "__proto__ is reserved", "choose another name");
    const { text, start, end, caret } = this.consumeToken();
    return { text, start, end, caret };
  }

  /** Returns the span from the start of `first` to the end of the last consumed token. */
  getSpanFrom(first: Span, caret = first.caret): Span {
    return { start: first.start, end: this.previous?.end ?? first.end, caret };
  }

  /** Calls `parse` with the nesting depth increased by `levelCount`. */
  parseNested<T>(parse: () => T, levelCount = 1): T {
    this.depth += levelCount;
    if (this.depth > MAX_NESTING)
      throw this.source.createError(
        this.next,
        `the source nests more than ${MAX_NESTING} deep`,
        "name some of the parts with const",
      );
    const result = parse();
    this.depth -= levelCount;
    return result;
  }

  /** Calls `parse`. If it fails while errors are collected, skips the construct that it started. */
  parseWithRecovery(parse: () => void): void {
    const { index, depth, isBracketed } = this;
    try {
      parse();
    } catch (error) {
      if (!this.errors || !(error instanceof CompileError) || this.errors.length >= MAX_ERRORS)
        throw error;
      this.errors.push(error);
      const errorIndex = Math.max(this.index, index + 1);
      [this.index, this.depth, this.isBracketed] = [index, depth, isBracketed];
      this.skipToBoundary(errorIndex);
    }
  }

  /** Advances to the first boundary at or after `minIndex` at which the skipped braces are closed. */
  private skipToBoundary(minIndex: number): void {
    for (let openBraceCount = 0; this.next.kind !== "end"; this.consumeToken()) {
      if (this.index >= minIndex && openBraceCount <= 0 && this.isAtBoundary) return;
      openBraceCount += Number(this.isAtToken("{")) - Number(this.isAtToken("}"));
    }
  }

  /** True between two declarations or, inside a block, between two statements. */
  private get isAtBoundary(): boolean {
    if (this.depth === 0) return this.next.isFirstInLine && this.isAtToken(...DECLARATION_KEYWORDS);
    return this.next.isFirstInLine || this.isAtToken("}");
  }

  /** Calls `parse` after an opening bracket, and then consumes `closingBracket`. */
  parseBracketed<T>(closingBracket: string, parse: () => T): T {
    const wasBracketed = this.isBracketed;
    this.isBracketed = closingBracket !== "}";
    const result = this.parseNested(parse);
    this.expectToken(closingBracket);
    this.isBracketed = wasBracketed;
    return result;
  }

  /** Parses zero or more comma-separated items, and then consumes `closingBracket`. */
  parseBracketedList<T>(closingBracket: string, parseItem: () => T): T[] {
    return this.parseBracketed(closingBracket, () => {
      const items: T[] = [];
      while (!this.isAtToken(closingBracket)) {
        items.push(parseItem());
        if (!this.isAtToken(closingBracket) && !this.acceptToken(","))
          throw this.createUnexpectedTokenError(`\`,\` or \`${closingBracket}\``);
      }
      return items;
    });
  }

  /** Parses one or more comma-separated items without brackets. A trailing comma is allowed. */
  parseList<T>(parseItem: () => T): T[] {
    const items = [parseItem()];
    while (this.acceptToken(",") && !this.isAtToken("{", "}", ";", "=")) items.push(parseItem());
    return items;
  }

  createUnexpectedTokenError(expected: string, hint?: string): CompileError {
    // In `x[n // 2]`, the comment starts like an operand and contains the missing bracket.
    const comment = this.previous?.trailingComment;
    if (comment && /^\s*[\w(][^[({]*[\])}{]/.test(this.source.quote(comment))) {
      return this.source.createError(
        comment,
        `// starts a comment, which hides the ${expected} that should follow`,
        "to divide integers, use floor_div(a, b)",
      );
    }
    const actual =
      this.next.kind === "end" ? "the end of the source" : `\`${this.source.quote(this.next)}\``;
    return this.source.createError(this.next, `expected ${expected}, but found ${actual}`, hint);
  }
}
