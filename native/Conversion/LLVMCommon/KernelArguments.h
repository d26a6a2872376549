// Rebuilds a kernel's arguments from their 64-bit slots. lib/codegen/abi.ts defines the layout, and
// these functions follow the `tile.slots` attribute in which it records the slots of each argument.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace tile {

/// Emits a read of `slot` as a value of `type`, which is a pointer, an integer, an index or a
/// float.
using SlotReader = function_ref<Value(int64_t slot, Type type)>;

/// Emits an error and fails unless each of the first `argumentCount` arguments of `kernel` has a
/// `tile.slots` attribute. Otherwise returns the number of slots that they occupy.
FailureOr<int64_t> countArgumentSlots(func::FuncOp kernel, unsigned argumentCount);

/// Emits the value of `argument` of a kernel, which must have a `tile.slots` attribute.
Value emitReadArgument(Emitter &emitter, const LLVMTypeConverter &typeConverter,
                       BlockArgument argument, SlotReader readSlot);

/// Emits a memref of `type` at `address`. Its sizes and strides are poison, so it is valid only for
/// flat buffers, whose accesses need neither.
Value emitMemRefFromAddress(Emitter &emitter, const LLVMTypeConverter &typeConverter,
                            MemRefType type, Value address);

/// Emits an `unrealized_conversion_cast` of `value` to `type`, unless it has that type.
Value emitConversionCast(Emitter &emitter, Type type, Value value);

} // namespace tile
