// The allocations of one device, at addresses that mean nothing to the host and are never reused.

#pragma once

#include "Kernel.h"

#include <map>
#include <memory>

namespace sim {

void fillWithPoison(uint8_t *bytes, size_t count);

class DeviceMemory {
public:
  enum class Owner { Device, Host, Module };

  DeviceMemory(Word firstAddress, size_t capacity)
      : nextAddress(firstAddress), capacity(capacity) {}

  /// Page-locked host memory keeps its host address, at which kernels can reach it too.
  Word allocate(size_t bytes, Owner owner);
  /// Returns whether `address` was the start of such an allocation.
  bool release(Word address, Owner owner);
  void releaseAll();

  /// The storage of a range that lies within one allocation, or else null.
  uint8_t *find(Word address, size_t bytes) {
    return recent.contains(address, bytes) ? recent.data + (address - recent.start)
                                           : search(address, bytes);
  }

  /// Describes an invalid `address` relative to the preceding allocation.
  std::string describe(Word address) const;

  size_t totalBytes() const { return capacity; }
  size_t freeBytes() const { return capacity - used; }

private:
  struct Span {
    Word start = 0;
    size_t size = 0;
    uint8_t *data = nullptr;
    bool contains(Word address, size_t bytes) const {
      return address - start < size && bytes <= size - (address - start);
    }
  };
  struct Allocation {
    Span span;
    Owner owner;
    std::unique_ptr<void, void (*)(void *)> storage;
  };

  uint8_t *search(Word address, size_t bytes);

  std::map<Word, Allocation, std::greater<>> allocations;
  Span recent;
  Word nextAddress;
  size_t capacity, used = 0;
};

} // namespace sim
