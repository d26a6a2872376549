// Generated from tablegen/ by `node scripts/dialect-bindings.js`. Do not edit.

import type * as types from "../ir/dialect-attributes.generated.js";
import type { OpBuilder, RegionBody, ValueId } from "./builder.js";
import { formatEnumAttr, formatStructAttr } from "./mlir-syntax.js";

export const formatArgumentSlotsAttr = (attribute: types.ArgumentSlotsAttr): string =>
  formatStructAttr("tile.slots", {
    value: attribute.value,
    shape: attribute.shape,
    strides: attribute.strides,
  });

export const formatCpuScheduleAttr = (attribute: types.CpuScheduleAttr): string =>
  formatStructAttr("tile_cpu.schedule", {
    vector_width: attribute.vectorWidth,
    parallel: attribute.parallel,
    cache_policy: attribute.cachePolicy,
    max_unvectorized_extent: attribute.maxUnvectorizedExtent,
    private_copy_count: attribute.privateCopyCount,
    intra_op_thread_count: attribute.intraOpThreadCount,
  });

export const formatGpuScheduleAttr = (attribute: types.GpuScheduleAttr): string =>
  formatStructAttr("tile_gpu.schedule", {
    warps: attribute.warps,
    stages: attribute.stages,
    shared_memory_limit: attribute.sharedMemoryLimit,
  });

export const formatScheduleAttr = (attribute: types.ScheduleAttr): string =>
  formatStructAttr("tile.schedule", { fuse: attribute.fuse });

export const formatTargetAttr = (attribute: types.TargetAttr): string =>
  formatStructAttr("tile.target", {
    arch: attribute.arch,
    os: attribute.os,
    cpu: JSON.stringify(attribute.cpu),
    features: JSON.stringify(attribute.features),
  });

/** Computes the indices that stably sort signed integer keys. */
export function createArgsortOp(
  builder: OpBuilder,
  resultType: string,
  op: { keys: ValueId; usedRange?: readonly ValueId[]; axis: number },
): ValueId {
  return builder.createOp("tile.argsort", {
    operands: [op.keys, op.usedRange ?? []],
    resultTypes: [resultType],
    attributes: { axis: op.axis },
  })[0];
}

/** Fails the call unless a condition is true. */
export function createAssertOp(
  builder: OpBuilder,
  op: { condition: ValueId; value: ValueId; checkId: number },
): void {
  builder.createOp("tile.assert", {
    operands: [op.condition, op.value],
    attributes: { check_id: op.checkId },
  });
}

/** Records an upper bound of an index. */
export function createAssumeUpperBoundOp(
  builder: OpBuilder,
  resultType: string,
  op: { value: ValueId; bound: ValueId },
): ValueId {
  return builder.createOp("tile.assume_upper_bound", {
    operands: [op.value, op.bound],
    resultTypes: [resultType],
  })[0];
}

/** Adds, drops and permutes axes. */
export function createBroadcastOp(
  builder: OpBuilder,
  resultType: string,
  op: { source: ValueId; extents: readonly ValueId[]; axes: readonly number[] },
): ValueId {
  return builder.createOp("tile.broadcast", {
    operands: [op.source, op.extents],
    resultTypes: [resultType],
    attributes: { axes: op.axes },
  })[0];
}

/** Returns early if the call has been cancelled. */
export function createCheckCancelledOp(builder: OpBuilder): void {
  builder.createOp("tile.check_cancelled", {});
}

/** Concatenates tiles along an axis. */
export function createConcatenateOp(
  builder: OpBuilder,
  resultType: string,
  op: { inputs: readonly ValueId[]; extent: ValueId; axis: number },
): ValueId {
  return builder.createOp("tile.concatenate", {
    operands: [op.inputs, op.extent],
    resultTypes: [resultType],
    attributes: { axis: op.axis },
  })[0];
}

/** Defines a row-major tensor. */
export function createContiguousBufferOp(
  builder: OpBuilder,
  resultType: string,
  op: { base?: ValueId; extents: readonly ValueId[] },
): ValueId {
  return builder.createOp("tile.contiguous_buffer", {
    operands: [op.base ?? [], op.extents],
    resultTypes: [resultType],
  })[0];
}

