// Exports `DeviceCode`: a kernel that is loaded on a GPU. A tensor argument is either a
// `DeviceMemory`, or a typed array that is copied to the device and, if it is written, back.

#include "Bindings/Calls.h"
#include "Bindings/Device.h"
#include "Bindings/NodeInternals.h"
#include "Bindings/Task.h"
#include "Runtime/Cuda/CudaKernel.h"
#include "Runtime/Cuda/StagingBuffer.h"

#include "llvm/ADT/DenseMap.h"

using namespace tile;

namespace {
/// See `DeviceBufferBinding` in lib/native/types.ts.
struct DeviceBufferBinding {
  BufferBinding base;
  int64_t shapeSlot, stridesSlot, rank, elementBytes;

  static DeviceBufferBinding fromObject(Napi::Object object) {
    return {BufferBinding::fromObject(object), toInteger(object.Get("shapeSlot")),
            toInteger(object.Get("stridesSlot")), toInteger(object.Get("rank")),
            toInteger(object.Get("elementBytes"))};
  }
};

/// The state of a prepared call. Like `CpuCall`, and for the same reason, it is stored in an
/// ArrayBuffer, followed by its bindings.
struct DeviceCall {
  /// Identifies the call's entry in the cache of launch parameters.
  int64_t id;
  uint32_t bindingCount;
  bool shouldCheckOverlap;

  static DeviceCall &fromValue(Napi::Value value) {
    return *static_cast<DeviceCall *>(value.As<Napi::ArrayBuffer>().Data());
  }

  llvm::MutableArrayRef<DeviceBufferBinding> getBindings() {
    return {reinterpret_cast<DeviceBufferBinding *>(this + 1), bindingCount};
  }
};

/// One execution of a `DeviceCall`, which owns the memory that the execution uses.
class DeviceInvocation {
public:
  DeviceInvocation(std::shared_ptr<cuda::Kernel> loadedKernel, Napi::BigInt64Array slotArray)
      : kernel(std::move(loadedKernel)), kernelCall(kernel),
        slots(slotArray.Data(), slotArray.Data() + slotArray.ElementLength()) {}

  /// Stores the address of each tensor `getArgument(index)` in its slot.
  BindResult bindArguments(DeviceCall &call, llvm::function_ref<Napi::Value(size_t)> getArgument) {
    if (!kernel)
      return std::unexpected(BindError::Disposed);
    llvm::SmallVector<BufferBinding, 8> baseBindings;
    for (auto [index, binding] : llvm::enumerate(call.getBindings())) {
      if (std::cmp_less(bindArgument(binding, getArgument(index)), binding.base.minLength))
        return std::unexpected(BindError::Resized);
      baseBindings.push_back(binding.base);
    }
    if (call.shouldCheckOverlap && hasOverlappingOutput(baseBindings, slots))
      return std::unexpected(BindError::Overlap);
    return {};
  }

  /// Copies the host tensors to the device, runs the kernel, and copies the outputs back. It uses
  /// no JavaScript value, so it may run on any thread.
  llvm::Error execute(cuda::LaunchParameters &launchParameters, bool shouldSynchronize) {
    for (auto &[binding, stagingBuffer] : stagedTensors)
      if (llvm::Error error =
              stagingBuffer.copyToDevice(kernel->device).moveInto(slots[binding.addressSlot]))
        return error;
    if (llvm::Error error =
            kernelCall.run(slots, launchParameters, shouldSynchronize || !stagedTensors.empty()))
      return error;
    if (kernelCall.getStatus().code != StatusCode::Success)
      return llvm::Error::success();
    for (const auto &[binding, stagingBuffer] : stagedTensors)
      if (binding.isWritten)
        if (llvm::Error error = stagingBuffer.copyToHost())
          return error;
    return llvm::Error::success();
  }

