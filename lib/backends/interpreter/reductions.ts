// The reference semantics of reductions, scans and sorts, on one row of elements.

import {
  convertScalar,
  type DType,
  getIntegerLimits,
  isFloat,
  type Scalar,
} from "../../ir/dtype.js";
import { evaluateElementwise } from "../../ir/elementwise-table.js";
import type { Combiner, Reduction } from "../../ir/program.js";

export const combineElements = (combiner: Combiner, a: Scalar, b: Scalar): Scalar =>
  evaluateElementwise(combiner, [a, b], false);

/** Wraps an integer to `dtype`. A float accumulates in f64, and is rounded once by the caller. */
const wrapIfInteger = (value: Scalar, dtype: DType): Scalar =>
  isFloat(dtype) ? value : convertScalar(value, dtype);

/** Compares in ascending order with NaN last, as NumPy does. */
function compareElements(a: Scalar, b: Scalar): number {
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return a < b ? -1 : Number(a > b);
}

/** Reduces `row`, whose elements have the type `dtype`. */
export function reduceRow(name: Reduction, row: Scalar[], dtype: DType): Scalar {
  switch (name) {
    case "sum":
      return row.reduce(
        (sum, element) => wrapIfInteger(combineElements("add", sum, element), dtype),
        convertScalar(0n, dtype),
      );
    case "prod":
      return row.reduce(
        (product, element) => convertScalar(combineElements("mul", product, element), dtype),
        convertScalar(1n, dtype),
      );
    case "mean":
      return Number(reduceRow("sum", row, dtype)) / row.length;
    case "max":
    case "min": {
      const [min, max] = isFloat(dtype) ? [-Infinity, Infinity] : getIntegerLimits(dtype);
      const [combiner, identity] =
        name === "max" ? (["maximum", min] as const) : (["minimum", max] as const);
      return row.reduce(
        (extremum, element) => combineElements(combiner, extremum, element),
        identity,
      );
    }
    case "argmax":
    case "argmin": {
      const extremum = reduceRow(name === "argmax" ? "max" : "min", row, dtype);
      return BigInt(row.findIndex((element) => compareElements(element, extremum) === 0));
    }
  }
}

/** Scans or sorts `row`, whose elements have the type `dtype`. The sorts are stable. */
export function scanOrSortRow(
  kind: "cumsum" | "cumprod" | "sort" | "argsort",
  row: Scalar[],
  dtype: DType,
): Scalar[] {
  if (kind === "sort") return row.toSorted(compareElements);
  if (kind === "argsort")
    return [...row.keys()].sort((a, b) => compareElements(row[a], row[b])).map(BigInt);
  const combiner = kind === "cumsum" ? "add" : "mul";
  const prefixes = [...row];
  for (let index = 1; index < row.length; index++)
    prefixes[index] = wrapIfInteger(
      combineElements(combiner, prefixes[index - 1], row[index]),
      dtype,
    );
  return prefixes;
}
