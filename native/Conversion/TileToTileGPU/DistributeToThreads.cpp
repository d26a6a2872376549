// Converts the program of a thread block into the program of one thread. Each tile becomes the
// elements that its layout assigns to the thread. Scalar ops are unchanged, since every thread
// computes the same scalars.
//
//   %a = tile.load %x[%m, %k] ...          nvgpu.device_async_copy %x[...], %shared[...], 8
//   %d = tile.matmul %a, %b init %c   =>   %a0 = nvgpu.ldmatrix %shared[...]
//                                          %d0 = nvgpu.mma.sync(%a0, %b0, %c0)
//                                          ...

#include "Conversion/TileToTileGPU/CarriedValues.h"
#include "Conversion/TileToTileGPU/ElementwiseLowering.h"
#include "Conversion/TileToTileGPU/LayoutAssignment.h"
#include "Conversion/TileToTileGPU/MatmulLowering.h"
#include "Conversion/TileToTileGPU/ReductionLowering.h"
#include "Conversion/TileToTileGPU/ScanSortLowering.h"
#include "Conversion/TileToTileGPU/SoftwarePipeliner.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileGPU/Transforms/Passes.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

namespace tile {
#define GEN_PASS_DEF_DISTRIBUTETOTHREADS
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;
using namespace tile::simt;

/// Returns true if `tile` is the result of a matmul, or of a loop nest that yields one.
static bool isMatmulAccumulator(Value tile) {
  if (auto loop = tile.getDefiningOp<scf::ForOp>())
    return isMatmulAccumulator(loop.getYieldedValues()[cast<OpResult>(tile).getResultNumber()]);
  return tile.getDefiningOp<MatmulOp>();
}

/// Returns true if `op` is already valid in the program of one thread.
static bool isUniformScalarOp(Operation *op) {
  return op->getNumRegions() == 0 && llvm::none_of(op->getResults(), isTile) &&
         !isa<LoadOp, StoreOp, GatherOp, ScatterOp, ReduceOp>(op);
}

static void replaceScalarResult(Operation *op, Expr scalar) {
  if (scalar)
    op->getResult(0).replaceAllUsesWith(scalar);
}

namespace {
class ThreadDistributor {
public:
  explicit ThreadDistributor(func::FuncOp deviceKernel)
      : deviceKernel(deviceKernel), emitter(deviceKernel), tiles(emitter, deviceKernel) {}

  void run() {
    lowerOps(llvm::to_vector(llvm::make_pointer_range(deviceKernel.front())));
    // The original ops are erased last, since lazy tiles are materialized from them at later uses.
    for (Operation *op : loweredOps)
      op->dropAllReferences();
    for (Operation *op : llvm::reverse(loweredOps))
      op->erase();
  }

private:
  void lowerOps(ArrayRef<Operation *> ops) {
    for (Operation *op : ops) {
      if (isUniformScalarOp(op))
        continue;
      emitter.setInsertionPoint(op);
      emitter.setLoc(op->getLoc());
      loweredOps.push_back(op);
      TypeSwitch<Operation *>(op)
          .Case<ReshapeOp, ConcatenateOp, LoadOp, StoreOp, MapOp, scf::ForOp, scf::WhileOp,
                scf::IfOp>([&](auto concreteOp) { lowerOp(concreteOp); })
          .Case([&](EmptyOp empty) { tiles.bindMemory(empty, tiles.allocateBuffer(empty)); })
          .Case<GatherOp, ScatterOp>(
              [&](auto) { replaceScalarResult(op, lowerScalarGatherOrScatter(tiles, op)); })
          .Case([&](MatmulOp matmul) { lowerMatmul(tiles, matmul); })
          .Case([&](ReduceOp reduce) { replaceScalarResult(op, lowerReduce(tiles, reduce)); })
          .Case([&](ScanOp scan) { lowerScan(tiles, scan); })
          .Case([&](ArgsortOp argsort) { lowerArgsort(tiles, argsort); })
          .Default([&](Operation *) {
            assert((isa<SplatOp, IotaOp, BroadcastOp, CopyOp>(op)) &&
                   "only a lazy tile, which TileStorageMap materializes, has no lowering");
          });
    }
  }

  RegisterTile createScalarTile() {
    return {emitter, LinearLayout::createScalar(tiles.threadCount)};
  }

