// Measures the duration of calls that take anything from nanoseconds to seconds.

import { native } from "../native/addon.js";

/** Short calls are batched until a sample takes this long, so that the clock's overhead is negligible. */
const MIN_SAMPLE_MS = 0.2;

export function computeMedian(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Returns samples of the milliseconds that one call of `run` takes. It samples for about `budgetMs`,
 * and at least `minSampleCount` times. A sample includes the work that it queued on the GPU `device`.
 */
export function sampleTimings(
  run: () => unknown,
  budgetMs: number,
  minSampleCount = 3,
  device?: number,
): number[] {
  const samples: number[] = [];
  const deadline = performance.now() + budgetMs;
  let batchSize = 1;
  while (samples.length < minSampleCount || performance.now() < deadline) {
    const start = performance.now();
    for (let iteration = 0; iteration < batchSize; iteration++) run();
    if (device !== undefined) native.synchronize(device);
    const elapsedMs = performance.now() - start;
    if (elapsedMs < MIN_SAMPLE_MS) batchSize *= 2;
    else samples.push(elapsedMs / batchSize);
  }
  return samples;
}
