// A prepared call: a launch plan with its aliasing resolved, its argument slots filled, and its code.

import { isSafeInPlace } from "../analysis/in-place.js";
import { runDeviceOperation } from "../backends/cuda/device.js";
import {
  type ArgumentLayout,
  computeArgumentLayout,
  SLOT_BYTES,
  type TensorArgument,
} from "../codegen/abi.js";
import { createTypedArray, getElementSize, type TypedArray, writeElement } from "../ir/dtype.js";
import { formatShape } from "../ir/polynomial.js";
import { getTensorParameters, type ScalarParameter, type Tensor } from "../ir/program.js";
import { copyOffsetRange } from "../memory/allocation.js";
import { countElements, getOffsetRange } from "../memory/layout.js";
import {
  getByteRange,
  isSameView,
  mayOverlap,
  mayOverlapItself,
  type MemoryRegion,
} from "../memory/overlap.js";
import { native } from "../native/addon.js";
import type { BufferBinding, NativeCall, NativeCode } from "../native/types.js";
import { checkScalarArgument } from "./call-signature.js";
import { CodeHandle } from "./code-cache.js";
import type { LaunchPlan } from "./plan.js";

/** How the inputs that overlap an output preserve the semantics of reading every input first. */
interface OverlapResolution {
  /** Maps each input that can be updated in place to the output that shares its memory. */
  aliases: Record<string, string>;
  /** The inputs that must be copied before each launch. */
  copiedInputs: Set<Tensor>;
}

interface ScalarWriter {
  parameterIndex: number;
  isRequired: boolean;
  /** Validates the argument, and stores it in its slot. */
  write: (argument: unknown) => void;
}

/** Specifies where one of the arrays that the code takes comes from. */
interface ArraySource {
  /** An index among the tensor parameters. */
  tensorIndex: number;
  /** Present if the code takes a copy of that tensor's array. */
  copy?: (data: TypedArray) => TypedArray;
}

/** Throws a `RangeError` if an output may overlap itself or another output. */
function resolveOverlaps(plan: LaunchPlan, addresses: readonly number[]): OverlapResolution {
  const views = getTensorParameters(plan.program).map((tensor, index) => {
    const region: MemoryRegion = {
      ...plan.getLayout(tensor),
      address: addresses[index],
      elementBytes: getElementSize(tensor.dtype),
    };
    const [begin, end] = getByteRange(region);
    return { tensor, region, begin, end };
  });
  const outputs = views.filter(({ tensor }) => tensor.mode !== "in");
  const aliases: [input: string, output: string][] = [];
  const copiedInputs = new Set<Tensor>();
  for (const { tensor, region, begin, end } of views) {
    const isWritten = tensor.mode !== "in";
    if (isWritten && mayOverlapItself(region))
      throw new RangeError(
        `${tensor.name} is written, but its elements may overlap: it has shape ${formatShape(region.shape)} and strides ${formatShape(region.strides)}`,
      );
    const output = outputs
      .filter((other) => other.tensor !== tensor && begin < other.end && other.begin < end)
      .find((other) => mayOverlap(region, other.region));
    if (!output) continue;
    if (isWritten)
      throw new RangeError(
        `${tensor.name} and ${output.tensor.name} are both written, and may overlap; pass disjoint memory`,
      );
    if (isSameView(region, output.region) && isSafeInPlace(plan.program, tensor, output.tensor))
      aliases.push([tensor.name, output.tensor.name]);
    else copiedInputs.add(tensor);
  }
  return { aliases: Object.fromEntries(aliases), copiedInputs };
}

/** Copies the part of `data` that `tensor` spans, on the host or on the GPU that stores it. */
function copyInput(plan: LaunchPlan, tensor: Tensor, data: TypedArray): TypedArray {
  const layout = plan.getLayout(tensor);
  if (!(data instanceof native.DeviceMemory))
    return copyOffsetRange(data, tensor.dtype, layout, tensor.name);
  const { device = 0 } = plan.definition.backend;
  const byteLength = countElements(layout.shape) * getElementSize(tensor.dtype);
  return runDeviceOperation(() => new native.DeviceMemory(device, byteLength, data)) as never;
}

/** Returns the argument slots. Those of the scalars and the addresses are filled in on each launch. */
function createSlots(plan: LaunchPlan, argumentLayout: ArgumentLayout): BigInt64Array {
  const { tensors, sizes, tileSizes, slotCount } = argumentLayout;
  const slots = new BigInt64Array(slotCount);
  for (const { parameter, shapeSlot, stridesSlot } of tensors) {
    const { shape, strides } = plan.getLayout(parameter);
    slots.set(shape.map(BigInt), shapeSlot);
    slots.set(strides.map(BigInt), stridesSlot);
  }
  for (const { name, slot } of sizes) slots[slot] = BigInt(plan.signature.values.get(name) ?? 0);
  for (const { name, slot } of tileSizes) slots[slot] = BigInt(plan.decision.schedule.tile[name]);
  return slots;
}

