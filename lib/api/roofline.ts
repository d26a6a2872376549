// Measures the two limits of the roofline model with microbenchmarks: peak f32 throughput, and
// memory bandwidth.

import { getMaxThreads, type Options } from "../runtime/options.js";
import { TARGET_KINDS } from "../schedule/directives.js";
import { compile } from "./kernel.js";
import { tensor, type TensorLike, toDevice } from "./tensor.js";
import { sampleTimings } from "./timing.js";

export interface MachinePeaks {
  /** The rate of f32 FMAs, each of which counts as two operations. */
  gflops: number;
  /** The rate of a copy that exceeds the caches, counting both the bytes read and those written. */
  gbps: number;
}

/** Each function samples for `budgetMs`, and returns the highest rate. */
export interface PeakMeters {
  measureGflops(budgetMs?: number): number;
  measureGbps(budgetMs?: number): number;
}

/** Independent dependency chains: enough to hide a latency of 5 cycles on 2 FMA units. */
const CHAIN_COUNT = 10;
/** The FMAs in each chain, which amortize the load and the store of an element. */
const CHAIN_LENGTH = 48;
/** The elements in a row of the FMA kernel. Its input, of one row, stays in the L1 cache. */
const ROW_LENGTH = 2048;
/** These row counts amortize the launch overhead. */
const ROWS_PER_THREAD = 128;
const GPU_ROW_COUNT = 1 << 14;
/** The f32 elements that are copied: 128 MiB, which exceeds most last-level caches. */
const COPY_LENGTH = 1 << 25;
const DEFAULT_BUDGET_MS = 150;

const COPY_SOURCE =
  "kernel copy(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { tile_grid i in N by BI { y[i] = x[i] } }";

/** Converts `amount` per `ms` milliseconds to billions per second. */
export const toGigaRate = (amount: number, ms: number): number => amount / ms / 1e6;

/** Returns a kernel of independent FMA chains whose values stay in registers. */
function generateFmaSource(): string {
  const chains = Array.from({ length: CHAIN_COUNT }, (_, index) => `c${index}`);
  const round = chains.map((chain) => `${chain} = fma(${chain}, v, v)`).join("; ");
  return `kernel peak(x: Tensor<f32, [N]>, out y: Tensor<f32, [R, N]>) {
    tile_grid r in R, i in N by BI {
      const v = x[i]
      ${chains.map((chain, index) => `let ${chain} = v + ${index}`).join("; ")}
      ${Array<string>(CHAIN_LENGTH).fill(round).join("\n")}
      y[r, i] = ${chains.join(" + ")}
    }
  }`;
}

export function createPeakMeters(options: Options): PeakMeters {
  const isGpu = TARGET_KINDS[options.target ?? "native"] === "gpu";
  const device = isGpu ? (options.device ?? 0) : undefined;
  const createMeter = (source: string, amount: number, ...tensors: TensorLike[]) => {
    const kernel = compile(source, options);
    const args = isGpu ? tensors.map((hostTensor) => toDevice(hostTensor, { device })) : tensors;
    const run = (): unknown => kernel(...args);
    run();
    return (budgetMs = DEFAULT_BUDGET_MS): number => {
      // The first sample is a warm-up.
      const [, ...samples] = sampleTimings(run, budgetMs, 3, device);
      return toGigaRate(amount, Math.min(...samples));
    };
  };
  const rowCount = isGpu ? GPU_ROW_COUNT : ROWS_PER_THREAD * getMaxThreads(options);
  // The additions use other execution units than the FMAs on some CPUs, so they are not counted.
  const operationCount = 2 * CHAIN_COUNT * CHAIN_LENGTH * rowCount * ROW_LENGTH;
  const copiedBytes = 2 * COPY_LENGTH * Float32Array.BYTES_PER_ELEMENT;
  // Filling an array maps its pages. Untouched pages would all read as one shared page of zeros.
  const createOnes = (): Float32Array => new Float32Array(COPY_LENGTH).fill(1);
  const fmaArguments = [tensor([ROW_LENGTH]), tensor([rowCount, ROW_LENGTH])];
  return {
    measureGflops: createMeter(generateFmaSource(), operationCount, ...fmaArguments),
    measureGbps: createMeter(COPY_SOURCE, copiedBytes, createOnes(), createOnes()),
  };
}

const peaksByOptions = new Map<string, MachinePeaks>();

/** Measures the peaks once per process and options. The interpreter is compared with "native". */
export function measureMachinePeaks({ target, threads, device, cache }: Options): MachinePeaks {
  const options = { target: target === "interpreter" ? "native" : target, threads, device, cache };
  return peaksByOptions.getOrInsertComputed(JSON.stringify(options), () => {
    const meters = createPeakMeters(options);
    return { gflops: meters.measureGflops(), gbps: meters.measureGbps() };
  });
}
