#include "Conversion/TileToTileGPU/ElementwiseLowering.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

static arith::AtomicRMWKind getAtomicKind(ScatterOp op) {
  using enum arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(op.getValue().getType());
  switch (*op.getCombiner()) {
  case Combiner::Add:
    return isFloat ? addf : addi;
  case Combiner::Mul:
    return isFloat ? mulf : muli;
  case Combiner::Maximum:
    return isFloat ? maximumf : op.getIsUnsigned() ? maxu : maxs;
  case Combiner::Minimum:
    return isFloat ? minimumf : op.getIsUnsigned() ? minu : mins;
  }
  llvm_unreachable("unknown combiner");
}

namespace {
/// Accumulates a thread's bounds checks with selects, and records the first failure after the whole
/// register tile. A branch per element would serialize the loads.
class DeferredBoundsChecks {
public:
  void addCheck(Expr isFailure, Expr index, int64_t checkId) {
    Emitter &emitter = isFailure.getEmitter();
    Expr id = emitter.materialize(checkId, emitter.getI32Type());
    failedIndex = hasFailure ? select(hasFailure, failedIndex, index) : index;
    failedCheckId = hasFailure ? select(hasFailure, failedCheckId, id) : id;
    hasFailure = hasFailure ? hasFailure | isFailure : isFailure;
  }

  void emitErrorRecord() const {
    if (!hasFailure)
      return;
    Emitter &emitter = hasFailure.getEmitter();
    emitter.emitIf(hasFailure, [&] { RecordErrorOp::create(emitter, failedIndex, failedCheckId); });
  }

private:
  /// All three are null until the first check is added.
  Expr hasFailure, failedIndex, failedCheckId;
};

/// Emits scalar ops for the element in one register of a register tile.
class ElementEmitter {
public:
  ElementEmitter(TileStorageMap &tiles, const RegisterTile &registerTile, int64_t registerIndex,
                 DeferredBoundsChecks &checks)
      : tiles(tiles), emitter(tiles.emitter), checks(checks), isFirstRegister(registerIndex == 0),
        isInBounds(registerTile.emitInBoundsMask(registerIndex)),
        isOwner(registerTile.emitOwnerMask()) {}

  void bindValue(Value original, Value element) { mapping.map(original, element); }

  /// Returns this element's copy of `value`, or null if `value` is null.
  Expr lookupValue(Value value) { return value ? emitter(mapping.lookupOrDefault(value)) : Expr(); }

  void emitOp(Operation *op) {
    if (auto gather = dyn_cast<GatherOp>(op))
      bindValue(gather.getResult(), emitGather(gather));
    else if (auto scatter = dyn_cast<ScatterOp>(op))
      emitScatter(scatter);
    else
      emitter.clone(*op, mapping);
  }

private:
  /// Emits the coordinates in `view` that `op` accesses, and its bounds checks. Updates the
  /// predicate `isActive` to exclude the indices that must not access memory.
  template <typename Op>
  Exprs emitCoordinates(Op op, const View &view, std::optional<PaddingMode> paddingMode,
                        Expr &isActive) {
    bool isRemapped = isIndexRemappingMode(paddingMode);
    Exprs coordinates;
    for (auto [dim, indexOperand] : llvm::enumerate(op.getIndices())) {
      Expr index = lookupValue(indexOperand);
      Expr size = view.extents[dim].template cast<arith::IndexCastOp>(index.getType());
      Expr isValid = isRemapped ? size > 0 : emitUnsignedLess(index, size);
      // A remapped index fails only if the dimension is empty, so without a mask one check
      // suffices.
      if (op.getCheckId() && (isFirstRegister || op.getMask() || !isRemapped))
        checks.addCheck(isActive & ~isValid, index, *op.getCheckId() + dim);
      if (op.getCheckId() || paddingMode)
        isActive = isActive & isValid;
      Expr coordinate = remapPaddedIndex(index, size, paddingMode);
      coordinates.push_back(coordinate.cast<arith::IndexCastOp>(emitter.getIndexType()));
    }
    return coordinates;
  }

