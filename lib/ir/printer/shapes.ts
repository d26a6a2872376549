// Prints shapes, types and affine tiles.

import type { DType } from "../dtype.js";
import { type Affine, areShapesEqual, getOwningLoop, Polynomial } from "../polynomial.js";
import type { Shape, TileType, Value } from "../program.js";
import type { PrinterContext } from "./context.js";
import {
  createBinary,
  createPrimary,
  createSubscript,
  type Expression,
  formatList,
} from "./expression.js";
import { createCoordinateAtom, printPolynomial } from "./polynomials.js";

/** In a shape, the name of a tile size denotes the length of the current tile, not the full size. */
const isFullTileSize = (dimension: Polynomial): boolean => dimension.atom?.kind === "tileSize";

export const canPrintShape = (shape: Shape): boolean => !shape.some(isFullTileSize);

function printDimension(context: PrinterContext, dimension: Polynomial): string {
  const tileSize = getOwningLoop(dimension)?.tileSize;
  return tileSize ? context.getName(tileSize) : printPolynomial(context, dimension).text;
}

export const printShape = (context: PrinterContext, shape: Shape): string =>
  formatList(shape.map((dimension) => printDimension(context, dimension)));

export function printType(
  context: PrinterContext,
  kind: "Tensor" | "Tile",
  type: TileType,
): string {
  const element = context.builtins.getName(type.dtype);
  const space = type.space ? `, ${type.space}` : "";
  return `${kind}<${element}, ${printShape(context, type.shape)}${space}>`;
}

/** Prints `operand`, which has element type `dtype`, broadcast to `shape` by NumPy's rule. */
export function printBroadcastTo(
  context: PrinterContext,
  operand: Expression,
  dtype: DType,
  shape: Shape,
): Expression {
  const { builtins } = context;
  if (canPrintShape(shape))
    return builtins.printCall("broadcast_to", dtype, [operand.text, printShape(context, shape)]);
  const strides = shape.map(() => Polynomial.one);
  const template = printAffine(context, { base: Polynomial.zero, strides }, shape);
  return builtins.printCall("full_like", dtype, [
    template.text,
    operand.text,
    builtins.getName(dtype),
  ]);
}

/** Returns the axes along which `affine` is not constant. */
export const getVaryingAxes = ({ strides }: Affine): number[] =>
  strides.flatMap((stride, axis) => (stride.isConstant(0) ? [] : [axis]));

/** Returns `shape` with length 1 along each axis on which `affine` is constant. */
const computeVaryingShape = ({ strides }: Affine, shape: Shape): Shape =>
  shape.map((dimension, axis) => (strides[axis].isConstant(0) ? Polynomial.one : dimension));

/** Returns the smallest affine value that broadcasts to the affine `value`. */
export function unbroadcastAffine(value: Value, affine: Affine): Value {
  if (getVaryingAxes(affine).length === 0) return selectAffineAxes(value, affine, []);
  return { ...value, shape: computeVaryingShape(affine, value.shape) };
}

/** Returns the affine `value` with only `axes`, in that order. It must be constant along the others. */
export function selectAffineAxes(value: Value, affine: Affine, axes: readonly number[]): Value {
  const strides = axes.map((axis) => affine.strides[axis]);
  const shape = axes.map((axis) => value.shape[axis]);
  return { ...value, shape, affine: { base: affine.base, strides } };
}

/** Prints the sequence `0, 1, ...` whose length is `dimension`. */
function printSequence(context: PrinterContext, dimension: Polynomial): Expression {
  const length = printDimension(context, dimension);
  const bounds = isFullTileSize(dimension) ? ["0", length] : [length];
  return context.builtins.printCall("arange", "i64", bounds);
}

/**
 * Prints the i64 tile `affine` of `shape` as a polynomial in ranges and sequences, such as
 * `N * m[:, None] + arange(N)[None, :]`. A scalar has the type that `printPolynomial` gives it.
 */
export function printAffine(context: PrinterContext, affine: Affine, shape: Shape): Expression {
  const varyingAxes = getVaryingAxes(affine);
  let polynomial = affine.base;
  for (const axis of varyingAxes) {
    const stride = affine.strides[axis];
    // The variable of a tiled loop is its start plus the sequence along its axis.
    const loop = getOwningLoop(shape[axis]);
    const isRange = loop !== undefined && polynomial.dependsOn(loop.start);
    if (isRange) polynomial = polynomial.minus(stride.times(Polynomial.from(loop.start)));
    let coordinates = isRange
      ? createPrimary(context.getName(loop), "i64")
      : printSequence(context, shape[axis]);
    if (shape.length > 1) {
      const subscripts = shape.map((_, other) => (other === axis ? ":" : "None"));
      coordinates = createSubscript(coordinates, subscripts);
    }
    const atom = Polynomial.from(createCoordinateAtom(axis, coordinates.text));
    polynomial = polynomial.plus(stride.times(atom));
  }

  let expression = printPolynomial(context, polynomial, true);
  // An i64 value becomes an affine value only through arithmetic.
  const { atom } = polynomial;
  if (atom?.kind === "opaque" && atom.value.dtype === "i64")
    expression = createBinary(expression, "+", createPrimary("0", "weak"), "i64");
  const printedShape = varyingAxes.length > 0 ? computeVaryingShape(affine, shape) : [];
  if (areShapesEqual(printedShape, shape)) return expression;
  if (expression.type !== "weak") expression = context.builtins.printCast(expression, "i64");
  return printBroadcastTo(context, expression, "i64", shape);
}
