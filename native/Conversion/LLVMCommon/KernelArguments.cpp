#include "Conversion/LLVMCommon/KernelArguments.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"

using namespace tile;

static ArgumentSlotsAttr getArgumentSlots(BlockArgument argument) {
  auto kernel = cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return kernel.getArgAttrOfType<ArgumentSlotsAttr>(argument.getArgNumber(), kSlotsAttr);
}

FailureOr<int64_t> tile::countArgumentSlots(func::FuncOp kernel, unsigned argumentCount) {
  int64_t slotCount = 0;
  for (BlockArgument argument : kernel.getArguments().take_front(argumentCount)) {
    ArgumentSlotsAttr slots = getArgumentSlots(argument);
    if (!slots)
      return kernel.emitOpError("argument ")
             << argument.getArgNumber() << " has no '" << kSlotsAttr << "' attribute";
    slotCount = std::max(slotCount, slots.getValue() + 1);
    if (slots.getShape()) {
      int64_t rank = cast<MemRefType>(argument.getType()).getRank();
      slotCount = std::max({slotCount, *slots.getShape() + rank, *slots.getStrides() + rank});
    }
  }
  return slotCount;
}

Value tile::emitConversionCast(Emitter &emitter, Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(emitter, TypeRange(type), value).getResult(0);
}

static MemRefDescriptor emitDescriptor(Emitter &emitter, const LLVMTypeConverter &typeConverter,
                                       MemRefType type, Value address) {
  Location loc = emitter.getLoc();
  auto descriptor = MemRefDescriptor::poison(emitter, loc, typeConverter.convertType(type));
  descriptor.setAlignedPtr(emitter, loc, address);
  descriptor.setConstantOffset(emitter, loc, 0);
  return descriptor;
}

Value tile::emitMemRefFromAddress(Emitter &emitter, const LLVMTypeConverter &typeConverter,
                                  MemRefType type, Value address) {
  return emitConversionCast(emitter, type, emitDescriptor(emitter, typeConverter, type, address));
}

Value tile::emitReadArgument(Emitter &emitter, const LLVMTypeConverter &typeConverter,
                             BlockArgument argument, SlotReader readSlot) {
  ArgumentSlotsAttr slots = getArgumentSlots(argument);
  assert(slots && "the argument has no slots");
  auto type = dyn_cast<MemRefType>(argument.getType());
  if (!type)
    return readSlot(slots.getValue(), argument.getType());

  Value address = readSlot(slots.getValue(), emitter.getType<LLVM::LLVMPointerType>());
  MemRefDescriptor descriptor = emitDescriptor(emitter, typeConverter, type, address);
  Location loc = emitter.getLoc();
  Type i64 = emitter.getI64Type();
  for (unsigned dim : llvm::seq<unsigned>(type.getRank()))
    descriptor.setSize(emitter, loc, dim, readSlot(*slots.getShape() + dim, i64));
  for (unsigned dim : llvm::seq<unsigned>(type.getRank()))
    descriptor.setStride(emitter, loc, dim, readSlot(*slots.getStrides() + dim, i64));
  return emitConversionCast(emitter, type, descriptor);
}
