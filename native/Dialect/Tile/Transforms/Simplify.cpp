// Applies the algebraic identities that the language permits.
//
//   %z = tile.splat %zero
//   %p = tile.matmul %a, %b
//   %q = tile.elementwise add %p, %z      =>      %r = tile.matmul %a, %b init %x
//   %r = tile.elementwise add %x, %q

#include "Dialect/Tile/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_SIMPLIFY
#include "tablegen/Tile/Passes.h.inc"
} // namespace tile

using namespace tile;

static bool isOneSplat(Value tile) {
  auto splat = tile.getDefiningOp<SplatOp>();
  return splat &&
         (matchPattern(splat.getValue(), m_OneFloat()) || matchPattern(splat.getValue(), m_One()));
}

/// Returns the `Op` that defines `value` if `user` is its only user and is in the same block.
template <typename Op> static Op getSingleUseProducer(Value value, Operation *user) {
  auto op = value.getDefiningOp<Op>();
  return op && value.hasOneUse() && op->getBlock() == user->getBlock() ? op : Op();
}

/// `x + zeros()` and `x * ones()` => `x`.
static LogicalResult removeIdentityOperand(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getKind() != ElementwiseKind::Add && op.getKind() != ElementwiseKind::Mul)
    return rewriter.notifyMatchFailure(op, "not an addition or a multiplication");
  auto *isIdentity = op.getKind() == ElementwiseKind::Add ? isZeroSplat : isOneSplat;
  for (unsigned index : {0, 1}) {
    Value other = op.getOperand(1 - index);
    if (isIdentity(op.getOperand(index)) && other.getType() == op.getType()) {
      rewriter.replaceOp(op, other);
      return success();
    }
  }
  return rewriter.notifyMatchFailure(op, "no operand is a splat of the identity");
}

/// `f(splat(x), splat(y))` => `splat(f(x, y))`.
static LogicalResult scalarizeSplatOperands(ElementwiseOp op, PatternRewriter &rewriter) {
  auto scalars = llvm::map_to_vector(op.getInputs(), [](Value input) {
    auto splat = input.getDefiningOp<SplatOp>();
    return splat ? splat.getValue() : input;
  });
  if (!isTile(op) || llvm::any_of(scalars, isTile))
    return rewriter.notifyMatchFailure(op, "not a function of splats");
  Value scalar = ElementwiseOp::create(rewriter, op.getLoc(), getElementTypeOrSelf(op.getType()),
                                       op.getKind(), scalars, op.getIsUnsigned());
  rewriter.replaceOpWithNewOp<SplatOp>(op, op.getType(), scalar, getTileExtents(op));
  return success();
}

/// `broadcast(splat(x))` => `splat(x)`.
static LogicalResult foldBroadcastOfSplat(BroadcastOp op, PatternRewriter &rewriter) {
  auto splat = op.getSource().getDefiningOp<SplatOp>();
  if (!splat)
    return rewriter.notifyMatchFailure(op, "the source is not a splat");
  rewriter.replaceOpWithNewOp<SplatOp>(op, op.getType(), splat.getValue(), op.getExtents());
  return success();
}

/// Returns true if `op` is `floor_div(iota, 2^n)`, an index for which gathers have a fast lowering.
static bool isFloorDividedIota(ElementwiseOp op) {
  if (op.getKind() != ElementwiseKind::FloorDiv || !op.getOperand(0).getDefiningOp<IotaOp>())
    return false;
  std::optional<int64_t> divisor = getConstantIntValue(op.getOperand(1));
  return divisor > 0 && llvm::isPowerOf2_64(*divisor);
}

/// Returns true if `op` only adds or drops axes of length 1.
static bool isUnitAxisBroadcast(BroadcastOp op) {
  auto sourceAxes = llvm::make_filter_range(op.getAxes(), [](int64_t axis) { return axis >= 0; });
  return !op.hasRepeatedElements() && llvm::is_sorted(sourceAxes);
}