  /// Throws `error`, the result of `execute`, or returns the call's status. It releases the memory
  /// now, rather than when the task is garbage-collected.
  Napi::Value complete(Napi::Env env, llvm::Error error) {
    stagedTensors.clear();
    retainedMemory.clear();
    throwIfError(env, std::move(error), kernelCall.canRetry());
    return {env, createStatusObject(env, kernelCall.getStatus(), kernelCall.getPrintBuffers())};
  }

  void cancel() { kernelCall.cancel(); }

private:
  /// Retains `argument`, stores its address in its slot, and returns its length in elements.
  size_t bindArgument(const DeviceBufferBinding &binding, Napi::Value argument) {
    const BufferBinding &base = binding.base;
    if (!argument.IsTypedArray()) {
      std::shared_ptr<cuda::Buffer> buffer = getDeviceBuffer(argument);
      if (!buffer)
        return 0;
      slots[base.addressSlot] = static_cast<ArgumentSlot>(buffer->address) + base.byteOffset;
      retainedMemory.push_back(buffer);
      return buffer->byteCount / binding.elementBytes;
    }
    size_t length = 0;
    void *data = nullptr;
    napi_get_typedarray_info(argument.Env(), argument, nullptr, &length, &data, nullptr, nullptr);
    // The host address serves the overlap check, until `execute` replaces it.
    slots[base.addressSlot] = reinterpret_cast<ArgumentSlot>(data) + base.byteOffset;
    retainedMemory.push_back(pinMemory(argument.Env(), argument));
    cuda::HostTensor tensor{.data = static_cast<std::byte *>(data) + base.byteOffset,
                            .beginByte = base.beginByte,
                            .endByte = base.endByte,
                            .elementBytes = binding.elementBytes,
                            .shape = llvm::ArrayRef(slots).slice(binding.shapeSlot, binding.rank),
                            .strides =
                                llvm::ArrayRef(slots).slice(binding.stridesSlot, binding.rank)};
    stagedTensors.emplace_back(base, tensor);
    return length;
  }

  /// Null if the code is disposed.
  std::shared_ptr<cuda::Kernel> kernel;
  cuda::KernelCall kernelCall;
  llvm::SmallVector<ArgumentSlot, 64> slots;
  std::vector<std::pair<BufferBinding, cuda::StagingBuffer>> stagedTensors;
  llvm::SmallVector<std::shared_ptr<void>, 8> retainedMemory;
};

class DeviceCode : public Napi::ObjectWrap<DeviceCode> {
public:
  using ObjectWrap::ObjectWrap;

  void load(const Napi::CallbackInfo &info) {
    const cuda::Device &device = getDevice(info[0]);
    *kernel =
        getValueOrThrow(info.Env(), cuda::Kernel::load(device, getBufferContents(info[1]).str()));
  }

  Napi::Value loadInBackground(const Napi::CallbackInfo &info) {
    auto result = std::make_shared<std::optional<llvm::Expected<std::shared_ptr<cuda::Kernel>>>>();
    auto execute = [result, device = &getDevice(info[0]), ptx = getBufferContents(info[1]).str()] {
      result->emplace(cuda::Kernel::load(*device, ptx));
    };
    auto complete = [result, destination = kernel](Napi::Env env) {
      *destination = getValueOrThrow(env, std::move(result->value()));
      return env.Undefined();
    };
    return startTask(info[2].As<Napi::Function>(), {std::move(execute), complete});
  }

  Napi::Value prepareCall(const Napi::CallbackInfo &info) {
    auto bindings = info[0].As<Napi::Array>();
    uint32_t bindingCount = bindings.Length();
    auto storage = Napi::ArrayBuffer::New(
        info.Env(), sizeof(DeviceCall) + bindingCount * sizeof(DeviceBufferBinding));
    DeviceCall &call = DeviceCall::fromValue(storage);
    call = {nextCallId++, bindingCount, info[1].ToBoolean()};
    for (uint32_t index = 0; index < bindingCount; ++index)
      call.getBindings()[index] =
          DeviceBufferBinding::fromObject(bindings.Get(index).As<Napi::Object>());
    return storage;
  }

