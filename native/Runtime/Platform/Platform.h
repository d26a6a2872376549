// The services of the operating system and the processor on which Runtime/Cpu depends.
//
// This header, Atomic.h, Linux.cpp and all of Runtime/Cpu are freestanding: they include only the
// compiler's own headers, and use neither the C++ library nor exceptions. They are compiled into
// the addon, and also to bitcode for exported objects, for any architecture and without a sysroot.

#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __aarch64__
#include <arm_acle.h>
#endif

#if __STDC_HOSTED__
#include <cassert>
#else
#define assert(condition) static_cast<void>(0)
#endif

namespace tile::platform {

inline constexpr size_t kCacheLineBytes = 64;
inline constexpr size_t kPageBytes = 4096;

using ThreadHandle = uintptr_t;

/// Starts a thread that calls `body(argument)`, with a stack that fits any kernel and the compiler.
/// Returns zero and sets `handle`, or returns an errno value.
int startThread(ThreadHandle &handle, void *(*body)(void *), void *argument);
void joinThread(ThreadHandle handle);

/// Blocks until `wakeWaiter(address)`, if `*address` equals `expected`. It may return spuriously.
void waitOnAddress(const uint32_t *address, uint32_t expected);
/// Wakes one thread that is blocked in `waitOnAddress(address)`.
void wakeWaiter(const uint32_t *address);

int64_t getMonotonicNanoseconds();

/// Returns heap memory that is aligned to a cache line, or null. `byteCount` may be zero.
void *allocateAligned(size_t byteCount);
void freeAligned(void *memory);

/// Orders this thread's non-temporal stores before its later stores. On AArch64, a release
/// operation already does so.
inline void fenceNonTemporalStores() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

/// Hints to the processor that this thread is in a spin loop.
inline void pauseCpu() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __yield();
#endif
}

} // namespace tile::platform
