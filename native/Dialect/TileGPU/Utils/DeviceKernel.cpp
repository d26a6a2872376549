#include "Dialect/TileGPU/Utils/DeviceKernel.h"
#include "Analysis/Bounds.h"
#include "Analysis/Invariance.h"

using namespace tile;

LogicalResult simt::verifyHasGpuSchedule(func::FuncOp deviceKernel) {
  if (!getGpuSchedule(deviceKernel))
    return deviceKernel.emitOpError("requires the attribute '") << kGpuScheduleAttr << "'";
  return success();
}

int64_t simt::getThreadCount(func::FuncOp deviceKernel) {
  GpuScheduleAttr schedule = getGpuSchedule(deviceKernel);
  assert(schedule && "the pass must first call verifyHasGpuSchedule");
  return schedule.getWarps() * kLaneCount;
}

BlockArgument simt::getImplicitArgument(func::FuncOp deviceKernel,
                                        cuda::ImplicitParameter parameter) {
  assert(parameter < cuda::kStatusBuffer && "the status buffer is not yet an argument");
  return deviceKernel.getArguments().take_back(cuda::kStatusBuffer)[parameter];
}

bool simt::dependsOnlyOnSizes(Value value) {
  auto isSizeArgument = [](BlockArgument argument) {
    auto kernel = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    return kernel && argument.getType().isIndex() &&
           argument != getImplicitArgument(kernel, cuda::kFirstInstance);
  };
  // The scope is the module, since during outlining a value may be defined in another function.
  auto module = value.getParentRegion()->getParentOfType<ModuleOp>();
  return isComputableFrom(value, module.getRegion(), isSizeArgument);
}

Expr simt::emitBoundFromSizes(Expr extent) {
  Emitter &emitter = extent.getEmitter();
  return emitter(buildInvariantUpperBound(emitter, extent, dependsOnlyOnSizes));
}
