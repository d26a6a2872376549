#include "Conversion/TileToTileGPU/MatmulToMma.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

static constexpr int64_t kRowAxis = 0, kColumnAxis = 1;
/// A warp holds every fragment as 8 rows of 4 lanes. An 8x8 matrix of `ldmatrix` has the same form.
static constexpr int64_t kFragmentRowCount = 8, kLanesPerFragmentRow = 4;
/// The most 8x8 matrices that one `ldmatrix` loads.
static constexpr size_t kMaxMatricesPerLoad = 4;

LogicalResult simt::verifyMmaOperands(MatmulOp op) {
  auto emitMmaError = [&] { return op.emitOpError("with algorithm 'mma' requires "); };
  for (TileType type : {op.getLhs().getType(), op.getRhs().getType(), op.getType()})
    if (type.getShape().size() != 2 || ShapedType::isDynamicShape(type.getShape()))
      return emitMmaError() << "statically shaped rank-2 tiles, but has " << type;

  Type lhsType = getElementTypeOrSelf(op.getLhs()), rhsType = getElementTypeOrSelf(op.getRhs());
  Type accumulatorType = op.getType().getElementType();
  bool isFloatMma = (lhsType.isF16() || lhsType.isBF16()) && accumulatorType.isF32();
  bool isIntegerMma = lhsType.isInteger(8) && accumulatorType.isInteger(32);
  if (lhsType != rhsType || !(isFloatMma || isIntegerMma))
    return emitMmaError() << "two f16 or two bf16 operands with an f32 result, or two i8 operands "
                          << "with an i32 result, but has " << lhsType << ", " << rhsType << " and "
                          << accumulatorType;
  return success();
}

LinearLayout simt::computeMmaLayout(MatmulOp op, int64_t threadCount) {
  ArrayRef<int64_t> maxShape = op.getType().getShape();
  std::array paddedShape{std::max(maxShape[kRowAxis], kMmaM),
                         std::max(maxShape[kColumnAxis], kMmaN)};

  // The repetition bits count the instructions per warp along each axis. Each warp bit replaces
  // one.
  int64_t rowRepetitionBits = countIndexBits(paddedShape[kRowAxis]) - countIndexBits(kMmaM);
  int64_t columnRepetitionBits = countIndexBits(paddedShape[kColumnAxis]) - countIndexBits(kMmaN);
  int64_t warpBits = countIndexBits(threadCount / kLaneCount), rowWarpBits = 0;
  for (int64_t bit = 0; bit < warpBits && rowRepetitionBits + columnRepetitionBits > 0; ++bit) {
    // An instruction is twice as tall as it is wide, so this compares extents in elements.
    bool isAtLeastAsTallAsWide = rowRepetitionBits + 1 >= columnRepetitionBits;
    if (rowRepetitionBits > 0 && (op.getChained() || isAtLeastAsTallAsWide)) {
      --rowRepetitionBits;
      ++rowWarpBits;
    } else {
      --columnRepetitionBits;
    }
  }

  LinearLayout layout{.rank = 2};
  BasisAllocator allocator(paddedShape);
  // One accumulator fragment: N0 | N1 N2 M0 M1 M2 | M3.
  allocator.assignBits(layout.registerBasis, 1, kColumnAxis);
  allocator.assignBits(layout.threadBasis, countIndexBits(kLanesPerFragmentRow), kColumnAxis);
  allocator.assignBits(layout.threadBasis, countIndexBits(kFragmentRowCount), kRowAxis);
  allocator.assignBits(layout.registerBasis, 1, kRowAxis);
  // The repetitions within a warp, and then the warps.
  allocator.assignBits(layout.registerBasis, rowRepetitionBits, kRowAxis);
  allocator.assignBits(layout.registerBasis, columnRepetitionBits, kColumnAxis);
  allocator.assignBits(layout.threadBasis, rowWarpBits, kRowAxis);
  allocator.assignBitsOrReplicate(layout.threadBasis, warpBits - rowWarpBits, kColumnAxis);
  return layout;
}

/// Appends the basis vectors along `axis` with the offsets `begin, 2 * begin, ...` below `end`.
static void appendBasisRange(Basis &basis, int64_t axis, int64_t begin, int64_t end) {
  for (int64_t offset = begin; offset < end; offset *= 2)
    basis.push_back({axis, offset});
}

