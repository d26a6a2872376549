#include "Dialect/TileCPU/Vectorize/Reductions.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Dialect/TileCPU/Vectorize/OperandStaging.h"
#include "Dialect/TileCPU/Vectorize/ReductionPlan.h"
#include "Dialect/TileCPU/Vectorize/RowVectorizer.h"

#include <deque>

using namespace tile;

/// The terms that each lane of an f32 accumulator receives before it is added to an f64 total. This
/// bounds the relative error by about 1e-5, and makes the cost of the conversion negligible.
static constexpr int64_t kTermsPerBlock = 128;
/// The rows that a vertical reduction reads concurrently when each is a separate stream in memory.
/// Hardware prefetchers track only a few streams.
static constexpr int64_t kMaxConcurrentRows = 8;

namespace {
/// Emits the loops of one reduction. A *row* runs along the vector axis. Unroll-and-jam reduces
/// several outputs together, so the methods take `rowStarts`: the loop indices for each of them.
class ReductionEmitter {
public:
  ReductionEmitter(const LoopNest &nest, const ReductionPlan &plan, Expr identity)
      : emitter(nest.getEmitter()), nest(nest), plan(plan), identity(identity) {}

  void emit() {
    SmallVector<int64_t> innerAxes = nest.reductionAxes;
    innerAxes.push_back(plan.vectorAxis);
    for (UnrollAndJam loop : plan.unrolledLoops)
      innerAxes.push_back(loop.axis);
    emitLoopsExcept(emitter, nest.extents, innerAxes, [&](const Exprs &indices) {
      emitUnrolledLoops({indices}, plan.unrolledLoops);
    });
  }

private:
  /// Emits `loops`, each of which multiplies `rowStarts` by its unroll factor. Instead of a
  /// remainder loop, indices past the end are clamped, and recompute the last output.
  void emitUnrolledLoops(ArrayRef<Exprs> rowStarts, ArrayRef<UnrollAndJam> loops) {
    if (loops.empty())
      return plan.isHorizontal ? emitHorizontalReduction(rowStarts)
                               : emitVerticalReduction(rowStarts);
    auto [axis, factor] = loops.front();
    Expr extent = nest.extents[axis];
    emitter.emitFor(0, extent, factor, [&](Expr index) {
      SmallVector<Exprs> unrolledStarts;
      for (Exprs indices : rowStarts) {
        for (int64_t offset : llvm::seq(factor)) {
          indices[axis] = offset ? min(index + offset, extent - 1) : index;
          unrolledStarts.push_back(indices);
        }
      }
      emitUnrolledLoops(unrolledStarts, loops.drop_front());
    });
  }

  /// Combines `term` into `accumulator`, with a fused multiply-add if it is a sum of products.
  Expr emitAccumulate(Expr accumulator, Expr term) {
    auto multiply = Value(term).getDefiningOp<arith::MulFOp>();
    if (multiply && isa<arith::AddFOp>(nest.combiner))
      return fma(emitter(multiply.getLhs()), emitter(multiply.getRhs()), accumulator);
    return nest.emitCombiner(accumulator, term);
  }

  /// Returns the type in which blocks are combined: f64 for a floating-point sum that may have more
  /// than `blockLength` terms, and the element type otherwise.
  Type getTotalType(int64_t blockLength) {
    double maxTermCount = 1;
    for (int64_t axis : nest.reductionAxes)
      maxTermCount *= static_cast<double>(nest.getMaxExtent(axis));
    bool isLongSum =
        isa<arith::AddFOp>(nest.combiner) && maxTermCount > static_cast<double>(blockLength);
    return isLongSum ? emitter.getF64Type() : identity.getElementType();
  }

  /// Splits `vector` into `groupCount` equal groups, and reduces each to `resultLanes` lanes by
  /// repeatedly combining its two halves.
  Expr emitTreeReduction(Expr vector, int64_t groupCount, int64_t resultLanes) {
    assert(llvm::isPowerOf2_64(vector.getLaneCount() / groupCount) &&
           "the group size must be a power of two");
    for (int64_t half = vector.getLaneCount() / groupCount / 2; half >= resultLanes; half /= 2) {
      auto extractHalves = [&](int64_t halfIndex) {
        return vector.shuffle(groupCount * half, [&](int64_t lane) {
          return (lane / half * 2 + halfIndex) * half + lane % half;
        });
      };
      Expr lowHalves = extractHalves(0), highHalves = extractHalves(1);
      vector = nest.emitCombiner(lowHalves, highHalves);
    }
    return vector;
  }

