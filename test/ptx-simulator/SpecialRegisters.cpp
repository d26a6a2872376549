// The read-only registers that tell a thread where it is.

#include "Warp.h"

namespace sim {
namespace {

using Axis = unsigned Dim3::*;

template <Axis axis> Word getThreadIndex(const Warp &warp, unsigned lane) {
  Dim3 size = warp.block.launch.block;
  unsigned thread = warp.thread(lane);
  return Dim3{thread % size.x, thread / size.x % size.y, thread / size.x / size.y}.*axis;
}

template <Axis axis> Word getBlockSize(const Warp &warp, unsigned) {
  return warp.block.launch.block.*axis;
}
template <Axis axis> Word getBlockIndex(const Warp &warp, unsigned) {
  return warp.block.index.*axis;
}
template <Axis axis> Word getGridSize(const Warp &warp, unsigned) {
  return warp.block.launch.grid.*axis;
}

constexpr std::pair<std::string_view, SpecialRegister> kSpecialRegisters[] = {
    {"%tid.x", getThreadIndex<&Dim3::x>},
    {"%tid.y", getThreadIndex<&Dim3::y>},
    {"%tid.z", getThreadIndex<&Dim3::z>},
    {"%ntid.x", getBlockSize<&Dim3::x>},
    {"%ntid.y", getBlockSize<&Dim3::y>},
    {"%ntid.z", getBlockSize<&Dim3::z>},
    {"%ctaid.x", getBlockIndex<&Dim3::x>},
    {"%ctaid.y", getBlockIndex<&Dim3::y>},
    {"%ctaid.z", getBlockIndex<&Dim3::z>},
    {"%nctaid.x", getGridSize<&Dim3::x>},
    {"%nctaid.y", getGridSize<&Dim3::y>},
    {"%nctaid.z", getGridSize<&Dim3::z>},
    {"%laneid", [](const Warp &, unsigned lane) -> Word { return lane; }},
    {"%warpid", [](const Warp &warp, unsigned) -> Word { return warp.index; }},
    {"%lanemask_eq", [](const Warp &, unsigned lane) { return Word(1) << lane; }},
    {"%lanemask_lt", [](const Warp &, unsigned lane) { return getLowBitMask(lane); }},
    {"%lanemask_le", [](const Warp &, unsigned lane) { return getLowBitMask(lane + 1); }},
    {"%lanemask_gt", [](const Warp &, unsigned lane) { return ~getLowBitMask(lane + 1); }},
    {"%lanemask_ge", [](const Warp &, unsigned lane) { return ~getLowBitMask(lane); }},
    {"%dynamic_smem_size",
     [](const Warp &warp, unsigned) -> Word { return warp.block.launch.dynamicSharedBytes; }},
    {"WARP_SZ", [](const Warp &, unsigned) -> Word { return kWarpSize; }},
};

} // namespace

SpecialRegister findSpecialRegister(std::string_view name) {
  for (auto [candidate, read] : kSpecialRegisters)
    if (candidate == name)
      return read;
  return nullptr;
}

} // namespace sim
