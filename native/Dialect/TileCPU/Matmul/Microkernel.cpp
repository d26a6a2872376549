#include "Dialect/TileCPU/Matmul/Microkernel.h"
#include "Support/SizeThresholds.h"

using namespace tile;

/// The number of micro-panels of A that share the prefetching of the next micro-panel of B, for a
/// skinny matmul and for a larger one. Most such matmuls have at least this many (empirical).
static constexpr int64_t kSkinnyPrefetchingPanels = 2, kPrefetchingPanels = 4;
/// An edge tile with fewer rows has too few multiplications to hide a prefetch (empirical).
static constexpr int64_t kMinPrefetchingRows = 3;

/// Returns row `row` of the micro-panel of A, from wherever that row is stored.
StridedRow MicrokernelEmitter::emitLhsRow(const PanelProduct &product, Expr row) const {
  if (product.packedLhs)
    return StridedRow::fromView(*product.packedLhs, row, 1);
  Exprs indices{product.firstRow + row, product.firstK};
  StridedRow lhsRow = StridedRow::fromView(matmul.lhs, indices, 1);
  if (!matmul.lhsInterior)
    return lhsRow;
  const auto &[tensor, firstRow, rowCount] = *matmul.lhsInterior;
  Expr isInterior = emitUnsignedLess(indices[0] - firstRow, rowCount);
  return {arith::SelectOp::create(emitter, isInterior, tensor.buffer, lhsRow.buffer),
          select(isInterior, tensor.emitOffset(indices), lhsRow.offset), lhsRow.stride};
}

/// Loads `slices` of row `word` of B. Word 0 of the first slice is at `panelOffset`.
Exprs MicrokernelEmitter::loadRhsRow(const PanelProduct &product, Expr panelOffset, Expr word,
                                     ArrayRef<VectorSlice> slices) const {
  StridedRow row{product.rhs.buffer, panelOffset + word * product.rhs.wordStride,
                 emitter.emitIndex(1)};
  return llvm::map_to_vector(slices, [&](const VectorSlice &slice) {
    if (tiling.rhsPacking == RhsPacking::None)
      return packer.widenElements(row.load(slice), matmul.isUnsignedRhs);
    // A packed row is padded to whole vectors, so it needs no mask.
    if (!product.unpackedRhs)
      return row.load({slice.index, tiling.laneCount, {}});
    Expr words = packer.loadRhsWords(*product.unpackedRhs, word, slice);
    row.store(words, slice);
    return words;
  });
}

/// Returns the columns of `product.nextRhsPanel` from which each iteration over K prefetches one
/// element. The first few micro-panels of A divide its columns of cache lines among them. The later
/// ones get a stride of 0, so that they run the same code without causing traffic.
SmallVector<StridedRow> MicrokernelEmitter::emitPrefetchColumns(const PanelProduct &product) const {
  const View &nextPanel = *product.nextRhsPanel;
  int64_t lineLength = std::min(getElementsPerCacheLine(nextPanel.getElementType()), tiling.nr);
  int64_t lineCount = tiling.nr / lineLength;
  int64_t maxM = matmul.getM().getStaticUpperBound();
  int64_t panelCount = maxM <= tiling.registerTile.rowCount ? 1
                       : maxM <= kMaxSkinnyM                ? kSkinnyPrefetchingPanels
                                                            : kPrefetchingPanels;
  panelCount = std::min(panelCount, lineCount);
  Expr panelIndex = product.firstRow / tiling.registerTile.rowCount;
  int64_t linesPerPanel = llvm::divideCeilSigned(lineCount, panelCount);
  return llvm::map_to_vector(llvm::seq(linesPerPanel), [&](int64_t index) {
    Expr line = min(panelIndex + index * panelCount, lineCount - 1);
    // An unaligned row starts in a cache line that the previous micro-panel has already loaded, so
    // the last element of each line is the one to prefetch.
    return StridedRow{nextPanel.buffer, nextPanel.offset + (line + 1) * lineLength - 1,
                      select(panelIndex < panelCount, nextPanel.strides[0], 0)};
  });
}

/// Prefetches NR elements of each of `rows`. An unaligned row ends in one more cache line.
void MicrokernelEmitter::prefetchAccumulator(ArrayRef<StridedRow> rows) const {
  int64_t lineLength = getElementsPerCacheLine(tiling.accumulatorType);
  for (const StridedRow &row : rows)
    for (int64_t column = 0; column < tiling.nr + lineLength - 1; column += lineLength)
      emitPrefetch(row.buffer, row.offset + std::min(column, tiling.nr - 1) * row.stride);
}