  /// The source and the result are row-major views of one buffer.
  void lowerOp(ReshapeOp op) {
    Expr length = emitter.emitIndex(1);
    for (Expr extent : tiles.getExtents(op))
      length = length * emitBufferExtent(extent);
    Value buffer = tiles.allocator.allocateFlat(op.getType().getElementType(), length);
    auto createView = [&](Value tile) {
      return MemoryTile{View::createContiguous(emitter, buffer, tiles.getExtents(tile))};
    };
    tiles.write(op.getSource(), createView(op.getSource()));
    tiles.bindMemory(op, createView(op));
  }

  void lowerOp(ConcatenateOp op) {
    MemoryTile buffer = tiles.allocateBuffer(op);
    Exprs offsets(buffer.view.getRank(), emitter.emitIndex(0));
    for (Value part : op.getInputs()) {
      Exprs extents = tiles.getExtents(part);
      tiles.write(part, {buffer.view.createSubview(offsets, extents)});
      offsets[op.getAxis()] = offsets[op.getAxis()] + extents[op.getAxis()];
    }
    tiles.bindMemory(op, buffer);
  }

  /// A load of a tile is lazy, so only a scalar load is lowered here.
  void lowerOp(LoadOp op) {
    if (isTile(op))
      return;
    MemoryTile source = tiles.materializeSlice(op, op.getSource());
    replaceScalarResult(op, source.load(createScalarTile(), op.getType())[0]);
  }

  void lowerOp(StoreOp op) {
    MemoryTile destination = tiles.materializeSlice(op, op.getTensor());
    if (isTile(op.getValue()))
      tiles.write(op.getValue(), destination);
    else
      destination.store(createScalarTile(), {emitter(op.getValue())});
  }

  void lowerOp(MapOp op) {
    Value anchor = getLayoutAnchor(op);
    LinearLayout layout = tiles.getLayout(anchor);
    emitFusionRemarks(op, layout);
    auto emitElements = [&](const RegisterTile &registerTile) {
      return emitMapElements(tiles, op, registerTile);
    };
    if (!op.getResult())
      return tiles.forEachRegisterTile(
          anchor, [&](const RegisterTile &registerTile) { emitElements(registerTile); });
    // A fused map that does not fit in registers is computed in its consumer's loop, with no
    // buffer.
    if (!op.getFused() || layout.coversShape(getShape(anchor)))
      tiles.computeAndStore(anchor, layout, emitElements);
  }

  void emitFusionRemarks(MapOp op, const LinearLayout &mapLayout) {
    emitMapFusionRemark(op);
    for (Value accumulator : llvm::make_filter_range(op.getInputs(), isMatmulAccumulator)) {
      LinearLayout accumulatorLayout = tiles.getLayout(accumulator);
      if (!accumulatorLayout.coversShape(getShape(accumulator)))
        emitMissedRemark(op, "EpilogueNotFused")
            << "epilogue reads the accumulator from memory: it does not fit in registers";
      else if (!accumulatorLayout.isRegisterSupersetOf(mapLayout))
        emitMissedRemark(op, "EpilogueNotFused")
            << "epilogue reads the accumulator from memory: it needs a layout conversion";
      else
        emitPassedRemark(op, "FusedEpilogue") << "epilogue applied to the accumulator in registers";
    }
  }

  /// Moves the ops of `source` to the end of the current block and lowers them. Returns the
  /// operands of the terminator of `source`, which is not moved.
  ValueRange moveAndLowerBlock(Block &source) {
    Block *destination = emitter.getInsertionBlock();
    // An unused constant marks the point at which conversions of the block arguments are inserted.
    Operation *entryMarker = arith::ConstantIndexOp::create(emitter, 0);
    for (Value argument : llvm::make_filter_range(source.getArguments(), isTile))
      tiles.setDefinitionPoint(argument, entryMarker);
    auto ops = llvm::to_vector(llvm::make_pointer_range(source.without_terminator()));
    for (Operation *op : ops)
      op->moveBefore(destination, destination->end());
    lowerOps(ops);
    emitter.setInsertionPointToEnd(destination);
    return source.getTerminator()->getOperands();
  }

