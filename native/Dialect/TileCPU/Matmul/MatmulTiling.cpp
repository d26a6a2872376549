#include "Dialect/TileCPU/Matmul/MatmulTiling.h"
#include "Support/SizeThresholds.h"

using namespace tile;

// The values are empirical, unless their comment derives them.

/// MR for a register tile with fewer vectors than usual. Each row of A takes an address register.
static constexpr int64_t kNarrowTileRows = 8;
/// MR for a skinny matmul with two vectors per row. It divides the common values of M: 4, 8 and 16.
static constexpr int64_t kSkinnyTileRows = 4;

/// With `RhsPacking::WholeBlock`: the bytes in a row of a micro-panel of A, so that it stays in L1.
static constexpr int64_t kLhsPanelRowBytes = 2048;
/// The same KC, in words, if B is prefetched: the next block must fit in L2 beside the current one.
static constexpr int64_t kPrefetchedBlockWords = 64;
/// With `RhsPacking::WholeBlock`: NC in elements, so that the packed block stays in L2.
static constexpr int64_t kPackedBlockColumns = 256;

/// Otherwise: the bounds on a micro-panel of B, in bytes and in rows, so that it stays in L1.
static constexpr int64_t kMaxRhsPanelBytes = 32 << 10;
static constexpr int64_t kMaxRhsPanelRows = 256;
/// KC if only the hardware prefetches B, which follows about this many rows as separate streams.
static constexpr int64_t kHardwarePrefetchedRows = 32;
/// NC in bytes: one page, at whose end the hardware prefetcher stops.
static constexpr int64_t kUnpackedBlockRowBytes = 4096;

/// A loop over K with more iterations than this hides the latency of prefetching C.
static constexpr int64_t kAccumulatorPrefetchIterations = 128;

/// Returns the register tile for a matmul whose M and N are at most `maxM` and `maxN`.
static RegisterTileShape selectRegisterTile(const CpuSubtarget &subtarget, int64_t maxM,
                                            int64_t maxN, int64_t laneCount) {
  RegisterTileShape shape{subtarget.registerTileRows, subtarget.registerTileVectors};
  int64_t maxAccumulators = shape.rowCount * shape.vectorCount;
  if (maxN <= laneCount * (shape.vectorCount - 1))
    shape = {kNarrowTileRows, llvm::divideCeilSigned(std::max<int64_t>(maxN, 1), laneCount)};
  else if (maxM <= kMaxSkinnyM && shape.vectorCount <= 2)
    shape.rowCount = kSkinnyTileRows;
  int64_t maxRows = std::min(shape.rowCount, maxAccumulators / shape.vectorCount);
  shape.rowCount = std::clamp<int64_t>(maxM, 1, maxRows);
  return shape;
}

static int64_t getWordBytes(const MatmulTiling &tiling) {
  return tiling.wordType.getIntOrFloatBitWidth() / 8;
}

/// Sets the instruction, the types and the register tile of `tiling`.
static void selectMicrokernel(const CpuSubtarget &subtarget, const BufferMatmul &matmul,
                              MatmulTiling &tiling) {
  int64_t maxM = matmul.getM().getStaticUpperBound(), maxN = matmul.getN().getStaticUpperBound();
  tiling.accumulatorType = matmul.accumulator.getElementType();
  // A dot-product instruction requires packing, which a skinny matmul otherwise avoids.
  if (maxM > kMaxSkinnyM || !matmul.rhs.strides[1].isConstant(1))
    tiling.dotInstruction =
        DotInstruction::find(subtarget, matmul.lhs.getElementType(), matmul.rhs.getElementType(),
                             matmul.isUnsignedRhs, tiling.accumulatorType);
  const std::optional<DotInstruction> &dot = tiling.dotInstruction;
  tiling.wordType = dot ? matmul.getEmitter().getI32Type() : tiling.accumulatorType;
  tiling.groupSize = dot ? dot->groupSize : 1;
  tiling.hasLhsBias = dot && dot->elementType.isInteger(8) && !matmul.isUnsignedLhs;

  int64_t vectorBytes = subtarget.vectorLanes * int64_t{sizeof(float)};
  tiling.laneCount = std::max<int64_t>(1, vectorBytes / getWordBytes(tiling));
  while (!dot && tiling.laneCount > kMaxUnvectorizedExtent && tiling.laneCount / 2 >= maxN)
    tiling.laneCount /= 2;
  tiling.registerTile = selectRegisterTile(subtarget, maxM, maxN, tiling.laneCount);
  tiling.nr = tiling.registerTile.vectorCount * tiling.laneCount;
}

