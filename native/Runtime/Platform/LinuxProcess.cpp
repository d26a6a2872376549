// Implements Process.h for Linux with glibc.

#include "Runtime/Platform/Process.h"

#include <csignal>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <utility>

using namespace tile;
using namespace tile::platform;

bool MappedMemory::reserve(size_t minBytes) {
  if (data && minBytes <= byteCount)
    return true;
  unmap();
  // A huge page is physically contiguous, so a packed panel has no conflict misses with itself.
  // The mapping is made one huge page too large, and then trimmed to an aligned range.
  constexpr size_t kHugePageBytes = 2 << 20;
  size_t alignedBytes = (minBytes / kHugePageBytes + 1) * kHugePageBytes;
  void *mapping = mmap(nullptr, alignedBytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return false;
  size_t leadingBytes = -reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
  data = static_cast<std::byte *>(mapping) + leadingBytes;
  byteCount = alignedBytes;
  if (leadingBytes)
    munmap(mapping, leadingBytes);
  munmap(data + byteCount, kHugePageBytes - leadingBytes);
  madvise(data, byteCount, MADV_HUGEPAGE);
  return true;
}

void MappedMemory::unmap() {
  if (data)
    munmap(data, byteCount);
  data = nullptr;
  byteCount = 0;
}

std::expected<void, std::error_code> Thread::start(std::move_only_function<void()> function) {
  assert(!handle && "the thread is already running");
  body = std::move(function);
  auto runBody = [](void *thread) -> void * {
    static_cast<Thread *>(thread)->body();
    return nullptr;
  };
  ThreadHandle newHandle = 0;
  if (int error = startThread(newHandle, runBody, this))
    return std::unexpected(std::error_code(error, std::generic_category()));
  handle = newHandle;
  return {};
}

void Thread::join() {
  if (handle)
    joinThread(*std::exchange(handle, std::nullopt));
}

size_t platform::getFreeStackBytes() {
  static thread_local void *stackLimit = [] {
    void *lowestAddress = nullptr;
    size_t stackBytes = 0;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowestAddress, &stackBytes);
      pthread_attr_destroy(&attributes);
    }
    return lowestAddress;
  }();
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
         reinterpret_cast<uintptr_t>(stackLimit);
}

int64_t platform::getL2CacheBytes() {
  // Typical of current server cores. glibc reports no size on AArch64 and in some virtual machines.
  constexpr int64_t kDefaultL2CacheBytes = 1 << 20;
  int64_t reportedBytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reportedBytes > 0 ? reportedBytes : kDefaultL2CacheBytes;
}

bool platform::isLibcSymbol(const std::string &name) {
  // A lookup in the math library also searches the C library, on which it depends.
  static void *mathLibrary = dlopen(LIBM_SO, RTLD_LAZY);
  return dlsym(mathLibrary, name.c_str()) != nullptr;
}

/// The state of the current `InterruptGuard`. It is global because a signal handler has no context.
static struct {
  void (*onInterrupt)(void *);
  void *context;
  struct sigaction previousAction;
  volatile sig_atomic_t wasInterrupted;
} interruptState;

InterruptGuard::InterruptGuard(void (*onInterrupt)(void *), void *context) {
  interruptState = {onInterrupt, context, {}, 0};
  struct sigaction action = {};
  action.sa_handler = [](int) {
    interruptState.wasInterrupted = 1;
    interruptState.onInterrupt(interruptState.context);
  };
  sigaction(SIGINT, &action, &interruptState.previousAction);
}

InterruptGuard::~InterruptGuard() {
  sigaction(SIGINT, &interruptState.previousAction, nullptr);
  if (!interruptState.wasInterrupted)
    return;
  raise(SIGINT);
  // Node handles the signal on another thread. If the current script ended before that, the signal
  // would interrupt the next script instead.
  constexpr useconds_t kSignalDeliveryDelayUs = 100'000;
  usleep(kSignalDeliveryDelayUs);
}

/// Replaces the one function of glibc 2.36 that LLVM's archives call, so that the addon loads with
/// glibc 2.34. The link has `--wrap=arc4random`.
extern "C" uint32_t __wrap_arc4random() { // NOLINT(bugprone-reserved-identifier)
  uint32_t value = 0;
  return getrandom(&value, sizeof value, 0) == sizeof value ? value : 0;
}
