// Runs one random program on several targets, and compares their results with the interpreter's.

import { compile } from "tilejit";
import { EXACT_TOLERANCE } from "./exact.js";
import { generateRandomProgram } from "./programs.js";
import {
  expectClose,
  expectGuardsIntact,
  createGuardedTensor,
  createRandom,
  readValues,
} from "./tensors.js";

function createArguments({ parameters, sizes }, seed) {
  const rand = createRandom(seed);
  const hasRandomLayouts = rand.chance(0.5);
  return parameters.map(({ dtype, sizes: dimensions, values = {} }) => {
    const shape = dimensions.map((text) =>
      text.split(" * ").reduce((product, factor) => product * (sizes[factor] ?? Number(factor)), 1),
    );
    if (values.isUnused) return { data: new Uint8Array(1), shape, stride: shape.map(() => 0) };
    const permutation =
      values.isPermutation && rand.shuffle(Array.from({ length: shape[0] }, (_, index) => index));
    const getValue = (flatIndex) =>
      permutation
        ? permutation[flatIndex]
        : values.upperBound
          ? rand.int(0, sizes[values.upperBound] - 1)
          : rand.int(dtype.startsWith("u") ? 0 : -9, 9);
    return createGuardedTensor(dtype, shape, getValue, hasRandomLayouts ? rand : undefined);
  });
}

/** Checks the program for `seed` on `targets`. `adjustProgram` may change its sizes and its schedule. */
export function checkRandomProgram(seed, targets, adjustProgram = (program) => program) {
  const program = adjustProgram(generateRandomProgram(createRandom(seed)));
  const { source, parameters, sizes, schedule, scalar } = program;
  const description = `seed ${seed}, s = ${scalar}, ${JSON.stringify({ sizes, schedule })}\n${source}`;
  const [expected, ...actualResults] = ["interpreter", ...targets].map((target) => {
    const args = createArguments(program, seed + 1);
    try {
      compile(source, { target, schedule, cache: false })(...args, scalar);
    } catch (cause) {
      throw new Error(
        `${target} failed: ${cause.message} ${cause.cause?.message ?? ""}\n${description}`,
        {
          cause,
        },
      );
    }
    const outputs = args.filter((_, index) => parameters[index].mode);
    outputs.forEach(expectGuardsIntact);
    return outputs.map((tensor) => readValues(tensor));
  });
  for (const [index, results] of actualResults.entries()) {
    results.forEach((actual, outputIndex) =>
      expectClose(
        actual,
        expected[outputIndex],
        EXACT_TOLERANCE,
        `output ${outputIndex} on ${targets[index]}, ${description}`,
      ),
    );
  }
}
