// The specialization policy: which sizes and strides of a call become constants in its code.

import { getKernelAnalysis } from "../analysis/kernel-analysis.js";
import type { Scalar } from "../ir/dtype.js";
import type { Atom } from "../ir/polynomial.js";
import { getTensorParameters, type Program, type Tensor } from "../ir/program.js";
import type { Layout } from "../memory/layout.js";
import type { Specialization } from "./specialization.js";
import { computeContiguousStrides, computeStaticStrides } from "./static-shapes.js";
import type { ScheduleDecision } from "./types.js";

/**
 * A sliced extent or an innermost stride of at most this many elements becomes a constant. Such
 * values change the vectorization strategy, and there are too few of them to cause many compiles.
 */
const MAX_SPECIALIZED_EXTENT = 4;

export interface SpecializationInput extends Pick<
  Specialization,
  "aliases" | "packedDimensions" | "shouldCheckIndices" | "checkedLoops"
> {
  program: Program;
  decision: ScheduleDecision;
  /** The values of the sizes and of the `const` parameters, by name. */
  values: ReadonlyMap<string, Scalar>;
  /** The layout of every tensor parameter, by name. */
  layouts: ReadonlyMap<string, Layout>;
  /** The sizes that the `sizes` option specializes, whatever their values. */
  specializedSizes: readonly string[];
}

/** Returns true if the size `name` is the extent of an axis that some access slices whole. */
const isSlicedSize = ({ accesses }: Program, name: string): boolean =>
  accesses.some(({ shape }) => shape.some(({ atom }) => atom?.key === name));

/** Returns the names of the sizes that become constants. */
function selectConstantSizes(input: SpecializationInput): string[] {
  const { program, decision, values, specializedSizes } = input;
  const { accumulationLoops, matmuls } = getKernelAnalysis(program);
  const isInAccumulationTripCount = (name: string): boolean =>
    accumulationLoops
      .keys()
      .some(({ from, to }) => to.minus(from).freeVariables.some(({ key }) => key === name));
  // Vectorizing across short rows requires a constant row stride. Matmuls have their own size buckets.
  const canVectorizeAcrossRows =
    matmuls.length === 0 || decision.loweringOptions?.mergeKLoops === true;
  const isRowLength = (name: string): boolean =>
    getTensorParameters(program).some(
      ({ shape }) => shape.length > 1 && shape.at(-1)?.atom?.key === name,
    );
  const isProfitable = (name: string): boolean =>
    Number(values.get(name)) <= MAX_SPECIALIZED_EXTENT &&
    (isSlicedSize(program, name) ||
      isInAccumulationTripCount(name) ||
      (canVectorizeAcrossRows && isRowLength(name)));
  return program.sizes.filter((name) => specializedSizes.includes(name) || isProfitable(name));
}

/** Returns the strides of `tensor` that become constants, and null for each of the others. */
function selectConstantStrides(
  { layouts, packedDimensions }: SpecializationInput,
  tensor: Tensor,
  constants: Specialization["constants"],
): (number | null)[] {
  const { shape, strides } = layouts.get(tensor.name) as Layout;
  if (Object.hasOwn(packedDimensions, tensor.name)) return [...strides];
  const isConstant = ({ key }: Atom): boolean => Object.hasOwn(constants, key);
  const rowMajorStrides = computeStaticStrides(
    tensor.shape.map(({ freeVariables }, dim) =>
      freeVariables.every(isConstant) ? BigInt(shape[dim]) : undefined,
    ),
  );
  const innermostStride = Math.min(
    ...strides.filter((stride, dim) => stride !== 0 && shape[dim] > 1).map(Math.abs),
  );
  return strides.map((stride, dim) => {
    const isSmallInnermost =
      shape[dim] > 1 &&
      Math.abs(stride) === innermostStride &&
      innermostStride <= MAX_SPECIALIZED_EXTENT;
    return stride === 0 || stride === rowMajorStrides[dim] || isSmallInnermost ? stride : null;
  });
}

/** Returns the upper bound of the size bucket of each sliced size that is not a constant. */
function selectSliceBuckets(
  { program, decision, values }: SpecializationInput,
  constants: Specialization["constants"],
): Record<string, number> {
  const entries = program.sizes.flatMap((name) => {
    if (Object.hasOwn(constants, name) || !isSlicedSize(program, name)) return [];
    const maxExtent = decision.sliceBuckets?.find((bound) => Number(values.get(name)) <= bound);
    return maxExtent ? [[name, maxExtent] as const] : [];
  });
  return Object.fromEntries(entries);
}

/** Completes `partial` with the per-operation decisions, which depend on its other fields. */
const addMatmulLowerings = (
  decision: ScheduleDecision,
  partial: Omit<Specialization, "matmuls">,
): Specialization => ({ ...partial, matmuls: decision.selectMatmulLowerings(partial) });

/** Returns the specialization for the call that `input` describes. */
export function computeSpecialization(input: SpecializationInput): Specialization {
  const { program, decision, values } = input;
  const constParameters = program.parameters.filter(
    (parameter) => parameter.kind === "scalar" && parameter.isConst,
  );
  const constantNames = [...selectConstantSizes(input), ...constParameters.map(({ name }) => name)];
  const constants = Object.fromEntries(
    constantNames.map((name) => [name, values.get(name) as Scalar]),
  );
  const strides = getTensorParameters(program).map(
    (tensor) => [tensor.name, selectConstantStrides(input, tensor, constants)] as const,
  );
  const { tile: _, ...schedule } = decision.schedule;
  return addMatmulLowerings(decision, {
    constants,
    strides: Object.fromEntries(strides),
    aliases: input.aliases,
    packedDimensions: input.packedDimensions,
    shouldCheckIndices: input.shouldCheckIndices,
    checkedLoops: input.checkedLoops,
    device: decision.device,
    maxTileSizes: decision.maxTileSizes,
    maxSliceExtents: { ...selectSliceBuckets(input, constants), ...decision.maxSliceExtents },
    loweringOptions: decision.loweringOptions,
    schedule,
  });
}

/**
 * Generalizes `specialization`, that of a representative call, for code that C calls. The result is
 * valid for row-major tensors and for any value of each size that is not in `specializedSizes`.
 */
export function computeStandaloneSpecialization(
  specialization: Specialization,
  {
    program,
    decision,
    specializedSizes,
  }: Pick<SpecializationInput, "program" | "decision" | "specializedSizes">,
): Specialization {
  const constants = Object.entries(specialization.constants).filter(
    ([name]) => !program.sizes.includes(name) || specializedSizes.includes(name),
  );
  const shapes = {
    constants: Object.fromEntries(constants),
    maxTileSizes: decision.schedule.tile,
    maxSliceExtents: {},
  };
  const strides = getTensorParameters(program).map(
    ({ name, shape }) => [name, computeContiguousStrides(shapes, shape)] as const,
  );
  return addMatmulLowerings(decision, {
    ...specialization,
    ...shapes,
    strides: Object.fromEntries(strides),
    isStandalone: true,
    shouldCheckIndices: true,
    checkedLoops: [...program.loops.keys()],
  });
}
