// Emits ops on tiles and scalars. It tracks each value's type in the source language, which MLIR's
// types do not determine, and folds operations on constants.

import type { ElementwiseKind } from "../ir/dialect-attributes.generated.js";
import {
  convertScalar,
  type DType,
  isFloat,
  isNarrow,
  isUnsigned,
  type Scalar,
} from "../ir/dtype.js";
import {
  elementwiseFunctions,
  evaluateElementwise,
  type FunctionName,
} from "../ir/elementwise-table.js";
import { type Affine, Polynomial } from "../ir/polynomial.js";
import type { Shape, TileType } from "../ir/program.js";
import {
  getMaxExtent,
  specializePolynomial,
  type StaticShapes,
} from "../schedule/static-shapes.js";
import type { OpBuilder, ValueId } from "./builder.js";
import {
  createAssertOp,
  createBroadcastOp,
  createElementwiseOp,
  createIotaOp,
  createLoadOp,
  createSplatOp,
} from "./dialect-ops.generated.js";
import type { IndexEmitter } from "./indices.js";
import { formatElementType, formatTileType } from "./mlir-syntax.js";

/** An emitted tile, or a scalar if its shape is empty. */
export interface Tile extends TileType {
  id: ValueId;
  /** The value of a scalar that is constant in this specialization. */
  constant?: Scalar;
}

export class TileBuilder {
  constructor(
    readonly builder: OpBuilder,
    readonly indices: IndexEmitter,
    readonly shapes: StaticShapes,
  ) {}

  formatType({ dtype, shape, space }: TileType): string {
    const maxExtents = shape.map((dimension) => getMaxExtent(this.shapes, dimension));
    return formatTileType(dtype, maxExtents, space);
  }

  /** Calls the generated builder `createOp` with the operands and attributes in `fields`. */
  emitOp<Fields>(
    createOp: (builder: OpBuilder, resultType: string, fields: Fields) => ValueId,
    resultType: TileType,
    fields: NoInfer<Fields>,
  ): Tile {
    const { dtype, shape, space } = resultType;
    return { dtype, shape, space, id: createOp(this.builder, this.formatType(resultType), fields) };
  }

  emitConstant(value: Scalar, dtype: DType): Tile {
    const constant = convertScalar(value, dtype);
    const id = this.builder.createConstant(constant, formatElementType(dtype));
    return { dtype, shape: [], constant, id };
  }

  /** Applies the function `name`. All inputs have the element type of `first`, as literals will. */
  emitCall(name: FunctionName, first: Tile, ...rest: (Tile | Scalar)[]): Tile {
    const { dtype } = first;
    const inputs = [first, ...rest].map((input) =>
      typeof input === "object" ? input : this.emitConstant(input, dtype),
    );
    const resultDType = elementwiseFunctions[name].returnsBool ? "bool" : dtype;
    const constants = inputs.flatMap((input) => input.constant ?? []);
    if (constants.length === inputs.length)
      return this.emitConstant(evaluateElementwise(name, constants, dtype === "bool"), resultDType);
    // The dialect has no arithmetic on f16 or bf16.
    if (isFloat(dtype) && isNarrow(dtype)) {
      const [wideFirst, ...wideRest] = inputs.map((input) => this.emitConversion(input, "f32"));
      return this.emitConversion(this.emitCall(name, wideFirst, ...wideRest), resultDType);
    }
    return this.emitElementwise(name, inputs, resultDType, isUnsigned(dtype));
  }

  private emitElementwise(
    kind: ElementwiseKind,
    inputs: readonly Tile[],
    dtype: DType,
    isUnsigned = false,
  ): Tile {
    const shape = inputs.find((input) => input.shape.length > 0)?.shape ?? [];
    const fields = { kind, inputs: inputs.map(({ id }) => id), isUnsigned };
    return this.emitOp(createElementwiseOp, { dtype, shape }, fields);
  }

  emitSelect(condition: Tile, trueValue: Tile, falseValue: Tile): Tile {
    // Folding requires that either operand has the result's type.
    const canFold =
      trueValue.shape.length === falseValue.shape.length && !trueValue.space && !falseValue.space;
    if (condition.constant !== undefined && canFold)
      return condition.constant ? trueValue : falseValue;
    return this.emitElementwise("where", [condition, trueValue, falseValue], trueValue.dtype);
  }

