// Formats tensors as text, in the style of NumPy's `array2string` with its default options.

import { convertScalar, type DType, isFloat, type Scalar } from "../ir/dtype.js";
import { countElements } from "./layout.js";

/** A tensor with more elements is summarized: only `EDGE_ITEMS` at each end of an axis are shown. */
const SUMMARY_THRESHOLD = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 75;
const MAX_DECIMALS = 8;
/** Floats use scientific notation if a magnitude, or the ratio of two, is outside these limits. */
const MAX_POSITIONAL_MAGNITUDE = 1e8;
const MIN_POSITIONAL_MAGNITUDE = 1e-4;
const MAX_POSITIONAL_RATIO = 1000;

interface FloatDigits {
  /** Includes the sign. */
  integer: string;
  /** Has no trailing zeros. */
  fraction: string;
  /** Such as "e-05"; empty in positional notation. */
  exponent: string;
}

/** Returns the fewest digits, up to `MAX_DECIMALS`, that round to the finite `value` in `dtype`. */
function computeShortestDigits(value: number, dtype: DType, isScientific: boolean): FloatDigits {
  const format = (decimals: number): string =>
    isScientific ? value.toExponential(decimals) : value.toFixed(decimals);
  let decimals = 0;
  while (decimals < MAX_DECIMALS && convertScalar(Number(format(decimals)), dtype) !== value)
    decimals++;
  const [, integer, fraction = "", exponent = ""] =
    /^(-?\d+)(?:\.(\d*?)0*)?(?:e(.*))?$/.exec(format(decimals)) ?? [];
  return {
    integer: Object.is(value, -0) ? "-0" : integer,
    fraction,
    exponent: exponent && `e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`,
  };
}

function shouldUseScientificNotation(values: readonly number[]): boolean {
  const magnitudes = values.filter((value) => Number.isFinite(value) && value !== 0).map(Math.abs);
  if (magnitudes.length === 0) return false;
  const min = magnitudes.reduce((a, b) => Math.min(a, b));
  const max = magnitudes.reduce((a, b) => Math.max(a, b));
  return (
    max >= MAX_POSITIONAL_MAGNITUDE ||
    min < MIN_POSITIONAL_MAGNITUDE ||
    max / min > MAX_POSITIONAL_RATIO
  );
}

function formatNonFinite(value: number): string {
  if (Number.isNaN(value)) return "nan";
  return value < 0 ? "-inf" : "inf";
}

/** Formats `values` in one notation, padding the fractions so that the decimal points align. */
function formatFloats(values: readonly number[], dtype: DType): string[] {
  const isScientific = shouldUseScientificNotation(values);
  const allDigits = values.map((value) =>
    Number.isFinite(value) ? computeShortestDigits(value, dtype, isScientific) : undefined,
  );
  const decimals = allDigits.reduce(
    (max, digits) => Math.max(max, digits?.fraction.length ?? 0),
    0,
  );
  return allDigits.map((digits, index) => {
    if (!digits) return formatNonFinite(values[index]);
    const fraction = digits.fraction.padEnd(decimals, isScientific ? "0" : " ");
    return `${digits.integer}.${fraction}${digits.exponent}`;
  });
}

function formatElements(values: Scalar[], dtype: DType): string[] {
  if (isFloat(dtype)) return formatFloats(values as number[], dtype);
  return values.map(dtype === "bool" ? (value) => (value ? " True" : "False") : String);
}

/** Joins `items` with spaces into lines of at most `width` characters. */
function wrapLines(items: readonly string[], width: number): string[] {
  const lines = [items[0]];
  for (const item of items.slice(1)) {
    const last = lines.length - 1;
    if (lines[last].length + 1 + item.length <= width) lines[last] += ` ${item}`;
    else lines.splice(last, 1, lines[last].trimEnd(), item);
  }
  return lines;
}

/** Formats a tensor. `getElement` is called only for the elements that are shown. */
export function formatTensor(
  shape: readonly number[],
  dtype: DType,
  getElement: (indices: number[]) => Scalar,
): string {
  if (shape.includes(0)) return "[]";
  const rank = shape.length;
  const isSummarized = countElements(shape) > SUMMARY_THRESHOLD;
  const isElided = (extent: number): boolean => isSummarized && extent > 2 * EDGE_ITEMS;
  const shownIndices = shape.map((extent) =>
    Array.from({ length: isElided(extent) ? 2 * EDGE_ITEMS : extent }, (_, index) =>
      isElided(extent) && index >= EDGE_ITEMS ? extent - 2 * EDGE_ITEMS + index : index,
    ),
  );
  const shownCoordinates = shownIndices.reduce<number[][]>(
    (prefixes, indices) => prefixes.flatMap((prefix) => indices.map((index) => [...prefix, index])),
    [[]],
  );
  const elements = formatElements(shownCoordinates.map(getElement), dtype);
  if (rank === 0) return elements[0].trim().replace(/\.$/, ".0");

  const elementWidth = elements.reduce((max, element) => Math.max(max, element.length), 0);
  let nextElement = 0;
  const formatAxis = (axis: number): string => {
    const isInnermost = axis === rank - 1;
    const items = shownIndices[axis].map(() =>
      isInnermost ? elements[nextElement++].padStart(elementWidth) : formatAxis(axis + 1),
    );
    if (isElided(shape[axis])) items.splice(EDGE_ITEMS, 0, "...");
    const indent = " ".repeat(axis + 1);
    if (!isInnermost) return `[${items.join("\n".repeat(rank - axis - 1) + indent)}]`;
    // A line leaves room for `rank` opening and `rank` closing brackets.
    return `[${wrapLines(items, LINE_WIDTH - 2 * rank).join(`\n${indent}`)}]`;
  };
  return formatAxis(0);
}
