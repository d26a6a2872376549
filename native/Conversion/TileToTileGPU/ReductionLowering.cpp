#include "Conversion/TileToTileGPU/ReductionLowering.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"

using namespace tile;
using namespace tile::simt;

/// A long axis is reduced in two levels, with this many register tiles per inner group, so that the
/// rounding error of a sum grows with the number of groups and not with the number of elements.
static constexpr int64_t kRegisterTilesPerGroup = 64;

/// Emits the `value` of the lane whose ID is the calling lane's ID XOR `laneMask`. The instruction
/// moves one 32-bit register, so a narrower value is extended and a wider one is split.
static Expr emitButterflyShuffle(Expr value, int32_t laneMask) {
  Emitter &emitter = value.getEmitter();
  Type i32 = emitter.getI32Type(), integerType = emitter.getIntegerType(value.getBitWidth());
  auto emitShuffle = [&](Expr word) {
    return emitter(
        gpu::ShuffleOp::create(emitter, word, laneMask, kLaneCount, gpu::ShuffleMode::XOR)
            .getShuffleResult());
  };
  if (value.getBitWidth() == 32)
    return emitShuffle(value);

  Expr bits = value.bitcastToInteger();
  if (value.getBitWidth() < 32) {
    Expr word = emitShuffle(bits.cast<arith::ExtUIOp>(i32));
    return word.cast<arith::TruncIOp>(integerType).bitcast(value.getType());
  }
  assert(value.getBitWidth() == 64 && "unsupported element width");
  auto emitHalfShuffle = [&](int shift) {
    Expr word = emitShuffle((bits >> shift).cast<arith::TruncIOp>(i32));
    return word.cast<arith::ExtUIOp>(integerType) << shift;
  };
  Expr lowHalf = emitHalfShuffle(0), highHalf = emitHalfShuffle(32);
  return (lowHalf | highHalf).bitcast(value.getType());
}

namespace {
class ReductionEmitter {
public:
  ReductionEmitter(TileStorageMap &tiles, ReduceOp op)
      : tiles(tiles), emitter(tiles.emitter), op(op), keptAxes(op.getKeptAxes()),
        sourceLayout(tiles.getLayout(op.getSource())),
        identity(emitIdentity(emitter, op.getCombiner(), op.getIsUnsigned(),
                              getElementTypeOrSelf(op.getType()))),
        sourceExtents(tiles.getExtents(op.getSource())) {}

  LinearLayout getResultLayout() const { return sourceLayout.project(keptAxes); }

  /// Emits the elements of `resultTile`, which must have the layout `getResultLayout()`.
  Exprs emitElements(const RegisterTile &resultTile) {
    sourceOrigins.assign(sourceLayout.rank, Expr());
    for (auto [axis, origin] : llvm::zip_equal(keptAxes, resultTile.origins))
      sourceOrigins[axis] = origin;
    identities.assign(resultTile.getRegisterCount(), identity);
    Exprs threadResults = reduceWithinThread(op.getAxes());
    Exprs warpResults = reduceAcrossLanes(threadResults);
    return reduceAcrossWarps(resultTile.layout, warpResults);
  }

private:
  bool isReduced(BasisVector vector) { return llvm::is_contained(op.getAxes(), vector.axis); }

  Expr combine(Expr lhs, Expr rhs) {
    return emitCombiner(op.getCombiner(), op.getIsUnsigned(), lhs, rhs);
  }

  /// Emits a loop that combines the partial results that `emitPartial` returns for each iteration.
  Exprs emitReductionLoop(Expr start, Expr end, int64_t step,
                          function_ref<Exprs(Expr)> emitPartial) {
    return emitter.emitFor(start, end, step, identities, [&](Expr index, Exprs accumulators) {
      for (auto [accumulator, partial] : llvm::zip_equal(accumulators, emitPartial(index)))
        accumulator = combine(accumulator, partial);
      return accumulators;
    });
  }