  Expr emitGather(GatherOp op) {
    MemoryTile source = tiles.materializeInMemory(op.getSource());
    Expr isActive = isInBounds & lookupValue(op.getMask());
    Exprs coordinates = emitCoordinates(op, source.view, op.getPaddingMode(), isActive);
    Expr padding = op.getPad() ? lookupValue(op.getPad()) : emitter.materialize(0, op.getType());
    return emitPredicated(
        isActive, [&] { return source.loadElement(coordinates, op.getType()); }, padding);
  }

  void emitScatter(ScatterOp op) {
    MemoryTile destination = tiles.materializeInMemory(op.getTensor());
    Expr isActive = isOwner & isInBounds & lookupValue(op.getMask());
    Expr value = lookupValue(op.getValue());
    Exprs coordinates = emitCoordinates(op, destination.view, std::nullopt, isActive);
    emitPredicated(isActive, [&] {
      if (!op.getCombiner())
        return destination.storeElement(coordinates, value);
      memref::AtomicRMWOp::create(emitter, getAtomicKind(op), value, destination.view.buffer,
                                  ValueRange{destination.view.emitOffset(coordinates)});
    });
  }

  TileStorageMap &tiles;
  Emitter &emitter;
  DeferredBoundsChecks &checks;
  bool isFirstRegister;
  Expr isInBounds, isOwner;
  IRMapping mapping;
};
} // namespace

/// Emits the access marker of `op` if it is a gather or a scatter.
static void emitIndexedAccessMarker(TileStorageMap &tiles, Operation *op,
                                    const RegisterTile &registerTile) {
  if (auto gather = dyn_cast<GatherOp>(op))
    tiles.materializeInMemory(gather.getSource()).emitAccessMarker(AccessKind::Read);
  auto scatter = dyn_cast<ScatterOp>(op);
  if (!scatter)
    return;
  // The front end allows no other access to a tensor that a grid updates atomically.
  bool isHazardFree = scatter.getCombiner() && getParentKernel(op)->hasAttr(kIsGridAttr);
  if (!isHazardFree)
    tiles.materializeInMemory(scatter.getTensor())
        .emitAccessMarker(AccessKind::Write, registerTile.origins);
}

Exprs simt::emitMapElements(TileStorageMap &tiles, MapOp map, const RegisterTile &registerTile) {
  Block *body = map.getBody();
  SmallVector<Exprs> inputs;
  for (Value input : map.getInputs())
    inputs.push_back(tiles.read(input, registerTile));
  for (Operation &op : *body)
    emitIndexedAccessMarker(tiles, &op, registerTile);

  DeferredBoundsChecks checks;
  Exprs results;
  for (int64_t registerIndex : llvm::seq(registerTile.getRegisterCount())) {
    ElementEmitter element(tiles, registerTile, registerIndex, checks);
    for (auto [argument, input] : llvm::zip_equal(body->getArguments(), inputs))
      element.bindValue(argument, input[registerIndex]);
    for (Operation &op : body->without_terminator())
      element.emitOp(&op);
    results.push_back(element.lookupValue(cast<YieldOp>(body->getTerminator()).getValue()));
  }
  checks.emitErrorRecord();
  return results;
}

Expr simt::lowerScalarGatherOrScatter(TileStorageMap &tiles, Operation *op) {
  assert((isa<GatherOp, ScatterOp>(op)) && "expected a gather or a scatter");
  RegisterTile scalar(tiles.emitter, LinearLayout::createScalar(tiles.threadCount));
  emitIndexedAccessMarker(tiles, op, scalar);
  DeferredBoundsChecks checks;
  ElementEmitter element(tiles, scalar, /*registerIndex=*/0, checks);
  element.emitOp(op);
  checks.emitErrorRecord();
  return op->getNumResults() ? element.lookupValue(op->getResult(0)) : Expr();
}
