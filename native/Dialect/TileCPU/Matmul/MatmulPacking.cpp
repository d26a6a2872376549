#include "Dialect/TileCPU/Matmul/MatmulPacking.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/TileCPU/Utils/CopyTranspose.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"
#include "Dialect/TileCPU/Utils/VectorLoop.h"

using namespace tile;

/// An xor with this byte adds 128 to an i8, which makes it a u8.
static constexpr int64_t kLhsBias = 0x80;
static constexpr int64_t kLhsBiasWord = 0x80808080;

/// B is read in place only for an M up to this, above which packing it is negligible (empirical).
static constexpr int64_t kMaxUnpackedRhsM = 4 * kMaxMemoryBoundM;

RhsPanels RhsPanels::fromView(const View &rhs) {
  return {rhs.buffer, rhs.offset, rhs.strides[0], rhs.offset.getEmitter().emitIndex(1)};
}

Expr MatmulPacker::widenElements(Expr elements, bool isUnsigned) const {
  Type type = tiling.dotInstruction ? tiling.dotInstruction->elementType : tiling.accumulatorType;
  return emitConversion(elements, type, isUnsigned);
}

Expr MatmulPacker::emitColumnOffset(const RhsPanels &panels, Expr column) const {
  Expr columnInPanel = column % tiling.nr;
  return panels.offset + (column - columnInPanel) * panels.columnStride + columnInPanel;
}

bool MatmulPacker::isLhsTransposed() const {
  return !matmul.lhs.strides[1].isConstant(1) && findLongContiguousAxis(matmul.lhs) == 0;
}

std::optional<View> MatmulPacker::packLhsIfNeeded(const View &lhs) const {
  if (tiling.dotInstruction)
    return packRowsIntoWords(lhs, matmul.isUnsignedLhs, tiling.hasLhsBias ? kLhsBias : 0);
  // The columns of a transposed scratch buffer are close enough together to be read in place.
  bool needsTranspose = isLhsTransposed() && !lhs.isScratch();
  if (!needsTranspose && lhs.getElementType() == tiling.accumulatorType)
    return std::nullopt;
  View packed = allocateTileBuffer(emitter, tiling.accumulatorType, lhs.extents);
  emitCopy(subtarget, lhs, packed,
           [&](Expr elements) { return widenElements(elements, matmul.isUnsignedLhs); });
  return packed;
}

/// Returns a copy of `source` in which each word contains a group of adjacent elements of one row.
/// Each row is padded with zeros to a whole vector, and then `xorMask` is applied to each element.
View MatmulPacker::packRowsIntoWords(const View &source, bool isUnsigned, int64_t xorMask) const {
  Expr rowCount = source.extents[0], rowLength = source.extents[1];
  int64_t elementsPerVector = tiling.laneCount * tiling.groupSize;
  Expr maxWordCount =
      roundUp(emitCallInvariantBound(rowLength), elementsPerVector) / tiling.groupSize;
  View packed = allocateTileBuffer(emitter, tiling.wordType, {rowCount, maxWordCount});
  auto vectorType = VectorType::get(tiling.laneCount, tiling.wordType);
  emitter.emitFor(0, rowCount, 1, [&](Expr row) {
    StridedRow sourceRow = StridedRow::fromView(source, row, 1);
    StridedRow packedRow = StridedRow::fromView(packed, row, 1);
    VectorLoop loop{emitter.emitIndex(0), rowLength, elementsPerVector, elementsPerVector};
    loop.emit([&](const VectorSlice &slice) {
      Expr bits = widenElements(sourceRow.load(slice), isUnsigned).bitcastToInteger() ^ xorMask;
      Expr words = emitter.createFolded<vector::BitCastOp>(vectorType, bits);
      packedRow.store(words, {slice.index / tiling.groupSize, tiling.laneCount, {}});
    });
  });
  return packed.createSubview({}, {rowCount, emitWordCount(rowLength)});
}

RhsPanels MatmulPacker::allocatePanels(const View &rhs) const {
  // With a biased A, each micro-panel has one more row, at word -1, for its corrections.
  int64_t correctionRows = tiling.hasLhsBias ? 1 : 0;
  Expr panelRows = emitWordCount(emitCallInvariantBound(rhs.extents[0])) + correctionRows;
  Expr columnCount = roundUp(emitCallInvariantBound(rhs.extents[1]), tiling.nr);
  return {allocateFlatBuffer(emitter, tiling.wordType, {columnCount, panelRows}),
          emitter.emitIndex(correctionRows * tiling.nr), emitter.emitIndex(tiling.nr), panelRows};
}

RhsPanels MatmulPacker::packRhsIfNeeded(const View &rhs) const {
  RhsPanels unpacked = RhsPanels::fromView(rhs), packed = allocatePanels(rhs);
  Expr isCompact = emitter.materialize(0, emitter.getI1Type());
  if (rhs.getElementType() == tiling.wordType && rhs.strides[1].isConstant(1)) {
    // This admits rows of two micro-panels, with the padding that a scratch buffer gives them.
    int64_t maxRowStride = 2 * tiling.nr + tiling.laneCount;
    // The micro-kernel loads whole vectors from a micro-panel, without a mask.
    isCompact = emitUnsignedLess(rhs.strides[0], maxRowStride + 1) &
                emitEqual(rhs.extents[1] % tiling.laneCount, 0) &
                (matmul.getM() <= kMaxUnpackedRhsM);
  }
  emitter.emitIf(~isCompact, [&] { packRhs(rhs, packed); });
  if (isCompact.isConstant(0))
    return packed;
  return {arith::SelectOp::create(emitter, isCompact, unpacked.buffer, packed.buffer),
          select(isCompact, unpacked.offset, packed.offset),
          select(isCompact, unpacked.wordStride, packed.wordStride),
          select(isCompact, unpacked.columnStride, packed.columnStride)};
}

