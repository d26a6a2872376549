#include "Dialect/TileCPU/ScanSort/TopKFilter.h"

using namespace tile;

/// Ranking the group minima takes time quadratic in their number. Beyond this many groups, the
/// filter keeps every key.
static constexpr int64_t kMaxGroupCount = 2048;
/// With this many groups per selected key, the expected number of candidates is about 1.4 k.
static constexpr int64_t kGroupsPerSelectedKey = 2;
/// With fewer keys per group than this, the filter would discard too few to be profitable.
static constexpr int64_t kMinKeysPerGroup = 2;

TopKFilter::TopKFilter(const CpuSubtarget &subtarget, Type keyType, Type indexType, Expr length,
                       Expr k, Expr selectLargest)
    : emitter(length.getEmitter()), lanes(subtarget.vectorLanes), length(length), k(k),
      orderMask(selectLargest.cast<arith::ExtSIOp>(keyType)),
      groupMinima(allocateTileBuffer(emitter, keyType, {emitter.emitIndex(kMaxGroupCount)})),
      candidateKeys(allocateTileBuffer(emitter, keyType, {length})),
      candidateIndices(allocateTileBuffer(emitter, indexType, {length})) {}

Expr TopKFilter::emitMaxKey() const {
  return orderMask.withSameType(llvm::maxIntN(orderMask.getBitWidth()));
}

/// Returns `key ^ orderMask` for the active lanes of `slice`, and the maximum key for the others.
Expr TopKFilter::loadOrderedKeys(const StridedRow &keys, const VectorSlice &slice) const {
  Expr orderedKeys = keys.load(slice) ^ orderMask;
  return slice.mask ? select(slice.mask, orderedKeys, emitMaxKey()) : orderedKeys;
}

/// Stores to `groupMinima[g]` the minimum of the keys whose index is `g` modulo `groupCount`.
void TopKFilter::emitGroupMinima(const StridedRow &keys, Expr groupCount) const {
  StridedRow minima = StridedRow::fromView(groupMinima, {}, 0);
  emitter.emitFor(0, groupCount, lanes, [&](Expr firstGroup) {
    auto emitUpdate = [&](Expr index, const Exprs &iterArgs) {
      VectorSlice slice{index, lanes, emitPrefixMask(length - index, lanes)};
      return Exprs{min(iterArgs[0], loadOrderedKeys(keys, slice))};
    };
    Exprs results = emitter.emitFor(firstGroup, length, groupCount, {emitMaxKey().broadcast(lanes)},
                                    emitUpdate);
    minima.store(results[0], {firstGroup, lanes, {}});
  });
}

/// Returns the k-th smallest of `groupMinima`: the largest one with fewer than k below it.
Expr TopKFilter::emitThreshold(Expr groupCount) const {
  StridedRow minima = StridedRow::fromView(groupMinima, {}, 0);
  Expr minKeys = ~emitMaxKey().broadcast(lanes);
  auto emitUpdate = [&](Expr firstGroup, const Exprs &thresholds) {
    Expr candidates = minima.load({firstGroup, lanes, {}});
    auto emitCount = [&](Expr group, const Exprs &counts) {
      return Exprs{select(minima.loadElement(group) < candidates, counts[0] + 1, counts[0])};
    };
    Expr ranks = emitter.emitFor(0, groupCount, 1, {candidates.withSameType(0)}, emitCount)[0];
    Expr isSelected = ranks < k.cast<arith::IndexCastOp>(candidates.getElementType());
    return Exprs{max(thresholds[0], select(isSelected, candidates, minKeys))};
  };
  Expr thresholds = emitter.emitFor(0, groupCount, lanes, {minKeys}, emitUpdate)[0];
  return emitter.createFolded<vector::ReductionOp>(vector::CombiningKind::MAXSI, thresholds);
}

Expr TopKFilter::emitFilterCandidates(const StridedRow &keys) const {
  Expr groupCount = roundUp(kGroupsPerSelectedKey * k, lanes);
  Expr isProfitable = (groupCount <= kMaxGroupCount) & (kMinKeysPerGroup * groupCount <= length);
  Expr threshold = emitter.emitIfElse(
      isProfitable,
      [&] {
        emitGroupMinima(keys, groupCount);
        return Exprs{emitThreshold(groupCount)};
      },
      [&] { return Exprs{emitMaxKey()}; })[0];

  // Branch-free: every key is stored, and the count advances only past a candidate.
  auto emitAppend = [&](Expr index, const Exprs &iterArgs) {
    Expr count = iterArgs[0], key = keys.loadElement(index);
    candidateKeys.store(key, count);
    candidateIndices.store(index.cast<arith::IndexCastOp>(candidateIndices.getElementType()),
                           count);
    Expr isCandidate = (key ^ orderMask) <= threshold;
    return Exprs{count + isCandidate.cast<arith::IndexCastUIOp>(emitter.getIndexType())};
  };
  // Most vectors contain no candidate, and skip the scalar loop.
  auto emitVector = [&](Expr start, const Exprs &iterArgs) {
    VectorSlice slice{start, lanes, emitPrefixMask(length - start, lanes)};
    return emitter.emitIfElse(
        emitAnyLane(loadOrderedKeys(keys, slice) <= threshold),
        [&] { return emitter.emitFor(start, min(start + lanes, length), 1, iterArgs, emitAppend); },
        [&] { return iterArgs; });
  };
  return emitter.emitFor(0, length, lanes, {emitter.emitIndex(0)}, emitVector)[0];
}