  emitConversion(source: Tile, dtype: DType): Tile {
    if (source.constant !== undefined) return this.emitConstant(source.constant, dtype);
    if (formatElementType(source.dtype) === formatElementType(dtype)) return { ...source, dtype };
    const integerDType = isFloat(source.dtype) ? dtype : source.dtype;
    return this.emitElementwise("convert", [source], dtype, isUnsigned(integerDType));
  }

  emitBitcast(source: Tile, dtype: DType): Tile {
    return this.emitElementwise("bitcast", [source], dtype);
  }

  /** Emits `tile.broadcast`, or its equivalent if `source` or the result is a scalar. */
  emitBroadcast(source: Tile, axes: readonly number[], shape: Shape): Tile {
    if (shape.length === 0) {
      const origin = source.shape.map(() => this.builder.createIndexConstant(0));
      return this.emitExtractElement(source, origin);
    }
    const resultType = { dtype: source.dtype, shape };
    const extents = this.indices.getExtents(shape);
    return source.shape.length === 0
      ? this.emitOp(createSplatOp, resultType, { value: source.id, extents })
      : this.emitOp(createBroadcastOp, resultType, { source: source.id, axes, extents });
  }

  /** Splats `source` to `shape` if it is a scalar. A tile must already have that shape. */
  emitSplat(source: Tile, shape: Shape): Tile {
    return source.shape.length === shape.length ? source : this.emitBroadcast(source, [], shape);
  }

  /** Returns the element of `source` at `offsets`, or `source` itself if it is a scalar. */
  emitExtractElement(source: Tile, offsets: readonly ValueId[]): Tile {
    if (source.shape.length === 0) return source;
    return this.emitOp(
      createLoadOp,
      { dtype: source.dtype, shape: [] },
      { source: source.id, offsets, dims: [], strides: [], extents: [] },
    );
  }

  /** Emits `polynomial` as a scalar of the integer type `dtype`. */
  emitPolynomial(polynomial: Polynomial, dtype: DType = "i64"): Tile {
    const { constant } = specializePolynomial(this.shapes, polynomial);
    if (constant !== undefined) return this.emitConstant(constant, dtype);
    const index = this.indices.emitPolynomial(polynomial);
    return { dtype, shape: [], id: this.builder.createIndexCast(index, formatElementType(dtype)) };
  }

  /** Emits an affine index as a sum of iotas, or as a scalar if all its strides are 0. */
  emitAffine({ base, strides }: Affine, shape: Shape): Tile {
    const varyingAxes = [...strides.keys()].filter((axis) => !strides[axis].isConstant(0));
    if (varyingAxes.length === 0) return this.emitPolynomial(base);
    return varyingAxes
      .map((axis, index) =>
        this.emitIota(index === 0 ? base : Polynomial.zero, strides[axis], shape, axis),
      )
      .reduce((sum, iota) => this.emitCall("add", sum, iota));
  }

  /** Emits the tile of `shape` that is `start + i * step` at index `i` along `axis`. */
  private emitIota(start: Polynomial, step: Polynomial, shape: Shape, axis: number): Tile {
    const { indices } = this;
    const iota = this.emitOp(
      createIotaOp,
      { dtype: "i64", shape: [shape[axis]] },
      {
        start: indices.emitPolynomial(start),
        step: indices.emitPolynomial(step),
        extent: indices.getExtent(shape[axis]),
      },
    );
    if (shape.length === 1) return iota;
    const axes = shape.map((_, resultAxis) => (resultAxis === axis ? 0 : -1));
    return this.emitBroadcast(iota, axes, shape);
  }

  /** Emits a check that fails the call with `checkId` and `value` if `condition` is false. */
  emitAssert(condition: Tile, checkId: number, value = this.emitConstant(0n, "i64")): void {
    if (!condition.constant)
      createAssertOp(this.builder, { condition: condition.id, value: value.id, checkId });
  }
}
