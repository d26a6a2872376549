// Exports `CpuCode`: loaded machine code, and the functions through which JavaScript calls it.

#include "Bindings/Calls.h"
#include "Bindings/NodeInternals.h"
#include "Bindings/Task.h"
#include "Runtime/Jit/JitLaunch.h"

#include "llvm/ADT/SmallVector.h"

using namespace tile;

namespace {
/// The state of a prepared call: everything except the addresses of its tensors.
///
/// Node-API runs finalizers only when the event loop turns, so objects that need one would
/// accumulate in a synchronous loop over many shapes. A `CpuCall` needs none: it is stored in an
/// ArrayBuffer, followed by its bindings, and its functions are bound copies of shared functions.
struct CpuCall {
  /// Points into the `CpuCode`. The kernel is null once that is disposed.
  const std::shared_ptr<LoadedKernel> *kernel;
  llvm::MutableArrayRef<ArgumentSlot> slots;
  llvm::MutableArrayRef<BufferBinding> bindings;
  unsigned threadCount;
  bool shouldCheckOverlap;

  static CpuCall &fromReceiver(napi_env env, napi_value receiver) {
    void *call = nullptr;
    napi_get_value_external(env, receiver, &call);
    return *static_cast<CpuCall *>(call);
  }

  /// Stores the addresses of `arrays`, one typed array per binding, in their slots.
  BindResult bindArrays(napi_env env, const napi_value *arrays) {
    if (!*kernel)
      return std::unexpected(BindError::Disposed);
    for (auto [index, binding] : llvm::enumerate(bindings)) {
      size_t length = 0;
      void *data = nullptr;
      // Only this length is reliable, since user code can redefine the `length` property.
      napi_status status =
          napi_get_typedarray_info(env, arrays[index], nullptr, &length, &data, nullptr, nullptr);
      if (status != napi_ok || std::cmp_less(length, binding.minLength))
        return std::unexpected(BindError::Resized);
      slots[binding.addressSlot] = reinterpret_cast<ArgumentSlot>(data) + binding.byteOffset;
    }
    if (shouldCheckOverlap && hasOverlappingOutput(bindings, slots))
      return std::unexpected(BindError::Overlap);
    return {};
  }
};
static_assert(std::is_trivially_destructible_v<CpuCall> &&
              std::is_trivially_destructible_v<BufferBinding>);
} // namespace

static napi_value createLaunchResult(Napi::Env env, const JitLaunch &launch) {
  return createStatusObject(env, launch.getStatus(),
                            llvm::make_second_range(launch.getPrintBuffers()));
}

/// The environment whose synchronous calls SIGINT cancels, which is the REPL's, or null.
static std::atomic<napi_env> interruptibleEnv;

/// Implements `NativeCall.run`. This is the hot path, so it uses the C API directly.
static napi_value runCpuCall(napi_env env, napi_callback_info info) {
  // Most kernels have no more tensors than this, and then one query returns all the arguments.
  constexpr size_t kInlineArgumentCount = 6;
  llvm::SmallVector<napi_value, kInlineArgumentCount> arrays;
  arrays.resize_for_overwrite(kInlineArgumentCount);
  size_t argumentCount = arrays.size();
  napi_value receiver = nullptr;
  napi_get_cb_info(env, info, &argumentCount, arrays.data(), &receiver, nullptr);
  CpuCall &call = CpuCall::fromReceiver(env, receiver);
  if (call.bindings.size() > arrays.size()) {
    argumentCount = call.bindings.size();
    arrays.resize(argumentCount);
    napi_get_cb_info(env, info, &argumentCount, arrays.data(), nullptr, nullptr);
  }
  return Napi::details::WrapCallback(env, [&]() -> napi_value {
    if (BindResult result = call.bindArrays(env, arrays.data()); !result)
      return createStatusObject(env, result.error());
    JitLaunch launch(call.threadCount);
    std::optional<platform::InterruptGuard> interruptGuard;
    if (interruptibleEnv.load(std::memory_order_relaxed) == env)
      interruptGuard.emplace([](void *context) { static_cast<JitLaunch *>(context)->cancel(); },
                             &launch);
    {
      auto cancel = [&] { launch.cancel(); };
      TerminationGuard terminationGuard(cancel);
      launch.run(**call.kernel, call.slots.data());
    }
    return createLaunchResult(env, launch);
  });
}

