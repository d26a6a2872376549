// Lowers the remaining ops on buffers (linalg.generic, scans, sorts, and scalar loads and stores)
// to loops over vectors of flat memory.
//
//   linalg.generic ins(%x) outs(%y) {       scf.for %i = %c0 to %main_end step %c16 {
//     %e = arith.mulf %a, %a           =>     %a = vector.load %x[%i] ...
//   }                                       }
//                                           scf.for %i = %main_end to %n step %c16 {
//                                             %a = vector.maskedload %x[%i], %mask ...
//                                           }

#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/ScanSort/Scan.h"
#include "Dialect/TileCPU/ScanSort/Sort.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/Partitioning.h"
#include "Dialect/TileCPU/Vectorize/CacheHints.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Dialect/TileCPU/Vectorize/Elementwise.h"
#include "Dialect/TileCPU/Vectorize/IntraOpParallelism.h"
#include "Dialect/TileCPU/Vectorize/OperandStaging.h"
#include "Dialect/TileCPU/Vectorize/Reductions.h"
#include "Support/SizeThresholds.h"

namespace tile {
#define GEN_PASS_DEF_VECTORIZE
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Returns the linalg.fill that initializes the output of the reduction `op`, or null.
static linalg::FillOp findIdentityFill(linalg::GenericOp op) {
  for (Operation *user : op.getOutputs().back().getUsers()) {
    auto fill = dyn_cast<linalg::FillOp>(user);
    if (fill && fill->getBlock() == op->getBlock() && fill->isBeforeInBlock(op))
      return fill;
  }
  return {};
}

/// Reports the memory accesses of `nest` that are slow, or that bypass the caches.
static void emitAccessRemarks(const LoopNest &nest, Operation *op) {
  int64_t axis = chooseVectorAxis(nest);
  auto reportIfStrided = [&](const View &view) {
    int64_t stride = view.strides[axis].getConstant().value_or(INT64_MAX);
    if (view.isScratch() || std::abs(stride) <= kMaxUnvectorizedExtent)
      return;
    emitMissedRemark(op, "NonContiguousAccess")
        << (isTransposable(view)
                ? "a tensor is strided along the vector axis; it is transposed in registers"
                : "a tensor has no contiguous axis; its elements are gathered or scattered");
  };
  for (const LoopNest::Input &input : nest.inputs)
    reportIfStrided(input.view);
  for (const LoopNest::Output &output : nest.outputs) {
    reportIfStrided(output.view);
    if (output.isNonTemporal)
      emitPassedRemark(op, "NonTemporalStore")
          << "output written with non-temporal stores, since it exceeds the caches";
  }
  for (ScatterOp scatter : nest.body->getOps<ScatterOp>())
    if (scatter.getCombiner() && !scatter.getExclusive())
      emitMissedRemark(op, "ScalarAtomics")
          << "atomic update not vectorized: one atomic instruction per element";
}

static LogicalResult vectorizeGeneric(Emitter &emitter, const CpuSubtarget &subtarget,
                                      const CacheHints &cacheHints, linalg::GenericOp op) {
  LoopNest nest = LoopNest::fromGeneric(emitter, op);
  cacheHints.annotate(nest, op);
  emitAccessRemarks(nest, op);
  // A vectorized reduction starts from the identity in registers, which makes the fill redundant.
  Expr identity;
  if (nest.reductionOutput) {
    linalg::FillOp fill = findIdentityFill(op);
    if (!fill)
      return op.emitOpError("must follow a linalg.fill of its output with the identity element");
    identity = emitter(fill.value());
    fill.erase();
  }
  emitParallelPartitions(nest, identity, getIntraOpThreadCount(op), [&](const LoopNest &partition) {
    if (partition.reductionOutput)
      vectorizeReduction(subtarget, partition, identity);
    else
      vectorizeElementwise(subtarget, partition);
  });
  return success();
}

/// Emits the replacement of `op` before it.
static LogicalResult lowerBufferOp(Operation *op, const CpuSubtarget &subtarget,
                                   const CacheHints &cacheHints) {
  Emitter emitter(op);
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return vectorizeGeneric(emitter, subtarget, cacheHints, generic);
  auto emitView = [&](Value memref) { return View::fromMemRef(emitter, memref); };
  TypeSwitch<Operation *>(op)
      .Case([&](ScanBufferOp scan) {
        emitScan(subtarget, scan.getCombiner(), emitView(scan.getBuffer()),
                 scan.getAxisAttr().getInt());
      })
      .Case([&](ArgsortBufferOp sort) {
        View keys = emitView(sort.getKeys()), indices = emitView(sort.getIndices());
        emitArgsort(subtarget, keys, indices, sort.getAxisAttr().getInt(),
                    emitter.wrapValues(sort.getUsedRange()));
      })
      .Case([&](memref::LoadOp load) {
        View source = emitView(load.getMemRef());
        Value element = source.load(source.emitOffset(emitter.wrapValues(load.getIndices())));
        load.replaceAllUsesWith(element);
      })
      .Case([&](memref::StoreOp store) {
        View destination = emitView(store.getMemRef());
        Expr offset = destination.emitOffset(emitter.wrapValues(store.getIndices()));
        destination.store(emitter(store.getValue()), offset);
      });
  return success();
}

namespace {
struct Vectorize : tile::impl::VectorizeBase<Vectorize> {
  void runOnOperation() override {
    CpuSubtarget subtarget = CpuSubtarget::get(getOperation());
    emitAnalysisRemark(getOperation(), "VectorWidth")
        << "Vectors have " << RemarkArgument("lanes", subtarget.vectorLanes) << " lanes of f32.";
    CacheHints cacheHints(getOperation());
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<linalg::GenericOp, ScanBufferOp, ArgsortBufferOp, memref::LoadOp, memref::StoreOp>(
              op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      if (failed(lowerBufferOp(op, subtarget, cacheHints)))
        return signalPassFailure();
      op->erase();
    }
  }
};
} // namespace
