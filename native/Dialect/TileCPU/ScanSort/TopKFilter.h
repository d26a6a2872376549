// A threshold filter that discards most keys of a row before a top-k sort.
//
// The row is split into at least 2k interleaved groups. The k-th smallest of the group minima is an
// upper bound on the k-th smallest key, so no key above it can be among the first k. Interleaving
// keeps that threshold tight for a row that is nearly sorted.

#pragma once

#include "Dialect/TileCPU/Utils/VectorMemoryOps.h"
#include "Target/Target.h"

namespace tile {

class TopKFilter {
public:
  /// Allocates the buffers for rows of `length` keys. The filter keeps the `k` smallest keys, or
  /// the `k` largest if the i1 `selectLargest` is true. `k` must be positive.
  TopKFilter(const CpuSubtarget &subtarget, Type keyType, Type indexType, Expr length, Expr k,
             Expr selectLargest);

  /// Compacts the keys of `keys` that pass the threshold into `candidateKeys`, and their indices
  /// into `candidateIndices`, preserving their order. Returns the number of candidates.
  Expr emitFilterCandidates(const StridedRow &keys) const;

  const View &getCandidateKeys() const { return candidateKeys; }
  const View &getCandidateIndices() const { return candidateIndices; }

private:
  Expr emitMaxKey() const;
  Expr loadOrderedKeys(const StridedRow &keys, const VectorSlice &slice) const;
  void emitGroupMinima(const StridedRow &keys, Expr groupCount) const;
  Expr emitThreshold(Expr groupCount) const;

  Emitter &emitter;
  int64_t lanes;
  Expr length, k;
  /// 0 or -1. Keys are compared as `key ^ orderMask`, which reverses their order if it is -1.
  Expr orderMask;
  View groupMinima, candidateKeys, candidateIndices;
};

} // namespace tile