  //===--------------------------------------------------------------------===//
  // Horizontal reductions: each output combines all lanes of its rows.
  //===--------------------------------------------------------------------===//

  void emitHorizontalReduction(ArrayRef<Exprs> rowStarts) {
    int64_t outputCount = std::ssize(rowStarts);
    int64_t blockLength = plan.unmaskedLanes * kTermsPerBlock;
    Expr totals = identity.cast<arith::ExtFOp>(getTotalType(blockLength)).broadcast(outputCount);
    auto outerAxes = llvm::filter_to_vector(nest.reductionAxes,
                                            [&](int64_t axis) { return axis != plan.vectorAxis; });
    totals = emitHorizontalLoops(llvm::to_vector(rowStarts), outerAxes, blockLength, totals);
    Expr results = totals.cast<arith::TruncFOp>(identity.getElementType());

    const View &output = nest.reductionOutput->view;
    if (plan.unrolledLoops.empty() ||
        !output.strides[plan.unrolledLoops.back().axis].isConstant(1)) {
      for (auto [lane, indices] : llvm::enumerate(rowStarts))
        output.store(results.extractLane(lane), output.emitOffset(indices));
      return;
    }
    // The outputs of the innermost unrolled loop are adjacent, and are stored as one vector.
    auto [axis, factor] = plan.unrolledLoops.back();
    for (int64_t lane = 0; lane < outputCount; lane += factor) {
      const Exprs &indices = rowStarts[lane];
      StridedRow row = StridedRow::fromView(output, indices, axis);
      Expr vector = results.slice(lane, factor);
      Expr mask = emitPrefixMask(nest.extents[axis] - indices[axis], factor);
      row.store(vector, {emitter.emitIndex(0), factor, mask});
    }
  }

  /// Emits the reduction loops `outerAxes` around a loop over the blocks of a row. Returns
  /// `totals`, which has one lane per output, with all terms combined into it.
  Expr emitHorizontalLoops(SmallVector<Exprs> rowStarts, ArrayRef<int64_t> outerAxes,
                           int64_t blockLength, Expr totals) {
    if (outerAxes.empty()) {
      Expr rowLength = nest.extents[plan.vectorAxis];
      bool isSingleBlock = rowLength.getStaticUpperBound() <= blockLength;
      auto emitBlock = [&](Expr start, const Exprs &iterArgs) {
        Expr end = isSingleBlock ? rowLength : min(rowLength, start + blockLength);
        Expr partial = emitHorizontalBlock(rowStarts, start, end);
        return Exprs{
            nest.emitCombiner(iterArgs[0], partial.cast<arith::ExtFOp>(totals.getElementType()))};
      };
      return emitter.emitFor(0, rowLength, blockLength, {totals}, emitBlock)[0];
    }
    int64_t axis = outerAxes.front();
    auto emitIteration = [&](Expr index, const Exprs &iterArgs) {
      for (Exprs &indices : rowStarts)
        indices[axis] = index;
      return Exprs{
          emitHorizontalLoops(rowStarts, outerAxes.drop_front(), blockLength, iterArgs[0])};
    };
    return emitter.emitFor(0, nest.extents[axis], 1, {totals}, emitIteration)[0];
  }

