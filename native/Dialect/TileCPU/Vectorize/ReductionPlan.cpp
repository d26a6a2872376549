#include "Dialect/TileCPU/Vectorize/ReductionPlan.h"
#include "Dialect/Tile/IR/Tile.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Support/SizeThresholds.h"

using namespace tile;

/// Returns the factor by which `kAccumulatorCount` accumulators can be multiplied and still fit the
/// registers that a matmul's register tile would occupy: 4 with 32 vector registers, and 2 with 16.
static int64_t getSecondUnrollFactor(const CpuSubtarget &subtarget) {
  constexpr int64_t kLargeFactor = 4, kSmallFactor = 2;
  int64_t registerCount = subtarget.registerTileRows * subtarget.registerTileVectors;
  return registerCount > kLargeFactor * kAccumulatorCount ? kLargeFactor : kSmallFactor;
}

/// Unroll-and-jam has two benefits. It shares the loads of an input among the outputs that reuse
/// it, and it shares the shuffles of a horizontal reduction among short rows.
static SmallVector<UnrollAndJam, 2> chooseUnrolledLoops(const CpuSubtarget &subtarget,
                                                        const LoopNest &nest,
                                                        const ReductionPlan &plan) {
  auto createUnroll = [&](int64_t axis, int64_t factor) {
    return UnrollAndJam{axis, nest.getMaxExtent(axis) == 2 ? 2 : factor};
  };
  auto isShortLoop = [&](int64_t axis) {
    return nest.getMaxExtent(axis) <= kMaxUnvectorizedExtent;
  };
  auto parallelAxes = llvm::filter_to_vector(llvm::seq(nest.getRank()), [&](int64_t axis) {
    return axis != plan.vectorAxis && nest.getMaxExtent(axis) > 1 && !nest.isReductionAxis(axis);
  });
  // The parallel loops in which some vector load is invariant.
  auto reuseAxes = llvm::filter_to_vector(parallelAxes, [&](int64_t axis) {
    return llvm::any_of(nest.inputs, [&](const LoopNest::Input &input) {
      return input.view.strides[axis].isConstant(0) &&
             !input.view.strides[plan.vectorAxis].isConstant(0);
    });
  });

  if (!plan.isHorizontal) {
    if (reuseAxes.empty() || plan.isComputeBound || !nest.areAllInputsReused())
      return {};
    return {createUnroll(reuseAxes.back(), getSecondUnrollFactor(subtarget))};
  }

  // Two loops with reuse form a register tile, as in a matmul.
  if (reuseAxes.size() > 1 && !plan.isComputeBound) {
    UnrollAndJam outer = createUnroll(reuseAxes[reuseAxes.size() - 2], kAccumulatorCount);
    UnrollAndJam inner = createUnroll(reuseAxes.back(), getSecondUnrollFactor(subtarget));
    // A skinny loop goes inside, so that the other loop's operand is read from memory only once.
    if (!isShortLoop(outer.axis) && nest.getMaxExtent(outer.axis) <= kMaxSkinnyM)
      std::swap(outer, inner);
    return {outer, inner};
  }
  if (int64_t *axis = llvm::find_if(reuseAxes, isShortLoop); axis != reuseAxes.end())
    return {createUnroll(*axis, kAccumulatorCount)};

  int64_t rowLength = nest.getMaxExtent(plan.vectorAxis);
  if (parallelAxes.empty() || rowLength > kMaxShortRowLength)
    return {};
  // The shuffles dominate the cost of the shortest rows, so those fill a whole vector with results.
  bool isShuffleBound = !plan.isComputeBound && rowLength <= kMaxSkinnyM &&
                        nest.getMaxExtent(parallelAxes.back()) > kMaxShortRowLength;
  return {createUnroll(parallelAxes.back(),
                       isShuffleBound ? subtarget.vectorLanes : kAccumulatorCount)};
}

ReductionPlan tile::planReduction(const CpuSubtarget &subtarget, const LoopNest &nest,
                                  int64_t vectorAxis) {
  // A vector of 64-bit elements occupies two registers, and so is two accumulators already.
  bool is64Bit = nest.reductionOutput->result.getType().getIntOrFloatBitWidth() == 64;
  int64_t lanes = chooseLaneCount(subtarget, nest, vectorAxis);
  ReductionPlan plan{
      .vectorAxis = vectorAxis,
      .lanes = lanes,
      .unmaskedLanes = lanes,
      .isHorizontal = nest.isReductionAxis(vectorAxis),
      .isComputeBound = is64Bit || estimateCost(*nest.body) > kComputeBoundCost,
  };
  // The last iteration of an unrolled loop may be repeated, so the body must not store.
  if (nest.outputs.empty() && nest.body->getOps<GatherOp>().empty() && subtarget.vectorLanes > 1)
    plan.unrolledLoops = chooseUnrolledLoops(subtarget, nest, plan);

  // A vector of several registers provides the independent accumulators, unless unrolling does.
  bool useAllAccumulators =
      !plan.isComputeBound || (!is64Bit && shouldInterleave(subtarget, nest, vectorAxis));
  int64_t wideLanes = lanes * (useAllAccumulators ? kAccumulatorCount : kAccumulatorCount / 2);
  bool hasUnrolledAccumulators = plan.isHorizontal && !plan.unrolledLoops.empty();
  if (!hasUnrolledAccumulators && nest.getMaxExtent(vectorAxis) >= wideLanes)
    plan.unmaskedLanes = wideLanes;
  return plan;
}
