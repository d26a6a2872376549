#include "Runtime/Cuda/Device.h"
#include "Support/Error.h"

#include "llvm/Support/MathExtras.h"

#include <map>

using namespace tile;
using namespace tile::cuda;
using llvm::Error, llvm::Expected, llvm::Twine;

/// Invokes the calls in order and returns the first error, skipping the remaining calls.
template <typename First, typename... Rest>
static Error runUntilError(const First &first, const Rest &...rest) {
  Error error = first();
  if constexpr (sizeof...(rest) > 0)
    if (!error)
      return runUntilError(rest...);
  return error;
}

/// Returns `error` with the message "`context` (original message)" and the same code.
static Error addErrorContext(const Twine &context, Error error) {
  return llvm::handleErrors(std::move(error), [&](const CodedError &cause) {
    return createError(cause.code, context + " (" + cause.message() + ")");
  });
}

static Error queryDeviceProperties(int device, DeviceProperties &properties) {
  const Driver &driver = Driver::get();
  char name[256] = {};
  auto createQuery = [&](int *result, DeviceAttribute attribute) {
    return [=, &driver] { return driver.deviceGetAttribute(result, attribute, device); };
  };
  Error error =
      runUntilError([&] { return driver.deviceGetName(name, sizeof name - 1, device); },
                    createQuery(&properties.capabilityMajor, kComputeCapabilityMajor),
                    createQuery(&properties.capabilityMinor, kComputeCapabilityMinor),
                    createQuery(&properties.multiprocessorCount, kMultiprocessorCount),
                    createQuery(&properties.maxSharedBytes, kMaxSharedMemoryPerBlockOptIn));
  properties.name = name;
  return error;
}

Expected<Device *> Device::open(int64_t ordinal) {
  const Driver &driver = Driver::get();
  if (!driver.library)
    return createError(ErrorCode::Driver, "an NVIDIA driver (" + driver.loadError + ")");

  // Like the driver, the devices are never destroyed.
  static std::mutex devicesMutex;
  static auto &devices = *new std::map<int64_t, std::unique_ptr<Device>>;
  std::scoped_lock lock(devicesMutex);
  if (auto entry = devices.find(ordinal); entry != devices.end())
    return entry->second.get();

  int deviceCount = 0;
  if (Error error = runUntilError([&] { return driver.init(0); },
                                  [&] { return driver.deviceGetCount(&deviceCount); }))
    return addErrorContext("an NVIDIA GPU", std::move(error));
  if (ordinal >= deviceCount)
    return createError(ErrorCode::Driver, "GPU " + Twine(ordinal) + " (the device count is " +
                                              Twine(deviceCount) + ", and indices start at 0)");

  auto device = std::make_unique<Device>();
  if (Error error = runUntilError(
          [&] { return driver.deviceGet(&device->handle, static_cast<int>(ordinal)); },
          [&] { return queryDeviceProperties(device->handle, device->properties); }))
    return addErrorContext("a usable GPU", std::move(error));
  return (devices[ordinal] = std::move(device)).get();
}

Error Device::initializeContext() const {
  if (hasContext.load(std::memory_order_acquire))
    return Error::success();
  const Driver &driver = Driver::get();
  std::scoped_lock lock(contextMutex);
  if (Error error = runUntilError(
          [&] { return context ? Error::success() : driver.primaryCtxRetain(&context, handle); },
          [&] { return driver.ctxPushCurrent(context); }))
    return addErrorContext("cannot create a context on " + properties.name, std::move(error));
  Error error =
      sideStream ? Error::success() : driver.streamCreate(&sideStream, kStreamNonBlocking);
  hasContext.store(sideStream != nullptr, std::memory_order_release);
  return llvm::joinErrors(std::move(error), driver.ctxPopCurrent(nullptr));
}

template <typename... Calls> Error Device::runInContext(const Calls &...calls) const {
  if (Error error = runUntilError([&] { return initializeContext(); },
                                  [&] { return Driver::get().ctxPushCurrent(context); }))
    return error;
  Error error = runUntilError(calls...);
  return llvm::joinErrors(std::move(error), Driver::get().ctxPopCurrent(nullptr));
}

Error Device::copyToDevice(DeviceAddress destination, const void *source, size_t byteCount) const {
  if (byteCount == 0)
    return Error::success();
  return runInContext([&] { return Driver::get().memcpyHtoD(destination, source, byteCount); });
}

Error Device::copyToHost(void *destination, DeviceAddress source, size_t byteCount) const {
  if (byteCount == 0)
    return Error::success();
  return runInContext([&] { return Driver::get().memcpyDtoH(destination, source, byteCount); });
}

