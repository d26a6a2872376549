// The two outer loops iterate over the KC x NC blocks of B. The order of the next two depends on
// which operand's micro-panel should stay in L1:
//
//   RhsPacking::WholeBlock (compute-bound)        otherwise (memory-bound on B)
//
//   pack the block of B                           for each micro-panel of B:
//   for each micro-panel of A:                      for each micro-panel of A:
//     for each micro-panel of B:                      micro-kernel, which may pack and prefetch B
//       micro-kernel                                epilogue
//     epilogue

#include "Dialect/TileCPU/Matmul/MatmulCodegen.h"
#include "Dialect/TileCPU/Matmul/Microkernel.h"
#include "Support/SizeThresholds.h"

using namespace tile;

/// The rows of the register tile at the bottom edge of C, in a skinny matmul and in a larger one.
/// The edge is most of the work of the first, and needs the higher reuse of B (empirical).
static constexpr int64_t kSkinnyEdgeTileRows = 4, kEdgeTileRows = 2;
/// The cache lines that one iteration of a prefetch loop requests, to amortize its overhead.
static constexpr int64_t kLinesPerPrefetchIteration = 4;

/// Prefetches part `partIndex` of `view` into L2. The `partCount` parts divide its outer axis.
static void emitPartialPrefetch(const View &view, Expr partIndex, Expr partCount) {
  int64_t innerAxis = findLongContiguousAxis(view), outerAxis = 1 - innerAxis;
  if (innerAxis < 0)
    return;
  Emitter &emitter = view.offset.getEmitter();
  int64_t lineLength = getElementsPerCacheLine(view.getElementType());
  Expr rowsPerPart = (view.extents[outerAxis] + partCount - 1) / max(partCount, 1);
  Expr firstRow = partIndex * rowsPerPart;
  emitter.emitFor(firstRow, min(firstRow + rowsPerPart, view.extents[outerAxis]), 1, [&](Expr row) {
    int64_t step = kLinesPerPrefetchIteration * lineLength;
    emitter.emitFor(0, view.extents[innerAxis], step, [&](Expr column) {
      for (int64_t line : llvm::seq(kLinesPerPrefetchIteration))
        emitPrefetch(view.buffer,
                     view.offset + row * view.strides[outerAxis] + column + line * lineLength);
    });
  });
}

namespace {
/// A subview of B, with its coordinates in B.
struct RhsBlock {
  View view;
  Expr firstK, firstColumn;
};

class MatmulEmitter {
public:
  MatmulEmitter(const CpuSubtarget &subtarget, const BufferMatmul &matmul,
                const MatmulTiling &tiling)
      : emitter(matmul.getEmitter()), subtarget(subtarget), matmul(matmul), tiling(tiling),
        packer(subtarget, matmul, tiling), microkernel(matmul, tiling, packer), m(matmul.getM()),
        n(matmul.getN()), k(matmul.getK()), mr(tiling.registerTile.rowCount), nr(tiling.nr) {}

  void emitBlockLoops() {
    emitter.emitFor(0, n, tiling.nc, [&](Expr firstColumn) {
      // If K is 0, one iteration must still zero the accumulator and run the epilogue.
      emitter.emitFor(0, max(k, 1), tiling.kc, [&](Expr firstK) {
        Exprs extents{min(min(k, tiling.kc), k - firstK), min(min(n, tiling.nc), n - firstColumn)};
        RhsBlock block{matmul.rhs.createSubview({firstK, firstColumn}, extents), firstK,
                       firstColumn};
        if (tiling.rhsPacking == RhsPacking::WholeBlock)
          emitLhsStationaryLoops(block);
        else
          emitRhsStationaryLoops(block);
      });
    });
  }

private:
  /// Each micro-panel of A stays in L1 while it is multiplied with all of the packed `block`.
  void emitLhsStationaryLoops(const RhsBlock &block) {
    RhsPanels panels = packer.packRhsIfNeeded(block.view);
    Expr blockK = block.view.extents[0];
    // A transposition packs whole vectors of rows, which may make several micro-panels.
    int64_t rowsPerPack = packer.isLhsTransposed() ? std::lcm(mr, subtarget.vectorLanes) : mr;
    emitter.emitFor(0, m, rowsPerPack, [&](Expr firstRow) {
      View lhs = matmul.lhs.createSubview({firstRow, block.firstK},
                                          {min(m - firstRow, rowsPerPack), blockK});
      std::optional<View> packedLhs = packer.packLhsIfNeeded(lhs);
      emitter.emitFor(0, lhs.extents[0], mr, [&](Expr row) {
        PanelProduct product = createPanelProduct(block, panels, firstRow + row);
        if (packedLhs)
          product.packedLhs = packedLhs->createSubview(row, packedLhs->extents);
        std::optional<View> nextBlock;
        if (tiling.shouldPrefetchRhs)
          nextBlock = block.view.createSubview(blockK, block.view.extents);
        emitPanelProduct(product, nextBlock);
        emitEpilogue(block, product.firstRow, product.accumulator.extents[0]);
      });
    });
  }

