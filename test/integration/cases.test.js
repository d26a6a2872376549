import { describe, test } from "vitest";
import { cases, runCase } from "../support/cases.js";
import { cpuTargets } from "../support/tensors.js";

describe.each([...cpuTargets, "interpreter"])("on %s", (target) => {
  test.each(cases)("$name", (testCase) => runCase(testCase, { target }));
});

describe.each([1, 3, 16, 5000])("with blocks of %i", (block) => {
  test.each(cases)("$name", (testCase) => runCase(testCase, {}, block));
});
