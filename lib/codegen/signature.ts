// The signature and the attributes of a kernel's `func.func`.

import type { Attributes } from "../native/types.js";
import type { Specialization } from "../schedule/specialization.js";
import { getStaticExtent } from "../schedule/static-shapes.js";
import { assertInvariant } from "../support/errors.js";
import type { ArgumentLayout } from "./abi.js";
import {
  formatArgumentSlotsAttr,
  formatCpuScheduleAttr,
  formatGpuScheduleAttr,
  formatScheduleAttr,
} from "./dialect-ops.generated.js";
import { formatElementType, formatMemRefType, getStorageType } from "./mlir-syntax.js";

/** Returns the types of the function's arguments: scalars, tensors, sizes, and then tile sizes. */
export function formatArgumentTypes(
  { scalars, tensors, sizes, tileSizes }: ArgumentLayout,
  specialization: Specialization,
): string[] {
  return [
    ...scalars.map(({ parameter }) => formatElementType(getStorageType(parameter.dtype))),
    ...tensors.map(({ parameter: { name, dtype, shape } }) => {
      // An exported kernel receives only the address of each tensor.
      if (specialization.isStandalone) return formatMemRefType(dtype, [], []);
      const extents = shape.map((dimension) => getStaticExtent(specialization, dimension));
      return formatMemRefType(dtype, extents, specialization.strides[name]);
    }),
    ...[...sizes, ...tileSizes].map(() => "index"),
  ];
}

/** Returns the `arg_attrs` array, which assigns each argument to its slots. */
export function formatArgumentAttributes({
  scalars,
  tensors,
  sizes,
  tileSizes,
}: ArgumentLayout): string {
  const slots = [
    ...scalars.map(({ slot }) => ({ value: slot })),
    ...tensors.map(({ addressSlot, rank, shapeSlot, stridesSlot }) => ({
      value: addressSlot,
      ...(rank > 0 && { shape: shapeSlot, strides: stridesSlot }),
    })),
    ...[...sizes, ...tileSizes].map(({ slot }) => ({ value: slot })),
  ];
  return `[${slots.map((entry) => `{tile.slots = ${formatArgumentSlotsAttr(entry)}}`).join(", ")}]`;
}

/** Returns the attributes that pass the scheduler's kernel-level decisions to the passes. */
export function getScheduleAttributes(
  { scalars, tensors, sizes }: ArgumentLayout,
  { schedule, loweringOptions, device }: Specialization,
): Attributes {
  const { fuse, vectorize, warps, stages } = schedule;
  const common = { "tile.schedule": fuse ? undefined : formatScheduleAttr({ fuse }) };
  if (loweringOptions) {
    const cpuSchedule = formatCpuScheduleAttr({
      vectorWidth: vectorize,
      parallel: loweringOptions.parallelizeGrids,
      cachePolicy: loweringOptions.cachePolicy,
      maxUnvectorizedExtent: loweringOptions.maxUnvectorizedExtent,
      privateCopyCount: loweringOptions.privateCopyCount,
      intraOpThreadCount: loweringOptions.intraOpThreadCount,
    });
    return { ...common, "tile_cpu.schedule": cpuSchedule };
  }

  assertInvariant(
    device && warps && stages,
    "a GPU specialization must have a device, warps and stages",
  );
  const { maxSharedBytes: sharedMemoryLimit, sizeDivisors, strideDivisors } = device;
  return {
    ...common,
    "tile_gpu.schedule": formatGpuScheduleAttr({ warps, stages, sharedMemoryLimit }),
    "tile.divisibility": [
      ...scalars.map(() => 1),
      ...tensors.map(({ parameter }) => strideDivisors[parameter.name]),
      ...sizes.map(({ name }) => (Object.hasOwn(sizeDivisors, name) ? sizeDivisors[name] : 1)),
    ],
  };
}