namespace {
/// The A or B operand of a matmul, packed into 32-bit words. Words in swizzled shared memory are
/// loaded with `ldmatrix` at their first use, which keeps their live ranges short.
class MmaOperand {
public:
  /// `reductionAxis` is the axis of K in `tile`: `kColumnAxis` for A, and `kRowAxis` for B.
  MmaOperand(TileStorageMap &tiles, Value tile, int64_t reductionAxis,
             const LinearLayout &resultLayout)
      : emitter(tiles.emitter), reductionAxis(reductionAxis), outerAxis(1 - reductionAxis),
        elementType(getElementTypeOrSelf(tile)),
        elementsPerWord(kRegisterBytes / getStorageBytes(elementType)),
        wordsPerFragment(reductionAxis == kColumnAxis ? 4 : 2) {
    buildLayout(resultLayout, getSwizzledShape(cast<TileType>(tile.getType()))[reductionAxis]);
    words.resize(layout.getRegisterCount() / elementsPerWord);
    RegisterTile registerTile(emitter, layout, tiles.getExtents(tile));
    if (std::optional<Exprs> elements = tiles.tryConvertInRegisters(tile, layout)) {
      // Registers that are out of bounds have arbitrary values, which along K would reach the
      // result.
      for (auto [registerIndex, element] : llvm::enumerate(*elements))
        if (Expr isInBounds = registerTile.emitInBoundsMask(registerIndex, reductionAxis))
          element = select(isInBounds, element, 0);
      packWords(*elements);
      return;
    }
    std::optional<MemoryTile> swizzled = tiles.tryMaterializeSwizzled(tile);
    memory = swizzled ? *swizzled : tiles.materializeInMemory(tile);
    isTransposed = memory.findContiguousAxis() != reductionAxis;
    // `ldmatrix` can transpose only 16-bit elements.
    if (swizzled && (!isTransposed || elementType.getIntOrFloatBitWidth() == 16))
      emitLdmatrixOffsets();
    else
      packWords(memory.load(registerTile, elementType));
  }

  /// These return the number of instructions per warp along M or N, and along K.
  int64_t getOuterRepetitions() const { return outerRepetitions; }
  int64_t getReductionRepetitions() const {
    return std::ssize(words) / (wordsPerFragment * outerRepetitions);
  }

  /// Emits the fragment of the instruction with these repetition indices.
  Value emitFragment(int64_t outerIndex, int64_t reductionIndex) {
    int64_t firstWord = (reductionIndex * outerRepetitions + outerIndex) * wordsPerFragment;
    Expr fragment = emitter.materialize(0, getWordArrayType(wordsPerFragment));
    for (int64_t index : llvm::seq(wordsPerFragment))
      fragment =
          emitter.createFolded<vector::InsertOp>(getOrLoadWord(firstWord + index), fragment, index);
    return fragment;
  }

private:
  VectorType getWordArrayType(int64_t wordCount) const {
    return VectorType::get({wordCount, elementsPerWord}, elementType);
  }

  /// From lowest to highest, the register bits index the elements of a word, the words of a
  /// fragment, the repetitions along the outer axis, and the repetitions along K up to `paddedK`.
  void buildLayout(const LinearLayout &resultLayout, int64_t paddedK) {
    int64_t fragmentRowLength = kLanesPerFragmentRow * elementsPerWord;
    appendBasisRange(layout.registerBasis, reductionAxis, 1, elementsPerWord);
    if (outerAxis == kRowAxis)
      layout.registerBasis.push_back({outerAxis, kFragmentRowCount});
    layout.registerBasis.push_back({reductionAxis, fragmentRowLength});
    for (BasisVector vector :
         llvm::drop_begin(resultLayout.registerBasis, countIndexBits(kMmaAccumulatorCount))) {
      if (vector.axis != outerAxis)
        continue;
      layout.registerBasis.push_back(vector);
      outerRepetitions *= 2;
    }
    appendBasisRange(layout.registerBasis, reductionAxis, 2 * fragmentRowLength, paddedK);

    appendBasisRange(layout.threadBasis, reductionAxis, elementsPerWord, fragmentRowLength);
    appendBasisRange(layout.threadBasis, outerAxis, 1, kFragmentRowCount);
    for (BasisVector vector : resultLayout.getWarpBasis())
      layout.threadBasis.push_back(vector.axis == outerAxis ? vector : BasisVector());
  }

  void packWords(ArrayRef<Expr> elements) {
    auto wordType = VectorType::get(elementsPerWord, elementType);
    for (auto [index, word] : llvm::enumerate(words))
      word = emitter.createFolded<vector::FromElementsOp>(
          wordType, toValues(elements.slice(index * elementsPerWord, elementsPerWord)));
  }

