// The argument layout: which 64-bit slot holds each argument of a compiled kernel.
//
// This is its only definition. Callers fill the slots by these indices, and the emitter records them
// in each argument's `tile.slots` attribute, which the lowerings to LLVM and NVVM follow.

import {
  getTensorParameters,
  type Program,
  type ScalarParameter,
  type Tensor,
} from "../ir/program.js";
import type { Specialization } from "../schedule/specialization.js";

export const SLOT_BYTES = 8;

/** A scalar occupies the low-order bytes of its slot. */
export interface ScalarArgument {
  parameter: ScalarParameter;
  slot: number;
}

export interface TensorArgument {
  parameter: Tensor;
  /** The slot for the address of the element whose indices are all zero. */
  addressSlot: number;
  /** The number of dimensions that are passed, which is 0 for an exported kernel's dense tensors. */
  rank: number;
  /** The first of `rank` slots for the shape, and of `rank` slots for the strides in elements. */
  shapeSlot: number;
  stridesSlot: number;
}

/** A size or a tile size, as an i64. */
export interface IndexArgument {
  name: string;
  slot: number;
}

/** The arguments that the code takes. Whatever its specialization makes constant is omitted. */
export interface ArgumentLayout {
  scalars: ScalarArgument[];
  tensors: TensorArgument[];
  sizes: IndexArgument[];
  tileSizes: IndexArgument[];
  slotCount: number;
}

export function computeArgumentLayout(
  program: Program,
  { constants, aliases, maxTileSizes, isStandalone }: Specialization,
): ArgumentLayout {
  let slotCount = 0;
  const allocateSlots = (count: number): number => {
    slotCount += count;
    return slotCount - count;
  };

  const scalars = program.parameters
    .filter((parameter) => parameter.kind === "scalar")
    .filter(({ isConst }) => !isConst)
    .map((parameter) => ({ parameter, slot: allocateSlots(1) }));
  // An input that is updated in place shares the argument of the output that it aliases.
  const tensors = getTensorParameters(program)
    .filter(({ name }) => !Object.hasOwn(aliases, name))
    .map((parameter) => {
      const rank = isStandalone ? 0 : parameter.shape.length;
      return {
        parameter,
        addressSlot: allocateSlots(1),
        rank,
        shapeSlot: allocateSlots(rank),
        stridesSlot: allocateSlots(rank),
      };
    });
  const sizes = program.sizes
    .filter((name) => !Object.hasOwn(constants, name))
    .map((name) => ({ name, slot: allocateSlots(1) }));
  const tileSizes = [...program.tileSizes.values()]
    .filter(({ name }) => Object.hasOwn(maxTileSizes, name))
    .map(({ name }) => ({ name, slot: allocateSlots(1) }));
  return { scalars, tensors, sizes, tileSizes, slotCount };
}
