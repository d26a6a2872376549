// Prints the operation of a definition as an expression.

import { InternalError } from "../../support/errors.js";
import { isInteger } from "../dtype.js";
import { areShapesEqual, Polynomial } from "../polynomial.js";
import type { Definition, Shape, Value } from "../program.js";
import { computeBroadcastAxes } from "../shapes.js";
import { printLoad } from "./accesses.js";
import type { DefinitionOfKind, PrinterContext } from "./context.js";
import { printElementwise } from "./elementwise.js";
import { createPrimary, createSubscript, type Expression, formatList } from "./expression.js";
import { printMatmul, printVectorMatmul } from "./matmul.js";
import { printKeepdimsReduction, printReduction, printScanOrSort } from "./reductions.js";
import { canPrintShape, printBroadcastTo, printShape } from "./shapes.js";
import {
  areAxesEqual,
  mapRightToLeft,
  popConversion,
  printCoercible,
  printDefaultTyped,
  printValue,
} from "./values.js";

/** Prints a tile of `result`'s type that is filled with the constant `input`. */
function printFill(context: PrinterContext, input: Value, result: Value): Expression {
  const { builtins } = context;
  const [shape, dtype] = [printShape(context, result.shape), builtins.getName(result.dtype)];
  const number = Number(input.constant);
  if (Object.is(number, 0) || number === 1)
    return builtins.printCall(number ? "ones" : "zeros", result.dtype, [shape, dtype]);
  return builtins.printCall("full", result.dtype, [
    shape,
    printCoercible(context, input).text,
    dtype,
  ]);
}

function printTranspose(context: PrinterContext, operand: Expression, axes: number[]): Expression {
  const isReversal = axes.every((axis, index) => axis === axes.length - 1 - index);
  const positional = isReversal ? [operand.text] : [operand.text, formatList(axes)];
  return context.builtins.printCall("transpose", operand.type, positional);
}

const printReshape = (context: PrinterContext, operand: Expression, shape: Shape): Expression =>
  context.builtins.printCall("reshape", operand.type, [operand.text, printShape(context, shape)]);

/**
 * Prints a broadcast as up to three steps: a transposition, the insertion or removal of axes of
 * length 1, and a NumPy broadcast. A broadcast that the checker creates needs only one of them.
 */
function printBroadcast(
  context: PrinterContext,
  broadcast: DefinitionOfKind<"broadcast">,
): Expression {
  const fused = printKeepdimsReduction(context, broadcast) ?? printVectorMatmul(context, broadcast);
  if (fused) return fused;
  const { operation, result } = broadcast;
  const { axes } = operation;
  const [input] = operation.inputs;
  if (input.constant !== undefined && canPrintShape(result.shape))
    return printFill(context, input, result);

  let expression = printValue(context, input);
  const keptAxes = axes.filter((axis) => axis >= 0);
  const droppedAxes = [...input.shape.keys()].filter((axis) => !keptAxes.includes(axis));
  const alignedShape = result.shape.map((dimension, axis) =>
    axes[axis] < 0 ? Polynomial.one : dimension,
  );
  const isRepeating = !areShapesEqual(alignedShape, result.shape);
  const isNumPyBroadcast = areAxesEqual(axes, computeBroadcastAxes(input.shape, result.shape));
  if (isNumPyBroadcast && (isRepeating || droppedAxes.length > 0))
    return printBroadcastTo(context, expression, result.dtype, result.shape);

  if (keptAxes.some((axis, index) => axis < keptAxes[index - 1]))
    expression = printTranspose(context, expression, [...keptAxes, ...droppedAxes]);
  if (droppedAxes.length > 0) expression = printReshape(context, expression, alignedShape);
  else if (keptAxes.length < axes.length)
    expression = createSubscript(
      expression,
      axes.map((axis) => (axis < 0 ? "None" : ":")),
    );
  return isRepeating
    ? printBroadcastTo(context, expression, result.dtype, result.shape)
    : expression;
}

/** Records that checking `reshape` or `concatenate` requires each of `dimensions` to be a length. */
function markLengthsImplied(context: PrinterContext, dimensions: Shape): void {
  for (const dimension of dimensions) context.markConstraintImplied(dimension, { min: 0n });
}

/** Returns the inputs of a `stack` along `axis`, and pops the broadcasts that add that axis. */
function popStackedInputs(
  context: PrinterContext,
  inputs: Value[],
  axis: number,
): Value[] | undefined {
  const { pendingCount } = context;
  const operands = mapRightToLeft(inputs, (input) => {
    const operation = context.peekDefinition(input, "broadcast")?.operation;
    if (!operation || !input.shape[axis].isConstant(1)) return undefined;
    const [operand] = operation.inputs;
    if (!areAxesEqual(operation.axes, [...operand.shape.keys()].toSpliced(axis, 0, -1)))
      return undefined;
    context.popStatement();
    return operand;
  }).filter((operand) => operand !== undefined);
  if (operands.length === inputs.length) return operands;
  context.pendingCount = pendingCount;
  return undefined;
}

function printConcatenation(
  context: PrinterContext,
  { operation: { inputs, axis }, result }: DefinitionOfKind<"concatenate">,
): Expression {
  markLengthsImplied(
    context,
    inputs.map(({ shape }) => shape[axis]),
  );
  const stackedInputs = popStackedInputs(context, inputs, axis);
  const texts = mapRightToLeft(stackedInputs ?? inputs, (input) => printValue(context, input).text);
  const callee = stackedInputs ? "stack" : "concatenate";
  return context.builtins.printCall(callee, result.dtype, [formatList(texts)], { axis });
}

/** Prints `value` for a user that converts any integer type to `value.dtype`. */
export function printIntegerOperand(context: PrinterContext, value: Value): Expression {
  const input = popConversion(context, value, isInteger);
  return input ? printDefaultTyped(context, input) : printCoercible(context, value);
}

export function printOperation(context: PrinterContext, definition: Definition): Expression {
  const { builtins } = context;
  const { operation, result } = definition;
  switch (operation.kind) {
    case "read":
      return createPrimary(context.getName(operation.variable), result.dtype);
    case "load":
      return printLoad(context, operation.access, operation.inputs.at(0));
    case "elementwise":
      return printElementwise(context, { ...definition, operation });
    case "convert":
      return builtins.printCast(printDefaultTyped(context, operation.inputs[0]), result.dtype);
    case "bitcast": {
      const { text } = printValue(context, operation.inputs[0]);
      return builtins.printCall("bitcast", result.dtype, [text, builtins.getName(result.dtype)]);
    }
    case "reshape":
      markLengthsImplied(context, [...operation.inputs[0].shape, ...result.shape]);
      return printReshape(context, printValue(context, operation.inputs[0]), result.shape);
    case "broadcast":
      return printBroadcast(context, { ...definition, operation });
    case "concatenate":
      return printConcatenation(context, { ...definition, operation });
    case "matmul":
      return printMatmul(context, definition as DefinitionOfKind<"matmul">);
    case "random": {
      const texts = mapRightToLeft(
        operation.inputs,
        (input) => printIntegerOperand(context, input).text,
      );
      return builtins.printCall("random", result.dtype, texts);
    }
    case "reduce":
      return printReduction(context, { ...definition, operation });
    case "cumsum":
    case "cumprod":
    case "sort":
    case "argsort":
      return printScanOrSort(context, { ...definition, operation });
    case "copy":
      throw new InternalError("a copy is printed as a declaration, not as an expression");
  }
}
