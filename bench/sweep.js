// Finds performance cliffs: each irregular case is interleaved with a similar regular one, and the two
// are compared by time per unit of work. Arguments: patterns for the groups and cases, and --json.

import { parseArgs } from "node:util";
import { compile } from "../dist/index.js";
import { createPeakMeters } from "../.build/lib/api/roofline.js";
import { computeMedian, sampleTimings } from "../.build/lib/api/timing.js";
import { groups } from "./cliffs.js";
import { prepareCall, createRandomTensor } from "./data.js";
import { formatMicroseconds, createTablePrinter, formatRatio } from "./report.js";

const { values: flags, positionals } = parseArgs({
  options: { json: { type: "boolean" } },
  allowPositionals: true,
});
const MAX_COST_RATIO = 1.5;

const measureGflops = (options) => createPeakMeters(options).measureGflops();

/** Returns a random tensor in the layout that `view` describes: transposed, or a subview of wider rows. */
function createInput({ shape, dtype, view, ...range }) {
  if (!view) return createRandomTensor({ shape, dtype, ...range });
  const [rows, columns] = shape;
  if (view === "transposed") return { ...createRandomTensor({ shape, dtype }), stride: [1, rows] };
  return {
    data: createRandomTensor({ shape: [rows, view], dtype }).data,
    shape: [rows, columns],
    stride: [view, 1],
  };
}

function prepareCase({ source, inputs, options = {}, work, scale = 1 }) {
  const kernel = compile(source, { cache: false, ...options });
  const { args } = prepareCall(
    kernel,
    inputs.map((input) => createInput(Array.isArray(input) ? { shape: input } : input)),
    {},
  );
  // A case on fewer threads or narrower vectors is measured against its own peak.
  const peak = options.target || options.threads ? measureGflops({}) / measureGflops(options) : 1;
  return { run: () => kernel(...args), work: work * scale * peak };
}

const printRow = flags.json
  ? () => {}
  : createTablePrinter(["Case", "Microseconds", "Cost for the same work", "Over 1.5x"], 58);
const results = [];
for (const { name: group, reference, cases } of groups.filter(({ name }) =>
  new RegExp(positionals[0] ?? "").test(name),
)) {
  const referenceCase = prepareCase(reference);
  for (const [name, irregular] of Object.entries(cases)) {
    if (!new RegExp(positionals[1] ?? "").test(name)) continue;
    const { run, work } = prepareCase(irregular);
    const rounds = [0, 1, 2].map(() =>
      [referenceCase.run, run].map((call) => computeMedian(sampleTimings(call, 25))),
    );
    const cost = computeMedian(
      rounds.map(([referenceMs, ms]) => ms / work / (referenceMs / referenceCase.work)),
    );
    const ms = computeMedian(rounds.map(([, time]) => time));
    results.push({ group, name, ms, cost });
    printRow([
      `${group}: ${name}`,
      formatMicroseconds(ms),
      formatRatio(cost),
      cost > MAX_COST_RATIO ? "yes" : "",
    ]);
  }
}
if (flags.json) console.log(JSON.stringify(results, null, 2));
