// The services of the operating system that only the addon needs. Unlike Platform.h, this header
// may use the C++ library.

#pragma once

#include "Runtime/Platform/Platform.h"

#include <cstddef>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <system_error>

namespace tile::platform {

/// An anonymous memory mapping on huge pages. Physical memory is committed on first access.
class MappedMemory {
public:
  MappedMemory() = default;
  MappedMemory(const MappedMemory &) = delete;
  MappedMemory &operator=(const MappedMemory &) = delete;
  ~MappedMemory() { unmap(); }

  /// Grows the mapping to at least `minBytes`, discarding its contents. Returns false on failure.
  bool reserve(size_t minBytes);
  void unmap();

  std::byte *getData() const { return data; }
  size_t getSize() const { return byteCount; }

private:
  std::byte *data = nullptr;
  size_t byteCount = 0;
};

/// A thread from `startThread`, which the destructor joins.
class Thread {
public:
  Thread() = default;
  Thread(const Thread &) = delete;
  ~Thread() { join(); }

  /// Runs `function` on a new thread. The thread must not be running.
  std::expected<void, std::error_code> start(std::move_only_function<void()> function);
  /// Does nothing if the thread was never started, or has been joined.
  void join();
  bool isJoinable() const { return handle.has_value(); }

private:
  std::move_only_function<void()> body;
  std::optional<ThreadHandle> handle;
};

/// Returns how many bytes of the current thread's stack remain below the caller's frame.
size_t getFreeStackBytes();

/// Returns the size of one core's L2 cache.
int64_t getL2CacheBytes();

/// Returns true if the C library or the math library exports `name`.
bool isLibcSymbol(const std::string &name);

/// While this guard exists, SIGINT calls `onInterrupt(context)`, which must be async-signal-safe.
/// The destructor then raises the signal again for the previous handler. Guards must not overlap.
class InterruptGuard {
public:
  InterruptGuard(void (*onInterrupt)(void *), void *context);
  InterruptGuard(const InterruptGuard &) = delete;
  ~InterruptGuard();
};

} // namespace tile::platform
