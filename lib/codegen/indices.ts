// Emits polynomials and the extents of tiles as values of type `index`.

import { getOperatorProperties } from "../ir/polynomial-operators.js";
import { type Atom, isSizeLike, type Polynomial } from "../ir/polynomial.js";
import type { FunctionName } from "../ir/elementwise-table.js";
import type { Shape, Value } from "../ir/program.js";
import {
  getMaxExtent,
  getStaticExtent,
  specializePolynomial,
  type StaticShapes,
} from "../schedule/static-shapes.js";
import { assertInvariant } from "../support/errors.js";
import type { OpBuilder, ValueId } from "./builder.js";
import { createAssumeUpperBoundOp, createElementwiseOp } from "./dialect-ops.generated.js";

export class IndexEmitter {
  /** The value of each size, tile size and loop atom that is in scope, by the atom's key. */
  private readonly atomValues = new Map<string, ValueId>();
  /** The extents that `emitSliceExtents` computed, by the dimension's key. */
  private readonly sliceExtents = new Map<string, ValueId>();

  constructor(
    private readonly builder: OpBuilder,
    private readonly shapes: StaticShapes,
    /** Emits an integer scalar of the program, converted to i64. */
    private readonly emitAsI64: (value: Value) => ValueId,
  ) {}

  bindAtom(key: string, value: ValueId): void {
    this.atomValues.set(key, value);
  }

  getAtomValue(key: string): ValueId {
    const value = this.atomValues.get(key);
    assertInvariant(value !== undefined, `the atom ${key} is not in scope`);
    return value;
  }

  /** Emits `polynomial` in wrapping 64-bit arithmetic, with the specialized sizes substituted. */
  emitPolynomial(polynomial: Polynomial): ValueId {
    const { builder } = this;
    const terms = specializePolynomial(this.shapes, polynomial).terms.map(
      ({ coefficient, atoms }) => {
        const factors = atoms.map((atom) => this.emitAtom(atom));
        if (coefficient !== 1n || factors.length === 0)
          factors.push(builder.createIndexConstant(coefficient));
        return factors.reduce((product, factor) => builder.createIndexOp("muli", product, factor));
      },
    );
    if (terms.length === 0) return builder.createIndexConstant(0);
    return terms.reduce((sum, term) => builder.createIndexOp("addi", sum, term));
  }

  private emitAtom(atom: Atom): ValueId {
    const { builder } = this;
    if (atom.kind === "opaque") return builder.createIndexCast(this.emitAsI64(atom.value), "index");
    if (atom.kind !== "call") return this.getAtomValue(atom.key);
    const indices = atom.inputs.map((input) => this.emitPolynomial(input));
    if (atom.operator === "i32")
      return builder.createIndexCast(builder.createIndexCast(indices[0], "i32"), "index");
    const kind =
      getOperatorProperties(atom.operator).exactFunction ?? (atom.operator as FunctionName);
    const inputs = indices.map((index) => builder.createIndexCast(index, "i64"));
    return builder.createIndexCast(createElementwiseOp(builder, "i64", { kind, inputs }), "index");
  }

  /**
   * Emits the extents of those `dimensions` that depend only on sizes. This must be called at the
   * top of the kernel, so that they dominate every use.
   */
  emitSliceExtents(dimensions: Iterable<Polynomial>): void {
    for (const dimension of dimensions) {
      if (isSizeLike(dimension) && !this.sliceExtents.has(dimension.key))
        this.sliceExtents.set(dimension.key, this.emitSliceExtent(dimension));
    }
  }

  private emitSliceExtent(dimension: Polynomial): ValueId {
    const { builder, shapes } = this;
    const staticExtent = getStaticExtent(shapes, dimension);
    if (staticExtent !== undefined) return builder.createIndexConstant(staticExtent);
    let extent = this.emitPolynomial(dimension);
    const isNonNegative = dimension.atom?.kind === "size" && !dimension.atom.isSigned;
    if (!isNonNegative)
      extent = builder.createIndexOp("maxsi", extent, builder.createIndexConstant(0));
    const maxExtent = getMaxExtent(shapes, dimension);
    if (maxExtent === undefined) return extent;
    const bound = builder.createIndexConstant(maxExtent);
    return createAssumeUpperBoundOp(builder, "index", { value: extent, bound });
  }

  /** Returns the extent of `dimension`, which is a slice extent or the length of a loop's tile. */
  getExtent(dimension: Polynomial): ValueId {
    return (
      this.sliceExtents.get(dimension.key) ?? this.getAtomValue((dimension.atom ?? dimension).key)
    );
  }

  getExtents(shape: Shape): ValueId[] {
    return shape.map((dimension) => this.getExtent(dimension));
  }
}
