// The back end for the CPU targets.

import { emitModule, getKernelSymbol } from "../../codegen/kernel.js";
import { native } from "../../native/addon.js";
import type { CpuDescription } from "../../native/types.js";
import { selectCpuSchedule } from "../../schedule/cpu/cost-model.js";
import { type Backend, computeTargetKey, type TargetName } from "../common/backend.js";

const descriptions = new Map<TargetName, CpuDescription>();

export const describeCpu = (name: TargetName): CpuDescription =>
  descriptions.getOrInsertComputed(name, () => native.describeTarget(name) as CpuDescription);

export function createCpuBackend(name: TargetName): Backend {
  const cpu = describeCpu(name);
  return {
    name,
    cpu,
    stages: cpu.stages,
    cacheKey: computeTargetKey(cpu),
    getMissingFeatures: () => cpu.missingFeatures,
    selectSchedule: (input, directives, maxThreadCount) =>
      selectCpuSchedule(input, directives, cpu, maxThreadCount),
    emit: (program, specialization) => emitModule(program, specialization, name),
    load: (program, _specialization, objectFile) =>
      new native.CpuCode(objectFile, getKernelSymbol(program)),
  };
}
