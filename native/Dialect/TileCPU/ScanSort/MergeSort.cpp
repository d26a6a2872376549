#include "Dialect/TileCPU/ScanSort/MergeSort.h"

using namespace tile;

/// The number of vector registers that one block occupies. Merging two blocks then fits the 16
/// registers of AVX2, with room for temporaries.
static constexpr int64_t kRegistersPerBlock = 4;
/// The width of the index in a packed item.
static constexpr int64_t kPackedIndexBits = 32;

/// Compares two items, or two vectors of items, lexicographically by their fields.
static Expr emitItemLess(const Exprs &lhs, const Exprs &rhs) {
  Expr isLess = lhs[0] < rhs[0];
  if (lhs.size() == 1)
    return isLess;
  return isLess | (emitEqual(lhs[0], rhs[0]) & (lhs[1] < rhs[1]));
}

MergeSort::MergeSort(const CpuSubtarget &subtarget, Type keyType, Expr maxLength)
    : emitter(maxLength.getEmitter()),
      isPacked(keyType.isInteger(32) && maxLength.getStaticUpperBound() < UINT32_MAX),
      registerLanes(std::max<int64_t>(subtarget.vectorLanes / 2, 1)) {
  int64_t fieldCount = isPacked ? 1 : 2;
  // `vectorLanes` counts 32-bit lanes, two of which make one field.
  int64_t maxBlockLength = kRegistersPerBlock * subtarget.vectorLanes / (2 * fieldCount);
  blockLength = static_cast<int64_t>(
      llvm::PowerOf2Ceil(std::clamp<int64_t>(maxLength.getStaticUpperBound(), 1, maxBlockLength)));
  // A merge reads one item past the end of the second half.
  Expr bufferLength = 2 * roundUp(emitCallInvariantBound(maxLength), blockLength) + 1;
  while (std::ssize(buffers) < fieldCount) {
    View buffer = allocateTileBuffer(emitter, emitter.getI64Type(), {bufferLength});
    buffers.push_back(StridedRow::fromView(buffer, {}, 0));
  }
}

MergeSort::Items MergeSort::loadBlock(Expr offset) const {
  return llvm::map_to_vector(
      buffers, [&](const StridedRow &buffer) { return buffer.load({offset, blockLength, {}}); });
}

void MergeSort::storeBlock(const Items &items, Expr offset) const {
  for (auto [buffer, field] : llvm::zip_equal(buffers, items))
    buffer.store(field, {offset, blockLength, {}});
}

/// One stage of a sorting network: orders each pair of lanes `i` and `i ^ partnerMask`, with the
/// smaller item in the lower lane. It is emitted one register at a time, because LLVM packs and
/// unpacks any longer comparison mask.
void MergeSort::emitCompareExchange(Items &items, int64_t partnerMask) const {
  int64_t totalLanes = items[0].getLaneCount(), lanes = std::min(totalLanes, registerLanes);
  SmallVector<Exprs, 2> resultRegisters(items.size());
  for (int64_t start = 0; start < totalLanes; start += lanes) {
    auto extractRegister = [&](int64_t laneMask) {
      return llvm::map_to_vector(items, [&](Expr field) {
        return field.shuffle(lanes, [&](int64_t lane) { return (start + lane) ^ laneMask; });
      });
    };
    // Takes `smaller` in the lower lane of each pair, and `larger` in the higher one.
    auto emitBlend = [&](Expr smaller, Expr larger) {
      auto isLowerLane = [&](int64_t lane) { return lane < (lane ^ partnerMask); };
      return smaller.shuffle(
          lanes, [&](int64_t lane) { return isLowerLane(start + lane) ? lane : lanes + lane; },
          larger);
    };
    Items current = extractRegister(0), partner = extractRegister(partnerMask);
    Expr isLess = emitItemLess(current, partner);
    for (auto [registers, lhs, rhs] : llvm::zip_equal(resultRegisters, current, partner))
      registers.push_back(isPacked ? emitBlend(min(lhs, rhs), max(lhs, rhs))
                                   : emitBlend(select(isLess, lhs, rhs), select(isLess, rhs, lhs)));
  }
  items = llvm::map_to_vector(resultRegisters, concatenateVectors);
}

/// Merges each pair of adjacent sorted runs of `runLength` lanes, with Batcher's bitonic network.
/// The first stage pairs each lane with its mirror image, so that both runs can be ascending.
void MergeSort::emitBitonicMerge(Items &items, int64_t runLength) const {
  assert(llvm::isPowerOf2_64(runLength) && items[0].getLaneCount() % (2 * runLength) == 0 &&
         "the items must consist of pairs of runs whose length is a power of two");
  emitCompareExchange(items, 2 * runLength - 1);
  for (int64_t distance = runLength / 2; distance > 0; distance /= 2)
    emitCompareExchange(items, distance);
}

