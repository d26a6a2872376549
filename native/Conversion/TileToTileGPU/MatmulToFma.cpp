#include "Conversion/TileToTileGPU/MatmulToFma.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

/// Accumulator bytes per thread up to which the result stays in registers. A thread has 255
/// registers, and the operands and addresses need the other half.
static constexpr int64_t kMaxAccumulatorBytes = 128 * kRegisterBytes;

LinearLayout simt::computeFmaLayout(MatmulOp op, int64_t threadCount) {
  ArrayRef<int64_t> maxShape = op.getType().getShape();
  int64_t elementBytes = getStorageBytes(op.getType().getElementType());
  int64_t nAxis = std::ssize(maxShape) - 1, mAxis = nAxis - 1;
  SmallVector<int64_t> axisOrder{mAxis, nAxis};
  llvm::append_range(axisOrder, llvm::reverse(llvm::seq(mAxis)));

  LinearLayout layout{.rank = static_cast<unsigned>(maxShape.size())};
  BasisAllocator allocator(maxShape);
  int64_t threadBits = countIndexBits(threadCount);
  int64_t registerBits = allocator.getRemainingBits() - threadBits;
  // Each thread has whole vectors along N, and half of the thread bits split N.
  int64_t vectorBits = countIndexBits(kMaxAccessBytes / elementBytes);
  allocator.assignBits(layout.registerBasis, std::min(vectorBits, registerBits), nAxis);
  allocator.assignBits(layout.threadBasis, threadBits / 2, nAxis);
  allocator.assignBitsOrReplicate(layout.threadBasis, threadBits - std::ssize(layout.threadBasis),
                                  axisOrder);
  bool coverShape = registerBits <= countIndexBits(kMaxAccumulatorBytes / elementBytes);
  allocator.assignOuterRegisterBits(layout.registerBasis, coverShape, axisOrder);
  return layout;
}

namespace {
/// An operand in memory, from which each thread loads the elements that its accumulators use.
class FmaOperand {
public:
  FmaOperand(TileStorageMap &tiles, Value tile, int64_t reductionAxis, bool isUnsigned)
      : tiles(tiles), tile(tile), reductionAxis(reductionAxis), isUnsigned(isUnsigned),
        resultAxes(llvm::to_vector(llvm::seq<int64_t>(std::ssize(getShape(tile))))) {
    std::optional<MemoryTile> swizzled = tiles.tryMaterializeSwizzled(tile);
    memory = swizzled ? *swizzled : tiles.materializeInMemory(tile);
    resultAxes[reductionAxis] = -1;
  }

  /// Loads `sliceLength` consecutive K indices from `startK`, and converts them to
  /// `accumulatorType`.
  void loadSlice(const RegisterTile &resultTile, Expr startK, int64_t sliceLength,
                 Type accumulatorType) {
    RegisterTile projection = resultTile.project(resultAxes);
    elementsPerK = projection.getRegisterCount();
    LinearLayout layout = projection.layout;
    for (int64_t offset = 1; offset < sliceLength; offset *= 2)
      layout.registerBasis.push_back({reductionAxis, offset});
    Exprs origins = projection.origins;
    origins[reductionAxis] = startK;
    RegisterTile slice(tiles.emitter, layout, tiles.getExtents(tile), origins);
    elements = memory.load(slice, getElementTypeOrSelf(tile));
    for (Expr &element : elements)
      element = emitConversion(element, accumulatorType, isUnsigned);
  }

  /// Returns the element of the loaded slice at offset `k` that register `resultRegister` uses.
  Expr getElement(const LinearLayout &resultLayout, int64_t resultRegister, int64_t k) const {
    return elements[k * elementsPerK + resultLayout.projectRegister(resultAxes, resultRegister)];
  }

private:
  TileStorageMap &tiles;
  Value tile;
  int64_t reductionAxis;
  bool isUnsigned;
  MemoryTile memory;
  /// For each axis of the operand, the corresponding axis of the result, or -1 for K.
  SmallVector<int64_t> resultAxes;
  Exprs elements;
  int64_t elementsPerK = 0;
};
} // namespace

Exprs simt::emitFmaMatmul(TileStorageMap &tiles, MatmulOp op, const RegisterTile &resultTile,
                          const Exprs &accumulators) {
  getParentKernel(op)->setAttr(kNeedsRegistersAttr, tiles.emitter.getUnitAttr());
  int64_t lhsKAxis = resultTile.layout.rank - 1, rhsKAxis = lhsKAxis - 1;
  FmaOperand lhs(tiles, op.getLhs(), lhsKAxis, op.getUnsignedLhs());
  FmaOperand rhs(tiles, op.getRhs(), rhsKAxis, op.getUnsignedRhs());

  // K is unrolled so that an operand that is contiguous along K is loaded with vector accesses.
  Type accumulatorType = op.getType().getElementType();
  int64_t unrollFactor = kMaxAccessBytes / getStorageBytes(accumulatorType);
  if (int64_t maxK = getShape(op.getLhs())[lhsKAxis]; ShapedType::isStatic(maxK))
    unrollFactor = std::min(unrollFactor, int64_t{1} << countIndexBits(maxK));

  Expr extentK = tiles.getExtents(op.getLhs())[lhsKAxis];
  auto emitIteration = [&](Expr startK, Exprs iterArgs) {
    lhs.loadSlice(resultTile, startK, unrollFactor, accumulatorType);
    rhs.loadSlice(resultTile, startK, unrollFactor, accumulatorType);
    for (int64_t k : llvm::seq(unrollFactor))
      for (auto [registerIndex, accumulator] : llvm::enumerate(iterArgs))
        accumulator = fma(lhs.getElement(resultTile.layout, registerIndex, k),
                          rhs.getElement(resultTile.layout, registerIndex, k), accumulator);
    return iterArgs;
  };
  return tiles.emitter.emitFor(0, extentK, unrollFactor, accumulators, emitIteration);
}
