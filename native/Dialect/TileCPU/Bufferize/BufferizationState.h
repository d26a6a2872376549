// The mapping from tiles to memory while a kernel is bufferized.

#pragma once

#include "Dialect/TileCPU/Bufferize/BufferizationAnalysis.h"
#include "Dialect/TileCPU/Bufferize/GenericBuilder.h"

namespace tile {

/// Records the `BufferizedTile` of each tile, and emits the buffers, views and copies that tiles
/// need, at the insertion point of `emitter`. A tile must be bound before it is used.
class BufferizationState {
public:
  BufferizationState(Emitter &emitter, const BufferizationAnalysis &analysis)
      : emitter(emitter), analysis(analysis) {}

  BufferizedTile lookup(Value tile) const { return tiles.at(tile); }
  void bind(Value tile, BufferizedTile bufferized) { tiles[tile] = std::move(bufferized); }
  void bindMemRef(Value tile, Value memref) { bind(tile, BufferizedTile::fromMemRef(memref)); }

  Exprs getExtents(Value tile) const { return emitter.wrapValues(getTileExtents(tile)); }

  /// Binds `result` to the memory that the analysis chose, and returns that memref: the buffer of a
  /// dead operand, the destination of a store, or a new buffer.
  Value assignBuffer(Value result);

  /// Calls `assignBuffer`, and ensures that the memory contains the elements of `init`.
  Value assignInitializedBuffer(Value result, Value init);

  /// Returns a memref with the axes and elements of `value`, which is a tile or already a memref.
  /// Only a splat or an iota is copied.
  Value materializeMemRef(Value value);

  /// Returns the subview of `memref` that a `tile.load` or a `tile.store` accesses.
  template <typename AccessOp> Value emitSubview(AccessOp op, Value memref) {
    return emitSubview(memref, op.getOffsets(), op.getDims(), op.getStrides(), op.getExtents());
  }

  /// Emits a linalg.generic that writes the elements of `tile` to `memref`.
  void copyToMemRef(Value tile, Value memref);

  /// Copies `tile` to a new buffer, and returns its memref. The binding of `tile` does not change.
  Value copyToNewBuffer(Value tile);

  /// Returns the element of `tile` in the body of `generic`. A map that is fused into its consumer
  /// is computed there.
  Value readElement(GenericBuilder &generic, Value tile);

  /// Clones `block` into the body of `generic`, applied to the elements of the tiles `inputs`.
  /// Returns the yielded value, or null if there is none.
  Value inlineScalarBlock(GenericBuilder &generic, Block &block, ValueRange inputs);

private:
  Value allocateMemRef(Value tile);
  Value emitSubview(Value memref, ValueRange offsets, ArrayRef<int64_t> dims, ValueRange strides,
                    ValueRange extents);

  Emitter &emitter;
  const BufferizationAnalysis &analysis;
  DenseMap<Value, BufferizedTile> tiles;
};

} // namespace tile
