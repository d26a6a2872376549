#include "Conversion/TileToTileGPU/TileStorage.h"
#include "Conversion/TileToTileGPU/AsyncCopy.h"
#include "Conversion/TileToTileGPU/ElementwiseLowering.h"
#include "Conversion/TileToTileGPU/LayoutAssignment.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

/// A load is transposed through shared memory only if both axes have at least this many elements.
/// Eight 4-byte elements fill a 32-byte sector; with fewer, coalescing saves no memory traffic.
static constexpr int64_t kMinTransposedExtent = 8;

/// Returns the operand of the copy or transpose that defines `tile`, or null for any other op.
static Value getViewSource(Value tile) {
  if (auto copy = tile.getDefiningOp<CopyOp>())
    return copy.getSource();
  auto broadcast = tile.getDefiningOp<BroadcastOp>();
  bool isTranspose = broadcast && !llvm::is_contained(broadcast.getAxes(), -1) &&
                     getShape(tile).size() == getShape(broadcast.getSource()).size();
  return isTranspose ? broadcast.getSource() : Value();
}

Value simt::stripViews(Value tile) {
  while (Value source = getViewSource(tile))
    tile = source;
  return tile;
}

/// Returns true if adjacent lanes of `layout` would access different rows of a tensor that is
/// contiguous along `contiguousAxis`, although the rows are long enough for coalesced accesses.
static bool isUncoalesced(const LinearLayout &layout, int64_t contiguousAxis) {
  int64_t laneAxis = layout.getLaneBasis().front().axis;
  return contiguousAxis >= 0 && laneAxis >= 0 && laneAxis != contiguousAxis &&
         layout.getCoveredExtent(contiguousAxis) >= kMinTransposedExtent &&
         layout.getCoveredExtent(laneAxis) >= kMinTransposedExtent;
}

TileStorageMap::TileStorageMap(Emitter &emitter, func::FuncOp deviceKernel)
    : emitter(emitter), allocator(emitter, deviceKernel), threadCount(getThreadCount(deviceKernel)),
      writtenTensors(collectWrittenTensors(deviceKernel)) {
  for (auto &[tile, layout] : assignLayouts(deviceKernel))
    tiles[tile] = {getTileExtents(tile), layout, tile.getDefiningOp()};
}

TileStorageMap::TileStorage &TileStorageMap::getStorage(Value tile) {
  auto entry = tiles.find(tile);
  assert(entry != tiles.end() && "the tile has no assigned layout");
  return entry->second;
}

void TileStorageMap::setInsertionPointToDefinition(Value tile) {
  Operation *point = getStorage(tile).definitionPoint;
  assert(point && "a block argument is used before setDefinitionPoint");
  emitter.setInsertionPoint(point);
}

LinearLayout TileStorageMap::getLayout(Value tile) {
  TileStorage &storage = getStorage(tile);
  if (storage.registerCopies.empty() || tile.getDefiningOp<LoadOp>())
    return storage.assignedLayout;
  return storage.registerCopies.front().layout;
}

MemoryTile TileStorageMap::allocateBuffer(Value tile) {
  return allocator.allocateUnswizzled(getElementTypeOrSelf(tile), getExtents(tile));
}

void TileStorageMap::forEachRegisterTile(Value tile,
                                         function_ref<void(const RegisterTile &)> emitBody) {
  simt::forEachRegisterTile(emitter, getLayout(tile), getShape(tile), getExtents(tile), emitBody);
}

void TileStorageMap::bindRegisters(Value tile, const LinearLayout &layout, Exprs elements) {
  assert(std::ssize(elements) == layout.getRegisterCount() && "expected one element per register");
  getStorage(tile).registerCopies.push_back({layout, std::move(elements)});
}

void TileStorageMap::bindMemory(Value tile, const MemoryTile &memory) {
  TileStorage &storage = getStorage(tile);
  (memory.isSwizzled() ? storage.swizzled : storage.unswizzled) = memory;
}

void TileStorageMap::computeAndStore(Value tile, const LinearLayout &layout,
                                     function_ref<Exprs(const RegisterTile &)> emitElements) {
  if (layout.coversShape(getShape(tile)))
    return bindRegisters(tile, layout,
                         emitElements(RegisterTile(emitter, layout, getExtents(tile))));
  MemoryTile buffer = allocateBuffer(tile);
  simt::forEachRegisterTile(emitter, layout, getShape(tile), getExtents(tile),
                            [&](const RegisterTile &registerTile) {
                              buffer.store(registerTile, emitElements(registerTile));
                            });
  bindMemory(tile, buffer);
}

