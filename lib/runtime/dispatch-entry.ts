// An entry of the dispatch cache: all that is derived from one dispatch key, computed on a miss.

import { checkRunnable } from "../backends/registry.js";
import type { TypedArray } from "../ir/dtype.js";
import { getTensorParameters, type Tensor } from "../ir/program.js";
import { allocateAligned } from "../memory/allocation.js";
import { countElements } from "../memory/layout.js";
import { consumeOperand, deviceOperands, type Operand } from "../memory/operands.js";
import { createNdarray } from "../memory/strided-view.js";
import { native } from "../native/addon.js";
import type { LaunchStatus } from "../native/types.js";
import { inferCallSignature } from "./call-signature.js";
import { PreparedCall } from "./call.js";
import type { KernelDefinition } from "./definition.js";
import { DeviceTensor } from "./device-tensor.js";
import type { FastPath, Guard } from "./fast-path.js";
import { LaunchPlan } from "./plan.js";

/** The distance between the placeholder addresses of distinct arrays. No array is this large. */
const PLACEHOLDER_SPACING_BYTES = 2 ** 45;
/** The number of address patterns that an entry caches for arguments whose memory overlaps. */
const MAX_OVERLAPPING_CALLS = 16;

/** How the dispatcher treats one parameter of a kernel. */
export interface ParameterInfo {
  name: string;
  isTensor: boolean;
  isOptional: boolean;
  /** True for a scalar whose value is part of the dispatch key. */
  isInKey: boolean;
}

interface OmittedOutput {
  tensor: Tensor;
  parameterIndex: number;
  /** The index among the tensor parameters. */
  tensorIndex: number;
}

/** Returns the GPU that stores some of `operands`, if any. It must be the one that the kernel runs on. */
function findOperandDevice(
  { name: kernelName, backend }: KernelDefinition,
  operands: ReadonlyMap<string, Operand>,
): number | undefined {
  const residentOperands = [...operands].filter(([, { device }]) => device !== undefined);
  for (const [name, { device }] of residentOperands) {
    if (device === backend.device) continue;
    const processor = backend.device === undefined ? "the CPU" : `GPU ${backend.device}`;
    throw new TypeError(
      `${name} is on GPU ${device}, but ${kernelName} runs on ${processor}; call its toHost()`,
    );
  }
  return residentOperands.length > 0 ? backend.device : undefined;
}

/** Decodes and validates `key`, which `Dispatcher.resolve` built. Returns one guard per parameter. */
function decodeDispatchKey(key: readonly unknown[], parameters: readonly ParameterInfo[]): Guard[] {
  const items = [...key];
  return parameters.map(({ name, isTensor, isInKey }): Guard => {
    if (!isTensor) return isInKey ? { kind: "scalar", value: items.shift() } : { kind: "none" };
    if (items[0] === undefined) {
      items.shift();
      return { kind: "none" };
    }
    const operand = consumeOperand(items, name);
    return { kind: "tensor", operand, aliasedTensorIndex: items.shift() as number };
  });
}

export class DispatchEntry {
  /** What `key` says about each parameter. */
  readonly guards: readonly Guard[];
  /** Assumes that tensors overlap only if they have the same typed array. */
  readonly call: PreparedCall;
  readonly omittedOutputs: readonly OmittedOutput[];
  /** The GPU on which omitted outputs are allocated. Without one, they are in host memory. */
  private readonly outputDevice?: number;
  /** The calls for arrays that turned out to overlap, by the distances between their addresses. */
  private readonly overlappingCalls = new Map<string, PreparedCall>();
  /** The dispatcher maintains these two. */
  synchronousCallCount = 0;
  fastPath?: FastPath;

  /** Throws if the arguments that `key` describes are invalid, or if the target cannot run here. */
  constructor(
    readonly key: readonly unknown[],
    definition: KernelDefinition,
    parameters: readonly ParameterInfo[],
  ) {
    this.guards = decodeDispatchKey(key, parameters);
    const operands = new Map<string, Operand>();
    const scalars = new Map<string, unknown>();
    const addresses: number[] = [];
    for (const [index, { name, isTensor }] of parameters.entries()) {
      const guard = this.guards[index];
      if (guard.kind === "scalar") scalars.set(name, guard.value);
      if (guard.kind === "tensor") operands.set(name, guard.operand);
      if (!isTensor) continue;
      const arrayIndex = guard.kind === "tensor" ? guard.aliasedTensorIndex : addresses.length;
      addresses.push(arrayIndex * PLACEHOLDER_SPACING_BYTES);
    }

    const plan = new LaunchPlan(definition, inferCallSignature(definition, operands, scalars));
    plan.validate();
    checkRunnable(definition.backend);
    this.call = new PreparedCall(plan, addresses, true);
    this.outputDevice = findOperandDevice(definition, operands);
    this.omittedOutputs = getTensorParameters(plan.program)
      .map((tensor, tensorIndex) => ({
        tensor,
        tensorIndex,
        parameterIndex: plan.program.parameters.indexOf(tensor),
      }))
      .filter(({ tensor }) => !operands.has(tensor.name));
  }

  /** Stores a new tensor for each omitted output in `args`, and its data in `arrays`. */
  allocateOutputs(args: unknown[], arrays: TypedArray[]): void {
    for (const { tensor, parameterIndex, tensorIndex } of this.omittedOutputs) {
      const { shape } = this.call.plan.getLayout(tensor);
      if (this.outputDevice === undefined) {
        arrays[tensorIndex] = allocateAligned(tensor.dtype, countElements(shape), tensor.name);
        args[parameterIndex] = createNdarray(arrays[tensorIndex], shape, tensor.dtype);
      } else {
        const output = new DeviceTensor(shape, tensor.dtype, this.outputDevice);
        arrays[tensorIndex] = deviceOperands.get(output)?.memory as never;
        args[parameterIndex] = output;
      }
    }
  }

  /**
   * Returns the call to launch instead, if `status` says that `call` did not start because `arrays`
   * overlap or because its code was unloaded. Returns undefined for any other status.
   */
  getRetryCall(
    call: PreparedCall,
    status: LaunchStatus,
    arrays: readonly TypedArray[],
  ): PreparedCall | undefined {
    if (status.outcome === "overlap") return this.getOverlappingCall(arrays);
    if (status.outcome !== "disposed") return undefined;
    call.unlink();
    return call;
  }

  unload(): void {
    for (const call of [this.call, ...this.overlappingCalls.values()]) call.code.unload();
  }

  private getOverlappingCall(arrays: readonly TypedArray[]): PreparedCall {
    const { overlappingCalls } = this;
    const addresses = arrays.map((array) =>
      array instanceof native.DeviceMemory ? array.getAddress() : native.getDataAddress(array),
    );
    const distances = addresses.map((address) => address - addresses[0]).join();
    return overlappingCalls.getOrInsertComputed(distances, () => {
      if (overlappingCalls.size >= MAX_OVERLAPPING_CALLS) overlappingCalls.clear();
      return new PreparedCall(this.call.plan, addresses, false);
    });
  }
}
