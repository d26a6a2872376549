// Hoists the padding of gathers out of accumulation loops. The box that a gather reads in all
// iterations is copied once, with its padding, and the loop reads that copy without bounds tests.
//
//   scf.for %tap {                               linalg.generic outs(%box) {
//     linalg.generic {                             tile.gather %x[...] padding_mode edge
//       tile.gather %x[%i + %tap]          =>    }
//           padding_mode edge {hoist_padding}    scf.for %tap {
//   } }                                            linalg.generic { tile.gather %box[%i + %tap] }
//                                                }
//
// The scheduler sets `hoist_padding` where the copy is profitable and its size is bounded. This
// pass checks that the box can be computed. The purpose is to enable
// tile-interchange-accumulation-loops, so it hoists all marked gathers of a loop, or none.

#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Bufferize/GenericBuilder.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"
#include "Dialect/TileCPU/Vectorize/AccumulationLoops.h"
#include "Dialect/TileCPU/Vectorize/AffineIndex.h"

namespace tile {
#define GEN_PASS_DEF_HOISTPADDING
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// The largest ratio of the elements in a box to those that are read, due to strided indices.
static constexpr int64_t kMaxBoxSparsity = 16;
/// Gathers share a buffer if their constant offsets fit a box of this many elements, which covers
/// an unrolled 16 x 16 filter.
static constexpr int64_t kMaxSharedBoxElements = 256;

/// Returns the loops around `op`, from the innermost one to `outermostLoop`.
static SmallVector<scf::ForOp> collectLoopsUpTo(Operation *op, scf::ForOp outermostLoop) {
  assert(outermostLoop->isProperAncestor(op) && "the loop must contain the op");
  SmallVector<scf::ForOp> loops{op->getParentOfType<scf::ForOp>()};
  while (loops.back() != outermostLoop)
    loops.push_back(loops.back()->getParentOfType<scf::ForOp>());
  return loops;
}

/// Returns true if the indices `ranges` visit a large enough fraction of their bounding box in the
/// iterations of `loop`.
static bool isBoxDense(ArrayRef<AffineIndexRange> ranges, scf::ForOp loop) {
  DenseSet<std::pair<uint64_t, Value>> seenVariables;
  int64_t sparsity = 1;
  for (const AffineIndexRange &range : ranges) {
    int64_t maxStride = 1;
    for (const AffineTerm &term : range.terms) {
      if (!term.genericAxis && loop.isDefinedOutsideOfLoop(term.value))
        continue;
      // A variable that occurs in two dimensions visits only a diagonal.
      if (!seenVariables.insert({term.genericAxis.value_or(0), term.value}).second)
        return false;
      maxStride = std::max(maxStride, std::abs(term.coefficient));
    }
    sparsity *= maxStride;
  }
  return sparsity <= kMaxBoxSparsity;
}

namespace {
/// The box of a tensor, extended by its padding, that one or more gathers read in a loop.
class PaddedInputTile {
public:
  /// Returns the box that `gather` reads in `loop`. Fails unless the gather is unmasked, has dense
  /// affine indices, and is in loops whose lengths have call-invariant bounds.
  static std::optional<PaddedInputTile> match(GatherOp gather, scf::ForOp loop) {
    auto isInvariant = [&](Value value) { return !value || loop.isDefinedOutsideOfLoop(value); };
    if (gather.getMask() || !isInvariant(gather.getSource()) || !isInvariant(gather.getPad()))
      return std::nullopt;
    PaddedInputTile box(gather, loop);
    for (Value index : gather.getIndices()) {
      std::optional<AffineIndexRange> range = AffineIndexRange::decompose(index, loop);
      if (!range)
        return std::nullopt;
      box.ranges.push_back(*range);
    }
    Emitter emitter(loop);
    auto isBoundedLoop = [&](scf::ForOp enclosing) {
      return isOneInteger(enclosing.getStep()) && isInvariant(enclosing.getLowerBound()) &&
             isInvariant(enclosing.getUpperBound()) &&
             emitCallInvariantBound(emitLoopLength(emitter, enclosing));
    };
    if (!isBoxDense(box.ranges, loop) || !llvm::all_of(box.enclosingLoops, isBoundedLoop))
      return std::nullopt;
    return box;
  }

  /// Extends the box to cover `other` as well, if the two pad the same tensor in the same way and
  /// differ only by small constant offsets. Returns true on success.
  bool tryMerge(const PaddedInputTile &other) {
    GatherOp gather = gathers.front(), otherGather = other.gathers.front();
    if (gather.getSource() != otherGather.getSource() || gather.getPad() != otherGather.getPad() ||
        gather.getPaddingMode() != otherGather.getPaddingMode() ||
        enclosingLoops != other.enclosingLoops)
      return false;
    SmallVector<AffineIndexRange> mergedRanges = ranges;
    double offsetCount = 1;
    for (auto [range, otherRange] : llvm::zip_equal(mergedRanges, other.ranges)) {
      range.minConstant = std::min(range.minConstant, otherRange.minConstant);
      range.maxConstant = std::max(range.maxConstant, otherRange.maxConstant);
      offsetCount *= static_cast<double>(range.maxConstant - range.minConstant + 1);
      if (range.terms != otherRange.terms || offsetCount > kMaxSharedBoxElements)
        return false;
    }
    ranges = std::move(mergedRanges);
    llvm::append_range(gathers, other.gathers);
    return true;
  }