std::optional<Exprs> TileStorageMap::tryConvertInRegisters(Value tile, const LinearLayout &layout) {
  for (const RegisterCopy &copy : getStorage(tile).registerCopies) {
    if (!copy.layout.isRegisterSupersetOf(layout))
      continue;
    return llvm::map_to_vector(llvm::seq(layout.getRegisterCount()), [&](int64_t registerIndex) {
      return copy.elements[copy.layout.mapRegisterFrom(layout, registerIndex)];
    });
  }
  return std::nullopt;
}

Exprs TileStorageMap::read(Value tile, const RegisterTile &registerTile) {
  auto registerIndices = llvm::seq(registerTile.getRegisterCount());
  if (auto splat = tile.getDefiningOp<SplatOp>())
    return Exprs(registerIndices.size(), emitter(splat.getValue()));
  if (auto iota = tile.getDefiningOp<IotaOp>()) {
    return llvm::map_to_vector(registerIndices, [&](int64_t registerIndex) {
      Expr coordinate = registerTile.emitCoordinate(registerIndex, /*axis=*/0);
      Expr value = emitter(iota.getStart()) + coordinate * emitter(iota.getStep());
      return value.cast<arith::IndexCastOp>(emitter.getI64Type());
    });
  }
  if (auto copy = tile.getDefiningOp<CopyOp>())
    return read(copy.getSource(), registerTile);
  if (auto broadcast = tile.getDefiningOp<BroadcastOp>()) {
    Value source = broadcast.getSource();
    SmallVector<int64_t> axes = invertAxes(broadcast.getAxes(), getShape(source).size());
    Exprs sourceElements = read(source, registerTile.project(axes));
    return llvm::map_to_vector(registerIndices, [&](int64_t registerIndex) {
      return sourceElements[registerTile.layout.projectRegister(axes, registerIndex)];
    });
  }

  // A map that is fused into its consumer has no storage, and is computed at the use.
  TileStorage &storage = getStorage(tile);
  if (auto map = tile.getDefiningOp<MapOp>();
      map && !storage.unswizzled && storage.registerCopies.empty())
    return emitMapElements(*this, map, registerTile);

  if (!registerTile.isWholeTile())
    return materializeInMemory(tile).load(registerTile, getElementTypeOrSelf(tile));
  if (std::optional<Exprs> elements = tryConvertInRegisters(tile, registerTile.layout))
    return *elements;
  OpBuilder::InsertionGuard guard(emitter);
  setInsertionPointToDefinition(tile);
  Exprs elements = loadInLayout(tile, registerTile.layout);
  bindRegisters(tile, registerTile.layout, elements);
  return elements;
}

/// Loads the whole `tile` from memory. A tensor load that would be uncoalesced in `layout` is first
/// copied to shared memory.
Exprs TileStorageMap::loadInLayout(Value tile, const LinearLayout &layout) {
  auto load = tile.getDefiningOp<LoadOp>();
  MemoryTile memory = load ? materializeSlice(load, load.getSource()) : materializeInMemory(tile);
  if (load && !isTile(load.getSource()) && isUncoalesced(layout, memory.findContiguousAxis())) {
    // Swizzled memory is read without masks, so the layout must stay within the padding.
    SmallVector<int64_t> paddedShape = getSwizzledShape(cast<TileType>(tile.getType()));
    bool isWithinPadding = llvm::all_of(llvm::seq(layout.rank), [&](unsigned axis) {
      return layout.getCoveredExtent(axis) <= paddedShape[axis];
    });
    if (isWithinPadding)
      memory = tryMaterializeSwizzled(tile).value_or(memory);
  }
  return memory.load(RegisterTile(emitter, layout, getExtents(tile)), getElementTypeOrSelf(tile));
}

