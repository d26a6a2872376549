// A kernel after decoding: straight-line closures over numbered rows of registers.

#pragma once

#include "Type.h"

#include <array>
#include <bit>
#include <functional>
#include <string>
#include <vector>

namespace sim {

class Warp;

constexpr unsigned kWarpSize = 32;

/// One bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask(0);

template <class Visit> void forEachLane(Mask lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(unsigned(std::countr_zero(lanes)));
}

/// Registers, immediates and the addresses of variables all live in rows, of one word for each
/// lane, so that an instruction never asks what kind of operand it has.
using Row = uint32_t;
using Lanes = std::array<Word, kWarpSize>;

/// A NaN in every float format, and an implausible integer or address.
constexpr Word kPoison = 0x7FFB'7FFB'7FFB'7FFB;

enum class Space { Generic, Global, Shared, Local, Param };

/// Executes an instruction in the given lanes, of which there is at least one.
using Action = std::function<void(Warp &, Mask)>;

struct Condition {
  Row row;
  bool negated = false;
};

struct Instruction {
  Action action;
  std::optional<Condition> guard;
  unsigned line;
  std::string opcode;
};

struct Dim3 {
  unsigned x = 1, y = 1, z = 1;
  bool operator==(const Dim3 &) const = default;
  uint64_t volume() const { return uint64_t(x) * y * z; }
};

/// The value of a register such as `%tid.x`.
using SpecialRegister = Word (*)(const Warp &, unsigned lane);

struct Kernel {
  struct Parameter {
    size_t offset, bytes;
  };

  std::string name;
  std::vector<Instruction> code;
  std::vector<unsigned> labels; ///< The index in `code` of each label.
  std::vector<Word> initialRows;
  std::vector<std::pair<Row, SpecialRegister>> specialRows;
  std::vector<Parameter> parameters;
  size_t parameterBytes = 0, staticSharedBytes = 0, localBytes = 0;
  uint64_t maxThreads = 1024;
  std::optional<Dim3> requiredBlock;
  /// No write to shared memory is narrower, so races need be tracked no more finely.
  unsigned sharedGranularity = 4;
};

} // namespace sim