  /// Copies the box to a buffer before the loop, and makes the gathers read that buffer.
  /// `genericExtents` are the extents of the linalg.generic ops that contain them.
  void hoist(ValueRange genericExtents) {
    emitPassedRemark(gathers.front(), "HoistedPadding")
        << "padding hoisted out of the loop: the padded input is copied to a buffer once";
    scf::ForOp loop = enclosingLoops.back();
    Emitter emitter(loop);
    Exprs starts, sizes;
    for (const AffineIndexRange &range : ranges) {
      auto [start, size] = range.emitStartAndSize(emitter, loop, genericExtents);
      starts.push_back(start);
      sizes.push_back(size);
    }
    Value buffer = allocateTileBuffer(emitter, gathers.front().getType(), sizes).toMemRef();

    // The copy may fail a check, so it must run only if the original gathers would.
    Expr isExecuted = emitter.materialize(1, emitter.getI1Type());
    for (Value extent : genericExtents)
      isExecuted = isExecuted & (emitter(extent) > 0);
    for (scf::ForOp enclosing : enclosingLoops)
      isExecuted = isExecuted & (emitLoopLength(emitter, enclosing) > 0);
    emitter.emitIf(isExecuted, [&] { emitPaddedCopy(emitter, buffer, starts, sizes); });

    for (GatherOp gather : gathers) {
      emitter.setInsertionPoint(gather);
      for (auto [index, start] : llvm::zip_equal(gather.getIndicesMutable(), starts))
        index.set(emitter(index.get()) + (-start).cast<arith::IndexCastOp>(emitter.getI64Type()));
      gather.getSourceMutable().assign(buffer);
      gather.getPadMutable().clear();
      gather.removePaddingModeAttr();
      gather.removeCheckIdAttr();
      gather.setHoistPadding(false);
    }
  }

private:
  PaddedInputTile(GatherOp gather, scf::ForOp loop)
      : gathers{gather}, enclosingLoops(collectLoopsUpTo(gather, loop)) {}

  /// Emits a linalg.generic that gathers the box of `sizes` elements at `starts` into `buffer`.
  void emitPaddedCopy(Emitter &emitter, Value buffer, const Exprs &starts, const Exprs &sizes) {
    GenericBuilder generic(emitter, sizes);
    GatherOp copy;
    {
      OpBuilder::InsertionGuard guard(emitter);
      emitter.restoreInsertionPoint(generic.getBodyBuilder().saveInsertionPoint());
      SmallVector<Value> indices;
      for (auto [dim, start] : llvm::enumerate(starts)) {
        Expr index = start + emitter.createFolded<linalg::IndexOp>(dim);
        indices.push_back(index.cast<arith::IndexCastOp>(emitter.getI64Type()));
      }
      copy = cast<GatherOp>(emitter.clone(*gathers.front()));
      copy.getIndicesMutable().assign(indices);
      copy.setHoistPadding(false);
    }
    generic.finish(copy, buffer);
  }

  SmallVector<GatherOp> gathers;
  /// The loops around the gathers, from the innermost one to the accumulation loop.
  SmallVector<scf::ForOp> enclosingLoops;
  /// The indices of each dimension of the tensor.
  SmallVector<AffineIndexRange> ranges;
};
} // namespace

static void hoistPaddingFromLoop(AccumulationLoop &accumulation) {
  SmallVector<PaddedInputTile, 2> boxes;
  for (GatherOp gather : accumulation.gathers) {
    if (!gather.getHoistPadding())
      continue;
    std::optional<PaddedInputTile> box = PaddedInputTile::match(gather, accumulation.loop);
    if (!box)
      return;
    if (llvm::none_of(boxes, [&](PaddedInputTile &existing) { return existing.tryMerge(*box); }))
      boxes.push_back(*box);
  }
  for (PaddedInputTile &box : boxes)
    box.hoist(accumulation.extents);
}

namespace {
struct HoistPadding : tile::impl::HoistPaddingBase<HoistPadding> {
  void runOnOperation() override {
    auto interruptIfMarked = [](GatherOp gather) {
      return gather.getHoistPadding() ? WalkResult::interrupt() : WalkResult::advance();
    };
    if (getOperation().walk(interruptIfMarked).wasInterrupted())
      forEachAccumulationLoop(getOperation(), hoistPaddingFromLoop);
  }
};
} // namespace
