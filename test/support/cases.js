// Runs one of the acceptance cases; test/cases/ describes their form.

import { compile } from "tilejit";
import { expect } from "vitest";
import { cases as regressionCases } from "../cases/regressions.js";
import { cases as kernelCases } from "../cases/kernels.js";
import { expectClose, createRandom } from "./tensors.js";

export const cases = [...kernelCases, ...regressionCases];

/** `tileSize`, if defined, is the value of every tile size that the schedule can set. */
export function runCase({ source, options, createCall, throws }, commonOptions, tileSize) {
  const { args, expected, tolerance } = createCall(createRandom(1));
  const run = () => {
    const kernel = compile(source, { ...options, ...commonOptions });
    const tile =
      tileSize &&
      Object.fromEntries(Object.keys(kernel.schedule().tile).map((name) => [name, tileSize]));
    kernel.with({ schedule: { tile } })(...args);
  };
  if (throws) return expect(run).toThrow(expect.objectContaining({ name: throws }));
  run();
  for (const [position, values] of Object.entries(expected))
    expectClose(args[position].data, values, tolerance, `argument ${position}`);
}
