// Devices, their primary contexts, streams and events.

#include "Driver.h"

#include <thread>

namespace sim {
namespace {

constexpr int kDriverVersion = 12080;

/// By CUdevice_attribute, with an A100's values.
constexpr std::pair<int, int> kDeviceAttributes[] = {
    {1, kMaxThreadsPerBlock},
    {2, kMaxBlock.x},
    {3, kMaxBlock.y},
    {4, kMaxBlock.z},
    {5, kMaxGrid.x},
    {6, kMaxGrid.y},
    {7, kMaxGrid.z},
    {8, kDefaultSharedBytes},
    {9, 64 << 10}, // TOTAL_CONSTANT_MEMORY
    {10, kWarpSize},
    {11, INT32_MAX}, // MAX_PITCH
    {12, 65536},     // MAX_REGISTERS_PER_BLOCK
    {13, 1'410'000}, // CLOCK_RATE
    {16, 108},       // MULTIPROCESSOR_COUNT
    {17, 0},         // KERNEL_EXEC_TIMEOUT
    {18, 0},         // INTEGRATED
    {19, 1},         // CAN_MAP_HOST_MEMORY
    {20, 0},         // COMPUTE_MODE
    {36, 1'215'000}, // MEMORY_CLOCK_RATE
    {37, 5120},      // GLOBAL_MEMORY_BUS_WIDTH
    {38, 40 << 20},  // L2_CACHE_SIZE
    {39, 2048},      // MAX_THREADS_PER_MULTIPROCESSOR
    {41, 1},         // UNIFIED_ADDRESSING
    {75, 8},         // COMPUTE_CAPABILITY_MAJOR
    {76, 0},         // COMPUTE_CAPABILITY_MINOR
    {81, 164 << 10}, // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
    {82, 65536},     // MAX_REGISTERS_PER_MULTIPROCESSOR
    {106, 32},       // MAX_BLOCKS_PER_MULTIPROCESSOR
    {111, 1 << 10},  // RESERVED_SHARED_MEMORY_PER_BLOCK
};

thread_local std::vector<Context *> contextStack;

Context &getDeviceContext(int device) {
  require(size_t(device) < getDriver().contexts.size(), Status::InvalidDevice);
  return getDriver().contexts[device];
}

Context &getContextByHandle(Handle handle) {
  for (Context &context : getDriver().contexts)
    if (context.handle == handle)
      return context;
  throw Failure{Status::InvalidContext};
}

void resetContext(Context &context) {
  awaitKernel(context);
  context.memory.releaseAll();
  context.modules.clear();
  context.functions.clear();
  context.streams.clear();
  context.events.clear();
  context.stickyError = Status::Success;
}

} // namespace

Driver &getDriver() {
  // Never destroyed, because finalizers free device memory while the process exits.
  static Driver &instance = *new Driver;
  return instance;
}

Context &getCurrentContext() {
  require(!contextStack.empty(), Status::InvalidContext);
  Context &context = *contextStack.back();
  require(context.references > 0, Status::ContextIsDestroyed);
  require(context.stickyError == Status::Success, context.stickyError);
  return context;
}

Context &getIdleContext() {
  awaitKernel(getCurrentContext());
  return getCurrentContext();
}

Context &getStreamContext(Handle stream) {
  constexpr Handle kLastDefaultStream = 2; // Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
  Context &context = getCurrentContext();
  bool isNonBlocking = stream > kLastDefaultStream && lookUp(context.streams, stream).isNonBlocking;
  return isNonBlocking && context.busyStream != stream ? context : getIdleContext();
}

void awaitKernel(Context &context) {
  getDriver().kernelEnded.wait(getDriver().mutex, [&] { return !context.busyStream; });
}

void yieldDriverLock() {
  getDriver().mutex.unlock();
  while (getDriver().threadsAtMutex > 0)
    std::this_thread::yield();
  getDriver().mutex.lock();
}

DRIVER_API cuInit(unsigned flags) {
  return runApiCall(
      [&] {
        require(flags == 0);
        if (getDriver().isInitialized)
          return;
        int devices = getEnvironmentInteger("PTX_SIMULATOR_DEVICES", 1);
        require(devices > 0, Status::NoDevice);
        size_t capacity = getEnvironmentInteger("PTX_SIMULATOR_MEMORY", size_t(4) << 30);
        for (int device = 0; device < devices; ++device)
          getDriver().contexts.push_back(
              {getDriver().nextHandle++, device, {kFirstDeviceAddress * (device + 1), capacity}});
        getDriver().isInitialized = true;
      },
      false);
}

DRIVER_API cuDriverGetVersion(int *version) {
  return runApiCall([&] { out(version) = kDriverVersion; }, false);
}

DRIVER_API cuDeviceGetCount(int *count) {
  return runApiCall([&] { out(count) = getDriver().contexts.size(); });
}

DRIVER_API cuDeviceGet(int *device, int ordinal) {
  return runApiCall([&] { out(device) = getDeviceContext(ordinal).device; });
}

DRIVER_API cuDeviceGetName(char *name, int length, int device) {
  return runApiCall([&] {
    getDeviceContext(device);
    require(name && length > 0);
    std::snprintf(name, length, "Simulated A100");
  });
}

DRIVER_API cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return runApiCall([&] { out(bytes) = getDeviceContext(device).memory.totalBytes(); });
}

