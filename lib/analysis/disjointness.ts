// Proves that distinct program instances of a grid touch disjoint elements of two footprints.
//
// The footprints are disjoint if their ranges in some dimension do not overlap at all, or if, for
// every grid loop, instances that differ in that loop touch different indices of some dimension.
// The loops are proved one at a time, and a proved loop is then assumed equal in both instances:
// for `y[i * W + j]`, first `i` and then `j`.

import { type Atom, isCallInvariant, Polynomial } from "../ir/polynomial.js";
import { type Grid, type Loop, type Value, walkStatements } from "../ir/program.js";
import { collectLoops } from "../ir/tables.js";
import type { Footprint, IndexRange } from "./access-ranges.js";
import {
  computeSymbolicBounds,
  isNonNegative,
  splitByLoop,
  type SymbolicBounds,
} from "./symbolic-bounds.js";

/** The loops and values of a grid, all of which may differ between its program instances. */
export interface GridScope {
  grid: Grid;
  /** The grid's own loops and those in its body. */
  loops: ReadonlySet<Loop>;
  /** The values that the grid's body defines. */
  values: ReadonlySet<Value>;
}

export function createGridScope(grid: Grid): GridScope {
  const values = new Set<Value>();
  walkStatements(grid.body, (statement) => {
    if (statement.kind === "define") values.add(statement.result);
  });
  return { grid, loops: new Set(collectLoops([grid])), values };
}

/** A range as `coefficient * variable + remainder`, where the variable identifies an instance. */
interface LinearRange {
  coefficient: Polynomial;
  remainder: IndexRange;
  /**
   * The key of the variable if it is the loop's program ID; undefined if it is the loop's index.
   */
  programIdKey?: string;
}

/**
 * Returns true if `atom` is `floor_div(v.start + c, B)` for the loop `v by B` and an invariant `c`.
 */
function isProgramId(atom: Atom, { start, tileSize }: Loop): boolean {
  if (atom.kind !== "call" || atom.operator !== "floor_div" || !tileSize) return false;
  const [dividend, divisor] = atom.inputs;
  const isTileSizeDivisor =
    divisor.atom?.kind === "tileSize"
      ? divisor.atom.name === tileSize.name
      : divisor.key === tileSize.fixedSize?.key;
  return isTileSizeDivisor && isCallInvariant(dividend.minus(Polynomial.from(start)));
}

/**
 * Splits `range` by the program ID of `loop` if it uses that, and otherwise by the loop's index.
 */
function splitByInstance(range: IndexRange, loop: Loop): LinearRange | undefined {
  const programId = range.base.terms
    .flatMap(({ atoms }) => atoms)
    .find((atom) => isProgramId(atom, loop));
  const linear = programId && range.base.splitLinear(programId);
  if (linear) {
    const remainder = { ...range, base: linear.remainder };
    return { coefficient: linear.coefficient, remainder, programIdKey: programId.key };
  }
  const split = splitByLoop(range, range.shape, loop);
  return split && { coefficient: split.coefficient, remainder: { ...range, ...split.remainder } };
}

class DisjointnessProof {
  /** The grid loops that are assumed to have the same index in both instances. */
  private readonly equalLoops: Set<Loop>;
  private readonly positiveFacts: readonly Polynomial[];
  /** For each dimension, the ranges of `a` and `b` without the terms that are known to be equal. */
  private readonly rangePairs: [IndexRange | undefined, IndexRange | undefined][];

  constructor(
    private readonly scope: GridScope,
    private readonly a: Footprint,
    private readonly b: Footprint,
  ) {
    const hasAtMostOneIndex = ({ from, to }: Loop): boolean => {
      const extent = to.minus(from).constant;
      return extent !== undefined && extent <= 1n;
    };
    this.equalLoops = new Set(scope.grid.loops.filter(hasAtMostOneIndex));
    this.positiveFacts = a === b ? a.positiveFacts : [...a.positiveFacts, ...b.positiveFacts];
    this.rangePairs = a.ranges.map((range, dim) => [range, b.ranges[dim]]);
  }

