// Copies from global to shared memory with `cp.async`.

#pragma once

#include "Conversion/TileToTileGPU/MemoryTile.h"

namespace tile::simt {

/// Starts a copy of `source` into the swizzled buffer `destination`, including its zero padding.
/// The copy is complete after `emitAsyncCommit` and an `emitAsyncWait` that covers its group.
void emitAsyncCopy(const MemoryTile &source, const MemoryTile &destination, int64_t threadCount);

/// Commits the copies started since the previous commit as one group.
void emitAsyncCommit(Emitter &emitter);

/// Waits until at most the `maxPendingGroups` most recent groups are incomplete.
void emitAsyncWait(Emitter &emitter, int64_t maxPendingGroups);

} // namespace tile::simt
