// A counter on which one thread can block.

#pragma once

#include "Runtime/Platform/Atomic.h"
#include "Runtime/Platform/Platform.h"

namespace tile {

/// The waiter spins before it sleeps, and `notify` makes a system call only if the waiter sleeps.
/// At most one thread may wait at a time.
class WaitableCounter : public platform::Atomic<uint32_t> {
public:
  /// Blocks until `predicate` accepts the value, with acquire ordering.
  template <typename Predicate> void waitUntil(Predicate predicate) {
    if (spinUntil(predicate))
      return;
    // These accesses are sequentially consistent, so either the load sees the notifier's update or
    // the notifier sees `isWaiterAsleep`.
    isWaiterAsleep.store(true);
    for (uint32_t current = load(); !predicate(current); current = load())
      platform::waitOnAddress(getAddress(), current);
    isWaiterAsleep.store(false, platform::kRelaxed);
  }

  /// Wakes the waiter after an `add` or `subtract`.
  void notify() {
    if (isWaiterAsleep.load())
      platform::wakeWaiter(getAddress());
  }

private:
  /// Covers the gap between back-to-back calls, which then pay for no wake-up.
  static constexpr int64_t kSpinNanoseconds = 100'000;
  /// Reading the clock costs about as much as several polls.
  static constexpr int kPollsPerClockRead = 16;

  /// Returns true if `predicate` accepts the value within `kSpinNanoseconds`.
  template <typename Predicate> bool spinUntil(Predicate predicate) const {
    if (predicate(load(platform::kAcquire)))
      return true;
    int64_t deadline = platform::getMonotonicNanoseconds() + kSpinNanoseconds;
    do {
      for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
        if (predicate(load(platform::kAcquire)))
          return true;
        platform::pauseCpu();
      }
    } while (platform::getMonotonicNanoseconds() < deadline);
    return false;
  }

  platform::Atomic<bool> isWaiterAsleep;
};

} // namespace tile
