// Decodes one instruction into an Action.
//
// The function for an opcode takes the modifiers and operands that it understands. Whatever is left
// makes the instruction unknown, so no modifier is ever ignored by accident.

#pragma once

#include "Access.h"
#include "Floats.h"
#include "Warp.h"

#include <initializer_list>
#include <map>

namespace sim {

struct Operand {
  std::vector<Row> rows = {}; ///< Several for `{a, b}` and for `a|b`.
  std::vector<unsigned> labels = {};
  std::optional<Word> immediate = {};
  std::optional<Word> offset = {}; ///< Present in an address.
  std::optional<Space> space = {}; ///< Present where a variable is named.
  bool isPredicate = false, negated = false;
};

class Decoder {
public:
  using Names = std::initializer_list<std::string_view>;

  Decoder(Kernel &kernel, std::string_view opcode, unsigned line);
  void addOperand(Operand operand) { operands.push_back(std::move(operand)); }
  Action decode();

  /// Rejects the instruction unless `condition` is true.
  void expect(bool condition) const;

  /// Takes the modifier if it is there.
  bool has(std::string_view name);
  /// Takes the first of `names` that is there, and returns its index.
  std::optional<unsigned> tryTakeOneOf(Names names);
  unsigned takeOneOf(Names names);
  /// Takes modifiers, such as cache hints, that cannot change a result here.
  void ignore(Names names);
  Type type();
  /// Returns whether the next type is a float, which tells `add.f32` from `add.s32`.
  bool isFloat() const;
  Space space();
  std::optional<Rounding> rounding();

  // Each of these takes the next operand.
  bool hasOperand() const { return taken < operands.size(); }
  const Operand &peek() const;
  Row row() { return rows(1)[0]; }
  std::vector<Row> rows();
  std::vector<Row> rows(size_t count);
  Condition condition();
  Word immediate();
  std::vector<unsigned> labels();
  Address address(Space space);
  /// An address to which `bytes` are written at a time.
  Address destination(Space space, unsigned bytes);

private:
  const Operand &take();

  Kernel &kernel;
  std::string_view opcode;
  unsigned line;
  Action (*decodeOpcode)(Decoder &) = nullptr;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  size_t taken = 0;
};

using OpcodeTable = std::map<std::string_view, Action (*)(Decoder &)>;
extern const OpcodeTable kIntegerOps, kFloatOps, kMoveOps, kMemoryOps, kControlOps, kWarpOps,
    kMatrixOps;

/// Returns whether all the lanes named in `members` are here. If not, `lanes` wait for them.
bool waitForMembers(Warp &warp, Mask lanes, Row members);

/// Takes a destination and `Arity` sources, and applies `compute` to the words of each lane.
/// Idle lanes are computed too, so that the loop vectorises: `compute` must accept any bits.
template <size_t Arity, class Compute>
Action createLanewiseAction(Decoder &decoder, Compute compute) {
  Row result = decoder.row();
  std::array<Row, Arity> sources;
  for (Row &source : sources)
    source = decoder.row();
  return [=](Warp &warp, Mask lanes) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      warp.assign(result, lanes, [&](unsigned lane) { return compute(warp[sources[I]][lane]...); });
    }(std::make_index_sequence<Arity>());
  };
}

} // namespace sim
