// Launches the kernel of an exported object. This file is compiled only to bitcode, together with
// Runtime/Cpu and the platform layer.
//
// An exported function keeps no state between calls: it frees its scratch memory and joins its
// threads before it returns, so a program may fork or unload it at any time.

#include "Runtime/Cpu/Launch.h"

using namespace tile;

namespace {
class StandaloneHost final : public LaunchHost {
public:
  ~StandaloneHost() { platform::freeAligned(scratch); }

  void *allocateScratch(size_t byteCount) override {
    return scratch = platform::allocateAligned(byteCount);
  }

  /// `print` has no effect in an exported object.
  bool appendPrintValue(int64_t) override { return true; }

private:
  void *scratch = nullptr;
};
} // namespace

static StatusCode runKernel(KernelFunction kernel, const ArgumentSlot *arguments, ThreadPool *pool,
                            unsigned threadCount) {
  StandaloneHost host;
  Launch launch(host, pool, threadCount);
  launch.run(kernel, arguments);
  return launch.getStatus().code;
}

/// Runs `kernel` on at most `maxThreadCount` threads, which may be any value. The C function that
/// Target/CEntryPoint.cpp generates calls this.
extern "C" StatusCode tilejit_launch(KernelFunction kernel, const ArgumentSlot *arguments,
                                     int32_t maxThreadCount) {
  if (maxThreadCount <= 1)
    return runKernel(kernel, arguments, /*pool=*/nullptr, /*threadCount=*/1);
  ThreadPool pool;
  auto threadCount = static_cast<unsigned>(maxThreadCount);
  return runKernel(kernel, arguments, &pool, threadCount < kMaxThreads ? threadCount : kMaxThreads);
}
