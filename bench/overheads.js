// Measures the overheads around a kernel: the call, compiling, the cache, the pool, and memory.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { autotune, compile, tensor } from "../dist/index.js";
import * as unbundled from "../.build/lib/api/kernel.js";
import { computeMedian, sampleTimings } from "../.build/lib/api/timing.js";
import { getLlvmToolPath, root, run } from "../scripts/toolchain.js";
import { createTablePrinter, formatRatio } from "./report.js";

const directory = mkdtempSync(join(tmpdir(), "tilejit-bench-"));
process.on("exit", () => rmSync(directory, { recursive: true }));
const printRow = createTablePrinter(["What", "Measured".padStart(24)], 56);
const readExample = (name) => readFileSync(join(root, "examples", `${name}.tile`), "utf8");

/** Returns the median time in milliseconds of each of `runs`, measured in interleaved rounds. */
function measureInterleaved(...runs) {
  const rounds = Array.from({ length: 9 }, () =>
    runs.map((run) => computeMedian(sampleTimings(run, 60))),
  );
  return runs.map((_, index) => computeMedian(rounds.map((round) => round[index])));
}

function createRandomTensor(...shape) {
  const result = tensor(shape);
  result.data.forEach((_, index, data) => (data[index] = Math.random() - 0.5));
  return result;
}

function measureCall() {
  const addon = join(directory, "bare.node");
  run(getLlvmToolPath("clang++"), [
    "-O2",
    "-shared",
    "-fPIC",
    "-Inode_modules/node-api-headers/include",
    "bench/bare.cpp",
    "-o",
    addon,
  ]);
  const bare = createRequire(import.meta.url)(addon);
  const add =
    compile(`kernel add(a: Tensor<f32, [N]>, b: Tensor<f32, [N]>, out c: Tensor<f32, [N]>) {
    tile_grid i in N by B { c[i] = a[i] + b[i] }
  }`);
  const [x, y, z] = [0, 1, 2].map(() => tensor([16]));
  const [a, b, c] = [x.data, y.data, z.data];
  const [flat, shaped, bareNs] = measureInterleaved(
    () => add(a, b, c),
    () => add(x, y, z),
    () => bare(a, b, c),
  ).map((ms) => Math.round(ms * 1e6));
  const formatBesideBare = (ns) => `${ns} ns, ${bareNs} ns: ${formatRatio(ns / bareNs)}`;
  printRow(["A tiny call, beside a bare Node-API call", formatBesideBare(flat)]);
  printRow(["The same with ndarrays", formatBesideBare(shaped)]);

  const garbage = Array.from({ length: 9 }, () => {
    const before = process.memoryUsage().heapUsed;
    for (let iteration = 0; iteration < 1e5; iteration++) add(x, y, z);
    return (process.memoryUsage().heapUsed - before) / 1e5;
  });
  printRow(["Garbage from a call", `${computeMedian(garbage).toFixed(2)} bytes`]);
}

function measureThreading() {
  const argumentFactories = {
    matmul: (n) => [createRandomTensor(n, n), createRandomTensor(n, n), createRandomTensor(n, n)],
    softmax: (n) => [createRandomTensor(n, n), createRandomTensor(n, n)],
    layer_norm: (n) => [
      createRandomTensor(n, n),
      createRandomTensor(n),
      createRandomTensor(n),
      createRandomTensor(n, n),
    ],
    blur: (n) => [createRandomTensor(n, n), createRandomTensor(n, n)],
  };
  const ratios = Object.entries(argumentFactories).flatMap(([name, createArguments]) =>
    [32, 48, 64, 80, 96, 112, 128, 192].flatMap((size) => {
      const args = createArguments(size);
      const kernels = [2, 1].map((count) => compile(readExample(name), { threads: count }));
      const dispatcher = unbundled.getDispatcher(
        unbundled.compile(kernels[0].source, { threads: 2 }),
      );
      if (dispatcher.getLaunchPlan(args).decision.threadCount === 1) return [];
      const [two, one] = measureInterleaved(...kernels.map((kernel) => () => kernel(...args)));
      return two / one;
    }),
  );
  printRow(["Two threads over one, at worst, on small calls", formatRatio(Math.max(...ratios))]);
}

