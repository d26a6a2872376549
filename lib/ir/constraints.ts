// The preconditions on a program's sizes and arguments.

import type { Span } from "../support/source.js";
import { type DType, getIntegerLimits } from "./dtype.js";
import type { FunctionName } from "./elementwise-table.js";
import { getExactOperator } from "./polynomial-operators.js";
import { mayOverflow, Polynomial } from "./polynomial.js";
import type { ShapeConstraint } from "./program.js";

/** The default `max` of a constraint: the largest length that a JavaScript number represents. */
export const MAX_DIMENSION = BigInt(Number.MAX_SAFE_INTEGER);

/** Returns the constraint that the exact `value` is representable in the integer type `dtype`. */
export function createFitConstraint(value: Polynomial, dtype: DType, span: Span): ShapeConstraint {
  const [min, max] = getIntegerLimits(dtype);
  return { value, min, max, message: `which does not fit in ${dtype}`, span };
}

/**
 * Returns the polynomials that must fit in i64 for the weakly typed `name(...operands)` to be
 * exact. `result` is its symbolic value, which only `pow`, `shl` and `fma` may omit.
 */
export function getWeakOverflowChecks(
  name: FunctionName,
  operands: readonly Polynomial[],
  result?: Polynomial,
): Polynomial[] {
  const exactOperator = getExactOperator(name);
  if (exactOperator) return [Polynomial.createCall(exactOperator, ...operands)];
  // A call wraps its operands, and a literal operand may be as large as 2^64 - 1.
  return (!result || result.atom?.kind === "call" ? operands : [result]).filter(mayOverflow);
}

export const satisfiesConstraint = (
  value: bigint,
  { min, max = MAX_DIMENSION }: ShapeConstraint,
): boolean => min <= value && value <= max;

/** Returns true if `constraint` is on a constant that satisfies it, or is implied by a type. */
function isAlwaysSatisfied(constraint: ShapeConstraint): boolean {
  const { constant, atom } = constraint.value;
  if (constant !== undefined) return satisfiesConstraint(constant, constraint);
  if (!atom) return false;
  const isWrappedToI32 = atom.kind === "call" && atom.operator === "i32";
  const dtype = isWrappedToI32 ? "i32" : "dtype" in atom ? atom.dtype : undefined;
  if (!dtype) return false;
  return getIntegerLimits(dtype).every((limit) => satisfiesConstraint(limit, constraint));
}

/** An insertion-ordered set of constraints, without duplicates or constraints that always hold. */
export class ConstraintSet {
  private readonly constraints = new Map<string, ShapeConstraint>();

  get size(): number {
    return this.constraints.size;
  }

  add(constraint: ShapeConstraint): void {
    const { value, min, max } = constraint;
    if (isAlwaysSatisfied(constraint)) return;
    this.constraints.getOrInsert(`${min} ${max} ${value.key}`, constraint);
  }

  /** Removes all but the first `size` constraints. */
  truncate(size: number): void {
    for (const key of this.constraints.keys().drop(size)) this.constraints.delete(key);
  }

  toArray(): ShapeConstraint[] {
    return [...this.constraints.values()];
  }
}
