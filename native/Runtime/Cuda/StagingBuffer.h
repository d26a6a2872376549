// A temporary copy in device memory of a tensor that is in host memory.

#pragma once

#include "Runtime/Cuda/Device.h"

#include "llvm/ADT/ArrayRef.h"

namespace tile::cuda {

/// A strided tensor in host memory.
struct HostTensor {
  /// The address of the element whose indices are all zero.
  std::byte *data;
  /// The elements are within [`data + beginByte`, `data + endByte`), and `beginByte` is at most 0.
  int64_t beginByte, endByte;
  int64_t elementBytes;
  /// The strides are in elements.
  llvm::ArrayRef<int64_t> shape, strides;
};

/// The copy includes the gaps between the elements, so it has the same strides as the tensor.
class StagingBuffer {
public:
  explicit StagingBuffer(const HostTensor &tensor) : tensor(tensor) {}

  /// Allocates the copy, and returns the device address that corresponds to `tensor.data`.
  llvm::Expected<DeviceAddress> copyToDevice(const Device &device);
  /// Copies the elements back. It preserves the gaps, which may belong to another output.
  llvm::Error copyToHost() const;

private:
  size_t getRangeBytes() const { return tensor.endByte - tensor.beginByte; }

  HostTensor tensor;
  std::shared_ptr<Buffer> buffer;
  DeviceAddress deviceData = 0;
};

} // namespace tile::cuda
