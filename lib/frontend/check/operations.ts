// Emits an operation on checked values.

import type { Operation, TileType, Variable } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type { CheckerContext } from "./context.js";
import { attachWidening, widenOperand } from "./default-floats.js";
import { type CheckedValue, wrapValue } from "./results.js";

type WithCheckedInputs<O> = O extends Operation
  ? Omit<O, "inputs"> & { inputs: CheckedValue[] }
  : never;

/** An operation whose only operands are its inputs. */
export type CheckedOperation = WithCheckedInputs<Exclude<Operation, { kind: "load" | "read" }>>;

/** The operations whose result type is stated in the source, and so is never widened to f64. */
const EXPLICITLY_TYPED_OPERATIONS: readonly Operation["kind"][] = [
  "convert",
  "bitcast",
  "copy",
  "random",
];

/** Appends the definition of `operation`, and returns its result, which has the type `type`. */
export function emitOperation(
  context: CheckerContext,
  operation: CheckedOperation,
  type: TileType,
  span: Span,
): CheckedValue {
  context.checkRank(type.shape.length, span);
  const inputs = operation.inputs.map((input) => context.toOperand(input));
  const result = wrapValue(
    context.builder.define({ ...operation, inputs } as Operation, type, span),
  );
  if (EXPLICITLY_TYPED_OPERATIONS.includes(operation.kind)) return result;
  return attachWidening(context, result, operation.inputs, () => {
    const widenedOperation = { ...operation, inputs: operation.inputs.map(widenOperand) };
    return emitOperation(context, widenedOperation, { dtype: "f64", shape: type.shape }, span);
  });
}

export const emitRead = (context: CheckerContext, variable: Variable, span: Span): CheckedValue =>
  wrapValue(context.builder.read(variable, span));

/**
 * Appends a run-time check that fails with `message` unless the scalar bool `condition` is true.
 */
export function emitAssert(
  context: CheckerContext,
  condition: CheckedValue,
  message: string,
  span: Span,
): void {
  context.builder.append({
    kind: "assert",
    condition: context.toOperand(condition),
    message,
    span,
  });
}