/** If `isCopied`, the array that the code takes is a result of `copyInput`. */
function createBufferBinding(
  plan: LaunchPlan,
  { parameter, addressSlot }: TensorArgument,
  isCopied: boolean,
): BufferBinding {
  const layout = plan.getLayout(parameter);
  const [min, max] = getOffsetRange(layout);
  const offset = isCopied ? -min : layout.offset;
  const elementSize = getElementSize(parameter.dtype);
  return {
    addressSlot,
    byteOffset: offset * elementSize,
    beginByte: min * elementSize,
    endByte: (max + 1) * elementSize,
    minLength: offset + max + 1,
    isWritten: parameter.mode !== "in",
  };
}

/** The returned function allocates nothing for f32 and f64, or for integers that fit in 32 bits. */
function createScalarWriter(
  parameter: ScalarParameter,
  slots: BigInt64Array,
  slot: number,
): ScalarWriter["write"] {
  const { dtype, defaultValue } = parameter;
  const byteOffset = slot * SLOT_BYTES;
  const view = createTypedArray(dtype, slots.buffer, byteOffset, 1);
  const halves = new Int32Array(slots.buffer, byteOffset, 2);
  const isNativeFloat = dtype === "f32" || dtype === "f64";
  const isNativeInteger = dtype === "i32" || dtype === "i64";
  const defaultNumber =
    isNativeFloat || Number.isSafeInteger(Number(defaultValue)) ? Number(defaultValue) : undefined;
  return (argument) => {
    const value = argument === undefined && defaultValue !== undefined ? defaultNumber : argument;
    if (isNativeFloat && typeof value === "number") {
      view[0] = value;
    } else if (isNativeInteger && typeof value === "number" && value === (value | 0)) {
      halves[0] = value;
      halves[1] = value >> 31;
    } else {
      writeElement(view, 0, dtype, checkScalarArgument(parameter, argument));
    }
  };
}

export class PreparedCall {
  readonly code: CodeHandle;
  readonly scalarWriters: ScalarWriter[];
  readonly arraySources: ArraySource[];
  private readonly slots: BigInt64Array;
  private readonly bindings: BufferBinding[];
  /** True if the code takes exactly the arrays of the tensor parameters, with no alias or copy. */
  private readonly isPassThrough: boolean;
  /** The reused result of `selectArrays`. */
  private readonly selectedArrays: TypedArray[] = [];
  /** The reference to `code` keeps it loaded, since the code cache refers to it weakly. */
  private linked?: { code: NativeCode; call: NativeCall };

  /**
   * `addresses` has the address of each tensor parameter's array. If `shouldCheckOverlap`, they are
   * placeholders that make distinct arrays disjoint, and the addon verifies that on each launch.
   */
  constructor(
    readonly plan: LaunchPlan,
    addresses: readonly number[],
    private readonly shouldCheckOverlap: boolean,
  ) {
    const { program } = plan;
    const { aliases, copiedInputs } = resolveOverlaps(plan, addresses);
    const specialization = plan.specialize(aliases);
    const argumentLayout = computeArgumentLayout(program, specialization);
    const { scalars, tensors } = argumentLayout;
    this.code = new CodeHandle(plan, specialization);
    this.slots = createSlots(plan, argumentLayout);
    this.bindings = tensors.map((argument) =>
      createBufferBinding(plan, argument, copiedInputs.has(argument.parameter)),
    );
    this.scalarWriters = scalars.map(({ parameter, slot }) => ({
      parameterIndex: program.parameters.indexOf(parameter),
      isRequired: parameter.defaultValue === undefined,
      write: createScalarWriter(parameter, this.slots, slot),
    }));
    this.arraySources = tensors.map(({ parameter }) => ({
      tensorIndex: getTensorParameters(program).indexOf(parameter),
      copy: copiedInputs.has(parameter) ? (data) => copyInput(plan, parameter, data) : undefined,
    }));
    this.isPassThrough = copiedInputs.size === 0 && tensors.length === addresses.length;
  }

  /** Validates the scalars among `args`, which is indexed by parameter, and stores them in the slots. */
  writeScalars(args: readonly unknown[]): void {
    const { scalarWriters } = this;
    for (let index = 0; index < scalarWriters.length; index++)
      scalarWriters[index].write(args[scalarWriters[index].parameterIndex]);
  }

  /** Maps the arrays of all tensor parameters to those that the code takes. Call `releaseArrays` after. */
  selectArrays(arrays: TypedArray[]): TypedArray[] {
    if (this.isPassThrough) return arrays;
    const { arraySources, selectedArrays } = this;
    for (let index = 0; index < arraySources.length; index++) {
      const { tensorIndex, copy } = arraySources[index];
      selectedArrays[index] = copy ? copy(arrays[tensorIndex]) : arrays[tensorIndex];
    }
    return selectedArrays;
  }

  /** Drops the references of `selectArrays`, so that the arrays can be garbage collected. */
  releaseArrays(): void {
    if (!this.isPassThrough) (this.selectedArrays as unknown[]).fill(undefined);
  }

  /** Returns the native entry points. The first call blocks while the code is compiled or loaded. */
  link(): NativeCall {
    if (this.linked) return this.linked.call;
    const code = this.code.load();
    const { threadCount } = this.plan.decision;
    const call = code.prepareCall(this.slots, this.bindings, threadCount, this.shouldCheckOverlap);
    this.linked = { code, call };
    return call;
  }

  get isLinked(): boolean {
    return this.linked !== undefined;
  }

  unlink(): void {
    this.linked = undefined;
  }
}