/// Implements `NativeCall.start`. The task has a copy of the slots, which the next call overwrites.
static Napi::Value startCpuCall(const Napi::CallbackInfo &info) {
  Napi::Env env = info.Env();
  CpuCall &call = CpuCall::fromReceiver(env, info.This());
  llvm::SmallVector<napi_value> arrays;
  forEachElement(info[0], [&](Napi::Value array) { arrays.push_back(array); });
  if (BindResult result = call.bindArrays(env, arrays.data()); !result)
    return createStatusObject(env, result.error());

  std::vector<std::shared_ptr<void>> pinnedMemory;
  for (napi_value array : arrays)
    pinnedMemory.push_back(pinMemory(env, array));
  auto launch = std::make_shared<JitLaunch>(call.threadCount);
  return startTask(
      info[1].As<Napi::Function>(),
      {.execute = [launch, kernel = *call.kernel, slots = call.slots.vec(),
                   pins = std::move(pinnedMemory)] { launch->run(*kernel, slots.data()); },
       .complete =
           [launch](Napi::Env env) { return Napi::Value(env, createLaunchResult(env, *launch)); },
       .cancel = [launch] { launch->cancel(); }});
}

namespace {
class CpuCode : public Napi::ObjectWrap<CpuCode> {
public:
  explicit CpuCode(const Napi::CallbackInfo &info) : ObjectWrap(info) {
    kernel = getValueOrThrow(info.Env(),
                             LoadedKernel::load(getBufferContents(info[0]), toString(info[1])));
  }

  Napi::Value prepareCall(const Napi::CallbackInfo &info) {
    Napi::Env env = info.Env();
    auto slots = info[0].As<Napi::BigInt64Array>();
    auto bindings = info[1].As<Napi::Array>();
    uint32_t bindingCount = bindings.Length();
    auto storage =
        Napi::ArrayBuffer::New(env, sizeof(CpuCall) + bindingCount * sizeof(BufferBinding));
    auto *call = static_cast<CpuCall *>(storage.Data());
    *call = {.kernel = &kernel,
             .slots = {slots.Data(), slots.ElementLength()},
             .bindings = {reinterpret_cast<BufferBinding *>(call + 1), bindingCount},
             .threadCount = static_cast<unsigned>(toInteger(info[2])),
             .shouldCheckOverlap = info[3].ToBoolean()};
    for (uint32_t index = 0; index < bindingCount; ++index)
      call->bindings[index] = BufferBinding::fromObject(bindings.Get(index).As<Napi::Object>());

    // Each function references the objects that `call` points into, which keeps them alive.
    auto owners = createArray(env, std::array<Napi::Value, 3>{storage, slots, info.This()});
    auto receiver = Napi::External<CpuCall>::New(env, call);
    auto result = Napi::Object::New(env);
    for (const char *name : {"run", "start"}) {
      auto function = info.This().As<Napi::Object>().Get(name).As<Napi::Function>();
      auto boundFunction =
          function.Get("bind").As<Napi::Function>().Call(function, {receiver}).As<Napi::Object>();
      boundFunction["owners"] = owners;
      result[name] = boundFunction;
    }
    return result;
  }

  void dispose(const Napi::CallbackInfo &) { kernel.reset(); }

private:
  std::shared_ptr<LoadedKernel> kernel;
};
} // namespace

static Napi::Value getDataAddress(const Napi::CallbackInfo &info) {
  void *data = nullptr;
  napi_get_typedarray_info(info.Env(), info[0], nullptr, nullptr, &data, nullptr, nullptr);
  return Napi::Value::From(info.Env(), reinterpret_cast<uintptr_t>(data));
}

static void setCancelOnInterrupt(const Napi::CallbackInfo &info) {
  interruptibleEnv = info[0].ToBoolean() ? napi_env(info.Env()) : nullptr;
}

void tile::exportCpuCode(Napi::Env env, Napi::Object exports) {
  exports["getDataAddress"] = Napi::Function::New<getDataAddress>(env);
  exports["setCancelOnInterrupt"] = Napi::Function::New<setCancelOnInterrupt>(env);
  Napi::Function constructor =
      CpuCode::DefineClass(env, "CpuCode",
                           {CpuCode::InstanceMethod<&CpuCode::prepareCall>("prepareCall"),
                            CpuCode::InstanceMethod<&CpuCode::dispose>("dispose")});
  // `prepareCall` binds these two to a `CpuCall`, whereas an instance method requires a `CpuCode`.
  napi_value run = nullptr;
  if (napi_create_function(env, "run", NAPI_AUTO_LENGTH, runCpuCall, nullptr, &run) != napi_ok)
    throw Napi::Error::New(env);
  auto prototype = constructor.Get("prototype").As<Napi::Object>();
  prototype["run"] = run;
  prototype["start"] = Napi::Function::New<startCpuCall>(env);
  exports["CpuCode"] = constructor;
}
