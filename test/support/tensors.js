// Tensors for tests: seeded values, random strides, and guard regions on both sides.

import { readFileSync } from "node:fs";
import { targets } from "tilejit";
import { expect } from "vitest";
import {
  createTypedArray,
  convertScalar,
  readElement,
  writeElement,
} from "../../.build/lib/ir/dtype.js";

export const readExample = (name) =>
  readFileSync(new URL(`../../examples/${name}.tile`, import.meta.url), "utf8");

/** The CPU targets that this machine can run. */
export const cpuTargets = targets().filter((name) =>
  ["native", "avx2", "avx512", "neon"].includes(name),
);

/** Returns a seeded generator of numbers in [0, 1), with methods for common random choices. */
export function createRandom(seed) {
  let state = seed >>> 0;
  const rand = () => {
    state = (state + 0x9e3779b9) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const remixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((remixed ^ (remixed >>> 15)) >>> 0) / 2 ** 32;
  };
  rand.int = (low, high) => low + Math.floor(rand() * (high - low + 1));
  rand.pick = (items) => items[rand.int(0, items.length - 1)];
  rand.chance = (probability) => rand() < probability;
  rand.shuffle = (items) =>
    items
      .map((item) => [rand(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  return rand;
}

export const countElements = (shape) => shape.reduce((a, b) => a * b, 1);

const GUARD_LENGTH = 67;

export function getElementOffsets({ shape, stride, offset = 0 }) {
  const strides = stride ?? shape.map((_, dim) => countElements(shape.slice(dim + 1)));
  return shape.reduce(
    (outer, size, dim) =>
      outer.flatMap((start) =>
        Array.from({ length: size }, (_, index) => start + index * strides[dim]),
      ),
    [offset],
  );
}

/**
 * Returns a tensor filled by `getValue`. Every other bit of its buffer is set, which is NaN in a float.
 * With `rand`, its dimensions are permuted, strided and reversed at random.
 */
export function createGuardedTensor(dtype, shape, getValue, rand) {
  const dims = shape.map((_, dim) => dim).reverse();
  const stride = [];
  let [span, offset] = [1, GUARD_LENGTH];
  for (const dim of rand?.chance(0.4) ? rand.shuffle(dims) : dims) {
    span *= rand?.chance(0.3) ? rand.pick([2, 3, 5]) : 1;
    stride[dim] = rand?.chance(0.2) ? -span : span;
    if (stride[dim] < 0) offset += span * Math.max(shape[dim] - 1, 0);
    span *= Math.max(shape[dim], 1);
  }
  const data = createTypedArray(dtype, span + 2 * GUARD_LENGTH);
  new Uint8Array(data.buffer).fill(255);
  const tensor = { data, shape, stride, offset, dtype };
  getElementOffsets(tensor).forEach((index, flat) =>
    writeElement(data, index, dtype, convertScalar(getValue(flat), dtype)),
  );
  return tensor;
}

export const createRandomTensor = (rand, shape, dtype = "f32") =>
  createGuardedTensor(dtype, shape, () => 2 * rand() - 1);

/** Returns an output tensor, filled with a value that no test expects. */
export const createPoisonedTensor = (shape, dtype = "f32", rand) =>
  createGuardedTensor(dtype, shape, () => 77, rand);

export const readValues = (tensor, dtype = tensor.dtype === "float32" ? "f32" : tensor.dtype) =>
  getElementOffsets(tensor).map((index) => readElement(tensor.data, index, dtype));

export function expectGuardsIntact(tensor) {
  const ownedOffsets = new Set(getElementOffsets(tensor));
  const bytes = new Uint8Array(tensor.data.buffer);
  const size = tensor.data.BYTES_PER_ELEMENT;
  expect(
    bytes.findIndex((byte, index) => byte !== 255 && !ownedOffsets.has(Math.floor(index / size))),
  ).toBe(-1);
}

/** An element passes if it is within `tolerance * max(1, |expected|)`. Tolerance 0 uses Object.is. */
export function expectClose(actual, expected, tolerance, description = "") {
  expect(actual.length, description).toBe(expected.length);
  const isClose = (a, b) =>
    Object.is(a, b) ||
    (tolerance > 0 &&
      Number.isFinite(Number(b)) &&
      Math.abs(Number(a) - Number(b)) <= tolerance * Math.max(1, Math.abs(Number(b))));
  const index = expected.findIndex((value, index) => !isClose(actual[index], value));
  if (index >= 0)
    expect.fail(`element ${index} is ${actual[index]}, not ${expected[index]}: ${description}`);
}
