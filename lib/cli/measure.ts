// Runs `bench` and `autotune` for the command line and the REPL, and formats their results.

import { Presets, SingleBar } from "cli-progress";
import { autotune, type Progress, type TuneOptions } from "../api/autotune.js";
import type { Measurement } from "../api/bench.js";
import { type Argument, getDispatcher, type Kernel } from "../api/kernel.js";
import { formatSchedule } from "../schedule/directives.js";
import { formatTime } from "../support/units.js";

export function formatMeasurement({ ms, gflops, gbps, share, limit }: Measurement): string {
  if (Number.isNaN(share)) return `${formatTime(ms)}; the amount of work depends on the data`;
  const peak = limit === "arithmetic" ? "the f32 peak" : "the memory bandwidth";
  const note = limit === "memory" && share > 1 ? " (the data is in a cache)" : "";
  const rates = `${gflops.toFixed(1)} GFLOP/s, ${gbps.toFixed(1)} GB/s`;
  return `${formatTime(ms)}, ${rates}: ${Math.round(100 * share)}% of ${peak}${note}`;
}

/** Returns the source of the best `schedule` declaration, under a comment that gives its timing. */
export async function tuneWithProgressBar(
  kernel: Kernel,
  args: Argument[],
  options: TuneOptions,
): Promise<string> {
  const format = "{bar} {percentage}%  {trials} schedules, best {best}";
  const bar = new SingleBar(
    { format, clearOnComplete: true, linewrap: true },
    Presets.shades_classic,
  );
  let lastProgress: Progress | undefined;
  const onProgress = (progress: Progress): void => {
    const { fraction, trials, bestMs } = (lastProgress = progress);
    bar.update(Math.floor(100 * fraction), { trials, best: formatTime(bestMs) });
  };
  bar.start(100, 0, { trials: 0, best: "..." });
  try {
    const { schedule } = await autotune(kernel, args, { ...options, onProgress });
    const { trials = 0, bestMs = 0, defaultMs = 0 } = lastProgress ?? {};
    const comment = `// The best of ${trials} schedules takes ${formatTime(bestMs)}; the default takes ${formatTime(defaultMs)}.`;
    const target = getDispatcher(kernel).definition.backend.name;
    return `${comment}\n${formatSchedule(kernel.name, target, schedule)}`;
  } finally {
    bar.stop();
  }
}
