// Summarizes the elements that a group of accesses may touch, so that one proof covers every pair
// of accesses in the group.
//
//   y[4 * i, j], y[4 * i + 1, k], y[4 * i + 3, 0]   =>   y[4 * i + 0..4, unknown]

import { type Affine, isCallInvariant, Polynomial } from "../ir/polynomial.js";
import type { Access, Loop, Shape } from "../ir/program.js";

/** An affine set of indices into one dimension. Every axis of `shape` has a nonzero stride. */
export interface IndexRange extends Affine {
  shape: Shape;
}

/** A superset of the elements that some accesses to one tensor touch. */
export interface Footprint {
  /** One entry per dimension; undefined if any index of that dimension may be touched. */
  ranges: readonly (IndexRange | undefined)[];
  /** The loops that enclose all of the accesses. */
  loops: readonly Loop[];
  /** Polynomials that are at least 1 whenever an element is touched. */
  positiveFacts: readonly Polynomial[];
}

/** An index split into a varying pattern and a call-invariant offset. */
interface NormalizedIndex {
  pattern: IndexRange;
  patternKey: string;
  /** The terms of the offset, by the key of their monomial. */
  offsetTerms: Map<string, { monomial: Polynomial; coefficient: bigint }>;
}

interface GroupedAccess {
  access: Access;
  /** One entry per dimension; undefined if the index is not affine. */
  indices: (NormalizedIndex | undefined)[];
  positiveFacts: Polynomial[];
}

function normalizeIndex(access: Access, dim: number): NormalizedIndex | undefined {
  const { affine } = access.indices[dim].value;
  const { shape, paddingMode } = access;
  // A padding mode other than "constant" remaps out-of-bounds indices to any element.
  if (!affine || (paddingMode && paddingMode !== "constant")) return undefined;

  const offsetTerms: NormalizedIndex["offsetTerms"] = new Map();
  const varyingTerms = [];
  for (const term of affine.base.terms) {
    const monomial = Polynomial.fromTerms([{ coefficient: 1n, atoms: term.atoms }]);
    if (isCallInvariant(monomial))
      offsetTerms.set(monomial.key, { monomial, coefficient: term.coefficient });
    else varyingTerms.push(term);
  }
  const hasStride = (_: Polynomial, axis: number): boolean => !affine.strides[axis].isConstant(0);
  const pattern = {
    base: Polynomial.fromTerms(varyingTerms),
    strides: affine.strides.filter(hasStride),
    shape: shape.filter(hasStride),
  };
  const patternKey = [pattern.base, ...pattern.strides, ...pattern.shape]
    .map(({ key }) => key)
    .join();
  return { pattern, patternKey, offsetTerms };
}

const createGroupedAccess = (access: Access): GroupedAccess => ({
  access,
  indices: access.indices.map((_, dim) => normalizeIndex(access, dim)),
  // An access touches an element only if its tile and the ranges of its loops are not empty.
  positiveFacts: [...access.shape, ...access.loops.map(({ from, to }) => to.minus(from))],
});

const compareValues = <T extends string | bigint>(a: T, b: T): number =>
  Number(a > b) - Number(a < b);
const getMin = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const getMax = (a: bigint, b: bigint): bigint => (a > b ? a : b);

const getOffsetCoefficient = ({ offsetTerms }: NormalizedIndex, monomialKey: string): bigint =>
  offsetTerms.get(monomialKey)?.coefficient ?? 0n;

function compareOffsets(a?: NormalizedIndex, b?: NormalizedIndex): number {
  if (!a || !b) return 0;
  // A multiple of a size usually exceeds the constant term, whose key is the smallest.
  for (const key of [...a.offsetTerms.keys(), ...b.offsetTerms.keys()].sort().reverse()) {
    const order = compareValues(getOffsetCoefficient(a, key), getOffsetCoefficient(b, key));
    if (order !== 0) return order;
  }
  return 0;
}

/** Orders by pattern and then by offset, so that adjacent accesses have a tight bounding range. */
function compareAccesses(a: GroupedAccess, b: GroupedAccess): number {
  const patternOrders = a.indices.map((index, dim) =>
    compareValues(index?.patternKey ?? "", b.indices[dim]?.patternKey ?? ""),
  );
  const offsetOrders = a.indices.map((index, dim) => compareOffsets(index, b.indices[dim]));
  return [...patternOrders, ...offsetOrders].find((order) => order !== 0) ?? 0;
}

/**
 * Returns a range that contains all of `indices`, or undefined unless they have the same pattern.
 * Each monomial whose coefficient differs between the offsets becomes an additional axis.
 */
function computeBoundingRange(
  indices: readonly (NormalizedIndex | undefined)[],
): IndexRange | undefined {
  const [first] = indices;
  if (!first) return undefined;
  const hasSamePattern = (index?: NormalizedIndex): index is NormalizedIndex =>
    index?.patternKey === first.patternKey;
  if (!indices.every(hasSamePattern)) return undefined;

  const terms = [...first.pattern.base.terms];
  const strides = [...first.pattern.strides];
  const shape = [...first.pattern.shape];
  const offsetTerms = indices.flatMap((index) => [...index.offsetTerms.values()]);
  for (const likeTerms of Map.groupBy(offsetTerms, ({ monomial }) => monomial.key).values()) {
    const [{ monomial }] = likeTerms;
    const coefficients = likeTerms.map(({ coefficient }) => coefficient);
    if (likeTerms.length < indices.length) coefficients.push(0n);
    const [min, max] = [coefficients.reduce(getMin), coefficients.reduce(getMax)];
    terms.push({ coefficient: min, atoms: monomial.terms[0].atoms });
    if (min === max) continue;
    strides.push(monomial);
    shape.push(Polynomial.from(max - min + 1n));
  }
  return { base: Polynomial.fromTerms(terms), strides, shape };
}

/** A nonempty set of accesses to one tensor, which splits into halves with tighter footprints. */
export class AccessGroup {
  readonly footprint: Footprint;
  private cachedHalves?: [AccessGroup, AccessGroup];

  private constructor(private readonly members: readonly GroupedAccess[]) {
    const [{ access, indices, positiveFacts }] = members;
    this.footprint = {
      ranges: indices.map((_, dim) =>
        computeBoundingRange(members.map((member) => member.indices[dim])),
      ),
      loops: access.loops.filter((loop, depth) =>
        members.every((member) => member.access.loops[depth] === loop),
      ),
      positiveFacts: positiveFacts.filter((fact) =>
        members.every((member) => member.positiveFacts.some((other) => other.equals(fact))),
      ),
    };
  }

  /** Returns the group of `accesses`, or undefined if there are none. */
  static create(accesses: readonly Access[]): AccessGroup | undefined {
    if (accesses.length === 0) return undefined;
    return new AccessGroup(accesses.map(createGroupedAccess).sort(compareAccesses));
  }

  get size(): number {
    return this.members.length;
  }

  get firstAccess(): Access {
    return this.members[0].access;
  }

  /** Returns the two halves of this group, which must have at least two members. */
  split(): [AccessGroup, AccessGroup] {
    const { members } = this;
    const middle = members.length >> 1;
    return (this.cachedHalves ??= [
      new AccessGroup(members.slice(0, middle)),
      new AccessGroup(members.slice(middle)),
    ]);
  }
}
