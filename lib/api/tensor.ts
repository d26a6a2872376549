// The public constructors of tensors: `tensor`, `tensor.from` and `toDevice`.

import {
  convertScalar,
  type DType,
  isFloat,
  readElement,
  type Scalar,
  type TypedArray,
  writeElement,
} from "../ir/dtype.js";
import { formatShape, MAX_RANK } from "../ir/polynomial.js";
import { allocateAligned, toContiguous } from "../memory/allocation.js";
import { countElements, forEachOffset } from "../memory/layout.js";
import {
  getOperandDType,
  getOperandLayout,
  isCompatibleDType,
  readOperand,
} from "../memory/operands.js";
import { createNdarray, type Tensor } from "../memory/strided-view.js";
import { DeviceTensor } from "../runtime/device-tensor.js";
import { checkDType } from "../runtime/options.js";
import { drainQueue } from "../runtime/queue.js";
import { checkInteger, checkOptionNames, throwInvalidValue } from "../support/validation.js";

export type { Tensor };

/** A value in host memory that a kernel accepts as a tensor. */
export type TensorLike =
  | ArrayBufferView
  | {
      data: ArrayBufferView;
      shape: ArrayLike<number>;
      stride?: ArrayLike<number>;
      strides?: ArrayLike<number>;
      offset?: number;
      dtype?: unknown;
    }
  | { data: ArrayBufferView; dims: ArrayLike<number>; type?: string };

type NestedArray = number | bigint | boolean | readonly NestedArray[] | ArrayBufferView;

/** The elements that `tensor.from` copies. */
interface ElementSource {
  shape: number[];
  /** Absent for nested arrays, which have no element type. */
  dtype?: DType;
  /** Converts the elements to `resultType`, and stores them in `result` in row-major order. */
  copyTo(result: TypedArray, resultType: DType): void;
}

function checkShape(shape: unknown): number[] {
  if (!Array.isArray(shape)) throwInvalidValue("a shape", "an array of sizes", shape);
  if (shape.length > MAX_RANK)
    throw new RangeError(`a shape has at most ${MAX_RANK} dimensions, not ${shape.length}`);
  return Array.from(shape, (extent) => checkInteger("a dimension", extent, 0));
}

function createTensorSource(values: object): ElementSource {
  const { data, operand } = readOperand(values, "the values");
  const dtype = getOperandDType(operand) ?? "u16";
  const layout = getOperandLayout(operand);
  const copyTo = (result: TypedArray, resultType: DType): void => {
    // A bool is converted even to bool, which normalizes any nonzero byte to 1.
    const isBitwiseCopy = resultType === dtype && dtype !== "bool";
    let index = 0;
    forEachOffset(layout, (offset) => {
      if (isBitwiseCopy) {
        result[index++] = data[offset];
      } else {
        const element = convertScalar(readElement(data, offset, dtype), resultType);
        writeElement(result, index++, resultType, element);
      }
    });
  };
  return { shape: layout.shape, dtype, copyTo };
}

const isList = (item: unknown): item is ArrayLike<unknown> =>
  Array.isArray(item) || ArrayBuffer.isView(item);

/** Returns the elements of the nested arrays `values` in row-major order, if they have `shape`. */
function flattenNestedArrays(values: unknown, shape: readonly number[]): Scalar[] {
  const elements: Scalar[] = [];
  const visit = (item: unknown, depth: number): void => {
    if (depth < shape.length || isList(item)) {
      if (!isList(item) || item.length !== shape[depth]) {
        const actual = isList(item) ? `has length ${item.length}` : "is not an array";
        throw new RangeError(
          `the nested arrays are ragged: the first items imply shape ${formatShape(shape)}, but an item at depth ${depth} ${actual}`,
        );
      }
      for (let index = 0; index < shape[depth]; index++) visit(item[index], depth + 1);
    } else if (typeof item === "number" || typeof item === "bigint") {
      elements.push(item);
    } else if (typeof item === "boolean") {
      elements.push(BigInt(item));
    } else {
      throwInvalidValue("an element", "a number", item);
    }
  };
  visit(values, 0);
  return elements;
}

function createNestedArraySource(values: unknown): ElementSource {
  const shape: number[] = [];
  // The limit on the rank also ends the loop for an array that contains itself.
  for (let first = values; isList(first) && shape.length <= MAX_RANK; first = first[0])
    shape.push(first.length);
  const elements = flattenNestedArrays(values, checkShape(shape));
  const copyTo = (result: TypedArray, resultType: DType): void =>
    elements.forEach((element, index) => {
      // An integral number converts as an integer, which wraps, rather than as a float, which saturates.
      const value = !isFloat(resultType) && Number.isInteger(element) ? BigInt(element) : element;
      writeElement(result, index, resultType, convertScalar(value, resultType));
    });
  return { shape, copyTo };
}

/** Returns a zero-filled ndarray whose memory is aligned to 64 bytes. */
export function tensor<T extends DType = "f32">(
  shape: readonly number[],
  dtype: T = "f32" as T,
): Tensor<T> {
  const extents = checkShape(shape);
  return createNdarray(allocateAligned(checkDType(dtype), countElements(extents)), extents, dtype);
}

/** Copies nested arrays or any host tensor. The elements are converted as by the language's `as`. */
tensor.from = <T extends DType = "f32">(
  values: NestedArray | TensorLike,
  options: { shape?: readonly number[]; dtype?: T } = {},
): Tensor<T> => {
  checkOptionNames(options, ["shape", "dtype"]);
  const isTensor = typeof values === "object" && values !== null && !Array.isArray(values);
  const source = isTensor ? createTensorSource(values) : createNestedArraySource(values);
  const dtype = checkDType(options.dtype ?? source.dtype ?? "f32");
  const result = tensor(options.shape ?? source.shape, dtype);
  const valueCount = countElements(source.shape);
  if (result.data.length !== valueCount) {
    throw new RangeError(
      `the shape ${formatShape(result.shape)} has ${result.data.length} elements, but there are ${valueCount} values`,
    );
  }
  source.copyTo(result.data, dtype);
  return result as Tensor<T>;
};

/** Copies `source` to a GPU. `dtype` is required for a `Uint16Array` that declares no element type. */
export function toDevice<T extends DType = DType>(
  source: TensorLike,
  options: { device?: number; dtype?: T } = {},
): DeviceTensor<T> {
  checkOptionNames(options, ["device", "dtype"]);
  const device = checkInteger("device", options.device ?? 0, 0);
  drainQueue();
  const { data, operand } = readOperand(source, "the tensor");
  const dtype = options.dtype === undefined ? getOperandDType(operand) : checkDType(options.dtype);
  if (!dtype)
    throw new TypeError("a Uint16Array may contain f16, bf16 or u16; specify the dtype option");
  if (!isCompatibleDType(operand, dtype))
    throw new TypeError(`the tensor does not have element type ${dtype}`);
  const layout = getOperandLayout(operand);
  return new DeviceTensor(layout.shape, dtype as T, device, {
    data: toContiguous(data, dtype, layout),
    isFlat: !operand.layout,
  });
}
