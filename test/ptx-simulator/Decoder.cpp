#include "Decoder.h"

#include "Parser.h"

#include <algorithm>

namespace sim {

Decoder::Decoder(Kernel &kernel, std::string_view opcode, unsigned line)
    : kernel(kernel), opcode(opcode), line(line) {
  size_t dot = opcode.find('.');
  std::string_view name = opcode.substr(0, dot);
  while (dot != opcode.npos) {
    size_t start = dot + 1;
    dot = opcode.find('.', start);
    modifiers.push_back(opcode.substr(start, dot - start));
  }
  for (const OpcodeTable *table : {isFloat() ? &kFloatOps : &kIntegerOps, &kMoveOps, &kMemoryOps,
                                   &kControlOps, &kWarpOps, &kMatrixOps})
    if (auto match = table->find(name); match != table->end())
      decodeOpcode = match->second;
  expect(decodeOpcode);
}

Action Decoder::decode() {
  Action action = decodeOpcode(*this);
  expect(modifiers.empty() && !hasOperand());
  return action;
}

void Decoder::expect(bool condition) const {
  if (!condition)
    rejectPtx(line, "unknown instruction '", opcode, "', or operands that do not fit it");
}

bool Decoder::has(std::string_view name) {
  auto match = std::ranges::find(modifiers, name);
  if (match == modifiers.end())
    return false;
  modifiers.erase(match);
  return true;
}

std::optional<unsigned> Decoder::tryTakeOneOf(Names names) {
  for (const std::string_view &name : names)
    if (has(name))
      return &name - names.begin();
  return std::nullopt;
}

unsigned Decoder::takeOneOf(Names names) {
  std::optional<unsigned> index = tryTakeOneOf(names);
  expect(index.has_value());
  return *index;
}

void Decoder::ignore(Names names) {
  for (std::string_view name : names)
    has(name);
}

Type Decoder::type() {
  auto match = std::ranges::find_if(modifiers, [](auto name) { return bool(parseTypeName(name)); });
  expect(match != modifiers.end());
  Type type = *parseTypeName(*match);
  modifiers.erase(match);
  return type;
}

bool Decoder::isFloat() const {
  for (std::string_view name : modifiers)
    if (std::optional<Type> type = parseTypeName(name))
      return type->isFloat();
  return false;
}

Space Decoder::space() {
  for (std::string_view name : modifiers)
    if (std::optional<Space> space = parseSpaceName(name)) {
      has(name);
      return *space;
    }
  return Space::Generic;
}

std::optional<Rounding> Decoder::rounding() {
  std::optional<unsigned> index = tryTakeOneOf({"rn", "rz", "rm", "rp"});
  return index ? std::optional(Rounding(*index)) : std::nullopt;
}

const Operand &Decoder::peek() const {
  expect(hasOperand());
  return operands[taken];
}

const Operand &Decoder::take() {
  expect(hasOperand());
  return operands[taken++];
}

std::vector<Row> Decoder::rows() {
  const Operand &operand = take();
  expect(!operand.rows.empty() && !operand.offset && !operand.negated);
  return operand.rows;
}

std::vector<Row> Decoder::rows(size_t count) {
  expect(peek().rows.size() == count);
  return rows();
}

Condition Decoder::condition() {
  const Operand &operand = take();
  expect(operand.rows.size() == 1);
  return {operand.rows[0], operand.negated};
}

Word Decoder::immediate() {
  expect(peek().immediate.has_value());
  return *take().immediate;
}

std::vector<unsigned> Decoder::labels() {
  expect(!peek().labels.empty());
  return take().labels;
}

Address Decoder::address(Space space) {
  const Operand &operand = take();
  expect(operand.offset && operand.rows.size() == 1);
  // A variable knows its own space, which for the `.param` of a call is local memory.
  return {operand.space.value_or(space), operand.rows[0], *operand.offset};
}

Address Decoder::destination(Space space, unsigned bytes) {
  Address target = address(space);
  expect(target.space != Space::Param);
  if (target.space == Space::Shared || target.space == Space::Generic)
    kernel.sharedGranularity = std::min(kernel.sharedGranularity, bytes);
  return target;
}

} // namespace sim
