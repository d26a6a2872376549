// Prints loads, stores and atomic updates. The checker evaluates the source, the subscripts, the
// mask, and the padding or the stored value, in that order, and then broadcasts the subscripts.

import { assertInvariant } from "../../support/errors.js";
import { type Affine, getOwningLoop } from "../polynomial.js";
import { type Access, getBuiltinName, type Value } from "../program.js";
import type { PrinterContext } from "./context.js";
import { createPrimary, createSubscript, type Expression, formatString } from "./expression.js";
import { printIntegerOperand } from "./operations.js";
import { printPolynomial } from "./polynomials.js";
import { printShape } from "./shapes.js";
import { popSubscripts, type Subscript } from "./subscripts.js";
import { mapRightToLeft, popBroadcast, printAssignedValue, printValue } from "./values.js";

/** The operators that have a compound assignment, such as `+=`. */
const COMPOUND_OPERATORS = ["+", "-", "*", "/", "%", "**", "<<", ">>", "&", "|", "^"];

/** Returns `target = value`, as a compound assignment if the left operand of `value` is `target`. */
export function formatAssignment(target: string, { text, binary }: Expression): string {
  const isCompound = binary?.left === target && COMPOUND_OPERATORS.includes(binary.operator);
  return isCompound ? `${target} ${binary.operator}= ${binary.right}` : `${target} = ${text}`;
}

/** Returns true if `subscript` is a slice of the whole dimension, which may be written `:`. */
function isFullSlice(subscript: Subscript, { source }: Access): boolean {
  if (subscript.kind !== "slice") return false;
  const { base, strides } = subscript.value.affine as Affine;
  const isWholeLength = subscript.shape[0].equals(source.shape[subscript.dimension]);
  return isWholeLength && base.isConstant(0) && strides[0].isConstant(1);
}

function printSlice(context: PrinterContext, { affine, shape: [length] }: Value): string {
  const { base, strides } = affine as Affine;
  const [stride] = strides;
  const bounds = [base, base.plus(stride.times(length)), ...(stride.isConstant(1) ? [] : [stride])];
  return bounds.map((bound) => printPolynomial(context, bound).text).join(" : ");
}

function printSubscripts(
  context: PrinterContext,
  access: Access,
  subscripts: Subscript[],
): string[] {
  // The checker turns a tile with only `:` and `None` as subscripts into a broadcast, not a load.
  const areBoundsNeeded =
    access.source.kind === "value" &&
    !access.mask &&
    subscripts.every((subscript) => subscript.kind === "newAxis" || isFullSlice(subscript, access));
  return mapRightToLeft(subscripts, (subscript) => {
    if (subscript.kind === "newAxis") return "None";
    const { kind, value, shape } = subscript;
    if (kind !== "slice") return printIntegerOperand(context, value).text;
    const canOmitBounds = !areBoundsNeeded || getOwningLoop(shape[0]) !== undefined;
    return isFullSlice(subscript, access) && canOmitBounds ? ":" : printSlice(context, value);
  });
}

/**
 * Prints the subscripted source of `access`. If `subscripts` is undefined, the access has one axis
 * along which several indices vary. A subscript of rank 1 has its own axis, so those get rank 2.
 */
function printTarget(
  context: PrinterContext,
  access: Access,
  subscripts?: Subscript[],
): Expression {
  const { source, indices, shape } = access;
  assertInvariant(Boolean(subscripts) || shape.length === 1, "the access has a spelling");
  const texts = subscripts
    ? printSubscripts(context, access, subscripts)
    : mapRightToLeft(
        indices,
        ({ value }) => createSubscript(printValue(context, value), ["None", ":"]).text,
      );
  const object =
    source.kind === "tensor"
      ? createPrimary(context.getName(source), source.dtype)
      : printValue(context, source);
  return createSubscript(object, texts);
}

const printMask = (context: PrinterContext, { mask }: Access): string | undefined =>
  mask && printValue(context, popBroadcast(context, mask)).text;

/** The checker does not broadcast a scalar padding value. */
function printPadding(context: PrinterContext, padding: Value): string {
  const isTile = padding.shape.length > 0;
  const operand = popBroadcast(context, padding, ({ shape }) => shape.length > 0);
  return (isTile ? printValue(context, operand) : printAssignedValue(context, operand, "store"))
    .text;
}

export function printLoad(context: PrinterContext, access: Access, padding?: Value): Expression {
  const { builtins } = context;
  const { source, paddingMode } = access;
  const subscripts = popSubscripts(context, access);
  const pad = padding ? printPadding(context, padding) : paddingMode && formatString(paddingMode);
  const mask = printMask(context, access);
  let load = printTarget(context, access, subscripts);
  if (pad) load = builtins.printCall("load", source.dtype, [load.text], { mask, pad });
  if (subscripts) return load;
  return builtins.printCall("reshape", source.dtype, [
    load.text,
    printShape(context, access.shape),
  ]);
}

/** Returns true if `index` is affine and uses no value that has a definition. */
function isStaticIndex({ affine }: Value): boolean {
  const atoms =
    affine && [affine.base, ...affine.strides].flatMap(({ freeVariables }) => freeVariables);
  return atoms?.every(({ kind }) => kind !== "opaque") ?? false;
}

export function printStore(context: PrinterContext, access: Access, value: Value): string {
  const subscripts = popSubscripts(context, access);
  const storedValue = printAssignedValue(context, value, "store");
  const mask = printMask(context, access);
  const target = printTarget(context, access, subscripts).text;
  if (access.kind === "store" && !mask) {
    // A compound assignment evaluates its subscripts once, and rejects data-dependent ones.
    const hasStaticIndices = access.indices.every((index) => isStaticIndex(index.value));
    return hasStaticIndices
      ? formatAssignment(target, storedValue)
      : `${target} = ${storedValue.text}`;
  }
  const callee = getBuiltinName(access.kind);
  return context.builtins.printCall(callee, value.dtype, [target, storedValue.text], { mask }).text;
}
