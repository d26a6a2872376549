// The built-in functions that decompose into several ops of the tile dialect.

import type { Combiner } from "../ir/dialect-attributes.generated.js";
import {
  dtypes,
  getComputeType,
  getIntegerLimits,
  isFloat,
  isNarrow,
  isUnsigned,
} from "../ir/dtype.js";
import { Polynomial } from "../ir/polynomial.js";
import type { Reduction, Shape } from "../ir/program.js";
import { getMaxExtent } from "../schedule/static-shapes.js";
import { createArgsortOp, createGatherOp, createReduceOp } from "./dialect-ops.generated.js";
import { getStorageType } from "./mlir-syntax.js";
import type { Tile, TileBuilder } from "./tile-builder.js";

const REDUCTION_COMBINERS: Record<Reduction, Combiner> = {
  sum: "add",
  mean: "add",
  prod: "mul",
  max: "maximum",
  min: "minimum",
  argmax: "maximum",
  argmin: "minimum",
};

/** Emits `tile.reduce`. Bools are reduced as bytes, and f16 and bf16 as f32. */
function emitReduceOp(
  tiles: TileBuilder,
  combiner: Combiner,
  input: Tile,
  axes: readonly number[],
): Tile {
  const dtype = isFloat(input.dtype) ? getComputeType(input.dtype) : getStorageType(input.dtype);
  const source = tiles.emitConversion(input, dtype).id;
  const shape = input.shape.filter((_, axis) => !axes.includes(axis));
  const fields = { combiner, source, axes, isUnsigned: isUnsigned(input.dtype) };
  return tiles.emitConversion(tiles.emitOp(createReduceOp, { dtype, shape }, fields), input.dtype);
}

/** Emits the row-major linear index of each element of `shape` within the subspace of `axes`. */
function emitLinearIndices(tiles: TileBuilder, shape: Shape, axes: readonly number[]): Tile {
  const strides = shape.map((_, axis) =>
    axes.includes(axis)
      ? Polynomial.multiplyAll(shape.filter((_, inner) => inner > axis && axes.includes(inner)))
      : Polynomial.zero,
  );
  return tiles.emitAffine({ base: Polynomial.zero, strides }, shape);
}

/** Emits argmax or argmin: the index of the first element that is NaN or equals the extremum. */
function emitIndexOfExtremum(
  tiles: TileBuilder,
  combiner: Combiner,
  input: Tile,
  axes: readonly number[],
): Tile {
  const { shape } = input;
  const values = tiles.emitConversion(input, getComputeType(input.dtype));
  let extremum = emitReduceOp(tiles, combiner, values, axes);
  if (extremum.shape.length > 0) {
    const keptAxes = [...shape.keys()].filter((axis) => !axes.includes(axis));
    const sourceAxes = shape.map((_, axis) => keptAxes.indexOf(axis));
    extremum = tiles.emitBroadcast(extremum, sourceAxes, shape);
  }
  let isMatch = tiles.emitCall("eq", values, extremum);
  if (isFloat(values.dtype))
    isMatch = tiles.emitCall("or", isMatch, tiles.emitCall("isnan", values));

  // A vector has twice as many i32 lanes as i64 lanes.
  const maxElementCount = axes.reduce(
    (count, axis) => count * Number(getMaxExtent(tiles.shapes, shape[axis]) ?? Infinity),
    1,
  );
  const indexType = maxElementCount < 2 ** 31 ? "i32" : "i64";
  const [, maxIndex] = getIntegerLimits(indexType);
  const candidates = tiles.emitSelect(
    isMatch,
    tiles.emitConversion(emitLinearIndices(tiles, shape, axes), indexType),
    tiles.emitConstant(maxIndex, indexType),
  );
  return tiles.emitConversion(emitReduceOp(tiles, "minimum", candidates, axes), "i64");
}

export function emitReduction(
  tiles: TileBuilder,
  name: Reduction,
  input: Tile,
  axes: readonly number[],
): Tile {
  const combiner = REDUCTION_COMBINERS[name];
  if (name === "argmax" || name === "argmin")
    return emitIndexOfExtremum(tiles, combiner, input, axes);
  const reduced = emitReduceOp(tiles, combiner, input, axes);
  if (name !== "mean") return reduced;

  const { builder, indices } = tiles;
  const elementCount = axes
    .map((axis) => indices.getExtent(input.shape[axis]))
    .reduce((product, extent) => builder.createIndexOp("muli", product, extent));
  const dtype = isFloat(input.dtype) ? input.dtype : "f64";
  const sum = tiles.emitConversion(reduced, dtype);
  const count: Tile = { dtype: "i64", shape: [], id: builder.createIndexCast(elementCount, "i64") };
  return tiles.emitCall("div", sum, tiles.emitConversion(count, dtype));
}

