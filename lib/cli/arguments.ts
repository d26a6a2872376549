// Builds a kernel's arguments for the command line and the REPL: parsed from text, or random.

import { type Argument, getDispatcher, type Kernel } from "../api/kernel.js";
import { tensor, type Tensor, toDevice } from "../api/tensor.js";
import { convertScalar, type DType, isFloat, writeElement } from "../ir/dtype.js";
import type { ScalarParameter } from "../ir/program.js";
import type { Sizes } from "../runtime/options.js";
import { createLaunchPlan } from "../runtime/plan.js";

/** Random data repeats after this many elements. It is prime, so that no two nearby rows are equal. */
const RANDOM_PERIOD = 65521;

/** Parses the value of a size or a `const` parameter, which follows `name=`. */
export function parseSize(name: string, text: string): number {
  if (text === "true" || text === "false") return Number(text === "true");
  if (/^-?\d+$/.test(text)) return Number(text);
  throw new TypeError(`${name} must be a decimal integer, not ${JSON.stringify(text)}`);
}

/** Parses the argument of a scalar parameter. The call then checks that it fits the parameter's type. */
export function parseScalar({ name, dtype }: ScalarParameter, text: string): Argument {
  const literal = text.toLowerCase();
  if (dtype === "bool" && (literal === "true" || literal === "false")) return literal === "true";
  if (!isFloat(dtype) && dtype !== "bool" && /^[-+]?\d+$/.test(literal)) return BigInt(literal);
  const number = Number(literal.replace(/^([-+]?)inf$/, "$1Infinity"));
  if (literal === "nan" || (literal.trim() && !Number.isNaN(number))) return number;
  const expected = dtype === "bool" ? "true or false" : "a number";
  throw new TypeError(`${name} must be ${expected}, not ${JSON.stringify(text)}`);
}

/** Floats are in [-1, 1). Integers are 0 or 1, so that they are valid as indices. */
function createRandomTensor(shape: readonly number[], dtype: DType): Tensor {
  const result = tensor(shape, dtype);
  const { data } = result;
  const min = isFloat(dtype) ? -1 : 0;
  const period = Math.min(data.length, RANDOM_PERIOD);
  for (let index = 0; index < period; index++)
    writeElement(data, index, dtype, convertScalar(min + 2 * Math.random(), dtype));
  for (let start = period; start < data.length; start += period) data.copyWithin(start, 0, period);
  return result;
}

/** Returns random tensors of `sizes` in the target's memory, and the scalars that `explain` assumes. */
export function createRandomArguments(kernel: Kernel<never>, sizes: Sizes): Argument[] {
  const { definition, parameterIndices } = getDispatcher(kernel);
  const { device } = definition.backend;
  const plan = createLaunchPlan(definition, sizes);
  return parameterIndices.map((index) => {
    const parameter = plan.program.parameters[index];
    const { name, dtype } = parameter;
    if (parameter.kind === "scalar") {
      const value = plan.signature.values.get(name);
      return dtype === "bool" ? value === 1n : value;
    }
    const hostTensor = createRandomTensor(plan.getLayout(parameter).shape, dtype);
    return device === undefined ? hostTensor : toDevice(hostTensor, { device, dtype });
  });
}
