// Compares the CPU targets with the interpreter on small integers, whose sums are exact in any order.

import { compile } from "tilejit";
import {
  cpuTargets,
  expectClose,
  expectGuardsIntact,
  createGuardedTensor,
  createPoisonedTensor,
  createRandom,
  readValues,
} from "./tensors.js";

/** Accepts no difference between integers, but accepts -0 for 0, which a sum or a maximum may return. */
export const EXACT_TOLERANCE = 1e-12;

/**
 * Runs `source` on each CPU target and in the interpreter, and compares the outputs. Each of `tensors`
 * is a shape or `{ shape, dtype, maxMagnitude }`, and the last is the output. If `layouts` is present,
 * it is the seed for random strides. The other options are passed to `compile`.
 */
export function expectMatchesInterpreter(source, tensors, { layouts, ...options } = {}) {
  const rand = createRandom(1);
  const createLayoutRandom = (index) =>
    layouts === undefined ? undefined : createRandom(layouts + index);
  const descriptions = tensors.map((tensor) =>
    Array.isArray(tensor) ? { shape: tensor } : tensor,
  );
  const { shape, dtype = "f32" } = descriptions.pop();
  const inputs = descriptions.map(({ shape, dtype = "f32", maxMagnitude = 4 }, index) =>
    createGuardedTensor(
      dtype,
      shape,
      () => rand.int(dtype.startsWith("u") ? 0 : -maxMagnitude, maxMagnitude),
      createLayoutRandom(index),
    ),
  );
  const [expected, ...actualResults] = ["interpreter", ...cpuTargets].map((target) => {
    const output = createPoisonedTensor(shape, dtype, createLayoutRandom(inputs.length));
    compile(source, { ...options, target })(...inputs, output);
    expectGuardsIntact(output);
    return readValues(output);
  });
  actualResults.forEach((actual, index) =>
    expectClose(
      actual,
      expected,
      EXACT_TOLERANCE,
      `${cpuTargets[index]}, ${JSON.stringify([tensors, options])}\n${source}`,
    ),
  );
}
