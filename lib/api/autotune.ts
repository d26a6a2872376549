// Searches for a faster schedule by first-improvement hill climbing from the default schedule.

import { setImmediate } from "node:timers/promises";
import { type DType, isFloat, readElement } from "../ir/dtype.js";
import { viewAsBytes } from "../memory/allocation.js";
import { readOperand } from "../memory/operands.js";
import { moveToHost } from "../runtime/device-tensor.js";
import { checkOptions } from "../runtime/options.js";
import type { LaunchPlan } from "../runtime/plan.js";
import type { Schedule } from "../schedule/directives.js";
import { CompileError } from "../support/errors.js";
import { checkOptionNames } from "../support/validation.js";
import type { Argument, Kernel } from "./kernel.js";
import { generateNeighborSchedules } from "./search-space.js";
import { computeMedian, sampleTimings } from "./timing.js";
import { createWorkload, type Workload } from "./workload.js";

/** One evaluated schedule. It has either `ms` or `dropped`. */
export interface Trial {
  schedule: Schedule;
  /** The median time of one call. */
  ms?: number;
  /** The reason why the schedule was rejected. */
  dropped?: string;
}

export interface Progress {
  /** The elapsed fraction of the time budget, from 0 to 1. */
  fraction: number;
  /** The number of schedules evaluated so far. */
  trials: number;
  bestMs: number;
  defaultMs: number;
}

export interface TuneOptions {
  /** The time budget. The default is 10 seconds. */
  budgetMs?: number;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export interface Tuned<K> {
  kernel: K;
  schedule: Schedule;
  /** In order of evaluation. The first is the default schedule. */
  trials: Trial[];
}

interface Candidate {
  kernel: Kernel;
  trial: Trial & { ms: number };
}

const DEFAULT_BUDGET_MS = 10_000;
/** The longest delay that a timer supports. */
const MAX_BUDGET_MS = 2 ** 31 - 1;
/** A candidate must have this speedup in each of `COMPARISON_ROUNDS`, which rules out most noise. */
const MIN_SPEEDUP = 1.02;
const COMPARISON_ROUNDS = 2;
/** The duration of one timing of one candidate. */
const SAMPLE_WINDOW_MS = 12;
/** A candidate times out if compiling and validating it takes this fraction of the remaining time. */
const TRIAL_TIMEOUT_FRACTION = 1 / 4;

/** The accepted error relative to the largest element, since a schedule may reassociate sums. */
const RELATIVE_TOLERANCES: Partial<Record<DType, number>> = {
  f16: 2e-2,
  bf16: 2e-2,
  f32: 1e-4,
  f64: 1e-11,
};

/** Compares two tensors of the same layout. Integers must be equal. */
function areResultsClose(expectedResult: Argument, actualResult: Argument, dtype: DType): boolean {
  const [expected, actual] = [expectedResult, actualResult].map(
    (result) => readOperand(moveToHost(result), "a result").data,
  );
  if (Buffer.compare(viewAsBytes(expected), viewAsBytes(actual)) === 0) return true;
  if (!isFloat(dtype)) return false;
  let maxMagnitude = 0;
  let maxError = 0;
  for (let index = 0; index < expected.length; index++) {
    const expectedValue = Number(readElement(expected, index, dtype));
    const actualValue = Number(readElement(actual, index, dtype));
    if (Number.isFinite(expectedValue))
      maxMagnitude = Math.max(maxMagnitude, Math.abs(expectedValue));
    if (!Object.is(expectedValue, actualValue))
      maxError = Math.max(maxError, Math.abs(expectedValue - actualValue));
  }
  return maxError <= maxMagnitude * (RELATIVE_TOLERANCES[dtype] ?? 0);
}

/** Returns the schedule that the cost model selects without any directives. */
function selectDefaultSchedule(plan: LaunchPlan): Schedule {
  const { backend, maxThreads, directives } = plan.definition;
  const { schedule } = backend.selectSchedule(plan, {}, maxThreads);
  // Directives merge by name, so an `unroll` of the kernel's own must be overridden explicitly.
  const resets = Object.keys(directives.unroll ?? {}).map((name) => [name, 1] as const);
  return { ...schedule, unroll: { ...Object.fromEntries(resets), ...schedule.unroll } };
}

/** Validates and times schedules within a time budget, which starts at its construction. */
class Evaluator {
  readonly trials: Trial[] = [];
  private readonly visitedSchedules = new Set<string>();
  private readonly startMs = performance.now();
  private maxTrialMs = 0;
  /** After `computeReference`, these contain the results of the kernel's own schedule. */
  private readonly referenceArgs: Argument[];
  private readonly timingArgs: Argument[];

  constructor(
    private readonly kernel: Kernel,
    private readonly workload: Workload,
    private readonly budgetMs: number,
    private readonly signal?: AbortSignal,
  ) {
    this.referenceArgs = workload.createArguments();
    this.timingArgs = workload.createArguments();
  }

  get elapsedFraction(): number {
    return Math.min(1, (performance.now() - this.startMs) / this.budgetMs);
  }

  /** True if the budget allows the slowest trial so far twice: to evaluate, and then to compare. */
  get hasTimeForTrial(): boolean {
    return this.remainingMs > 2 * this.maxTrialMs;
  }

  private get remainingMs(): number {
    return this.budgetMs * (1 - this.elapsedFraction);
  }

  async computeReference(): Promise<void> {
    await this.kernel.with({ signal: this.signal }).async(...this.referenceArgs);
  }

