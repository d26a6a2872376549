// Fuses consecutive linalg.generic ops with the same iteration space, so that one's arithmetic
// overlaps the other's memory accesses. The last op of a fused sequence may be a reduction.
//
//   linalg.generic ins(%x) outs(%e) { exp }          linalg.fill outs(%total)
//   linalg.fill outs(%total)                    =>   linalg.generic ins(%x) outs(%e, %total) {
//   linalg.generic ins(%e) outs(%total) { add }        exp; add
//                                                    }

#include "Analysis/Bounds.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Support/SizeThresholds.h"

namespace tile {
#define GEN_PASS_DEF_FUSEGENERICOPS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// The maximum number of ops in a fused body. The live values of a larger one spill registers.
static constexpr size_t kMaxFusedBodyOps = 96;

static linalg::GenericOp getOwningGeneric(OpOperand &operand) {
  return cast<linalg::GenericOp>(operand.getOwner());
}

static AffineMap getIndexingMap(OpOperand &operand) {
  return getOwningGeneric(operand).getMatchingIndexingMap(&operand);
}

/// Returns true if two operands access the same element in every iteration.
static bool isSameAccess(OpOperand &lhs, OpOperand &rhs) {
  return lhs.get() == rhs.get() && getIndexingMap(lhs) == getIndexingMap(rhs);
}

/// Returns the output of `op` that is the same access as `operand`, or null.
static OpOperand *findMatchingOutput(linalg::GenericOp op, OpOperand &operand) {
  for (OpOperand &output : op.getOutputsMutable())
    if (isSameAccess(output, operand))
      return &output;
  return nullptr;
}

/// Returns true if the memrefs are subviews of one source, and in some dimension `prefix` covers
/// [0, n) and `suffix` starts at n. They are then disjoint.
static bool areAdjacentSubviews(Value prefix, Value suffix) {
  auto prefixOp = prefix.getDefiningOp<memref::SubViewOp>();
  auto suffixOp = suffix.getDefiningOp<memref::SubViewOp>();
  if (!prefixOp || !suffixOp || prefixOp.getSource() != suffixOp.getSource())
    return false;
  return llvm::any_of(llvm::seq(prefixOp.getSourceType().getRank()), [&](int64_t dim) {
    OpFoldResult prefixSize = prefixOp.getMixedSizes()[dim];
    if (auto dynamicSize = dyn_cast<Value>(prefixSize))
      prefixSize = stripUpperBounds(dynamicSize);
    return isOneInteger(prefixOp.getMixedStrides()[dim]) &&
           isOneInteger(suffixOp.getMixedStrides()[dim]) &&
           isZeroInteger(prefixOp.getMixedOffsets()[dim]) &&
           isEqualConstantIntOrValue(prefixSize, suffixOp.getMixedOffsets()[dim]);
  });
}

/// Returns true if `other` may access an element that `writer` writes in a different iteration.
static bool hasCrossIterationDependence(linalg::GenericOp writer, linalg::GenericOp other) {
  for (OpOperand &output : writer.getOutputsMutable()) {
    Value buffer = getUnderlyingBuffer(output.get());
    for (OpOperand &operand : other->getOpOperands())
      if (getUnderlyingBuffer(operand.get()) == buffer && !isSameAccess(output, operand) &&
          !areAdjacentSubviews(output.get(), operand.get()) &&
          !areAdjacentSubviews(operand.get(), output.get()))
        return true;
    for (GatherOp gather : other.getBody()->getOps<GatherOp>())
      if (getUnderlyingBuffer(gather.getSource()) == buffer)
        return true;
  }
  return false;
}

/// Returns true if `first` and the later op `second` can be fused, and that is profitable.
static bool shouldFuseGenericOps(linalg::GenericOp first, linalg::GenericOp second) {
  // An epilogue is fused into its matmul instead, and a scatter writes unknown elements.
  auto isFusible = [](linalg::GenericOp op) {
    return !op.getOutputs().empty() && !op->hasAttr(kEpilogueAttr) &&
           op.getBody()->getOps<ScatterOp>().empty();
  };
  size_t opCount =
      first.getBody()->getOperations().size() + second.getBody()->getOperations().size();
  if (!isFusible(first) || !isFusible(second) || first.getNumReductionLoops() ||
      first.getNumLoops() != second.getNumLoops() || opCount > kMaxFusedBodyOps ||
      hasCrossIterationDependence(first, second) || hasCrossIterationDependence(second, first))
    return false;
  Emitter emitter(second);
  LoopNest firstNest = LoopNest::fromGeneric(emitter, first);
  LoopNest secondNest = LoopNest::fromGeneric(emitter, second);
  // A short reduction gains more from unroll-and-jam, which requires that it has no other output.
  if (secondNest.reductionOutput &&
      secondNest.getMaxExtent(secondNest.reductionAxes.back()) <= kMaxShortRowLength)
    return false;
  return firstNest.hasExtents(toValues(secondNest.extents)) &&
         chooseVectorAxis(firstNest) == chooseVectorAxis(secondNest);
}

/// Replaces both ops by one at the position of `second`, and returns it.
static linalg::GenericOp fuseGenericOps(linalg::GenericOp first, linalg::GenericOp second) {
  // The fused op omits the inputs that `first` computes, and the outputs that `second` overwrites.
  SmallVector<OpOperand *> inputs = first.getDpsInputOperands(), outputs;
  for (OpOperand *input : second.getDpsInputOperands())
    if (!findMatchingOutput(first, *input))
      inputs.push_back(input);
  for (OpOperand &output : first.getOutputsMutable())
    if (!findMatchingOutput(second, output))
      outputs.push_back(&output);
  llvm::append_range(outputs, llvm::make_pointer_range(second.getOutputsMutable()));
  auto operands = llvm::to_vector(llvm::concat<OpOperand *>(inputs, outputs));

  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    IRMapping mapping;
    for (auto [operand, element] : llvm::zip_equal(operands, elements))
      mapping.map(getOwningGeneric(*operand).getMatchingBlockArgument(operand), element);
    auto getYieldedValue = [&](OpOperand *output) {
      return mapping.lookupOrDefault(
          getOwningGeneric(*output).getMatchingYieldValue(output)->get());
    };
    for (Operation &op : first.getBody()->without_terminator())
      builder.clone(op, mapping);
    for (OpOperand *input : second.getDpsInputOperands())
      if (OpOperand *output = findMatchingOutput(first, *input))
        mapping.map(second.getMatchingBlockArgument(input), getYieldedValue(output));
    for (Operation &op : second.getBody()->without_terminator())
      builder.clone(op, mapping);
    linalg::YieldOp::create(builder, loc, llvm::map_to_vector(outputs, getYieldedValue));
  };
  auto memrefs = llvm::map_to_vector(operands, [](OpOperand *operand) { return operand->get(); });
  auto indexingMaps =
      llvm::map_to_vector(operands, [](OpOperand *operand) { return getIndexingMap(*operand); });
  OpBuilder builder(second);
  auto fused = linalg::GenericOp::create(builder, second.getLoc(),
                                         ArrayRef(memrefs).take_front(inputs.size()),
                                         ArrayRef(memrefs).drop_front(inputs.size()), indexingMaps,
                                         second.getIteratorTypesArray(), buildBody);
  emitPassedRemark(fused, "FusedLoops") << "loop fused with the preceding loop";
  first.erase();
  second.erase();
  return fused;
}

