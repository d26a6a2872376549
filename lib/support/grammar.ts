// The parts of the language's grammar that the parser and the printer share.

/** The keywords that cannot be names. Others, such as `kernel`, `out` and `by`, are contextual. */
export const RESERVED_WORDS: ReadonlySet<string> = new Set([
  "as",
  "const",
  "else",
  "for",
  "if",
  "in",
  "let",
  "return",
  "tile_grid",
  "while",
]);

/** The binary operators, from the lowest precedence to the highest. Only `**` is right-associative. */
const PRECEDENCE_LEVELS = [
  ["||"],
  ["&&"],
  ["|"],
  ["^"],
  ["&"],
  ["==", "!=", "===", "!=="],
  ["<", "<=", ">", ">="],
  ["<<", ">>"],
  ["+", "-"],
  ["*", "/", "%", "@"],
  ["as"],
  ["**"],
];

const PRECEDENCE_BY_OPERATOR = new Map(
  PRECEDENCE_LEVELS.flatMap((operators, precedence) =>
    operators.map((operator) => [operator, precedence] as const),
  ),
);

/** The precedence of the prefix operators, which bind more tightly than every binary operator. */
export const UNARY_PRECEDENCE = PRECEDENCE_LEVELS.length;

/** Returns the precedence of `operator`, or undefined if it is not a binary operator. */
export const getPrecedence = (operator: string): number | undefined =>
  PRECEDENCE_BY_OPERATOR.get(operator);

export const isComparisonOperator = (operator: string): boolean =>
  [getPrecedence("=="), getPrecedence("<")].includes(getPrecedence(operator));

/** The characters that a backslash and a letter denote in a string. Other escapes denote themselves. */
export const STRING_ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r" };
