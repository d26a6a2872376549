// Interval arithmetic on polynomials, for the concrete sizes and arguments of one call.

import { getIntegerLimits, isRepresentable } from "../ir/dtype.js";
import {
  evaluateOperator,
  getOperatorProperties,
  type OperatorName,
} from "../ir/polynomial-operators.js";
import { type Atom, MAX_LOOP_BOUND, type Polynomial } from "../ir/polynomial.js";
import type { Grid, Loop, Program, Value } from "../ir/program.js";

/** The minimum and the maximum, both inclusive. */
export type Interval = readonly [bigint, bigint];

/** The values that are constant during one call. */
export interface CallEnvironment {
  /** Returns the value of a size, an integer argument or a tile size. */
  getAtomValue(atom: Atom): bigint;
  /** Returns the tile size of `loop`, which is 1 if the loop is not tiled. */
  getTileSize(loop: Loop): bigint;
}

const I64_INTERVAL: Interval = getIntegerLimits("i64");

export const createPointInterval = (value: bigint): Interval => [value, value];

function getIntervalHull(values: readonly bigint[]): Interval {
  return [values.reduce((a, b) => (b < a ? b : a)), values.reduce((a, b) => (b > a ? b : a))];
}

/** Returns the range of `apply` over `a` and `b`. It must be monotonic in each argument. */
const applyToEndpoints = (
  a: Interval,
  b: Interval,
  apply: (x: bigint, y: bigint) => bigint,
): Interval => getIntervalHull(a.flatMap((x) => b.map((y) => apply(x, y))));

/** Returns an interval that contains each value from `min` to `max` after wrapping to 64 bits. */
function wrapInterval([min, max]: Interval): Interval {
  const shift = BigInt.asIntN(64, min) - min;
  return max + shift <= I64_INTERVAL[1] ? [min + shift, max + shift] : I64_INTERVAL;
}

function computeCallInterval(operator: OperatorName, inputs: Interval[]): Interval {
  if (inputs.every(([min, max]) => min === max)) {
    const values = inputs.map(([value]) => value);
    return createPointInterval(evaluateOperator(operator, values));
  }
  const [a, b] = inputs;
  const { division, isSelection } = getOperatorProperties(operator);
  if (isSelection || (division === "quotient" && b[0] > 0n))
    return applyToEndpoints(a, b, (x, y) => evaluateOperator(operator, [x, y]));
  if (division === "remainder" && b[0] > 0n) return a[0] >= 0n && a[1] < b[0] ? a : [0n, b[1] - 1n];
  return operator === "i32" && a.every((value) => isRepresentable(value, "i32")) ? a : I64_INTERVAL;
}

/**
 * Returns an interval that contains every value of `polynomial`, given the intervals of its free
 * variables. The result is a single point if all of those are.
 */
export function computeInterval(
  polynomial: Polynomial,
  getAtomInterval: (atom: Atom) => Interval,
): Interval {
  let [min, max] = [0n, 0n];
  for (const { coefficient, atoms } of polynomial.terms) {
    let product = createPointInterval(coefficient);
    for (const atom of atoms) {
      const factor =
        atom.kind === "call"
          ? computeCallInterval(
              atom.operator,
              atom.inputs.map((input) => wrapInterval(computeInterval(input, getAtomInterval))),
            )
          : getAtomInterval(atom);
      product = applyToEndpoints(product, factor, (x, y) => x * y);
    }
    [min, max] = [min + product[0], max + product[1]];
  }
  return [min, max];
}

const clampLoopBound = (bound: bigint): bigint =>
  bound > MAX_LOOP_BOUND ? MAX_LOOP_BOUND : bound < -MAX_LOOP_BOUND ? -MAX_LOOP_BOUND : bound;

/**
 * Returns a function that bounds a polynomial over all iterations of the loops that it depends on.
 * `getOpaqueInterval` bounds a scalar that is computed at run time.
 */
function createIntervalEvaluator(
  environment: CallEnvironment,
  getOpaqueInterval: (value: Value) => Interval,
): (polynomial: Polynomial) => Interval {
  // The bounds of a loop may depend on several enclosing loops, so each interval is memoized.
  const atomIntervals = new Map<string, Interval>();
  const getInterval = (polynomial: Polynomial): Interval =>
    computeInterval(polynomial, (atom) =>
      atomIntervals.getOrInsertComputed(atom.key, () => computeAtomInterval(atom)),
    );
  const computeAtomInterval = (atom: Atom): Interval => {
    if (atom.kind === "opaque") return getOpaqueInterval(atom.value);
    if (!("loop" in atom)) return createPointInterval(environment.getAtomValue(atom));
    const { from, to } = atom.loop;
    return atom.kind === "start"
      ? [clampLoopBound(getInterval(from)[0]), clampLoopBound(getInterval(to)[1]) - 1n]
      : [0n, clampLoopBound(getInterval(to.minus(from))[1])];
  };
  return getInterval;
}

/** Returns an upper bound on `loop.to - loop.from`, or undefined if it is data-dependent. */
export function getMaxLoopExtent(loop: Loop, environment: CallEnvironment): bigint | undefined {
  const getInterval = createIntervalEvaluator(environment, () => I64_INTERVAL);
  const [, maxExtent] = getInterval(loop.to.minus(loop.from));
  if (maxExtent >= MAX_LOOP_BOUND / 2n) return undefined;
  return maxExtent < 0n ? 0n : maxExtent;
}

/**
 * Returns the indices in `program.loops` of the loops that need a run-time check: their bounds may
 * overflow or exceed `MAX_LOOP_BOUND`, or their grid may have more instances than that.
 */
export function findUnboundedLoops(program: Program, environment: CallEnvironment): number[] {
  const getInterval = createIntervalEvaluator(environment, ({ dtype }) =>
    dtype === "u64" ? I64_INTERVAL : getIntegerLimits(dtype),
  );
  const isBounded = (bound: Polynomial): boolean =>
    bound.intermediates.every((intermediate) =>
      getInterval(intermediate).every((value) =>
        intermediate === bound ? value === clampLoopBound(value) : isRepresentable(value, "i64"),
      ),
    );
  const computeMaxInstanceCount = (grid: Grid): bigint =>
    grid.loops.reduce((instanceCount, { from, to }) => {
      const [, maxExtent] = getInterval(to.minus(from));
      return maxExtent > 1n ? instanceCount * maxExtent : instanceCount;
    }, 1n);
  const largeGridLoops = new Set(
    program.grids
      .filter((grid) => computeMaxInstanceCount(grid) > MAX_LOOP_BOUND)
      .flatMap((grid) => grid.loops),
  );
  return program.loops.flatMap((loop, index) =>
    largeGridLoops.has(loop) || !isBounded(loop.from) || !isBounded(loop.to) ? [index] : [],
  );
}
