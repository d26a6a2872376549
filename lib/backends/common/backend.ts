// The interface that the CPU, CUDA and interpreter back ends implement.

import type { Program } from "../../ir/program.js";
import type {
  CpuDescription,
  NativeCode,
  NativeModule,
  NativeTask,
  TargetDescription,
} from "../../native/types.js";
import { type Directives, TARGET_KINDS } from "../../schedule/directives.js";
import type { Specialization } from "../../schedule/specialization.js";
import type { ScheduleDecision, ScheduleInput } from "../../schedule/types.js";

export type TargetName = keyof typeof TARGET_KINDS;

export const targetNames = Object.keys(TARGET_KINDS) as TargetName[];

export interface Backend {
  name: TargetName;
  /** The index of the GPU, for a GPU target. */
  device?: number;
  /** The processor, for a target that compiles to CPU code. */
  cpu?: CpuDescription;
  /** The stages that `kernel.ir` can print, in pipeline order. */
  stages: readonly string[];
  /** Identifies the properties of the target on which compiled code depends. */
  cacheKey: string;

  /** Returns what this machine lacks to run the target, as noun phrases. */
  getMissingFeatures(): string[];
  selectSchedule(
    input: ScheduleInput,
    directives: Directives,
    maxThreadCount: number,
  ): ScheduleDecision;
  /** Builds the `tile` stage. It is absent if the back end compiles nothing. */
  emit?(program: Program, specialization: Specialization): NativeModule;
  /** `compiled` is the object file or the PTX, or empty if the back end compiles nothing. */
  load(program: Program, specialization: Specialization, compiled: Buffer): NativeCode;
  /** Like `load`, on another thread. It is present if loading is slow, as when a driver compiles. */
  loadInBackground?(
    program: Program,
    specialization: Specialization,
    compiled: Buffer,
    onDone: () => void,
  ): NativeTask<NativeCode>;
}

/** Returns a string that differs between any two targets whose code may differ. */
export const computeTargetKey = ({ arch, os, cpu, features }: TargetDescription): string =>
  [arch, os, cpu, ...features].join();