  /**
   * Records a trial of `schedule`. Returns undefined if it has been evaluated before, or if it fails,
   * changes the result or times out. It has no timeout if `isRequired`.
   */
  async evaluate(schedule: Schedule, { isRequired = false } = {}): Promise<Candidate | undefined> {
    const key = JSON.stringify(schedule);
    if (this.visitedSchedules.has(key)) return undefined;
    this.visitedSchedules.add(key);
    const startMs = performance.now();
    const trial: Trial = { schedule };
    this.trials.push(trial);
    try {
      if (await this.matchesReference(schedule, isRequired)) {
        const kernel = this.kernel.with({ schedule });
        return { kernel, trial: Object.assign(trial, { ms: this.measureTime(kernel) }) };
      }
      trial.dropped = "its result differs";
    } catch (error) {
      this.signal?.throwIfAborted();
      if (error instanceof DOMException) trial.dropped = "it timed out";
      else if (error instanceof CompileError || error instanceof RangeError)
        [trial.dropped] = error.message.split("\n");
      else throw error;
    } finally {
      this.maxTrialMs = Math.max(this.maxTrialMs, performance.now() - startMs);
    }
    return undefined;
  }

  /** Times the two in interleaved runs, because the machine's speed drifts, and updates their trials. */
  async isFasterThan(candidate: Candidate, best: Candidate): Promise<boolean> {
    for (let round = 0; round < COMPARISON_ROUNDS; round++) {
      await setImmediate();
      best.trial.ms = this.measureTime(best.kernel);
      if (round > 0) candidate.trial.ms = this.measureTime(candidate.kernel);
      if (candidate.trial.ms * MIN_SPEEDUP >= best.trial.ms) return false;
    }
    return true;
  }

  /** Compiles and runs `schedule` in the background, where a signal can cancel it. */
  private async matchesReference(schedule: Schedule, isRequired: boolean): Promise<boolean> {
    const signals = this.signal ? [this.signal] : [];
    if (!isRequired)
      signals.push(AbortSignal.timeout(Math.ceil(this.remainingMs * TRIAL_TIMEOUT_FRACTION)));
    const args = this.workload.createArguments();
    await this.kernel.with({ schedule, signal: AbortSignal.any(signals) }).async(...args);
    return this.workload.outputs.every(({ argumentIndex, dtype }) =>
      areResultsClose(this.referenceArgs[argumentIndex], args[argumentIndex], dtype),
    );
  }

  private measureTime(kernel: Kernel): number {
    const { device } = this.workload.plan.definition.backend;
    const run = (): unknown => kernel(...this.timingArgs);
    return computeMedian(sampleTimings(run, SAMPLE_WINDOW_MS, 1, device));
  }
}

/** Returns the first neighbor of `best` that is faster, if the budget allows one to be found. */
async function findFasterNeighbor(
  evaluator: Evaluator,
  best: Candidate,
  plan: LaunchPlan,
  beforeTrial: () => void,
): Promise<Candidate | undefined> {
  for (const schedule of generateNeighborSchedules(best.trial.schedule, plan)) {
    beforeTrial();
    if (!evaluator.hasTimeForTrial) break;
    const candidate = await evaluator.evaluate(schedule);
    if (candidate && (await evaluator.isFasterThan(candidate, best))) return candidate;
  }
  return undefined;
}

/** Tunes `kernel(...args)`. It runs on copies of the written tensors, so `args` are not modified. */
export async function autotune<K extends Kernel<never>>(
  kernel: K,
  args: readonly Argument[],
  options: TuneOptions = {},
): Promise<Tuned<K>> {
  checkOptionNames(options, ["budgetMs", "onProgress", "signal"]);
  const { budgetMs = DEFAULT_BUDGET_MS, onProgress } = options;
  const { signal } = checkOptions({ signal: options.signal });
  if (!(budgetMs > 0 && budgetMs <= MAX_BUDGET_MS))
    throw new RangeError(`budgetMs must be a positive number below 2 ** 31, not ${budgetMs}`);
  const workload = createWorkload(kernel, args);
  const { plan } = workload;
  const evaluator = new Evaluator(kernel as unknown as Kernel, workload, budgetMs, signal);
  await evaluator.computeReference();

  const byDefault = await evaluator.evaluate(selectDefaultSchedule(plan), { isRequired: true });
  const initial = await evaluator.evaluate(structuredClone(plan.decision.schedule), {
    isRequired: !byDefault,
  });
  const baseline = byDefault ?? initial;
  if (!baseline)
    throw new RangeError(
      `${kernel.name} returns different results from call to call, so its schedules cannot be compared`,
    );
  let best = baseline;
  if (initial && initial !== baseline && (await evaluator.isFasterThan(initial, baseline)))
    best = initial;

  const reportProgress = (fraction = evaluator.elapsedFraction): void =>
    onProgress?.({
      fraction,
      trials: evaluator.trials.length,
      bestMs: best.trial.ms,
      defaultMs: baseline.trial.ms,
    });
  for (;;) {
    const neighbor = await findFasterNeighbor(evaluator, best, plan, reportProgress);
    if (!neighbor) break;
    best = neighbor;
  }
  // A chain of small wins can be noise, so the result must also beat the baseline directly.
  if (best !== baseline && !(await evaluator.isFasterThan(best, baseline))) best = baseline;
  reportProgress(1);
  return {
    kernel: best.kernel as unknown as K,
    schedule: best.trial.schedule,
    trials: evaluator.trials,
  };
}