/** Copies a tile to another memory space. */
export function createCopyOp(
  builder: OpBuilder,
  resultType: string,
  op: { source: ValueId },
): ValueId {
  return builder.createOp("tile.copy", { operands: [op.source], resultTypes: [resultType] })[0];
}

/** Applies a function to each element. */
export function createElementwiseOp(
  builder: OpBuilder,
  resultType: string,
  op: { inputs: readonly ValueId[]; kind: types.ElementwiseKind; isUnsigned?: boolean },
): ValueId {
  return builder.createOp("tile.elementwise", {
    operands: [op.inputs],
    resultTypes: [resultType],
    attributes: {
      kind: formatEnumAttr("elementwise_kind", op.kind),
      is_unsigned: op.isUnsigned ? null : undefined,
    },
  })[0];
}

/** Creates a tile with unspecified contents. */
export function createEmptyOp(
  builder: OpBuilder,
  resultType: string,
  op: { extents: readonly ValueId[] },
): ValueId {
  return builder.createOp("tile.empty", { operands: [op.extents], resultTypes: [resultType] })[0];
}

/** Reads elements at arbitrary indices. */
export function createGatherOp(
  builder: OpBuilder,
  resultType: string,
  op: {
    source: ValueId;
    indices: readonly ValueId[];
    mask?: ValueId;
    pad?: ValueId;
    paddingMode?: types.PaddingMode;
    checkId?: number;
    hoistPadding?: boolean;
  },
): ValueId {
  return builder.createOp("tile.gather", {
    operands: [op.source, op.indices, op.mask ?? [], op.pad ?? []],
    resultTypes: [resultType],
    attributes: {
      padding_mode: formatEnumAttr("padding_mode", op.paddingMode),
      check_id: op.checkId,
      hoist_padding: op.hoistPadding ? null : undefined,
    },
  })[0];
}

/** Runs independent program instances. */
export function createGridOp(
  builder: OpBuilder,
  op: {
    starts: readonly ValueId[];
    ends: readonly ValueId[];
    steps: readonly ValueId[];
    order?: readonly number[];
    region: RegionBody;
  },
): void {
  builder.createOp("tile.grid", {
    operands: [op.starts, op.ends, op.steps],
    attributes: { order: op.order },
    regions: [op.region],
  });
}

/** Creates an arithmetic sequence. */
export function createIotaOp(
  builder: OpBuilder,
  resultType: string,
  op: { start: ValueId; step: ValueId; extent: ValueId },
): ValueId {
  return builder.createOp("tile.iota", {
    operands: [op.start, op.step, op.extent],
    resultTypes: [resultType],
  })[0];
}

/** Reads a strided slice of a tensor or a tile. */
export function createLoadOp(
  builder: OpBuilder,
  resultType: string,
  op: {
    source: ValueId;
    offsets: readonly ValueId[];
    strides: readonly ValueId[];
    extents: readonly ValueId[];
    dims: readonly number[];
  },
): ValueId {
  return builder.createOp("tile.load", {
    operands: [op.source, op.offsets, op.strides, op.extents],
    resultTypes: [resultType],
    attributes: { dims: op.dims },
  })[0];
}

/** Applies a scalar region to each element. */
export function createMapOp(
  builder: OpBuilder,
  resultType: string,
  op: { inputs: readonly ValueId[]; fused?: boolean; region: RegionBody },
): ValueId {
  return builder.createOp("tile.map", {
    operands: [op.inputs],
    resultTypes: [resultType],
    attributes: { fused: op.fused ? null : undefined },
    regions: [op.region],
  })[0];
}

