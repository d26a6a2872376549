// Thirty-two threads that execute together, and diverge and reconverge at branches.
//
// Divergent lanes form paths. The path that is earliest in the code runs first, so paths
// reconverge where their branches merge, and at the latest at an instruction that needs them all.

#pragma once

#include "Launch.h"

namespace sim {

class Warp {
public:
  /// The warp's wait at a barrier of the block.
  struct Arrival {
    Word barrier;
    unsigned votes = 0;
    std::function<void(Warp &, unsigned votes)> onRelease = {};
  };

  /// The `cp.async` copies of one thread that it has not waited for, oldest first.
  struct Copies {
    struct Copy {
      uint32_t offset, bytes;
      uint64_t group;
    };
    std::vector<Copy> inFlight;
    uint64_t committedGroups = 0;
  };

  Warp(Block &block, unsigned index);

  void start();
  /// Runs until the warp arrives at a barrier or all its threads have exited.
  void run();

  Lanes &operator[](Row row) { return rows[row]; }
  Mask getTrueLanes(Condition condition) const;
  void store(Row row, Mask lanes, const Lanes &values);

  /// Computes every lane before it stores any, so `row` may be one of the sources.
  template <class Compute> void assign(Row row, Mask lanes, Compute compute) {
    Lanes values;
#pragma GCC unroll 1
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = compute(lane);
    store(row, lanes, values);
  }

  void jump(Mask lanes, unsigned label);
  void exit(Mask lanes) { active &= ~lanes; }
  /// Returns whether all of `needed` are here. If not, `lanes` wait, and repeat the instruction
  /// with them.
  bool waitForLanes(Mask lanes, Mask needed);

  unsigned thread(unsigned lane) const { return index * kWarpSize + lane; }
  SharedMemory::Actor actor(unsigned lane) const {
    return {thread(lane), block.kernel.code[current].line};
  }
  uint8_t *localMemory(unsigned lane) { return locals.data() + lane * block.kernel.localBytes; }
  Counters &counters() { return block.counters[current]; }

  /// Sets the lane to which subsequent faults are attributed.
  void setFaultingLane(unsigned lane) { faultingLane = lane; }
  std::string describeLocation() const;

  Block &block;
  const unsigned index;
  const Mask present; ///< The last warp of a block may be short.
  std::optional<Arrival> arrival;
  std::array<Copies, kWarpSize> copies;
  Mask carries = 0;

private:
  struct Path {
    unsigned next;
    Mask lanes;
    bool isWaiting;
  };

  void suspendPath(Path path);
  bool resumeEarliestPath();

  std::vector<Lanes> rows;
  std::vector<uint8_t> locals;
  std::vector<Path> suspendedPaths;
  Mask active = 0;
  unsigned current = 0, next = 0, faultingLane = 0;
  uint64_t instructionCount = 0;
};

/// Returns null if `name` is not a special register.
SpecialRegister findSpecialRegister(std::string_view name);

} // namespace sim
