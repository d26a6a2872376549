#include "Runtime/Cuda/StagingBuffer.h"
#include "Support/Error.h"

#include "llvm/Support/MathExtras.h"

#include <utility>

using namespace tile;
using namespace tile::cuda;

llvm::Expected<DeviceAddress> StagingBuffer::copyToDevice(const Device &device) {
  assert(tensor.beginByte <= 0 && tensor.beginByte <= tensor.endByte && "invalid byte range");
  // The generated code assumes this alignment of `tensor.data` for its vector accesses.
  constexpr uint64_t kTensorAlignmentBytes = 16;
  uint64_t dataOffset = llvm::alignTo(-tensor.beginByte, kTensorAlignmentBytes);
  if (llvm::Error error = Buffer::allocate(device, dataOffset + tensor.endByte).moveInto(buffer))
    return error;
  deviceData = buffer->address + dataOffset;
  if (llvm::Error error = device.copyToDevice(deviceData + tensor.beginByte,
                                              tensor.data + tensor.beginByte, getRangeBytes()))
    return error;
  return deviceData;
}

/// Copies the elements of a tensor between two host buffers that have the same `strides`.
static void copyStridedElements(std::byte *destination, const std::byte *source,
                                llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides,
                                int64_t elementBytes) {
  if (shape.empty() || (shape.size() == 1 && strides.front() == 1)) {
    std::copy_n(source, llvm::product_of(shape, elementBytes), destination);
    return;
  }
  for (int64_t index = 0; index < shape.front(); ++index) {
    int64_t byteOffset = index * strides.front() * elementBytes;
    copyStridedElements(destination + byteOffset, source + byteOffset, shape.drop_front(),
                        strides.drop_front(), elementBytes);
  }
}

llvm::Error StagingBuffer::copyToHost() const {
  assert(buffer && "the tensor was never copied to the device");
  const Device &device = buffer->device;
  DeviceAddress source = deviceData + tensor.beginByte;
  size_t rangeBytes = getRangeBytes();
  bool hasGaps =
      std::cmp_not_equal(llvm::product_of(tensor.shape, tensor.elementBytes), rangeBytes);
  if (!hasGaps)
    return device.copyToHost(tensor.data + tensor.beginByte, source, rangeBytes);

  std::unique_ptr<std::byte[]> hostCopy(new (std::nothrow) std::byte[rangeBytes]);
  if (!hostCopy)
    return createError(ErrorCode::OutOfMemory, "cannot allocate " + llvm::Twine(rangeBytes) +
                                                   " bytes to copy an output to the host");
  if (llvm::Error error = device.copyToHost(hostCopy.get(), source, rangeBytes))
    return error;
  copyStridedElements(tensor.data, hostCopy.get() - tensor.beginByte, tensor.shape, tensor.strides,
                      tensor.elementBytes);
  return llvm::Error::success();
}
