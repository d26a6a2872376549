// Rewrites each matmul into the form that its `algorithm` requires. A skinny matmul has too little
// operand reuse to repay packing. As a reduction, it reads each operand once, in place, and fuses
// with the ops that compute its operands.
//
//   %p = tile.matmul %row, %b          =>   %products = tile.elementwise mul (%row), %b
//          algorithm axpy_reduction         %p = tile.reduce add %products axes [0]

#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_REWRITESKINNYMATMUL
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Replaces the right operand of `op`, a widening conversion or a broadcast of one, with the
/// unconverted value. The matmul then widens it as it reads it.
static LogicalResult fuseRhsConversion(MatmulOp op) {
  auto broadcast = op.getRhs().getDefiningOp<BroadcastOp>();
  Value converted = broadcast ? broadcast.getSource() : op.getRhs();
  auto conversion = converted.getDefiningOp<ElementwiseOp>();
  Type accumulatorType = op.getType().getElementType();
  if (!conversion || conversion.getKind() != ElementwiseKind::Convert ||
      getElementTypeOrSelf(converted) != accumulatorType)
    return op.emitOpError("has fuse_rhs_conversion, but its rhs is not a conversion to ")
           << accumulatorType;
  Value source = conversion.getOperand(0);
  if (broadcast) {
    OpBuilder builder(op);
    auto type = TileType::get(getShape(broadcast), getElementTypeOrSelf(source));
    source = BroadcastOp::create(builder, broadcast.getLoc(), type, source, broadcast.getAxes(),
                                 broadcast.getExtents());
  }
  op.getRhsMutable().assign(source);
  op.setUnsignedRhs(conversion.getIsUnsigned());
  op.setFuseRhsConversion(false);
  return success();
}

namespace {
/// An axis of the iteration space of a matmul.
struct MatmulAxis {
  int64_t maxExtent;
  Value extent;
  /// The corresponding axis of each value, or -1 if the value does not vary along it.
  int64_t lhsAxis, rhsAxis, resultAxis;
};
} // namespace

/// Returns the batch axes and M, followed by N and K if `isKInnermost` is true and else by K and N.
/// An M or N of 1 is omitted, so that the ops that compute a matrix operand keep their shape.
static SmallVector<MatmulAxis> getIterationSpace(MatmulOp op, bool isKInnermost) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  SmallVector<Value> extents = getTileExtents(op);
  int64_t rowAxis = std::ssize(shape) - 2, columnAxis = rowAxis + 1;
  MatmulAxis k{getShape(op.getLhs()).back(), getTileExtents(op.getLhs()).back(), columnAxis,
               rowAxis, -1};
  SmallVector<MatmulAxis> axes;
  for (int64_t axis : llvm::seq(rowAxis))
    axes.push_back({shape[axis], extents[axis], axis, axis, axis});
  if (shape[rowAxis] != 1)
    axes.push_back({shape[rowAxis], extents[rowAxis], rowAxis, -1, rowAxis});
  if (!isKInnermost)
    axes.push_back(k);
  if (shape[columnAxis] != 1)
    axes.push_back({shape[columnAxis], extents[columnAxis], -1, columnAxis, columnAxis});
  if (isKInnermost)
    axes.push_back(k);
  return axes;
}

