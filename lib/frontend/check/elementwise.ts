// Checks elementwise functions and `where`: promotes and broadcasts the operands, and folds
// constants.

import {
  convertScalar,
  type DType,
  getComputeType,
  isFloat,
  isRepresentable,
  type Scalar,
} from "../../ir/dtype.js";
import {
  elementwiseFunctions,
  evaluateElementwise,
  type FunctionName,
} from "../../ir/elementwise-table.js";
import {
  emitCallEstimate,
  type EmitFloatCall,
  emitMatchesEstimate,
} from "../../ir/overflow-estimate.js";
import type { Polynomial } from "../../ir/polynomial.js";
import type { Shape } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import { broadcastTo, computeCommonShape } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { computeSymbolicResult, tryConstrainToI64 } from "./index-arithmetic.js";
import { emitAssert, emitOperation } from "./operations.js";
import { type CheckedValue, hasFlexibleType } from "./results.js";
import { convertToType, getDefaultType, promoteToType, promoteTypes } from "./type-promotion.js";

/** The integer functions whose result can be much larger in magnitude than their operands. */
const OVERFLOWING_FUNCTIONS: readonly FunctionName[] = ["add", "sub", "mul", "pow", "shl", "fma"];

/** Returns the type that the operands of `name` are converted to. Weak operands use f64 or i64. */
function inferOperandType(
  context: CheckerContext,
  name: FunctionName,
  operands: readonly CheckedValue[],
  span: Span,
): DType {
  const { typingRule, operator } = elementwiseFunctions[name];
  const commonType = promoteTypes(context, operands, span);
  const dtype = commonType ?? (operands.some((operand) => isFloat(operand.dtype)) ? "f64" : "i64");
  if ((typingRule === "bits" || typingRule === "shift") && isFloat(dtype)) {
    throw context.createElementTypeError(
      span,
      `${operator} requires integer operands, not ${commonType ?? "a float"}`,
      name === "xor"
        ? "for a power, use **"
        : "convert with `as`, or reinterpret with bitcast(x, type)",
    );
  }
  if (typingRule === "select" || (typingRule === "bits" && dtype === "bool")) return dtype;
  const exponent = name === "pow" && !commonType ? operands[1].ir.constant : undefined;
  const isFloatResult = typingRule === "float" || (exponent !== undefined && exponent < 0);
  if (isFloatResult && !isFloat(dtype)) return commonType ? "f32" : "f64";
  return getComputeType(dtype);
}

/**
 * Returns a literal or a folded constant as a weakly typed value. An integer must fit in 64 bits.
 */
export function checkWeakConstant(
  context: CheckerContext,
  constant: Scalar,
  span: Span,
): CheckedValue {
  if (typeof constant === "number" || isRepresentable(constant, constant < 0n ? "i64" : "u64"))
    return context.createWeakConstant(constant);
  throw context.createError(
    span,
    `${context.quote(span)} does not fit in 64 bits`,
    "write it as a float, with a . or an exponent",
  );
}

/** Emits an assertion that `result`, the i64 `name(...inputs)`, has not wrapped. */
function emitOverflowCheck(
  context: CheckerContext,
  name: FunctionName,
  inputs: readonly CheckedValue[],
  result: CheckedValue,
  span: Span,
): void {
  const emitCall: EmitFloatCall<CheckedValue> = (callee, ...operands) => {
    const values = operands.map((operand) =>
      typeof operand === "number" ? context.createConstant(operand, "f64") : operand,
    );
    return checkElementwise(context, callee, values, span);
  };
  const [actual, ...operands] = [result, ...inputs].map((value) =>
    convertToType(context, value, "f64", span),
  );
  const condition = emitMatchesEstimate(
    emitCall,
    actual,
    emitCallEstimate(emitCall, name, operands),
  );
  emitAssert(context, condition, `${context.quote(span)} does not fit in i64`, span);
}

/**
 * Broadcasts `value` to `shape`, unless it is a scalar other than `zeros()`, `ones()` or `full(x)`.
 */
function broadcastOperand(
  context: CheckerContext,
  value: CheckedValue,
  shape: Shape,
  span: Span,
): CheckedValue {
  const isPlainScalar = value.shape.length === 0 && !value.hasInferredShape;
  return isPlainScalar ? value : broadcastTo(context, value, shape, span);
}

