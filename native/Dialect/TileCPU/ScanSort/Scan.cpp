#include "Dialect/TileCPU/ScanSort/Scan.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/TileCPU/Utils/VectorLoop.h"

using namespace tile;

/// The maximum number of additions to one f32 total, which bounds its relative error by about 3e-5.
static constexpr int64_t kMaxF32Additions = 512;

namespace {
struct ScanEmitter {
  Emitter &emitter;
  Combiner combiner;
  const View &buffer;
  int64_t scanAxis, lanes;

  Expr emitCombine(Expr lhs, Expr rhs) const {
    return emitCombiner(combiner, /*isUnsigned=*/false, lhs, rhs);
  }
  bool isF32Sum() const { return combiner == Combiner::Add && buffer.getElementType().isF32(); }

  /// Scans with vectors along `vectorAxis`, by combining each row with the previous one.
  void emitVerticalScan(int64_t vectorAxis) const {
    Expr zero = emitter.emitIndex(0), length = buffer.extents[scanAxis];
    VectorLoop columnLoop{zero, buffer.extents[vectorAxis], lanes, lanes};
    auto forEachRow = [&](Exprs indices, int64_t firstRow,
                          function_ref<void(const StridedRow &)> emitRow) {
      emitter.emitFor(firstRow, length, 1, [&](Expr index) {
        indices[scanAxis] = index;
        emitRow(StridedRow::fromView(buffer, indices, vectorAxis));
      });
    };
    auto emitInPlace = [&](const Exprs &indices) {
      forEachRow(indices, 1, [&](const StridedRow &row) {
        StridedRow previousRow = row.shiftBy(-buffer.strides[scanAxis]);
        columnLoop.emit([&](const VectorSlice &slice) {
          row.store(emitCombine(previousRow.load(slice), row.load(slice)), slice);
        });
      });
    };
    auto emitWithF64Totals = [&](const Exprs &indices) {
      Type f64 = emitter.getF64Type();
      StridedRow totals =
          StridedRow::fromView(allocateTileBuffer(emitter, f64, {columnLoop.end}), {}, 0);
      columnLoop.emit([&](const VectorSlice &slice) {
        totals.store(emitter.materialize(-0.0, VectorType::get(slice.lanes, f64)), slice);
      });
      forEachRow(indices, 0, [&](const StridedRow &row) {
        columnLoop.emit([&](const VectorSlice &slice) {
          Expr total = totals.load(slice) + row.load(slice).cast<arith::ExtFOp>(f64);
          totals.store(total, slice);
          row.store(total.cast<arith::TruncFOp>(buffer.getElementType()), slice);
        });
      });
    };
    emitLoopsExcept(emitter, buffer.extents, {scanAxis, vectorAxis}, [&](const Exprs &indices) {
      if (!isF32Sum() || length.getStaticUpperBound() <= kMaxF32Additions)
        return emitInPlace(indices);
      emitter.emitIf(
          length > kMaxF32Additions, [&] { emitWithF64Totals(indices); },
          [&] { emitInPlace(indices); });
    });
  }

  /// Scans the elements [`start`, `end`) of `row`, and combines each result with `base` unless that
  /// is null. Returns the total of those elements, without `base`, in every lane.
  Expr emitSegment(const StridedRow &row, Expr start, Expr end, Expr base) const {
    // The additive identity of floats is -0, since 0 + -0 is 0.
    Expr scalarIdentity = combiner == Combiner::Mul                 ? Expr(1)
                          : isa<FloatType>(buffer.getElementType()) ? Expr(-0.0)
                                                                    : Expr(0);
    Expr identity =
        emitter.materialize(scalarIdentity, VectorType::get(lanes, buffer.getElementType()));
    auto emitVector = [&](const VectorSlice &slice, const Exprs &iterArgs) {
      // A Hillis-Steele scan within the vector.
      Expr prefixes = row.load(slice);
      for (int64_t shift = 1; shift < lanes; shift *= 2) {
        Expr shifted =
            identity.shuffle(lanes, [&](int64_t lane) { return lanes + lane - shift; }, prefixes);
        prefixes = emitCombine(shifted, prefixes);
      }
      Expr carry = iterArgs[0], result = emitCombine(carry, prefixes);
      row.store(base ? emitCombine(base, result) : result, slice);
      // Updating the carry from `prefixes` keeps the shuffle off the loop-carried dependence.
      Expr vectorTotal = prefixes.shuffle(lanes, [&](int64_t) { return lanes - 1; });
      return Exprs{emitCombine(carry, vectorTotal)};
    };
    return VectorLoop{start, end, lanes, lanes}.emit({identity}, emitVector)[0];
  }

  /// Scans with vectors along the scan axis.
  void emitHorizontalScan() const {
    Expr length = buffer.extents[scanAxis];
    int64_t segmentLength = kMaxF32Additions * lanes;
    Type f64 = emitter.getF64Type();
    emitLoopsExcept(emitter, buffer.extents, scanAxis, [&](const Exprs &indices) {
      StridedRow row = StridedRow::fromView(buffer, indices, scanAxis);
      if (!isF32Sum() || length.getStaticUpperBound() <= segmentLength) {
        emitSegment(row, emitter.emitIndex(0), length, /*base=*/{});
        return;
      }
      auto emitIteration = [&](Expr start, const Exprs &iterArgs) {
        Expr total = iterArgs[0];
        Expr base = total.cast<arith::TruncFOp>(buffer.getElementType()).broadcast(lanes);
        Expr segmentTotal = emitSegment(row, start, min(start + segmentLength, length), base);
        return Exprs{total + segmentTotal.extractLane(0).cast<arith::ExtFOp>(f64)};
      };
      emitter.emitFor(0, length, segmentLength, {emitter.materialize(-0.0, f64)}, emitIteration);
    });
  }
};
} // namespace

void tile::emitScan(const CpuSubtarget &subtarget, Combiner combiner, const View &buffer,
                    int64_t axis) {
  assert((combiner == Combiner::Add || combiner == Combiner::Mul) && "unsupported scan combiner");
  ScanEmitter scan{buffer.offset.getEmitter(), combiner, buffer, axis, subtarget.vectorLanes};
  if (int64_t vectorAxis = findLongContiguousAxis(buffer); vectorAxis >= 0 && vectorAxis != axis)
    scan.emitVerticalScan(vectorAxis);
  else
    scan.emitHorizontalScan();
}
