// Emits the operation of each definition.

import { getKernelAnalysis } from "../analysis/kernel-analysis.js";
import { isUnsigned } from "../ir/dtype.js";
import type { Operation, TileType } from "../ir/program.js";
import { emitLoad } from "./accesses.js";
import type { EmitContext } from "./context.js";
import { emitArgsort, emitRandom, emitReduction, emitSort } from "./decompositions.js";
import {
  createConcatenateOp,
  createCopyOp,
  createMatmulOp,
  createReshapeOp,
  createScanOp,
} from "./dialect-ops.generated.js";
import type { Tile, TileBuilder } from "./tile-builder.js";

/** Returns `source` in the memory space of `type`, copying it if necessary. */
export const emitCopy = (tiles: TileBuilder, source: Tile, type: TileType): Tile =>
  source.space === type.space ? source : tiles.emitOp(createCopyOp, type, { source: source.id });

/** Emits `tile.matmul`, with the scheduler's decisions for `operation` as its attributes. */
function emitMatmul(
  { program, specialization, tiles }: EmitContext,
  operation: Operation,
  [lhs, rhs]: readonly Tile[],
  resultType: TileType,
): Tile {
  const { matmuls } = getKernelAnalysis(program);
  const index = matmuls.findIndex((matmul) => matmul.operation === operation);
  return tiles.emitOp(createMatmulOp, resultType, {
    lhs: lhs.id,
    rhs: rhs.id,
    unsignedLhs: isUnsigned(lhs.dtype),
    unsignedRhs: isUnsigned(rhs.dtype),
    ...specialization.matmuls[index],
  });
}

export function emitOperation(
  context: EmitContext,
  operation: Operation,
  resultType: TileType,
): Tile {
  const { tiles, indices } = context;
  const { dtype, shape } = resultType;
  const inputs = operation.inputs.map((input) => context.emitValue(input));
  const [first, ...rest] = inputs;
  switch (operation.kind) {
    case "read":
      return context.getVariable(operation.variable);
    case "load":
      return emitLoad(context, operation.access, first);
    case "elementwise":
      return operation.name === "where"
        ? tiles.emitSelect(first, rest[0], rest[1])
        : tiles.emitCall(operation.name, first, ...rest);
    case "convert":
      return tiles.emitConversion(first, dtype);
    case "bitcast":
      return tiles.emitBitcast(first, dtype);
    case "copy":
      return emitCopy(tiles, first, resultType);
    case "broadcast":
      return tiles.emitBroadcast(first, operation.axes, shape);
    case "reshape":
      return tiles.emitOp(createReshapeOp, resultType, {
        source: first.id,
        extents: indices.getExtents(shape),
      });
    case "concatenate":
      return tiles.emitOp(createConcatenateOp, resultType, {
        inputs: inputs.map(({ id }) => id),
        axis: operation.axis,
        extent: indices.getExtent(shape[operation.axis]),
      });
    case "matmul":
      return emitMatmul(context, operation, inputs, resultType);
    case "reduce":
      return emitReduction(tiles, operation.name, first, operation.axes);
    case "cumsum":
    case "cumprod":
      return tiles.emitOp(createScanOp, resultType, {
        combiner: operation.kind === "cumsum" ? "add" : "mul",
        source: first.id,
        axis: operation.axis,
      });
    case "sort":
      return emitSort(tiles, first, operation.axis);
    case "argsort":
      return emitArgsort(tiles, first, operation.axis);
    case "random":
      return emitRandom(tiles, first, rest[0]);
  }
}