  /// Reduces the calling thread's elements of all register tiles along `axes`.
  Exprs reduceWithinThread(ArrayRef<int64_t> axes) {
    if (axes.empty())
      return reduceRegisters(RegisterTile(emitter, sourceLayout, sourceExtents, sourceOrigins));
    int64_t axis = axes.front();
    if (sourceLayout.coversAxis(axis, getShape(op.getSource())[axis]))
      return reduceWithinThread(axes.drop_front());
    int64_t coveredExtent = sourceLayout.getCoveredExtent(axis);
    int64_t groupExtent = coveredExtent * kRegisterTilesPerGroup;
    return emitReductionLoop(0, sourceExtents[axis], groupExtent, [&](Expr groupStart) {
      Expr groupEnd = min(groupStart + groupExtent, sourceExtents[axis]);
      return emitReductionLoop(groupStart, groupEnd, coveredExtent, [&](Expr origin) {
        sourceOrigins[axis] = origin;
        return reduceWithinThread(axes.drop_front());
      });
    });
  }

  Exprs reduceRegisters(const RegisterTile &sourceTile) {
    Exprs accumulators = identities, elements = tiles.read(op.getSource(), sourceTile);
    for (auto [registerIndex, element] : llvm::enumerate(elements)) {
      Expr isInBounds;
      for (int64_t axis : op.getAxes())
        isInBounds = isInBounds & sourceTile.emitInBoundsMask(registerIndex, axis);
      Expr &accumulator = accumulators[sourceLayout.projectRegister(keptAxes, registerIndex)];
      accumulator =
          combine(accumulator, isInBounds ? select(isInBounds, element, identity) : element);
    }
    return accumulators;
  }

  Exprs reduceAcrossLanes(Exprs partials) {
    for (auto [bitIndex, vector] : llvm::enumerate(sourceLayout.getLaneBasis()))
      if (isReduced(vector))
        for (Expr &partial : partials)
          partial = combine(partial, emitButterflyShuffle(partial, 1 << bitIndex));
    return partials;
  }

  /// Stores the warps' partial results as a tile with one additional axis, which indexes the warps.
  /// Each thread then loads and reduces that whole axis.
  Exprs reduceAcrossWarps(const LinearLayout &resultLayout, const Exprs &partials) {
    int64_t warpAxis = resultLayout.rank, reducedWarpCount = 1;
    LinearLayout storeLayout = resultLayout, loadLayout = resultLayout;
    storeLayout.rank = loadLayout.rank = resultLayout.rank + 1;
    for (auto [bitIndex, vector] : llvm::enumerate(sourceLayout.getWarpBasis())) {
      if (!isReduced(vector))
        continue;
      storeLayout.threadBasis[kLaneBits + bitIndex] = {warpAxis, reducedWarpCount};
      loadLayout.registerBasis.push_back({warpAxis, reducedWarpCount});
      reducedWarpCount *= 2;
    }
    if (reducedWarpCount == 1)
      return partials;

    Exprs bufferExtents;
    for (unsigned axis : llvm::seq(storeLayout.rank))
      bufferExtents.push_back(emitter.emitIndex(storeLayout.getCoveredExtent(axis)));
    MemoryTile buffer = tiles.allocator.allocateUnswizzled(identity.getType(), bufferExtents);
    buffer.store(RegisterTile(emitter, storeLayout), partials);
    Exprs results = buffer.load(RegisterTile(emitter, loadLayout), identity.getType());
    // The warp axis has the highest register bits, so each warp's results are consecutive.
    for (size_t index : llvm::seq(partials.size(), results.size())) {
      Expr &accumulator = results[index % partials.size()];
      accumulator = combine(accumulator, results[index]);
    }
    results.truncate(partials.size());
    return results;
  }

  TileStorageMap &tiles;
  Emitter &emitter;
  ReduceOp op;
  SmallVector<int64_t> keptAxes;
  LinearLayout sourceLayout;
  Expr identity;
  Exprs sourceExtents;
  /// The origins of the source's register tile that is being emitted.
  Exprs sourceOrigins;
  /// `identity`, once per register of the result.
  Exprs identities;
};
} // namespace

Expr simt::lowerReduce(TileStorageMap &tiles, ReduceOp op) {
  ReductionEmitter reduction(tiles, op);
  LinearLayout layout = reduction.getResultLayout();
  if (!isTile(op))
    return reduction.emitElements(RegisterTile(tiles.emitter, layout))[0];
  tiles.computeAndStore(op, layout, [&](const RegisterTile &resultTile) {
    return reduction.emitElements(resultTile);
  });
  return {};
}
