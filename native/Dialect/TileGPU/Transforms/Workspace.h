// The device memory that outlives a launch: temporary tensors, and the values that one device
// kernel passes to a later one.

#pragma once

#include "Dialect/TileGPU/Utils/DeviceKernel.h"

namespace tile::simt {

/// A bump allocator for the workspace buffer, which all device kernels of a call share. The ops
/// that compute the offsets are appended to the source kernel, from which each device kernel
/// imports them.
class Workspace {
public:
  /// The storage of one tile or scalar.
  struct Slot {
    Value memref;
    /// The type of the stored value, and its run-time extents.
    Type type;
    SmallVector<Value> extents;
  };

  /// Allocates each temporary tensor of `kernel`, which must already have the implicit arguments.
  Workspace(Emitter &emitter, func::FuncOp kernel);

  /// Returns the first of the ops that this class has appended to the source kernel.
  Operation *getFirstAllocationOp() const { return firstAllocationOp; }
  /// Returns the total size of the allocations so far, in bytes.
  Value getAllocatedBytes() const { return allocatedBytes; }

  /// Allocates one slot for the type and extents of each of `values`.
  SmallVector<Slot> allocateSlots(ValueRange values);
  void emitStores(ValueRange values, ArrayRef<Slot> slots);
  Value emitLoad(const Slot &slot);
  /// Replaces all uses of each of `values` with a load of its slot.
  void replaceWithLoads(ValueRange values, ArrayRef<Slot> slots);

  /// Rewrites `op`, a top-level op of a device kernel, and the ops nested in it to use only values
  /// of that device kernel. A cheap value is rematerialized, and any other is spilled to a slot.
  void importOperands(Operation *op);
  /// Applies `importOperands` to every op of `deviceKernels`, until a fixed point.
  void importAllOperands(ArrayRef<func::FuncOp> deviceKernels);

private:
  Value allocateTensor(Type elementType, const Exprs &extents);
  bool shouldRematerialize(Operation *op) const;
  Value importValue(Value value, Operation *insertionPoint);
  Slot getOrCreateSpillSlot(Value value);

  Emitter &emitter;
  func::FuncOp kernel;
  Operation *firstAllocationOp;
  Expr allocatedBytes;
  DenseSet<Value> writtenTensors;
  DenseMap<Value, Slot> spillSlots;
  /// For each device kernel, its copies of the values that are defined outside it.
  DenseMap<func::FuncOp, IRMapping> importedValues;
};

} // namespace tile::simt