function measureCompileTime() {
  const timeCompilation = (size, round) => {
    const schedule = { tile: { BM: size, BN: size, BK: size } };
    const kernel = compile(`${readExample("matmul")} // ${round}`, { schedule, cache: false });
    const start = performance.now();
    kernel.ir("asm", { M: 4096, N: 4096, K: 4096 });
    return performance.now() - start;
  };
  const medians = [64, 256, 4096].map((size) =>
    computeMedian([0, 1, 2, 3, 4].map((round) => timeCompilation(size, round))).toFixed(0),
  );
  printRow(["Compiling a matmul with tile sizes of 64, 256 and 4096", `${medians.join(", ")} ms`]);
}

function measureFirstResult() {
  const script = `import { compile, tensor } from "tilejit";
    const [x, start] = [tensor([1, 2, 256, 64]), performance.now()];
    compile(process.argv[1], { cache: process.argv[2] })(x, x, x);
    console.log(performance.now() - start);`;
  const timeFirstResult = (cache) =>
    Number(
      execFileSync(
        process.execPath,
        ["--input-type=module", "-e", script, readExample("attention"), join(directory, cache)],
        { cwd: root },
      ),
    );
  const [cold, cached] = [0, 1].map(() => computeMedian(["a", "b", "c"].map(timeFirstResult)));
  printRow([
    "Attention's first result in a process: cold, cached",
    `${cold.toFixed(0)} ms, ${cached.toFixed(0)} ms: ${formatRatio(cold / cached)}`,
  ]);
}

async function measureMatmuls() {
  const [mm, dense] = ["matmul", "linear_gelu"].map((name) => compile(readExample(name)));
  const [a, b, c, bias] = [
    createRandomTensor(1024, 1024),
    createRandomTensor(1024, 1024),
    createRandomTensor(1024, 1024),
    createRandomTensor(1024),
  ];
  const [bare, fused] = measureInterleaved(
    () => mm(a, b, c),
    () => dense(a, b, bias, c),
  );
  printRow(["Linear + bias + GELU over the matmul, 1024^3", formatRatio(fused / bare)]);

  const [x, y, bound] = [
    createRandomTensor(16, 1024),
    createRandomTensor(16, 1024),
    dense.bind({ w: b, bias }),
  ];
  const [passed, packed] = measureInterleaved(
    () => dense(x, b, bias, y),
    () => bound(x, y),
  );
  printRow(["Passed weights over bound ones, 16 x 1024 x 1024", formatRatio(passed / packed)]);

  const untuned = mm.with({ schedule: { tile: { BM: 8, BN: 8, BK: 8 } } });
  const { kernel } = await autotune(untuned, [a, b, c]);
  const [before, after, standard] = measureInterleaved(
    ...[untuned, kernel, mm].map((run) => () => run(a, b, c)),
  );
  printRow([
    "A poor schedule over the default: before, after tuning",
    `${formatRatio(before / standard)}, ${formatRatio(after / standard)}`,
  ]);

  const large = [0, 1, 2].map(() => createRandomTensor(4096, 4096));
  const resident = process.memoryUsage.rss();
  mm(...large);
  printRow([
    "Growth in memory from a 4096^3 matmul",
    `${((process.memoryUsage.rss() - resident) / 1e6).toFixed(1)} MB`,
  ]);

  let [last, longest] = [performance.now(), 0];
  const timer = setInterval(
    () => ([longest, last] = [Math.max(longest, performance.now() - last), performance.now()]),
    1,
  );
  await mm.with({ schedule: { tile: { BK: 200 } }, cache: false }).async(...large);
  clearInterval(timer);
  printRow(["Longest wait of a 1 ms timer during an async one", `${longest.toFixed(0)} ms`]);
}

async function measureIdleTime() {
  await setTimeout(200);
  const before = process.cpuUsage();
  await setTimeout(1000);
  const { user, system } = process.cpuUsage(before);
  printRow(["CPU time in an idle second", `${((user + system) / 1000).toFixed(1)} ms`]);
}

measureCall();
measureThreading();
measureCompileTime();
measureFirstResult();
await measureMatmuls();
await measureIdleTime();
