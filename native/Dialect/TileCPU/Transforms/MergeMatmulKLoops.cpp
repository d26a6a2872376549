// Concatenates the operands of the matmuls that a loop nest accumulates along K, and multiplies
// them once after the loops. For a convolution this is im2col. With a small K, each original matmul
// spends most of its time loading and storing the accumulator.
//
//   %r = scf.for %i iter_args(%acc = %init) {     %k = scf.for %i iter_args(%offset = %c0) {
//     %p = tile.matmul %a, %b init %acc       =>    tile.store %a, %lhs[%c0, %offset]
//            {merge_k_loops}                        tile.store %b, %rhs[%offset, %c0]
//   }                                             }
//                                                 %r = tile.matmul (%lhs), (%rhs) init %init

#include "Analysis/Invariance.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace tile {
#define GEN_PASS_DEF_MERGEMATMULKLOOPS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

static std::array<Value, 3> getBoundsAndStep(scf::ForOp loop) {
  return {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
}

/// Returns the loops around `matmul`, innermost first, that carry only its accumulator, have no
/// other use of it, and have call-invariant bounds.
static SmallVector<scf::ForOp> collectReductionLoops(MatmulOp matmul) {
  SmallVector<scf::ForOp> loops;
  Value init = matmul.getInit(), result = matmul;
  while (auto loop = dyn_cast<scf::ForOp>(result.getDefiningOp()->getParentOp())) {
    bool carriesOnlyAccumulator = loop.getNumResults() == 1 && init == loop.getRegionIterArg(0) &&
                                  result == loop.getYieldedValues()[0];
    if (!carriesOnlyAccumulator || !init.hasOneUse() || !result.hasOneUse() ||
        !llvm::all_of(getBoundsAndStep(loop), isCallInvariant))
      break;
    loops.push_back(loop);
    init = loop.getInitArgs()[0];
    result = loop.getResult(0);
  }
  return loops;
}

/// Emits, before the outermost of `loops`, an upper bound on the sum of K over all their
/// iterations. Returns null if the K of `matmul` has no bound that is available there.
static Expr emitMaxMergedK(Emitter &emitter, MatmulOp matmul, ArrayRef<scf::ForOp> loops) {
  Emitter bodyEmitter(matmul);
  Value maxK = emitCallInvariantBound(bodyEmitter(getTileExtent(matmul.getLhs(), 1)));
  if (!maxK)
    return {};
  SmallVector<Value> inputs{maxK};
  for (scf::ForOp loop : loops) {
    moveLoopInvariantCode(loop);
    llvm::append_range(inputs, getBoundsAndStep(loop));
  }
  scf::ForOp outermost = loops.back();
  if (!llvm::all_of(inputs, [&](Value input) { return outermost.isDefinedOutsideOfLoop(input); }))
    return {};
  Expr maxMergedK = emitter(maxK);
  for (scf::ForOp loop : loops) {
    auto [start, end, step] = getBoundsAndStep(loop);
    maxMergedK = maxMergedK * emitTripCount(emitter(start), emitter(end), emitter(step));
  }
  return maxMergedK;
}

/// Allocates the `m` x `maxMergedK` buffer for the copies of `lhs`. It is column-major if the K of
/// `lhs` is too short for a vector, so that the copies are vectorized along M.
static Value allocateMergedLhs(Value lhs, Expr m, Expr maxMergedK) {
  Emitter &emitter = m.getEmitter();
  Type elementType = getElementTypeOrSelf(lhs);
  int64_t maxK = getShape(lhs)[1];
  if (maxK == ShapedType::kDynamic || maxK > kMaxUnvectorizedExtent)
    return allocateTileBuffer(emitter, elementType, {m, maxMergedK}).toMemRef();
  View transposed = allocateTileBuffer(emitter, elementType, {maxMergedK, m});
  return transposed.broadcastInDims({1, 0}, {m, maxMergedK}).toMemRef();
}

static LogicalResult mergeKLoops(MatmulOp matmul) {
  if (matmul.getType().getShape().size() != 2)
    return matmul.emitOpError("with batch axes cannot be merged along K");
  SmallVector<scf::ForOp> loops = collectReductionLoops(matmul);
  if (loops.empty())
    return matmul.emitOpError("cannot be merged along K: expected a parent loop that has "
                              "call-invariant bounds and carries only the accumulator");
  scf::ForOp innermost = loops.front(), outermost = loops.back();
  Emitter emitter(outermost);
  Expr maxMergedK = emitMaxMergedK(emitter, matmul, loops);
  if (!maxMergedK)
    return matmul.emitOpError("cannot be merged along K: K has no call-invariant upper bound");
  emitPassedRemark(matmul, "MergedKLoops")
      << "matmuls with a small K concatenated along K into one matmul (im2col)";

  Value lhs = matmul.getLhs(), rhs = matmul.getRhs(), init = outermost.getInitArgs()[0];
  Expr m = emitter(getTileExtent(init, 0)), n = emitter(getTileExtent(init, 1));
  Expr zero = emitter.emitIndex(0), one = emitter.emitIndex(1);
  Value lhsBuffer = allocateMergedLhs(lhs, m, maxMergedK);
  Value rhsBuffer =
      allocateTileBuffer(emitter, getElementTypeOrSelf(rhs), {maxMergedK, n}).toMemRef();
  const int64_t dims[] = {0, 1};
  const Value unitStrides[] = {one, one};

  // The loops now carry the offset along K in place of the accumulator.
  auto resultUses = llvm::to_vector(llvm::make_pointer_range(outermost.getResult(0).getUses()));
  outermost.getInitArgsMutable().assign(Value(zero));
  for (scf::ForOp loop : loops) {
    loop.getRegionIterArg(0).setType(emitter.getIndexType());
    loop.getResult(0).setType(emitter.getIndexType());
  }

  emitter.setInsertionPointAfter(outermost);
  auto loadBuffer = [&](Value buffer, ArrayRef<int64_t> shape, const Exprs &extents) -> Value {
    return LoadOp::create(emitter, TileType::get(shape, getElementTypeOrSelf(buffer)), buffer,
                          ValueRange{zero, zero}, dims, unitStrides, toValues(extents));
  };
  Expr mergedK = assumeUpperBound(emitter(outermost.getResult(0)), maxMergedK);
  Value mergedLhs = loadBuffer(lhsBuffer, {getShape(lhs)[0], ShapedType::kDynamic}, {m, mergedK});
  Value mergedRhs = loadBuffer(rhsBuffer, {ShapedType::kDynamic, getShape(rhs)[1]}, {mergedK, n});
  auto merged = cast<MatmulOp>(emitter.clone(*matmul));
  merged.setMergeKLoops(false);
  merged.getLhsMutable().assign(mergedLhs);
  merged.getRhsMutable().assign(mergedRhs);
  if (isZeroSplat(init))
    merged.getInitMutable().clear();
  else
    merged.getInitMutable().assign(init);
  for (OpOperand *use : resultUses)
    use->set(merged);

  emitter.setInsertionPoint(matmul);
  Expr offset = emitter(innermost.getRegionIterArg(0)), k = emitter(getTileExtent(lhs, 1));
  StoreOp::create(emitter, lhs, lhsBuffer, ValueRange{zero, offset}, dims, unitStrides,
                  ValueRange{m, k});
  StoreOp::create(emitter, rhs, rhsBuffer, ValueRange{offset, zero}, dims, unitStrides,
                  ValueRange{k, n});
  matmul.getResult().replaceAllUsesWith(offset + k);
  matmul.erase();
  return success();
}

namespace {
struct MergeMatmulKLoops : tile::impl::MergeMatmulKLoopsBase<MergeMatmulKLoops> {
  void runOnOperation() override {
    SmallVector<MatmulOp> matmuls;
    getOperation().walk([&](MatmulOp op) {
      if (op.getMergeKLoops())
        matmuls.push_back(op);
    });
    for (MatmulOp op : matmuls)
      if (failed(mergeKLoops(op)))
        return signalPassFailure();
  }
};
} // namespace
