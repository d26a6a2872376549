// Lowers each matmul to cache-blocking loops around a micro-kernel. The fill before the matmul and
// the epilogue after it are absorbed: the first block along K overwrites the accumulator, and the
// epilogue runs on each part of it as soon as that part is complete.
//
//   scf.if %first { linalg.fill outs(%c) }        scf.for %row step %c6 {
//   linalg.matmul ins(%a, %b) outs(%c)       =>     %sums:24 = scf.for %k iter_args(...)
//   scf.if %last { linalg.generic outs(%c) }        ...
//                                                 }

#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Matmul/MatmulCodegen.h"
#include "Dialect/TileCPU/Matmul/MatmulPartitioning.h"
#include "Dialect/TileCPU/Matmul/PaddedLhs.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/Partitioning.h"
#include "Dialect/TileCPU/Vectorize/Elementwise.h"

namespace tile {
#define GEN_PASS_DEF_LOWERMATMULTOMICROKERNEL
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
/// An op next to a matmul that writes its accumulator. It may be the last op of an `scf.if`.
template <typename Op> struct AdjacentOp {
  /// Null if the matmul has no such op.
  Op op = {};
  scf::IfOp guard = {};

  /// Returns the op that is in the block of the matmul: `guard` if there is one, and else `op`.
  Operation *getRoot() { return guard ? guard.getOperation() : op.getOperation(); }

  /// Emits an i1 that is true if `op` exists and runs.
  Expr emitCondition(Emitter &emitter) {
    return guard ? emitter(guard.getCondition())
                 : emitter.materialize(op != nullptr, emitter.getI1Type());
  }
};

enum class SearchDirection : uint8_t { Backward, Forward };
} // namespace

/// Matches the nearest op to `matmul` in `direction` that has memory effects or regions.
template <typename Op>
static AdjacentOp<Op> findAdjacentOp(linalg::MatmulOp matmul, SearchDirection direction) {
  Operation *neighbor = matmul;
  do {
    neighbor =
        direction == SearchDirection::Forward ? neighbor->getNextNode() : neighbor->getPrevNode();
  } while (neighbor && neighbor->getNumRegions() == 0 && isMemoryEffectFree(neighbor));
  auto guard = dyn_cast_if_present<scf::IfOp>(neighbor);
  auto op = dyn_cast_if_present<Op>(guard ? guard.thenYield()->getPrevNode() : neighbor);
  if (!op || !llvm::equal(op.getOutputs(), matmul.getOutputs()))
    return {};
  return {op, guard};
}

static AdjacentOp<linalg::GenericOp> findEpilogue(linalg::MatmulOp matmul) {
  auto epilogue = findAdjacentOp<linalg::GenericOp>(matmul, SearchDirection::Forward);
  if (!epilogue.op || !epilogue.op->hasAttr(kEpilogueAttr))
    return {};
  return epilogue;
}

static StringRef describeRhsPacking(const BufferMatmul &matmul, const MatmulTiling &tiling) {
  switch (tiling.rhsPacking) {
  case RhsPacking::None:
    return matmul.isRhsPrepacked ? "prepacked" : "not packed";
  case RhsPacking::OnFirstUse:
    return "packed on first use";
  case RhsPacking::WholeBlock:
    if (findLongContiguousAxis(matmul.rhs) == 0)
      return "transposed and packed";
    return matmul.rhs.getElementType() == tiling.accumulatorType
               ? "packed unless its row stride is small"
               : "converted and packed";
  }
  llvm_unreachable("unknown RhsPacking");
}

static void emitMicrokernelRemark(linalg::MatmulOp op, const BufferMatmul &matmul,
                                  const MatmulTiling &tiling) {
  emitAnalysisRemark(op, "Microkernel")
      << "matmul micro-kernel with a " << RemarkArgument("mr", tiling.registerTile.rowCount)
      << " x " << RemarkArgument("nr", tiling.nr) << " register tile"
      << (tiling.dotInstruction ? " and a dot-product instruction" : "") << "; right operand "
      << RemarkArgument("rhsPacking", describeRhsPacking(matmul, tiling));
  if (matmul.lhsInterior)
    emitPassedRemark(op, "PaddedLhs")
        << "padded left operand read in place; only its rows with padding are copied";
}

