// Decides which memory each tile uses. Tiles are immutable values, so a new buffer is always
// correct. The analysis finds the cases that need neither a new buffer nor a copy:
//
//   - A load is a view of its source, unless a store may overwrite the source while it is live.
//   - A result reuses the buffer of an operand that is dead afterward.
//   - A result whose only use is a store is computed directly in the store's destination.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

class BufferizationAnalysis {
public:
  /// Analyzes `kernel`. If a result is to be computed in a store's destination, this also hoists
  /// the computation of the destination's indices above the op that defines the result.
  explicit BufferizationAnalysis(func::FuncOp kernel);

  /// Returns true if `load` must be copied to a buffer, because a store may overwrite its source
  /// while it is live, or because each of its readers would otherwise transpose it.
  bool needsCopy(LoadOp load) const { return copiedLoads.contains(load); }

  /// Returns the dead operand whose buffer `result` reuses, or null.
  Value getReusedOperand(Value result) const { return reusedOperands.lookup(result); }

  /// Returns the store whose destination is the buffer of `result`, or null.
  StoreOp getDestinationStore(Value result) const { return destinationStores.lookup(result); }

  /// Returns true if the value of `store` is computed in its destination, which makes it a no-op.
  bool isElided(StoreOp store) const { return elidedStores.contains(store); }

private:
  void analyzeBufferReuse(Operation *op);
  void analyzeStoreElision(StoreOp store);
  bool hasWritableBuffer(Value tile) const;
  bool canOverwrite(Value tile, Operation *writer) const;

  DenseSet<Operation *> copiedLoads, elidedStores;
  DenseMap<Value, Value> reusedOperands;
  DenseMap<Value, StoreOp> destinationStores;
};

} // namespace tile
