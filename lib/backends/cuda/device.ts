// Queries GPUs, and translates the errors of their driver.

import { native } from "../../native/addon.js";
import type { DeviceDescription, NativeError } from "../../native/types.js";
import { TargetError } from "../../support/errors.js";

/** An A100, whose instruction set all GPU code uses. Later GPUs may have less shared memory. */
export const BASELINE_DEVICE: DeviceDescription = {
  name: "sm_80",
  capability: 80,
  multiprocessorCount: 108,
  maxSharedBytes: 163 << 10,
};

/** A failure is not cached, since it may be transient. */
const descriptions = new Map<number, DeviceDescription>();

const formatCapability = ({ capability }: DeviceDescription): string =>
  (capability / 10).toFixed(1);

/** Returns a description of the GPU, or a noun phrase for what this machine lacks to use it. */
export function describeDevice(deviceIndex: number): DeviceDescription | string {
  const device = descriptions.get(deviceIndex) ?? native.describeDevice(deviceIndex);
  if (typeof device === "string") return device;
  descriptions.set(deviceIndex, device);
  if (device.capability >= BASELINE_DEVICE.capability) return device;
  return `a GPU of compute capability ${formatCapability(BASELINE_DEVICE)} or later (${device.name} has ${formatCapability(device)})`;
}

/** Runs `operation`, and rethrows a failure of the driver as a `TargetError`. */
export function wrapDriverErrors<T>(operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    const { code, message } = error as NativeError;
    throw code === "ERR_TILEJIT_DRIVER" ? new TargetError(message) : error;
  }
}

/** Like `wrapDriverErrors`, but if memory runs out, collects garbage and retries once if it can. */
export function runDeviceOperation<T>(operation: () => T): T {
  try {
    return wrapDriverErrors(operation);
  } catch (error) {
    if (!(error as NativeError).canRetry) throw error;
    native.collectDeviceMemory();
    return wrapDriverErrors(operation);
  }
}