/// `isNarrow` is true if B has contiguous rows that are shorter than the full register tile.
static RhsPacking selectRhsPacking(const BufferMatmul &matmul, const MatmulTiling &tiling,
                                   bool isNarrow) {
  int64_t maxM = matmul.getM().getStaticUpperBound();
  bool isComputeBound = maxM > (isNarrow ? kMaxSkinnyM : kMaxMemoryBoundM);
  if (isComputeBound || !matmul.rhs.strides[1].isConstant(1) || tiling.dotInstruction)
    return RhsPacking::WholeBlock;
  bool isReadOnce = maxM <= tiling.registerTile.rowCount;
  bool isPacked = matmul.isRhsPrepacked && matmul.rhs.getElementType() == tiling.wordType;
  return isReadOnce || isNarrow || isPacked ? RhsPacking::None : RhsPacking::OnFirstUse;
}

MatmulTiling tile::selectMatmulTiling(const CpuSubtarget &subtarget, const BufferMatmul &matmul) {
  MatmulTiling tiling{};
  selectMicrokernel(subtarget, matmul, tiling);
  // The rows of a narrow B are close together, so the hardware prefetches it as one stream.
  bool isNarrow = matmul.rhs.strides[1].isConstant(1) &&
                  tiling.registerTile.vectorCount < subtarget.registerTileVectors;
  tiling.rhsPacking = selectRhsPacking(matmul, tiling, isNarrow);

  // Prepacked weights are seldom in a cache, however small they are.
  bool isRhsInMemory = matmul.isRhsPrepacked || (matmul.exceedsL2Cache && !isNarrow &&
                                                 tiling.rhsPacking != RhsPacking::None);
  tiling.shouldPrefetchRhs = isRhsInMemory && !matmul.rhs.isScratch() &&
                             matmul.getM().getStaticUpperBound() <= kMaxMemoryBoundM;

  int64_t wordBytes = getWordBytes(tiling);
  if (tiling.rhsPacking == RhsPacking::WholeBlock) {
    int64_t wordCount =
        tiling.shouldPrefetchRhs ? kPrefetchedBlockWords : kLhsPanelRowBytes / wordBytes;
    tiling.kc = wordCount * tiling.groupSize;
    tiling.nc = llvm::alignTo(kPackedBlockColumns, tiling.nr);
  } else {
    bool hasStreamPerRow =
        tiling.rhsPacking == RhsPacking::None && !tiling.shouldPrefetchRhs && !isNarrow;
    tiling.kc = hasStreamPerRow
                    ? kHardwarePrefetchedRows
                    : std::min(kMaxRhsPanelRows, kMaxRhsPanelBytes / (tiling.nr * wordBytes));
    tiling.nc = llvm::alignTo(kUnpackedBlockRowBytes / wordBytes, tiling.nr);
  }
  assert(tiling.kc > 0 && tiling.kc % tiling.groupSize == 0 && "KC must be a number of words");

  int64_t maxBlockK = std::min(tiling.kc, matmul.getK().getStaticUpperBound());
  tiling.shouldPrefetchAccumulator =
      matmul.exceedsL2Cache && maxBlockK > kAccumulatorPrefetchIterations * tiling.groupSize;
  return tiling;
}