MemoryTile TileStorageMap::materializeInMemory(Value source) {
  OpBuilder::InsertionGuard guard(emitter);
  if (!isTile(source)) {
    if (Operation *workspaceView = source.getDefiningOp())
      emitter.setInsertionPointAfter(workspaceView);
    if (!tensors.contains(source))
      tensors[source] = {View::fromMemRef(emitter, source)};
    return tensors[source];
  }
  TileStorage &storage = getStorage(source);
  if (!storage.unswizzled) {
    setInsertionPointToDefinition(source);
    storage.unswizzled = createUnswizzledForm(source);
  }
  return *storage.unswizzled;
}

MemoryTile TileStorageMap::createUnswizzledForm(Value tile) {
  if (auto copy = tile.getDefiningOp<CopyOp>())
    return materializeInMemory(copy.getSource());
  if (auto broadcast = tile.getDefiningOp<BroadcastOp>())
    return materializeInMemory(broadcast.getSource())
        .broadcastInDims(broadcast.getAxes(), getExtents(tile));
  auto load = tile.getDefiningOp<LoadOp>();
  if (!load)
    return copyToNewBuffer(tile);

  // A load can alias its source only if no later store modifies the source.
  MemoryTile slice = materializeSlice(load, load.getSource());
  if (!isWritten(load.getSource()))
    return slice;
  MemoryTile buffer = allocateBuffer(tile);
  forEachRegisterTile(tile, [&](const RegisterTile &registerTile) {
    buffer.store(registerTile, slice.load(registerTile, getElementTypeOrSelf(tile)));
  });
  return buffer;
}

MemoryTile TileStorageMap::copyToNewBuffer(Value tile) {
  MemoryTile buffer = allocateBuffer(tile);
  write(tile, buffer);
  return buffer;
}

void TileStorageMap::write(Value tile, const MemoryTile &destination) {
  forEachRegisterTile(tile, [&](const RegisterTile &registerTile) {
    destination.store(registerTile, read(tile, registerTile));
  });
}

std::optional<MemoryTile> TileStorageMap::tryMaterializeSwizzled(Value tile) {
  TileStorage &storage = getStorage(tile);
  if (!storage.swizzled) {
    OpBuilder::InsertionGuard guard(emitter);
    setInsertionPointToDefinition(tile);
    storage.swizzled = tryCreateSwizzledForm(tile);
  }
  return storage.swizzled;
}

std::optional<MemoryTile> TileStorageMap::tryCreateSwizzledForm(Value tile) {
  if (Value source = getViewSource(tile)) {
    std::optional<MemoryTile> memory = tryMaterializeSwizzled(source);
    auto transpose = tile.getDefiningOp<BroadcastOp>();
    if (!memory || !transpose)
      return memory;
    Exprs paddedExtents = llvm::map_to_vector(
        transpose.getAxes(), [&](int64_t axis) { return memory->view.extents[axis]; });
    return memory->broadcastInDims(transpose.getAxes(), paddedExtents);
  }

  auto type = cast<TileType>(tile.getType());
  int64_t lastAxis = std::ssize(type.getShape()) - 1;
  if (auto load = tile.getDefiningOp<LoadOp>(); load && !isTile(load.getSource())) {
    MemoryTile slice = materializeSlice(load, load.getSource());
    int64_t contiguousAxis = slice.findContiguousAxis();
    std::optional<MemoryTile> buffer =
        allocator.tryAllocateSwizzled(type, contiguousAxis < 0 ? lastAxis : contiguousAxis);
    if (buffer) {
      emitAsyncCopy(slice, *buffer, threadCount);
      emitAsyncCommit(emitter);
      emitAsyncWait(emitter, /*maxPendingGroups=*/0);
    }
    return buffer;
  }

  std::optional<MemoryTile> buffer = allocator.tryAllocateSwizzled(type, lastAxis);
  if (!buffer)
    return std::nullopt;
  // The store also writes the zero padding, so its layout must cover exactly the padded shape.
  SmallVector<int64_t> paddedShape = getSwizzledShape(type);
  LinearLayout layout = getLayout(tile);
  bool isExactCover = llvm::all_of(llvm::seq(layout.rank), [&](unsigned axis) {
    return layout.getCoveredExtent(axis) == paddedShape[axis];
  });
  if (!isExactCover)
    layout = LinearLayout::createBlocked(paddedShape, lastAxis, /*vectorWidth=*/1, threadCount,
                                         kMaxSwizzledElementsPerThread);
  RegisterTile registerTile(emitter, layout, getExtents(tile));
  buffer->store(registerTile, read(tile, registerTile));
  return buffer;
}
