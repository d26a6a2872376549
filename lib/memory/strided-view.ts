// The tensors that tilejit returns. They implement the interface of the `ndarray` package, which is
// not used itself because it has no 16-bit floats and requires code generation from strings.

import { inspect } from "node:util";
import {
  type TypedArray,
  type TypedArrayType,
  decodeHalf,
  type DType,
  encodeHalf,
  readElement,
} from "../ir/dtype.js";
import { formatShape } from "../ir/polynomial.js";
import { formatTensor } from "./format.js";
import { computeRowMajorStrides } from "./layout.js";

/** The names that ndarray libraries use. They have none for the 16-bit floats. */
const NDARRAY_DTYPES = {
  f16: "f16",
  bf16: "bf16",
  f32: "float32",
  f64: "float64",
  i8: "int8",
  i16: "int16",
  i32: "int32",
  i64: "bigint64",
  u8: "uint8",
  u16: "uint16",
  u32: "uint32",
  u64: "biguint64",
  bool: "uint8",
} as const;

type Element<T extends DType> = T extends "i64" | "u64" ? bigint : number;
/** One argument for each axis. `null`, `undefined` or a negative number leaves that axis as it is. */
type AxisArguments = (number | null | undefined)[];

const isSpecified = (value: unknown): value is number => typeof value === "number" && value >= 0;

/** A strided view of a typed array. A structured clone of it is still a tensor of the same type. */
export class Tensor<T extends DType = DType> {
  /** For `f16` and `bf16`, this contains the bits of the elements. */
  data: TypedArrayType<T>;
  shape: number[];
  stride: number[];
  offset: number;
  readonly dtype: (typeof NDARRAY_DTYPES)[T];
  /** Present where `dtype` and the class of `data` would fit several element types. */
  declare readonly type?: "bool" | "uint16";
  readonly #elementType: T;

  constructor(
    elementType: T,
    data: TypedArrayType<T>,
    shape: number[],
    stride: number[],
    offset: number,
  ) {
    this.data = data;
    this.shape = shape;
    this.stride = stride;
    this.offset = offset;
    this.dtype = NDARRAY_DTYPES[elementType];
    this.#elementType = elementType;
    if (elementType === "bool") this.type = "bool";
    if (elementType === "u16") this.type = "uint16";
  }

  get dimension(): number {
    return this.shape.length;
  }

  get size(): number {
    return this.shape.reduce((product, length) => product * length, 1);
  }

  /** The axes, from the smallest stride to the largest. */
  get order(): number[] {
    const { stride } = this;
    return [...stride.keys()].sort((a, b) => Math.abs(stride[a]) - Math.abs(stride[b]));
  }

  /** Returns the offset in `data` of the element at `indices`. */
  index(...indices: number[]): number {
    const { stride } = this;
    let { offset } = this;
    for (let axis = 0; axis < stride.length; axis++) offset += stride[axis] * indices[axis];
    return offset;
  }

