// Checks the examples against their baselines, and times them in interleaved runs.
// docs/models.md has the method.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { computeMedian } from "../../.build/lib/api/timing.js";
import { isHalideInstalled } from "../baseline-process.js";
import { createTablePrinter, formatRatio } from "../report.js";
import { startImplementation } from "./implementation-process.js";
import { examples, install, measureInstalledBytes } from "./install.js";

const { values: flags } = parseArgs({
  options: {
    json: { type: "boolean" },
    only: { type: "string", default: "" },
    threads: { type: "string", default: String(availableParallelism()) },
    rounds: { type: "string", default: "3" },
  },
});
const [threads, rounds] = [Number(flags.threads), Number(flags.rounds)];
if (![threads, rounds].every((count) => Number.isInteger(count) && count > 0))
  throw new RangeError("--threads and --rounds take positive integers");
const SAMPLE_WINDOW_MS = 250;

install();
const { minilm, onnx, gpt2 } = JSON.parse(
  execFileSync(process.execPath, ["--import", "tsx", "../../bench/models/download.js"], {
    cwd: examples,
    stdio: ["ignore", "pipe", "inherit"],
  }),
);
const directory = mkdtempSync(join(tmpdir(), "tilejit-models-"));
process.on("exit", () => rmSync(directory, { recursive: true }));
process.on("SIGINT", () => process.exit(130));
process.on("SIGTERM", () => process.exit(143));

const passage = readFileSync(new URL("passage.txt", import.meta.url), "utf8").trim();
const SHORT_SENTENCE = "The kitten is having a nap.";
const PROMPT = "The history of the compiler begins";
const VARIED_SENTENCES = [
  SHORT_SENTENCE,
  "",
  "Why?",
  "Größere Brücken überqueren den Fluß, n'est-ce pas ?",
  "東京は日本の首都です。 🙂",
  "for (let i = 0; i < 10; i++) total += x[i] ** 2;",
  "REVENUE ROSE 12.5% TO $3,400,000 IN Q4",
  "no ".repeat(200),
  ...passage.split("\n\n"),
  passage,
];

const report = {
  machine: { cpu: cpus()[0].model, threads, baselines: [] },
  speed: [],
  checks: [],
  start: [],
};

const launch = (file, cache = "shared") =>
  startImplementation(file, threads, { TILEJIT_CACHE_DIR: join(directory, cache) });

async function launchBaseline(file) {
  const baseline = launch(file);
  report.machine.baselines.push(await baseline.request("describe"));
  return baseline;
}

/** `isMet` is omitted for a value that has no bound. */
function recordCheck(name, value, isMet) {
  report.checks.push({ name, value, isMet });
  if (isMet === false) process.exitCode = 1;
}

/** Returns the median time in milliseconds of each implementation's most recent request. */
async function measureInterleaved(...implementations) {
  const medians = implementations.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, implementation] of implementations.entries())
      medians[index].push(
        computeMedian(await implementation.request("time", { budgetMs: SAMPLE_WINDOW_MS })),
      );
  }
  return medians.map(computeMedian);
}

function recordSpeed(name, ms, baseline, baselineMs, tokens) {
  const [tilejitValue, baselineValue] = [ms, baselineMs].map((time) =>
    tokens ? (1000 * tokens) / time : time,
  );
  report.speed.push({
    name,
    unit: tokens ? "tokens/s" : "ms",
    tilejit: tilejitValue,
    baseline,
    baselineValue,
    ratio: baselineMs / ms,
  });
}

const computeDot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
const computeCosine = (a, b) => computeDot(a, b) / Math.sqrt(computeDot(a, a) * computeDot(b, b));

async function measureEmbeddings() {
  const pair = [launch("tilejit.js"), await launchBaseline("onnxruntime.js")];
  const cosines = [];
  async function embed(sentences, limit) {
    const request = { model: minilm, onnx, sentences, limit };
    const [actual, expected] = [
      await pair[0].request("embed", request),
      await pair[1].request("embed", request),
    ];
    cosines.push(...actual.rows.map((row, index) => computeCosine(row, expected.rows[index])));
    return actual.length;
  }
  const words = passage.split(/\s+/);
  const long = Array.from({ length: 32 }, (_, row) => words.slice(7 * row).join(" "));
  for (const sentences of [[SHORT_SENTENCE], long]) {
    const length = await embed(sentences, 128);
    const [ms, baselineMs] = await measureInterleaved(...pair);
    recordSpeed(
      `MiniLM, ${sentences.length} x ${length} tokens`,
      ms,
      "onnxruntime-node",
      baselineMs,
    );
  }
  await embed(VARIED_SENTENCES);
  const minCosine = Math.min(...cosines);
  recordCheck(
    `MiniLM: minimum cosine with onnxruntime-node, of ${cosines.length}`,
    minCosine,
    minCosine >= 0.9999,
  );
  pair.forEach((implementation) => implementation.close());
}

