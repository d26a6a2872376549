// Allocation, copies and fills.

#include "Driver.h"

#include <cstring>

namespace sim {
namespace {

using Owner = DeviceMemory::Owner;

/// Addresses are unified, so the host can name the memory of any device.
uint8_t *findDeviceBytes(Word address, size_t bytes) {
  for (Context &context : getDriver().contexts)
    if (uint8_t *data = context.memory.find(address, bytes))
      return data;
  return nullptr;
}

/// Where a copy reads or writes, laid out as each half of CUDA_MEMCPY2D.
struct CopySide {
  enum Kind : int { Host = 1, Device = 2, Unified = 4 };
  size_t x = 0, y = 0;
  Kind kind;
  const void *host = nullptr;
  Word device = 0;
  void *array = nullptr;
  size_t pitch = 0;

  uint8_t *locate(size_t width, size_t height) const {
    require(kind == Host || kind == Device || kind == Unified);
    require(height == 1 || (x + width <= pitch && pitch <= INT32_MAX));
    size_t start = y * pitch + x;
    if (kind != Host)
      if (uint8_t *data = findDeviceBytes(device + start, (height - 1) * pitch + width))
        return data;
    Word address = kind == Host ? reinterpret_cast<Word>(host) : device;
    require(kind != Device && address != 0 && address < kFirstDeviceAddress);
    return reinterpret_cast<uint8_t *>(address + start);
  }
};

struct Copy2D {
  CopySide from, to;
  size_t width, height = 1;
};
static_assert(sizeof(Copy2D) == 128);

CopySide createHostSide(const void *pointer) { return {.kind = CopySide::Host, .host = pointer}; }
CopySide createDeviceSide(Word address) { return {.kind = CopySide::Device, .device = address}; }
CopySide createUnifiedSide(Word address) { return {.kind = CopySide::Unified, .device = address}; }

Status copyRows(const Copy2D &copy, Handle stream = 0) {
  return runApiCall([&] {
    getStreamContext(stream);
    if (copy.width == 0 || copy.height == 0)
      return;
    const uint8_t *from = copy.from.locate(copy.width, copy.height);
    uint8_t *to = copy.to.locate(copy.width, copy.height);
    for (size_t row = 0; row < copy.height; ++row)
      std::memmove(to + row * copy.to.pitch, from + row * copy.from.pitch, copy.width);
  });
}

template <class T> Status fillDevice(Word address, T value, size_t count, Handle stream = 0) {
  return runApiCall([&] {
    getStreamContext(stream);
    if (count == 0)
      return;
    uint8_t *data = findDeviceBytes(address, count * sizeof value);
    require(data && address % sizeof value == 0 && count <= SIZE_MAX / sizeof value);
    std::fill_n(reinterpret_cast<T *>(data), count, value);
  });
}

Status releaseMemory(Word address, Owner owner) {
  return runApiCall([&] {
    getIdleContext();
    bool released = address == 0;
    for (Context &context : getDriver().contexts)
      released |= context.memory.release(address, owner);
    require(released);
  });
}

} // namespace

DRIVER_API cuMemGetInfo_v2(size_t *free, size_t *total) {
  return runApiCall([&] {
    out(free) = getCurrentContext().memory.freeBytes();
    out(total) = getCurrentContext().memory.totalBytes();
  });
}

DRIVER_API cuMemAlloc_v2(Word *address, size_t bytes) {
  return runApiCall([&] {
    require(address);
    *address = getCurrentContext().memory.allocate(bytes, Owner::Device);
  });
}

DRIVER_API cuMemHostAlloc(void **pointer, size_t bytes, unsigned) {
  return runApiCall([&] {
    require(pointer);
    *pointer = reinterpret_cast<void *>(getCurrentContext().memory.allocate(bytes, Owner::Host));
  });
}

DRIVER_API cuMemAllocHost_v2(void **pointer, size_t bytes) {
  return cuMemHostAlloc(pointer, bytes, 0);
}

DRIVER_API cuMemHostGetDevicePointer_v2(Word *address, void *pointer, unsigned flags) {
  return runApiCall([&] {
    require(getCurrentContext().memory.find(reinterpret_cast<Word>(pointer), 1) && flags == 0);
    out(address) = reinterpret_cast<Word>(pointer);
  });
}

DRIVER_API cuMemFree_v2(Word address) { return releaseMemory(address, Owner::Device); }

DRIVER_API cuMemFreeHost(void *pointer) {
  return releaseMemory(reinterpret_cast<Word>(pointer), Owner::Host);
}

DRIVER_API cuMemcpy(Word to, Word from, size_t bytes) {
  return copyRows({createUnifiedSide(from), createUnifiedSide(to), bytes});
}

DRIVER_API cuMemcpyAsync(Word to, Word from, size_t bytes, Handle stream) {
  return copyRows({createUnifiedSide(from), createUnifiedSide(to), bytes}, stream);
}

DRIVER_API cuMemcpyHtoD_v2(Word to, const void *from, size_t bytes) {
  return copyRows({createHostSide(from), createDeviceSide(to), bytes});
}

DRIVER_API cuMemcpyHtoDAsync_v2(Word to, const void *from, size_t bytes, Handle stream) {
  return copyRows({createHostSide(from), createDeviceSide(to), bytes}, stream);
}

DRIVER_API cuMemcpyDtoH_v2(void *to, Word from, size_t bytes) {
  return copyRows({createDeviceSide(from), createHostSide(to), bytes});
}

DRIVER_API cuMemcpyDtoHAsync_v2(void *to, Word from, size_t bytes, Handle stream) {
  return copyRows({createDeviceSide(from), createHostSide(to), bytes}, stream);
}

DRIVER_API cuMemcpyDtoD_v2(Word to, Word from, size_t bytes) {
  return copyRows({createDeviceSide(from), createDeviceSide(to), bytes});
}

DRIVER_API cuMemcpyDtoDAsync_v2(Word to, Word from, size_t bytes, Handle stream) {
  return copyRows({createDeviceSide(from), createDeviceSide(to), bytes}, stream);
}

DRIVER_API cuMemcpy2DAsync_v2(const void *copy, Handle stream) {
  return copy ? copyRows(*static_cast<const Copy2D *>(copy), stream) : Status::InvalidValue;
}

DRIVER_API cuMemcpy2D_v2(const void *copy) { return cuMemcpy2DAsync_v2(copy, 0); }

DRIVER_API cuMemcpy2DUnaligned_v2(const void *copy) { return cuMemcpy2DAsync_v2(copy, 0); }

DRIVER_API cuMemsetD8_v2(Word to, uint8_t value, size_t count) {
  return fillDevice(to, value, count);
}

DRIVER_API cuMemsetD8Async(Word to, uint8_t value, size_t count, Handle stream) {
  return fillDevice(to, value, count, stream);
}

DRIVER_API cuMemsetD16_v2(Word to, uint16_t value, size_t count) {
  return fillDevice(to, value, count);
}

DRIVER_API cuMemsetD16Async(Word to, uint16_t value, size_t count, Handle stream) {
  return fillDevice(to, value, count, stream);
}

DRIVER_API cuMemsetD32_v2(Word to, uint32_t value, size_t count) {
  return fillDevice(to, value, count);
}

DRIVER_API cuMemsetD32Async(Word to, uint32_t value, size_t count, Handle stream) {
  return fillDevice(to, value, count, stream);
}

} // namespace sim
