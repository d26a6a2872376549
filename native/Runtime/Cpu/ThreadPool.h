// A work-stealing thread pool for parallel loops.
//
// The calling thread takes part as thread 0. It waits for the iterations to complete, not for the
// workers to arrive, so a worker that is asleep or descheduled delays nothing.

#pragma once

#include "Runtime/Cpu/WaitableCounter.h"

namespace tile {

/// Bounds the size of a pool, which has one cache line per thread.
inline constexpr unsigned kMaxThreads = 256;

struct ParallelLoop {
  /// Runs the iterations in [`begin`, `end`) on the thread `threadIndex`.
  void (*body)(const void *context, unsigned threadIndex, int64_t begin, int64_t end) = nullptr;
  const void *context = nullptr;
  int64_t tripCount = 0;
};

class ThreadPool {
public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool &) = delete;
  /// Stops and joins the workers. No loop may be running.
  ~ThreadPool();

  /// Runs `loop` on at most `threadCount` threads, starting workers as needed. Returns false, and
  /// runs nothing, if another thread is using the pool.
  bool tryRun(const ParallelLoop &loop, unsigned threadCount);

private:
  /// The unclaimed chunks [`begin`, `end`) of one queue. `threadCount` is updated atomically with
  /// them, so that a late worker cannot join a loop that has no scratch memory for it.
  struct alignas(8) ChunkRange {
    uint16_t begin, end;
    uint32_t threadCount;
  };

  /// Each thread's queue starts with a contiguous range of chunks, which is the same in every run
  /// of a loop so that its data stays in the thread's cache. The owner claims chunks from the
  /// front, and other threads steal from the back.
  struct alignas(platform::kCacheLineBytes) Worker {
    platform::Atomic<ChunkRange> queue;
    /// Incremented when there is a new loop, or when `shouldExit` is set.
    WaitableCounter epoch;
    platform::Atomic<bool> shouldExit;
    ThreadPool *pool = nullptr;
    platform::ThreadHandle thread = 0;

    /// Removes a chunk from `queue` for the thread `threadIndex`. Returns -1 if it has none.
    int64_t claimChunk(unsigned threadIndex, bool isOwner);
    void notify();
  };

  /// Starts workers until there are `threadCount` threads, and returns how many are available.
  unsigned spawnWorkers(unsigned threadCount);
  void runWorkerLoop(Worker &worker);
  void processChunks(unsigned threadIndex);
  int64_t getFirstIteration(int64_t chunk) const;

  /// `workers[0]` has no thread: it is the calling thread's queue.
  Worker workers[kMaxThreads];

  /// A thread reads these two only between claiming a chunk and subtracting it from
  /// `pendingChunkCount`, when they cannot change.
  alignas(platform::kCacheLineBytes) ParallelLoop currentLoop;
  int64_t chunkCount = 0;
  WaitableCounter pendingChunkCount;

  alignas(platform::kCacheLineBytes) platform::Atomic<bool> isInUse;
  unsigned spawnedWorkerCount = 0;
};

} // namespace tile
