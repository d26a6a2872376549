// A call that `bench` and `autotune` can repeat without modifying the caller's tensors.

import { createTypedArray, type DType } from "../ir/dtype.js";
import { bufferDTypes, getOperandDType, readOperand } from "../memory/operands.js";
import { DeviceTensor } from "../runtime/device-tensor.js";
import type { LaunchPlan } from "../runtime/plan.js";
import { throwInvalidValue } from "../support/validation.js";
import { type Argument, getDispatcher, type Kernel } from "./kernel.js";
import { toDevice } from "./tensor.js";

export interface Workload {
  plan: LaunchPlan;
  /** The arguments that the kernel writes. */
  outputs: { argumentIndex: number; dtype: DType }[];
  /** Returns the arguments, with no output omitted and with a new copy of each written tensor. */
  createArguments(): Argument[];
}

/** Copies a tensor into new memory on the same device, and preserves its layout. */
function cloneTensor(source: Argument, name: string): Argument {
  if (source instanceof DeviceTensor)
    return toDevice(source.toHost(), { device: source.device, dtype: source.dtype });
  const { data, operand } = readOperand(source, name);
  const { layout, declaredDType } = operand;
  const copy = createTypedArray(getOperandDType(operand) ?? "u16", data.length);
  if (declaredDType) bufferDTypes.set(copy.buffer, declaredDType);
  copy.set(data as never);
  if (!layout) return copy;
  return { data: copy, shape: layout.shape, stride: layout.strides, offset: layout.offset };
}

/** Validates `args` as a call of `kernel` does, without running it. */
export function createWorkload(kernel: Kernel<never>, args: readonly Argument[]): Workload {
  if (!Array.isArray(args)) throwInvalidValue("args", "an array", args);
  const dispatcher = getDispatcher(kernel);
  const frame = dispatcher.createFrame(args);
  const { plan } = dispatcher.resolve(frame).call;
  const parameters = dispatcher.parameterIndices.map((index) => {
    const parameter = plan.program.parameters[index];
    const isWritten = parameter.kind === "tensor" && parameter.mode !== "in";
    return { ...parameter, isWritten, argument: frame.args[index] as Argument };
  });
  return {
    plan,
    outputs: parameters.flatMap(({ isWritten, dtype }, argumentIndex) =>
      isWritten ? [{ argumentIndex, dtype }] : [],
    ),
    createArguments: () =>
      parameters.map(({ isWritten, argument, name }) =>
        isWritten ? cloneTensor(argument, name) : argument,
      ),
  };
}
