// Tracks where each tile of a device kernel is stored, and converts it to the layouts of its users.
//
// A computed tile is in registers if its layout covers it, and otherwise in memory. Loads,
// broadcasts, splats and iotas are lazy: they are materialized on first use, in the user's layout.
//
// A conversion of a whole tile is emitted at the tile's definition, not at the use. There it is
// outside the users' loops, it dominates all users so that they can share it, and a load precedes
// any later store to its tensor.

#pragma once

#include "Conversion/TileToTileGPU/BufferAllocator.h"

namespace tile::simt {

class TileStorageMap {
public:
  /// Assigns a layout to each tile of `deviceKernel`.
  TileStorageMap(Emitter &emitter, func::FuncOp deviceKernel);

  Emitter &emitter;
  BufferAllocator allocator;
  const int64_t threadCount;

  Exprs getExtents(Value tile) { return emitter.wrapValues(getStorage(tile).extents); }
  /// Returns the layout in which `tile` is cheapest to read.
  LinearLayout getLayout(Value tile);
  /// Returns true if the device kernel stores to `tensor`.
  bool isWritten(Value tensor) const { return writtenTensors.contains(tensor); }

  /// Allocates an unswizzled buffer with the extents and element type of `tile`.
  MemoryTile allocateBuffer(Value tile);
  /// Calls `emitBody` for each register tile of `tile`, in the layout `getLayout(tile)`.
  void forEachRegisterTile(Value tile, function_ref<void(const RegisterTile &)> emitBody);

  //===--- Defining a tile ---===//

  /// Records that `elements` are the registers of the whole `tile` in `layout`.
  void bindRegisters(Value tile, const LinearLayout &layout, Exprs elements);
  /// Records that `memory` contains `tile`.
  void bindMemory(Value tile, const MemoryTile &memory);
  /// Defines `tile` by calling `emitElements` for each of its register tiles. The result stays in
  /// registers if `layout` covers the tile, and is otherwise stored to a new buffer.
  void computeAndStore(Value tile, const LinearLayout &layout,
                       function_ref<Exprs(const RegisterTile &)> emitElements);
  /// Makes the conversions of the block argument `tile` be inserted before `point`.
  void setDefinitionPoint(Value tile, Operation *point) {
    getStorage(tile).definitionPoint = point;
  }

  //===--- Using a tile ---===//

  /// Returns the elements of `tile` in `registerTile`. Those out of bounds have arbitrary values.
  Exprs read(Value tile, const RegisterTile &registerTile);
  /// Returns the whole `tile` in `layout` if each thread already has those elements in registers.
  std::optional<Exprs> tryConvertInRegisters(Value tile, const LinearLayout &layout);
  /// Returns unswizzled memory that contains `source`, which is a tile or a tensor.
  MemoryTile materializeInMemory(Value source);
  /// Returns swizzled shared memory that contains `tile`; fails if it cannot be allocated.
  std::optional<MemoryTile> tryMaterializeSwizzled(Value tile);
  /// Stores `tile` to `destination`.
  void write(Value tile, const MemoryTile &destination);
  /// Copies `tile` to a new buffer, which no later store modifies.
  MemoryTile copyToNewBuffer(Value tile);

  /// Returns the slice of `source` that `op`, a `tile.load` or `tile.store`, accesses.
  template <typename Op> MemoryTile materializeSlice(Op op, Value source) {
    return materializeInMemory(source).createSlice(
        op.getDims(), emitter.wrapValues(op.getOffsets()), emitter.wrapValues(op.getStrides()),
        emitter.wrapValues(op.getExtents()));
  }

private:
  struct RegisterCopy {
    LinearLayout layout;
    Exprs elements;
  };

  /// All the forms in which one tile has been materialized.
  struct TileStorage {
    SmallVector<Value> extents;
    LinearLayout assignedLayout;
    /// Conversions are inserted before this op.
    Operation *definitionPoint = nullptr;
    /// Unless the tile is a load, the first entry has the layout in which it was computed.
    SmallVector<RegisterCopy, 1> registerCopies = {};
    std::optional<MemoryTile> unswizzled = {}, swizzled = {};
  };

  TileStorage &getStorage(Value tile);
  void setInsertionPointToDefinition(Value tile);
  Exprs loadInLayout(Value tile, const LinearLayout &layout);
  MemoryTile createUnswizzledForm(Value tile);
  std::optional<MemoryTile> tryCreateSwizzledForm(Value tile);

  /// The constructor inserts every entry, so references to the values remain valid.
  DenseMap<Value, TileStorage> tiles;
  DenseMap<Value, MemoryTile> tensors;
  DenseSet<Value> writtenTensors;
};

/// Returns the source of the chain of copies and transposes that defines `tile`, or `tile` itself.
Value stripViews(Value tile);

} // namespace tile::simt