Error Device::copyOnDevice(DeviceAddress destination, DeviceAddress source,
                           size_t byteCount) const {
  if (byteCount == 0)
    return Error::success();
  return runInContext([&] { return Driver::get().memcpyDtoD(destination, source, byteCount); });
}

Error Device::fillWithZeros(DeviceAddress destination, size_t byteCount) const {
  if (byteCount == 0)
    return Error::success();
  return runInContext([&] { return Driver::get().memsetD8(destination, 0, byteCount); });
}

Error Device::synchronize() const {
  return runInContext([] { return Driver::get().streamSynchronize(nullptr); });
}

Error Device::storeConcurrently(DeviceAddress destination, uint32_t value) const {
  return runInContext(
      [&] { return Driver::get().memsetD32Async(destination, value, 1, sideStream); },
      [&] { return Driver::get().streamSynchronize(sideStream); });
}

void Device::scheduleFree(FreeFunction freeResource) const {
  {
    std::scoped_lock lock(deferralMutex);
    deferredFrees.push_back(std::move(freeResource));
    if (guardCount > 0)
      return;
  }
  runDeferredFrees();
}

void Device::runDeferredFrees() const {
  std::scoped_lock freeLock(freeMutex);
  std::vector<FreeFunction> frees;
  {
    std::scoped_lock lock(deferralMutex);
    frees.swap(deferredFrees);
  }
  if (frees.empty())
    return;
  // Enqueued work may still use the resources. A failure here means either a broken context, which
  // the next call reports, or a driver that is shutting down.
  llvm::consumeError(synchronize());
  for (const FreeFunction &freeResource : frees)
    llvm::consumeError(runInContext(freeResource));
}

Device::DeferFreesGuard::DeferFreesGuard(const Device &device) : device(device) {
  std::scoped_lock lock(device.deferralMutex);
  ++device.guardCount;
}

Device::DeferFreesGuard::~DeferFreesGuard() {
  {
    std::scoped_lock lock(device.deferralMutex);
    assert(device.guardCount > 0 && "unbalanced DeferFreesGuard");
    --device.guardCount;
    if (device.deferredFrees.empty())
      return;
  }
  device.runDeferredFrees();
}

Expected<std::shared_ptr<Buffer>> Buffer::allocate(const Device &device, size_t byteCount) {
  // An atomic on a narrow element updates the enclosing 32-bit word, and cuMemAlloc rejects 0.
  size_t paddedBytes = llvm::alignTo(std::max<size_t>(byteCount, 1), sizeof(uint32_t));
  DeviceAddress address = 0;
  auto tryAllocate = [&] {
    return device.runInContext([&] { return Driver::get().memAlloc(&address, paddedBytes); });
  };
  Error error = tryAllocate();
  if (error) {
    llvm::consumeError(std::move(error));
    device.runDeferredFrees();
    error = tryAllocate();
  }
  if (error)
    return addErrorContext("cannot allocate " + Twine(byteCount) + " bytes on " +
                               device.properties.name,
                           std::move(error));
  return std::make_shared<Buffer>(device, address, byteCount);
}

Buffer::~Buffer() {
  device.scheduleFree([memory = address] { return Driver::get().memFree(memory); });
}

Expected<std::unique_ptr<Module>> Module::load(const Device &device, const std::string &ptx) {
  char errorLog[2048] = {};
  JitOption options[] = {kErrorLogBuffer, kErrorLogBufferSizeBytes};
  void *optionValues[] = {errorLog, reinterpret_cast<void *>(sizeof errorLog - 1)};
  Handle handle = nullptr;
  if (Error error = device.runInContext([&] {
        return Driver::get().moduleLoadDataEx(&handle, ptx.c_str(), std::size(options), options,
                                              optionValues);
      }))
    return addErrorContext(Twine("the driver cannot load the PTX") + (*errorLog ? ": " : "") +
                               errorLog,
                           std::move(error));
  return std::make_unique<Module>(device, handle);
}

Module::~Module() {
  device.scheduleFree([module = handle] { return Driver::get().moduleUnload(module); });
}

Expected<Handle> Module::getFunction(const std::string &name, int sharedBytes) const {
  const Driver &driver = Driver::get();
  Handle function = nullptr;
  if (Error error = device.runInContext(
          [&] { return driver.moduleGetFunction(&function, handle, name.c_str()); },
          [&] {
            return driver.funcSetAttribute(function, kMaxDynamicSharedSizeBytes, sharedBytes);
          }))
    return error;
  return function;
}

Error Module::launch(Handle function, unsigned threadBlockCount, unsigned threadCount,
                     unsigned sharedBytes, void **parameters) const {
  return device.runInContext([&] {
    return Driver::get().launchKernel(function, threadBlockCount, 1, 1, threadCount, 1, 1,
                                      sharedBytes, /*stream=*/nullptr, parameters,
                                      /*extra=*/nullptr);
  });
}
