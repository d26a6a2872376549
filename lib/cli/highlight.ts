// Syntax highlighting for MLIR, LLVM IR and assembly, and diffs between two stages.

import { styleText } from "node:util";
import { diffLines } from "diff";

/** The token kinds, in order of precedence. */
const TOKEN_KINDS = {
  comment: { color: "gray", pattern: /\/\/.*|[#;] .*/ },
  string: { color: "green", pattern: /"[^"\n]*"/ },
  value: { color: "cyan", pattern: /[%^@][\w.#$-]+/ },
  type: {
    color: "yellow",
    pattern: /!tile\.tile<[^>]*>|\b(?:memref|vector)<[^>]*>+|\b(?:index|ptr|b?f\d+|i\d+)\b/,
  },
  operation: { color: "magenta", pattern: /\b[a-z]\w*(?:\.\w+)+|(?<=^\t)[a-z]\w+/ },
  number: { color: "blue", pattern: /(?<![\w.])-?\d[\w.+-]*/ },
} as const;

type TokenKind = keyof typeof TOKEN_KINDS;

/** A piece of text, which has no `kind` if it is not highlighted. */
export interface Token {
  text: string;
  kind?: TokenKind;
}

const TOKEN_PATTERN = new RegExp(
  Object.entries(TOKEN_KINDS)
    .map(([kind, { pattern }]) => `(?<${kind}>${pattern.source})`)
    .join("|"),
  "gm",
);

/** A diff shows this many unchanged lines on each side of a change. */
const CONTEXT_LINES = 2;

/** Splits `text` into tokens whose concatenation is `text`. */
export function tokenize(text: string): Token[] {
  const kinds = Object.keys(TOKEN_KINDS) as TokenKind[];
  const tokens: Token[] = [];
  let end = 0;
  for (const match of text.matchAll(TOKEN_PATTERN)) {
    const kind = kinds.find((name) => match.groups?.[name] !== undefined);
    tokens.push({ text: text.slice(end, match.index) }, { text: match[0], kind });
    end = match.index + match[0].length;
  }
  return [...tokens, { text: text.slice(end) }];
}

/** Highlights `code` with ANSI escape sequences. */
export const highlightForTerminal = (code: string): string =>
  tokenize(code)
    .map(({ text, kind }) => (kind ? styleText(TOKEN_KINDS[kind].color, text) : text))
    .join("");

/** Returns a line diff that ignores indentation and the names of SSA values. */
export function formatDiff(before: string, after: string, useColors: boolean): string {
  const normalize = (line: string): string => line.trim().replace(/%[\w#]+/g, "%");
  const comparator = (a: string, b: string): boolean => normalize(a) === normalize(b);
  const formatChangedLine = (line: string, isAdded: boolean): string => {
    const text = `${isAdded ? "+" : "-"} ${line}`;
    return useColors ? styleText(isAdded ? "green" : "red", text) : text;
  };
  return diffLines(before, after, { comparator } as object)
    .flatMap(({ value, added, removed }) => {
      const lines = value.trimEnd().split("\n");
      if (added || removed) return lines.map((line) => formatChangedLine(line, added));
      const elidedCount = lines.length - 2 * CONTEXT_LINES;
      if (elidedCount > 1) lines.splice(CONTEXT_LINES, elidedCount, "...");
      return lines.map((line) => `  ${line}`);
    })
    .join("\n");
}
