// One warp's access to memory: checks each lane's address, and counts what the whole would cost.

#pragma once

#include "Warp.h"

namespace sim {

struct Address {
  Space space;
  Row base;
  Word offset;
};

/// Where a space starts among generic addresses. The low half is not zero, so that a generic
/// address used as a shared one is out of bounds even after truncation to 32 bits.
constexpr Word getWindowBase(Space space) {
  return space <= Space::Global ? 0 : Word(space) << 40 | 0x8000'0000;
}

class Access {
public:
  struct Location {
    uint8_t *data;
    std::optional<uint32_t> sharedOffset = {};
  };

  Access(Warp &warp, Address address, unsigned bytes)
      : warp(warp), address(address), bytes(bytes) {}
  Access(const Access &) = delete;
  ~Access();

  /// Checks the lane's address, of which only the first `touched` bytes need be in bounds.
  Location locate(unsigned lane, unsigned touched);
  Location locate(unsigned lane) { return locate(lane, bytes); }

  const uint8_t *read(unsigned lane);
  Location write(unsigned lane, const void *value,
                 SharedMemory::Write kind = SharedMemory::Write::Plain);

private:
  unsigned countBankConflicts() const;
  unsigned countSectors() const;

  Warp &warp;
  Address address;
  unsigned bytes;
  Mask sharedLanes = 0, globalLanes = 0;
  Lanes addresses;
};

} // namespace sim
