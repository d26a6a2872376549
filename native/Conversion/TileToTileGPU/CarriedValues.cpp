#include "Conversion/TileToTileGPU/CarriedValues.h"

using namespace tile;
using namespace tile::simt;

CarriedValues::CarriedValues(TileStorageMap &tiles, ValueRange results) : tiles(tiles) {
  for (Value result : results) {
    auto &[layout, buffer] = representations.emplace_back();
    if (isTile(result))
      layout = tiles.getLayout(result);
    if (layout.coversShape(getShape(result)))
      operandTypes.append(layout.getRegisterCount(), getElementTypeOrSelf(result));
    else
      buffer = tiles.allocateBuffer(result);
  }
}

/// Returns true if `tile` may be a view of another tile's buffer.
static bool mayAliasBuffer(Value tile) {
  return !isa_and_present<SplatOp, MapOp, MatmulOp, ReduceOp>(tile.getDefiningOp());
}

SmallVector<Value> CarriedValues::emitAssignment(ValueRange values, ValueRange currentValues) {
  struct BufferCopy {
    Value tile;
    MemoryTile destination;
    std::optional<MemoryTile> temporary = {};
  };
  bool isInLoop = !currentValues.empty();
  SmallVector<Value> operands;
  SmallVector<BufferCopy, 2> copies;
  for (auto [index, representation, value] : llvm::enumerate(representations, values)) {
    if (!isTile(value)) {
      operands.push_back(value);
    } else if (!representation.buffer) {
      RegisterTile wholeTile(tiles.emitter, representation.layout, tiles.getExtents(value));
      operands.append(toValues(tiles.read(value, wholeTile)));
    } else if (!isInLoop || currentValues[index] != value) {
      copies.push_back({value, *representation.buffer});
    }
  }

  // This is a parallel copy: a source that may alias a destination is first copied to a temporary.
  for (BufferCopy &copy : copies)
    if (isInLoop && mayAliasBuffer(copy.tile))
      copy.temporary = tiles.copyToNewBuffer(copy.tile);
  for (const BufferCopy &copy : copies) {
    tiles.forEachRegisterTile(copy.tile, [&](const RegisterTile &registerTile) {
      Exprs elements = copy.temporary
                           ? copy.temporary->load(registerTile, getElementTypeOrSelf(copy.tile))
                           : tiles.read(copy.tile, registerTile);
      copy.destination.store(registerTile, elements);
    });
  }
  assert(operands.size() == operandTypes.size() && "expected one operand per carried register");
  return operands;
}

void CarriedValues::bindValues(ValueRange values, ValueRange convertedValues) {
  for (auto [representation, value] : llvm::zip_equal(representations, values)) {
    if (representation.buffer) {
      tiles.bindMemory(value, *representation.buffer);
      continue;
    }
    ValueRange registers = convertedValues.take_front(representation.layout.getRegisterCount());
    convertedValues = convertedValues.drop_front(registers.size());
    if (isTile(value))
      tiles.bindRegisters(value, representation.layout, tiles.emitter.wrapValues(registers));
    else
      value.replaceAllUsesWith(registers.front());
  }
}
