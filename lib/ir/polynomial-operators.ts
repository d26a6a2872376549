// The integer functions that a polynomial may call, such as `floor_div`. A call atom stores only the
// operator's name; its semantics and the properties that analyses rely on are defined here.

import { evaluateElementwise, type FunctionName } from "./elementwise-table.js";

/** The functions whose result can exceed 64 bits by far, so that wrapping is not detectable. */
const EXACT_OPERATORS = { pow: "exact_pow", shl: "exact_shl", fma: "exact_fma" } as const;

type GrowingFunctionName = keyof typeof EXACT_OPERATORS;

/**
 * An elementwise function on i64 values, whose inputs and result wrap as in generated code; `i32`,
 * which wraps its input to 32 bits; or an exact operator, which appears only in shape constraints.
 */
export type OperatorName = FunctionName | "i32" | (typeof EXACT_OPERATORS)[GrowingFunctionName];

export interface OperatorProperties {
  /** The result is a quotient or a remainder of the first input by the second. */
  division?: "quotient" | "remainder";
  /** The result is one of the inputs. */
  isSelection?: boolean;
  /** The function that this operator evaluates without wrapping. */
  exactFunction?: GrowingFunctionName;
}

const OPERATOR_PROPERTIES: Partial<Record<OperatorName, OperatorProperties>> = {
  floor_div: { division: "quotient" },
  ceil_div: { division: "quotient" },
  mod: { division: "remainder" },
  minimum: { isSelection: true },
  maximum: { isSelection: true },
  exact_pow: { exactFunction: "pow" },
  exact_shl: { exactFunction: "shl" },
  exact_fma: { exactFunction: "fma" },
};

const NO_PROPERTIES: OperatorProperties = {};

export const getOperatorProperties = (operator: OperatorName): OperatorProperties =>
  OPERATOR_PROPERTIES[operator] ?? NO_PROPERTIES;

/** Returns the operator that evaluates `name` without wrapping, if it is `pow`, `shl` or `fma`. */
export const getExactOperator = (name: OperatorName): OperatorName | undefined =>
  (EXACT_OPERATORS as Partial<Record<OperatorName, OperatorName>>)[name];

const wrapToI64 = (value: bigint): bigint => BigInt.asIntN(64, value);

export function evaluateOperator(operator: OperatorName, inputs: readonly bigint[]): bigint {
  if (operator === "i32") return BigInt.asIntN(32, inputs[0]);
  const { exactFunction } = getOperatorProperties(operator);
  if (exactFunction) return BigInt(evaluateElementwise(exactFunction, inputs, false));
  const result = evaluateElementwise(operator as FunctionName, inputs.map(wrapToI64), false);
  return wrapToI64(BigInt(result));
}