/** Maps `input` to signed integers with the same order, where -0 equals 0 and NaN is the maximum. */
function emitSortKeys(tiles: TileBuilder, input: Tile): Tile {
  const values = isNarrow(input.dtype)
    ? tiles.emitConversion(input, getComputeType(input.dtype))
    : input;
  const keyType = dtypes[values.dtype].bits === 32 ? "i32" : "i64";
  const [minKey, maxKey] = getIntegerLimits(keyType);
  // Flipping the sign bit maps unsigned order to signed order.
  if (isUnsigned(values.dtype))
    return tiles.emitCall("xor", tiles.emitConversion(values, keyType), minKey);
  if (!isFloat(values.dtype)) return values;
  const magnitude = tiles.emitCall("and", tiles.emitBitcast(values, keyType), maxKey);
  const isNegative = tiles.emitCall("lt", values, 0);
  const keys = tiles.emitSelect(isNegative, tiles.emitCall("neg", magnitude), magnitude);
  const isNan = tiles.emitCall("isnan", values);
  return tiles.emitSelect(isNan, tiles.emitConstant(maxKey, keyType), keys);
}

export function emitArgsort(tiles: TileBuilder, input: Tile, axis: number): Tile {
  const keys = emitSortKeys(tiles, input).id;
  return tiles.emitOp(createArgsortOp, { dtype: "i64", shape: input.shape }, { keys, axis });
}

/** Emits a sort as a gather from `input` at the indices of its argsort. */
export function emitSort(tiles: TileBuilder, input: Tile, sortAxis: number): Tile {
  const { shape } = input;
  const dtype = getStorageType(input.dtype);
  const source = tiles.emitConversion(input, dtype).id;
  const indices = shape.map((_, axis) =>
    axis === sortAxis
      ? emitArgsort(tiles, input, axis).id
      : emitLinearIndices(tiles, shape, [axis]).id,
  );
  const sorted = tiles.emitOp(createGatherOp, { dtype, shape }, { source, indices });
  return tiles.emitConversion(sorted, input.dtype);
}

/** The constants of Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3". */
const PHILOX_ROUND_COUNT = 10;
const PHILOX_MULTIPLIERS = [0xd2511f53n, 0xcd9e8d57n];
const PHILOX_KEY_INCREMENTS = [0x9e3779b9n, 0xbb67ae85n];
/** The precision of an f32, and so the number of random bits in each result. */
const F32_SIGNIFICAND_BITS = 24;

/** Emits uniform f32 values in [0, 1) with Philox4x32-10. `seed` and `counters` are u64. */
export function emitRandom(tiles: TileBuilder, seed: Tile, counters: Tile): Tile {
  const emitHalves = (value: Tile): Tile[] =>
    [value, tiles.emitCall("shr", value, 32n)].map((half) => tiles.emitConversion(half, "u32"));
  const emitWideProduct = (word: Tile, multiplier: bigint): Tile[] =>
    emitHalves(tiles.emitCall("mul", tiles.emitConversion(word, "u64"), multiplier));
  const emitXor = (...words: Tile[]): Tile => words.reduce((a, b) => tiles.emitCall("xor", a, b));

  let key = emitHalves(seed);
  const zero = tiles.emitConstant(0n, "u32");
  let words = [...emitHalves(counters), zero, zero];
  for (let round = 0; round < PHILOX_ROUND_COUNT; round++) {
    const [low0, high0] = emitWideProduct(words[0], PHILOX_MULTIPLIERS[0]);
    const [low2, high2] = emitWideProduct(words[2], PHILOX_MULTIPLIERS[1]);
    words = [emitXor(high2, words[1], key[0]), low2, emitXor(high0, words[3], key[1]), low0];
    key = key.map((word, index) => tiles.emitCall("add", word, PHILOX_KEY_INCREMENTS[index]));
  }
  const highBits = tiles.emitCall("shr", words[0], BigInt(32 - F32_SIGNIFICAND_BITS));
  // AVX2 converts only signed integers to floats.
  const significand = tiles.emitConversion(tiles.emitConversion(highBits, "i32"), "f32");
  return tiles.emitCall("mul", significand, 2 ** -F32_SIGNIFICAND_BITS);
}
