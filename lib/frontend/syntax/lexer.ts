// Splits a source text into tokens.

import type { Source, Span } from "../../support/source.js";

export interface Token extends Span {
  kind: "name" | "number" | "string" | "symbol" | "end";
  text: string;
  isFirstInLine: boolean;
  /** The text of a `//` comment directly after the token, which may be intended as a division. */
  trailingComment?: Span;
}

const DIGITS = String.raw`\d+(?:_\d+)*`;
const NUMBER_PATTERN = new RegExp(
  String.raw`0x[\da-f]+(?:_[\da-f]+)*|0b[01]+(?:_[01]+)*|0o[0-7]+(?:_[0-7]+)*|` +
    String.raw`(?:${DIGITS}(?:\.${DIGITS})?|\.${DIGITS})(?:e[+-]?${DIGITS})?`,
  "iy",
);

/** The first pattern that matches determines the token. */
const TOKEN_PATTERNS: [Token["kind"] | "space" | "comment", RegExp][] = [
  ["space", /\s+|\/\*[^]*?\*\//y],
  ["comment", /\/\/.*/y],
  ["name", /[\p{ID_Start}_]\p{ID_Continue}*/uy],
  ["number", NUMBER_PATTERN],
  ["string", /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/y],
  [
    "symbol",
    /\/\*|\.\.|->|&&|\|\||\+\+|>>>|[=!]==?|(?:\*\*|<<|>>|[-+*/%&|^<>])=?|[@~!=?:;,.()[\]{}]/y,
  ],
];

/** The message and the hint for each symbol that is recognized only to report an error. */
const INVALID_SYMBOLS: Record<string, [string, string]> = {
  "/*": ["unterminated comment", "close it with */"],
  ">>>": ["there is no >>>", "convert to an unsigned type and use >>"],
  "++": ["there is no ++", "write += 1"],
};

/** Typographic characters that word processors and web pages substitute for an ASCII character. */
const CONFUSABLE_CHARACTERS = [
  ["“”‘’", '"'],
  ["−–—", "-"],
  ["×", "*"],
];

function createUnexpectedCharacterError(source: Source, offset: number): Error {
  const span = { start: offset, end: offset + 1, caret: offset };
  const character = String.fromCodePoint(source.text.codePointAt(offset) ?? 0);
  if (`"'`.includes(character))
    return source.createError(span, "unterminated string", `close it with ${character}`);
  if (character === "#") return source.createError(span, "unexpected #", "comments start with //");
  if (source.text.slice(0, 8).includes("\0")) {
    return source.createError(
      span,
      "the source is not UTF-8; it looks like UTF-16",
      "save it as UTF-8",
    );
  }
  const codePoint = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const replacement = CONFUSABLE_CHARACTERS.find(([characters]) =>
    characters.includes(character),
  )?.[1];
  return source.createError(
    span,
    `unexpected character ${JSON.stringify(character)} (U+${codePoint})`,
    replacement ? `did you mean ${replacement}?` : undefined,
  );
}

function checkNumberToken(source: Source, token: Token): void {
  const suffix = source.text.slice(token.end, token.end + 2);
  if (/^\.(?!\.)/.test(suffix))
    throw source.createError(
      token,
      "a . in a number needs a digit after it",
      `write ${token.text}.0`,
    );
  if (/^\w/.test(suffix))
    throw source.createError(
      token,
      `the number ${token.text} is directly followed by a name`,
      "numbers take no suffix; use * to multiply, or `as` for a type",
    );
  if (/^0\d/.test(token.text))
    throw source.createError(
      token,
      `${token.text} starts with a zero`,
      "remove the zero, or write 0o for octal",
    );
}

/** Returns the tokens between the offsets `start` and `end`, followed by one of kind "end". */
export function tokenizeSource(source: Source, start = 0, end = source.text.length): Token[] {
  const tokens: Token[] = [];
  let isFirstInLine = true;
  scanning: for (let offset = start; offset < end;) {
    for (const [kind, pattern] of TOKEN_PATTERNS) {
      pattern.lastIndex = offset;
      const text = pattern.exec(source.text)?.[0];
      if (text === undefined) continue;
      const span = { start: offset, end: offset + text.length, caret: offset };
      offset = span.end;
      if (kind === "space") {
        isFirstInLine ||= text.includes("\n");
      } else if (kind === "comment") {
        if (!isFirstInLine)
          tokens[tokens.length - 1].trailingComment = { ...span, start: span.start + 2 };
      } else {
        const token = {
          kind,
          text: kind === "name" ? text.normalize() : text,
          isFirstInLine,
          ...span,
        };
        if (kind === "symbol" && text in INVALID_SYMBOLS)
          throw source.createError(token, ...INVALID_SYMBOLS[text]);
        if (kind === "number") checkNumberToken(source, token);
        tokens.push(token);
        isFirstInLine = false;
      }
      continue scanning;
    }
    throw createUnexpectedCharacterError(source, offset);
  }
  const lastEnd = tokens.at(-1)?.end ?? start;
  tokens.push({
    kind: "end",
    text: "",
    isFirstInLine: true,
    start: lastEnd,
    end: lastEnd,
    caret: lastEnd,
  });
  return tokens;
}
