#include "Runtime/Cpu/ThreadPool.h"

using namespace tile;
using namespace tile::platform;

/// Enough chunks to balance threads of unequal speed, and few enough that claiming them is cheap.
static constexpr int64_t kChunksPerThread = 16;
static_assert(kMaxThreads * kChunksPerThread <= UINT16_MAX, "a chunk index must fit in 16 bits");

int64_t ThreadPool::Worker::claimChunk(unsigned threadIndex, bool isOwner) {
  ChunkRange current = queue.load(kRelaxed);
  while (current.begin < current.end && threadIndex < current.threadCount) {
    ChunkRange remaining = current;
    uint16_t chunk = isOwner ? remaining.begin++ : --remaining.end;
    if (queue.compareExchange(current, remaining, kAcquire))
      return chunk;
  }
  return -1;
}

void ThreadPool::Worker::notify() {
  epoch.add(1);
  epoch.notify();
}

ThreadPool::~ThreadPool() {
  assert(!isInUse.load() && "the pool is destroyed while it runs a loop");
  for (unsigned index = 1; index <= spawnedWorkerCount; ++index) {
    workers[index].shouldExit.store(true, kRelaxed);
    workers[index].notify();
  }
  for (unsigned index = 1; index <= spawnedWorkerCount; ++index)
    joinThread(workers[index].thread);
}

bool ThreadPool::tryRun(const ParallelLoop &loop, unsigned threadCount) {
  assert(threadCount >= 1 && threadCount <= kMaxThreads && "invalid thread count");
  assert(loop.tripCount >= threadCount && "every thread must have an iteration");
  if (bool wasInUse = false; !isInUse.compareExchange(wasInUse, true, kAcquire))
    return false;

  threadCount = spawnWorkers(threadCount);
  int64_t maxChunkCount = threadCount * kChunksPerThread;
  currentLoop = loop;
  chunkCount = loop.tripCount < maxChunkCount ? loop.tripCount : maxChunkCount;
  pendingChunkCount.store(static_cast<uint32_t>(chunkCount), kRelaxed);
  auto getFirstChunk = [&](unsigned index) {
    return static_cast<uint16_t>(chunkCount * index / threadCount);
  };
  for (unsigned index = threadCount; index-- > 0;)
    workers[index].queue.store({getFirstChunk(index), getFirstChunk(index + 1), threadCount},
                               kRelease);
  for (unsigned index = 1; index < threadCount; ++index)
    workers[index].notify();

  processChunks(0);
  pendingChunkCount.waitUntil([](uint32_t count) { return count == 0; });
  isInUse.store(false, kRelease);
  return true;
}

unsigned ThreadPool::spawnWorkers(unsigned threadCount) {
  auto runWorker = [](void *argument) -> void * {
    auto &worker = *static_cast<Worker *>(argument);
    worker.pool->runWorkerLoop(worker);
    return nullptr;
  };
  for (; spawnedWorkerCount + 1 < threadCount; ++spawnedWorkerCount) {
    Worker &worker = workers[spawnedWorkerCount + 1];
    worker.pool = this;
    if (startThread(worker.thread, runWorker, &worker) != 0)
      return spawnedWorkerCount + 1;
  }
  return threadCount;
}

void ThreadPool::runWorkerLoop(Worker &worker) {
  for (;;) {
    uint32_t seenEpoch = worker.epoch.load();
    if (worker.shouldExit.load(kRelaxed))
      return;
    processChunks(static_cast<unsigned>(&worker - workers));
    worker.epoch.waitUntil([&](uint32_t epoch) { return epoch != seenEpoch; });
  }
}

/// Runs the chunks of the thread's own queue, and then those that it can steal from the others.
void ThreadPool::processChunks(unsigned threadIndex) {
  unsigned threadCount = workers[threadIndex].queue.load(kRelaxed).threadCount;
  uint32_t completedCount = 0;
  for (unsigned distance = 0; distance < threadCount; ++distance) {
    Worker &victim = workers[(threadIndex + distance) % threadCount];
    for (int64_t chunk; (chunk = victim.claimChunk(threadIndex, distance == 0)) >= 0;) {
      currentLoop.body(currentLoop.context, threadIndex, getFirstIteration(chunk),
                       getFirstIteration(chunk + 1));
      ++completedCount;
    }
  }
  if (completedCount > 0 && pendingChunkCount.subtract(completedCount) == 0)
    pendingChunkCount.notify();
}

/// Returns `tripCount * chunk / chunkCount`, computed without overflow.
int64_t ThreadPool::getFirstIteration(int64_t chunk) const {
  int64_t tripCount = currentLoop.tripCount;
  return tripCount / chunkCount * chunk + tripCount % chunkCount * chunk / chunkCount;
}
