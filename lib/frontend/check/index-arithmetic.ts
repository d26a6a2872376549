// Keeps integer arithmetic on sizes, arguments and loop variables symbolic, so that the race and
// bounds analyses can reason about it.

import { getWeakOverflowChecks } from "../../ir/constraints.js";
import type { FunctionName } from "../../ir/elementwise-table.js";
import {
  type Affine,
  isCallInvariant,
  isSizeLike,
  mayOverflow,
  Polynomial,
} from "../../ir/polynomial.js";
import { getExactOperator } from "../../ir/polynomial-operators.js";
import type { Span } from "../../support/source.js";
import type { CheckerContext } from "./context.js";
import type { CheckedValue } from "./results.js";
import { requireFit, toPolynomial } from "./type-promotion.js";

/** The key length, in characters, from which a result is opaque. Products grow exponentially. */
const MAX_POLYNOMIAL_KEY_LENGTH = 2000;
/** The non-affine functions that interval analysis can bound over a loop without enumerating it. */
const BOUNDABLE_FUNCTIONS: readonly FunctionName[] = [
  "floor_div",
  "ceil_div",
  "mod",
  "minimum",
  "maximum",
];

/** Returns the symbolic form of `value`. A scalar always has one, unless it is an opaque i32. */
function toAffine(context: CheckerContext, value: CheckedValue, span: Span): Affine | undefined {
  const { affine } = value.ir;
  if (affine || value.dtype === "i32" || value.shape.length > 0) return affine;
  return { base: toPolynomial(context, value, span), strides: [] };
}

/** Returns `name(a, b)` of rank `rank` if that is affine. For a unary function, `b` is ignored. */
function combineAffine(name: FunctionName, a: Affine, b: Affine, rank: number): Affine | undefined {
  const combineTerms = (combine: (x: Polynomial, y: Polynomial) => Polynomial): Affine => ({
    base: combine(a.base, b.base),
    strides: Array.from({ length: rank }, (_, axis) =>
      combine(a.strides[axis] ?? Polynomial.zero, b.strides[axis] ?? Polynomial.zero),
    ),
  });
  const isSplat = ({ strides }: Affine): boolean => strides.every((stride) => stride.isConstant(0));
  if (name === "add") return combineTerms((x, y) => x.plus(y));
  if (name === "sub") return combineTerms((x, y) => x.minus(y));
  if (name === "neg") return combineTerms((x) => x.times(-1));
  if (name === "mul" && isSplat(b)) return combineTerms((x) => x.times(b.base));
  if (name === "mul" && isSplat(a)) return combineTerms((_, y) => y.times(a.base));
  return undefined;
}

/** Returns `name(...inputs)` on scalars as a call atom, if the analyses can evaluate that. */
function createSymbolicCall(
  context: CheckerContext,
  name: FunctionName,
  inputs: readonly CheckedValue[],
  span: Span,
): Affine | undefined {
  const operands = inputs.map((input) => toPolynomial(context, input, span));
  const isAnalyzable = BOUNDABLE_FUNCTIONS.includes(name)
    ? operands.every(({ freeVariables }) => freeVariables.every(({ kind }) => kind !== "opaque"))
    : inputs[0].dtype === "i64" && operands.every(isCallInvariant);
  if (!isAnalyzable) return undefined;

  // Shapes compare equal only after this simplification, which requires an exact dividend.
  const [dividend] = operands;
  const simplified = isSizeLike(dividend) ? Polynomial.simplifyDivision(name, operands) : undefined;
  if (simplified && mayOverflow(dividend)) requireFit(context, dividend, "i64", span);
  return { base: simplified ?? Polynomial.createCall(name, ...operands), strides: [] };
}

/** Returns the symbolic form of the i32 or i64 `name(...inputs)` of rank `rank`, if it has one. */
export function computeSymbolicResult(
  context: CheckerContext,
  name: FunctionName,
  inputs: readonly CheckedValue[],
  rank: number,
  span: Span,
): Affine | undefined {
  const operands = inputs.map((input) => toAffine(context, input, span));
  if (!operands.every((operand) => operand !== undefined)) return undefined;
  const result =
    combineAffine(name, operands[0], operands[operands.length - 1], rank) ??
    (rank === 0 ? createSymbolicCall(context, name, inputs, span) : undefined);
  if (!result) return undefined;
  const isSmall = [result.base, ...result.strides].every(
    ({ key }) => key.length < MAX_POLYNOMIAL_KEY_LENGTH,
  );
  return isSmall ? result : undefined;
}

/**
 * Adds the constraints under which `result`, the weakly typed integer `name(...inputs)`, does not
 * wrap. Returns false if no constraint can express that because the expression is not symbolic.
 */
export function tryConstrainToI64(
  context: CheckerContext,
  name: FunctionName,
  inputs: readonly CheckedValue[],
  result: CheckedValue,
  span: Span,
): boolean {
  const operands = inputs.map(({ ir }) => ir.affine?.base);
  if (!operands.every((operand) => operand !== undefined) || !operands.every(isCallInvariant))
    return false;
  const base = result.ir.affine?.base;
  if (!base && !getExactOperator(name)) return false;
  for (const polynomial of getWeakOverflowChecks(name, operands, base))
    requireFit(context, polynomial, "i64", span);
  return true;
}