  Napi::Value run(const Napi::CallbackInfo &info) {
    DeviceCall &call = DeviceCall::fromValue(info[0]);
    DeviceInvocation invocation(*kernel, info[1].As<Napi::BigInt64Array>());
    auto getArgument = [&](size_t index) { return info[2 + index]; };
    if (BindResult result = invocation.bindArguments(call, getArgument); !result)
      return createStatusObject(info.Env(), result.error());
    auto cancel = [&] { invocation.cancel(); };
    std::optional<TerminationGuard> terminationGuard(cancel);
    llvm::Error error = invocation.execute(*getLaunchParameters(call), /*shouldSynchronize=*/false);
    terminationGuard.reset();
    return invocation.complete(info.Env(), std::move(error));
  }

  Napi::Value start(const Napi::CallbackInfo &info) {
    DeviceCall &call = DeviceCall::fromValue(info[0]);
    auto invocation =
        std::make_shared<DeviceInvocation>(*kernel, info[1].As<Napi::BigInt64Array>());
    auto getArgument = [&](size_t index) { return info[2].As<Napi::Array>().Get(index); };
    if (BindResult result = invocation->bindArguments(call, getArgument); !result)
      return createStatusObject(info.Env(), result.error());
    auto error = std::make_shared<std::optional<llvm::Error>>();
    auto execute = [invocation, error, launchParameters = getLaunchParameters(call)] {
      error->emplace(invocation->execute(*launchParameters, /*shouldSynchronize=*/true));
    };
    auto complete = [invocation, error](Napi::Env env) {
      return invocation->complete(env, std::move(error->value()));
    };
    return startTask(info[3].As<Napi::Function>(),
                     {execute, complete, [invocation] { invocation->cancel(); }});
  }

  void dispose(const Napi::CallbackInfo &) { kernel->reset(); }

private:
  /// Returns the cache entry of `call`, which is empty until the call has run.
  std::shared_ptr<cuda::LaunchParameters> getLaunchParameters(const DeviceCall &call) {
    // This bounds the cache's memory. A miss costs one launch of the launch-parameter kernel.
    constexpr size_t kMaxCachedCallCount = 1024;
    if (launchParameterCache.size() >= kMaxCachedCallCount &&
        !launchParameterCache.contains(call.id))
      launchParameterCache.clear();
    std::shared_ptr<cuda::LaunchParameters> &entry = launchParameterCache[call.id];
    if (!entry)
      entry = std::make_shared<cuda::LaunchParameters>();
    return entry;
  }

  /// The outer pointer is shared with a background load, which may outlive this object. The inner
  /// one is null before the kernel is loaded, and after it is disposed.
  std::shared_ptr<std::shared_ptr<cuda::Kernel>> kernel =
      std::make_shared<std::shared_ptr<cuda::Kernel>>();
  llvm::DenseMap<int64_t, std::shared_ptr<cuda::LaunchParameters>> launchParameterCache;
  int64_t nextCallId = 0;
};
} // namespace

void tile::exportDeviceCode(Napi::Env env, Napi::Object exports) {
  exports["DeviceCode"] = DeviceCode::DefineClass(
      env, "DeviceCode",
      {DeviceCode::InstanceMethod<&DeviceCode::load>("load"),
       DeviceCode::InstanceMethod<&DeviceCode::loadInBackground>("loadInBackground"),
       DeviceCode::InstanceMethod<&DeviceCode::prepareCall>("prepareCall"),
       DeviceCode::InstanceMethod<&DeviceCode::run>("run"),
       DeviceCode::InstanceMethod<&DeviceCode::start>("start"),
       DeviceCode::InstanceMethod<&DeviceCode::dispose>("dispose")});
}
