// Implements Platform.h for Linux.

#include "Runtime/Platform/LinuxLibc.h"
#include "Runtime/Platform/Platform.h"

using namespace tile;

int platform::startThread(ThreadHandle &handle, void *(*body)(void *), void *argument) {
  // The usual RLIMIT_STACK. The default size follows the actual limit, and is only 2 MiB when that
  // is unlimited.
  constexpr size_t kThreadStackBytes = 8 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  int error = pthread_create(&handle, &attributes, body, argument);
  pthread_attr_destroy(&attributes);
  return error;
}

void platform::joinThread(ThreadHandle handle) { pthread_join(handle, nullptr); }

void platform::waitOnAddress(const uint32_t *address, uint32_t expected) {
  syscall(SYS_futex, address, FUTEX_WAIT_PRIVATE, expected, /*timeout=*/nullptr);
}

void platform::wakeWaiter(const uint32_t *address) {
  syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, /*waiterCount=*/1);
}

int64_t platform::getMonotonicNanoseconds() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void *platform::allocateAligned(size_t byteCount) {
  // The size must be a nonzero multiple of the alignment.
  return aligned_alloc(kCacheLineBytes, (byteCount / kCacheLineBytes + 1) * kCacheLineBytes);
}

void platform::freeAligned(void *memory) { free(memory); }
