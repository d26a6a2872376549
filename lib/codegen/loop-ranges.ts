// Emits the bounds of loops and grids, their overflow checks, and the extent of each tile.

import { isCallInvariant, MAX_LOOP_BOUND } from "../ir/polynomial.js";
import { createTileSizeAtom, type Loop } from "../ir/program.js";
import { getMaxExtent, specializePolynomial } from "../schedule/static-shapes.js";
import type { ValueId } from "./builder.js";
import type { EmitContext } from "./context.js";
import { emitFitsInI64 } from "./overflow.js";

export interface LoopRange {
  start: ValueId;
  end: ValueId;
  step: ValueId;
}

const hasOverflowCheck = ({ program, specialization }: EmitContext, loop: Loop): boolean =>
  specialization.checkedLoops.some((index) => program.loops[index] === loop);

/** Checks that the bounds of `loop` are in range. Returns them clamped, which affects only an empty loop. */
function emitCheckedBounds(context: EmitContext, loop: Loop): ValueId[] {
  const { builder, indices, tiles } = context;
  const { from, to } = loop;
  const checkId = context.getCheckId(loop);
  const [start, end] = [from, to].map((bound) => tiles.emitPolynomial(bound));
  const isInRange = tiles.emitCall(
    "and",
    tiles.emitCall("ge", start, -MAX_LOOP_BOUND),
    tiles.emitCall("le", end, MAX_LOOP_BOUND),
  );
  tiles.emitAssert(emitFitsInI64(tiles, [...from.intermediates, ...to.intermediates]), checkId);
  const isEmpty = tiles.emitCall("ge", start, end);
  tiles.emitAssert(tiles.emitCall("or", isInRange, isEmpty), checkId);
  return [from, to].map((bound) => {
    const index = indices.emitPolynomial(bound);
    const maxBound = builder.createIndexConstant(MAX_LOOP_BOUND);
    const minBound = builder.createIndexConstant(-MAX_LOOP_BOUND);
    return builder.createIndexOp(
      "maxsi",
      builder.createIndexOp("minsi", index, maxBound),
      minBound,
    );
  });
}

/** Checks that the product of the extents of a grid's `loops` does not overflow. */
export function emitInstanceCountCheck(context: EmitContext, loops: readonly Loop[]): void {
  const { tiles } = context;
  if (loops.length === 1 || !hasOverflowCheck(context, loops[0])) return;
  const instanceCount = loops
    .map(({ from, to }) => {
      const [start, end] = [from, to].map((bound) => tiles.emitPolynomial(bound));
      const extent = tiles.emitCall("sub", tiles.emitCall("maximum", end, start), start);
      return tiles.emitConversion(extent, "f64");
    })
    .reduce((product, extent) => tiles.emitCall("mul", product, extent));
  const isInRange = tiles.emitCall("le", instanceCount, Number(MAX_LOOP_BOUND));
  tiles.emitAssert(isInRange, context.getCheckId(loops[0]));
}

export function emitLoopRange(context: EmitContext, loop: Loop): LoopRange {
  const { builder, indices, specialization } = context;
  const { from, to, tileSize } = loop;
  builder.setLocation(loop.span);
  const [start, end] = hasOverflowCheck(context, loop)
    ? emitCheckedBounds(context, loop)
    : [indices.emitPolynomial(from), indices.emitPolynomial(to)];
  if (!tileSize) return { start, end, step: builder.createIndexConstant(1) };
  // Passes may peel an iteration from an empty loop, whose tile must then have extent 0.
  const { constant: extent } = specializePolynomial(specialization, to.minus(from));
  const isOrdered = extent !== undefined && extent >= 0n;
  return {
    start,
    end: isOrdered ? end : builder.createIndexOp("maxsi", end, start),
    step: indices.getAtomValue(createTileSizeAtom(tileSize).key),
  };
}

/** Binds the atoms of `loop` for the iteration that starts at `inductionVariable`. */
export function bindLoopVariable(
  { builder, indices, specialization }: EmitContext,
  loop: Loop,
  { start, end, step }: LoopRange,
  inductionVariable: ValueId,
): void {
  const { from, to, tileSize, length } = loop;
  indices.bindAtom(loop.start.key, inductionVariable);
  if (!tileSize) return;
  const lengthKey = (length.atom ?? length).key;
  if (getMaxExtent(specialization, length) === 1n)
    return indices.bindAtom(lengthKey, builder.createIndexConstant(1));

  // The scheduler clamps a tile size to its loop, unless the program fixes or observes that size.
  const mayExceedLoop = tileSize.fixedSize || tileSize.isUsedAsValue;
  const fullTileExtent =
    mayExceedLoop && isCallInvariant(to.minus(from))
      ? builder.createIndexOp("minsi", step, builder.createIndexOp("subi", end, start))
      : step;
  const remainingExtent = builder.createIndexOp("subi", end, inductionVariable);
  indices.bindAtom(lengthKey, builder.createIndexOp("minsi", fullTileExtent, remainingExtent));
}
