#include "Access.h"

#include <algorithm>
#include <cstring>

namespace sim {
namespace {

constexpr unsigned kBanks = 32, kBankBytes = 4, kSectorBytes = 32;

Space getGenericAddressSpace(Word address) {
  for (Space space : {Space::Shared, Space::Local, Space::Param})
    if (address - getWindowBase(space) < 1 << 24)
      return space;
  return Space::Global;
}

/// Calls `visit` once for each distinct `unit`-byte piece of memory that the lanes' addresses start
/// in.
template <class Visit>
void forEachDistinctUnit(const Lanes &addresses, Mask lanes, unsigned unit, Visit visit) {
  Lanes seen;
  auto end = seen.begin();
  forEachLane(lanes, [&](unsigned lane) {
    Word piece = addresses[lane] / unit;
    if (std::find(seen.begin(), end, piece) == end)
      visit(*end++ = piece);
  });
}

} // namespace

Access::~Access() {
  if (!warp.block.isCounting)
    return;
  warp.counters().conflicts += countBankConflicts();
  warp.counters().sectors += countSectors();
}

Access::Location Access::locate(unsigned lane, unsigned touched) {
  Block &block = warp.block;
  warp.setFaultingLane(lane);
  Word byteAddress = warp[address.base][lane] + address.offset;
  Space space = address.space;
  if (space == Space::Generic) {
    space = getGenericAddressSpace(byteAddress);
    byteAddress -= getWindowBase(space);
  }
  if (space != Space::Global)
    byteAddress = uint32_t(byteAddress);
  if (byteAddress & (bytes - 1))
    fail(Status::MisalignedAddress, "misaligned access of ", bytes, " bytes at ", hex(byteAddress));
  addresses[lane] = byteAddress;

  auto checkBounds = [&](const char *name, uint8_t *data, size_t size) {
    if (byteAddress + touched > size)
      fail(Status::IllegalAddress, "out of bounds: ", touched, " bytes at offset ", byteAddress,
           " of ", size, " bytes of ", name, " memory");
    return data + byteAddress;
  };
  switch (space) {
  case Space::Shared:
    sharedLanes |= Mask(1) << lane;
    return {checkBounds("shared", block.shared.data(), block.shared.size()), byteAddress};
  case Space::Local:
    return {checkBounds("local", warp.localMemory(lane), block.kernel.localBytes)};
  case Space::Param:
    return {checkBounds("parameter", block.launch.arguments.data(), block.launch.arguments.size())};
  case Space::Global:
  case Space::Generic:
    break;
  }
  uint8_t *data = block.memory.find(byteAddress, touched);
  if (!data)
    fail(Status::IllegalAddress, "out of bounds: ", touched, " bytes at ",
         block.memory.describe(byteAddress));
  globalLanes |= Mask(1) << lane;
  return {data};
}

const uint8_t *Access::read(unsigned lane) {
  Location location = locate(lane);
  if (location.sharedOffset)
    warp.block.shared.recordRead(warp.actor(lane), *location.sharedOffset, bytes);
  return location.data;
}

Access::Location Access::write(unsigned lane, const void *value, SharedMemory::Write kind) {
  Location location = locate(lane);
  if (location.sharedOffset)
    warp.block.shared.recordWrite(warp.actor(lane), *location.sharedOffset, bytes, value, kind);
  std::memcpy(location.data, value, bytes);
  return location;
}

/// One pass moves 128 bytes, so wide accesses go a part of the warp at a time. They are aligned, so
/// two of them meet in all their banks or in none, and the first bank of each is enough to look at.
unsigned Access::countBankConflicts() const {
  unsigned lanesPerPass = kBanks * kBankBytes / std::max(bytes, kBankBytes), conflicts = 0;
  for (unsigned first = 0; first < kWarpSize; first += lanesPerPass) {
    std::array<uint8_t, kBanks> words = {};
    unsigned passes = 1;
    forEachDistinctUnit(
        addresses, sharedLanes & getLowBitMask(lanesPerPass) << first, kBankBytes,
        [&](Word word) { passes = std::max<unsigned>(passes, ++words[word % kBanks]); });
    conflicts += passes - 1;
  }
  return conflicts;
}

unsigned Access::countSectors() const {
  unsigned sectors = 0;
  forEachDistinctUnit(addresses, globalLanes, kSectorBytes, [&](Word) { ++sectors; });
  return sectors;
}

} // namespace sim
