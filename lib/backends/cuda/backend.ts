// The back end for NVIDIA GPUs.

import { computeArgumentLayout, SLOT_BYTES } from "../../codegen/abi.js";
import { emitModule } from "../../codegen/kernel.js";
import { getElementSize } from "../../ir/dtype.js";
import type { Program } from "../../ir/program.js";
import { native } from "../../native/addon.js";
import type {
  DeviceDescription,
  GpuDescription,
  NativeCode,
  NativeDeviceCode,
} from "../../native/types.js";
import { selectGpuSchedule } from "../../schedule/gpu/cost-model.js";
import type { Specialization } from "../../schedule/specialization.js";
import { type Backend, computeTargetKey, type TargetName } from "../common/backend.js";
import { BASELINE_DEVICE, describeDevice, runDeviceOperation, wrapDriverErrors } from "./device.js";

/** The limit of cuLaunchKernel on the total size of a device kernel's parameters. */
const MAX_PARAMETER_BYTES = 4096;

function checkArgumentCount(
  target: GpuDescription,
  program: Program,
  specialization: Specialization,
): void {
  const { slotCount } = computeArgumentLayout(program, specialization);
  const maxSlotCount = MAX_PARAMETER_BYTES / SLOT_BYTES - target.implicitParameterCount;
  if (slotCount <= maxSlotCount) return;
  throw program.source.createError(
    program.span,
    `${program.name} passes ${slotCount} values to the GPU, and the limit is ${maxSlotCount}: one for each scalar, size, block size and tensor, and two for each dimension of a tensor`,
    "stack tensors of the same shape into one, or split the kernel",
  );
}

/** Adapts the loaded `code` to the interface that all back ends share. */
function wrapDeviceCode(
  code: NativeDeviceCode,
  program: Program,
  specialization: Specialization,
): NativeCode {
  const { tensors } = computeArgumentLayout(program, specialization);
  return {
    prepareCall(slots, bindings, _threadCount, shouldCheckOverlap) {
      const deviceBindings = tensors.map(({ parameter, rank, shapeSlot, stridesSlot }, index) => ({
        ...bindings[index],
        rank,
        shapeSlot,
        stridesSlot,
        elementBytes: getElementSize(parameter.dtype),
      }));
      const call = code.prepareCall(deviceBindings, shouldCheckOverlap);
      return {
        run: (...arrays) => runDeviceOperation(() => code.run(call, slots, ...arrays)),
        start(arrays, onDone) {
          const result = code.start(call, slots, arrays, onDone);
          if ("outcome" in result) return result;
          return { ...result, wait: () => wrapDriverErrors(() => result.wait()) };
        },
      };
    },
    dispose: () => code.dispose(),
  };
}

/**
 * Returns the GPU that the schedule is selected for. For "cuda" that is the GPU that is present, if
 * any. Otherwise it is the baseline, limited to the shared memory of the GPU that is present.
 */
function getScheduledDevice(name: TargetName, deviceIndex: number): DeviceDescription {
  const device = describeDevice(deviceIndex);
  if (typeof device === "string") return BASELINE_DEVICE;
  if (name === "cuda") return device;
  return device.maxSharedBytes < BASELINE_DEVICE.maxSharedBytes
    ? { ...device, multiprocessorCount: BASELINE_DEVICE.multiprocessorCount }
    : BASELINE_DEVICE;
}

/** Every GPU target compiles to PTX for the baseline device. They differ only in their schedules. */
export function createCudaBackend(name: TargetName, deviceIndex: number): Backend {
  const target = native.describeTarget(BASELINE_DEVICE.name) as GpuDescription;
  return {
    name,
    device: deviceIndex,
    stages: target.stages,
    cacheKey: computeTargetKey(target),
    getMissingFeatures() {
      const device = describeDevice(deviceIndex);
      return typeof device === "string" ? [device] : [];
    },
    selectSchedule: (input, directives) =>
      selectGpuSchedule(input, directives, getScheduledDevice(name, deviceIndex)),
    emit(program, specialization) {
      checkArgumentCount(target, program, specialization);
      return emitModule(program, specialization, BASELINE_DEVICE.name);
    },
    load(program, specialization, ptx) {
      const code = new native.DeviceCode();
      runDeviceOperation(() => code.load(deviceIndex, ptx));
      return wrapDeviceCode(code, program, specialization);
    },
    loadInBackground(program, specialization, ptx, onDone) {
      const code = new native.DeviceCode();
      const task = wrapDriverErrors(() => code.loadInBackground(deviceIndex, ptx, onDone));
      return {
        ...task,
        wait() {
          wrapDriverErrors(() => task.wait());
          return wrapDeviceCode(code, program, specialization);
        },
      };
    },
  };
}
