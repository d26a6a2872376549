// Applies `expectRoundTrip` to the programs that the checker produces in a test's own process, and
// fails the test that produced one for which it throws.

import { subscribe } from "node:diagnostics_channel";
import { afterAll, afterEach, expect } from "vitest";
import { getNestedBodies } from "../../.build/lib/ir/program.js";
import { expectRoundTrip, isCheckingPrintedSource } from "./round-trip.js";

// Larger or deeper programs test the language's limits, which their printed source may exceed.
const MAX_STATEMENT_COUNT = 2000;
const MAX_NESTING_DEPTH = 50;

/** A property test checks thousands of similar programs, of which a sample is enough. */
const MAX_PROGRAMS_PER_TEST = 100;

const failures = [];
let programCount = 0;

function isSmallProgram(program) {
  let statementCount = 0;
  const isSmallBody = (body, depth) =>
    depth <= MAX_NESTING_DEPTH &&
    (statementCount += body.length) <= MAX_STATEMENT_COUNT &&
    body.flatMap(getNestedBodies).every((nestedBody) => isSmallBody(nestedBody, depth + 1));
  return isSmallBody(program.body, 0);
}

subscribe("tilejit:program", (program) => {
  if (isCheckingPrintedSource || !isSmallProgram(program)) return;
  if (++programCount > MAX_PROGRAMS_PER_TEST) return;
  try {
    expectRoundTrip(program);
  } catch (error) {
    failures.push(error.stack);
  }
});

function expectNoFailures() {
  programCount = 0;
  expect(failures.splice(0).join("\n\n")).toBe("");
}

afterEach(expectNoFailures);
afterAll(expectNoFailures);