  /// Each micro-panel of `block` stays in L1 while it is multiplied with all rows of A.
  void emitRhsStationaryLoops(const RhsBlock &block) {
    Expr blockK = block.view.extents[0], blockN = block.view.extents[1];
    std::optional<View> packedLhs =
        packer.packLhsIfNeeded(matmul.lhs.createSubview({0, block.firstK}, {m, blockK}));
    emitter.emitFor(0, blockN, nr, [&](Expr column) {
      Exprs extents{blockK, min(min(blockN, nr), blockN - column)};
      RhsBlock panel{block.view.createSubview({0, column}, extents), block.firstK,
                     block.firstColumn + column};
      bool shouldPack = tiling.rhsPacking == RhsPacking::OnFirstUse;
      RhsPanels panels =
          shouldPack ? packer.allocatePanels(panel.view) : RhsPanels::fromView(panel.view);
      std::optional<View> nextPanel;
      if (tiling.shouldPrefetchRhs)
        nextPanel = matmul.rhs.createSubview(emitNextPanelStart(block, column), extents);
      auto createProduct = [&](Expr row) {
        PanelProduct product = createPanelProduct(panel, panels, row);
        if (packedLhs)
          product.packedLhs = packedLhs->createSubview(row, packedLhs->extents);
        product.nextRhsPanel = nextPanel;
        return product;
      };

      Expr zero = emitter.emitIndex(0), nextRow = zero;
      if (shouldPack) {
        // The first micro-kernel packs a full micro-panel. A partial one is packed separately.
        Expr isFull = emitEqual(extents[1], nr) & (m > 0);
        PanelProduct first = createProduct(zero);
        first.unpackedRhs = panel.view;
        emitter.emitIf(
            isFull, [&] { emitFullTile(first, zero); },
            [&] { packer.packRhs(panel.view, panels); });
        nextRow = select(isFull, mr, zero);
      }
      emitter.emitFor(nextRow, m, mr, [&](Expr row) { emitPanelProduct(createProduct(row)); });
      emitEpilogue(panel, zero, m);
    });
  }

  /// Emits the coordinates in B of the micro-panel that follows the one at `column` of `block`.
  /// After the last block they are below B, where the operand of the next matmul often is.
  Exprs emitNextPanelStart(const RhsBlock &block, Expr column) {
    Expr blockK = block.view.extents[0], blockN = block.view.extents[1];
    Expr isInSameBlock = column + nr < blockN;
    Expr isBelow = (block.firstK + tiling.kc < k) | (block.firstColumn + blockN >= n);
    return {select(isInSameBlock, block.firstK, select(isBelow, block.firstK + blockK, 0)),
            block.firstColumn + select(isInSameBlock, column + nr, select(isBelow, 0, blockN))};
  }

  /// Returns the product of the micro-panel of A at `row` with `panels`, which contain `block`.
  PanelProduct createPanelProduct(const RhsBlock &block, const RhsPanels &panels, Expr row) {
    return {.firstRow = row,
            .firstK = block.firstK,
            .wordCount = packer.emitWordCount(block.view.extents[0]),
            .packedLhs = std::nullopt,
            .rhs = panels,
            .accumulator = matmul.accumulator.createSubview(
                {row, block.firstColumn}, {min(m - row, mr), block.view.extents[1]}),
            .overwriteAccumulator = matmul.overwriteAccumulator & emitEqual(block.firstK, 0)};
  }

