// Derives a program's side tables from its body.

import type { Polynomial } from "./polynomial.js";
import {
  type Access,
  getStatementAccess,
  getStatementLoops,
  getStatementOperands,
  type Grid,
  type Loop,
  type ProgramTables,
  type Statement,
  type Tensor,
  type TileSizeParameter,
  type Value,
  walkStatements,
} from "./program.js";

/** Returns the accesses in `body` and its nested statements, in program order. */
export function collectAccesses(body: readonly Statement[]): Access[] {
  const accesses: Access[] = [];
  walkStatements(body, (statement) => {
    const access = getStatementAccess(statement);
    if (access) accesses.push(access);
  });
  return accesses;
}

/** Returns the loops in `body` and its nested statements, in preorder. */
export function collectLoops(body: readonly Statement[]): Loop[] {
  const loops: Loop[] = [];
  walkStatements(body, (statement) => loops.push(...getStatementLoops(statement)));
  return loops;
}

/** Returns the tile sizes of `loops` by name, and sets the `loops` of each. */
function collectTileSizes(loops: readonly Loop[]): Map<string, TileSizeParameter> {
  const tileSizes = new Map<string, TileSizeParameter>();
  for (const [tileSize, tiledLoops] of Map.groupBy(loops, (loop) => loop.tileSize)) {
    if (!tileSize) continue;
    tileSize.loops = tiledLoops;
    tileSizes.set(tileSize.name, tileSize);
  }
  return tileSizes;
}

/** Sets `isUsedAsValue` on those of `tileSizes` that `polynomial` uses. */
function markUsedTileSizes(
  tileSizes: ReadonlyMap<string, TileSizeParameter>,
  polynomial: Polynomial,
): void {
  for (const atom of polynomial.freeVariables) {
    const tileSize = atom.kind === "tileSize" && tileSizes.get(atom.name);
    if (tileSize) tileSize.isUsedAsValue = true;
  }
}

/**
 * Computes the tables of the program that consists of `body` and `temps`, and sets the `loops` and
 * `isUsedAsValue` of its tile sizes. The tile sizes of `eliminatedLoops` are included.
 */
export function deriveTables(
  body: readonly Statement[],
  temps: readonly Tensor[],
  eliminatedLoops: readonly Loop[],
): ProgramTables {
  const loops = collectLoops(body);
  const tileSizes = collectTileSizes([...loops, ...eliminatedLoops]);
  const markUses = (polynomial: Polynomial): void => markUsedTileSizes(tileSizes, polynomial);

  const grids: Grid[] = [];
  const dimensions = new Map<string, Polynomial>();
  const visitValue = ({ shape, affine }: Value): void => {
    for (const dimension of shape) dimensions.set(dimension.key, dimension);
    if (affine) [affine.base, ...affine.strides].forEach(markUses);
  };
  walkStatements(body, (statement) => {
    getStatementOperands(statement).forEach(visitValue);
    if (statement.kind === "define") visitValue(statement.result);
    if (statement.kind === "grid") grids.push(statement);
  });

  dimensions.forEach(markUses);
  for (const { shape } of temps) shape.forEach(markUses);
  for (const { from, to } of loops) [from, to].forEach(markUses);
  return { dimensions, tileSizes, loops, grids, accesses: collectAccesses(body) };
}
