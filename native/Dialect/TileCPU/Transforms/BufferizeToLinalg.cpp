// Replaces tile values by memrefs, and the ops on tiles by linalg ops on those memrefs.
// BufferizationAnalysis decides which tiles need a buffer of their own.
//
//   %a = tile.load %x[%m, %k] ...          %a = memref.subview %x[%m, %k] ...
//   %p = tile.matmul %a, %b           =>   %p = memref.subview %y[%m, %n] ...
//   tile.store %p, %y[%m, %n] ...          linalg.fill ins(%zero) outs(%p)
//                                          linalg.matmul ins(%a, %b) outs(%p)

#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Bufferize/CarriedTiles.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

namespace tile {
#define GEN_PASS_DEF_BUFFERIZETOLINALG
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

static bool needsBufferization(Operation &op) {
  return llvm::any_of(op.getOperands(), isTile) || llvm::any_of(op.getResults(), isTile) ||
         isa<ContiguousBufferOp, LoadOp, StoreOp, GatherOp, ScatterOp>(op);
}

/// Copies the attributes of `source` that determine how `destination` is lowered.
static void copyMatmulAttributes(MatmulOp source, linalg::MatmulOp destination) {
  auto copyIfPresent = [&](StringRef name, Attribute value) {
    if (value)
      destination->setAttr(name, value);
  };
  copyIfPresent(kAlgorithmAttr, source.getAlgorithmAttr());
  copyIfPresent(kPrepackedRhsAttr, source.getPrepackedRhsAttr());
  copyIfPresent(kUnsignedLhsAttr, source.getUnsignedLhsAttr());
  copyIfPresent(kUnsignedRhsAttr, source.getUnsignedRhsAttr());
}

namespace {
/// Emits the replacement of each op in program order. The original ops are erased only at the end,
/// because later ops still look up their results and extents.
class KernelBufferizer {
public:
  explicit KernelBufferizer(func::FuncOp kernel)
      : kernel(kernel), analysis(kernel), emitter(kernel), state(emitter, analysis) {}

  void run() {
    bufferizeRegions(kernel);
    for (Operation *op : llvm::reverse(replacedOps)) {
      if (isa<scf::SCFDialect>(op->getDialect()))
        eraseCarriedTiles(op);
      else
        op->erase();
    }
  }

private:
  void bufferizeRegions(Operation *parent) {
    for (Region &region : parent->getRegions()) {
      for (Operation &op : region.getOps()) {
        if (needsBufferization(op))
          bufferizeOp(op);
        else
          bufferizeRegions(&op);
      }
    }
  }

  void bufferizeOp(Operation &op) {
    emitter.setInsertionPoint(&op);
    emitter.setLoc(op.getLoc());
    replacedOps.push_back(&op);
    TypeSwitch<Operation *>(&op)
        .Case<EmptyOp, SplatOp, IotaOp, BroadcastOp, ReshapeOp, ConcatenateOp, CopyOp,
              ContiguousBufferOp, LoadOp, StoreOp, GatherOp, ScatterOp, MapOp, MatmulOp, ReduceOp,
              ScanOp, ArgsortOp>([&](auto tileOp) { bufferize(tileOp); })
        .Case<scf::ForOp, scf::WhileOp, scf::IfOp>([&](Operation *controlFlow) {
          assignCarriedBuffers(state, controlFlow);
          bufferizeRegions(controlFlow);
        })
        .Case([&](scf::YieldOp yield) { copyYieldedTiles(state, yield); })
        // The condition of an scf.while forwards its block arguments, which share their buffers.
        .Default([]([[maybe_unused]] Operation *other) {
          assert(isa<scf::ConditionOp>(other) && "unexpected op on tiles");
        });
  }

  /// Replaces `scalar` by a load of `memref[indices]`, truncated from its storage type.
  void replaceWithLoad(Value scalar, Value memref, ValueRange indices) {
    Expr element = emitter.createFolded<memref::LoadOp>(memref, indices);
    scalar.replaceAllUsesWith(element.cast<arith::TruncIOp>(scalar.getType()));
  }

  //===--------------------------------------------------------------------===//
  // Ops that create or rearrange tiles
  //===--------------------------------------------------------------------===//

  void bufferize(EmptyOp op) { state.assignBuffer(op); }

  void bufferize(SplatOp op) {
    state.bind(op, {op.getValue(), SmallVector<int64_t>(op.getExtents().size(), -1)});
  }

