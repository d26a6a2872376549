// Times kernels on data that is already on the GPU, and leaves tilejit.json in the directory named,
// for baselines.py. Each time is the mean of many consecutive calls, including the final synchronization.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile, toDevice } from "../../dist/index.js";
import * as library from "../../dist/kernels/index.js";
import { native } from "../../.build/lib/native/addon.js";
import { computeMedian } from "../../.build/lib/api/timing.js";
import { createRandomTensor } from "./data.js";

const [directory, flag] = process.argv.slice(2);
const isSmall = flag === "--small";
const [side, sequence, calls] = isSmall ? [64, 64, 1] : [4096, 2048, 50];

const add = compile(`
  kernel add(a: Tensor<f32, [N]>, b: Tensor<f32, [N]>, out c: Tensor<f32, [N]>) {
    tile_grid i in N by B { c[i] = a[i] + b[i] }
  }`);

const MATMUL_SCHEDULES = [
  {},
  { tile: { BM: 128, BN: 128, BK: 32 }, warps: 4, stages: 4 },
  { tile: { BM: 128, BN: 128, BK: 64 }, warps: 4, stages: 3 },
  { tile: { BM: 128, BN: 256, BK: 32 }, warps: 8, stages: 4 },
  { tile: { BM: 256, BN: 128, BK: 32 }, warps: 8, stages: 4 },
];

const square = [side, side];
const heads = [isSmall ? 1 : 4, isSmall ? 1 : 16, sequence, 64];
const CASES = [
  ...MATMUL_SCHEDULES.map((schedule) => [
    "matmul",
    library.matmul,
    "f16",
    [square, square],
    schedule,
  ]),
  ["matmul", library.matmul, "f32", [square, square]],
  ["attention", library.attention, "f16", [heads, heads, heads]],
  ["softmax", library.softmax, "f32", [[4 * side, side]]],
  ["layer_norm", library.layerNorm, "f32", [[4 * side, side], [side], [side]]],
  ["add", add, "f32", [[4 * side * side], [4 * side * side]]],
  ["launch", add, "f32", [[16], [16]]],
];

const results = CASES.map(([name, generic, dtype, shapes, schedule = {}]) => {
  const kernel = generic.with({ target: "cuda", schedule });
  const inputs = shapes.map((shape) => toDevice(createRandomTensor(shape, dtype)));
  const output = kernel(...inputs);
  const samples = Array.from({ length: 5 }, () => {
    native.synchronize(0);
    const start = performance.now();
    for (let call = 0; call < calls; call++) kernel(...inputs, output);
    native.synchronize(0);
    return (1000 * (performance.now() - start)) / calls;
  });
  for (const deviceTensor of [...inputs, output]) deviceTensor.dispose();
  const microseconds = computeMedian(samples);
  console.log(`${name} ${dtype} ${JSON.stringify(schedule)}: ${microseconds.toFixed(1)} us`);
  return { name, dtype, shapes, schedule, calls, microseconds };
});
writeFileSync(join(directory, "tilejit.json"), JSON.stringify(results));
