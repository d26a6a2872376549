// Launches a kernel that is loaded in this process. All launches share one thread pool and a cache
// of scratch memory, so that a call usually makes no system call.

#pragma once

#include "Runtime/Cpu/Launch.h"
#include "Runtime/Jit/LoadedKernel.h"
#include "Runtime/Platform/Process.h"

#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace tile {

class JitLaunch final : LaunchHost {
public:
  explicit JitLaunch(unsigned threadCount);

  /// Runs `kernel` on this thread, or on a new one if this thread's stack may be too small, as
  /// under a low RLIMIT_STACK or a Worker's `stackSizeMb`. Call it once.
  void run(const LoadedKernel &kernel, const ArgumentSlot *arguments);

  /// Makes the kernel return at its next poll. It is thread-safe and async-signal-safe.
  void cancel() { launch.cancel(); }

  LaunchStatus getStatus() const { return launch.getStatus(); }
  /// Returns the values that each thread printed.
  const auto &getPrintBuffers() const { return printBuffers; }

private:
  void *allocateScratch(size_t byteCount) override;
  bool appendPrintValue(int64_t value) override;

  Launch launch;
  std::unique_ptr<platform::MappedMemory> scratch;
  std::mutex printMutex;
  std::map<std::thread::id, std::vector<int64_t>> printBuffers;
};

} // namespace tile
