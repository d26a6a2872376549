// One call of a CPU kernel. This implements the runtime functions of CpuAbi.h, both for the JIT
// (Runtime/Jit) and for exported objects (Runtime/Standalone).

#pragma once

#include "Runtime/Abi/CpuAbi.h"
#include "Runtime/Cpu/ThreadPool.h"

namespace tile {

/// The services in which the JIT and exported objects differ.
class LaunchHost {
public:
  /// Returns `byteCount` bytes that are aligned to a cache line and valid until the kernel returns,
  /// or null. It is called at most once per launch.
  virtual void *allocateScratch(size_t byteCount) = 0;
  /// Appends `value` to the calling thread's print buffer. Returns false if memory is exhausted.
  virtual bool appendPrintValue(int64_t value) = 0;

protected:
  ~LaunchHost() = default;
};

class Launch {
public:
  /// `pool` may be null if `threadCount` is 1.
  Launch(LaunchHost &host, ThreadPool *pool, unsigned threadCount)
      : threadCount(threadCount), host(&host), pool(pool) {
    assert((pool || threadCount == 1) && "a parallel launch needs a thread pool");
  }

  void run(KernelFunction kernel, const ArgumentSlot *arguments);

  /// Makes the kernel return at its next poll. It is thread-safe and async-signal-safe.
  void cancel() { trySetCode(StatusCode::Cancelled); }

  /// Records `status`, unless the launch has already failed or been cancelled.
  void fail(const LaunchStatus &status);

  /// The kernel must have returned.
  LaunchStatus getStatus() const { return {code.load(), failedCheckId, failedValue}; }

private:
  friend void *tilejit_allocate_scratch(Launch *, int64_t, int64_t);
  friend StatusCode tilejit_run_grid(Launch *, GridFunction, const ArgumentSlot *, int64_t);
  friend void tilejit_print(Launch *, int64_t);

  /// Returns true if `newCode` replaced `Success`.
  bool trySetCode(StatusCode newCode) {
    StatusCode expected = StatusCode::Success;
    return code.compareExchange(expected, newCode);
  }

  platform::Atomic<StatusCode> code;
  unsigned threadCount;
  LaunchHost *host;
  ThreadPool *pool;
  /// The scratch memory of thread `i` starts at `threadScratch + i * threadScratchBytes`.
  char *threadScratch = nullptr;
  int64_t threadScratchBytes = 0;
  int64_t failedCheckId = 0, failedValue = 0;
};

} // namespace tile