  void bufferize(IotaOp op) { state.bind(op, {op, {0}}); }

  void bufferize(BroadcastOp op) {
    BufferizedTile source = state.lookup(op.getSource());
    auto axes = llvm::map_to_vector(
        op.getAxes(), [&](int64_t axis) { return axis < 0 ? axis : source.axes[axis]; });
    state.bind(op, {source.source, axes});
  }

  /// Copies the source to an unpadded row-major buffer, which can then be viewed with any shape.
  void bufferize(ReshapeOp op) {
    Type storageType = getStorageType(getElementTypeOrSelf(op.getType()));
    Value buffer = allocateFlatBuffer(emitter, storageType, state.getExtents(op));
    auto emitMemRefWithShape = [&](Value tile) {
      return View::createContiguous(emitter, buffer, state.getExtents(tile)).toMemRef();
    };
    state.copyToMemRef(op.getSource(), emitMemRefWithShape(op.getSource()));
    state.bindMemRef(op, emitMemRefWithShape(op));
  }

  void bufferize(ConcatenateOp op) {
    View result = View::fromMemRef(emitter, state.assignBuffer(op));
    Exprs starts(result.getRank(), emitter.emitIndex(0));
    for (Value input : op.getInputs()) {
      Exprs extents = state.getExtents(input);
      state.copyToMemRef(input, result.createSubview(starts, extents).toMemRef());
      starts[op.getAxis()] = starts[op.getAxis()] + extents[op.getAxis()];
    }
  }

  void bufferize(CopyOp op) { state.copyToMemRef(op.getSource(), state.assignBuffer(op)); }

  //===--------------------------------------------------------------------===//
  // Memory accesses
  //===--------------------------------------------------------------------===//

  void bufferize(ContiguousBufferOp op) {
    Exprs extents = emitter.wrapValues(op.getExtents());
    Value buffer = op.getBase()
                       ? View::fromMemRef(emitter, op.getBase()).buffer
                       : allocateFlatBuffer(emitter, getElementTypeOrSelf(op.getType()), extents);
    op.replaceAllUsesWith(View::createContiguous(emitter, buffer, extents).toMemRef());
  }

  void bufferize(LoadOp op) {
    Value source = state.materializeMemRef(op.getSource());
    if (!isTile(op))
      return replaceWithLoad(op, source, op.getOffsets());
    state.bindMemRef(op, state.emitSubview(op, source));
    if (!analysis.needsCopy(op))
      return;
    emitMissedRemark(op, "CopiedLoad")
        << "load copied to a buffer: a store may overwrite it, or several uses need it transposed";
    state.bindMemRef(op, state.copyToNewBuffer(op));
  }

  void bufferize(StoreOp op) {
    if (!isTile(op.getValue()))
      memref::StoreOp::create(emitter, op.getValue(), op.getTensor(), op.getOffsets());
    else if (analysis.isElided(op))
      emitPassedRemark(op, "InPlaceResult")
          << "result computed in place in the output, with no copy";
    else
      state.copyToMemRef(op.getValue(), state.emitSubview(op, op.getTensor()));
  }

  /// A gather outside a map has scalar indices. It becomes a linalg.generic without loops, so that
  /// the vectorizer lowers its padding and bounds checks.
  void bufferize(GatherOp op) {
    Value result = allocateTileBuffer(emitter, op.getType(), {}).toMemRef();
    IRMapping mapping;
    mapping.map(op.getSource(), state.materializeMemRef(op.getSource()));
    GenericBuilder generic(emitter, {});
    generic.finish(generic.getBodyBuilder().clone(*op, mapping)->getResult(0), result);
    replaceWithLoad(op, result, {});
  }

  /// Likewise for a scatter. The unused input exists because linalg.generic requires an operand.
  void bufferize(ScatterOp op) {
    Type byteType = emitter.getI8Type();
    GenericBuilder generic(emitter, {});
    Value unusedInput = allocateTileBuffer(emitter, byteType, {}).toMemRef();
    generic.readElement(BufferizedTile::fromMemRef(unusedInput), byteType);
    generic.getBodyBuilder().clone(*op);
    generic.finish();
  }

  //===--------------------------------------------------------------------===//
  // Computations
  //===--------------------------------------------------------------------===//