void MatmulPacker::packRhs(const View &rhs, const RhsPanels &panels) const {
  assert(tiling.rhsPacking != RhsPacking::None && "the tiling must pack B");
  if (findLongContiguousAxis(rhs) == 0)
    packColumnMajorRhs(rhs, panels);
  else
    packRowMajorRhs(rhs, panels);
  if (tiling.hasLhsBias)
    storeBiasCorrections(rhs, panels);
}

/// Packs one micro-panel at a time, by transposing it in registers.
void MatmulPacker::packColumnMajorRhs(const View &rhs, const RhsPanels &panels) const {
  Expr k = rhs.extents[0], n = rhs.extents[1];
  emitter.emitFor(0, n, tiling.nr, [&](Expr column) {
    Expr columnCount = min(n - column, tiling.nr);
    View source = rhs.createSubview({0, column}, {k, columnCount});
    View panel{panels.buffer,
               panels.offset + column * panels.columnStride,
               {emitWordCount(k), columnCount},
               {panels.wordStride, emitter.emitIndex(1)}};
    if (!tiling.dotInstruction)
      return emitCopy(subtarget, source, panel,
                      [&](Expr elements) { return widenElements(elements, matmul.isUnsignedRhs); });
    View transposed = source.broadcastInDims({1, 0}, {columnCount, k});
    View words = packRowsIntoWords(transposed, matmul.isUnsignedRhs, /*xorMask=*/0);
    emitCopy(subtarget, words.broadcastInDims({1, 0}, panel.extents), panel);
  });
}

/// Packs one row of all micro-panels at a time, so that `rhs` is read sequentially.
void MatmulPacker::packRowMajorRhs(const View &rhs, const RhsPanels &panels) const {
  int64_t laneCount = tiling.laneCount, nr = tiling.nr;
  Expr n = rhs.extents[1];
  // The micro-kernel itself packs every full micro-panel that is packed on first use.
  Expr fullPanelCount = tiling.rhsPacking == RhsPacking::OnFirstUse ? emitter.emitIndex(0) : n / nr;
  emitter.emitFor(0, emitWordCount(rhs.extents[0]), 1, [&](Expr word) {
    auto packVectors = [&](Expr column, int64_t vectorCount, Expr mask) {
      StridedRow panelRow{panels.buffer, emitColumnOffset(panels, column) + word * nr,
                          emitter.emitIndex(1)};
      for (int64_t vector : llvm::seq(vectorCount)) {
        Expr words = loadRhsWords(rhs, word, {column + vector * laneCount, laneCount, mask});
        panelRow.store(words, {emitter.emitIndex(vector * laneCount), laneCount, {}});
      }
    };
    emitter.emitFor(0, fullPanelCount, 1, [&](Expr panel) {
      packVectors(panel * nr, tiling.registerTile.vectorCount, /*mask=*/{});
    });
    emitter.emitFor(fullPanelCount * nr, n, laneCount, [&](Expr column) {
      packVectors(column, 1, emitPrefixMask(n - column, laneCount));
    });
  });
}

Expr MatmulPacker::loadRhsWords(const View &rhs, Expr word, const VectorSlice &slice) const {
  auto loadRow = [&](Expr row) {
    return widenElements(StridedRow::fromView(rhs, row, 1).load(slice), matmul.isUnsignedRhs);
  };
  if (!tiling.dotInstruction)
    return loadRow(word);
  int64_t elementBits = tiling.wordType.getIntOrFloatBitWidth() / tiling.groupSize;
  Expr words = emitter.materialize(0, VectorType::get(tiling.laneCount, tiling.wordType));
  for (int64_t indexInGroup : llvm::seq(tiling.groupSize)) {
    // The last group may extend past the last row, and is then padded with zeros.
    Expr row = word * tiling.groupSize + indexInGroup, lastRow = rhs.extents[0] - 1;
    Expr bits = loadRow(min(row, lastRow)).bitcastToInteger();
    Expr field = bits.cast<arith::ExtUIOp>(tiling.wordType) << (indexInGroup * elementBits);
    words = words | (indexInGroup > 0 ? select(row <= lastRow, field, 0) : field);
  }
  return words;
}

/// Biasing A adds 128 times the sum of each column of B to that column of C. This stores the
/// negation at word -1 of each micro-panel, from which the micro-kernel initializes its registers.
void MatmulPacker::storeBiasCorrections(const View &rhs, const RhsPanels &panels) const {
  int64_t laneCount = tiling.laneCount;
  emitter.emitFor(0, rhs.extents[1], laneCount, [&](Expr column) {
    StridedRow panel{panels.buffer, emitColumnOffset(panels, column), emitter.emitIndex(1)};
    Expr bias = emitter.materialize(kLhsBiasWord, VectorType::get(laneCount, tiling.wordType));
    auto accumulateWord = [&](Expr word, const Exprs &sums) {
      Expr words = panel.load({word * tiling.nr, laneCount, {}});
      return Exprs{tiling.dotInstruction->emitAccumulate(sums[0], bias, words)};
    };
    Exprs sums = emitter.emitFor(0, emitWordCount(rhs.extents[0]), 1, {bias.withSameType(0)},
                                 accumulateWord);
    panel.store(-sums[0], {emitter.emitIndex(-tiling.nr), laneCount, {}});
  });
}
