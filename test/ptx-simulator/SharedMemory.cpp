#include "SharedMemory.h"

#include "DeviceMemory.h"
#include "Failure.h"

#include <cstring>

namespace sim {

SharedMemory::SharedMemory(size_t bytes, unsigned granularity, unsigned threads)
    : storage(bytes), granularityShift(std::countr_zero(granularity)),
      histories(alignUp(bytes, granularity) / granularity), lanesSynchronized(threads) {}

void SharedMemory::startBlock() {
  fillWithPoison(storage.data(), storage.size());
  synchronizeBlock();
  blockStarted = now;
}

void SharedMemory::synchronizeLanes(unsigned thread, Mask lanes) {
  ++now;
  forEachLane(lanes, [&](unsigned lane) { lanesSynchronized[thread][lane] = now; });
}

bool SharedMemory::isOrdered(unsigned earlier, Time time, unsigned thread) const {
  return time < blockSynchronized || earlier == thread ||
         (earlier / kWarpSize == thread / kWarpSize &&
          time < lanesSynchronized[thread][earlier % kWarpSize]);
}

Mask SharedMemory::getUnorderedReaders(const History &history, unsigned thread) const {
  if (history.read < blockSynchronized)
    return 0;
  if (history.readerWarp != thread / kWarpSize)
    return history.readerLanes;
  Mask unordered = 0;
  forEachLane(history.readerLanes, [&](unsigned lane) {
    unordered |= Mask(!isOrdered(history.readerWarp * kWarpSize + lane, history.read, thread))
                 << lane;
  });
  return unordered;
}

bool SharedMemory::isInFlight(const History &history) const {
  return history.kind == Write::InFlight && history.written >= blockStarted;
}

bool SharedMemory::isWriteVisible(const History &history, unsigned thread) const {
  return !isInFlight(history) && isOrdered(history.writer, history.written, thread);
}

void SharedMemory::reportWriter(const History &history, const char *verb, size_t offset) const {
  std::string writer =
      history.writer == kMultipleThreads ? "other threads" : concat("thread ", history.writer);
  if (isInFlight(history))
    fail(Status::LaunchFailed, verb, " shared byte ", offset,
         " before the wait for the cp.async of ", writer, " at line ", history.writeLine);
  fail(Status::LaunchFailed, "shared-memory race: ", verb, " byte ", offset, ", which ", writer,
       " wrote at line ", history.writeLine, ", with no barrier between");
}

void SharedMemory::recordRead(Actor reader, size_t offset, size_t bytes) {
  unsigned warp = reader.thread / kWarpSize;
  for (size_t byte = offset; byte < offset + bytes; byte += 1 << granularityShift) {
    History &history = histories[byte >> granularityShift];
    if (!isWriteVisible(history, reader.thread))
      reportWriter(history, "reads", byte);
    // A write that is ordered after this read is also ordered after the reads before it.
    if (history.read != now)
      history.readerLanes = getUnorderedReaders(history, reader.thread);
    history.readerWarp =
        !history.readerLanes || history.readerWarp == warp ? warp : kMultipleThreads;
    history.readerLanes |= Mask(1) << reader.thread % kWarpSize;
    history.read = now;
    history.readLine = reader.line;
  }
}

void SharedMemory::recordWrite(Actor writer, size_t offset, size_t bytes, const void *value,
                               Write kind) {
  size_t granularity = size_t(1) << granularityShift;
  for (size_t byte = offset; byte < offset + bytes; byte += granularity) {
    History &history = histories[byte >> granularityShift];
    if (getUnorderedReaders(history, writer.thread))
      fail(Status::LaunchFailed, "shared-memory race: writes byte ", byte,
           ", which another thread read at line ", history.readLine, ", with no barrier between");
    bool isConcurrent = !isWriteVisible(history, writer.thread);
    if (isConcurrent) {
      const void *piece = static_cast<const uint8_t *>(value) + (byte - offset);
      bool commutes =
          kind == history.kind &&
          (kind == Write::Atomic || std::memcmp(&storage[byte], piece, granularity) == 0);
      if (!commutes)
        reportWriter(history, "writes", byte);
    }
    history.writer = isConcurrent && kind == Write::Atomic ? kMultipleThreads : writer.thread;
    history.written = now;
    history.writeLine = writer.line;
    history.kind = kind;
  }
}

void SharedMemory::recordCopyCompletion(unsigned thread, size_t offset, size_t bytes) {
  for (size_t byte = offset; byte < offset + bytes; byte += 1 << granularityShift) {
    History &history = histories[byte >> granularityShift];
    if (history.writer == thread && history.kind == Write::InFlight) {
      history.kind = Write::Plain;
      history.written = now;
    }
  }
}

} // namespace sim
