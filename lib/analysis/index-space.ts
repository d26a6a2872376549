// Finds an out-of-bounds value of an index, by branch and bound over its loops and tile axes.

import { type Affine, type Atom, Polynomial } from "../ir/polynomial.js";
import type { Loop } from "../ir/program.js";
import {
  type CallEnvironment,
  computeInterval,
  createPointInterval,
  type Interval,
} from "./interval-analysis.js";
import { splitByLoop } from "./symbolic-bounds.js";

/**
 * The limit on bisections for a non-affine index. Where intervals are imprecise, as when two
 * remainders cancel, the search would otherwise visit every iteration of the loops.
 */
const MAX_BISECTIONS = 5000;

/** A loop or a tile axis, whose `atom` ranges from `from` up to but not including `to`. */
interface SearchVariable {
  atom: Atom;
  from: Polynomial;
  to: Polynomial;
  /** Set if the index depends on how the loop is tiled, so that `atom` advances by the tile size. */
  tiledLoop?: Loop;
}

/** An out-of-bounds index, "undecided" if the search reached its limit, or undefined if none exists. */
type SearchResult = bigint | "undecided" | undefined;

/** The set of values that one index of an access takes. */
export class IndexSpace {
  /** The index as a polynomial in `variables`. */
  private readonly polynomial: Polynomial;
  /** Ordered from the outermost to the innermost. */
  private readonly variables: SearchVariable[] = [];

  /** `index` is a tile of `shape`, inside `loops`, which are listed outermost first. */
  constructor(index: Affine, shape: readonly Polynomial[], loops: readonly Loop[]) {
    const loopBounds = loops.flatMap(({ from, to }) => [from, to]);
    let polynomial = Polynomial.zero;
    for (const loop of loops) {
      const { start: atom, from, to } = loop;
      const split = splitUntiled(index, shape, loop, loopBounds);
      if (split) {
        polynomial = polynomial.plus(split.coefficient.times(Polynomial.from(atom)));
        index = split.remainder;
      }
      const tiledLoop = loop.tileSize && !split ? loop : undefined;
      this.variables.push({ atom, from, to, tiledLoop });
    }
    for (const [axis, to] of shape.entries()) {
      if (to.atom?.kind === "length" && index.strides[axis].isConstant(0)) continue;
      const atom: Atom = { kind: "argument", name: "", key: `#${axis}`, label: "" };
      polynomial = polynomial.plus(index.strides[axis].times(Polynomial.from(atom)));
      this.variables.push({ atom, from: Polynomial.zero, to });
    }
    this.polynomial = polynomial.plus(index.base);
  }

  private isAffine(): boolean {
    const isVaryingCall = (atom: Atom): boolean =>
      atom.kind === "call" &&
      this.variables.some((variable) => Polynomial.from(atom).dependsOn(variable.atom));
    return !this.polynomial.terms.some(({ atoms }) => atoms.some(isVaryingCall));
  }

  /** Returns a value of the index that is outside `0..size` in the call that `environment` describes. */
  findOutOfBoundsIndex(size: bigint, environment: CallEnvironment): SearchResult {
    const { polynomial, variables } = this;
    // The language reports an affine index before the kernel starts, so that search has no limit.
    let remainingBisections = this.isAffine() ? Infinity : MAX_BISECTIONS;
    const steps = variables.map(({ tiledLoop }) =>
      tiledLoop ? environment.getTileSize(tiledLoop) : 1n,
    );
    const atomIntervals = new Map<string, Interval>();
    const getInterval = (expression: Polynomial): Interval =>
      computeInterval(
        expression,
        (atom) =>
          atomIntervals.get(atom.key) ?? createPointInterval(environment.getAtomValue(atom)),
      );

    /** Restricts the variable at `depth` to `first..=last`. `end` is the interval of its upper bound. */
    const restrictVariable = (depth: number, first: bigint, last: bigint, end: Interval): void => {
      const { atom, tiledLoop } = variables[depth];
      atomIntervals.set(atom.key, [first, last]);
      const length = tiledLoop?.length.atom;
      if (!length) return;
      const step = steps[depth];
      const clampLength = (value: bigint): bigint =>
        value < 1n ? 1n : value > step ? step : value;
      atomIntervals.set(length.key, [clampLength(end[0] - last), clampLength(end[1] - first)]);
    };

    /** Returns true if the index is in bounds for all values of the variables from `firstDepth` on. */
    const isInBounds = (firstDepth: number): boolean => {
      for (let depth = firstDepth; depth < variables.length; depth++) {
        const [first] = getInterval(variables[depth].from);
        const end = getInterval(variables[depth].to);
        if (end[1] <= first) return true;
        restrictVariable(depth, first, end[1] - 1n, end);
      }
      const [min, max] = getInterval(polynomial);
      return min >= 0n && max < size;
    };

    /** Searches the variables from `depth` on. Each outer variable is restricted to one value. */
    const searchVariable = (depth: number): SearchResult => {
      if (isInBounds(depth)) return undefined;
      if (depth === variables.length) return getInterval(polynomial)[0];
      const [from] = getInterval(variables[depth].from);
      const end = getInterval(variables[depth].to);
      const step = steps[depth];
      const bisectIterations = (first: bigint, last: bigint): SearchResult => {
        if (remainingBisections-- <= 0) return "undecided";
        restrictVariable(depth, from + first * step, from + last * step, end);
        if (first === last) return searchVariable(depth + 1);
        if (isInBounds(depth + 1)) return undefined;
        const middle = (first + last) / 2n;
        return bisectIterations(first, middle) ?? bisectIterations(middle + 1n, last);
      };
      return bisectIterations(0n, (end[0] - from - 1n) / step);
    };
    return searchVariable(0);
  }
}

/**
 * Splits `index` by the tiled `loop` if the index takes the same values for every tile size, so that
 * the search may treat the loop as untiled. `loopBounds` are the bounds of all enclosing loops.
 */
function splitUntiled(
  index: Affine,
  shape: readonly Polynomial[],
  loop: Loop,
  loopBounds: readonly Polynomial[],
): ReturnType<typeof splitByLoop> {
  const length = loop.length.atom;
  const split = splitByLoop(index, shape, loop);
  if (!length || !split) return undefined;
  const { coefficient, remainder } = split;
  const isMultipleOfRange = coefficient.isConstant(0) || remainder.strides !== index.strides;
  const hasOtherUse = [remainder.base, ...remainder.strides, ...loopBounds].some(
    (other) => other.dependsOn(loop.start) || other.dependsOn(length),
  );
  const hasOtherAxis = shape.some(
    (dimension, axis) => dimension.equals(loop.length) && !remainder.strides[axis].isConstant(0),
  );
  return isMultipleOfRange && !hasOtherUse && !hasOtherAxis ? split : undefined;
}
