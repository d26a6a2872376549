// Emits `print` statements, which write to a buffer that the runtime decodes after the call.

import { isFloat } from "../ir/dtype.js";
import type { Print } from "../ir/program.js";
import type { OpBuilder, ValueId } from "./builder.js";
import type { EmitContext } from "./context.js";
import { createPrintOp } from "./dialect-ops.generated.js";

/** Emits a loop from 0 to each of `extents`, the first outermost. */
function emitLoopNest(
  builder: OpBuilder,
  extents: readonly ValueId[],
  emitInnermostBody: (indices: ValueId[]) => void,
  outerIndices: ValueId[] = [],
): void {
  if (outerIndices.length === extents.length) return emitInnermostBody(outerIndices);
  const [start, step] = [0, 1].map((constant) => builder.createIndexConstant(constant));
  const emitBody = ([index]: ValueId[]): void => {
    emitLoopNest(builder, extents, emitInnermostBody, [...outerIndices, index]);
    builder.createOp("scf.yield");
  };
  builder.createOp("scf.for", {
    operands: [start, extents[outerIndices.length], step],
    regions: [{ argumentTypes: ["index"], emitBody }],
  });
}

/** Writes the check ID and then, for each value, its extents and its elements as i64 or f64 bits. */
export function emitPrint(context: EmitContext, statement: Print): void {
  const { builder, indices, tiles } = context;
  const emitWrite = (value: ValueId): void => createPrintOp(builder, { value });
  emitWrite(builder.createConstant(BigInt(context.getCheckId(statement)), "i64"));
  for (const value of statement.values) {
    const tile = context.emitValue(value);
    const bits = isFloat(value.dtype)
      ? tiles.emitBitcast(tiles.emitConversion(tile, "f64"), "i64")
      : tiles.emitConversion(tile, "i64");
    const extents = indices.getExtents(value.shape);
    for (const extent of extents) emitWrite(builder.createIndexCast(extent, "i64"));
    emitLoopNest(builder, extents, (offsets) =>
      emitWrite(tiles.emitExtractElement(bits, offsets).id),
    );
  }
}