/// Sorts each block of `keys` into the first half of the buffers. The last block is padded with
/// items that are greater than any real one.
void MergeSort::emitBlockSorts(const StridedRow &keys, Expr length) const {
  Type i64 = emitter.getI64Type();
  emitter.emitFor(0, length, blockLength, [&](Expr start) {
    Expr mask = emitPrefixMask(length - start, blockLength);
    Expr key = keys.load({start, blockLength, mask}).cast<arith::ExtSIOp>(i64);
    Expr index = emitter.emitIota(blockLength, i64) + start.cast<arith::IndexCastOp>(i64);
    Items items = isPacked ? Items{key << kPackedIndexBits | index} : Items{key, index};
    if (mask)
      for (Expr &field : items)
        field = select(mask, field, INT64_MAX);
    for (int64_t runLength = 1; runLength < blockLength; runLength *= 2)
      emitBitonicMerge(items, runLength);
    storeBlock(items, start);
  });
}

/// Merges each pair of sorted runs of `runLength` items, from the half at `sourceOffset` to the
/// half at `destinationOffset`. `length` and `runLength` are multiples of the block length.
///
/// One block is pending in registers. Each iteration merges it with the next block of the run whose
/// next item is smaller, stores the lower result, and keeps the higher one pending.
void MergeSort::emitMergeRound(Expr length, Expr runLength, Expr sourceOffset,
                               Expr destinationOffset) const {
  auto loadItem = [&](Expr index) {
    return llvm::map_to_vector(buffers, [&](const StridedRow &buffer) {
      return buffer.loadElement(sourceOffset + index);
    });
  };
  emitter.emitFor(0, length, 2 * runLength, [&](Expr start) {
    Expr middle = min(start + runLength, length), end = min(middle + runLength, length);
    // The loop carries the cursors of the left and the right run, and then the pending block.
    constexpr size_t kCursorCount = 2;
    auto emitIteration = [&](Expr outputIndex, const Exprs &iterArgs) {
      Expr left = iterArgs[0], right = iterArgs[1];
      Expr useLeft =
          (left < middle) & ((right >= end) | emitItemLess(loadItem(left), loadItem(right)));
      Items merged = loadBlock(sourceOffset + select(useLeft, left, right));
      for (auto [field, pending] :
           llvm::zip_equal(merged, llvm::drop_begin(iterArgs, kCursorCount)))
        field = concatenateVectors({pending, field});
      emitBitonicMerge(merged, blockLength);
      Exprs nextArgs{select(useLeft, left + blockLength, left),
                     select(useLeft, right, right + blockLength)};
      Items lowerBlock;
      for (Expr field : merged) {
        lowerBlock.push_back(field.slice(0, blockLength));
        nextArgs.push_back(field.slice(blockLength, blockLength));
      }
      storeBlock(lowerBlock, destinationOffset + outputIndex);
      return nextArgs;
    };
    Exprs initArgs{start + blockLength, middle};
    llvm::append_range(initArgs, loadBlock(sourceOffset + start));
    Exprs results = emitter.emitFor(start, end - blockLength, blockLength, initArgs, emitIteration);
    storeBlock(Items(llvm::drop_begin(results, kCursorCount)),
               destinationOffset + end - blockLength);
  });
}

void MergeSort::emit(const StridedRow &keys, Expr length,
                     function_ref<void(const VectorSlice &, Expr)> emitResult) const {
  emitBlockSorts(keys, length);
  // The two halves of a buffer start at 0 and at `paddedLength`.
  Expr paddedLength = roundUp(length, blockLength), sortedOffset = emitter.emitIndex(0);
  if (length.getStaticUpperBound() > blockLength) {
    auto emitRound = [&](Expr round, const Exprs &iterArgs) {
      Expr runLength = blockLength << round;
      Expr sourceOffset = iterArgs[0], destinationOffset = paddedLength - sourceOffset;
      emitMergeRound(paddedLength, runLength, sourceOffset, destinationOffset);
      return Exprs{destinationOffset};
    };
    Expr roundCount = emitCeilLog2(paddedLength / blockLength);
    sortedOffset = emitter.emitFor(0, roundCount, 1, {sortedOffset}, emitRound)[0];
  }
  emitter.emitFor(0, length, blockLength, [&](Expr start) {
    Expr lastField = loadBlock(sortedOffset + start).back();
    VectorSlice slice{start, blockLength, emitPrefixMask(length - start, blockLength)};
    emitResult(slice, isPacked ? lastField & UINT32_MAX : lastField);
  });
}