  /// Reduces the elements [`start`, `end`) of each row. Returns a vector with one lane per row.
  Expr emitHorizontalBlock(ArrayRef<Exprs> rowStarts, Expr start, Expr end) {
    std::deque<RowVectorizer> rows;
    for (const Exprs &indices : rowStarts)
      rows.emplace_back(emitter, nest, indices, plan.vectorAxis);
    // One accumulator per row. If unmasked iterations use longer vectors, they have one more.
    Exprs accumulators(rows.size(), identity.broadcast(plan.lanes));
    bool hasWideAccumulator = plan.unmaskedLanes != plan.lanes;
    assert((!hasWideAccumulator || rows.size() == 1) && "unrolled rows must not use wide vectors");
    if (hasWideAccumulator)
      accumulators.push_back(identity.broadcast(plan.unmaskedLanes));

    VectorLoop loop = rows[0].createVectorLoop(start, end, plan.lanes, plan.unmaskedLanes);
    accumulators = loop.emit(accumulators, [&](const VectorSlice &slice, Exprs iterArgs) {
      for (auto [index, row] : llvm::enumerate(rows)) {
        Expr &accumulator = slice.lanes == plan.lanes ? iterArgs[index] : iterArgs.back();
        Expr updated =
            emitAccumulate(accumulator, row.emitSlice(slice, /*isInterior=*/!slice.mask));
        accumulator = slice.mask ? select(slice.mask, updated, accumulator) : updated;
      }
      return iterArgs;
    });
    if (hasWideAccumulator)
      accumulators = {
          nest.emitCombiner(accumulators[0], emitTreeReduction(accumulators[1], 1, plan.lanes))};
    return emitTreeReduction(concatenateVectors(accumulators), std::ssize(rows), 1);
  }

  //===--------------------------------------------------------------------===//
  // Vertical reductions: each lane is one output, and whole rows are combined.
  //===--------------------------------------------------------------------===//

  /// Reduces a block of rows at a time in registers, and combines the blocks in a row of totals.
  void emitVerticalReduction(ArrayRef<Exprs> rowStarts) {
    Expr rowCount = nest.extents[nest.reductionAxes.back()];
    Expr rowLength = nest.extents[plan.vectorAxis], zero = emitter.emitIndex(0);
    VectorLoop copyLoop{zero, rowLength, plan.lanes, plan.lanes};
    VectorLoop reduceLoop{zero, rowLength, plan.lanes, plan.unmaskedLanes};
    auto outputRows = llvm::map_to_vector(rowStarts, [&](const Exprs &indices) {
      return StridedRow::fromView(nest.reductionOutput->view, indices, plan.vectorAxis);
    });

    // Reused inputs stay in the cache, and rows of one vector form a single stream. Neither needs
    // the limit on concurrent rows. The second case is tested again at run time.
    bool isPrefetcherBound =
        !nest.areAllInputsReused() && rowLength.getStaticUpperBound() > plan.unmaskedLanes;
    int64_t rowsPerBlock = isPrefetcherBound ? kMaxConcurrentRows : kTermsPerBlock;
    if (nest.reductionAxes.size() == 1 && rowCount.getStaticUpperBound() <= rowsPerBlock)
      return reduceLoop.emit([&](const VectorSlice &slice) {
        Exprs results = emitVerticalBlock(rowStarts, zero, rowCount, slice);
        for (auto [outputRow, result] : llvm::zip_equal(outputRows, results))
          outputRow.store(result, slice);
      });
    Expr blockHeight =
        select(rowLength <= plan.unmaskedLanes, emitter.emitIndex(kTermsPerBlock), rowsPerBlock);

    Type totalType = getTotalType(kTermsPerBlock);
    auto totalRows = llvm::map_to_vector(rowStarts, [&](const Exprs &) {
      return StridedRow::fromView(allocateTileBuffer(emitter, totalType, {rowLength}), {}, 0);
    });
    copyLoop.emit([&](const VectorSlice &slice) {
      for (const StridedRow &totalRow : totalRows)
        totalRow.store(identity.cast<arith::ExtFOp>(totalType), slice);
    });
    emitOuterReductionLoops(rowStarts, [&](ArrayRef<Exprs> innerStarts) {
      emitter.emitFor(0, rowCount, blockHeight, [&](Expr firstRow) {
        reduceLoop.emit([&](const VectorSlice &slice) {
          Expr endRow = min(rowCount, firstRow + blockHeight);
          Exprs partials = emitVerticalBlock(innerStarts, firstRow, endRow, slice);
          for (auto [totalRow, partial] : llvm::zip_equal(totalRows, partials)) {
            Expr total = totalRow.load(slice);
            totalRow.store(nest.emitCombiner(total, partial.cast<arith::ExtFOp>(totalType)), slice);
          }
        });
      });
    });
    copyLoop.emit([&](const VectorSlice &slice) {
      for (auto [outputRow, totalRow] : llvm::zip_equal(outputRows, totalRows))
        outputRow.store(totalRow.load(slice).cast<arith::TruncFOp>(identity.getElementType()),
                        slice);
    });
  }