  /// Emits the calling lane's row offset for each `ldmatrix`. Lanes `8 * i` to `8 * i + 7` supply
  /// the eight 16-byte rows of matrix `i`, from which every lane receives its word `i`.
  void emitLdmatrixOffsets() {
    ArrayRef<BasisVector> wordBasis =
        ArrayRef(layout.registerBasis).drop_front(countIndexBits(elementsPerWord));
    size_t matrixBits = std::min<size_t>(wordBasis.size(), countIndexBits(kMaxMatricesPerLoad));
    LinearLayout rowLayout{.rank = 2, .registerBasis = Basis(wordBasis.drop_front(matrixBits))};
    appendBasisRange(rowLayout.threadBasis, isTransposed ? reductionAxis : outerAxis, 1,
                     kFragmentRowCount);
    llvm::append_range(rowLayout.threadBasis, wordBasis.take_front(matrixBits));
    rowLayout.threadBasis.resize(kLaneBits);
    llvm::append_range(rowLayout.threadBasis, layout.getWarpBasis());
    memory.emitAccessMarker(AccessKind::Read);
    ldmatrixOffsets = memory.emitOffsets(RegisterTile(emitter, rowLayout));
  }

  Expr getOrLoadWord(int64_t wordIndex) {
    if (words[wordIndex])
      return words[wordIndex];
    assert(!ldmatrixOffsets.empty() && "only ldmatrix operands are loaded lazily");
    int64_t wordsPerLoad = std::ssize(words) / std::ssize(ldmatrixOffsets);
    int64_t loadIndex = wordIndex / wordsPerLoad;
    Value matrices = nvgpu::LdMatrixOp::create(
        emitter, getWordArrayType(wordsPerLoad), memory.view.buffer,
        ValueRange{ldmatrixOffsets[loadIndex]}, emitter.getBoolAttr(isTransposed),
        emitter.getI32IntegerAttr(wordsPerLoad));
    for (int64_t index : llvm::seq(wordsPerLoad))
      words[loadIndex * wordsPerLoad + index] =
          emitter.createFolded<vector::ExtractOp>(matrices, index);
    return words[wordIndex];
  }

  Emitter &emitter;
  int64_t reductionAxis, outerAxis;
  Type elementType;
  int64_t elementsPerWord, wordsPerFragment;
  int64_t outerRepetitions = 1;
  LinearLayout layout{.rank = 2};
  MemoryTile memory;
  bool isTransposed = false;
  Exprs ldmatrixOffsets;
  /// An entry is null until it is loaded.
  Exprs words;
};
} // namespace

Exprs simt::emitMmaMatmul(TileStorageMap &tiles, MatmulOp op, const LinearLayout &resultLayout,
                          const Exprs &accumulators) {
  assert(resultLayout.coversShape(op.getType().getShape()) && "the result must be in registers");
  Emitter &emitter = tiles.emitter;
  MmaOperand lhs(tiles, op.getLhs(), kColumnAxis, resultLayout);
  MmaOperand rhs(tiles, op.getRhs(), kRowAxis, resultLayout);
  assert(lhs.getReductionRepetitions() == rhs.getReductionRepetitions() &&
         "the operands must be padded to the same K");

  // The fragments are ordered with M varying fastest, like the register bits of `resultLayout`.
  Exprs fragments;
  for (size_t base = 0; base < accumulators.size(); base += kMmaAccumulatorCount)
    fragments.push_back(
        packMmaAccumulators(ArrayRef(accumulators).slice(base, kMmaAccumulatorCount)));

  std::array instructionShape{kMmaM, kMmaN,
                              kMmaKBytes / getStorageBytes(getElementTypeOrSelf(op.getLhs()))};
  for (int64_t reductionIndex : llvm::seq(lhs.getReductionRepetitions())) {
    for (auto [index, fragment] : llvm::enumerate(fragments)) {
      Value a = lhs.emitFragment(index % lhs.getOuterRepetitions(), reductionIndex);
      Value b = rhs.emitFragment(index / lhs.getOuterRepetitions(), reductionIndex);
      auto mma = nvgpu::MmaSyncOp::create(emitter, a, b, fragment, ArrayRef(instructionShape));
      if (op.getUnsignedLhs())
        mma->setAttr(kMmaUnsignedLhsAttr, emitter.getUnitAttr());
      if (op.getUnsignedRhs())
        mma->setAttr(kMmaUnsignedRhsAttr, emitter.getUnitAttr());
      fragment = emitter(Value(mma));
    }
  }

  Exprs results;
  for (Expr fragment : fragments)
    results.append(unpackMmaAccumulators(fragment));
  return results;
}
