// Converts the values that an scf op carries into, around and out of its regions.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// A scalar, or a tile whose layout covers it, is carried as one operand per register. A larger
/// tile has no operands: it stays in one buffer, both within the op and after it.
class CarriedValues {
public:
  /// Chooses the representation of each of the original op's `results`, and allocates the buffers.
  CarriedValues(TileStorageMap &tiles, ValueRange results);

  /// Returns the types that the converted op carries.
  ArrayRef<Type> getOperandTypes() const { return operandTypes; }

  /// Emits the assignment of `values` to the carried values, and returns the converted operands.
  /// `currentValues` are the block arguments that they replace, if the assignment is inside a loop.
  SmallVector<Value> emitAssignment(ValueRange values, ValueRange currentValues = {});

  /// Binds the original block arguments or results `values` to those of the converted op.
  void bindValues(ValueRange values, ValueRange convertedValues);

private:
  struct Representation {
    /// The default layout, for a scalar, has one register.
    LinearLayout layout;
    std::optional<MemoryTile> buffer;
  };

  TileStorageMap &tiles;
  SmallVector<Representation, 2> representations;
  SmallVector<Type> operandTypes;
};

} // namespace tile::simt
