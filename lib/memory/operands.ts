// Reads and validates tensor arguments.
//
// Each property of an argument is read exactly once, into a flat list called the dispatch key, and
// validation works on that list. A getter therefore cannot return one value to the checks and another
// to the kernel, and a call whose key is already cached needs neither validation nor allocation.
//
// The items of one tensor in the key are:
//
//   [device] arrayClassName declaredDType length ABSENT                      for a flat array
//   [device] arrayClassName declaredDType length rank ...shape ABSENT offset for default strides
//            arrayClassName declaredDType length rank ...shape rank ...strides offset

import type { DType, TypedArray } from "../ir/dtype.js";
import { formatShape, MAX_RANK } from "../ir/polynomial.js";
import type { NativeDeviceMemory } from "../native/types.js";
import { describeValue } from "../support/errors.js";
import { throwInvalidValue } from "../support/validation.js";
import {
  computeRowMajorStrides,
  createRowMajorLayout,
  getOffsetRange,
  type Layout,
} from "./layout.js";

/** The validated description of a tensor argument, without its data. */
export interface Operand {
  /** The class of its typed array, such as "Float32Array". */
  arrayClassName: string;
  /** The element type that the argument declares, if its array class allows several. */
  declaredDType?: DType;
  /** The length of its typed array. */
  length: number;
  /** Absent for a flat typed array, whose shape is inferred. */
  layout?: Layout;
  /** The index of the GPU that stores it; absent for host memory. */
  device?: number;
}

interface DeviceOperand extends Required<Omit<Operand, "layout">> {
  memory: NativeDeviceMemory;
  /** Absent if the tensor was created from a flat typed array. */
  shape?: readonly number[];
}

/** The private state of each `DeviceTensor`, which user code cannot forge or modify. */
export const deviceOperands = new WeakMap<object, DeviceOperand>();

/** The element type for which each buffer was allocated, where the array class does not imply it. */
export const bufferDTypes = new WeakMap<object, DType>();

/** In a dispatch key, the length of a shape or of strides that the argument does not have. */
const ABSENT = -1;

/** The values of a `dtype` or `type` property that select among the types of one array class. */
const DECLARED_DTYPES = new Map<unknown, DType>([
  ["f16", "f16"],
  ["float16", "f16"],
  ["bf16", "bf16"],
  ["bfloat16", "bf16"],
  ["u16", "u16"],
  ["bool", "bool"],
]);

const ARRAY_CLASS_DTYPES: Partial<Record<string, DType[]>> = {
  Float16Array: ["f16"],
  Float32Array: ["f32"],
  Float64Array: ["f64"],
  Int8Array: ["i8"],
  Int16Array: ["i16"],
  Int32Array: ["i32"],
  BigInt64Array: ["i64"],
  Uint8Array: ["u8", "bool"],
  Uint8ClampedArray: ["u8"],
  Uint16Array: ["u16", "f16", "bf16"],
  Uint32Array: ["u32"],
  BigUint64Array: ["u64"],
};

/** The properties that the supported ndarray libraries use. */
interface NdarrayProperties {
  data?: unknown;
  shape?: unknown;
  dims?: unknown;
  stride?: unknown;
  strides?: unknown;
  offset?: unknown;
  dtype?: unknown;
  type?: unknown;
}

/**
 * The built-in `Symbol.toStringTag` getter of typed arrays, which a subclass cannot override. It
 * returns undefined if `this` is not a typed array.
 */
export const getArrayClassName = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Uint8Array.prototype),
  Symbol.toStringTag,
)?.get as (this: unknown) => string | undefined;

/** Returns true if arrays of this class can store more than one element type. */
export const isAmbiguousArrayClass = (arrayClassName: string): boolean =>
  arrayClassName === "Uint16Array" || arrayClassName === "Uint8Array";

/** The `ndarray` package gives every Uint16Array the `dtype` "uint16", so only that `type` means u16. */
export function getDeclaredDType(data: TypedArray, ndarray?: NdarrayProperties): DType | undefined {
  const type = ndarray?.type;
  return (
    DECLARED_DTYPES.get(ndarray?.dtype) ??
    DECLARED_DTYPES.get(type) ??
    (type === "uint16" ? "u16" : bufferDTypes.get(data.buffer))
  );
}

