// The state of emitting one specialization of a kernel: which SSA value represents each value,
// variable and tensor of the program.

import { collectCheckSites, getCheckSiteOwner } from "../analysis/check-sites.js";
import type { Program, Value, Variable } from "../ir/program.js";
import type { Specialization } from "../schedule/specialization.js";
import { assertInvariant } from "../support/errors.js";
import type { OpBuilder, ValueId } from "./builder.js";
import { IndexEmitter } from "./indices.js";
import { type Tile, TileBuilder } from "./tile-builder.js";

type CheckOwner = ReturnType<typeof getCheckSiteOwner>;

export class EmitContext {
  readonly indices: IndexEmitter;
  readonly tiles: TileBuilder;
  /** The emitted parameters and results of definitions, by `Value.id`. */
  readonly values = new Map<number, Tile>();
  /** The memref of each tensor, by name. */
  readonly memrefs = new Map<string, ValueId>();
  /** The value of each variable at the point that is being emitted. */
  variables = new Map<Variable, Tile>();
  private readonly checkIds = new Map<CheckOwner, number>();

  constructor(
    readonly program: Program,
    readonly specialization: Specialization,
    readonly builder: OpBuilder,
  ) {
    const emitAsI64 = (value: Value): ValueId =>
      this.tiles.emitConversion(this.emitValue(value), "i64").id;
    this.indices = new IndexEmitter(builder, specialization, emitAsI64);
    this.tiles = new TileBuilder(builder, this.indices, specialization);
    for (const [checkId, site] of collectCheckSites(program).entries())
      this.checkIds.getOrInsert(getCheckSiteOwner(site), checkId);
  }

  /** Returns the tile for `value`. Constants and affine indices are emitted again at each use. */
  emitValue({ id, constant, affine, shape, dtype }: Value): Tile {
    const { tiles } = this;
    if (constant !== undefined) return tiles.emitConstant(constant, dtype);
    if (affine && shape.length === 0) return tiles.emitPolynomial(affine.base, dtype);
    if (affine) return tiles.emitSplat(tiles.emitAffine(affine, shape), shape);
    const tile = this.values.get(id);
    assertInvariant(tile, `the value ${id} is used before its definition`);
    return tile;
  }

  getVariable(variable: Variable): Tile {
    const tile = this.variables.get(variable);
    assertInvariant(tile, `the variable ${variable.name} is read before its first assignment`);
    return tile;
  }

  getMemRef(name: string): ValueId {
    const memref = this.memrefs.get(name);
    assertInvariant(memref !== undefined, `the tensor ${name} has no memref`);
    return memref;
  }

  /** Returns the first check ID of `owner`. An access of rank 0 has no checks, and gets 0. */
  getCheckId(owner: CheckOwner): number {
    return this.checkIds.get(owner) ?? 0;
  }
}
