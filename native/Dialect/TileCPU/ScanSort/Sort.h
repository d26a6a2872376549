// Stable argsort of signed integer keys.

#pragma once

#include "Dialect/Tile/Utils/View.h"
#include "Target/Target.h"

namespace tile {

/// Writes to `indices` the permutation that stably sorts `keys` along `axis`. `usedRange` is empty,
/// or is the start and the end of the ranks that are ever read. The elements of `indices` outside
/// that range then receive unspecified, valid indices.
void emitArgsort(const CpuSubtarget &subtarget, const View &keys, const View &indices, int64_t axis,
                 const Exprs &usedRange);

} // namespace tile
