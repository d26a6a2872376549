// Lowers scans and sorts of n elements to ceil(log2(n)) stages. Each stage reads one half of a
// double buffer and writes the other, so its elements are independent and it needs only one
// barrier.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// Emits a Hillis-Steele inclusive scan.
void lowerScan(TileStorageMap &tiles, ScanOp op);

/// Emits a stable merge sort, in which each element finds its rank with a binary search.
void lowerArgsort(TileStorageMap &tiles, ArgsortOp op);

} // namespace tile::simt
