#include "Runtime/Cpu/Launch.h"

using namespace tile;

void Launch::run(KernelFunction kernel, const ArgumentSlot *arguments) {
  static_assert(offsetof(Launch, code) == 0, "kernels poll the code at the launch's address");
  kernel(arguments, this);
  platform::fenceNonTemporalStores();
}

void Launch::fail(const LaunchStatus &status) {
  if (!trySetCode(status.code))
    return;
  failedCheckId = status.checkId;
  failedValue = status.value;
}

static int64_t roundUpToPages(int64_t byteCount) {
  constexpr auto kPageBytes = static_cast<int64_t>(platform::kPageBytes);
  return (byteCount + kPageBytes - 1) / kPageBytes * kPageBytes;
}

void *tile::tilejit_allocate_scratch(Launch *launch, int64_t sharedBytes, int64_t perThreadBytes) {
  assert(!launch->threadScratch && "a kernel allocates its scratch memory once");
  // Each region consists of whole pages. Otherwise a core's hardware prefetcher would fetch cache
  // lines that another thread is writing.
  int64_t sharedRegionBytes = roundUpToPages(sharedBytes);
  launch->threadScratchBytes = roundUpToPages(perThreadBytes);
  int64_t totalBytes = sharedRegionBytes + launch->threadScratchBytes * launch->threadCount;
  auto *memory = static_cast<char *>(launch->host->allocateScratch(totalBytes));
  if (!memory) {
    launch->fail({.code = StatusCode::OutOfMemory, .value = totalBytes});
    return nullptr;
  }
  launch->threadScratch = memory + sharedRegionBytes;
  return memory;
}

namespace {
/// The context of a grid's `ParallelLoop`. It copies the scratch layout so that workers need not
/// read the launch's cache line.
struct GridContext {
  GridFunction function;
  const ArgumentSlot *captures;
  Launch *launch;
  char *threadScratch;
  int64_t threadScratchBytes;
};
} // namespace

static void runInstances(const void *context, unsigned threadIndex, int64_t begin, int64_t end) {
  const auto &grid = *static_cast<const GridContext *>(context);
  char *scratch = grid.threadScratch + threadIndex * grid.threadScratchBytes;
  grid.function(grid.captures, grid.launch, scratch, begin, end);
  platform::fenceNonTemporalStores();
}

StatusCode tile::tilejit_run_grid(Launch *launch, GridFunction function,
                                  const ArgumentSlot *captures, int64_t instanceCount) {
  assert(instanceCount >= 0 && "negative instance count");
  GridContext grid{function, captures, launch, launch->threadScratch, launch->threadScratchBytes};
  unsigned threadCount = launch->threadCount;
  if (instanceCount < threadCount)
    threadCount = static_cast<unsigned>(instanceCount);
  if (threadCount <= 1 || !launch->pool->tryRun({runInstances, &grid, instanceCount}, threadCount))
    runInstances(&grid, /*threadIndex=*/0, 0, instanceCount);
  return launch->code.load();
}

void tile::tilejit_record_error(Launch *launch, int64_t checkId, int64_t value) {
  launch->fail({StatusCode::CheckFailed, checkId, value});
}

void tile::tilejit_print(Launch *launch, int64_t value) {
  if (!launch->host->appendPrintValue(value))
    launch->fail({.code = StatusCode::OutOfMemory});
}
