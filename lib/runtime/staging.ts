// Staging copies of buffers that JavaScript could free while an `async` call runs on another thread.

import { types } from "node:util";
import type { TypedArray } from "../ir/dtype.js";
import { countElements, forEachOffset, getOffsetRange, type Layout } from "../memory/layout.js";
import { canPinMemory } from "../native/addon.js";

/** A copy starts at a multiple of this offset, which keeps every element type aligned. */
const ALIGNMENT_BYTES = 8;

/** Resizing a buffer releases its pages even if it is pinned. The buffer may be of any realm. */
const isStagingRequired = (buffer: unknown): boolean =>
  types.isArrayBuffer(buffer) &&
  (!canPinMemory || Reflect.get(ArrayBuffer.prototype, "resizable", buffer));

/** Reads a property with the built-in getter, which a subclass or an own property cannot replace. */
const getIntrinsic = <Key extends keyof TypedArray>(array: TypedArray, key: Key): TypedArray[Key] =>
  Reflect.get(Uint8Array.prototype, key, array);

/** Returns a view with the class and length of `array` in `buffer`, which starts at its byte `base`. */
function createView(
  array: TypedArray,
  buffer = getIntrinsic(array, "buffer"),
  base = 0,
): TypedArray {
  const ArrayType = globalThis[getIntrinsic(array, Symbol.toStringTag)] as Uint8ArrayConstructor;
  const length = getIntrinsic(array, "length");
  if (length === 0) return new ArrayType();
  return new ArrayType(buffer, getIntrinsic(array, "byteOffset") - base, length);
}

/** Copies the range from the lowest to the highest element of `layout`, clamped to both arrays. */
function copyRange(source: TypedArray, destination: TypedArray, layout: Layout): void {
  const [min, max] = getOffsetRange(layout).map((offset) => offset + layout.offset);
  const end = Math.min(max + 1, source.length, destination.length);
  if (end > min) destination.set(source.subarray(min, end) as never, min);
}

/**
 * Returns `arrays` with each one that requires staging replaced by a copy. Views of one buffer keep
 * their distances, and so their overlaps. Only the range that each of `layouts` spans is copied; the
 * pages between those ranges are never touched. An array without a layout is private, and is not staged.
 */
export function stageArrays(
  arrays: readonly TypedArray[],
  layouts: readonly (Layout | undefined)[],
): TypedArray[] {
  const staged = [...arrays];
  const getBuffer = (index: number): unknown => getIntrinsic(arrays[index], "buffer");
  const stagedIndices = arrays
    .keys()
    .filter(
      (index) =>
        layouts[index] && types.isTypedArray(arrays[index]) && isStagingRequired(getBuffer(index)),
    );
  for (const indices of Map.groupBy(stagedIndices, getBuffer).values()) {
    const views = indices.map((index) => createView(arrays[index]));
    const minOffset = Math.min(...views.map(({ byteOffset }) => byteOffset));
    const begin = minOffset - (minOffset % ALIGNMENT_BYTES);
    const end = Math.max(...views.map(({ byteOffset, byteLength }) => byteOffset + byteLength));
    const buffer = new ArrayBuffer(end - begin);
    for (const [viewIndex, index] of indices.entries()) {
      staged[index] = createView(views[viewIndex], buffer, begin);
      copyRange(views[viewIndex], staged[index], layouts[index] as Layout);
    }
  }
  return staged;
}

/** Copies an output back from `staged`. If `original` has shrunk, the elements past its end are dropped. */
export function unstageArray(staged: TypedArray, original: TypedArray, layout: Layout): void {
  const [min, max] = getOffsetRange(layout);
  const destination = createView(original);
  const hasGaps = max - min + 1 > countElements(layout.shape);
  if (hasGaps) forEachOffset(layout, (offset) => (destination[offset] = staged[offset]));
  else copyRange(staged, destination, layout);
}
