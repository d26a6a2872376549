#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Dialect/Tile/Utils/Contiguity.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

#include <ranges>

using namespace tile;

/// The instructions of a transcendental function's polynomial expansion. After
/// tile-lower-arithmetic, only such functions remain as `tile.elementwise`.
static constexpr int64_t kTranscendentalCost = 12;
/// The reciprocal throughput of a division or a square root, in simple instructions.
static constexpr int64_t kDivisionCost = 6;
/// Interleaving a body of more instructions than this spills registers.
static constexpr int64_t kMaxInterleavedCost = 4 * kComputeBoundCost;

/// The weight of an operand in the choice of the vector axis. A scatter is slower than a gather,
/// and the output of a reduction is accessed least often.
static constexpr int64_t kInputWeight = 2, kOutputWeight = 3, kReductionOutputWeight = 1;
/// The extent, in elements, assumed for every loop when the sizes of operands are compared. An
/// operand that spans one more loop therefore outweighs several smaller ones.
static constexpr int64_t kNominalExtent = 16;

int64_t tile::estimateCost(Block &body) {
  int64_t cost = 0;
  for (Operation &op : body)
    cost += isa<ElementwiseOp>(op)                 ? kTranscendentalCost
            : isa<arith::DivFOp, math::SqrtOp>(op) ? kDivisionCost
                                                   : 1;
  return cost;
}

/// Returns the innermost loop whose `linalg.index` is a term of the sum `index`, or -1.
static int64_t findIndexingLoop(Value index) {
  if (auto loopIndex = index.getDefiningOp<linalg::IndexOp>())
    return static_cast<int64_t>(loopIndex.getDim());
  Operation *op = index.getDefiningOp();
  if (!isa_and_present<arith::IndexCastOp, arith::AddIOp>(op) ||
      !isa<linalg::GenericOp>(op->getParentOp()))
    return -1;
  return std::max(findIndexingLoop(op->getOperands().front()),
                  findIndexingLoop(op->getOperands().back()));
}

/// Returns, for each loop, the weighted size of the operands that are contiguous along it.
static SmallVector<int64_t> computeContiguityScores(const LoopNest &nest) {
  auto estimateSize = [&](function_ref<bool(int64_t)> isIndexedByLoop) {
    int64_t size = 1;
    for (int64_t axis : llvm::seq(nest.getRank()))
      if (isIndexedByLoop(axis) && nest.getMaxExtent(axis) > 1)
        size *= kNominalExtent;
    return size;
  };
  SmallVector<int64_t> scores(nest.getRank());
  auto addOperand = [&](const View &view, int64_t weight) {
    if (int64_t axis = findLongContiguousAxis(view); axis >= 0)
      scores[axis] +=
          weight * estimateSize([&](int64_t loop) { return !view.strides[loop].isConstant(0); });
  };
  for (const LoopNest::Input &input : nest.inputs)
    addOperand(input.view, kInputWeight);
  for (const LoopNest::Output &output : nest.outputs)
    addOperand(output.view, kOutputWeight);
  if (nest.reductionOutput)
    addOperand(nest.reductionOutput->view, kReductionOutputWeight);

  // A gather counts as an input that spans all loops.
  int64_t gatherScore = kInputWeight * estimateSize([](int64_t) { return true; });
  for (GatherOp gather : nest.body->getOps<GatherOp>()) {
    for (int64_t dim : llvm::seq(std::ssize(gather.getIndices()))) {
      if (!isContiguousDim(gather.getSource(), dim))
        continue;
      if (int64_t axis = findIndexingLoop(gather.getIndices()[dim]); axis >= 0)
        scores[axis] += gatherScore;
    }
  }
  return scores;
}

/// Returns true for many short reductions whose inputs are all reused, as in a matrix of pairwise
/// distances. Transposing the inputs once is cheaper than a horizontal reduction per output.
static bool isPairwiseReduction(const LoopNest &nest) {
  return nest.reductionAxes.size() == 1 &&
         nest.getMaxExtent(nest.reductionAxes[0]) <= kMaxShortRowLength && nest.outputs.empty() &&
         nest.body->getOps<GatherOp>().empty() && nest.areAllInputsReused();
}

int64_t tile::chooseVectorAxis(const LoopNest &nest) {
  if (isPairwiseReduction(nest))
    if (int64_t axis = findLongContiguousAxis(nest.reductionOutput->view); axis >= 0)
      return axis;
  // Short loops rank last, by extent. The innermost loop wins a tie.
  SmallVector<int64_t> scores = computeContiguityScores(nest);
  auto getPriority = [&](int64_t axis) {
    int64_t extentRank = isShortExtent(nest.extents[axis]) ? nest.getMaxExtent(axis) : INT64_MAX;
    return std::tuple(extentRank, scores[axis], axis);
  };
  return std::ranges::max(std::views::iota(int64_t(0), nest.getRank()), {}, getPriority);
}

int64_t tile::chooseLaneCount(const CpuSubtarget &subtarget, const LoopNest &nest, int64_t axis) {
  // `vectorLanes` counts f32 elements.
  constexpr int64_t kLaneBits = 32;
  int64_t maxBitWidth = CHAR_BIT;
  auto addTypes = [&](TypeRange types) {
    for (Type type : types)
      maxBitWidth =
          std::max<int64_t>(maxBitWidth, type.isIndex() ? IndexType::kInternalStorageBitWidth
                                                        : type.getIntOrFloatBitWidth());
  };
  addTypes(nest.body->getArgumentTypes());
  for (Operation &op : *nest.body)
    addTypes(op.getResultTypes());
  int64_t maxLanes = subtarget.vectorLanes == 1
                         ? 1
                         : subtarget.vectorLanes * kLaneBits / std::min(maxBitWidth, kLaneBits);
  return static_cast<int64_t>(
      llvm::PowerOf2Ceil(std::clamp<int64_t>(nest.getMaxExtent(axis), 1, maxLanes)));
}

bool tile::shouldInterleave(const CpuSubtarget &subtarget, const LoopNest &nest, int64_t axis) {
  int64_t cost = estimateCost(*nest.body);
  bool hasPaddedGather = llvm::any_of(nest.body->getOps<GatherOp>(),
                                      [](GatherOp op) { return op.getPaddingMode().has_value(); });
  return subtarget.hasFastMaskedAccess() && nest.getMaxExtent(axis) > kMaxShortRowLength &&
         cost > kComputeBoundCost && cost <= kMaxInterleavedCost && !hasPaddedGather &&
         nest.body->getOps<ScatterOp>().empty();
}
