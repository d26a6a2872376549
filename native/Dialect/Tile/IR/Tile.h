// The tile dialect, which tablegen/Tile specifies, and queries on its types and ops.

#pragma once

#include "Support/Precompiled.h"

#include "tablegen/Tile/TileEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "tablegen/Tile/TileAttributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tablegen/Tile/TileTypes.h.inc"
// The dialect's declaration refers to the attribute classes.
#include "tablegen/Tile/TileDialect.h.inc"
#define GET_OP_CLASSES
#include "tablegen/Tile/TileOps.h.inc"

namespace tile {

// Attributes.

inline constexpr StringLiteral kTargetAttr = TileDialect::TargetAttrHelper::getNameStr();
inline constexpr StringLiteral kIndexArgumentsAttr =
    TileDialect::IndexArgumentsAttrHelper::getNameStr();
inline constexpr StringLiteral kScheduleAttr = TileDialect::ScheduleAttrHelper::getNameStr();
inline constexpr StringLiteral kDivisibilityAttr =
    TileDialect::DivisibilityAttrHelper::getNameStr();
inline constexpr StringLiteral kSlotsAttr = TileDialect::SlotsAttrHelper::getNameStr();
inline constexpr StringLiteral kUnrollAttr = TileDialect::UnrollAttrHelper::getNameStr();

/// Returns `op` if it is a kernel, and otherwise the enclosing kernel, or null if there is none.
func::FuncOp getParentKernel(Operation *op);

/// Returns false if the schedule of the kernel that contains `op` disables fusion.
bool isFusionEnabled(Operation *op);

/// Returns the number of operands that the function `kind` takes.
unsigned getArity(ElementwiseKind kind);

/// Returns the binary function that combines two values in a reduction with `combiner`.
ElementwiseKind getElementwiseKind(Combiner combiner);

// Types.

inline bool isTile(Value value) { return isa<TileType>(value.getType()); }

/// Returns the shape of a tile or a memref. Any other type is treated as a scalar, of rank 0.
ArrayRef<int64_t> getShape(Type type);
inline ArrayRef<int64_t> getShape(Value value) { return getShape(value.getType()); }

/// Returns a tile type, or `elementType` itself if `shape` is empty.
Type getTileOrScalarType(ArrayRef<int64_t> shape, Type elementType);

/// Returns the type that represents `elementType` in memory: i8 for i1, and otherwise itself.
Type getStorageType(Type elementType);

/// Returns the number of bytes that one element of `elementType` occupies in memory.
int64_t getStorageBytes(Type elementType);

// Values and ops.

/// Returns the run-time extent of one axis of `tile`: an operand of the op that created the axis.
Value getTileExtent(Value tile, unsigned axis);
SmallVector<Value> getTileExtents(Value tile);

/// Returns true if `tile` is a splat of integer zero or of positive floating-point zero.
bool isZeroSplat(Value tile);

/// Returns true if `op`, or an op nested in it, stores or scatters to `tensor`.
bool hasWriteTo(Operation *op, Value tensor);

/// Returns the tensors that `root`, or an op nested in it, stores or scatters to.
DenseSet<Value> collectWrittenTensors(Operation *root);

/// Returns true if `root`, or an op nested in it, is one of `Ops`.
template <typename... Ops> bool containsOp(Operation *root) {
  auto interruptAtMatch = [](Operation *op) {
    return isa<Ops...>(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(interruptAtMatch).wasInterrupted();
}

/// Returns true if an op strictly between `first` and `last` satisfies `predicate`. `first` must
/// precede `last` in the same block.
bool hasOpBetween(Operation *first, Operation *last, function_ref<bool(Operation *)> predicate);

/// Emits an error and fails if `kernel` has an elementwise op on tiles outside a `tile.map`.
LogicalResult verifyFused(func::FuncOp kernel);

} // namespace tile
