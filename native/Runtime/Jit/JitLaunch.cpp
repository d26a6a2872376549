#include "Runtime/Jit/JitLaunch.h"

#include <array>
#include <atomic>

using namespace tile;
using platform::MappedMemory;

/// Returns the process's thread pool. It is never destroyed, since a call may be running during
/// exit, and its workers do not keep the process alive.
static ThreadPool &getSharedThreadPool() {
  static ThreadPool &pool = *new ThreadPool;
  return pool;
}

/// A larger mapping is unmapped after the call, whose run time then far exceeds that of mmap.
static constexpr size_t kMaxCachedScratchBytes = 64 << 20;
/// The number of concurrent calls, from Workers or in the background, that find a cached mapping.
static constexpr size_t kScratchCacheEntryCount = 8;

/// The mappings that no launch is using. They are never freed, for the same reason as the pool.
static std::array<std::atomic<MappedMemory *>, kScratchCacheEntryCount> scratchCache;

static std::unique_ptr<MappedMemory> acquireScratch() {
  for (std::atomic<MappedMemory *> &entry : scratchCache)
    if (MappedMemory *memory = entry.exchange(nullptr))
      return std::unique_ptr<MappedMemory>(memory);
  return std::make_unique<MappedMemory>();
}

/// Inserts `memory` at the front of the cache, and evicts the last entry if the cache is full.
static void releaseScratch(std::unique_ptr<MappedMemory> memory) {
  if (memory->getSize() > kMaxCachedScratchBytes)
    memory->unmap();
  for (std::atomic<MappedMemory *> &entry : scratchCache) {
    memory.reset(entry.exchange(memory.release()));
    if (!memory)
      return;
  }
}

JitLaunch::JitLaunch(unsigned threadCount) : launch(*this, &getSharedThreadPool(), threadCount) {}

void JitLaunch::run(const LoadedKernel &kernel, const ArgumentSlot *arguments) {
  // V8's stack limit leaves at least this much to native code, which saves querying the stack.
  constexpr size_t kMinFreeStackBytes = 128 << 10;
  size_t stackBytes = kernel.getMaxStackBytes();
  if (stackBytes <= kMinFreeStackBytes || stackBytes < platform::getFreeStackBytes()) {
    launch.run(kernel.getEntryPoint(), arguments);
  } else {
    platform::Thread thread;
    if (!thread.start([&] { launch.run(kernel.getEntryPoint(), arguments); }))
      launch.fail({.code = StatusCode::OutOfMemory, .value = static_cast<int64_t>(stackBytes)});
    thread.join();
  }
  if (scratch)
    releaseScratch(std::move(scratch));
}

void *JitLaunch::allocateScratch(size_t byteCount) {
  scratch = acquireScratch();
  return scratch->reserve(byteCount) ? scratch->getData() : nullptr;
}

bool JitLaunch::appendPrintValue(int64_t value) {
  std::scoped_lock lock(printMutex);
  try {
    printBuffers[std::this_thread::get_id()].push_back(value);
    return true;
  } catch (const std::bad_alloc &) {
    return false;
  }
}