/// `broadcast(f(x))` => `f(broadcast(x))`, so that `f` can be fused with the users of the
/// broadcast. This applies if it adds no work, or if it exposes a floor-divided index to a gather.
static LogicalResult moveBroadcastAboveElementwise(BroadcastOp op, PatternRewriter &rewriter) {
  auto producer = op.getSource().getDefiningOp<ElementwiseOp>();
  if (!producer)
    return rewriter.notifyMatchFailure(op, "the source is not elementwise");
  bool isFree = getSingleUseProducer<ElementwiseOp>(op.getSource(), op) && isUnitAxisBroadcast(op);
  if (!isFree && !isFloorDividedIota(producer))
    return rewriter.notifyMatchFailure(op, "the producer would be repeated or transposed");
  auto inputs = llvm::map_to_vector(producer.getInputs(), [&](Value input) -> Value {
    if (!isTile(input))
      return input;
    auto type = TileType::get(op.getType().getShape(), getElementTypeOrSelf(input));
    return BroadcastOp::create(rewriter, op.getLoc(), type, input, op.getAxes(), op.getExtents());
  });
  rewriter.replaceOp(op,
                     ElementwiseOp::create(rewriter, producer.getLoc(), op.getType(),
                                           producer.getKind(), inputs, producer.getIsUnsigned()));
  return success();
}

/// `x + matmul(a, b)` => `matmul(a, b, init = x)`. If the matmul's `init` is another matmul, `x` is
/// added to that, so that repeated application moves it to the start of the chain.
static LogicalResult foldAddendIntoMatmul(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getKind() != ElementwiseKind::Add)
    return rewriter.notifyMatchFailure(op, "not an addition");
  for (unsigned index : {1, 0}) {
    auto matmul = getSingleUseProducer<MatmulOp>(op.getOperand(index), op);
    if (!matmul || matmul.getFusedEpilogue())
      continue;
    Value addend = op.getOperand(1 - index);
    // A broadcast, such as a bias, is cheaper to add in the epilogue than to copy.
    if (addend.getType() != matmul.getType() || addend.getDefiningOp<BroadcastOp>())
      continue;
    if (Value init = matmul.getInit()) {
      if (!getSingleUseProducer<MatmulOp>(init, op))
        continue;
      addend = ElementwiseOp::create(rewriter, op.getLoc(), op.getType(), ElementwiseKind::Add,
                                     ValueRange{addend, init});
    }
    auto replacement = cast<MatmulOp>(rewriter.clone(*matmul));
    replacement.getInitMutable().assign(addend);
    rewriter.replaceOp(op, replacement);
    return success();
  }
  return rewriter.notifyMatchFailure(op,
                                     "no operand is a single-use matmul that can absorb the other");
}

/// `matmul(a, b, init = zeros())` => `matmul(a, b)`.
static LogicalResult removeZeroInit(MatmulOp op, PatternRewriter &rewriter) {
  if (!op.getInit() || !isZeroSplat(op.getInit()))
    return rewriter.notifyMatchFailure(op, "'init' is not a splat of zero");
  rewriter.modifyOpInPlace(op, [&] { op.getInitMutable().clear(); });
  return success();
}

namespace {
/// An operand that is a single-use sum reduction, optionally followed by a single-use broadcast.
struct SumOperand {
  ReduceOp sum;
  BroadcastOp broadcast;
};
} // namespace

static std::optional<SumOperand> matchSumOperand(Value operand, Operation *user) {
  auto broadcast = getSingleUseProducer<BroadcastOp>(operand, user);
  auto sum = getSingleUseProducer<ReduceOp>(broadcast ? broadcast.getSource() : operand, user);
  if (!sum || sum.getCombiner() != Combiner::Add)
    return std::nullopt;
  return SumOperand{sum, broadcast};
}

