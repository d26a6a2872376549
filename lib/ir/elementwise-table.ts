// The elementwise functions and operators. Each entry defines a function's typing rule and its
// reference semantics, which both constant folding and the interpreter use.

import { roundHalfEven } from "./dtype.js";
import {
  applyGate,
  clampShiftCount,
  computeErf,
  computeFloatModulo,
  computeFloatPower,
  computeGelu,
  computeIntegerPower,
  computeSigmoid,
  floorDivideFloats,
  floorDivideIntegers,
} from "./scalar-functions.js";

/**
 * Determines the type that a function is evaluated in, from the promoted type `T` of its inputs.
 * - "number": `Wide<T>`.
 * - "float": `Wide<T>`, or f32 if `T` is not a float.
 * - "bits": `Wide<T>`, or bool if `T` is bool. `T` must not be a float.
 * - "shift": `Wide<T>`. `T` must not be a float.
 * - "select": `T`.
 */
export type TypingRule = "number" | "float" | "bits" | "shift" | "select";

export interface ElementwiseFunction {
  typingRule: TypingRule;
  /** The names of the parameters, which a call may use for named arguments. */
  parameters: readonly string[];
  /** The symbol of a function that is written as an operator, and cannot be called by name. */
  operator?: string;
  returnsBool?: boolean;
  /** The semantics in f64 and in unbounded integers. The caller rounds or wraps the result. */
  float?: (...inputs: number[]) => number | boolean;
  integer?: (...inputs: bigint[]) => bigint | boolean;
}

const UNARY_PARAMETERS = ["x"];
const BINARY_PARAMETERS = ["a", "b"];

const returnUnchanged = <T>(x: T): T => x;
const defineMathFunction = (float: (x: number) => number): ElementwiseFunction => ({
  typingRule: "float",
  parameters: UNARY_PARAMETERS,
  float,
});
const defineRounding = (float: (x: number) => number): ElementwiseFunction => ({
  typingRule: "number",
  parameters: UNARY_PARAMETERS,
  float,
  integer: returnUnchanged,
});

function defineComparison(
  operator: string,
  compare: (a: number | bigint, b: number | bigint) => boolean,
): ElementwiseFunction {
  return {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    operator,
    returnsBool: true,
    float: compare,
    integer: compare,
  };
}

