#include "DeviceMemory.h"

#include "Failure.h"

#include <cstring>

namespace sim {
namespace {

constexpr size_t kAllocationAlignment = 256;
/// Wide enough that an index which overruns one buffer does not land in the next.
constexpr size_t kGapBetweenAllocations = 1 << 24;

} // namespace

void fillWithPoison(uint8_t *bytes, size_t count) {
  size_t offset = 0;
  for (; offset + sizeof kPoison <= count; offset += sizeof kPoison)
    std::memcpy(bytes + offset, &kPoison, sizeof kPoison);
  for (; offset < count; ++offset)
    bytes[offset] = kPoison >> offset % sizeof kPoison * 8;
}

Word DeviceMemory::allocate(size_t bytes, Owner owner) {
  require(bytes > 0);
  require(bytes <= (owner == Owner::Host ? SIZE_MAX / 2 : freeBytes()), Status::OutOfMemory);
  size_t padded = alignUp(bytes, kAllocationAlignment);
  auto *data = static_cast<uint8_t *>(std::aligned_alloc(kAllocationAlignment, padded));
  require(data, Status::OutOfMemory);
  fillWithPoison(data, bytes);
  Word address = reinterpret_cast<Word>(data);
  if (owner != Owner::Host) {
    address = std::exchange(nextAddress, nextAddress + padded + kGapBetweenAllocations);
    used += bytes;
  }
  allocations.emplace(address, Allocation{{address, bytes, data}, owner, {data, std::free}});
  return address;
}

bool DeviceMemory::release(Word address, Owner owner) {
  auto match = allocations.find(address);
  if (match == allocations.end() || match->second.owner != owner)
    return false;
  if (owner != Owner::Host)
    used -= match->second.span.size;
  allocations.erase(match);
  recent = {};
  return true;
}

void DeviceMemory::releaseAll() {
  allocations.clear();
  recent = {};
  used = 0;
}

uint8_t *DeviceMemory::search(Word address, size_t bytes) {
  auto below = allocations.lower_bound(address);
  if (below == allocations.end() || !below->second.span.contains(address, bytes))
    return nullptr;
  recent = below->second.span;
  return recent.data + (address - recent.start);
}

std::string DeviceMemory::describe(Word address) const {
  auto below = allocations.lower_bound(address);
  if (below != allocations.end()) {
    const Span &span = below->second.span;
    if (address - span.start < span.size + kGapBetweenAllocations / 2)
      return concat("offset ", address - span.start, " of an allocation of ", span.size, " bytes");
  }
  return concat("global address ", hex(address), ", which is not allocated");
}

} // namespace sim
