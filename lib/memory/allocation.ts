// Allocates and copies the host memory of tensors.

import { createTypedArray, type DType, getElementSize, type TypedArray } from "../ir/dtype.js";
import { native } from "../native/addon.js";
import {
  computeRowMajorStrides,
  countElements,
  forEachOffset,
  getOffsetRange,
  type Layout,
} from "./layout.js";
import { bufferDTypes } from "./operands.js";

/** One cache line, which is also the size of the widest vector. */
const ALIGNMENT_BYTES = 64;

/** Allocates `length` zeroed elements at an aligned address. An error refers to them as `name`. */
export function allocateAligned(dtype: DType, length: number, name = "a tensor"): TypedArray {
  const byteLength = length * getElementSize(dtype);
  try {
    const buffer = new ArrayBuffer(byteLength + ALIGNMENT_BYTES);
    const misalignment = native.getDataAddress(new Uint8Array(buffer, 0, 0)) % ALIGNMENT_BYTES;
    const byteOffset = (ALIGNMENT_BYTES - misalignment) % ALIGNMENT_BYTES;
    if (dtype === "bool" || dtype.endsWith("16")) bufferDTypes.set(buffer, dtype);
    return createTypedArray(dtype, buffer, byteOffset, length);
  } catch (cause) {
    throw new RangeError(`failed to allocate ${byteLength} bytes for ${name}`, { cause });
  }
}

/**
 * Copies the range of `data` from the lowest to the highest element of `layout` into new memory.
 * The strides apply unchanged to the copy, and its offset is `-getOffsetRange(layout)[0]`.
 */
export function copyOffsetRange(
  data: TypedArray,
  dtype: DType,
  layout: Layout,
  name: string,
): TypedArray {
  const [min, max] = getOffsetRange(layout);
  const copy = allocateAligned(dtype, max - min + 1, `a copy of ${name}`);
  if (copy.length === 0) return copy;
  const elementSize = getElementSize(dtype);
  if ((layout.offset + max + 1) * elementSize > data.byteLength)
    throw new RangeError(
      `the buffer of ${name} has shrunk, or is shorter than its length property`,
    );
  const byteOffset = data.byteOffset + (layout.offset + min) * elementSize;
  copy.set(createTypedArray(dtype, data.buffer, byteOffset, copy.length) as never);
  return copy;
}

/** Returns the elements of `layout` in row-major order, as a view of `data` if they already are. */
export function toContiguous(data: TypedArray, dtype: DType, layout: Layout): TypedArray {
  const { shape, strides, offset } = layout;
  const length = countElements(shape);
  const isContiguous = computeRowMajorStrides(shape).every(
    (stride, dim) => shape[dim] <= 1 || stride === strides[dim],
  );
  if (isContiguous) return data.subarray(offset, offset + length);
  const copy = allocateAligned(dtype, length);
  let index = 0;
  forEachOffset(layout, (sourceOffset) => (copy[index++] = data[sourceOffset]));
  return copy;
}

/** Returns a view of the bytes of `array`. */
export const viewAsBytes = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);
