// Implements `kernel.bind`. A bound tensor is copied once, into the form that the target reads fastest:
// device memory on a GPU, and micro-panels for the right operand of a matmul on a CPU.

import {
  COPY_KERNEL_SOURCE,
  type CopyKernel,
  findPanelLayout,
  packMatrix,
  unpackMatrix,
} from "../backends/cpu/weight-packing.js";
import type { Scalar, TypedArray } from "../ir/dtype.js";
import type { Parameter, Program, Tensor } from "../ir/program.js";
import { copyOffsetRange } from "../memory/allocation.js";
import { createRowMajorLayout, getOffsetRange, type Layout } from "../memory/layout.js";
import { getOperandLayout, type Operand, readOperand } from "../memory/operands.js";
import { inferCallSignature } from "../runtime/call-signature.js";
import {
  type BoundArgument,
  type BoundArguments,
  KernelDefinition,
} from "../runtime/definition.js";
import { moveToHost } from "../runtime/device-tensor.js";
import { Dispatcher } from "../runtime/dispatch.js";
import type { Options } from "../runtime/options.js";
import { drainQueue } from "../runtime/queue.js";
import { type TensorLike, toDevice } from "./tensor.js";

/** Indexed by the `cache` option, so that packing obeys that of the kernel that is being bound. */
const copyDispatchers = new Map<Options["cache"], Dispatcher>();

function getCopyKernel({ cache }: Options): CopyKernel {
  const dispatcher = copyDispatchers.getOrInsertComputed(
    cache,
    () => new Dispatcher(new KernelDefinition(COPY_KERNEL_SOURCE, { cache })),
  );
  return (...args) => dispatcher.dispatch(dispatcher.createFrame(args));
}

/** For an argument that is independent of the target, and so needs no conversion to be bound again. */
const bindAsIs = (argument: unknown): BoundArgument => ({ argument, restore: () => argument });

/** Returns the row-major layout of `tensor`, or undefined if `sizes` does not determine its shape. */
function inferLayout(tensor: Tensor, sizes: ReadonlyMap<string, Scalar>): Layout | undefined {
  const atoms = tensor.shape.flatMap(({ freeVariables }) => freeVariables);
  if (!atoms.every(({ key }) => sizes.has(key))) return undefined;
  return createRowMajorLayout(
    tensor.shape.map((dimension) =>
      Number(dimension.evaluate(({ key }) => sizes.get(key) as bigint)),
    ),
  );
}

/** Returns undefined unless the target is a CPU and the kernel can read `tensor` in packed form. */
function bindPackedMatrix(
  { backend, directives, options }: KernelDefinition,
  program: Program,
  tensor: Tensor,
  data: TypedArray,
  layout: Layout,
): BoundArgument | undefined {
  if (!backend.cpu) return undefined;
  const panels = findPanelLayout(program, tensor, layout.shape, directives, backend.cpu);
  if (!panels) return undefined;
  const copy = getCopyKernel(options);
  const packed = packMatrix(copy, tensor, data, layout, panels);
  return { argument: packed, panels, restore: () => unpackMatrix(copy, tensor, packed, panels) };
}

function bindTensor(
  definition: KernelDefinition,
  program: Program,
  tensor: Tensor,
  value: TensorLike,
  sizes: ReadonlyMap<string, Scalar>,
): BoundArgument {
  const { dtype, name } = tensor;
  const { backend } = definition;
  if (backend.device !== undefined && backend.getMissingFeatures().length === 0) {
    const deviceTensor = toDevice(value, { device: backend.device, dtype });
    return { argument: deviceTensor, restore: () => deviceTensor.toHost() };
  }
  const { data, operand } = readOperand(value, name);
  const layout = operand.layout ?? inferLayout(tensor, sizes);
  if (!layout) return bindAsIs(copyOffsetRange(data, dtype, getOperandLayout(operand), name));
  return (
    bindPackedMatrix(definition, program, tensor, data, layout) ??
    bindAsIs({
      data: copyOffsetRange(data, dtype, layout, name),
      shape: layout.shape,
      stride: layout.strides,
      offset: -getOffsetRange(layout)[0],
      dtype,
    })
  );
}

const isInput = (parameter: Parameter): boolean =>
  parameter.kind === "scalar" || parameter.mode === "in";

/** Validates and copies `inputs`. The `boundArguments` of `definition` must be empty. */
export function bindInputs(
  definition: KernelDefinition,
  inputs: Record<string, unknown>,
): BoundArguments {
  drainQueue();
  const parameters = definition.representativeProgram.parameters.filter(isInput);
  definition.checkNames(
    "input",
    Object.keys(inputs),
    parameters.map(({ name }) => name),
  );
  const values = new Map(Object.entries(inputs).map(([name, value]) => [name, moveToHost(value)]));
  const operands = new Map<string, Operand>();
  for (const { kind, name } of parameters) {
    if (kind === "tensor" && values.has(name))
      operands.set(name, readOperand(values.get(name), name).operand);
  }

  const signature = inferCallSignature(definition, operands, values, { isPartial: true });
  const program = definition.getProgram(signature.types);
  const boundArguments = new Map<string, BoundArgument>();
  for (const parameter of program.parameters.filter(({ name }) => values.has(name))) {
    const value = values.get(parameter.name);
    boundArguments.set(
      parameter.name,
      parameter.kind === "scalar"
        ? bindAsIs(value)
        : bindTensor(definition, program, parameter, value as TensorLike, signature.values),
    );
  }
  return boundArguments;
}
