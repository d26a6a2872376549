// Maps target names to back ends.

import { TARGET_KINDS } from "../schedule/directives.js";
import { TargetError } from "../support/errors.js";
import { type Backend, type TargetName, targetNames } from "./common/backend.js";
import { createCpuBackend } from "./cpu/backend.js";
import { createCudaBackend } from "./cuda/backend.js";
import { createInterpreterCode } from "./interpreter/backend.js";

/** The interpreter runs the schedule that the host CPU would, so that both have the same tiles. */
function createInterpreterBackend(): Backend {
  const host = createCpuBackend("native");
  return {
    name: "interpreter",
    stages: [],
    cacheKey: host.cacheKey,
    getMissingFeatures: () => [],
    selectSchedule: host.selectSchedule,
    load: createInterpreterCode,
  };
}

/** `deviceIndex` selects the GPU of a GPU target. */
export function createBackend(name: TargetName, deviceIndex = 0): Backend {
  if (name === "interpreter") return createInterpreterBackend();
  return TARGET_KINDS[name] === "gpu"
    ? createCudaBackend(name, deviceIndex)
    : createCpuBackend(name);
}

/** Throws a `TargetError` unless this machine can run the code of `backend`. */
export function checkRunnable(backend: Backend): void {
  const missingFeatures = backend.getMissingFeatures();
  if (missingFeatures.length === 0) return;
  throw new TargetError(
    `this machine cannot run code for ${backend.name}: it lacks ${missingFeatures.join(", ")}. It can run ${targets().join(", ")}`,
  );
}

/** Returns the names of the targets that this machine can run. */
export function targets(): TargetName[] {
  return targetNames.filter((name) => createBackend(name).getMissingFeatures().length === 0);
}
