// The reference semantics of the operations that do not access memory or variables.

import { bitcastScalar, convertScalar, type DType, type Scalar } from "../../ir/dtype.js";
import { evaluateElementwise } from "../../ir/elementwise-table.js";
import type { Operation } from "../../ir/program.js";
import { combineElements, reduceRow, scanOrSortRow } from "./reductions.js";
import {
  createTile,
  getElement,
  getFlatElement,
  getRow,
  listCoordinates,
  type Tile,
} from "./tiles.js";

// The constants of Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
const PHILOX_ROUND_COUNT = 10;
const PHILOX_MULTIPLIERS = [0xd2511f53n, 0xcd9e8d57n];
const PHILOX_KEY_INCREMENTS = [0x9e3779b9n, 0xbb67ae85n];

/** The number of random bits in a result of `random`, which is the precision of an f32. */
const RANDOM_BIT_COUNT = 24;

/** Returns the low and the high 32-bit word of the unsigned 64-bit `value`. */
const splitWords = (value: bigint): bigint[] => [BigInt.asUintN(32, value), value >> 32n];

/** Returns the top bits of the first word of Philox4x32-10, scaled to the range [0, 1). */
function computeRandom(seed: bigint, counter: bigint): number {
  let key = splitWords(seed);
  let words = [...splitWords(counter), 0n, 0n];
  for (let round = 0; round < PHILOX_ROUND_COUNT; round++) {
    const [low0, high0] = splitWords(words[0] * PHILOX_MULTIPLIERS[0]);
    const [low1, high1] = splitWords(words[2] * PHILOX_MULTIPLIERS[1]);
    words = [high1 ^ words[1] ^ key[0], low1, high0 ^ words[3] ^ key[1], low0];
    key = key.map((word, index) => BigInt.asUintN(32, word + PHILOX_KEY_INCREMENTS[index]));
  }
  return Number(words[0] >> BigInt(32 - RANDOM_BIT_COUNT)) / 2 ** RANDOM_BIT_COUNT;
}

function concatenateTiles(inputs: Tile[], axis: number, shape: number[]): Tile {
  // For each coordinate along `axis`, the input that contains it and the coordinate in that input.
  const origins = inputs.flatMap((input) =>
    Array.from({ length: input.shape[axis] }, (_, index) => ({ input, index })),
  );
  return createTile(shape, (coordinates) => {
    const { input, index } = origins[coordinates[axis]];
    return getElement(input, coordinates.with(axis, index));
  });
}

function multiplyMatrices(lhs: Tile, rhs: Tile, shape: number[], dtype: DType): Tile {
  return createTile(shape, (coordinates) => {
    const column = getRow(rhs, coordinates, shape.length - 2);
    const products = getRow(lhs, coordinates, shape.length - 1).map((element, k) =>
      combineElements("mul", convertScalar(element, dtype), convertScalar(column[k], dtype)),
    );
    return reduceRow("sum", products, dtype);
  });
}

/**
 * Applies `operation` to `inputs`, for a result of `shape` and `dtype`. The caller rounds or wraps
 * the elements of the result to `dtype`.
 */
export function evaluateOperation(
  operation: Exclude<Operation, { kind: "load" | "read" }>,
  inputs: Tile[],
  shape: number[],
  dtype: DType,
): Tile {
  const [input] = inputs;
  const inputType = operation.inputs[0].dtype;
  switch (operation.kind) {
    case "elementwise": {
      const { name } = operation;
      return createTile(shape, (_, flatIndex) => {
        const operands = inputs.map((operand) => getFlatElement(operand, flatIndex));
        if (name === "where") return operands[0] ? operands[1] : operands[2];
        return evaluateElementwise(name, operands, inputType === "bool");
      });
    }
    case "convert":
    case "copy":
    case "reshape":
      return { shape, elements: input.elements };
    case "bitcast":
      return {
        shape,
        elements: input.elements.map((element) => bitcastScalar(element, inputType, dtype)),
      };
    case "broadcast": {
      // An input axis that is dropped has length 1.
      const resultAxes = input.shape.map((_, axis) => operation.axes.indexOf(axis));
      return createTile(shape, (coordinates) =>
        getElement(
          input,
          resultAxes.map((axis) => (axis < 0 ? 0 : coordinates[axis])),
        ),
      );
    }
    case "concatenate":
      return concatenateTiles(inputs, operation.axis, shape);
    case "matmul":
      return multiplyMatrices(input, inputs[1], shape, dtype);
    case "reduce": {
      const { axes, name } = operation;
      const reducedCoordinates = listCoordinates(axes.map((axis) => input.shape[axis]));
      const mergeCoordinates = (kept: number[], reduced: number[]): number[] =>
        axes.reduce(
          (coordinates, axis, index) => coordinates.toSpliced(axis, 0, reduced[index]),
          kept,
        );
      return createTile(shape, (kept) => {
        const row = reducedCoordinates.map((reduced) =>
          getElement(input, mergeCoordinates(kept, reduced)),
        );
        return reduceRow(name, row, inputType);
      });
    }
    case "cumsum":
    case "cumprod":
    case "sort":
    case "argsort": {
      const { axis, kind } = operation;
      const resultRows = new Map<string, Scalar[]>();
      return createTile(shape, (coordinates) => {
        const row = resultRows.getOrInsertComputed(coordinates.with(axis, 0).join(), () =>
          scanOrSortRow(kind, getRow(input, coordinates, axis), inputType),
        );
        return row[coordinates[axis]];
      });
    }
    case "random":
      return createTile(shape, (_, flatIndex) => {
        const [seed, counter] = inputs.map((operand) => BigInt(getFlatElement(operand, flatIndex)));
        return computeRandom(seed, counter);
      });
  }
}