async function measureGeneration() {
  const [f32, int8, memory] = [0, 1, 2].map(() => launch("tilejit.js"));
  const torch = await launchBaseline("baseline_torch.py");
  const count = 64;
  const request = { model: gpt2, prompt: PROMPT, count };
  await torch.request("tune", { model: gpt2 });
  const expected = await torch.request("generate", request);
  const generated = await f32.request("generate", { ...request, format: "f32" });
  await int8.request("generate", { ...request, format: "int8" });
  const equalCount = expected.filter((token, index) => token === generated[index]).length;
  recordCheck(
    `GPT-2 f32: greedy tokens equal to PyTorch's, of ${count}`,
    equalCount,
    equalCount === count,
  );

  const config = JSON.parse(readFileSync(join(gpt2, "config.json"), "utf8"));
  const bytes = 4 * config.n_embd * (12 * config.n_layer * config.n_embd + config.vocab_size);
  await memory.request("read", { bytes });
  const [ms, int8Ms, torchMs, readMs] = await measureInterleaved(f32, int8, torch, memory);
  report.machine.readGbps = bytes / readMs / 1e6;
  recordSpeed(`GPT-2 f32, ${count} tokens`, ms, "PyTorch", torchMs, count);
  recordSpeed(`GPT-2 f32, ${count} tokens`, ms, "only reading weights", count * readMs, count);
  recordSpeed(`GPT-2 int8, ${count} tokens`, int8Ms, "tilejit f32", ms, count);

  const text = { model: gpt2, text: passage };
  const expectedPerplexity = await torch.request("perplexity", text);
  const actualPerplexity = await f32.request("perplexity", { ...text, format: "f32" });
  recordCheck("GPT-2 perplexity: PyTorch", expectedPerplexity);
  recordCheck(
    "GPT-2 perplexity: f32",
    actualPerplexity,
    Math.abs(actualPerplexity / expectedPerplexity - 1) < 1e-3,
  );
  recordCheck(
    "GPT-2 perplexity: int8",
    await int8.request("perplexity", { ...text, format: "int8" }),
  );
  [f32, int8, memory, torch].forEach((implementation) => implementation.close());
}

/** Returns RGB bytes with gradients, hard edges and noise. */
function createImage(width, height) {
  const bytes = new Uint8Array(3 * width * height);
  for (let index = 0, state = 1; index < bytes.length; index++) {
    const [row, column] = [Math.floor(index / (3 * width)), Math.floor(index / 3) % width];
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    bytes[index] =
      (((row + column * (1 + (index % 3))) >> 3) % 160) + ((row ^ column) & 64) + (state >>> 27);
  }
  return bytes;
}

async function measureImage() {
  const hasHalide = isHalideInstalled();
  const [width, height] = [4000, 3000];
  const [input, output] = ["input", "output"].map((name) => join(directory, name));
  writeFileSync(input, createImage(width, height));
  const request = { input, output, width, height, sigma: 1.5, amount: 1 };
  const processes = [launch("tilejit.js"), await launchBaseline("sharp.js")];
  if (hasHalide) processes.push(await launchBaseline("baseline_halide.py"));
  await processes[0].request("unsharp", request);
  const tilejitImage = readFileSync(output);
  function checkAgreement(baseline) {
    const baselineImage = readFileSync(output);
    const maxDifference = tilejitImage.reduce(
      (max, value, index) => Math.max(max, Math.abs(value - baselineImage[index])),
      0,
    );
    recordCheck(
      `Unsharp mask: maximum difference from ${baseline}`,
      maxDifference,
      maxDifference <= 1,
    );
  }
  await processes[1].request("unsharp", request);
  checkAgreement("sharp");
  if (hasHalide) {
    report.halide = await processes[2].request("unsharp", request);
    checkAgreement("Halide");
  }
  const [ms, sharpMs, halideMs] = await measureInterleaved(...processes);
  const name = `Unsharp mask, ${width} x ${height} RGB`;
  if (hasHalide) recordSpeed(name, ms, `Halide (${report.halide.best})`, halideMs);
  recordSpeed(name, ms, "sharp", sharpMs);
  processes.forEach((implementation) => implementation.close());
}

