// The vectorizer's heuristics: which loop of a nest to vectorize, and with how many lanes.

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"
#include "Target/Target.h"

namespace tile {

/// A body that costs more than this many instructions is bound by its arithmetic, rather than by
/// memory accesses or by the latency of a reduction's combiner.
inline constexpr int64_t kComputeBoundCost = 12;

/// The number of vectors that an interleaved loop processes per iteration.
inline constexpr int64_t kInterleaveCount = 4;

/// Estimates the number of vector instructions that `body` executes per vector of elements.
int64_t estimateCost(Block &body);

/// Returns the loop of `nest` to vectorize. It is the one along which the most data is contiguous,
/// among those that are not short.
int64_t chooseVectorAxis(const LoopNest &nest);

/// Returns the vector length for loop `axis`: the power of two that fills a register with the
/// widest type of the body, or that covers the loop. 64-bit types occupy two registers instead.
int64_t chooseLaneCount(const CpuSubtarget &subtarget, const LoopNest &nest, int64_t axis);

/// Returns true if loop `axis` should process `kInterleaveCount` vectors per iteration. That is
/// profitable for a dependence chain too long for out-of-order execution to overlap with the next
/// iteration, provided that the copies fit the registers and the longer masked epilogue is cheap.
bool shouldInterleave(const CpuSubtarget &subtarget, const LoopNest &nest, int64_t axis);

} // namespace tile
