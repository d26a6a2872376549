#include "Dialect/TileCPU/Utils/CopyTranspose.h"
#include "Dialect/TileCPU/Utils/VectorLoop.h"

using namespace tile;

/// Every supported vector unit has single-instruction shuffles that interleave elements within
/// segments of this many bits, and others that permute whole segments.
static constexpr int64_t kShuffleSegmentBits = 128;
/// Aligning the blocks of an axis adds one block, which is profitable from this many blocks on.
static constexpr int64_t kMinAlignedBlockCount = 4;

/// Transposes a matrix of N x N elements, where N = `rows.size()`, in log2(N) stages of two-operand
/// shuffles. Vectors longer than N contain several adjacent matrices, each transposed separately.
static void transposeInRegisters(Exprs &rows) {
  int64_t size = std::ssize(rows), lanes = rows[0].getLaneCount();
  assert(llvm::isPowerOf2_64(size) && lanes % size == 0 && "expected whole square matrices");
  int64_t segment = std::min<int64_t>(size, kShuffleSegmentBits / rows[0].getBitWidth());

  // Replaces each pair of rows that are `distance` apart. `getSource(column, half)` indexes the
  // concatenation of the pair, for the first (`half` = 0) or the second row of the result.
  auto emitStage = [&](int64_t distance, function_ref<int64_t(int64_t, int64_t)> getSource) {
    for (int64_t row : llvm::seq(size)) {
      if (row & distance)
        continue;
      Expr first = rows[row], second = rows[row + distance];
      for (int64_t half : {0, 1}) {
        auto getSourceLane = [&](int64_t lane) {
          int64_t source = getSource(lane % size, half);
          int64_t operandStart = source / size * lanes, matrixStart = lane / size * size;
          return operandStart + matrixStart + source % size;
        };
        rows[row + half * distance] = first.shuffle(lanes, getSourceLane, second);
      }
    }
  };
  // Interleave the low or the high halves of corresponding segments, as x86's unpck does.
  for (int64_t distance = segment / 2; distance >= 1; distance /= 2)
    emitStage(distance, [&](int64_t column, int64_t half) {
      int64_t halfStart = column / segment * segment + half * segment / 2;
      return column % 2 * size + halfStart + column % segment / 2;
    });
  // Select the even or the odd segments of the pair.
  for (int64_t distance = segment; distance < size; distance *= 2)
    emitStage(distance, [&](int64_t column, int64_t half) {
      return (column / segment * 2 + half) * segment + column % segment;
    });
}

/// Emits a loop over blocks of `blockSize` along `axis` of `view`, and passes each block's start to
/// `emitBody`. Blocks of a tensor start at aligned addresses if its stride along `otherAxis`
/// preserves the alignment. A block that would cross either end of the axis is shifted inward.
static void emitBlockLoop(const View &view, int64_t axis, int64_t otherAxis, Expr extent,
                          int64_t blockSize, function_ref<void(Expr)> emitBody) {
  Emitter &emitter = extent.getEmitter();
  Expr zero = emitter.emitIndex(0), misalignment = zero;
  if (!view.isScratch() && view.strides[axis].isConstant(1)) {
    Expr shouldAlign = emitEqual(view.strides[otherAxis] & (blockSize - 1), 0) &
                       (extent >= kMinAlignedBlockCount * blockSize);
    Expr address = StridedRow::fromView(view, {}, axis).emitAddressInElements(zero);
    misalignment = select(shouldAlign, address & (blockSize - 1), 0);
  }
  emitter.emitFor(0, extent + misalignment, blockSize, [&](Expr index) {
    emitBody(min(max(index - misalignment, 0), extent - blockSize));
  });
}

