#include "Pipelines/GpuPipeline.h"
#include "Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Transforms/Passes.h"

using namespace tile;

static void addOutliningPasses(OpPassManager &modulePasses) {
  OpPassManager &kernelPasses = modulePasses.nest<func::FuncOp>();
  kernelPasses.addPass(createCSEPass());
  kernelPasses.addPass(createSimplify());
  kernelPasses.addPass(createParallelizeFills());
  // Outlining precedes fusion, so that the ops that it rematerializes are fused too.
  modulePasses.addPass(createOutlineDeviceKernels());
  OpPassManager &deviceKernelPasses = modulePasses.nest<func::FuncOp>();
  deviceKernelPasses.addPass(createCSEPass());
  // No pass fuses matmul epilogues: a map inherits the accumulator layout, and so runs in
  // registers.
  deviceKernelPasses.addPass(createFuseElementwise());
}

static void addThreadDistributionPasses(OpPassManager &modulePasses) {
  OpPassManager &deviceKernelPasses = modulePasses.nest<func::FuncOp>();
  deviceKernelPasses.addPass(createDistributeToThreads());
  // Barrier insertion is a separate pass, since distribution does not emit accesses in program
  // order.
  deviceKernelPasses.addPass(createInsertBarriers());
  deviceKernelPasses.addPass(createLowerArithmetic());
  deviceKernelPasses.addPass(createDeadCodeElimination());
  modulePasses.addPass(createAllocateDeviceMemory());
  // Unrolling follows allocation, so that the copies of a loop body share its buffers.
  modulePasses.addNestedPass<func::FuncOp>(createUnroll());
  modulePasses.addNestedPass<func::FuncOp>(createCSEPass());
}

static void addNvvmLoweringPasses(OpPassManager &modulePasses) {
  modulePasses.addNestedPass<func::FuncOp>(createExpandDeviceMath());
  modulePasses.addNestedPass<func::FuncOp>(createCSEPass());
  modulePasses.addPass(createLowerToNVVM());
  modulePasses.addPass(createReconcileUnrealizedCastsPass());
}

ArrayRef<Stage> tile::getGpuStages() {
  static const Stage kStages[] = {
      {"scheduled", addOutliningPasses},
      {"nvgpu", addThreadDistributionPasses},
      {"nvvm", addNvvmLoweringPasses},
  };
  return kStages;
}

void tile::loadGpuDialects(MLIRContext &context) {
  context.loadDialect<TileGPUDialect, gpu::GPUDialect, nvgpu::NVGPUDialect, NVVM::NVVMDialect>();
}