  /// A fused map is emitted inside its consumer, by `BufferizationState::readElement`.
  void bufferize(MapOp op) {
    emitMapFusionRemark(op);
    if (op.getFused())
      return;
    GenericBuilder generic(emitter, state.getExtents(op.getInputs()[0]));
    Value element = state.inlineScalarBlock(generic, *op.getBody(), op.getInputs());
    generic.finish(element, element ? state.assignBuffer(op.getResult()) : Value());
  }

  /// Returns the matrix at `batchIndices` of `memref`, whose leading axes are the batch axes.
  Value emitBatchElement(Value memref, const Exprs &batchIndices) {
    if (batchIndices.empty())
      return memref;
    View view = View::fromMemRef(emitter, memref);
    Exprs extents(ArrayRef(view.extents).take_back(2));
    int64_t rowAxis = std::ssize(batchIndices);
    return view.createSubview(batchIndices, {})
        .broadcastInDims({rowAxis, rowAxis + 1}, extents)
        .toMemRef();
  }

  /// Emits a conditional fill, a linalg.matmul and a conditional epilogue, which
  /// tile-lower-matmul-to-microkernel lowers together.
  void bufferize(MatmulOp op) {
    Value lhs = state.materializeMemRef(op.getLhs()), rhs = state.materializeMemRef(op.getRhs());
    Value accumulator =
        op.getInit() ? state.assignInitializedBuffer(op, op.getInit()) : state.assignBuffer(op);
    auto emitCondition = [&](Value operand, bool defaultValue) {
      return operand ? emitter(operand) : emitter.materialize(defaultValue, emitter.getI1Type());
    };
    Exprs extents = state.getExtents(op);
    emitter.emitLoopNest(ArrayRef(extents).drop_back(2), [&](const Exprs &batchIndices) {
      SmallVector<Value> inputs{emitBatchElement(lhs, batchIndices),
                                emitBatchElement(rhs, batchIndices)};
      Value output = emitBatchElement(accumulator, batchIndices);
      Value zero = emitter.materialize(0, getElementTypeOrSelf(accumulator));
      emitter.emitIf(emitCondition(op.getIsFirst(), !op.getInit()),
                     [&] { linalg::FillOp::create(emitter, zero, output); });
      copyMatmulAttributes(op, linalg::MatmulOp::create(emitter, inputs, output));
    });
    if (op.getEpilogue().empty())
      return;
    emitter.emitIf(emitCondition(op.getIsLast(), true), [&] {
      SmallVector<Value> inputs{op};
      llvm::append_range(inputs, op.getEpilogueInputs());
      GenericBuilder generic(emitter, extents);
      Value element = state.inlineScalarBlock(generic, op.getEpilogue().front(), inputs);
      generic.finish(element, accumulator)->setAttr(kEpilogueAttr, emitter.getUnitAttr());
    });
  }

  void bufferize(ReduceOp op) {
    GenericBuilder generic(emitter, state.getExtents(op.getSource()));
    Value element = state.readElement(generic, op.getSource());
    Value output = state.assignBuffer(op);
    Value identity = emitIdentity(emitter, op.getCombiner(), op.getIsUnsigned(), element.getType());
    linalg::FillOp::create(emitter, identity, output);
    generic.finishReduction(element, output, op.getAxes(), op.getCombiner(), op.getIsUnsigned());
    if (!isTile(op))
      replaceWithLoad(op, output, {});
  }

  void bufferize(ScanOp op) {
    Value buffer = state.assignBuffer(op);
    state.copyToMemRef(op.getSource(), buffer);
    ScanBufferOp::create(emitter, op.getCombiner(), buffer, op.getAxis());
  }

  void bufferize(ArgsortOp op) {
    Value keys = state.materializeMemRef(op.getKeys());
    ArgsortBufferOp::create(emitter, keys, state.assignBuffer(op), op.getAxis(), op.getUsedRange());
  }

  func::FuncOp kernel;
  BufferizationAnalysis analysis;
  Emitter emitter;
  BufferizationState state;
  /// In pre-order, so that erasing them in reverse erases each use before its definition.
  SmallVector<Operation *> replacedOps;
};

struct BufferizeToLinalg : tile::impl::BufferizeToLinalgBase<BufferizeToLinalg> {
  void runOnOperation() override {
    if (failed(verifyFused(getOperation())))
      return signalPassFailure();
    KernelBufferizer(getOperation()).run();
  }
};
} // namespace