/// Copies in square blocks of `blockSize`, where `source` is contiguous along `sourceAxis` and
/// `destination` along `destinationAxis`. Both extents must be at least `blockSize`.
static void emitBlockedTranspose(const View &source, const View &destination, int64_t sourceAxis,
                                 int64_t destinationAxis, int64_t blockSize,
                                 ElementConverter convert) {
  Emitter &emitter = destination.offset.getEmitter();
  auto emitBlock = [&](const Exprs &indices) {
    StridedRow sourceRow = StridedRow::fromView(source, indices, sourceAxis);
    StridedRow destinationRow = StridedRow::fromView(destination, indices, destinationAxis);
    VectorSlice slice{emitter.emitIndex(0), blockSize, {}};
    Exprs block;
    while (std::ssize(block) < blockSize) {
      block.push_back(convert(sourceRow.load(slice)));
      sourceRow = sourceRow.shiftBy(source.strides[destinationAxis]);
    }
    transposeInRegisters(block);
    for (Expr vector : block) {
      destinationRow.store(vector, slice);
      destinationRow = destinationRow.shiftBy(destination.strides[sourceAxis]);
    }
  };
  // The inner loop traverses a tensor rather than a scratch buffer sequentially, so that the
  // hardware prefetcher covers the memory that is less likely to be cached.
  int64_t innerAxis = destinationAxis, outerAxis = sourceAxis;
  if (destination.isScratch() && !source.isScratch())
    std::swap(innerAxis, outerAxis);
  emitLoopsExcept(emitter, destination.extents, {sourceAxis, destinationAxis}, [&](Exprs indices) {
    auto forEachBlock = [&](int64_t axis, int64_t otherAxis, function_ref<void()> emitBody) {
      emitBlockLoop(axis == sourceAxis ? source : destination, axis, otherAxis,
                    destination.extents[axis], blockSize, [&](Expr start) {
                      indices[axis] = start;
                      emitBody();
                    });
    };
    forEachBlock(outerAxis, innerAxis,
                 [&] { forEachBlock(innerAxis, outerAxis, [&] { emitBlock(indices); }); });
  });
}

namespace {
/// A transposing copy of a tall matrix whose rows are shorter than a vector, which converts an
/// array of structures to a structure of arrays, or back.
struct ShortRowTranspose {
  /// Contiguous along `shortAxis`.
  const View &rowMajor;
  /// Contiguous along `longAxis`, whose extent is at least `lanes`.
  const View &columnMajor;
  int64_t shortAxis, longAxis;
  /// The number of rows per iteration, which is the vector length of a column.
  int64_t lanes;

  void emit(bool isSourceRowMajor, ElementConverter convert) const {
    Emitter &emitter = rowMajor.offset.getEmitter();
    Expr columnCount = rowMajor.extents[shortAxis], rowCount = rowMajor.extents[longAxis];
    auto rowLanes = static_cast<int64_t>(llvm::PowerOf2Ceil(columnCount.getStaticUpperBound()));
    assert(rowLanes <= lanes && "a row must fit one vector");
    VectorSlice rowSlice{emitter.emitIndex(0), rowLanes, emitPrefixMask(columnCount, rowLanes)};
    VectorSlice columnSlice{emitter.emitIndex(0), lanes, {}};

    // Vector `i` contains either column `i`, or the rows `i`, `i + rowLanes`, and so on.
    // `transposeInRegisters` converts each form to the other.
    auto emitBlock = [&](const Exprs &indices) {
      StridedRow firstRow = StridedRow::fromView(rowMajor, indices, shortAxis);
      StridedRow firstColumn = StridedRow::fromView(columnMajor, indices, longAxis);
      auto getRow = [&](int64_t row) { return firstRow.shiftBy(rowMajor.strides[longAxis] * row); };
      // Columns past `columnCount` alias the last one.
      auto getColumn = [&](int64_t column) {
        return firstColumn.shiftBy(columnMajor.strides[shortAxis] * min(columnCount - 1, column));
      };
      Exprs vectors;
      if (isSourceRowMajor) {
        for (int64_t vector : llvm::seq(rowLanes)) {
          Exprs rows;
          for (int64_t row = vector; row < lanes; row += rowLanes)
            rows.push_back(getRow(row).load(rowSlice));
          vectors.push_back(convert(concatenateVectors(rows)));
        }
        transposeInRegisters(vectors);
        // In descending order, so that the last column overwrites the stores that alias it.
        for (int64_t column : llvm::reverse(llvm::seq(rowLanes)))
          getColumn(column).store(vectors[column], columnSlice);
        return;
      }
      for (int64_t column : llvm::seq(rowLanes))
        vectors.push_back(convert(getColumn(column).load(columnSlice)));
      transposeInRegisters(vectors);
      for (int64_t row : llvm::seq(lanes))
        getRow(row).store(vectors[row % rowLanes].slice(row / rowLanes * rowLanes, rowLanes),
                          rowSlice);
    };
    emitLoopsExcept(emitter, rowMajor.extents, {shortAxis, longAxis}, [&](Exprs indices) {
      emitter.emitFor(0, rowCount, lanes, [&](Expr row) {
        indices[longAxis] = min(row, rowCount - lanes);
        emitBlock(indices);
      });
    });
  }
};
} // namespace

