// For a long campaign: PROGRAMS=2000 SEED=2 npx vitest run test/fuzz/round-trip.test.js

import { expect, test } from "vitest";
import { CompileError } from "../../.build/lib/support/errors.js";
import { generateGrammarProgram } from "../support/grammar-programs.js";
import { generateRandomProgram } from "../support/programs.js";
import { checkSource, expectRoundTrip } from "../support/round-trip.js";
import { createRandom } from "../support/tensors.js";

const programCount = Number(process.env.PROGRAMS ?? 40);
const firstSeed = 100_000 * Number(process.env.SEED ?? 1);

/** A program from the grammar has about a tenth of the statements of a well-typed random program. */
const grammarProgramCount = 10 * programCount;

test("printing and checking a well-typed random program produces an equal program", () => {
  for (let seed = firstSeed; seed < firstSeed + programCount; seed++)
    expectRoundTrip(checkSource(generateRandomProgram(createRandom(seed)).source));
});

test("printing and checking a program from the grammar produces an equal program", () => {
  let acceptedCount = 0;
  for (let seed = firstSeed; seed < firstSeed + grammarProgramCount; seed++) {
    try {
      expectRoundTrip(checkSource(generateGrammarProgram(createRandom(seed))));
      acceptedCount++;
    } catch (error) {
      // An error in the printed source is not a CompileError, but has one as its cause.
      if (!(error instanceof CompileError)) throw error;
    }
  }
  expect(acceptedCount).toBeGreaterThan(grammarProgramCount / 2);
});
