// Applies the schedule's cache policy, by choosing the operands that are prefetched and those that
// are written with non-temporal stores.

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"

namespace tile {

class CacheHints {
public:
  /// Analyzes the reads of `kernel`, before any of its linalg.generic ops is lowered.
  explicit CacheHints(func::FuncOp kernel);

  /// Sets the prefetch and non-temporal flags of `nest`, which describes `op`.
  void annotate(LoopNest &nest, linalg::GenericOp op) const;

private:
  bool isNonTemporal = false;
  /// The tensors that the kernel reads. Writing one past the caches would evict it.
  DenseSet<Value> readBuffers;
  /// For each input memref, the reader with the most arithmetic. That reader issues the prefetches,
  /// since it is best able to hide their latency.
  DenseMap<Value, linalg::GenericOp> costliestReaders;
};

} // namespace tile
