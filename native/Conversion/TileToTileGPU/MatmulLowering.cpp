#include "Conversion/TileToTileGPU/MatmulLowering.h"
#include "Conversion/TileToTileGPU/MatmulToFma.h"
#include "Conversion/TileToTileGPU/MatmulToMma.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

static bool isMma(MatmulOp op) { return op.getAlgorithm() == MatmulAlgorithm::Mma; }

LogicalResult simt::verifyMatmulAlgorithm(MatmulOp op) {
  if (isMma(op))
    return verifyMmaOperands(op);
  if (op.getAlgorithm() != MatmulAlgorithm::Fma)
    return op.emitOpError("requires algorithm 'mma' or 'fma' on a GPU");
  return success();
}

LinearLayout simt::computeAccumulatorLayout(MatmulOp op) {
  int64_t threadCount = getThreadCount(getParentKernel(op));
  return isMma(op) ? computeMmaLayout(op, threadCount) : computeFmaLayout(op, threadCount);
}

void simt::lowerMatmul(TileStorageMap &tiles, MatmulOp op) {
  emitAnalysisRemark(op, "MatmulAlgorithm")
      << (isMma(op) ? "matmul lowered to mma.sync on tensor cores"
                    : "matmul lowered to FMA instructions; tensor cores require small rank-2 tiles "
                      "of one 8-bit or 16-bit type");
  tiles.computeAndStore(op, computeAccumulatorLayout(op), [&](const RegisterTile &resultTile) {
    Exprs accumulators = op.getInit()
                             ? tiles.read(op.getInit(), resultTile)
                             : Exprs(resultTile.getRegisterCount(),
                                     tiles.emitter.materialize(0, op.getType().getElementType()));
    return isMma(op) ? emitMmaMatmul(tiles, op, resultTile.layout, accumulators)
                     : emitFmaMatmul(tiles, op, resultTile, accumulators);
  });
}