async function measureStart() {
  const sentence = ["embed", { model: minilm, onnx, sentences: [SHORT_SENTENCE] }];
  const token = (format) => ["generate", { model: gpt2, prompt: PROMPT, count: 1, format }];
  let addon;
  for (const [name, file, request] of [
    ["MiniLM, tilejit", "tilejit.js", sentence],
    ["MiniLM, onnxruntime-node", "onnxruntime.js", sentence],
    ["GPT-2 f32, tilejit", "tilejit.js", token("f32")],
    ["GPT-2 int8, tilejit", "tilejit.js", token("int8")],
  ]) {
    const row = { name };
    for (const state of ["cold", "cached"]) {
      const startTime = performance.now();
      const implementation = launch(file, name);
      await implementation.request(...request);
      row[state] = {
        ms: performance.now() - startTime,
        peakBytes: await implementation.request("peakBytes"),
      };
      addon ??= await implementation.request("addon");
      implementation.close();
    }
    report.start.push(row);
  }
  report.installedBytes = measureInstalledBytes(addon);
}

function printTable(headings, rows) {
  if (rows.length === 0) return;
  const padded = headings.map((heading, column) => {
    const width = Math.max(...rows.map((row) => row[column].length));
    return column ? heading.padStart(width) : heading;
  });
  rows.forEach(
    createTablePrinter(padded, Math.max(headings[0].length, ...rows.map(([name]) => name.length))),
  );
}

function printReport({ machine, speed, checks, start, installedBytes: sizes }) {
  const formatFigure = (value) => Number(value.toPrecision(3)).toLocaleString("en-US");
  const formatMegabytes = (bytes) => formatFigure(bytes / 1e6);
  const reading = machine.readGbps
    ? `, reading memory at ${formatFigure(machine.readGbps)} GB/s`
    : "";
  console.log([`${machine.cpu}, ${threads} threads${reading}`, ...machine.baselines].join("\n"));
  printTable(
    ["Speed", "Unit", "tilejit", "Baseline", "Value", "Speed-up"],
    speed.map(({ name, unit, tilejit, baseline, baselineValue, ratio }) => [
      name,
      unit,
      formatFigure(tilejit),
      baseline,
      formatFigure(baselineValue),
      formatRatio(ratio),
    ]),
  );
  printTable(
    ["Check", "Value", "Result"],
    checks.map(({ name, value, isMet }) => [
      name,
      String(Number(value.toPrecision(value < 1 ? 14 : 6))),
      { true: "passed", false: "FAILED" }[isMet] ?? "",
    ]),
  );
  printTable(
    ["Start to first result", "Cold, ms", "Cached, ms", "Cold peak, MB", "Cached peak, MB"],
    start.map(({ name, cold, cached }) => [
      name,
      formatFigure(cold.ms),
      formatFigure(cached.ms),
      formatMegabytes(cold.peakBytes),
      formatMegabytes(cached.peakBytes),
    ]),
  );
  if (!sizes) return;
  printTable(
    ["Installed, with dependencies", "MB"],
    [
      ["tilejit, this platform", formatMegabytes(sizes.tilejit)],
      ["onnxruntime-node, this platform", formatMegabytes(sizes.onnxruntime)],
      ["onnxruntime-node, as installed", formatMegabytes(sizes.onnxruntimeAllPlatforms)],
    ],
  );
}

// A child's peak memory counts this process's size at the fork, so `start` runs while that is small.
const parts = {
  start: measureStart,
  embeddings: measureEmbeddings,
  generation: measureGeneration,
  image: measureImage,
};
for (const [name, measure] of Object.entries(parts)) {
  if (!new RegExp(flags.only, "i").test(name)) continue;
  const startTime = performance.now();
  await measure();
  console.error(`Measured ${name} in ${Math.round((performance.now() - startTime) / 1000)} s`);
}
if (flags.json) console.log(JSON.stringify(report, null, 2));
else printReport(report);
