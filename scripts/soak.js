// Checks that compiles which are dropped, and calls, leave memory flat. V8's young generation
// is kept small, since it would otherwise grow and shrink by 30 MB unpredictably.
//
//   node --expose-gc --max-semi-space-size=1 scripts/soak.js [name...]

import { readFileSync } from "node:fs";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { compile, tensor } from "tilejit";

const SAMPLE_COUNT = 20;
/** These samples fill the bounded caches and the allocators. */
const WARM_UP_SAMPLE_COUNT = 5;
/** The maximum growth of each metric. In ten million calls, 4 MB is under a byte a call. */
const MAX_GROWTH = { "resident MB": 4, "heap MB": 1, mappings: 50, threads: 0 };

const createSource = (addend) => `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) {
  tile_grid i in N by B { y[i] = x[i] + ${addend} }
}`;
const createKernel = (addend) => compile(createSource(addend), { cache: false, threads: 2 });
const createFloats = (length) => new Float32Array(length);

function expectResult(result, expected) {
  const actual = (result.data ?? result)[0];
  if (actual !== expected) throw new Error(`the kernel returned ${actual}, expected ${expected}`);
}

const increment = createKernel(1);
const [x, y, view] = [createFloats(16), createFloats(16), tensor([16])];
const [longX, longY] = [createFloats(1 << 17), createFloats(1 << 17)];
const callForms = [
  () => increment(x, y),
  () => increment(view, y),
  () => increment(x),
  () => increment(createFloats(16), createFloats(16)),
];

/** For each soak test: its iteration count, and a function that runs one iteration. */
const SOAKS = {
  // Every source differs, so each is compiled to machine code, loaded and run. None is disposed.
  compiles: [
    10_000,
    async (iteration) => {
      const kernel = createKernel(iteration);
      expectResult(iteration % 2 ? kernel(x) : await kernel.async(x), iteration);
    },
  ],
  calls: [
    10_000_000,
    (iteration) => expectResult(callForms[(iteration >> 4) % callForms.length](), 1),
  ],
  "parallel calls": [200_000, () => expectResult(increment(longX, longY), 1)],
  "async calls": [200_000, async () => expectResult(await increment.async(x), 1)],
  "new lengths": [
    200_000,
    (iteration) => expectResult(increment(longX.subarray(0, 1 + (iteration % 5000))), 1),
  ],
};

/** Finalizers run only when the event loop runs, which a loop of synchronous calls must not need. */
async function sampleMemory(mayYield) {
  for (let round = 0; round < 3; round++) {
    globalThis.gc();
    if (mayYield) await yieldToEventLoop();
  }
  const { rss, heapUsed } = process.memoryUsage();
  return {
    "resident MB": rss / 1e6,
    "heap MB": heapUsed / 1e6,
    mappings: readFileSync("/proc/self/maps", "utf8").split("\n").length,
    threads: Number(/Threads:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]),
  };
}

const names = process.argv.slice(2);
for (const name of names.length ? names : Object.keys(SOAKS)) {
  const [iterationCount, runIteration] = SOAKS[name];
  const samples = [];
  for (let iteration = 0; iteration < iterationCount;) {
    const pending = runIteration(iteration++);
    if (pending) await pending;
    if (iteration % (iterationCount / SAMPLE_COUNT) === 0)
      samples.push(await sampleMemory(Boolean(pending)));
  }
  for (const [metric, maxGrowth] of Object.entries(MAX_GROWTH)) {
    // malloc occasionally releases a few megabytes and soon reacquires them, hence the median.
    const computeMedian = (window) =>
      window.map((entry) => entry[metric]).sort((a, b) => a - b)[window.length >> 1];
    const [early, late] = [
      samples.slice(WARM_UP_SAMPLE_COUNT, 2 * WARM_UP_SAMPLE_COUNT),
      samples.slice(-WARM_UP_SAMPLE_COUNT),
    ].map(computeMedian);
    const isFlat = late - early <= maxGrowth;
    const figures = [early, late].map((value) => Number(value.toFixed(1))).join(" to ");
    console.log(
      `${isFlat ? "ok  " : "FAIL"}  ${iterationCount} ${name}: ${metric} from ${figures}`,
    );
    if (!isFlat) process.exitCode = 1;
  }
}