static LogicalResult lowerToMicrokernel(linalg::MatmulOp op) {
  auto algorithm = op->getAttrOfType<MatmulAlgorithmAttr>(kAlgorithmAttr);
  if (algorithm && algorithm.getValue() != MatmulAlgorithm::Microkernel)
    return op.emitOpError("with algorithm ") << stringifyMatmulAlgorithm(algorithm.getValue())
                                             << " cannot be lowered to a micro-kernel";

  auto fill = findAdjacentOp<linalg::FillOp>(op, SearchDirection::Backward);
  AdjacentOp<linalg::GenericOp> epilogue = findEpilogue(op);
  // The views that the epilogue reads must dominate the loops that replace the matmul.
  if (epilogue.guard)
    while (&epilogue.guard.thenBlock()->front() != epilogue.op)
      epilogue.guard.thenBlock()->front().moveBefore(epilogue.guard);

  Emitter emitter(epilogue.op ? epilogue.getRoot() : op.getOperation());
  emitter.setLoc(op.getLoc());
  BufferMatmul matmul{.lhs = View::fromMemRef(emitter, op.getInputs()[0]),
                      .rhs = View::fromMemRef(emitter, op.getInputs()[1]),
                      .accumulator = View::fromMemRef(emitter, op.getOutputs()[0]),
                      .isUnsignedLhs = op->hasAttr(kUnsignedLhsAttr),
                      .isUnsignedRhs = op->hasAttr(kUnsignedRhsAttr),
                      .exceedsL2Cache = getCpuSchedule(op).getCachePolicy() != CachePolicy::Cached,
                      .overwriteAccumulator = fill.emitCondition(emitter)};
  // Bufferization copies a tensor that may be overwritten, and the copy has a layout of its own.
  matmul.isRhsPrepacked = op->hasAttr(kPrepackedRhsAttr) && !matmul.rhs.isScratch();
  if (matmul.isRhsPrepacked && !matmul.rhs.strides[1].isConstant(1))
    return op.emitOpError("has a prepacked rhs whose rows are not contiguous");

  const CpuSubtarget subtarget = CpuSubtarget::get(op);
  matmul.lhsInterior = copyPaddedLhsRows(emitter, subtarget, op);
  if (epilogue.op) {
    matmul.emitEpilogue = [&](Expr isComplete, const Exprs &starts, const Exprs &extents) {
      emitter.emitIf(isComplete & epilogue.emitCondition(emitter), [&] {
        LoopNest nest = LoopNest::fromGeneric(emitter, epilogue.op);
        vectorizeElementwise(subtarget, nest.createSubNest(starts, extents));
      });
    };
  }
  emitParallelPartitions(matmul, getIntraOpThreadCount(op), [&](const BufferMatmul &partition) {
    MatmulTiling tiling = selectMatmulTiling(subtarget, partition);
    emitMicrokernelRemark(op, partition, tiling);
    emitMatmul(subtarget, partition, tiling);
  });
  for (Operation *replaced : {fill.getRoot(), op.getOperation(), epilogue.getRoot()})
    if (replaced)
      replaced->erase();
  return success();
}

namespace {
struct LowerMatmulToMicrokernel
    : tile::impl::LowerMatmulToMicrokernelBase<LowerMatmulToMicrokernel> {
  void runOnOperation() override {
    // The lowering erases the ops around each matmul, so it cannot run during the walk.
    SmallVector<linalg::MatmulOp> matmuls;
    getOperation().walk([&](linalg::MatmulOp op) { matmuls.push_back(op); });
    for (linalg::MatmulOp op : matmuls)
      if (failed(lowerToMicrokernel(op)))
        return signalPassFailure();
  }
};
} // namespace
