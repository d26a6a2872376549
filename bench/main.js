// Times tilejit and its baselines in interleaved runs, on the same data and thread count.
// docs/performance.md has the method.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createPeakMeters } from "../.build/lib/api/roofline.js";
import { computeMedian, sampleTimings } from "../.build/lib/api/timing.js";
import { drawChart } from "./chart.js";
import { prepareCall, createRandomTensor } from "./data.js";
import { isHalideInstalled, startBaseline } from "./baseline-process.js";
import {
  computeGeometricMean,
  formatMicroseconds,
  createTablePrinter,
  formatRatio,
} from "./report.js";
import { fusedSet, suite } from "./cases.js";

const { values: flags } = parseArgs({
  options: {
    json: { type: "boolean" },
    chart: { type: "string" },
    only: { type: "string", default: "" },
    baselines: { type: "string" },
    target: { type: "string", default: "native" },
    threads: { type: "string", default: String(availableParallelism()) },
    rounds: { type: "string", default: "5" },
  },
});
const SAMPLE_WINDOW_MS = 60;
const threads = Number(flags.threads);
const options = { target: flags.target, threads, cache: false };
const directory = mkdtempSync(join(tmpdir(), "tilejit-bench-"));
process.on("exit", () => rmSync(directory, { recursive: true }));
process.on("SIGINT", () => process.exit(130));

// Only OpenBLAS can be restricted to AVX2 for a fair comparison with that target.
const isAvx2 = flags.target === "avx2";
const listBaselines = () => `numpy,torch,jax,onnxruntime${isHalideInstalled() ? ",halide" : ""}`;
const names = (flags.baselines ?? (isAvx2 ? "numpy" : listBaselines())).split(",").filter(Boolean);
const baselines = names.map((name) =>
  startBaseline(name, threads, isAvx2 ? { OPENBLAS_CORETYPE: "Haswell" } : {}),
);
const reference = startBaseline("reference", threads);
const modelWriter = names.includes("onnxruntime") && startBaseline("onnx", threads);

const readResults = (paths) =>
  paths.map((path) => new Float64Array(new Uint8Array(readFileSync(path)).buffer));

function checkResults(implementation, benchmark, results, expected) {
  // PyTorch rounds a bf16 matmul to bf16. A near tie may change a label.
  const tolerance = benchmark.op === "matmul_bf16" && implementation === "torch" ? 1e-2 : 1e-4;
  expected.forEach((expectedValues, resultIndex) => {
    const scale = expectedValues.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
    const mismatchCount = expectedValues.reduce(
      (count, value, index) =>
        count + !(Math.abs(results[resultIndex][index] - value) <= tolerance * scale),
      0,
    );
    if (mismatchCount > (benchmark.op === "nearest_centroid" ? 3 : 0))
      throw new Error(
        `${implementation} is wrong in ${mismatchCount} elements of ${benchmark.name}`,
      );
  });
}

async function measureCase(benchmark, baselines) {
  const tensors = benchmark.inputs.map(createRandomTensor);
  const inputs = tensors.map(({ data, shape }, resultIndex) => {
    const path = join(directory, `input.${resultIndex}`);
    writeFileSync(path, data);
    return { path, shape, dtype: benchmark.inputs[resultIndex].dtype };
  });
  const request = { op: benchmark.op, inputs, directory, threads };
  const expected = readResults((await reference.request("prepare", request)).paths);

  const start = performance.now();
  const kernel = benchmark.kernel(options);
  const parsed = performance.now() - start;
  const { args, results, ms: firstCall } = prepareCall(kernel, tensors, benchmark);
  const firstMs = { tilejit: parsed + firstCall };
  checkResults(
    "tilejit",
    benchmark,
    results.map(({ data }) => data),
    expected,
  );

  const samplers = { tilejit: () => sampleTimings(() => kernel(...args), SAMPLE_WINDOW_MS) };
  for (const baseline of baselines) {
    const model =
      baseline.name !== "onnxruntime" || (await modelWriter.request("prepare", request));
    const response = model && (await baseline.request("prepare", { ...request, model }));
    if (!response) continue;
    checkResults(baseline.name, benchmark, readResults(response.paths), expected);
    firstMs[baseline.name] = response.firstMs;
    samplers[baseline.name] = () => baseline.request("time", { budgetMs: SAMPLE_WINDOW_MS });
  }
  const rounds = Object.fromEntries(Object.keys(samplers).map((name) => [name, []]));
  // The limit is measured in every round, since the speed of a shared machine changes.
  const measureLimit = benchmark.flops ? meters.measureGflops : meters.measureGbps;
  let limit = 0;
  for (let round = 0; round < Number(flags.rounds); round++) {
    limit = Math.max(limit, measureLimit(SAMPLE_WINDOW_MS));
    for (const [name, sample] of Object.entries(samplers))
      rounds[name].push(computeMedian(await sample()));
  }

  const { tilejit: ms, ...baselineMs } = Object.fromEntries(
    Object.entries(rounds).map(([name, medians]) => [name, computeMedian(medians)]),
  );
  const bytes = [...tensors, ...results].reduce((sum, { data }) => sum + data.byteLength, 0);
  const peakFraction = benchmark.flops
    ? benchmark.flops / ms / 1e6 / limit
    : benchmark.op.startsWith("matmul_")
      ? undefined
      : bytes / ms / 1e6 / limit;
  const isMatmul = benchmark.isMatmul ?? benchmark.flops !== undefined;
  return {
    name: benchmark.name,
    ms,
    baselineMs,
    ratio: Math.min(...Object.values(baselineMs)) / ms,
    peakFraction,
    limit: benchmark.flops ? "FMA" : "copy",
    firstMs,
    isMatmul,
  };
}

