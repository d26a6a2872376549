// For a long campaign: PROGRAMS=5000 SEED=2 npx vitest run test/fuzz/random-programs.test.js

import * as fc from "fast-check";
import { test } from "vitest";
import { checkRandomProgram } from "../support/differential.js";
import { cpuTargets } from "../support/tensors.js";

const numRuns = Number(process.env.PROGRAMS ?? 60);
const seed = Number(process.env.SEED ?? 1);

test(
  "random programs match the interpreter on every CPU target",
  { timeout: numRuns * 10_000 },
  () => {
    fc.assert(
      fc.property(fc.noBias(fc.nat()), (programSeed) =>
        checkRandomProgram(programSeed, cpuTargets),
      ),
      { numRuns, seed, endOnFailure: true },
    );
  },
);