  findUnprovedLoop(): Loop | undefined {
    for (;;) {
      const unprovedLoops = this.scope.grid.loops.filter((loop) => !this.equalLoops.has(loop));
      if (unprovedLoops.length === 0 || this.hasDisjointDimension()) return undefined;
      if (!unprovedLoops.some((loop) => this.tryProveLoop(loop))) return unprovedLoops[0];
    }
  }

  /** Returns true if the two ranges of some dimension are disjoint for all pairs of instances. */
  private hasDisjointDimension(): boolean {
    if (this.a === this.b) return false;
    return this.rangePairs.some(([rangeA, rangeB]) => {
      const [x, y] = [this.computeBounds(this.a, rangeA), this.computeBounds(this.b, rangeB)];
      return x && y && (this.isLess(x.max, y.min) || this.isLess(y.max, x.min));
    });
  }

  /**
   * If instances that differ in `loop` touch disjoint indices, assumes it equal and returns true.
   */
  private tryProveLoop(loop: Loop): boolean {
    for (const [dim, ranges] of this.rangePairs.entries()) {
      const [linearA, linearB] = ranges.map((range) => range && splitByInstance(range, loop));
      if (!linearA || !linearB || !this.isSeparatedByLoop(linearA, linearB, loop)) continue;
      this.rangePairs[dim] = [linearA.remainder, linearB.remainder];
      this.equalLoops.add(loop);
      return true;
    }
    return false;
  }

  /** Returns true if `linearA` and `linearB` are disjoint for different indices of `loop`. */
  private isSeparatedByLoop(linearA: LinearRange, linearB: LinearRange, loop: Loop): boolean {
    const { coefficient } = linearA;
    if (linearA.programIdKey !== linearB.programIdKey || !coefficient.equals(linearB.coefficient))
      return false;
    if (!this.isEqualInBothInstances(coefficient)) return false;
    if (this.a === this.b && coefficient.isConstant(0)) return false;
    const x = this.computeBounds(this.a, linearA.remainder);
    const y = this.computeBounds(this.b, linearB.remainder);
    if (!x || !y) return false;

    // The remainders differ by less than the distance between consecutive instances.
    const stride = isNonNegative(coefficient, this.positiveFacts)
      ? coefficient
      : coefficient.times(-1);
    if (this.isLess(x.max.minus(y.min), stride) && this.isLess(y.max.minus(x.min), stride))
      return true;

    // The remainders differ by more than the distance between the first and the last instance.
    if (!isNonNegative(stride, this.positiveFacts)) return false;
    const maxDistance = stride.times(loop.to.minus(loop.from).minus(1));
    return (
      this.isLess(x.max.plus(maxDistance), y.min) || this.isLess(y.max.plus(maxDistance), x.min)
    );
  }

  /**
   * Returns bounds on `range` over the varying loops of `footprint` that hold in both instances.
   */
  private computeBounds({ loops }: Footprint, range?: IndexRange): SymbolicBounds | undefined {
    const varyingLoops = loops.filter((loop) => this.isVarying(loop));
    const bounds =
      range && computeSymbolicBounds(range, range.shape, varyingLoops, this.positiveFacts);
    if (!bounds) return undefined;
    const isValid =
      this.isEqualInBothInstances(bounds.min) && this.isEqualInBothInstances(bounds.max);
    return isValid ? bounds : undefined;
  }

  private isVarying(loop: Loop): boolean {
    return this.scope.loops.has(loop) && !this.equalLoops.has(loop);
  }

  private isEqualInBothInstances(polynomial: Polynomial): boolean {
    return polynomial.freeVariables.every((atom) => {
      if ("loop" in atom) return !this.isVarying(atom.loop);
      return atom.kind !== "opaque" || !this.scope.values.has(atom.value);
    });
  }

  private isLess(x: Polynomial, y: Polynomial): boolean {
    return isNonNegative(y.minus(x).minus(1), this.positiveFacts);
  }
}

/**
 * Returns a loop of the grid such that two instances that differ in it may touch the same element,
 * one through `a` and the other through `b`. Returns undefined if that is proved impossible.
 */
export const findOverlappingLoop = (
  scope: GridScope,
  a: Footprint,
  b: Footprint,
): Loop | undefined => new DisjointnessProof(scope, a, b).findUnprovedLoop();
