#include "Conversion/TileToTileGPU/RegisterTile.h"
#include "Analysis/Divisibility.h"

using namespace tile;
using namespace tile::simt;

/// Emits the coordinate on `axis` that `threadBasis` maps `threadId` to. Consecutive thread bits
/// that map to consecutive coordinate bits are moved together, as one bit field.
static Expr emitThreadCoordinate(Expr threadId, ArrayRef<BasisVector> threadBasis, int64_t axis) {
  Expr coordinate = threadId.withSameType(0);
  for (size_t begin = 0, end = 1; begin < threadBasis.size(); begin = end++) {
    if (threadBasis[begin].axis != axis)
      continue;
    while (end < threadBasis.size() &&
           threadBasis[end] == BasisVector{axis, 2 * threadBasis[end - 1].offset})
      ++end;
    Expr bitField = (threadId >> begin) & ((1 << (end - begin)) - 1);
    coordinate = coordinate | (bitField << countIndexBits(threadBasis[begin].offset));
  }
  return coordinate;
}

RegisterTile::RegisterTile(Emitter &emitter, LinearLayout tileLayout, Exprs tileExtents,
                           Exprs tileOrigins)
    : emitter(emitter), layout(std::move(tileLayout)), extents(std::move(tileExtents)),
      origins(std::move(tileOrigins)), remainingExtents(layout.rank),
      maskGranularities(layout.rank) {
  assert(extents.size() <= layout.rank && origins.size() <= layout.rank &&
         "more extents or origins than the layout has axes");
  extents.resize(layout.rank);
  origins.resize(layout.rank);
  Expr threadId = emitThreadId(emitter);
  for (unsigned axis : llvm::seq(layout.rank)) {
    threadCoordinates.push_back(emitThreadCoordinate(threadId, layout.threadBasis, axis));
    Expr extent = extents[axis], origin = origins[axis];
    int64_t coveredExtent = layout.getCoveredExtent(axis);
    if (!extent || (!origin && extent.getConstant() >= coveredExtent))
      continue;
    maskGranularities[axis] = getKnownDivisor(extent);
    // Clamping to the covered extent makes the value fit in an i32.
    Expr subTileExtent = min(origin ? extent - origin : extent, coveredExtent);
    remainingExtents[axis] =
        subTileExtent.cast<arith::IndexCastOp>(threadId.getType()) - threadCoordinates[axis];
  }
}

bool RegisterTile::isWholeTile() const {
  return llvm::none_of(origins, [](Expr origin) { return static_cast<bool>(origin); });
}

Expr RegisterTile::emitBaseCoordinate(int64_t axis) const {
  Expr coordinate = threadCoordinates[axis].cast<arith::IndexCastUIOp>(emitter.getIndexType());
  return origins[axis] ? origins[axis] + coordinate : coordinate;
}

Expr RegisterTile::emitInBoundsMask(int64_t registerIndex, int64_t axis) const {
  if (!remainingExtents[axis])
    return {};
  int64_t groupOffset = layout.getRegisterOffset(registerIndex, axis) & -maskGranularities[axis];
  return remainingExtents[axis] > groupOffset;
}

Expr RegisterTile::emitInBoundsMask(int64_t registerIndex) const {
  Expr mask;
  for (unsigned axis : llvm::seq(layout.rank))
    mask = mask & emitInBoundsMask(registerIndex, axis);
  return mask;
}

Expr RegisterTile::emitOwnerMask() const {
  int64_t replicaBits = 0;
  for (auto [bitIndex, vector] : llvm::enumerate(layout.threadBasis))
    if (vector.isZero())
      replicaBits |= int64_t{1} << bitIndex;
  return replicaBits ? emitEqual(emitThreadId(emitter) & replicaBits, 0) : Expr();
}

RegisterTile RegisterTile::project(ArrayRef<int64_t> axes) const {
  auto selectAxes = [&](const Exprs &values) {
    return llvm::map_to_vector(axes,
                               [&](int64_t axis) { return axis < 0 ? Expr() : values[axis]; });
  };
  return {emitter, layout.project(axes), selectAxes(extents), selectAxes(origins)};
}

void simt::forEachRegisterTile(Emitter &emitter, const LinearLayout &layout,
                               ArrayRef<int64_t> maxShape, const Exprs &extents,
                               function_ref<void(const RegisterTile &)> emitBody) {
  Exprs origins(layout.rank);
  std::function<void(unsigned)> emitLoopsFrom = [&](unsigned axis) {
    if (axis == layout.rank)
      return emitBody(RegisterTile(emitter, layout, extents, origins));
    if (layout.coversAxis(axis, maxShape[axis]))
      return emitLoopsFrom(axis + 1);
    emitter.emitFor(0, extents[axis], layout.getCoveredExtent(axis), [&](Expr origin) {
      origins[axis] = origin;
      emitLoopsFrom(axis + 1);
    });
  };
  emitLoopsFrom(0);
}

void simt::emitPredicated(Expr predicate, function_ref<void()> emitBody) {
  if (predicate)
    predicate.getEmitter().emitIf(predicate, emitBody);
  else
    emitBody();
}

Expr simt::emitPredicated(Expr predicate, function_ref<Expr()> emitValue, Expr falseValue) {
  if (!predicate)
    return emitValue();
  return predicate.getEmitter().emitIfElse(
      predicate, [&] { return Exprs{emitValue()}; }, [&] { return Exprs{falseValue}; })[0];
}
