// Exports `DeviceMemory`, and the functions that act on a whole GPU.

#include "Bindings/Device.h"

#include "llvm/ADT/DenseSet.h"

using namespace tile;

/// Identifies `DeviceMemory` objects. It is "tilejit" and "deviceme" in ASCII.
static constexpr napi_type_tag kDeviceMemoryTag{0x74696c656a6974, 0x6465766963656d65};

namespace {
class DeviceMemory;

/// The `DeviceMemory` objects of this thread that own a buffer.
///
/// Node-API runs finalizers only when the event loop turns, so a synchronous loop would never free
/// the tensors that it drops. Allocations therefore scan for objects that have been collected.
class DeviceMemoryRegistry {
public:
  static DeviceMemoryRegistry &getCurrent() {
    static thread_local DeviceMemoryRegistry registry;
    return registry;
  }

  /// Scans if enough has been allocated since the last scan.
  void prepareAllocation(Napi::Env env, size_t byteCount) {
    // The first limits the unreachable memory, and the second the amortized cost of the scans.
    constexpr size_t kScanIntervalBytes = 64 << 20, kVisitsPerAllocation = 8;
    bytesSinceScan += byteCount;
    if (bytesSinceScan >= kScanIntervalBytes ||
        ++allocationsSinceScan * kVisitsPerAllocation >= owners.size())
      freeCollected(env);
  }

  /// Frees the buffers of the objects that the garbage collector has collected.
  void freeCollected(Napi::Env env);

  llvm::DenseSet<DeviceMemory *> owners;

private:
  size_t bytesSinceScan = 0, allocationsSinceScan = 0;
};

class DeviceMemory : public Napi::ObjectWrap<DeviceMemory> {
public:
  explicit DeviceMemory(const Napi::CallbackInfo &info) : ObjectWrap(info) {
    Napi::Env env = info.Env();
    const cuda::Device &device = getDevice(info[0]);
    int64_t byteCount = toInteger(info[1]);
    DeviceMemoryRegistry::getCurrent().prepareAllocation(env, byteCount);
    auto newBuffer = getValueOrThrow(env, cuda::Buffer::allocate(device, byteCount));
    throwIfError(env, initializeBuffer(*newBuffer, info[2]));
    info.This().As<Napi::Object>().TypeTag(&kDeviceMemoryTag);
    buffer = std::move(newBuffer);
    DeviceMemoryRegistry::getCurrent().owners.insert(this);
    // This makes V8 collect garbage sooner when objects own much device memory.
    Napi::MemoryManagement::AdjustExternalMemory(env, byteCount);
  }

  void Finalize(Napi::BasicEnv env) override {
    if (!buffer)
      return;
    DeviceMemoryRegistry::getCurrent().owners.erase(this);
    Napi::MemoryManagement::AdjustExternalMemory(env, -static_cast<int64_t>(buffer->byteCount));
    buffer.reset();
  }

  void dispose(const Napi::CallbackInfo &info) { Finalize(info.Env()); }

  void copyTo(const Napi::CallbackInfo &info) {
    if (!buffer)
      return;
    auto destination = info[0].As<Napi::Uint8Array>();
    size_t byteCount = std::min(destination.ByteLength(), buffer->byteCount);
    throwIfError(info.Env(),
                 buffer->device.copyToHost(destination.Data(), buffer->address, byteCount));
  }

  Napi::Value getAddress(const Napi::CallbackInfo &info) {
    return Napi::Value::From(info.Env(), buffer ? buffer->address : 0);
  }

  /// Null once this object is disposed.
  std::shared_ptr<cuda::Buffer> buffer;

private:
  /// Copies `contents` if it is a Uint8Array or a `DeviceMemory`, and otherwise fills with zeros.
  static llvm::Error initializeBuffer(const cuda::Buffer &destination, Napi::Value contents) {
    const cuda::Device &device = destination.device;
    if (contents.IsTypedArray()) {
      auto source = contents.As<Napi::Uint8Array>();
      return device.copyToDevice(destination.address, source.Data(),
                                 std::min(source.ByteLength(), destination.byteCount));
    }
    if (std::shared_ptr<cuda::Buffer> source = getDeviceBuffer(contents))
      return device.copyOnDevice(destination.address, source->address,
                                 std::min(source->byteCount, destination.byteCount));
    return device.fillWithZeros(destination.address, destination.byteCount);
  }
};

void DeviceMemoryRegistry::freeCollected(Napi::Env env) {
  Napi::HandleScope scope(env);
  bytesSinceScan = allocationsSinceScan = 0;
  for (DeviceMemory *owner : std::vector(owners.begin(), owners.end()))
    if (owner->Value().IsEmpty())
      owner->Finalize(env);
}
} // namespace

std::shared_ptr<cuda::Buffer> tile::getDeviceBuffer(Napi::Value value) {
  if (!value.IsObject() || !value.As<Napi::Object>().CheckTypeTag(&kDeviceMemoryTag))
    return nullptr;
  return DeviceMemory::Unwrap(value.As<Napi::Object>())->buffer;
}

static void collectDeviceMemory(const Napi::CallbackInfo &info) {
  // V8 collects immediately when external memory grows by more than half of its heap limit.
  constexpr int64_t kPressureBytes = int64_t{1} << 40;
  Napi::MemoryManagement::AdjustExternalMemory(info.Env(), kPressureBytes);
  Napi::MemoryManagement::AdjustExternalMemory(info.Env(), -kPressureBytes);
  DeviceMemoryRegistry::getCurrent().freeCollected(info.Env());
}

static Napi::Value describeDevice(const Napi::CallbackInfo &info) {
  auto device = cuda::Device::open(toInteger(info[0]));
  if (!device)
    return Napi::String::New(info.Env(), llvm::toString(device.takeError()));
  const cuda::DeviceProperties &properties = (*device)->getProperties();
  auto description = Napi::Object::New(info.Env());
  description["name"] = properties.name;
  description["capability"] = 10 * properties.capabilityMajor + properties.capabilityMinor;
  description["multiprocessorCount"] = properties.multiprocessorCount;
  description["maxSharedBytes"] = properties.maxSharedBytes;
  return description;
}

static void synchronizeDevice(const Napi::CallbackInfo &info) {
  throwIfError(info.Env(), getDevice(info[0]).synchronize());
}

void tile::exportDevice(Napi::Env env, Napi::Object exports) {
  exports["describeDevice"] = Napi::Function::New<describeDevice>(env);
  exports["synchronize"] = Napi::Function::New<synchronizeDevice>(env);
  exports["collectDeviceMemory"] = Napi::Function::New<collectDeviceMemory>(env);
  exports["DeviceMemory"] = DeviceMemory::DefineClass(
      env, "DeviceMemory",
      {DeviceMemory::InstanceMethod<&DeviceMemory::dispose>("dispose"),
       DeviceMemory::InstanceMethod<&DeviceMemory::copyTo>("copyTo"),
       DeviceMemory::InstanceMethod<&DeviceMemory::getAddress>("getAddress")});
}
