// Floats that are computed from integers and literals only, such as `i / N`.
//
// Such a value has type f32 by default. Converting it to f64 would keep the f32 rounding errors, so
// its defining operations are emitted again in f64 instead, each directly after the original. The
// back ends remove whichever version is unused.

import { isFloat } from "../../ir/dtype.js";
import type { CheckerContext } from "./context.js";
import type { CheckedValue, Widening } from "./results.js";

/** Returns the f64 version of `operand` if it has one, and otherwise `operand` itself. */
export const widenOperand = (operand: CheckedValue): CheckedValue =>
  operand.widening?.build() ?? operand;

/**
 * Returns `result`, with a widening if it is an f32 and every float in `operands` has a widening.
 * `emitInF64` emits the operation that defines `result` again, on the widened operands.
 */
export function attachWidening(
  context: CheckerContext,
  result: CheckedValue,
  operands: readonly CheckedValue[],
  emitInF64: () => CheckedValue,
): CheckedValue {
  if (result.dtype !== "f32") return result;
  const floatOperands = operands.filter(({ dtype }) => isFloat(dtype));
  if (!floatOperands.every((operand) => operand.widening)) return result;
  let widenedResult: CheckedValue | undefined;
  const widening: Widening = {
    operands: floatOperands,
    build() {
      widening.operands = [];
      return (widenedResult ??= context.builder.insertAfter(result.ir, emitInF64));
    },
  };
  return { ...result, widening };
}

/** Returns the f64 version of `value`, which must have a widening. */
export function widenToF64(value: CheckedValue): CheckedValue {
  const dependencies = new Set([value]);
  for (const { widening } of dependencies) {
    for (const operand of widening?.operands ?? [])
      if (operand.widening?.operands) dependencies.add(operand);
  }
  dependencies.delete(value);
  // Widening in order of definition keeps the recursion shallow on a long chain of operations.
  for (const dependency of [...dependencies].sort((a, b) => a.ir.id - b.ir.id))
    widenOperand(dependency);
  return widenOperand(value);
}