/// Returns true if `generic` may be moved after the later op `op`.
static bool canSinkPast(linalg::GenericOp generic, Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return llvm::none_of(generic.getOutputs(), [&](Value output) {
      return getUnderlyingBuffer(output) == getUnderlyingBuffer(load.getMemRef());
    });
  // The fill that initializes a reduction writes a new buffer, which `generic` cannot access.
  if (auto fill = dyn_cast<linalg::FillOp>(op))
    return llvm::any_of(fill.output().getUsers(), [](Operation *user) {
      auto reduction = dyn_cast<linalg::GenericOp>(user);
      return reduction && reduction.getNumReductionLoops();
    });
  return isa<memref::AllocOp, CheckCancelledOp>(op) ||
         (!op->getNumRegions() && isMemoryEffectFree(op));
}

namespace {
struct FuseGenericOps : tile::impl::FuseGenericOpsBase<FuseGenericOps> {
  void runOnOperation() override {
    if (!isFusionEnabled(getOperation()))
      return;
    getOperation().walk([](Block *block) {
      // The last linalg.generic, if it can be moved down to the current op.
      linalg::GenericOp candidate;
      for (Operation &op : llvm::make_early_inc_range(*block)) {
        auto generic = dyn_cast<linalg::GenericOp>(op);
        if (generic && candidate && shouldFuseGenericOps(candidate, generic))
          candidate = fuseGenericOps(candidate, generic);
        else if (!candidate || !canSinkPast(candidate, &op))
          candidate = generic;
      }
    });
  }
};
} // namespace
