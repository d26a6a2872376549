// The source text of an expression, with the precedence and the type that the checker will infer.

import {
  getPrecedence,
  isComparisonOperator,
  STRING_ESCAPES,
  UNARY_PRECEDENCE,
} from "../../support/grammar.js";
import { convertScalar, type DType, type Scalar } from "../dtype.js";

/** An element type, or "weak" for an expression of literals and sizes, which adopts its user's type. */
export type ExpressionType = DType | "weak";

export interface Expression {
  text: string;
  type: ExpressionType;
  /** The precedence of the outermost operator. */
  precedence: number;
  /** The parts of a binary expression, from which a compound assignment is printed. */
  binary?: { left: string; operator: string; right: string };
}

/** The precedence of names, calls and subscripts, which never need parentheses. */
const PRIMARY_PRECEDENCE = UNARY_PRECEDENCE + 1;
const CAST_PRECEDENCE = getPrecedence("as") as number;
const SUM_PRECEDENCE = getPrecedence("+") as number;

/** The number of significant decimal digits that identifies every f64. */
const MAX_FLOAT_DIGITS = 17;

export const createPrimary = (text: string, type: ExpressionType): Expression => ({
  text,
  type,
  precedence: PRIMARY_PRECEDENCE,
});

/** Returns the text of `operand`, in parentheses if its precedence is below `minPrecedence`. */
const formatOperand = ({ text, precedence }: Expression, minPrecedence: number): string =>
  precedence < minPrecedence ? `(${text})` : text;

export function createUnary(
  operator: string,
  operand: Expression,
  type: ExpressionType,
): Expression {
  const text = operator + formatOperand(operand, PRIMARY_PRECEDENCE);
  return { text, type, precedence: UNARY_PRECEDENCE };
}

/** Returns the lowest precedence that the left and the right operand may have without parentheses. */
function getOperandPrecedences(operator: string, precedence: number): [number, number] {
  if (operator === "**") return [PRIMARY_PRECEDENCE, UNARY_PRECEDENCE];
  if (isComparisonOperator(operator)) return [SUM_PRECEDENCE, SUM_PRECEDENCE];
  // Few readers know the precedence of the bitwise operators, so their operands are parenthesized.
  if (precedence < SUM_PRECEDENCE) return [UNARY_PRECEDENCE, UNARY_PRECEDENCE];
  return [precedence, precedence + 1];
}

export function createBinary(
  leftOperand: Expression,
  operator: string,
  rightOperand: Expression,
  type: ExpressionType,
): Expression {
  const precedence = getPrecedence(operator) as number;
  const minPrecedences = getOperandPrecedences(operator, precedence);
  const [left, right] = [leftOperand, rightOperand].map((operand, side) =>
    operand.precedence === CAST_PRECEDENCE
      ? `(${operand.text})`
      : formatOperand(operand, minPrecedences[side]),
  );
  const binary = { left, operator, right: rightOperand.text };
  return { text: `${left} ${operator} ${right}`, type, precedence, binary };
}

/** Returns `operand as typeName`, where `typeName` is the name of `dtype`. */
export function createCast(operand: Expression, typeName: string, dtype: DType): Expression {
  const text = `${formatOperand(operand, UNARY_PRECEDENCE)} as ${typeName}`;
  return { text, type: dtype, precedence: CAST_PRECEDENCE };
}

export function createSubscript(object: Expression, subscripts: readonly string[]): Expression {
  const text = `${formatOperand(object, PRIMARY_PRECEDENCE)}[${subscripts.join(", ")}]`;
  return createPrimary(text, object.type);
}

/** Returns the shortest decimal literal that rounds to the finite, non-negative `value` in `dtype`. */
function formatFloat(value: number, dtype: DType): string {
  let shortest = value;
  for (let digitCount = 1; digitCount <= MAX_FLOAT_DIGITS; digitCount++) {
    shortest = Number(value.toPrecision(digitCount));
    if (convertScalar(shortest, dtype) === value) break;
  }
  const text = String(shortest);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

/** Returns a literal for `value`, a constant of `dtype`. `getName` resolves a built-in constant. */
export function createLiteral(
  value: Scalar,
  dtype: DType,
  getName: (builtin: string) => string,
): Expression {
  if (dtype === "bool") return createPrimary(getName(value ? "true" : "false"), dtype);
  if (value < 0 || Object.is(value, -0))
    return createUnary("-", createLiteral(-value, dtype, getName), "weak");
  if (typeof value === "bigint") return createPrimary(String(value), "weak");
  if (Number.isFinite(value)) return createPrimary(formatFloat(value, dtype), "weak");
  return createPrimary(getName(Number.isNaN(value) ? "nan" : "inf"), "weak");
}

export function formatString(text: string): string {
  let escaped = text.replace(/["\\]/g, "\\$&");
  for (const [letter, character] of Object.entries(STRING_ESCAPES))
    escaped = escaped.replaceAll(character, `\\${letter}`);
  return `"${escaped}"`;
}

export const formatList = (items: readonly (string | number)[]): string => `[${items.join(", ")}]`;
