#include "Conversion/TileToTileGPU/VectorAccess.h"
#include "Analysis/Divisibility.h"

using namespace tile;
using namespace tile::simt;

/// Returns the largest vector width along `contiguousAxis`, in elements, at which every access is
/// aligned and entirely in or out of bounds. `extent` is null if the axis is unmasked.
static int64_t computeMaxVectorWidth(const View &view, int64_t contiguousAxis, Expr extent) {
  int64_t width = kMaxAccessBytes / getStorageBytes(view.getElementType());
  width = std::min(width, getKnownDivisor(view.offset));
  if (extent)
    width = std::min(width, getKnownDivisor(extent));
  for (int64_t axis : llvm::seq<int64_t>(view.getRank()))
    if (axis != contiguousAxis)
      width = std::min(width, getKnownDivisor(view.strides[axis]));
  return width;
}

VectorAccessGroups::VectorAccessGroups(const MemoryTile &memory, const RegisterTile &registerTile)
    : registerCount(registerTile.getRegisterCount()) {
  int64_t axis = memory.findContiguousAxis();
  if (axis < 0)
    return;
  int64_t maxWidth = computeMaxVectorWidth(memory.view, axis, registerTile.extents[axis]);
  // The width doubles while the next coordinate bit is a register bit and not a thread bit.
  while (getVectorWidth() < maxWidth) {
    int64_t registerMask = registerTile.layout.getRegisterMask({axis, getVectorWidth()});
    if (!registerMask)
      break;
    elementMasks.append(getGroupRegisters(registerMask));
  }
}

SmallVector<int64_t> VectorAccessGroups::getBaseRegisters() const {
  return llvm::filter_to_vector(llvm::seq(registerCount), [&](int64_t registerIndex) {
    return (registerIndex & elementMasks.back()) == 0;
  });
}

SmallVector<int64_t> VectorAccessGroups::getGroupRegisters(int64_t baseRegister) const {
  return llvm::map_to_vector(elementMasks, [&](int64_t mask) { return baseRegister | mask; });
}

static llvm::MaybeAlign getNaturalAlignment(VectorType type) {
  return llvm::MaybeAlign(type.getNumElements() * getStorageBytes(type.getElementType()));
}

Exprs simt::emitVectorLoads(const MemoryTile &memory, const RegisterTile &registerTile) {
  Emitter &emitter = registerTile.emitter;
  const View &view = memory.view;
  VectorAccessGroups groups(memory, registerTile);
  auto vectorType = VectorType::get(groups.getVectorWidth(), view.getElementType());
  bool isScalar = groups.getVectorWidth() == 1;
  Exprs offsets = memory.emitOffsets(registerTile), elements(registerTile.getRegisterCount());
  for (int64_t baseRegister : groups.getBaseRegisters()) {
    auto emitLoad = [&] {
      if (isScalar)
        return view.load(offsets[baseRegister]);
      return emitter.createFolded<vector::LoadOp>(
          vectorType, view.buffer, ValueRange{offsets[baseRegister]}, /*nontemporal=*/false,
          getNaturalAlignment(vectorType));
    };
    Expr isInBounds = registerTile.emitInBoundsMask(baseRegister);
    Expr zero = emitter.materialize(0, isScalar ? view.getElementType() : vectorType);
    Expr loaded = emitPredicated(isInBounds, emitLoad, zero);
    for (auto [index, registerIndex] : llvm::enumerate(groups.getGroupRegisters(baseRegister)))
      elements[registerIndex] = isScalar ? loaded : loaded.extractLane(index);
  }
  return elements;
}

void simt::emitVectorStores(const MemoryTile &memory, const RegisterTile &registerTile,
                            const Exprs &elements) {
  assert(std::ssize(elements) == registerTile.getRegisterCount() &&
         "expected one element per register");
  Emitter &emitter = registerTile.emitter;
  const View &view = memory.view;
  VectorAccessGroups groups(memory, registerTile);
  auto vectorType = VectorType::get(groups.getVectorWidth(), view.getElementType());
  Exprs offsets = memory.emitOffsets(registerTile);
  Expr isOwner = registerTile.emitOwnerMask();
  for (int64_t baseRegister : groups.getBaseRegisters()) {
    SmallVector<Value> values;
    for (int64_t registerIndex : groups.getGroupRegisters(baseRegister))
      values.push_back(elements[registerIndex].cast<arith::ExtUIOp>(view.getElementType()));
    emitPredicated(isOwner & registerTile.emitInBoundsMask(baseRegister), [&] {
      if (values.size() == 1)
        return view.store(emitter(values[0]), offsets[baseRegister]);
      Value packed = emitter.createFolded<vector::FromElementsOp>(vectorType, values);
      vector::StoreOp::create(emitter, packed, view.buffer, ValueRange{offsets[baseRegister]},
                              /*nontemporal=*/false, getNaturalAlignment(vectorType));
    });
  }
}