async function measureAll(benchmarks, baselines) {
  const selected = benchmarks.filter(({ name }) => new RegExp(flags.only, "i").test(name));
  const printRow =
    flags.json || !selected.length
      ? () => {}
      : createTablePrinter([
          "Microseconds",
          "tilejit",
          ...baselines.map(({ name }) => name),
          "vs best",
          "of the limit",
        ]);
  const results = [];
  for (const benchmark of selected) {
    const result = await measureCase(benchmark, baselines);
    const { name, ms, baselineMs, ratio, peakFraction, limit } = result;
    printRow([
      name,
      ...[ms, ...baselines.map((baseline) => baselineMs[baseline.name])].map(formatMicroseconds),
      formatRatio(isFinite(ratio) && ratio),
      peakFraction ? `${Math.round(peakFraction * 100)}% ${limit}` : "",
    ]);
    results.push(result);
  }
  const computeMean = (ratios) => computeGeometricMean(ratios.filter(Number.isFinite));
  const versus = Object.fromEntries(
    baselines.map(({ name }) => [
      name,
      computeMean(results.map(({ ms, baselineMs }) => baselineMs[name] / ms)),
    ]),
  );
  const best = computeMean(results.map(({ ratio }) => ratio));
  printRow([
    "Geometric mean of baseline / tilejit",
    "",
    ...Object.values(versus).map(formatRatio),
    formatRatio(best),
    "",
  ]);
  return { rows: results, versus, versusBest: best };
}

const versions = await Promise.all(
  [...baselines, reference, modelWriter]
    .filter(Boolean)
    .map((baseline) => baseline.request("describe")),
);
const meters = createPeakMeters(options);
const limits = { gflops: meters.measureGflops(), gbps: meters.measureGbps() };
const machine = {
  cpu: cpus()[0].model,
  threads,
  target: flags.target,
  ...limits,
  baselines: versions.slice(0, baselines.length),
};
if (!flags.json) {
  console.log(`${machine.cpu}, ${threads} threads, target ${flags.target}`);
  console.log(
    `FMA peak ${limits.gflops.toFixed(0)} GFLOP/s, copy ${limits.gbps.toFixed(0)} GB/s\n${machine.baselines.join("\n")}`,
  );
}

const main = await measureAll(suite, baselines);
const fused = await measureAll(
  fusedSet,
  baselines.filter(({ name }) => name === "torch" || name === "jax"),
);
if (flags.chart) writeFileSync(flags.chart, drawChart([...main.rows, ...fused.rows]));
const compiled = [...main.rows, ...fused.rows].filter(
  ({ isMatmul, firstMs }) => !isMatmul && firstMs.jax,
);
const firstResultMs = Object.fromEntries(
  ["tilejit", "jax"].map((name) => [
    name,
    computeGeometricMean(compiled.map(({ firstMs }) => firstMs[name])),
  ]),
);
if (flags.json)
  console.log(JSON.stringify({ machine, suite: main, fused, firstResultMs }, null, 2));
else if (compiled.length)
  console.log(
    `\nSource to first result, excluding matmuls: ${firstResultMs.tilejit.toFixed(0)} ms, and ${firstResultMs.jax.toFixed(0)} ms for JAX`,
  );
process.exit();
