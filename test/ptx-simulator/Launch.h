// Runs a grid, one block at a time.

#pragma once

#include "DeviceMemory.h"
#include "Failure.h"
#include "SharedMemory.h"

namespace sim {

struct Launch {
  Dim3 grid, block;
  size_t dynamicSharedBytes;
  std::vector<uint8_t> arguments;
  /// Called between instructions now and then, so that the host can write what a kernel polls.
  void (*pause)();
};

struct Counters {
  uint64_t executed = 0, conflicts = 0, sectors = 0;
};

/// What the warps of the running block have in common.
struct Block {
  const Kernel &kernel;
  Launch &launch;
  DeviceMemory &memory;
  SharedMemory shared;
  std::vector<Counters> counters; ///< For each instruction, over the whole grid.
  bool isCounting;
  uint64_t maxInstructionCount;
  uint64_t instructionCount = 0;
  Dim3 index = {};
};

/// Returns the integer in the environment variable `name`, or `defaultValue` if it is unset.
uint64_t getEnvironmentInteger(const char *name, uint64_t defaultValue);

/// Throws a Failure that names the line and the thread of the first fault.
void runGrid(const Kernel &kernel, Launch launch, DeviceMemory &memory);

} // namespace sim
