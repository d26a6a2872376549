// Builds a linalg.generic whose inputs are bufferized tiles.

#pragma once

#include "Dialect/Tile/IR/Tile.h"
#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// The representation of a tile after bufferization. Splats, iotas and broadcasts need no memory.
struct BufferizedTile {
  /// A memref, the scalar operand of a `tile.splat`, or the result of a `tile.iota`.
  Value source;
  /// For each axis of the tile, the corresponding axis of `source`, or -1 for a broadcast axis.
  SmallVector<int64_t> axes;

  /// Returns the tile that has the axes and elements of `memref`.
  static BufferizedTile fromMemRef(Value memref);

  bool isInMemory() const { return isa<MemRefType>(source.getType()); }
  bool operator==(const BufferizedTile &) const = default;
};

/// Collects the operands and the scalar body of a linalg.generic. The op is created, at the
/// emitter's insertion point, by exactly one call of `finish` or `finishReduction`.
class GenericBuilder {
public:
  /// The op has one loop for each of `extents`.
  GenericBuilder(Emitter &emitter, Exprs extents);

  OpBuilder &getBodyBuilder() { return bodyBuilder; }

  /// Returns the element of `tile` at the current indices, as a value of `elementType`.
  Value readElement(const BufferizedTile &tile, Type elementType);

  /// Clones `block`, the body of a map or an epilogue, with `arguments` for its block arguments and
  /// `mapping` for the values that it captures. Returns the yielded value, or null if there is
  /// none.
  Value cloneBlock(Block &block, ValueRange arguments, IRMapping &mapping);

  /// Creates an op that stores `value` to the memref `output`. If both are null, the op has no
  /// output, and runs only for the side effects of its body.
  linalg::GenericOp finish(Value value = {}, Value output = {});

  /// Creates an op that combines `value` into the memref `output`, which lacks `reductionAxes`.
  linalg::GenericOp finishReduction(Value value, Value output, ArrayRef<int64_t> reductionAxes,
                                    Combiner combiner, bool isUnsigned);

private:
  /// Appends an operand, and returns its block argument.
  Value addOperand(const BufferizedTile &tile);
  void addShapeOperandIfNeeded();
  linalg::GenericOp createOp(ValueRange yieldedValues, ArrayRef<int64_t> reductionAxes);

  Emitter &emitter;
  Exprs extents;
  Region body;
  ImplicitLocOpBuilder bodyBuilder;
  SmallVector<Value> operands;
  SmallVector<AffineMap> indexingMaps;
};

} // namespace tile