/** Returns true if `operand` can be passed as a tensor of `dtype`. u8 and bool are interchangeable. */
export function isCompatibleDType(operand: Operand, dtype: DType): boolean {
  const { arrayClassName, declaredDType = dtype } = operand;
  if (!ARRAY_CLASS_DTYPES[arrayClassName]?.includes(dtype)) return false;
  return arrayClassName !== "Uint16Array" || declaredDType === dtype;
}

/** Returns the element type of `operand`, or undefined for a Uint16Array that declares none. */
export function getOperandDType({ arrayClassName, declaredDType }: Operand): DType | undefined {
  const candidates = ARRAY_CLASS_DTYPES[arrayClassName] ?? [];
  if (declaredDType && candidates.includes(declaredDType)) return declaredDType;
  return arrayClassName === "Uint16Array" ? undefined : candidates[0];
}

/** Returns the layout of `operand`, treating a flat array as a tensor of rank 1. */
export const getOperandLayout = ({ layout, length }: Operand): Layout =>
  layout ?? createRowMajorLayout([length]);

/** Unlike `ArrayBuffer.prototype.detached`, this also detects a buffer that shrank past the view. */
function isOutOfBounds(array: TypedArray): boolean {
  try {
    Uint8Array.prototype.at.call(array, 0);
    return false;
  } catch {
    return true;
  }
}

function throwNotTensor(argument: unknown, data: unknown, name: string): never {
  if (Array.isArray(argument))
    throw new TypeError(
      `${name} is a plain array; convert it with tensor.from(${name}), or pass a typed array`,
    );
  if (data !== argument && data !== undefined)
    throwInvalidValue(`the data of ${name}`, "a typed array", data);
  throwInvalidValue(name, "a typed array, an ndarray or { data, shape }", argument);
}

/** A reusable buffer for a dispatch key. Only the first `length` of `items` are valid. */
export class DispatchKey {
  readonly items: unknown[] = [];
  length = 0;

  add(item: unknown): void {
    this.items[this.length++] = item;
  }

  equals(other: readonly unknown[]): boolean {
    if (other.length !== this.length) return false;
    for (let index = 0; index < other.length; index++) {
      if (!Object.is(other[index], this.items[index])) return false;
    }
    return true;
  }

  /** Appends the items of the tensor `argument`, and returns its typed array or device memory. */
  addTensor(argument: unknown, name: string): TypedArray {
    const flatClassName = getArrayClassName.call(argument);
    const ndarray =
      flatClassName === undefined ? (argument as NdarrayProperties | undefined) : undefined;
    const data = (ndarray ? ndarray.data : argument) as TypedArray;
    const arrayClassName = flatClassName ?? getArrayClassName.call(data);
    if (arrayClassName === undefined) return this.addDeviceTensor(argument, data, name);
    const { length } = data;
    if (length === 0 && isOutOfBounds(data))
      throw new TypeError(`the buffer of ${name} is detached, or has shrunk past the view`);
    this.add(arrayClassName);
    this.add(isAmbiguousArrayClass(arrayClassName) ? getDeclaredDType(data, ndarray) : undefined);
    this.add(length);
    if (!ndarray) {
      this.add(ABSENT);
      return data;
    }
    const shape = ndarray.shape ?? ndarray.dims;
    const strides = ndarray.stride ?? ndarray.strides;
    this.addList(shape, "shape", name);
    if (strides === undefined) this.add(ABSENT);
    else this.addList(strides, "stride", name);
    this.add(ndarray.offset);
    return data;
  }

  private addDeviceTensor(argument: unknown, data: unknown, name: string): TypedArray {
    const operand = deviceOperands.get(argument as object) ?? throwNotTensor(argument, data, name);
    const { memory, device, arrayClassName, declaredDType, length, shape } = operand;
    if (!memory.getAddress()) throw new TypeError(`${name} is a DeviceTensor that is disposed`);
    this.add(device);
    this.add(arrayClassName);
    this.add(declaredDType);
    this.add(length);
    if (shape) this.addList(shape, "shape", name);
    this.add(ABSENT);
    if (shape) this.add(0);
    // The addon accepts device memory wherever it accepts a typed array.
    return memory as unknown as TypedArray;
  }