/** Computes `init + lhs @ rhs` over any leading batch axes. */
export function createMatmulOp(
  builder: OpBuilder,
  resultType: string,
  op: {
    lhs: ValueId;
    rhs: ValueId;
    init?: ValueId;
    isFirst?: ValueId;
    isLast?: ValueId;
    epilogueInputs?: readonly ValueId[];
    unsignedLhs?: boolean;
    unsignedRhs?: boolean;
    fusedEpilogue?: string;
    algorithm?: types.MatmulAlgorithm;
    fuseRhsConversion?: boolean;
    mergeKLoops?: boolean;
    prepackedRhs?: boolean;
    chained?: boolean;
    epilogue?: RegionBody;
  },
): ValueId {
  return builder.createOp("tile.matmul", {
    operands: [
      op.lhs,
      op.rhs,
      op.init ?? [],
      op.isFirst ?? [],
      op.isLast ?? [],
      op.epilogueInputs ?? [],
    ],
    resultTypes: [resultType],
    attributes: {
      unsigned_lhs: op.unsignedLhs ? null : undefined,
      unsigned_rhs: op.unsignedRhs ? null : undefined,
      fused_epilogue: JSON.stringify(op.fusedEpilogue),
      algorithm: formatEnumAttr("matmul_algorithm", op.algorithm),
      fuse_rhs_conversion: op.fuseRhsConversion ? null : undefined,
      merge_k_loops: op.mergeKLoops ? null : undefined,
      prepacked_rhs: op.prepackedRhs ? null : undefined,
      chained: op.chained ? null : undefined,
    },
    regions: [...(op.epilogue ? [op.epilogue] : [])],
  })[0];
}

/** Appends a value to the print buffer. */
export function createPrintOp(builder: OpBuilder, op: { value: ValueId }): void {
  builder.createOp("tile.print", { operands: [op.value] });
}

/** Reduces a tile along some of its axes. */
export function createReduceOp(
  builder: OpBuilder,
  resultType: string,
  op: { source: ValueId; combiner: types.Combiner; axes: readonly number[]; isUnsigned?: boolean },
): ValueId {
  return builder.createOp("tile.reduce", {
    operands: [op.source],
    resultTypes: [resultType],
    attributes: {
      combiner: formatEnumAttr("combiner", op.combiner),
      axes: op.axes,
      is_unsigned: op.isUnsigned ? null : undefined,
    },
  })[0];
}

/** Changes the shape of a tile. */
export function createReshapeOp(
  builder: OpBuilder,
  resultType: string,
  op: { source: ValueId; extents: readonly ValueId[] },
): ValueId {
  return builder.createOp("tile.reshape", {
    operands: [op.source, op.extents],
    resultTypes: [resultType],
  })[0];
}

/** Computes an inclusive prefix sum or product. */
export function createScanOp(
  builder: OpBuilder,
  resultType: string,
  op: { source: ValueId; combiner: types.Combiner; axis: number },
): ValueId {
  return builder.createOp("tile.scan", {
    operands: [op.source],
    resultTypes: [resultType],
    attributes: { combiner: formatEnumAttr("combiner", op.combiner), axis: op.axis },
  })[0];
}

/** Writes or updates elements at arbitrary indices. */
export function createScatterOp(
  builder: OpBuilder,
  op: {
    value: ValueId;
    tensor: ValueId;
    indices: readonly ValueId[];
    mask?: ValueId;
    combiner?: types.Combiner;
    isUnsigned?: boolean;
    exclusive?: boolean;
    checkId?: number;
  },
): void {
  builder.createOp("tile.scatter", {
    operands: [op.value, op.tensor, op.indices, op.mask ?? []],
    attributes: {
      combiner: formatEnumAttr("combiner", op.combiner),
      is_unsigned: op.isUnsigned ? null : undefined,
      exclusive: op.exclusive ? null : undefined,
      check_id: op.checkId,
    },
  });
}

/** Creates a tile whose elements all equal a scalar. */
export function createSplatOp(
  builder: OpBuilder,
  resultType: string,
  op: { value: ValueId; extents: readonly ValueId[] },
): ValueId {
  return builder.createOp("tile.splat", {
    operands: [op.value, op.extents],
    resultTypes: [resultType],
  })[0];
}

/** Writes a strided slice of a tensor. */
export function createStoreOp(
  builder: OpBuilder,
  op: {
    value: ValueId;
    tensor: ValueId;
    offsets: readonly ValueId[];
    strides: readonly ValueId[];
    extents: readonly ValueId[];
    dims: readonly number[];
  },
): void {
  builder.createOp("tile.store", {
    operands: [op.value, op.tensor, op.offsets, op.strides, op.extents],
    attributes: { dims: op.dims },
  });
}

/** Terminates a region. */
export function createYieldOp(builder: OpBuilder, op: { value?: ValueId }): void {
  builder.createOp("tile.yield", { operands: [op.value ?? []] });
}
