// Bounds analysis. Each index is checked at the earliest possible time:
//
// 1. Statically, if it is a full slice or a loop over the dimension that it subscripts.
// 2. At the call, before anything is written, if the access is affine and runs unconditionally.
// 3. In the generated code otherwise, or if the search at the call is inconclusive.

import { satisfiesConstraint } from "../ir/constraints.js";
import type { Affine, Atom, Polynomial } from "../ir/polynomial.js";
import type { Access, Program, Shape, ShapeConstraint } from "../ir/program.js";
import { IndexSpace } from "./index-space.js";
import type { CallEnvironment } from "./interval-analysis.js";

type GetAtomValue = (atom: Atom) => bigint;

/**
 * Returns true if `index` has stride 1 along one axis of `shape` of size `length`, and otherwise 0.
 */
function isUnitStrideRange({ strides }: Affine, shape: Shape, length: Polynomial): boolean {
  const axes = [...strides.keys()].filter((axis) => !strides[axis].isConstant(0));
  return axes.length === 1 && strides[axes[0]].isConstant(1) && shape[axes[0]].equals(length);
}

/** Returns true if index `dim` of `access` is the slice `:`, which is in bounds for all sizes. */
export function isFullSlice({ indices, source, shape }: Access, dim: number): boolean {
  const { affine } = indices[dim].value;
  return affine?.base.isConstant(0) === true && isUnitStrideRange(affine, shape, source.shape[dim]);
}

/** Returns true if index `dim` of `access` is the variable of a loop over that whole dimension. */
function isLoopOverDimension({ indices, source, shape }: Access, dim: number): boolean {
  const { affine } = indices[dim].value;
  if (affine?.base.atom?.kind !== "start") return false;
  const { from, to, length } = affine.base.atom.loop;
  if (!from.isConstant(0) || !to.equals(source.shape[dim])) return false;
  return (
    affine.strides.every((stride) => stride.isConstant(0)) ||
    isUnitStrideRange(affine, shape, length)
  );
}

/**
 * Returns true if the sizes and scalar arguments of a call determine all values of `polynomial`.
 */
const isKnownAtCall = (polynomial: Polynomial): boolean =>
  polynomial.freeVariables.every(({ kind }) => kind !== "opaque");

/** Returns true if a call can check `access` in advance, so that the generated code need not. */
export function isCheckedAtCall({
  indices,
  loops,
  mask,
  paddingMode,
  isConditional,
}: Access): boolean {
  if (mask || paddingMode || isConditional) return false;
  return (
    loops.every(({ from, to }) => isKnownAtCall(from) && isKnownAtCall(to)) &&
    indices.every(
      ({ value: { affine } }) => affine && [affine.base, ...affine.strides].every(isKnownAtCall),
    )
  );
}

/** Returns the length of dimension `dim` of the access's source. A negative length counts as 0. */
export function evaluateSourceExtent(
  { source }: Access,
  dim: number,
  getAtomValue: GetAtomValue,
): bigint {
  const extent = source.shape[dim].evaluate(getAtomValue);
  return extent < 0n ? 0n : extent;
}

interface CallTimeCheck {
  access: Access;
  dim: number;
  space: IndexSpace;
}

const callTimeChecks = new WeakMap<Program, CallTimeCheck[]>();

function collectCallTimeChecks(program: Program): CallTimeCheck[] {
  return program.accesses.filter(isCheckedAtCall).flatMap((access) =>
    access.indices.flatMap(({ value: { affine } }, dim) => {
      if (!affine || isFullSlice(access, dim) || isLoopOverDimension(access, dim)) return [];
      return [{ access, dim, space: new IndexSpace(affine, access.shape, access.loops) }];
    }),
  );
}

export type IndexBoundsResult =
  | { kind: "inBounds" }
  /** The search was inconclusive for some index, so the generated code must check all of them. */
  | { kind: "undecided" }
  /**
   * Running the program would use `index` for dimension `dim` of `access`, whose length is
   * `extent`.
   */
  | { kind: "outOfBounds"; access: Access; dim: number; index: bigint; extent: bigint };

/**
 * Checks the accesses of `program` for which isCheckedAtCall is true, for the call `environment`.
 */
export function analyzeIndexBounds(
  program: Program,
  environment: CallEnvironment,
): IndexBoundsResult {
  let isDecided = true;
  for (const { access, dim, space } of callTimeChecks.getOrInsertComputed(
    program,
    collectCallTimeChecks,
  )) {
    const extent = evaluateSourceExtent(access, dim, (atom) => environment.getAtomValue(atom));
    const index = space.findOutOfBoundsIndex(extent, environment);
    if (typeof index === "bigint") return { kind: "outOfBounds", access, dim, index, extent };
    isDecided &&= index === undefined;
  }
  return { kind: isDecided ? "inBounds" : "undecided" };
}

/**
 * Returns the first violated constraint of those that use only atoms for which `isKnown` is true.
 */
export function findViolatedConstraint(
  { constraints }: Program,
  getAtomValue: GetAtomValue,
  isKnown: (atom: Atom) => boolean,
): { constraint: ShapeConstraint; actual: bigint } | undefined {
  for (const constraint of constraints) {
    if (!constraint.value.freeVariables.every(isKnown)) continue;
    const actual = constraint.value.evaluate(getAtomValue);
    if (!satisfiesConstraint(actual, constraint)) return { constraint, actual };
  }
  return undefined;
}

// The remaining functions report the results above as the RangeErrors of a call.

export function createIndexError(
  { source }: Program,
  { indices, name }: Access,
  dim: number,
  index: bigint,
  extent: bigint,
): RangeError {
  const target = indices.length > 1 ? `dimension ${dim} of ${name}` : name;
  const message = `index ${index} is outside ${target}, whose length is ${extent}`;
  const hint = index < 0n ? "a negative index does not count from the end" : undefined;
  return new RangeError(source.formatDiagnostic(indices[dim].span, message, hint));
}

/** Throws a RangeError if an index is out of bounds. Returns false if that is undecided. */
export function checkIndexBounds(program: Program, environment: CallEnvironment): boolean {
  const result = analyzeIndexBounds(program, environment);
  if (result.kind !== "outOfBounds") return result.kind === "inBounds";
  throw createIndexError(program, result.access, result.dim, result.index, result.extent);
}

/** Throws a RangeError if findViolatedConstraint finds a violation. */
export function checkShapeConstraints(
  program: Program,
  getAtomValue: GetAtomValue,
  isKnown: (atom: Atom) => boolean,
): void {
  const violation = findViolatedConstraint(program, getAtomValue, isKnown);
  if (!violation) return;
  const { actual, constraint } = violation;
  const isAboveDefaultMax = constraint.max === undefined && actual > constraint.min;
  const reason = isAboveDefaultMax ? "and the limit is 2 ** 53 - 1" : constraint.message;
  // A power or a shift beyond 64 bits is not computed exactly.
  const actualText = BigInt.asIntN(65, actual) === actual ? actual : "2 ** 64 or more in magnitude";
  const message = `${constraint.value} is ${actualText}, ${reason}`;
  throw new RangeError(program.source.formatDiagnostic(constraint.span, message));
}