/// Adds `sums`, a register tile in row-major order, to `slices` of `rows`, or stores them there if
/// `shouldOverwrite` is true. All loads precede all stores, so `rows` may contain duplicates.
static void storeRegisterTile(const Exprs &sums, ArrayRef<StridedRow> rows,
                              ArrayRef<VectorSlice> slices, Expr shouldOverwrite) {
  assert(sums.size() == rows.size() * slices.size() && "expected one sum per row and slice");
  auto addPreviousValues = [&] {
    Exprs totals;
    for (auto [index, sum] : llvm::enumerate(sums))
      totals.push_back(sum + rows[index / slices.size()].load(slices[index % slices.size()]));
    return totals;
  };
  Exprs results = shouldOverwrite.getEmitter().emitIfElse(
      shouldOverwrite, [&] { return sums; }, addPreviousValues);
  for (auto [index, result] : llvm::enumerate(results))
    rows[index / slices.size()].store(result, slices[index % slices.size()]);
}

void MicrokernelEmitter::emitRegisterTile(const PanelProduct &product, RegisterTileShape shape,
                                          Expr row, Expr column, bool isMasked) const {
  assert(shape.rowCount <= tiling.registerTile.rowCount &&
         shape.vectorCount <= tiling.registerTile.vectorCount &&
         "an edge tile must fit in the full register tile");
  int64_t laneCount = tiling.laneCount;
  const View &accumulator = product.accumulator;
  SmallVector<VectorSlice> slices;
  for (int64_t vector : llvm::seq(shape.vectorCount))
    slices.push_back({emitter.emitIndex(vector * laneCount), laneCount, {}});
  if (isMasked)
    slices.back().mask =
        emitPrefixMask(accumulator.extents[1] - column - slices.back().index, laneCount);
  Expr panelOffset = packer.emitColumnOffset(product.rhs, column);

  Expr zero = emitter.materialize(0, VectorType::get(laneCount, tiling.accumulatorType));
  Exprs initialRow = tiling.hasLhsBias
                         ? loadRhsRow(product, panelOffset, emitter.emitIndex(-1), slices)
                         : Exprs(shape.vectorCount, zero);
  bool hasAllRows = shape.rowCount == tiling.registerTile.rowCount;
  SmallVector<StridedRow> prefetchColumns;
  if (product.nextRhsPanel && (hasAllRows || shape.rowCount >= kMinPrefetchingRows))
    prefetchColumns = emitPrefetchColumns(product);

  Exprs initialSums;
  SmallVector<StridedRow> lhsRows, accumulatorRows;
  for (int64_t rowOffset : llvm::seq(shape.rowCount)) {
    Expr clampedRow = rowOffset > 0 ? min(accumulator.extents[0] - 1, row + rowOffset) : row;
    lhsRows.push_back(emitLhsRow(product, clampedRow));
    accumulatorRows.push_back(StridedRow::fromView(accumulator, {clampedRow, column}, 1));
    llvm::append_range(initialSums, initialRow);
  }
  if (tiling.shouldPrefetchAccumulator && hasAllRows && !isMasked)
    prefetchAccumulator(accumulatorRows);

  auto emitRankOneUpdate = [&](Expr word, Exprs sums) {
    Exprs rhsVectors = loadRhsRow(product, panelOffset, word, slices);
    for (const StridedRow &prefetchColumn : prefetchColumns)
      emitPrefetch(prefetchColumn.buffer, prefetchColumn.offset + word * prefetchColumn.stride);
    for (auto [rowIndex, lhsRow] : llvm::enumerate(lhsRows)) {
      Expr lhs = lhsRow.loadElement(word).broadcast(laneCount);
      for (auto [vectorIndex, rhs] : llvm::enumerate(rhsVectors)) {
        Expr &sum = sums[rowIndex * shape.vectorCount + vectorIndex];
        sum = tiling.dotInstruction ? tiling.dotInstruction->emitAccumulate(sum, lhs, rhs)
                                    : fma(lhs, rhs, sum);
      }
    }
    return sums;
  };
  Exprs sums = emitter.emitFor(0, product.wordCount, 1, initialSums, emitRankOneUpdate);
  storeRegisterTile(sums, accumulatorRows, slices, product.overwriteAccumulator);
}
