// Detects at run time that an i64 computation has wrapped, by repeating it in f64. Wrapping changes
// a value by a multiple of 2^64, which far exceeds the rounding errors of the f64 estimate.

import type { FunctionName } from "./elementwise-table.js";

/** An i64 that differs from its f64 estimate by at least this amount has wrapped. */
const MAX_ESTIMATE_ERROR = 2 ** 62;
/** A left shift by this many bits overflows every nonzero i64, and keeps the estimate finite. */
const MAX_SHIFT_BITS = 64;

/**
 * Emits the elementwise function `name` on f64 scalars of type `V`. A number is an f64 constant.
 */
export type EmitFloatCall<V> = (name: FunctionName, first: V, ...rest: (V | number)[]) => V;

/** Emits the estimate of the integer function `name`, given its operands converted to f64. */
export function emitCallEstimate<V>(
  emitCall: EmitFloatCall<V>,
  name: FunctionName,
  operands: V[],
): V {
  const [first, ...rest] = operands;
  if (name !== "shl") return emitCall(name, first, ...rest);
  return emitCall("mul", first, emitCall("exp2", emitCall("minimum", rest[0], MAX_SHIFT_BITS)));
}

/** Emits a bool that is true unless `actual`, an i64 converted to f64, has wrapped. */
export function emitMatchesEstimate<V>(emitCall: EmitFloatCall<V>, actual: V, estimate: V): V {
  return emitCall("lt", emitCall("abs", emitCall("sub", estimate, actual)), MAX_ESTIMATE_ERROR);
}