  /// Emits all reduction loops except the innermost, and calls `emitBody` with a copy of
  /// `rowStarts` that contains their indices.
  void emitOuterReductionLoops(ArrayRef<Exprs> rowStarts,
                               function_ref<void(ArrayRef<Exprs>)> emitBody) {
    Exprs tripCounts(nest.extents.size(), emitter.emitIndex(1));
    for (int64_t axis : ArrayRef(nest.reductionAxes).drop_back())
      tripCounts[axis] = nest.extents[axis];
    emitter.emitLoopNest(tripCounts, [&](const Exprs &outerIndices) {
      auto innerStarts = llvm::to_vector(rowStarts);
      for (Exprs &indices : innerStarts)
        for (int64_t axis : nest.reductionAxes)
          indices[axis] = outerIndices[axis];
      emitBody(innerStarts);
    });
  }

  /// Reduces `slice` of the rows [`firstRow`, `endRow`) of the innermost reduction loop. Returns
  /// one vector for each of `rowStarts`.
  Exprs emitVerticalBlock(ArrayRef<Exprs> rowStarts, Expr firstRow, Expr endRow,
                          const VectorSlice &slice) {
    int64_t axis = nest.reductionAxes.back();
    // Each output has `unrollFactor` consecutive accumulators, for as many consecutive rows.
    auto emitRowLoop = [&](Expr lower, Expr upper, int64_t unrollFactor, const Exprs &initArgs) {
      return emitter.emitFor(lower, upper, unrollFactor, initArgs, [&](Expr row, Exprs iterArgs) {
        for (auto [index, accumulator] : llvm::enumerate(iterArgs)) {
          Exprs indices = rowStarts[index / unrollFactor];
          indices[axis] = row + index % unrollFactor;
          RowVectorizer vectorizer(emitter, nest, indices, plan.vectorAxis);
          accumulator =
              emitAccumulate(accumulator, vectorizer.emitSlice(slice, /*isInterior=*/false));
        }
        return iterArgs;
      });
    };
    Expr identities = identity.broadcast(slice.lanes);
    bool isLatencyBound = !plan.isComputeBound && plan.unrolledLoops.empty() &&
                          nest.outputs.empty() && nest.getMaxExtent(axis) > kMaxUnvectorizedExtent;
    if (!isLatencyBound)
      return emitRowLoop(firstRow, endRow, 1, Exprs(rowStarts.size(), identities));

    // A wide slice is several accumulators already, and needs less unrolling.
    int64_t unrollFactor = slice.lanes == plan.lanes ? kAccumulatorCount : kAccumulatorCount / 2;
    Expr unrolledEnd = endRow - (endRow - firstRow) % unrollFactor;
    Exprs accumulators =
        emitRowLoop(firstRow, unrolledEnd, unrollFactor, Exprs(unrollFactor, identities));
    Expr partial = emitTreeReduction(concatenateVectors(accumulators), 1, slice.lanes);
    return emitRowLoop(unrolledEnd, endRow, 1, {partial});
  }

  Emitter &emitter;
  const LoopNest &nest;
  const ReductionPlan &plan;
  Expr identity;
};
} // namespace

void tile::vectorizeReduction(const CpuSubtarget &subtarget, LoopNest nest, Expr identity) {
  assert(nest.reductionOutput && identity && "expected a reduction and its identity element");
  nest.collapseAxes();
  int64_t vectorAxis = chooseVectorAxis(nest);
  stageInputs(subtarget, nest, vectorAxis);
  ReductionPlan plan = planReduction(subtarget, nest, vectorAxis);
  ReductionEmitter(nest, plan, identity).emit();
}
