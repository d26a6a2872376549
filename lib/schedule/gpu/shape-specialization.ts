// The facts about a call's shapes that GPU code is specialized on: the divisors that allow vector
// accesses, and the static bounds that allow a sliced axis to be kept in registers.

import { getElementSize } from "../../ir/dtype.js";
import { isSizeLike, Polynomial } from "../../ir/polynomial.js";
import { getTensorParameters } from "../../ir/program.js";
import type { DeviceSpecialization } from "../specialization.js";
import type { ScheduleInput } from "../types.js";
import { MAX_ACCESS_BYTES, MMA_EXTENT } from "./hardware.js";
import type { GpuTiling } from "./tiling.js";

/** The longest sliced axis that gets a static bound, in elements: 32 for each of 512 threads. */
const MAX_REGISTER_SLICE_LENGTH = 1 << 14;
/** Shorter slices share the code for this length, to which a tensor core would pad them anyway. */
const MIN_SLICE_BOUND = MMA_EXTENT;
/**
 * The smallest divisor that code is specialized on, in elements. It allows a full-width access of
 * 32-bit elements; smaller divisors would add specializations for little gain.
 */
const MIN_SPECIALIZED_DIVISOR = 4;

export type Divisors = Pick<DeviceSpecialization, "sizeDivisors" | "strideDivisors">;

/** Returns divisors of each tensor's non-unit strides, and of the sizes in its contiguous dimension. */
export function computeDivisors(input: ScheduleInput): Divisors {
  const tensors = [...getTensorParameters(input.program), ...input.program.temps];
  const maxVectorWidth = Math.max(
    MIN_SPECIALIZED_DIVISOR,
    ...tensors.map(({ dtype }) => MAX_ACCESS_BYTES / getElementSize(dtype)),
  );
  const findCommonDivisor = (values: number[]): number =>
    [maxVectorWidth, MIN_SPECIALIZED_DIVISOR].find((divisor) =>
      values.every((value) => value % divisor === 0),
    ) ?? 1;

  const sizeDivisors = new Map<string, number>();
  const strideDivisors = new Map<string, number>();
  for (const { name, shape } of tensors) {
    const strides = input.getStrides(name).map(Math.abs);
    strideDivisors.set(name, findCommonDivisor(strides.filter((stride) => stride !== 1)));
    const contiguousDimensions = shape.filter((_, axis) => strides[axis] === 1);
    for (const size of contiguousDimensions.flatMap(({ freeVariables }) => freeVariables))
      sizeDivisors.set(
        size.key,
        findCommonDivisor([input.evaluateDimension(Polynomial.from(size))]),
      );
  }
  return {
    sizeDivisors: Object.fromEntries(sizeDivisors),
    strideDivisors: Object.fromEntries(strideDivisors),
  };
}

/** Returns, by polynomial key, a power of two that bounds each sliced axis that is short enough. */
export function computeMaxSliceExtents(tiling: GpuTiling): Record<string, number> {
  const { dimensions, accesses } = tiling.input.program;
  const boundedSlices = [...dimensions.values(), ...accesses.flatMap(({ shape }) => shape)].filter(
    (dimension) =>
      isSizeLike(dimension) &&
      dimension.constant === undefined &&
      tiling.getPaddedExtent(dimension) <= MAX_REGISTER_SLICE_LENGTH,
  );
  return Object.fromEntries(
    boundedSlices.map((dimension) => [
      (dimension.atom ?? dimension).key,
      Math.max(MIN_SLICE_BOUND, tiling.getPaddedExtent(dimension)),
    ]),
  );
}
