#include "Dialect/TileGPU/Transforms/Workspace.h"
#include "Dialect/Tile/Utils/View.h"

using namespace tile;
using namespace tile::simt;

Workspace::Workspace(Emitter &emitter, func::FuncOp kernel) : emitter(emitter), kernel(kernel) {
  emitter.setInsertionPoint(kernel.front().getTerminator());
  allocatedBytes = emitter.emitIndex(0);
  firstAllocationOp = Value(allocatedBytes).getDefiningOp();
  for (ContiguousBufferOp temp : llvm::to_vector(kernel.getOps<ContiguousBufferOp>())) {
    temp.replaceAllUsesWith(
        allocateTensor(temp.getType().getElementType(), emitter.wrapValues(temp.getExtents())));
    temp.erase();
  }
  writtenTensors.insert_range(collectWrittenTensors(kernel));
}

Value Workspace::allocateTensor(Type elementType, const Exprs &extents) {
  Expr length = emitter.emitIndex(1);
  for (Expr extent : extents) {
    assert(extent && "a workspace allocation must be bounded by the sizes");
    length = length * extent;
  }
  Value buffer = memref::ViewOp::create(emitter, MemRefType::get(ShapedType::kDynamic, elementType),
                                        getImplicitArgument(kernel, cuda::kWorkspace),
                                        allocatedBytes, ValueRange{length});
  allocatedBytes = allocatedBytes + roundUp(length * getStorageBytes(elementType), kMaxAccessBytes);
  Value tensor = View::createContiguous(emitter, buffer, extents).toMemRef();
  writtenTensors.insert(tensor);
  return tensor;
}

SmallVector<Workspace::Slot> Workspace::allocateSlots(ValueRange values) {
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPoint(kernel.front().getTerminator());
  return llvm::map_to_vector(values, [&](Value value) {
    SmallVector<Value> extents = getTileExtents(value);
    Exprs maxExtents = llvm::map_to_vector(emitter.wrapValues(extents), emitBoundFromSizes);
    Type storageType = value.getType().isIndex() ? emitter.getI64Type()
                                                 : getStorageType(getElementTypeOrSelf(value));
    return Slot{allocateTensor(storageType, maxExtents), value.getType(), extents};
  });
}

/// Returns the type of the slot's value with the element type that the slot has in memory.
static Type getStoredValueType(const Workspace::Slot &slot) {
  Type storageType = getElementTypeOrSelf(slot.memref);
  if (getElementTypeOrSelf(slot.type) == storageType)
    return slot.type;
  return getTileOrScalarType(getShape(slot.type), storageType);
}

static Value emitStorageConversion(Emitter &emitter, Value value, Type type) {
  if (getElementTypeOrSelf(value) == getElementTypeOrSelf(type))
    return value;
  if (value.getType().isIndex() || type.isIndex())
    return arith::IndexCastOp::create(emitter, type, value);
  return ElementwiseOp::create(emitter, type, ElementwiseKind::Convert, value);
}

/// Emits a `tile.load` or `tile.store` of the whole `slot`. `typeOrValue` is the result type of a
/// load, or the value of a store.
template <typename Op>
static Op emitSlotAccess(Emitter &emitter, auto typeOrValue, const Workspace::Slot &slot) {
  size_t rank = slot.extents.size();
  SmallVector<Value> offsets(rank, emitter.emitIndex(0)), strides(rank, emitter.emitIndex(1));
  auto dims = llvm::to_vector(llvm::seq<int64_t>(std::ssize(slot.extents)));
  return Op::create(emitter, typeOrValue, slot.memref, offsets, dims, strides, slot.extents);
}

void Workspace::emitStores(ValueRange values, ArrayRef<Slot> slots) {
  for (auto [value, slot] : llvm::zip_equal(values, slots))
    emitSlotAccess<StoreOp>(emitter,
                            emitStorageConversion(emitter, value, getStoredValueType(slot)), slot);
}

Value Workspace::emitLoad(const Slot &slot) {
  Value storedValue = emitSlotAccess<LoadOp>(emitter, getStoredValueType(slot), slot);
  return emitStorageConversion(emitter, storedValue, slot.type);
}

void Workspace::replaceWithLoads(ValueRange values, ArrayRef<Slot> slots) {
  for (auto [value, slot] : llvm::zip_equal(values, slots))
    value.replaceAllUsesWith(emitLoad(slot));
}

void Workspace::importAllOperands(ArrayRef<func::FuncOp> deviceKernels) {
  // A spill adds a store to an earlier device kernel, whose operands must then be imported too.
  size_t previousSpillCount = 0;
  do {
    previousSpillCount = spillSlots.size();
    for (func::FuncOp deviceKernel : deviceKernels)
      for (Operation &op : deviceKernel.front())
        importOperands(&op);
  } while (spillSlots.size() != previousSpillCount);
}

void Workspace::importOperands(Operation *op) {
  op->walk([&](Operation *user) {
    for (OpOperand &operand : user->getOpOperands())
      operand.set(importValue(operand.get(), op));
  });
}

/// Returns true if `op` is cheap, and computes the same results in any later device kernel.
bool Workspace::shouldRematerialize(Operation *op) const {
  if (auto load = dyn_cast<LoadOp>(op))
    return !writtenTensors.contains(load.getSource());
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         !isa<MatmulOp, ReduceOp, ScanOp, ArgsortOp>(op);
}

/// Returns a value equal to `value` that dominates `insertionPoint`, a top-level op of a device
/// kernel.
Value Workspace::importValue(Value value, Operation *insertionPoint) {
  auto deviceKernel = cast<func::FuncOp>(insertionPoint->getParentOp());
  if (deviceKernel.getBody().isAncestor(value.getParentRegion()))
    return value;
  if (Value copy = importedValues[deviceKernel].lookupOrNull(value))
    return copy;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    // The source kernel and all device kernels have the same signature.
    assert(isa<func::FuncOp>(argument.getOwner()->getParentOp()) && "expected a kernel argument");
    return deviceKernel.getArgument(argument.getArgNumber());
  }

  Operation *op = value.getDefiningOp();
  if (shouldRematerialize(op)) {
    emitter.setInsertionPoint(insertionPoint);
    Operation *clone = emitter.clone(*op);
    importOperands(clone);
    importedValues[deviceKernel].map(op->getResults(), clone->getResults());
  } else {
    Slot slot = getOrCreateSpillSlot(value);
    slot.memref = importValue(slot.memref, insertionPoint);
    for (Value &extent : slot.extents)
      extent = importValue(extent, insertionPoint);
    emitter.setInsertionPoint(insertionPoint);
    importedValues[deviceKernel].map(value, emitLoad(slot));
  }
  return importedValues[deviceKernel].lookup(value);
}

/// Returns the slot to which the device kernel that defines `value` stores it before returning.
Workspace::Slot Workspace::getOrCreateSpillSlot(Value value) {
  if (auto entry = spillSlots.find(value); entry != spillSlots.end())
    return entry->second;
  Slot slot = allocateSlots(value).front();
  emitter.setInsertionPoint(value.getParentBlock()->getTerminator());
  emitStores(value, slot);
  return spillSlots[value] = slot;
}