  /** Like `index`, up to rank 4. V8 allocates no array where `get` and `set` call this instead. */
  #getOffset(i: number, j: number, k: number, l: number): number {
    const { stride, offset } = this;
    const rank = stride.length;
    if (rank <= 1) return rank === 0 ? offset : offset + stride[0] * i;
    const partial = offset + stride[0] * i + stride[1] * j;
    return rank === 2 ? partial : partial + stride[2] * k + (rank === 3 ? 0 : stride[3] * l);
  }

  get(...indices: number[]): Element<T>;
  get(i: number, j: number, k: number, l: number, ...rest: number[]): Element<T> {
    const offset =
      this.stride.length <= 4 ? this.#getOffset(i, j, k, l) : this.index(i, j, k, l, ...rest);
    const stored = this.data[offset];
    const type: DType = this.#elementType;
    const isEncoded = (type === "f16" || type === "bf16") && stored !== undefined;
    return (isEncoded ? decodeHalf(stored as number, type) : stored) as Element<T>;
  }

  /** Takes the indices and then the value, which it returns. */
  set(...indicesAndValue: (number | bigint)[]): number | bigint;
  set(i: number, j: number, k: number, l: number, m: number, ...rest: number[]): number | bigint {
    const rank = this.stride.length;
    const type: DType = this.#elementType;
    // The value is the argument at index `rank`.
    let value: number;
    if (rank === 2) value = k;
    else if (rank <= 1) value = rank === 1 ? j : i;
    else if (rank <= 4) value = rank === 3 ? l : m;
    else value = rest[rank - 5];
    const offset = rank <= 4 ? this.#getOffset(i, j, k, l) : this.index(i, j, k, l, m, ...rest);
    this.data[offset] = type === "f16" || type === "bf16" ? encodeHalf(value, type) : value;
    return value;
  }

  #createView(shape: number[], stride: number[], offset: number): Tensor<T> {
    // Naming the class here would make the bundler rename it to `_Tensor`, which users would see.
    const TensorClass = this.constructor as typeof Tensor;
    return new TensorClass(this.#elementType, this.data, shape, stride, offset);
  }

  /** Returns the offset of the element at `indices`, where an unspecified index is 0. */
  #getStartOffset(indices: AxisArguments): number {
    return this.index(
      ...this.shape.map((_, axis) => (isSpecified(indices[axis]) ? indices[axis] : 0)),
    );
  }

  /** Returns a view without the first `starts[axis]` elements of each axis. */
  lo(...starts: AxisArguments): Tensor<T> {
    const shape = this.shape.map((length, axis) =>
      isSpecified(starts[axis]) ? length - starts[axis] : length,
    );
    return this.#createView(shape, [...this.stride], this.#getStartOffset(starts));
  }

  /** Returns a view of the first `lengths[axis]` elements of each axis. */
  hi(...lengths: AxisArguments): Tensor<T> {
    const shape = this.shape.map((length, axis) =>
      isSpecified(lengths[axis]) ? lengths[axis] : length,
    );
    return this.#createView(shape, [...this.stride], this.offset);
  }

  /** Returns a view of every `steps[axis]`-th element. A negative step reverses its axis. */
  step(...steps: AxisArguments): Tensor<T> {
    const { shape, stride } = this;
    const factors = shape.map((_, axis) => steps[axis] ?? 1);
    return this.#createView(
      shape.map((length, axis) => Math.ceil(length / Math.abs(factors[axis]))),
      stride.map((distance, axis) => distance * factors[axis]),
      this.index(...shape.map((length, axis) => (factors[axis] < 0 ? length - 1 : 0))),
    );
  }

  /** Returns a view whose axis `i` is this one's axis `axes[i]`. */
  transpose(...axes: number[]): Tensor<T> {
    const permute = (values: number[]): number[] =>
      values.map((_, axis) => values[axes[axis] ?? axis]);
    return this.#createView(permute(this.shape), permute(this.stride), this.offset);
  }

  /** Returns a view without the axes for which `indices` has an index. */
  pick(...indices: AxisArguments): Tensor<T> {
    const isKept = (_: number, axis: number): boolean => !isSpecified(indices[axis]);
    const offset = this.#getStartOffset(indices);
    return this.#createView(this.shape.filter(isKept), this.stride.filter(isKept), offset);
  }

  /** A tensor of rank 0 converts to its element. */
  valueOf(): unknown {
    return this.shape.length === 0 ? this.get() : this;
  }

  [inspect.custom](): string {
    const { data, shape } = this;
    const type = this.#elementType;
    const header = `Tensor<${type}, ${formatShape(shape)}>`;
    if (data.length === 0 && this.size > 0) return `${header} (detached)`;
    const text = formatTensor(shape, type, (indices) =>
      readElement(data, this.index(...indices), type),
    );
    return `${header}${text.includes("\n") ? "\n" : " "}${text}`;
  }
}

/** Returns a contiguous, row-major view of `data`. */
export const createNdarray = <T extends DType>(
  data: TypedArray,
  shape: readonly number[],
  dtype: T,
): Tensor<T> => new Tensor(dtype, data, [...shape], computeRowMajorStrides(shape), 0);
