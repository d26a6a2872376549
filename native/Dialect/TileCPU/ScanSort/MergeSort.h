// A vectorized, stable, bottom-up merge sort of one row.
//
// It sorts *items*, which are keys paired with their indices. The index breaks ties, so the order
// is total and the sort is stable. The unit of work is a *block* of a few vectors. A bitonic
// network sorts each block, and another merges two sorted blocks into a lower and a higher one.

#pragma once

#include "Dialect/TileCPU/Utils/VectorMemoryOps.h"
#include "Target/Target.h"

namespace tile {

class MergeSort {
public:
  /// Allocates the buffers for rows of up to `maxLength` signed keys of type `keyType`.
  MergeSort(const CpuSubtarget &subtarget, Type keyType, Expr maxLength);

  /// Sorts the first `length` elements of `keys`, without modifying them. Then emits a loop over
  /// the ranks, whose body `emitResult` receives a slice of ranks and the i64 indices of their
  /// keys.
  void emit(const StridedRow &keys, Expr length,
            function_ref<void(const VectorSlice &, Expr)> emitResult) const;

private:
  /// Items as a structure of i64 scalars or vectors. If `isPacked`, there is one field, with the
  /// key in its high half and the index in its low half. Otherwise the fields are the key and the
  /// index.
  using Items = Exprs;

  Items loadBlock(Expr offset) const;
  void storeBlock(const Items &items, Expr offset) const;
  void emitCompareExchange(Items &items, int64_t partnerMask) const;
  void emitBitonicMerge(Items &items, int64_t runLength) const;
  void emitBlockSorts(const StridedRow &keys, Expr length) const;
  void emitMergeRound(Expr length, Expr runLength, Expr sourceOffset, Expr destinationOffset) const;

  Emitter &emitter;
  bool isPacked;
  /// The number of i64 lanes in a register, and the number of items in a block.
  int64_t registerLanes, blockLength;
  /// One buffer per field. Each has two halves, between which the merge rounds alternate.
  SmallVector<StridedRow, 2> buffers;
};

} // namespace tile
