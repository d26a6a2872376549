// Access to the GPUs and the device memory that JavaScript values denote.

#pragma once

#include "Bindings/Bindings.h"
#include "Runtime/Cuda/Device.h"

namespace tile {

/// Returns the GPU whose index is the number `ordinal`, or throws.
inline const cuda::Device &getDevice(Napi::Value ordinal) {
  return *getValueOrThrow(ordinal.Env(), cuda::Device::open(toInteger(ordinal)));
}

/// Returns the buffer of `value`, or null if it is not a `DeviceMemory` or has been disposed.
std::shared_ptr<cuda::Buffer> getDeviceBuffer(Napi::Value value);

} // namespace tile
