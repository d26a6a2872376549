// Tensors that stay in GPU memory between calls.

import { describeDevice, runDeviceOperation } from "../backends/cuda/device.js";
import { type DType, dtypes, getElementSize, type TypedArray } from "../ir/dtype.js";
import { allocateAligned, viewAsBytes } from "../memory/allocation.js";
import { countElements } from "../memory/layout.js";
import { deviceOperands } from "../memory/operands.js";
import { createNdarray, type Tensor } from "../memory/strided-view.js";
import { native } from "../native/addon.js";
import type { NativeDeviceMemory } from "../native/types.js";
import { TargetError } from "../support/errors.js";
import { drainQueue } from "./queue.js";

/** A contiguous, row-major tensor in GPU memory, from `toDevice` or from a kernel's result. */
export class DeviceTensor<T extends DType = DType> {
  readonly shape: readonly number[];
  readonly #memory: NativeDeviceMemory;

  /**
   * The tensor starts as a copy of `contents.data`, or else as zeros. If `contents.isFlat`, a call
   * infers its shape from its length, as for a typed array.
   */
  constructor(
    shape: readonly number[],
    readonly dtype: T,
    /** The 0-based index of the GPU. */
    readonly device: number,
    contents?: { data: TypedArray; isFlat: boolean },
  ) {
    const description = describeDevice(device);
    if (typeof description === "string")
      throw new TargetError(`cannot allocate a tensor on a GPU: this machine lacks ${description}`);
    const length = countElements(shape);
    const bytes = contents && viewAsBytes(contents.data);
    this.shape = Object.freeze([...shape]);
    this.#memory = runDeviceOperation(
      () => new native.DeviceMemory(device, length * getElementSize(dtype), bytes),
    );
    deviceOperands.set(this, {
      memory: this.#memory,
      device,
      arrayClassName: dtypes[dtype].array.name,
      declaredDType: dtype,
      length,
      shape: contents?.isFlat ? undefined : this.shape,
    });
    Object.freeze(this);
  }

  /** Waits for all earlier calls, and returns a copy in host memory. */
  toHost(): Tensor<T> {
    drainQueue();
    if (!this.#memory.getAddress()) throw new TypeError("this DeviceTensor is disposed");
    const data = allocateAligned(this.dtype, countElements(this.shape));
    runDeviceOperation(() => this.#memory.copyTo(viewAsBytes(data)));
    return createNdarray(data, this.shape, this.dtype);
  }

  /** Frees the memory without waiting for garbage collection. */
  dispose(): void {
    this.#memory.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Returns a host copy of `value` if it is a `DeviceTensor`, and otherwise `value` itself. */
export const moveToHost = <T>(value: T | DeviceTensor): T | Tensor =>
  value instanceof DeviceTensor ? value.toHost() : value;