const FUNCTION_TABLE = {
  add: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    operator: "+",
    float: (a, b) => a + b,
    integer: (a, b) => a + b,
  },
  sub: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    operator: "-",
    float: (a, b) => a - b,
    integer: (a, b) => a - b,
  },
  mul: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    operator: "*",
    float: (a, b) => a * b,
    integer: (a, b) => a * b,
  },
  div: {
    typingRule: "float",
    parameters: BINARY_PARAMETERS,
    operator: "/",
    float: (a, b) => a / b,
  },
  mod: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    operator: "%",
    float: computeFloatModulo,
    integer: (a, b) => b && a - floorDivideIntegers(a, b) * b,
  },
  pow: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    operator: "**",
    float: computeFloatPower,
    integer: computeIntegerPower,
  },
  neg: {
    typingRule: "number",
    parameters: UNARY_PARAMETERS,
    operator: "-",
    float: (x) => -x,
    integer: (x) => -x,
  },
  and: {
    typingRule: "bits",
    parameters: BINARY_PARAMETERS,
    operator: "&",
    integer: (a, b) => a & b,
  },
  or: {
    typingRule: "bits",
    parameters: BINARY_PARAMETERS,
    operator: "|",
    integer: (a, b) => a | b,
  },
  xor: {
    typingRule: "bits",
    parameters: BINARY_PARAMETERS,
    operator: "^",
    integer: (a, b) => a ^ b,
  },
  not: { typingRule: "bits", parameters: UNARY_PARAMETERS, operator: "~", integer: (x) => ~x },
  shl: {
    typingRule: "shift",
    parameters: BINARY_PARAMETERS,
    operator: "<<",
    integer: (a, b) => a << clampShiftCount(b),
  },
  shr: {
    typingRule: "shift",
    parameters: BINARY_PARAMETERS,
    operator: ">>",
    integer: (a, b) => a >> clampShiftCount(b),
  },
  eq: defineComparison("==", (a, b) => a === b),
  ne: defineComparison("!=", (a, b) => a !== b),
  lt: defineComparison("<", (a, b) => a < b),
  le: defineComparison("<=", (a, b) => a <= b),
  gt: defineComparison(">", (a, b) => a > b),
  ge: defineComparison(">=", (a, b) => a >= b),

  floor_div: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    float: floorDivideFloats,
    integer: floorDivideIntegers,
  },
  ceil_div: {
    typingRule: "number",
    parameters: BINARY_PARAMETERS,
    float: (a, b) => -floorDivideFloats(-a, b),
    integer: (a, b) => -floorDivideIntegers(-a, b),
  },
  fma: {
    typingRule: "number",
    parameters: [...BINARY_PARAMETERS, "c"],
    float: (a, b, c) => a * b + c,
    integer: (a, b, c) => a * b + c,
  },
  abs: {
    typingRule: "number",
    parameters: UNARY_PARAMETERS,
    float: Math.abs,
    integer: (x) => (x < 0n ? -x : x),
  },
  sign: {
    typingRule: "number",
    parameters: UNARY_PARAMETERS,
    float: (x) => Math.sign(x) + 0,
    integer: (x) => BigInt(x > 0n) - BigInt(x < 0n),
  },
  floor: defineRounding(Math.floor),
  ceil: defineRounding(Math.ceil),
  round: defineRounding(roundHalfEven),
  trunc: defineRounding(Math.trunc),
  minimum: {
    typingRule: "select",
    parameters: BINARY_PARAMETERS,
    float: Math.min,
    integer: (a, b) => (a < b ? a : b),
  },
  maximum: {
    typingRule: "select",
    parameters: BINARY_PARAMETERS,
    float: Math.max,
    integer: (a, b) => (a > b ? a : b),
  },
  relu: {
    typingRule: "select",
    parameters: UNARY_PARAMETERS,
    float: (x) => (x < 0 ? 0 : x),
    integer: (x) => (x < 0n ? 0n : x),
  },
  isnan: {
    typingRule: "float",
    parameters: UNARY_PARAMETERS,
    returnsBool: true,
    float: Number.isNaN,
  },
  isinf: {
    typingRule: "float",
    parameters: UNARY_PARAMETERS,
    returnsBool: true,
    float: (x) => Math.abs(x) === Infinity,
  },
  atan2: { typingRule: "float", parameters: ["y", "x"], float: Math.atan2 },
  sqrt: defineMathFunction(Math.sqrt),
  rsqrt: defineMathFunction((x) => 1 / Math.sqrt(x)),
  exp: defineMathFunction(Math.exp),
  exp2: defineMathFunction((x) => 2 ** x),
  expm1: defineMathFunction(Math.expm1),
  log: defineMathFunction(Math.log),
  log2: defineMathFunction(Math.log2),
  log1p: defineMathFunction(Math.log1p),
  sin: defineMathFunction(Math.sin),
  cos: defineMathFunction(Math.cos),
  tanh: defineMathFunction(Math.tanh),
  erf: defineMathFunction(computeErf),
  sigmoid: defineMathFunction(computeSigmoid),
  silu: defineMathFunction((x) => applyGate(x, computeSigmoid(x))),
  gelu: defineMathFunction(computeGelu),
  gelu_tanh: defineMathFunction((x) =>
    applyGate(x, computeSigmoid(2 * Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
  ),
} satisfies Record<string, ElementwiseFunction>;

export type FunctionName = keyof typeof FUNCTION_TABLE;

export const elementwiseFunctions: Record<FunctionName, ElementwiseFunction> = FUNCTION_TABLE;
export const elementwiseFunctionNames = Object.keys(FUNCTION_TABLE) as FunctionName[];

/** Returns the function that the symbol `operator` denotes when it has `arity` operands. */
export function findOperatorFunction(operator: string, arity: number): FunctionName | undefined {
  return elementwiseFunctionNames.find(
    (name) =>
      elementwiseFunctions[name].operator === operator &&
      elementwiseFunctions[name].parameters.length === arity,
  );
}

/**
 * Returns `name(...inputs)` before rounding or wrapping. The inputs are all floats or all integers,
 * and `isBool` is true if their type is bool.
 */
export function evaluateElementwise(
  name: FunctionName,
  inputs: readonly (number | bigint)[],
  isBool: boolean,
): number | bigint {
  const { float, integer } = elementwiseFunctions[name];
  const result =
    typeof inputs[0] === "number"
      ? float?.(...(inputs as number[]))
      : integer?.(...(inputs as bigint[]));
  if (result === undefined) throw new TypeError(`${name} does not apply to ${typeof inputs[0]}`);
  if (typeof result === "boolean") return BigInt(result);
  return isBool ? BigInt(result) & 1n : result;
}