  private addList(list: unknown, property: string, name: string): void {
    const length =
      typeof list === "object" ? (list as ArrayLike<unknown> | null)?.length : undefined;
    if (typeof length !== "number" || length !== length >>> 0)
      throwInvalidValue(`the ${property} of ${name}`, "an array of numbers", list);
    if (length > MAX_RANK)
      throw new TypeError(
        `the ${property} of ${name} has ${length} dimensions, but the maximum rank is ${MAX_RANK}`,
      );
    this.add(length);
    for (let dim = 0; dim < length; dim++) this.add((list as ArrayLike<unknown>)[dim]);
  }
}

/** Throws unless every element of the non-empty `layout` is inside an array of `length` elements. */
function checkLayoutBounds(layout: Layout, length: number, name: string): void {
  const { shape, strides, offset } = layout;
  const [min, max] = getOffsetRange(layout).map((bound) => bound + offset);
  if (min >= 0 && max < length) return;
  throw new RangeError(
    `${name} has shape ${formatShape(shape)}, strides ${formatShape(strides)} and offset ${offset}, so it accesses element ${min < 0 ? min : max}, but its data has length ${length}`,
  );
}

/** Removes the items of one tensor from the front of `items`, and validates them. */
export function consumeOperand(items: unknown[], name: string): Operand {
  if (typeof items[0] === "number")
    return { device: items.shift() as number, ...consumeOperand(items, name) };

  const toInteger = (item: unknown, description: string, min: number): number => {
    const number = typeof item === "bigint" ? Number(item) : item;
    if (typeof number !== "number")
      throw new TypeError(`${description} of ${name} must be a number, not ${describeValue(item)}`);
    if (!Number.isSafeInteger(number) || number < min)
      throw new RangeError(`${description} of ${name} cannot be ${number}`);
    // The addition turns -0 into 0.
    return number + 0;
  };
  const consumeList = (description: string, min: number): number[] | undefined => {
    const count = items.shift() as number;
    if (count === ABSENT) return undefined;
    return items.splice(0, count).map((item) => toInteger(item, description, min));
  };

  const [arrayClassName, declaredDType] = items.splice(0, 2) as [string, DType | undefined];
  const length = toInteger(items.shift(), "the length", 0);
  const shape = consumeList("a dimension", 0);
  if (!shape) return { arrayClassName, declaredDType, length };

  const isEmpty = shape.includes(0);
  const explicitStrides = consumeList("a stride", -Infinity);
  // stdlib gives an array of rank 0 one stride.
  const strides = shape.length === 0 ? [] : (explicitStrides ?? computeRowMajorStrides(shape));
  const offset = toInteger(items.shift() ?? 0, "the offset", isEmpty ? -Infinity : 0);
  if (strides.length !== shape.length)
    throw new TypeError(
      `${name} has shape ${formatShape(shape)} and strides ${formatShape(strides)}, which differ in rank`,
    );
  const layout = isEmpty ? createRowMajorLayout(shape) : { shape, strides, offset };
  if (!isEmpty) checkLayoutBounds(layout, length, name);
  return { arrayClassName, declaredDType, length, layout };
}

/**
 * Reads and validates one tensor outside a call. The `data` of a Float16Array is a view of its bits.
 * A `DeviceTensor` is rejected unless `allowDevice` is true.
 */
export function readOperand(
  argument: unknown,
  name: string,
  allowDevice = false,
): { data: TypedArray; operand: Operand } {
  const key = new DispatchKey();
  const data = key.addTensor(argument, name);
  const operand = consumeOperand(key.items, name);
  if (operand.device !== undefined && !allowDevice)
    throw new TypeError(`${name} is on a GPU; call its toHost()`);
  if (operand.arrayClassName !== "Float16Array") return { data, operand };
  return { data: new Uint16Array(data.buffer, data.byteOffset, operand.length), operand };
}
