// For a long campaign: PROGRAMS=2000 SEED=2 npx vitest run test/fuzz/gpu-random-programs.test.js

import { test } from "vitest";
import { checkRandomProgram } from "../support/differential.js";
import { createRandom } from "../support/tensors.js";

const programCount = Number(process.env.PROGRAMS ?? 60);
const firstSeed = 100_000 * Number(process.env.SEED ?? 1);

/** Adds GPU directives, and rounds the sizes of half the programs up to allow 16-byte accesses. */
function adaptToGpu({ sizes, schedule, ...program }, rand) {
  const sizeMultiple = rand.pick([1, 1, 4, 16]);
  const roundedSizes = Object.entries(sizes).map(([name, size]) => [
    name,
    Math.ceil(size / sizeMultiple) * sizeMultiple,
  ]);
  return {
    ...program,
    sizes: Object.fromEntries(roundedSizes),
    schedule: {
      ...schedule,
      warps: rand.pick([undefined, 1, 2, 8]),
      stages: rand.pick([undefined, 1, 2]),
    },
  };
}

test.each(Array.from({ length: programCount }, (_, index) => firstSeed + index))(
  "random program %i matches the interpreter in the simulator",
  (seed) =>
    checkRandomProgram(seed, ["cuda"], (program) => adaptToGpu(program, createRandom(seed + 2))),
);
