// The part of the C library that Linux.cpp calls. A freestanding build has no system headers, so it
// declares that part here. The declarations match glibc and musl on x86-64 and AArch64.

#pragma once

#if __STDC_HOSTED__

#include <cstdlib>
#include <ctime>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#else

#include <stddef.h>

using pthread_t = unsigned long;

/// The larger of the two sizes: 56 bytes on x86-64, and 64 on AArch64.
struct pthread_attr_t {
  unsigned long storage[8];
};

struct timespec {
  long tv_sec, tv_nsec;
};

inline constexpr int CLOCK_MONOTONIC = 1;
inline constexpr int FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129;
#if defined(__x86_64__)
inline constexpr long SYS_futex = 202;
#elif defined(__aarch64__)
inline constexpr long SYS_futex = 98;
#endif

extern "C" {
void *aligned_alloc(size_t alignment, size_t size);
void free(void *memory);
int clock_gettime(int clock, timespec *time);
int pthread_attr_init(pthread_attr_t *attributes);
int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size);
int pthread_attr_destroy(pthread_attr_t *attributes);
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument);
int pthread_join(pthread_t thread, void **result);
long syscall(long number, ...);
}

#endif