/// Rewrites `op` as a sum of elementwise products: as dot products if `isKInnermost` is true, and
/// otherwise as a sum of scaled rows of the right operand.
static void rewriteAsReduction(MatmulOp op, bool isKInnermost) {
  emitPassedRemark(op, "MatmulAsReduction")
      << "skinny matmul rewritten as a reduction (no operand reuse); memory-bound";
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Type accumulatorType = op.getType().getElementType();
  SmallVector<MatmulAxis> axes = getIterationSpace(op, isKInnermost);
  auto project = [&](auto member) {
    return llvm::map_to_vector(axes, [&](const MatmulAxis &axis) { return axis.*member; });
  };
  SmallVector<int64_t> shape = project(&MatmulAxis::maxExtent);
  auto productsType = TileType::get(shape, accumulatorType);

  auto expandOperand = [&](Value operand, ArrayRef<int64_t> operandAxes, bool isUnsigned) -> Value {
    Type elementType = getElementTypeOrSelf(operand);
    Value expanded = BroadcastOp::create(builder, TileType::get(shape, elementType), operand,
                                         operandAxes, project(&MatmulAxis::extent));
    if (elementType == accumulatorType)
      return expanded;
    return ElementwiseOp::create(builder, productsType, ElementwiseKind::Convert, expanded,
                                 isUnsigned);
  };
  Value lhs = expandOperand(op.getLhs(), project(&MatmulAxis::lhsAxis), op.getUnsignedLhs());
  Value rhs = expandOperand(op.getRhs(), project(&MatmulAxis::rhsAxis), op.getUnsignedRhs());
  Value products =
      ElementwiseOp::create(builder, productsType, ElementwiseKind::Mul, ValueRange{lhs, rhs});

  // `sumAxes` maps each axis of the result to an axis of the sum, or to -1 if it was omitted.
  SmallVector<int64_t> reducedAxes, sumShape, sumAxes(op.getType().getShape().size(), -1);
  for (auto [index, axis] : llvm::enumerate(axes)) {
    if (axis.resultAxis < 0) {
      reducedAxes.push_back(static_cast<int64_t>(index));
      continue;
    }
    sumAxes[axis.resultAxis] = std::ssize(sumShape);
    sumShape.push_back(axis.maxExtent);
  }
  Value sum = ReduceOp::create(builder, getTileOrScalarType(sumShape, accumulatorType),
                               Combiner::Add, products, reducedAxes);
  if (isTile(sum))
    sum = BroadcastOp::create(builder, op.getType(), sum, sumAxes, getTileExtents(op));
  else
    sum = SplatOp::create(builder, op.getType(), sum, getTileExtents(op));
  op.replaceAllUsesWith(sum);
  op.erase();
}

/// Rewrites `a @ b` as `transpose(transpose(b) @ transpose(a))`, which packs the small `a` and
/// reads the large `b` in place, along K.
static void transposeMatmul(MatmulOp op) {
  emitPassedRemark(op, "TransposedMatmul")
      << "matmul transposed, to pack the small left operand and read the right operand in place";
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto swapLastTwo = [](auto items) {
    std::swap(items.back(), items[items.size() - 2]);
    return items;
  };
  auto getTransposedType = [&](Value tile) {
    return TileType::get(swapLastTwo(llvm::to_vector(getShape(tile))), getElementTypeOrSelf(tile));
  };
  auto emitTranspose = [&](Value tile) -> Value {
    auto axes = swapLastTwo(llvm::to_vector(llvm::seq(std::ssize(getShape(tile)))));
    return BroadcastOp::create(builder, getTransposedType(tile), tile, axes,
                               swapLastTwo(getTileExtents(tile)));
  };
  Value lhs = emitTranspose(op.getRhs()), rhs = emitTranspose(op.getLhs());
  auto transposed = cast<MatmulOp>(builder.clone(*op));
  transposed->setOperands({lhs, rhs});
  transposed.setUnsignedLhs(op.getUnsignedRhs());
  transposed.setUnsignedRhs(op.getUnsignedLhs());
  transposed.setAlgorithm(MatmulAlgorithm::Microkernel);
  transposed.getResult().setType(getTransposedType(op));
  op.replaceAllUsesWith(emitTranspose(transposed));
  op.erase();
}

static LogicalResult applyAlgorithm(MatmulOp op) {
  if (op.getFuseRhsConversion() && failed(fuseRhsConversion(op)))
    return failure();
  MatmulAlgorithm algorithm = op.getAlgorithm().value_or(MatmulAlgorithm::Microkernel);
  if (algorithm == MatmulAlgorithm::Microkernel)
    return success();
  auto emitAlgorithmError = [&] {
    return op.emitOpError("with algorithm ") << stringifyMatmulAlgorithm(algorithm);
  };
  if (op.getInit() || op.getFusedEpilogue() || op.getMergeKLoops() || op.getPrepackedRhs())
    return emitAlgorithmError() << " cannot have init, an epilogue, merge_k_loops or prepacked_rhs";
  switch (algorithm) {
  case MatmulAlgorithm::DotReduction:
  case MatmulAlgorithm::AxpyReduction:
    rewriteAsReduction(op, /*isKInnermost=*/algorithm == MatmulAlgorithm::DotReduction);
    return success();
  case MatmulAlgorithm::TransposedMicrokernel:
    transposeMatmul(op);
    return success();
  default:
    return emitAlgorithmError() << " cannot be lowered for a CPU";
  }
}

namespace {
struct RewriteSkinnyMatmul : tile::impl::RewriteSkinnyMatmulBase<RewriteSkinnyMatmul> {
  void runOnOperation() override {
    WalkResult result =
        getOperation().walk([](MatmulOp op) -> WalkResult { return applyAlgorithm(op); });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
