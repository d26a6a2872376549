// The state behind the driver API, and the checks that its entry points share.

#pragma once

#include "Launch.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#define DRIVER_API extern "C" [[gnu::visibility("default")]] sim::Status

namespace sim {

/// A number that is never reused, so that a stale handle is always recognised.
using Handle = uintptr_t;

constexpr size_t kDefaultSharedBytes = 48 << 10;

inline size_t getOptInSharedBytes() {
  return getEnvironmentInteger("PTX_SIMULATOR_SHARED", 163 << 10);
}

/// Above every host address. Each device has a range of this size.
constexpr Word kFirstDeviceAddress = Word(1) << 52;
constexpr unsigned kMaxThreadsPerBlock = 1024;
constexpr Dim3 kMaxBlock{1024, 1024, 64}, kMaxGrid{0x7FFF'FFFF, 65535, 65535};

struct Function {
  Kernel kernel;
  size_t maxDynamicSharedBytes;
};

struct Module {
  struct Variable {
    Word address;
    size_t bytes;
  };
  std::map<std::string, Handle> functions;
  std::map<std::string, Variable> variables;
};

struct Event {
  bool isTimed;
  std::optional<std::chrono::steady_clock::time_point> recorded = {};
};

struct Stream {
  bool isNonBlocking;
};

/// A device's primary context, which owns everything made while it is current.
struct Context {
  Handle handle;
  int device;
  DeviceMemory memory;
  unsigned references = 0;
  Status stickyError = Status::Success;
  std::optional<Handle> busyStream = {}; ///< Where a kernel is running.
  std::map<Handle, Module> modules = {};
  std::map<Handle, Function> functions = {};
  std::map<Handle, Stream> streams = {};
  std::map<Handle, Event> events = {};
};

struct Driver {
  std::mutex mutex;
  std::atomic<int> threadsAtMutex = 0;
  std::condition_variable_any kernelEnded;
  bool isInitialized = false;
  std::deque<Context> contexts;
  Handle nextHandle = 0x1000;
};

Driver &getDriver();

/// The calling thread's context, if it has one that is alive and has seen no fault.
Context &getCurrentContext();
/// The same, once no other thread's kernel is running in it.
Context &getIdleContext();
/// The same, for work on one of its streams, once no kernel that the work must follow is running.
Context &getStreamContext(Handle stream);

void awaitKernel(Context &context);
/// Temporarily releases the driver's lock, which the caller holds, until no thread waits for it.
void yieldDriverLock();

template <class Object> Object &lookUp(std::map<Handle, Object> &objects, Handle handle) {
  auto match = objects.find(handle);
  require(match != objects.end(), Status::InvalidHandle);
  return match->second;
}

template <class Object> Handle registerHandle(std::map<Handle, Object> &objects, Object object) {
  return objects.emplace(getDriver().nextHandle++, std::move(object)).first->first;
}

/// Dereferences an output parameter, which must not be null.
template <class T> T &out(T *pointer) {
  require(pointer);
  return *pointer;
}

/// Prints a failure's message, if it has one, and keeps it for `cuGetErrorString`.
void report(const Failure &failure);

/// Runs the body of an entry point under the driver's lock, and turns a Failure into its code.
template <class Body> Status runApiCall(Body body, bool needsInit = true) {
  ++getDriver().threadsAtMutex;
  std::lock_guard lock(getDriver().mutex);
  --getDriver().threadsAtMutex;
  try {
    require(!needsInit || getDriver().isInitialized, Status::NotInitialized);
    body();
    return Status::Success;
  } catch (const Failure &failure) {
    report(failure);
    return failure.status;
  }
}

} // namespace sim
