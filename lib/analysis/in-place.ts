// Decides whether an input tensor may alias an output tensor without being copied first.

import {
  type Access,
  type AccessIndex,
  isZeroInitialized,
  type Loop,
  type Program,
  type Tensor,
} from "../ir/program.js";

/** Returns true if at most one iteration of the enclosing loops touches each element. */
function isInjective({ indices, loops, shape, paddingMode, isInWhile }: Access): boolean {
  const isLoopVariable = ({ value: { affine } }: AccessIndex, { start, length }: Loop): boolean =>
    affine?.base.atom?.key === start.key &&
    affine.strides.every(
      (stride, axis) =>
        stride.isConstant(0) || (stride.isConstant(1) && shape[axis].equals(length)),
    );
  return (
    !paddingMode &&
    !isInWhile &&
    indices.every(({ value }) => value.affine) &&
    loops.every((loop) => indices.some((index) => isLoopVariable(index, loop)))
  );
}

/** Returns a key that is equal for two affine accesses with the same shape and indices. */
function computeSubviewKey({ indices, shape }: Access): string {
  const indexPolynomials = indices.flatMap(({ value: { affine } }) =>
    affine ? [affine.base, ...affine.strides] : [],
  );
  return [...shape, ...indexPolynomials].map(({ key }) => key).join(" ");
}

/**
 * Returns true if `program` computes the same result when `input` and `output` are the same memory.
 * That requires every access to either tensor to use one subview that no other iteration touches,
 * and every load of `input` to precede the first store to `output`.
 */
export function isSafeInPlace(program: Program, input: Tensor, output: Tensor): boolean {
  if (input.dtype !== output.dtype || isZeroInitialized(program, output)) return false;
  const accesses = program.accesses.filter(({ source }) => source === input || source === output);
  const firstWriteIndex = accesses.findIndex(({ kind }) => kind !== "load");
  return accesses.every((access, index) => {
    const isReadAfterWrite =
      access.source === input && firstWriteIndex >= 0 && index >= firstWriteIndex;
    return (
      !isReadAfterWrite &&
      isInjective(access) &&
      computeSubviewKey(access) === computeSubviewKey(accesses[0])
    );
  });
}
