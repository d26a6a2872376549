import { describe, test } from "vitest";
import { cases, runCase } from "../../support/cases.js";

describe.each([undefined, 3])("in the simulator, with block size %s", (blockSize) => {
  test.each(cases)("$name", (testCase) => runCase(testCase, { target: "cuda" }, blockSize));
});
