// Prints reductions, scans and sorts.

import { type DType, isFloat, isNarrow } from "../dtype.js";
import { getOwningLoop, type Polynomial } from "../polynomial.js";
import type { Value } from "../program.js";
import type { DefinitionOfKind, PrinterContext } from "./context.js";
import { type Expression, formatList } from "./expression.js";
import { areAxesEqual, popConversion, printValue } from "./values.js";

/** The names of `max` and `min` on bools. */
const BOOL_REDUCTIONS: Partial<Record<string, string>> = { max: "any", min: "all" };

/** The operations that accumulate in a wider type, to which the checker converts their input. */
const ACCUMULATING_OPERATIONS = ["sum", "prod", "mean", "cumsum", "cumprod"];

function printInput(context: PrinterContext, name: string, input: Value): string {
  const isImplicit = (from: DType): boolean =>
    ACCUMULATING_OPERATIONS.includes(name) &&
    isNarrow(from) &&
    input.dtype === (isFloat(from) ? "f32" : "i64");
  return printValue(context, popConversion(context, input, isImplicit) ?? input).text;
}

/** Pops the assertion `dimension > 0`, which the checker inserts before `argmax` and `argmin`. */
function popNonEmptyAssertion(context: PrinterContext, dimension: Polynomial): void {
  const assertion = context.peekStatement();
  if (assertion?.kind !== "assert" || getOwningLoop(dimension)) return;
  const { condition } = assertion;
  if (dimension.constant !== undefined) {
    if (condition.constant === BigInt(dimension.constant > 0n)) context.popStatement();
    return;
  }
  const { pendingCount } = context;
  context.popStatement();
  const comparison = context.peekDefinition(condition, "elementwise")?.operation;
  const [left, right] = comparison?.name === "gt" ? comparison.inputs : [];
  if (left?.affine?.base.equals(dimension) && right.constant === 0n) context.popStatement();
  else context.pendingCount = pendingCount;
}

export function printReduction(
  context: PrinterContext,
  { operation, result }: DefinitionOfKind<"reduce">,
  shouldKeepDimensions = false,
): Expression {
  const { name, axes } = operation;
  const [input] = operation.inputs;
  if (name === "argmax" || name === "argmin")
    for (const axis of axes.toReversed()) popNonEmptyAssertion(context, input.shape[axis]);
  const callee = (input.dtype === "bool" ? BOOL_REDUCTIONS[name] : undefined) ?? name;
  const axisText = axes.length === 1 ? axes[0] : formatList(axes);
  return context.builtins.printCall(callee, result.dtype, [printInput(context, name, input)], {
    axis: axes.length < input.shape.length ? axisText : undefined,
    keepdims: shouldKeepDimensions ? context.builtins.getName("true") : undefined,
  });
}

/** Prints `broadcast` as a reduction with `keepdims`, if it restores the reduced axes with length 1. */
export function printKeepdimsReduction(
  context: PrinterContext,
  { operation, result }: DefinitionOfKind<"broadcast">,
): Expression | undefined {
  const reduction = context.peekDefinition(operation.inputs[0], "reduce");
  if (!reduction) return undefined;
  const { axes: reducedAxes, inputs } = reduction.operation;
  let keptAxisCount = 0;
  const axes = inputs[0].shape.map((_, axis) =>
    reducedAxes.includes(axis) ? -1 : keptAxisCount++,
  );
  const isKeepdims =
    areAxesEqual(operation.axes, axes) &&
    reducedAxes.every((axis) => result.shape[axis].isConstant(1));
  if (!isKeepdims) return undefined;
  context.popStatement();
  return printReduction(context, reduction, true);
}

export function printScanOrSort(
  context: PrinterContext,
  { operation, result }: DefinitionOfKind<"cumsum" | "cumprod" | "sort" | "argsort">,
): Expression {
  const { kind, inputs, axis } = operation;
  const input = printInput(context, kind, inputs[0]);
  return context.builtins.printCall(kind, result.dtype, [input], {
    axis: result.shape.length > 1 ? axis : undefined,
  });
}