  /// Emits the micro-kernels for all columns of `product`. Each one for a full micro-panel also
  /// prefetches an equal part of `nextBlock`, if that is set.
  void emitPanelProduct(const PanelProduct &product, const std::optional<View> &nextBlock = {}) {
    Expr columnCount = product.accumulator.extents[1];
    Expr fullPanelsEnd = columnCount / nr * nr;
    emitter.emitFor(0, min(fullPanelsEnd, columnCount), nr, [&](Expr column) {
      if (nextBlock) {
        Expr tileIndex = (product.firstRow / mr * fullPanelsEnd + column) / nr;
        Expr tileCount = (m + (mr - 1)) / mr * (fullPanelsEnd / nr);
        emitPartialPrefetch(*nextBlock, tileIndex, tileCount);
      }
      emitFullWidthTiles(product, column);
    });
    emitRightEdgeTiles(product, fullPanelsEnd);
  }

  /// Emits the register tiles for the full micro-panel of B at `column`. A large register tile
  /// wastes much work at the bottom edge of C, so tiles with fewer rows replace it there.
  void emitFullWidthTiles(const PanelProduct &product, Expr column) {
    int64_t vectorCount = tiling.registerTile.vectorCount;
    if (mr <= kSkinnyEdgeTileRows || vectorCount <= 2)
      return emitFullTile(product, column);
    bool isSkinny = m.getStaticUpperBound() <= kMaxSkinnyM;
    RegisterTileShape edgeShape{isSkinny ? kSkinnyEdgeTileRows : kEdgeTileRows, vectorCount};
    Expr rowCount = product.accumulator.extents[0];
    auto emitEdgeTiles = [&] {
      emitter.emitFor(0, rowCount, edgeShape.rowCount, [&](Expr row) {
        microkernel.emitRegisterTile(product, edgeShape, row, column, /*isMasked=*/false);
      });
    };
    emitter.emitIf(
        rowCount > mr - kEdgeTileRows, [&] { emitFullTile(product, column); }, emitEdgeTiles);
  }

  void emitFullTile(const PanelProduct &product, Expr column) {
    microkernel.emitRegisterTile(product, tiling.registerTile, emitter.emitIndex(0), column,
                                 /*isMasked=*/false);
  }

  /// Covers the fewer than NR columns from `firstColumn` with masked tiles of two vectors, then
  /// one.
  void emitRightEdgeTiles(const PanelProduct &product, Expr firstColumn) {
    int64_t laneCount = tiling.laneCount;
    Expr columnCount = product.accumulator.extents[1], zero = emitter.emitIndex(0);
    auto emitMaskedTiles = [&](Expr start, Expr end, int64_t vectorCount) {
      emitter.emitFor(start, end, vectorCount * laneCount, [&](Expr column) {
        microkernel.emitRegisterTile(product, {mr, vectorCount}, zero, column, /*isMasked=*/true);
      });
    };
    if (tiling.registerTile.vectorCount > 2) {
      // Only the second vector of a pair is masked, so a pair needs more than one vector's columns.
      Expr pairCount = min((columnCount - firstColumn + (laneCount - 1)) / (2 * laneCount),
                           tiling.registerTile.vectorCount / 2);
      Expr pairsEnd = firstColumn + pairCount * (2 * laneCount);
      emitMaskedTiles(firstColumn, pairsEnd, 2);
      firstColumn = pairsEnd;
    }
    emitMaskedTiles(firstColumn, columnCount, 1);
  }

  /// Emits the epilogue for `rowCount` rows of the columns of `block`, to run if it is the last
  /// block along K.
  void emitEpilogue(const RhsBlock &block, Expr firstRow, Expr rowCount) {
    if (matmul.emitEpilogue)
      matmul.emitEpilogue(block.firstK + tiling.kc >= k, {firstRow, block.firstColumn},
                          {rowCount, block.view.extents[1]});
  }

  Emitter &emitter;
  const CpuSubtarget &subtarget;
  const BufferMatmul &matmul;
  const MatmulTiling &tiling;
  MatmulPacker packer;
  MicrokernelEmitter microkernel;
  Expr m, n, k;
  int64_t mr, nr;
};
} // namespace

void tile::emitMatmul(const CpuSubtarget &subtarget, const BufferMatmul &matmul,
                      const MatmulTiling &tiling) {
  assert(matmul.lhs.getRank() == 2 && matmul.rhs.getRank() == 2 &&
         matmul.accumulator.getRank() == 2 && "batch axes must already be loops");
  MatmulEmitter(subtarget, matmul, tiling).emitBlockLoops();
}
