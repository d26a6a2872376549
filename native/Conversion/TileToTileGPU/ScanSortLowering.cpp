#include "Conversion/TileToTileGPU/ScanSortLowering.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"

using namespace tile;
using namespace tile::simt;

/// Elements per thread up to which a stage is fully unrolled. The data stays in memory between
/// stages, so more unrolling would only increase the code size.
static constexpr int64_t kMaxUnrolledElementsPerThread = 4;

namespace {
/// Memory for two tiles with the same extents, which alternate as a stage's input and output.
class DoubleBuffer {
public:
  DoubleBuffer(TileStorageMap &tiles, Type elementType, Exprs extents) {
    extents.insert(extents.begin(), tiles.emitter.emitIndex(2));
    memory = tiles.allocator.allocateUnswizzled(elementType, extents);
  }

  /// Returns the half that `stage` reads, which is the half that `stage - 1` writes.
  MemoryTile selectHalf(Expr stage) const {
    auto tileAxes = llvm::to_vector(llvm::seq<int64_t>(1, memory.view.getRank()));
    MemoryTile half =
        memory.broadcastInDims(tileAxes, Exprs(llvm::drop_begin(memory.view.extents)));
    half.view.offset = (half.view.offset.withSameType(stage) & 1) * memory.view.strides[0];
    return half;
  }

  /// A write marker conflicts with every access, so it also orders the stage's reads.
  void emitWriteMarker() const { memory.emitAccessMarker(AccessKind::Write); }

private:
  MemoryTile memory;
};
} // namespace

/// Emits `emitBody` so that exactly one thread executes it for each element of `tile`.
static void forEachElement(TileStorageMap &tiles, Value tile,
                           function_ref<void(const Exprs &coordinates)> emitBody) {
  ArrayRef<int64_t> maxShape = getShape(tile);
  LinearLayout layout =
      LinearLayout::createBlocked(maxShape, std::ssize(maxShape) - 1, /*vectorWidth=*/1,
                                  tiles.threadCount, kMaxUnrolledElementsPerThread);
  auto emitRegisterTile = [&](const RegisterTile &registerTile) {
    for (int64_t registerIndex : llvm::seq(registerTile.getRegisterCount())) {
      Exprs coordinates;
      for (unsigned axis : llvm::seq(layout.rank))
        coordinates.push_back(registerTile.emitCoordinate(registerIndex, axis));
      Expr isOwner = registerTile.emitOwnerMask();
      emitPredicated(isOwner & registerTile.emitInBoundsMask(registerIndex),
                     [&] { emitBody(coordinates); });
    }
  };
  forEachRegisterTile(tiles.emitter, layout, maxShape, tiles.getExtents(tile), emitRegisterTile);
}

static Exprs replaceCoordinate(Exprs coordinates, int64_t axis, Expr index) {
  coordinates[axis] = index;
  return coordinates;
}

void simt::lowerScan(TileStorageMap &tiles, ScanOp op) {
  int64_t axis = op.getAxis();
  Type elementType = op.getType().getElementType();
  DoubleBuffer prefixes(tiles, elementType, tiles.getExtents(op));
  tiles.write(op.getSource(), prefixes.selectHalf(0));

  Expr stageCount = emitCeilLog2(tiles.getExtents(op)[axis]);
  tiles.emitter.emitFor(0, stageCount, 1, [&](Expr stage) {
    MemoryTile input = prefixes.selectHalf(stage), output = prefixes.selectHalf(stage + 1);
    prefixes.emitWriteMarker();
    forEachElement(tiles, op, [&](const Exprs &coordinates) {
      Expr value = input.loadElement(coordinates, elementType);
      Expr predecessorIndex = coordinates[axis] - (1 << stage);
      auto emitCombined = [&] {
        Expr predecessor =
            input.loadElement(replaceCoordinate(coordinates, axis, predecessorIndex), elementType);
        return emitCombiner(op.getCombiner(), /*isUnsigned=*/false, predecessor, value);
      };
      output.storeElement(coordinates, emitPredicated(predecessorIndex >= 0, emitCombined, value));
    });
  });
  tiles.bindMemory(op, prefixes.selectHalf(stageCount));
}

void simt::lowerArgsort(TileStorageMap &tiles, ArgsortOp op) {
  Emitter &emitter = tiles.emitter;
  int64_t axis = op.getAxis();
  Type keyType = getElementTypeOrSelf(op.getKeys()), indexType = emitter.getI64Type();
  Exprs extents = tiles.getExtents(op);
  DoubleBuffer keys(tiles, keyType, extents), indices(tiles, indexType, extents);
  tiles.write(op.getKeys(), keys.selectHalf(0));
  indices.emitWriteMarker();
  forEachElement(tiles, op, [&](const Exprs &coordinates) {
    indices.selectHalf(0).storeElement(coordinates,
                                       coordinates[axis].cast<arith::IndexCastOp>(indexType));
  });

  // Each stage merges adjacent pairs of sorted runs. An element's rank in the merged run is its
  // rank in its own run plus the number of keys of the sibling run that precede it.
  Expr length = extents[axis], stageCount = emitCeilLog2(length);
  emitter.emitFor(0, stageCount, 1, [&](Expr stage) {
    keys.emitWriteMarker();
    indices.emitWriteMarker();
    Expr runLength = 1 << stage;
    forEachElement(tiles, op, [&](const Exprs &coordinates) {
      Expr index = coordinates[axis];
      Expr key = keys.selectHalf(stage).loadElement(coordinates, keyType);
      Expr siblingIndex = index ^ runLength;
      Expr siblingStart = siblingIndex & -runLength;
      Expr isInSecondRun = siblingStart < index;

      // The binary search determines one bit of the count per iteration, highest first.
      auto emitSearchIteration = [&](Expr iteration, const Exprs &iterArgs) {
        Expr count = iterArgs[0], trialCount = count + (runLength >> iteration);
        Expr probeIndex = siblingStart + trialCount - 1;
        auto emitKeyComparison = [&] {
          Expr siblingKey = keys.selectHalf(stage).loadElement(
              replaceCoordinate(coordinates, axis, probeIndex), keyType);
          // Equal keys of the first run precede those of the second, so the sort is stable.
          return select(isInSecondRun, siblingKey <= key, siblingKey < key);
        };
        Expr isProbeValid = (trialCount <= runLength) & (probeIndex < length);
        Expr isPreceding = emitPredicated(isProbeValid, emitKeyComparison, isProbeValid);
        return Exprs{select(isPreceding, trialCount, count)};
      };
      Expr precedingCount =
          emitter.emitFor(0, stage + 1, 1, {emitter.emitIndex(0)}, emitSearchIteration)[0];

      Exprs mergedCoordinates =
          replaceCoordinate(coordinates, axis, (index & ~runLength) + precedingCount);
      keys.selectHalf(stage + 1).storeElement(mergedCoordinates, key);
      indices.selectHalf(stage + 1).storeElement(
          mergedCoordinates, indices.selectHalf(stage).loadElement(coordinates, indexType));
    });
  });
  tiles.bindMemory(op, indices.selectHalf(stageCount));
}