  void lowerOp(scf::ForOp op) {
    CarriedValues carried(tiles, op.getResults());
    SmallVector<Value> inits = carried.emitAssignment(op.getInits());
    // A pipelined loop carries the index of the current slot as an additional, last value.
    SoftwarePipeliner pipeliner(tiles, op);
    bool isPipelined = pipeliner.hasPipelinedLoads();
    if (isPipelined) {
      pipeliner.emitPrologue();
      inits.push_back(emitter.emitIndex(0));
    }
    // The empty body builder suppresses the default terminator.
    auto loop = scf::ForOp::create(emitter, op.getLowerBound(), op.getUpperBound(), op.getStep(),
                                   inits, [](auto &&...) {});
    loop->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    if (isPipelined)
      pipeliner.emitEpilogue();

    emitter.setInsertionPointToStart(loop.getBody());
    Expr nextSlot;
    if (isPipelined)
      nextSlot = pipeliner.emitIterationStart(emitter(loop.getInductionVar()),
                                              emitter(Value(loop.getRegionIterArgs().back())));
    op.getInductionVar().replaceAllUsesWith(loop.getInductionVar());
    carried.bindValues(op.getRegionIterArgs(), loop.getRegionIterArgs());
    SmallVector<Value> yieldedValues =
        carried.emitAssignment(moveAndLowerBlock(*op.getBody()), op.getRegionIterArgs());
    if (isPipelined)
      yieldedValues.push_back(nextSlot);
    scf::YieldOp::create(emitter, yieldedValues);
    carried.bindValues(op.getResults(), loop.getResults());
  }

  void lowerOp(scf::WhileOp op) {
    CarriedValues carried(tiles, op.getResults());
    auto loop = scf::WhileOp::create(emitter, carried.getOperandTypes(),
                                     carried.emitAssignment(op.getInits()), nullptr, nullptr);

    emitter.setInsertionPointToStart(loop.getBeforeBody());
    carried.bindValues(op.getBeforeArguments(), loop.getBeforeArguments());
    ValueRange conditionOperands = moveAndLowerBlock(*op.getBeforeBody());
    SmallVector<Value> forwardedValues =
        carried.emitAssignment(conditionOperands.drop_front(), op.getBeforeArguments());
    scf::ConditionOp::create(emitter, conditionOperands.front(), forwardedValues);

    emitter.setInsertionPointToStart(loop.getAfterBody());
    CheckCancelledOp::create(emitter);
    carried.bindValues(op.getAfterArguments(), loop.getAfterArguments());
    scf::YieldOp::create(emitter, carried.emitAssignment(moveAndLowerBlock(*op.getAfterBody()),
                                                         op.getAfterArguments()));
    carried.bindValues(op.getResults(), loop.getResults());
  }

  void lowerOp(scf::IfOp op) {
    CarriedValues carried(tiles, op.getResults());
    auto ifOp = scf::IfOp::create(emitter, carried.getOperandTypes(), op.getCondition(),
                                  /*addThenBlock=*/false, /*addElseBlock=*/false);
    for (auto [source, destination] : llvm::zip_equal(op->getRegions(), ifOp->getRegions())) {
      if (source.empty())
        continue;
      emitter.createBlock(&destination);
      scf::YieldOp::create(emitter, carried.emitAssignment(moveAndLowerBlock(source.front())));
    }
    carried.bindValues(op.getResults(), ifOp.getResults());
  }

  func::FuncOp deviceKernel;
  Emitter emitter;
  TileStorageMap tiles;
  SmallVector<Operation *> loweredOps;
};
} // namespace

static LogicalResult verifyDistributable(func::FuncOp deviceKernel) {
  WalkResult result = deviceKernel.walk([](Operation *op) -> WalkResult {
    if (isa<GridOp, ContiguousBufferOp>(op))
      return op->emitOpError("must first be lowered by --tile-outline-device-kernels");
    if (auto matmul = dyn_cast<MatmulOp>(op))
      return verifyMatmulAlgorithm(matmul);
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted() || failed(verifyHasGpuSchedule(deviceKernel)) ||
                 failed(verifyFused(deviceKernel)));
}

namespace {
struct DistributeToThreads : tile::impl::DistributeToThreadsBase<DistributeToThreads> {
  void runOnOperation() override {
    if (failed(verifyDistributable(getOperation())))
      return signalPassFailure();
    ThreadDistributor(getOperation()).run();
  }
};
} // namespace