void tile::emitCopy(const CpuSubtarget &subtarget, const View &source, const View &destination,
                    ElementConverter convert) {
  assert(source.getRank() == destination.getRank() && "the views must have the same rank");
  Emitter &emitter = destination.offset.getEmitter();
  auto keepElements = [](Expr vector) { return vector; };
  if (!convert)
    convert = keepElements;
  int64_t lanes = subtarget.vectorLanes;
  int64_t sourceAxis = findLongContiguousAxis(source);
  int64_t vectorAxis = findLongContiguousAxis(destination);
  if (vectorAxis < 0)
    vectorAxis = sourceAxis < 0 ? destination.getRank() - 1 : sourceAxis;

  // The general case, which gathers or scatters if a view is strided along `vectorAxis`.
  auto emitRowCopies = [&] {
    emitLoopsExcept(emitter, destination.extents, vectorAxis, [&](const Exprs &indices) {
      StridedRow sourceRow = StridedRow::fromView(source, indices, vectorAxis);
      StridedRow destinationRow = StridedRow::fromView(destination, indices, vectorAxis);
      VectorLoop loop{emitter.emitIndex(0), destination.extents[vectorAxis], lanes, lanes};
      loop.emit([&](const VectorSlice &slice) {
        destinationRow.store(convert(sourceRow.load(slice)), slice);
      });
    });
  };

  bool isSourceRowMajor = sourceAxis < 0;
  const View &rowMajor = isSourceRowMajor ? source : destination;
  const View &columnMajor = isSourceRowMajor ? destination : source;
  int64_t shortAxis = findShortContiguousAxis(rowMajor);
  bool hasShortRows = shortAxis >= 0 && findLongContiguousAxis(rowMajor) < 0 &&
                      rowMajor.extents[shortAxis].getStaticUpperBound() <= lanes;
  if (hasShortRows && findLongContiguousAxis(columnMajor) >= 0) {
    ShortRowTranspose transpose{rowMajor, columnMajor, shortAxis, vectorAxis, lanes};
    Expr hasWholeBlock =
        (destination.extents[vectorAxis] >= lanes) & (rowMajor.extents[shortAxis] > 0);
    return emitter.emitIf(
        hasWholeBlock, [&] { transpose.emit(isSourceRowMajor, convert); }, emitRowCopies);
  }

  // One row of a block fills at most one register.
  int64_t blockSize =
      destination.getElementType().getIntOrFloatBitWidth() == 64 ? lanes / 2 : lanes;
  bool needsTranspose =
      sourceAxis >= 0 && sourceAxis != vectorAxis && !source.strides[vectorAxis].isConstant(0);
  if (!needsTranspose || blockSize < 2)
    return emitRowCopies();
  Expr hasWholeBlock =
      min(destination.extents[sourceAxis], destination.extents[vectorAxis]) >= blockSize;
  emitter.emitIf(
      hasWholeBlock,
      [&] {
        emitBlockedTranspose(source, destination, sourceAxis, vectorAxis, blockSize, convert);
      },
      emitRowCopies);
}
