// A block's shared memory, and the access history that detects its data races.
//
// A clock ticks at every barrier. Two accesses are ordered if one thread made both, or if a barrier
// that both threads took part in lies between them. The result therefore does not depend on the
// order in which the simulator happens to run the warps.

#pragma once

#include "Kernel.h"

namespace sim {

class SharedMemory {
public:
  /// The thread that performs an access, and its line in the PTX.
  struct Actor {
    unsigned thread, line;
  };
  enum class Write : uint8_t { Plain, Atomic, InFlight };

  SharedMemory(size_t bytes, unsigned granularity, unsigned threads);

  size_t size() const { return storage.size(); }
  uint8_t *data() { return storage.data(); }

  void startBlock();
  void synchronizeBlock() { blockSynchronized = ++now; }
  /// Orders what `lanes` of the same warp have done before what `thread` does next.
  void synchronizeLanes(unsigned thread, Mask lanes);

  void recordRead(Actor reader, size_t offset, size_t bytes);
  /// Comes before the bytes change, so that it can tell a write that changes nothing.
  void recordWrite(Actor writer, size_t offset, size_t bytes, const void *value, Write kind);
  /// A copy in flight has been waited for, and counts from now as a write by its thread.
  void recordCopyCompletion(unsigned thread, size_t offset, size_t bytes);

private:
  using Time = uint32_t;
  static constexpr uint16_t kMultipleThreads = 0xFFFF;

  struct History {
    Time written = 0, read = 0;
    unsigned writeLine = 0, readLine = 0;
    Mask readerLanes = 0;
    uint16_t writer = 0, readerWarp = 0;
    Write kind = Write::Plain;
  };

  bool isOrdered(unsigned earlier, Time time, unsigned thread) const;
  Mask getUnorderedReaders(const History &history, unsigned thread) const;
  bool isInFlight(const History &history) const;
  bool isWriteVisible(const History &history, unsigned thread) const;
  [[noreturn]] void reportWriter(const History &history, const char *verb, size_t offset) const;

  std::vector<uint8_t> storage;
  unsigned granularityShift;
  std::vector<History> histories;
  /// For each thread, when it last synchronised with each lane of its warp.
  std::vector<std::array<Time, kWarpSize>> lanesSynchronized;
  /// The clock runs on from block to block, which retires old histories without clearing them.
  Time now = 0, blockStarted = 0, blockSynchronized = 0;
};

} // namespace sim
