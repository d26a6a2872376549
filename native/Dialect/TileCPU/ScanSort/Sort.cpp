#include "Dialect/TileCPU/ScanSort/Sort.h"
#include "Dialect/TileCPU/ScanSort/MergeSort.h"
#include "Dialect/TileCPU/ScanSort/TopKFilter.h"
#include "Dialect/TileCPU/Utils/VectorLoop.h"

using namespace tile;

/// The longest sequence for the rank sort, whose time is quadratic. The scheduler specializes
/// kernels at this size threshold, so a static upper bound reveals it.
static constexpr int64_t kMaxRankSortLength = kMaxSkinnyM;
/// The vectors per iteration of the rank sort. Two hide the latency of its counters.
static constexpr int64_t kRankSortVectorCount = 2;

/// Sorts many short sequences along `sortAxis`, one in each lane of vectors along `vectorAxis`. The
/// rank of a key is the number of keys that precede it in the sorted order.
static void emitRankSort(const CpuSubtarget &subtarget, const View &keys, const View &indices,
                         int64_t sortAxis, int64_t vectorAxis) {
  Emitter &emitter = keys.offset.getEmitter();
  Type keyType = keys.getElementType();
  Expr length = keys.extents[sortAxis], zero = emitter.emitIndex(0);
  int64_t maxLanes = kRankSortVectorCount * subtarget.vectorLanes;
  View ranks =
      allocateTileBuffer(emitter, keyType, {emitter.emitIndex(kMaxRankSortLength * maxLanes)});
  auto getRankRow = [&](Expr index) { return StridedRow::fromView(ranks, index * maxLanes, 0); };

  auto emitSlice = [&](const Exprs &outerIndices, const VectorSlice &slice) {
    // Returns the elements at `index` of all sequences.
    auto getRow = [&](const View &view, Expr index) {
      return StridedRow::fromView(view, outerIndices, vectorAxis)
          .shiftBy(index * view.strides[sortAxis]);
    };
    VectorSlice rankSlice{zero, slice.lanes, {}};
    Expr zeros = emitter.materialize(0, VectorType::get(slice.lanes, keyType));

    emitter.emitFor(0, length, 1, [&](Expr index) {
      Expr key = getRow(keys, index).load(slice);
      auto emitCountLoop = [&](Expr start, Expr end, Expr (*emitPrecedes)(Expr, Expr), Expr init) {
        return emitter.emitFor(start, end, 1, {init}, [&](Expr otherIndex, const Exprs &counts) {
          Expr isPreceding = emitPrecedes(getRow(keys, otherIndex).load(slice), key);
          return Exprs{select(isPreceding, counts[0] + 1, counts[0])};
        })[0];
      };
      // An equal key precedes this one only if its index is lower, which makes the sort stable.
      StridedRow rankRow = getRankRow(index);
      Expr nextIndex = index + 1;
      Expr rank = emitCountLoop(zero, index, operator<=, zeros);
      rankRow.store(emitCountLoop(nextIndex, length, operator<, rank), rankSlice);
    });

    // Invert the permutation by searching for each rank, which avoids a scatter.
    emitter.emitFor(0, length, 1, [&](Expr rank) {
      auto emitSearch = [&](Expr index, const Exprs &iterArgs) {
        Expr hasRank =
            emitEqual(getRankRow(index).load(rankSlice), rank.cast<arith::IndexCastOp>(keyType));
        return Exprs{select(hasRank, index.cast<arith::IndexCastOp>(keyType), iterArgs[0])};
      };
      Expr sourceIndex = emitter.emitFor(0, length, 1, {zeros}, emitSearch)[0];
      getRow(indices, rank)
          .store(sourceIndex.cast<arith::ExtSIOp>(indices.getElementType()), slice);
    });
  };
  emitLoopsExcept(emitter, keys.extents, {sortAxis, vectorAxis}, [&](const Exprs &outerIndices) {
    VectorLoop loop{zero, keys.extents[vectorAxis], subtarget.vectorLanes, maxLanes};
    loop.emit([&](const VectorSlice &slice) { emitSlice(outerIndices, slice); });
  });
}

static void emitFullSort(const CpuSubtarget &subtarget, const View &keys, const View &indices,
                         int64_t axis) {
  Expr length = keys.extents[axis];
  MergeSort sort(subtarget, keys.getElementType(), length);
  emitLoopsExcept(length.getEmitter(), keys.extents, axis, [&](const Exprs &outerIndices) {
    StridedRow resultRow = StridedRow::fromView(indices, outerIndices, axis);
    sort.emit(StridedRow::fromView(keys, outerIndices, axis), length,
              [&](const VectorSlice &slice, Expr sorted) { resultRow.store(sorted, slice); });
  });
}

/// Sorts only the keys that may have a rank in [`usedStart`, `usedEnd`): the smallest or the
/// largest keys, whichever are fewer.
static void emitTopKSort(const CpuSubtarget &subtarget, const View &keys, const View &indices,
                         int64_t axis, Expr usedStart, Expr usedEnd) {
  Emitter &emitter = keys.offset.getEmitter();
  Expr length = keys.extents[axis], zero = emitter.emitIndex(0);
  MergeSort sort(subtarget, keys.getElementType(), length);
  // The range may be out of bounds, since it is checked only where the result is read.
  auto clampRank = [&](Expr rank) { return min(max(rank, 0), length); };
  Expr smallestCount = clampRank(usedEnd), largestCount = length - clampRank(usedStart);
  Expr selectLargest = largestCount < smallestCount;
  TopKFilter filter(subtarget, keys.getElementType(), indices.getElementType(), length,
                    max(min(smallestCount, largestCount), 1), selectLargest);

  emitLoopsExcept(emitter, keys.extents, axis, [&](const Exprs &outerIndices) {
    // The minimum gives the count the static upper bound of `length`.
    Expr candidateCount =
        min(filter.emitFilterCandidates(StridedRow::fromView(keys, outerIndices, axis)), length);
    // The unused ranks get index 0, which is valid.
    StridedRow resultRow = StridedRow::fromView(indices, outerIndices, axis);
    VectorLoop fillLoop{zero, length, subtarget.vectorLanes, subtarget.vectorLanes};
    fillLoop.emit([&](const VectorSlice &slice) {
      resultRow.store(emitter.materialize(0, indices.getElementType()), slice);
    });
    Expr firstRank = select(selectLargest, length - candidateCount, zero);
    sort.emit(StridedRow::fromView(filter.getCandidateKeys(), {}, 0), candidateCount,
              [&](const VectorSlice &slice, Expr sorted) {
                Expr keyIndices =
                    emitGather(filter.getCandidateIndices().buffer, zero, sorted, slice.mask);
                resultRow.store(keyIndices, {firstRank + slice.index, slice.lanes, slice.mask});
              });
  });
}

void tile::emitArgsort(const CpuSubtarget &subtarget, const View &keys, const View &indices,
                       int64_t axis, const Exprs &usedRange) {
  assert((usedRange.empty() || usedRange.size() == 2) && "a range is a start and an end");
  int64_t vectorAxis = findLongContiguousAxis(keys);
  if (keys.extents[axis].getStaticUpperBound() <= kMaxRankSortLength && vectorAxis >= 0 &&
      vectorAxis != axis)
    emitRankSort(subtarget, keys, indices, axis, vectorAxis);
  else if (usedRange.empty())
    emitFullSort(subtarget, keys, indices, axis);
  else
    emitTopKSort(subtarget, keys, indices, axis, usedRange[0], usedRange[1]);
}