/** Applies the function `name` to `operands`. `operandNames` are their source texts, for errors. */
export function checkElementwise(
  context: CheckerContext,
  name: FunctionName,
  operands: readonly CheckedValue[],
  span: Span,
  operandNames?: readonly string[],
): CheckedValue {
  context.countOperation(span);
  const operandType = inferOperandType(context, name, operands, span);
  const dtype = elementwiseFunctions[name].returnsBool ? "bool" : operandType;
  const shape = computeCommonShape(
    context,
    operands.map((operand) => operand.shape),
    span,
    operandNames,
  );
  const areOperandsWeak = operands.every((operand) => operand.isWeakType);
  const isWeakType = areOperandsWeak && dtype !== "bool";
  const promoted = operands.map((operand) =>
    areOperandsWeak && operand.dtype === operandType
      ? operand
      : promoteToType(context, operand, operandType, span),
  );

  const constants = promoted.flatMap(({ ir }) => ir.constant ?? []);
  if (constants.length === operands.length) {
    const exactResult = evaluateElementwise(name, constants, operandType === "bool");
    if (isWeakType) return checkWeakConstant(context, exactResult, span);
    const folded = context.createConstant(convertScalar(exactResult, dtype), dtype);
    if (dtype !== "f32" || !promoted.every((operand) => operand.widening)) return folded;
    const widenedOperands = promoted.map((operand) => convertToType(context, operand, "f64", span));
    const widened = checkElementwise(context, name, widenedOperands, span);
    return { ...folded, widening: { build: () => widened } };
  }

  const inputs = promoted.map((operand) => broadcastOperand(context, operand, shape, span));
  const isIndexType = dtype === "i64" || dtype === "i32";
  const affine = isIndexType
    ? computeSymbolicResult(context, name, inputs, shape.length, span)
    : undefined;
  if (affine && !isWeakType) return context.createAffine(affine, shape, dtype);
  const result = affine
    ? context.createWeakScalar(affine.base)
    : emitOperation(context, { kind: "elementwise", name, inputs }, { dtype, shape }, span);
  if (!isWeakType) return result;

  // Weakly typed integer arithmetic is exact, so overflow is an error at the call or in the kernel.
  const weakResult = { ...result, isWeakType };
  const isChecked = dtype !== "i64" || tryConstrainToI64(context, name, inputs, weakResult, span);
  if (!isChecked && OVERFLOWING_FUNCTIONS.includes(name))
    emitOverflowCheck(context, name, inputs, weakResult, span);
  return weakResult;
}

/** Selects `a` where the bool `condition` is true, and `b` elsewhere. */
export function checkWhere(
  context: CheckerContext,
  [condition, a, b]: readonly CheckedValue[],
  span: Span,
  operandNames?: readonly string[],
): CheckedValue {
  context.countOperation(span);
  const shape = computeCommonShape(
    context,
    [condition.shape, a.shape, b.shape],
    span,
    operandNames,
  );

  // A selection between symbolic i64s on a `const` bool is itself symbolic, so shapes may use it.
  const selectSymbolically = (choices: readonly CheckedValue[]): Polynomial | undefined => {
    const [baseA, baseB] = choices.map(({ dtype, ir }) =>
      dtype === "i64" && shape.length === 0 ? ir.affine?.base : undefined,
    );
    const { booleanSymbol } = condition;
    return booleanSymbol && baseA && baseB && baseB.plus(baseA.minus(baseB).times(booleanSymbol));
  };
  const weakSelection = a.isWeakType && b.isWeakType && selectSymbolically([a, b]);
  if (weakSelection) return context.createWeakScalar(weakSelection);

  const emitSelect = (dtype: DType): CheckedValue => {
    const choices = [a, b].map((choice) => promoteToType(context, choice, dtype, span));
    const selection = selectSymbolically(choices);
    if (selection) return context.createScalar(selection);
    const inputs = [condition, ...choices].map((input) =>
      broadcastOperand(context, input, shape, span),
    );
    return emitOperation(
      context,
      { kind: "elementwise", name: "where", inputs },
      { dtype, shape },
      span,
    );
  };
  const commonType = promoteTypes(context, [a, b], span);
  if (commonType && ![a, b].every(hasFlexibleType)) return emitSelect(commonType);
  const dominantChoice = isFloat(b.dtype) ? b : a;
  const defaultType = dominantChoice.isWeakType
    ? getDefaultType([dominantChoice])
    : dominantChoice.dtype;
  return { ...emitSelect(defaultType), rebuildWithType: emitSelect };
}