static bool haveSameShapes(SumOperand lhs, SumOperand rhs) {
  Value lhsSource = lhs.sum.getSource(), rhsSource = rhs.sum.getSource();
  if (lhs.sum.getAxes() != rhs.sum.getAxes() || lhsSource.getType() != rhsSource.getType() ||
      getTileExtents(lhsSource) != getTileExtents(rhsSource))
    return false;
  if (!lhs.broadcast || !rhs.broadcast)
    return !lhs.broadcast && !rhs.broadcast;
  return lhs.broadcast.getAxes() == rhs.broadcast.getAxes();
}

/// `sum(x) + sum(y)` => `sum(x + y)`, so that the computations of `x` and `y` can be fused.
static LogicalResult mergeSums(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getKind() != ElementwiseKind::Add)
    return rewriter.notifyMatchFailure(op, "not an addition");
  std::optional<SumOperand> lhs = matchSumOperand(op.getOperand(0), op);
  std::optional<SumOperand> rhs = matchSumOperand(op.getOperand(1), op);
  if (!lhs || !rhs || !haveSameShapes(*lhs, *rhs))
    return rewriter.notifyMatchFailure(op, "the operands are not sums of the same shape");
  Value lhsSource = lhs->sum.getSource();
  Value terms =
      ElementwiseOp::create(rewriter, op.getLoc(), lhsSource.getType(), ElementwiseKind::Add,
                            ValueRange{lhsSource, rhs->sum.getSource()});
  IRMapping mapping;
  mapping.map(lhsSource, terms);
  Operation *sum = rewriter.clone(*lhs->sum, mapping);
  rewriter.replaceOp(op, lhs->broadcast ? rewriter.clone(*lhs->broadcast, mapping) : sum);
  return success();
}

/// `a * b + c` => `fma(a, b, c)`, and likewise for a subtraction. This is decided here and never by
/// LLVM, so that a value is rounded the same way wherever later passes recompute it, and in both
/// the masked and the unmasked iterations of a loop.
static LogicalResult contractMultiplyAdd(ElementwiseOp op, PatternRewriter &rewriter) {
  bool isSubtraction = op.getKind() == ElementwiseKind::Sub;
  if ((!isSubtraction && op.getKind() != ElementwiseKind::Add) ||
      !isa<FloatType>(getElementTypeOrSelf(op.getType())))
    return rewriter.notifyMatchFailure(op, "not a float addition or subtraction");
  for (unsigned index : {0, 1}) {
    auto product = getSingleUseProducer<ElementwiseOp>(op.getOperand(index), op);
    if (!product || product.getKind() != ElementwiseKind::Mul || product.getType() != op.getType())
      continue;
    Value factor = product.getOperand(0), addend = op.getOperand(1 - index);
    if (isSubtraction) {
      Value &subtracted = index == 0 ? addend : factor;
      subtracted = ElementwiseOp::create(rewriter, op.getLoc(), subtracted.getType(),
                                         ElementwiseKind::Neg, subtracted);
    }
    rewriter.replaceOpWithNewOp<ElementwiseOp>(op, op.getType(), ElementwiseKind::Fma,
                                               ValueRange{factor, product.getOperand(1), addend});
    return success();
  }
  return rewriter.notifyMatchFailure(op, "no operand is a single-use multiplication");
}

namespace {
struct Simplify : tile::impl::SimplifyBase<Simplify> {
  void runOnOperation() override {
    RewritePatternSet identities(&getContext()), contraction(&getContext());
    identities.add(removeIdentityOperand)
        .add(scalarizeSplatOperands)
        .add(foldBroadcastOfSplat)
        .add(moveBroadcastAboveElementwise)
        .add(foldAddendIntoMatmul)
        .add(mergeSums)
        .add(removeZeroInit);
    // Contraction runs afterwards, because an fma hides its addition from the other patterns.
    contraction.add(contractMultiplyAdd);
    auto config = GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    if (failed(applyPatternsGreedily(getOperation(), std::move(identities), config)) ||
        failed(applyPatternsGreedily(getOperation(), std::move(contraction), config)))
      signalPassFailure();
  }
};
} // namespace
