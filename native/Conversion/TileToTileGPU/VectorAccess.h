// Vectorization of the loads and stores of one thread.

#pragma once

#include "Conversion/TileToTileGPU/MemoryTile.h"

namespace tile::simt {

/// Partitions the registers of a register tile into groups that one aligned instruction can access.
/// The group size is limited by the layout, by `kMaxAccessBytes`, and by the known divisors of the
/// offset, the strides and the extent of the contiguous axis.
class VectorAccessGroups {
public:
  VectorAccessGroups(const MemoryTile &memory, const RegisterTile &registerTile);

  /// Returns the number of elements per group.
  int64_t getVectorWidth() const { return std::ssize(elementMasks); }
  /// Returns the register of each group's first element.
  SmallVector<int64_t> getBaseRegisters() const;
  /// Returns the registers of the group that starts at `baseRegister`, in address order.
  SmallVector<int64_t> getGroupRegisters(int64_t baseRegister) const;

private:
  int64_t registerCount;
  /// Element `i` of a group is in register `baseRegister | elementMasks[i]`.
  SmallVector<int64_t> elementMasks{0};
};

/// Emits one predicated load per group, with no access marker. The results have the buffer's
/// element type, and are zero where they are out of bounds.
Exprs emitVectorLoads(const MemoryTile &memory, const RegisterTile &registerTile);

/// Emits one predicated store per group, with no access marker.
void emitVectorStores(const MemoryTile &memory, const RegisterTile &registerTile,
                      const Exprs &elements);

} // namespace tile::simt
