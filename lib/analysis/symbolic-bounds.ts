// Symbolic bounds on indices, and inequalities that are true for all values of the sizes.
//
// Several functions take `positiveFacts`: polynomials that the caller knows to be at least 1, such
// as the trip counts of the loops around an access that executes.

import { getOperatorProperties } from "../ir/polynomial-operators.js";
import { type Affine, type Atom, Polynomial } from "../ir/polynomial.js";
import type { Loop } from "../ir/program.js";

/** The bounds of a loop may depend on several enclosing loops, so each result is memoized. */
const nonNegativeStarts = new WeakMap<Loop, boolean>();

function isNonNegativeAtom(atom: Atom): boolean {
  switch (atom.kind) {
    case "size":
      return !atom.isSigned;
    case "tileSize":
    case "length":
      return true;
    case "start":
      return nonNegativeStarts.getOrInsertComputed(atom.loop, ({ from }) => isNonNegative(from));
    case "call": {
      const { division, isSelection } = getOperatorProperties(atom.operator);
      const isSignPreserving = division === "quotient" || isSelection === true;
      return isSignPreserving && atom.inputs.every((input) => isNonNegative(input));
    }
    case "argument":
    case "opaque":
      return false;
  }
}

/** Returns true if `polynomial >= 0` is provable. The test is conservative. */
export function isNonNegative(
  polynomial: Polynomial,
  positiveFacts: readonly Polynomial[] = [],
): boolean {
  const isNonNegativeFactor = (atom: Atom): boolean =>
    isNonNegativeAtom(atom) || positiveFacts.some((fact) => fact.atom?.key === atom.key);
  const hasNonNegativeTerms = ({ terms }: Polynomial): boolean =>
    terms.every(({ coefficient, atoms }) => coefficient > 0n && atoms.every(isNonNegativeFactor));
  if (hasNonNegativeTerms(polynomial)) return true;
  // If `fact >= 1`, then `polynomial >= polynomial + 1 - fact`.
  const successor = polynomial.plus(1);
  return positiveFacts.some((fact) => hasNonNegativeTerms(successor.minus(fact)));
}

/** Inclusive bounds. */
export interface SymbolicBounds {
  min: Polynomial;
  max: Polynomial;
}

/**
 * Adds the range of `coefficient * x`, for `from <= x < to`, to `bounds`. Returns undefined if the
 * sign of `coefficient` is unknown.
 */
function addLinearTerm(
  { min, max }: SymbolicBounds,
  coefficient: Polynomial,
  { from, to }: { from: Polynomial; to: Polynomial },
  positiveFacts: readonly Polynomial[],
): SymbolicBounds | undefined {
  if (coefficient.isConstant(0)) return { min, max };
  const [first, last] = [coefficient.times(from), coefficient.times(to.minus(1))];
  if (isNonNegative(coefficient, positiveFacts))
    return { min: min.plus(first), max: max.plus(last) };
  if (isNonNegative(coefficient.times(-1), positiveFacts))
    return { min: min.plus(last), max: max.plus(first) };
  return undefined;
}

/**
 * Returns `index`, a tile of `shape`, as `coefficient * variable + remainder` for the variable of
 * `loop`, or undefined if it is not linear in the loop's start. The variable of a tiled loop is its
 * start plus the coordinate along its axis, so that axis has stride 0 in the remainder.
 */
export function splitByLoop(
  index: Affine,
  shape: readonly Polynomial[],
  loop: Loop,
): { coefficient: Polynomial; remainder: Affine } | undefined {
  const linear = index.base.splitLinear(loop.start);
  if (!linear) return undefined;
  const { coefficient, remainder } = linear;
  const loopAxis = shape.findIndex(
    (dimension, axis) => dimension.equals(loop.length) && index.strides[axis].equals(coefficient),
  );
  const strides = loopAxis < 0 ? index.strides : index.strides.with(loopAxis, Polynomial.zero);
  return { coefficient, remainder: { base: remainder, strides } };
}

/**
 * Returns bounds on `index` over all elements of `shape` and all iterations of `loops`, which are
 * listed outermost first. Returns undefined if the index is not monotonic in one of them.
 */
export function computeSymbolicBounds(
  index: Affine,
  shape: readonly Polynomial[],
  loops: readonly Loop[],
  positiveFacts: readonly Polynomial[],
): SymbolicBounds | undefined {
  let bounds: SymbolicBounds | undefined = { min: Polynomial.zero, max: Polynomial.zero };
  for (const loop of loops) {
    const split = splitByLoop(index, shape, loop);
    if (!split || !bounds) return undefined;
    bounds = addLinearTerm(bounds, split.coefficient, loop, positiveFacts);
    index = split.remainder;
  }
  for (const [axis, stride] of index.strides.entries()) {
    const coordinates = { from: Polynomial.zero, to: shape[axis] };
    bounds &&= addLinearTerm(bounds, stride, coordinates, positiveFacts);
  }
  bounds &&= { min: bounds.min.plus(index.base), max: bounds.max.plus(index.base) };

  // The bounds of an inner loop may have introduced the start of an enclosing loop.
  for (const loop of loops.toReversed()) {
    const eliminateStart = (bound?: Polynomial): SymbolicBounds | undefined => {
      const linear = bound?.splitLinear(loop.start);
      if (!linear) return undefined;
      const { coefficient, remainder } = linear;
      return addLinearTerm({ min: remainder, max: remainder }, coefficient, loop, positiveFacts);
    };
    const min = eliminateStart(bounds?.min)?.min;
    const max = eliminateStart(bounds?.max)?.max;
    bounds = min && max && { min, max };
  }
  return bounds;
}
