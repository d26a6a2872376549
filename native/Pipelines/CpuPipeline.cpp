#include "Pipelines/CpuPipeline.h"
#include "Dialect/TileCPU/Transforms/Passes.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Transforms/Passes.h"

using namespace tile;

/// Rewrites and fuses ops on tile values, and lowers grids to loops.
static void addTileOptimizationPasses(OpPassManager &module) {
  OpPassManager &kernel = module.nest<func::FuncOp>();
  // Fusion depends on use counts, so duplicate ops must be merged first.
  kernel.addPass(createCSEPass());
  kernel.addPass(createRewriteSkinnyMatmul());
  kernel.addPass(createSimplify());
  kernel.addPass(createMergeMatmulKLoops());
  kernel.addPass(createPrivatizeAtomics());
  kernel.addPass(createInferTopK());
  kernel.addPass(createFuseElementwise());
  kernel.addPass(createFuseEpilogue());
  kernel.addPass(createLowerGrid());
  kernel.addPass(createMakeLoopsCancellable());
  kernel.addPass(createDemoteAtomics());
}

/// Bufferizes tiles, and transforms the loops around the resulting linalg ops.
static void addBufferizationPasses(OpPassManager &module) {
  OpPassManager &kernel = module.nest<func::FuncOp>();
  kernel.addPass(createBufferizeToLinalg());
  kernel.addPass(createLowerArithmetic());
  // The dependence tests of the next passes require that equal views are the same value.
  kernel.addPass(createCSEPass());
  // Strip-mining first bounds the size of the buffers that padding hoisting allocates.
  kernel.addPass(createStripMineLoops());
  kernel.addPass(createHoistPadding());
  // Unrolling splits off a remainder loop, so it follows the passes that transform whole loops.
  kernel.addPass(createUnroll());
  kernel.addPass(createFuseGenericOps());
  kernel.addPass(createDeadCodeElimination());
}

/// Lowers linalg ops to loops over vectors, and assigns their buffers to scratch memory.
static void addVectorizationPasses(OpPassManager &module) {
  OpPassManager &kernel = module.nest<func::FuncOp>();
  // Matmuls are lowered first, since each absorbs the adjacent fill and epilogue.
  kernel.addPass(createLowerMatmulToMicrokernel());
  kernel.addPass(createInterchangeAccumulationLoops());
  kernel.addPass(createVectorize());
  kernel.addPass(createExpandMath());
  kernel.addPass(createDeadCodeElimination());
  kernel.addPass(createInsertCancellationChecks());
  // This follows all passes that allocate buffers.
  kernel.addPass(createAllocateScratch());
  kernel.addPass(createCSEPass());
}

static void addLLVMLoweringPasses(OpPassManager &module) {
  module.addPass(createLowerToLLVM());
  module.addPass(createReconcileUnrealizedCastsPass());
}

ArrayRef<Stage> tile::getCpuStages() {
  static const Stage kStages[] = {
      {"scheduled", addTileOptimizationPasses},
      {"linalg", addBufferizationPasses},
      {"vector", addVectorizationPasses},
      {"llvm", addLLVMLoweringPasses},
  };
  return kStages;
}

void tile::loadDialects(MLIRContext &context) {
  context
      .loadDialect<TileDialect, TileCPUDialect, arith::ArithDialect, cf::ControlFlowDialect,
                   func::FuncDialect, linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                   memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect>();
}
