// Finds data races between the program instances of a grid.
//
// The analysis is conservative: it reports every write-after-write and read/write pair that it
// cannot prove disjoint (see disjointness.ts). To avoid enumerating pairs, it proves whole groups
// of accesses at once, and splits a group only if that proof fails.

import {
  type Access,
  dependsOnData,
  type Grid,
  isAtomic,
  type Loop,
  type Program,
} from "../ir/program.js";
import { collectAccesses } from "../ir/tables.js";
import { AccessGroup } from "./access-ranges.js";
import { createGridScope, findOverlappingLoop, type GridScope } from "./disjointness.js";

/** The number of proofs allowed per program, which bounds compile time on adversarial sources. */
const BASE_PROOF_BUDGET = 30_000;
/**
 * The additional proofs allowed per access, so that a large program with regular indices passes.
 */
const PROOF_BUDGET_PER_ACCESS = 4;

export type RaceHazard =
  /**
   * Instances that differ in `loop` may store to one element. `first` and `second` may be equal.
   */
  | { kind: "writeWrite"; loop: Loop; first: Access; second: Access }
  /** Instances that differ in `loop` may load and store one element. */
  | { kind: "readWrite"; loop: Loop; load: Access; store: Access }
  /** The grid updates a tensor with `atomic`, and `conflicting` accesses it in a different way. */
  | { kind: "mixedAtomic"; atomic: Access; conflicting: Access }
  /** The proof budget was exhausted on a group that contains `access`. */
  | { kind: "budgetExceeded"; access: Access };

/**
 * Returns true if an index of the store `access`, or the lower bound of a loop that an index uses,
 * is data-dependent. The language allows such stores to conflict with other stores, but not with
 * loads.
 */
export const isDataDependentScatter = ({ indices }: Access): boolean =>
  indices.some(
    ({ value: { isDataDependent, affine } }) =>
      isDataDependent ||
      affine?.base.freeVariables.some(
        (atom) => atom.kind === "start" && dependsOnData(atom.loop.from),
      ),
  );

/** Analyzes the grids of one program, which share a proof budget. */
export class RaceAnalysis {
  private remainingProofs = BASE_PROOF_BUDGET;

  /** Returns the first hazard in `grid`, or undefined if its instances are independent. */
  findHazard(grid: Grid): RaceHazard | undefined {
    const accesses = collectAccesses(grid.body);
    this.remainingProofs += PROOF_BUDGET_PER_ACCESS * accesses.length;
    const scope = createGridScope(grid);
    for (const sourceAccesses of Map.groupBy(accesses, ({ source }) => source).values()) {
      const hazard = this.findTensorHazard(scope, sourceAccesses);
      if (hazard) return hazard;
    }
    return undefined;
  }

  /** `accesses` are all of the grid's accesses to one source, in program order. */
  private findTensorHazard(scope: GridScope, accesses: Access[]): RaceHazard | undefined {
    const atomic = accesses.find(isAtomic);
    const conflicting = atomic && accesses.find(({ kind }) => kind !== atomic.kind);
    if (conflicting) return { kind: "mixedAtomic", atomic, conflicting };

    const stores = accesses.filter(({ kind }) => kind === "store");
    if (stores.length === 0) return undefined;
    const regularStores = AccessGroup.create(
      stores.filter((store) => !isDataDependentScatter(store)),
    );
    const scatters = AccessGroup.create(stores.filter(isDataDependentScatter));
    const loads = AccessGroup.create(accesses.filter(({ kind }) => kind === "load"));
    const hazard =
      this.findGroupHazard(scope, regularStores, regularStores) ??
      this.findGroupHazard(scope, regularStores, loads) ??
      this.findGroupHazard(scope, scatters, loads);
    // Groups are sorted by index, whereas the result lists two stores in program order.
    if (
      hazard?.kind === "writeWrite" &&
      stores.indexOf(hazard.first) > stores.indexOf(hazard.second)
    )
      return { ...hazard, first: hazard.second, second: hazard.first };
    return hazard;
  }

  /** Returns a hazard between one of `stores` and one of `others`, bisecting the larger group. */
  private findGroupHazard(
    scope: GridScope,
    stores: AccessGroup | undefined,
    others: AccessGroup | undefined,
  ): RaceHazard | undefined {
    if (!stores || !others) return undefined;
    if (--this.remainingProofs < 0) return { kind: "budgetExceeded", access: stores.firstAccess };
    const loop = findOverlappingLoop(scope, stores.footprint, others.footprint);
    if (!loop) return undefined;
    if (stores.size === 1 && others.size === 1) {
      const [store, other] = [stores.firstAccess, others.firstAccess];
      return other.kind === "load"
        ? { kind: "readWrite", loop, load: other, store }
        : { kind: "writeWrite", loop, first: store, second: other };
    }

    const findBetween = (a: AccessGroup, b: AccessGroup): RaceHazard | undefined =>
      this.findGroupHazard(scope, a, b);
    if (stores.size < others.size) {
      const [left, right] = others.split();
      return findBetween(stores, left) ?? findBetween(stores, right);
    }
    const [left, right] = stores.split();
    if (stores !== others) return findBetween(left, others) ?? findBetween(right, others);
    return findBetween(left, left) ?? findBetween(right, right) ?? findBetween(left, right);
  }
}

/** Returns the first hazard of each grid of `program` that has one. */
export function findRaces(program: Program): RaceHazard[] {
  const analysis = new RaceAnalysis();
  return program.grids.flatMap((grid) => analysis.findHazard(grid) ?? []);
}
