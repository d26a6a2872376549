// Times a kernel, and places the result on the machine's roofline.

import type { Argument, Kernel } from "./kernel.js";
import { countBytesMoved, countOperations } from "./operation-counts.js";
import { measureMachinePeaks, toGigaRate } from "./roofline.js";
import { computeMedian, sampleTimings } from "./timing.js";
import { createWorkload } from "./workload.js";

/** `gflops`, `gbps` and `share` are NaN if the amount of work depends on the contents of a tensor. */
export interface Measurement {
  /** The median time of one call. */
  ms: number;
  gflops: number;
  gbps: number;
  /** The larger of `gflops` over the f32 peak and `gbps` over the memory bandwidth. */
  share: number;
  /** Which of those two fractions `share` is. */
  limit: "arithmetic" | "memory";
}

const WARM_UP_MS = 50;
const MEASUREMENT_MS = 300;
/** The median of this many samples is robust to one outlier. */
const MIN_SAMPLE_COUNT = 3;

/** Measures `kernel(...args)`. It runs on copies of the written tensors, so `args` are not modified. */
export function bench(kernel: Kernel<never>, args: readonly Argument[]): Measurement {
  const { plan, createArguments } = createWorkload(kernel, args);
  const copiedArgs = createArguments() as never;
  const run = (): unknown => kernel(...copiedArgs);
  const { device } = plan.definition.backend;
  sampleTimings(run, WARM_UP_MS, 1, device);
  const ms = computeMedian(sampleTimings(run, MEASUREMENT_MS, MIN_SAMPLE_COUNT, device));

  const { read, written } = countBytesMoved(plan);
  const gflops = toGigaRate(countOperations(plan), ms);
  const gbps = toGigaRate(read + written, ms);
  const peaks = measureMachinePeaks(plan.definition.options);
  const arithmeticShare = gflops / peaks.gflops;
  const memoryShare = gbps / peaks.gbps;
  return {
    ms,
    gflops,
    gbps,
    share: Math.max(arithmeticShare, memoryShare),
    limit: arithmeticShare >= memoryShare ? "arithmetic" : "memory",
  };
}