DRIVER_API cuDeviceGetAttribute(int *value, int attribute, int device) {
  return runApiCall([&] {
    getDeviceContext(device);
    if (attribute == 97) // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
      return void(out(value) = getOptInSharedBytes());
    for (auto [candidate, candidateValue] : kDeviceAttributes)
      if (candidate == attribute)
        return void(out(value) = candidateValue);
    fail(Status::InvalidValue, "the device attribute ", attribute, " is not simulated");
  });
}

DRIVER_API cuDevicePrimaryCtxRetain(Handle *handle, int device) {
  return runApiCall([&] {
    Context &context = getDeviceContext(device);
    require(!getEnvironmentInteger("PTX_SIMULATOR_NO_CONTEXT", 0), Status::OutOfMemory);
    out(handle) = context.handle;
    ++context.references;
  });
}

DRIVER_API cuDevicePrimaryCtxRelease_v2(int device) {
  return runApiCall([&] {
    Context &context = getDeviceContext(device);
    require(context.references > 0, Status::InvalidContext);
    if (--context.references == 0)
      resetContext(context);
  });
}

DRIVER_API cuDevicePrimaryCtxReset_v2(int device) {
  return runApiCall([&] { resetContext(getDeviceContext(device)); });
}

DRIVER_API cuCtxSetCurrent(Handle handle) {
  return runApiCall([&] {
    Context *context = handle ? &getContextByHandle(handle) : nullptr;
    if (!contextStack.empty())
      contextStack.pop_back();
    if (context)
      contextStack.push_back(context);
  });
}

DRIVER_API cuCtxGetCurrent(Handle *handle) {
  return runApiCall([&] { out(handle) = contextStack.empty() ? 0 : contextStack.back()->handle; });
}

DRIVER_API cuCtxPushCurrent_v2(Handle handle) {
  return runApiCall([&] { contextStack.push_back(&getContextByHandle(handle)); });
}

DRIVER_API cuCtxPopCurrent_v2(Handle *handle) {
  return runApiCall([&] {
    require(!contextStack.empty(), Status::InvalidContext);
    if (handle)
      *handle = contextStack.back()->handle;
    contextStack.pop_back();
  });
}

DRIVER_API cuCtxGetDevice(int *device) {
  return runApiCall([&] { out(device) = getCurrentContext().device; });
}

DRIVER_API cuCtxSynchronize() {
  return runApiCall([] { getIdleContext(); });
}

DRIVER_API cuStreamCreate(Handle *stream, unsigned flags) {
  return runApiCall([&] {
    constexpr unsigned kNonBlocking = 1;
    require(stream && flags <= kNonBlocking);
    *stream = registerHandle(getCurrentContext().streams, {flags == kNonBlocking});
  });
}

DRIVER_API cuStreamDestroy_v2(Handle stream) {
  return runApiCall(
      [&] { require(getCurrentContext().streams.erase(stream), Status::InvalidHandle); });
}

DRIVER_API cuStreamSynchronize(Handle stream) {
  return runApiCall([&] { getStreamContext(stream); });
}

DRIVER_API cuStreamQuery(Handle stream) { return cuStreamSynchronize(stream); }

DRIVER_API cuStreamWaitEvent(Handle stream, Handle event, unsigned) {
  return runApiCall([&] { lookUp(getStreamContext(stream).events, event); });
}

DRIVER_API cuEventCreate(Handle *event, unsigned flags) {
  return runApiCall([&] {
    constexpr unsigned kDisableTiming = 2;
    require(event);
    *event = registerHandle(getCurrentContext().events, {!(flags & kDisableTiming)});
  });
}

DRIVER_API cuEventDestroy_v2(Handle event) {
  return runApiCall(
      [&] { require(getCurrentContext().events.erase(event), Status::InvalidHandle); });
}

DRIVER_API cuEventRecord(Handle event, Handle stream) {
  return runApiCall([&] {
    lookUp(getStreamContext(stream).events, event).recorded = std::chrono::steady_clock::now();
  });
}

DRIVER_API cuEventSynchronize(Handle event) {
  return runApiCall([&] { lookUp(getCurrentContext().events, event); });
}

DRIVER_API cuEventQuery(Handle event) { return cuEventSynchronize(event); }

DRIVER_API cuEventElapsedTime(float *milliseconds, Handle start, Handle end) {
  return runApiCall([&] {
    auto getRecordedTime = [](Handle handle) {
      const Event &event = lookUp(getCurrentContext().events, handle);
      require(event.isTimed && event.recorded, Status::InvalidHandle);
      return *event.recorded;
    };
    out(milliseconds) =
        std::chrono::duration<float, std::milli>(getRecordedTime(end) - getRecordedTime(start))
            .count();
  });
}

DRIVER_API cuEventElapsedTime_v2(float *milliseconds, Handle start, Handle end) {
  return cuEventElapsedTime(milliseconds, start, end);
}

} // namespace sim
