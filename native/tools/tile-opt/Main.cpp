// The equivalent of mlir-opt for the tile dialects. It runs any pass, or a pipeline up to any
// stage.

#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileGPU/Transforms/Passes.h"
#include "Pipelines/CpuPipeline.h"
#include "Pipelines/GpuPipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_REGISTRATION
#include "tablegen/Tile/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "tablegen/TileCPU/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<std::string> stopAfter{*this, "stop-after", llvm::cl::desc("The last stage to run")};
};
} // namespace

static void registerPipeline(StringRef name, ArrayRef<Stage> stages) {
  registerPassPipeline(
      name, "Lower the tile dialect, stage by stage",
      [stages](OpPassManager &passManager, StringRef optionText,
               function_ref<LogicalResult(const Twine &)> emitError) {
        PipelineOptions options;
        if (failed(options.parseFromString(optionText)))
          return failure();
        for (const Stage &stage : stages) {
          stage.addPasses(passManager);
          if (stage.name == options.stopAfter)
            return success();
        }
        if (options.stopAfter.empty())
          return success();
        return emitError("there is no stage named " + options.stopAfter.getValue());
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> printOptions) {
        printOptions(PipelineOptions());
      });
}

int main(int argc, char **argv) {
  registerTilePasses();
  registerTileCPUPasses();
  registerTileGPUPasses();
  registerCSEPass();
  registerPipeline("tile-cpu-pipeline", getCpuStages());
  registerPipeline("tile-gpu-pipeline", getGpuStages());
  DialectRegistry registry;
  registry
      .insert<TileDialect, TileCPUDialect, TileGPUDialect, func::FuncDialect, gpu::GPUDialect>();
  registry.addExtension(+[](MLIRContext *context, func::FuncDialect *) {
    loadDialects(*context);
    loadGpuDialects(*context);
  });
  return asMainReturnCode(MlirOptMain(argc, argv, "The tile dialect's optimizer\n", registry));
}
