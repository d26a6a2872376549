// Loads, stores, atomics and asynchronous copies.

#include "Decoder.h"

#include <algorithm>
#include <cstring>

namespace sim {
namespace {

constexpr unsigned kMaxAccessBytes = 16;

/// Memory here is sequentially consistent and has no caches.
void ignoreOrderAndCaching(Decoder &decoder) {
  decoder.ignore(
      {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys"});
  decoder.ignore(
      {"nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L2::64B", "L2::128B", "L2::256B"});
  decoder.ignore({"L1::evict_normal", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
}

unsigned takeVectorLength(Decoder &decoder, Type type) {
  unsigned length = decoder.has("v4") ? 4 : decoder.has("v2") ? 2 : 1;
  decoder.expect(type.bytes() > 0 && length * type.bytes() <= kMaxAccessBytes);
  return length;
}

/// A copy of a size known to the compiler is one move, and not a call.
void copyElement(void *to, const void *from, unsigned bytes) {
  switch (bytes) {
  case 1:
    return void(std::memcpy(to, from, 1));
  case 2:
    return void(std::memcpy(to, from, 2));
  case 4:
    return void(std::memcpy(to, from, 4));
  default:
    return void(std::memcpy(to, from, 8));
  }
}

Word readElement(const uint8_t *data, unsigned bytes) {
  Word word = 0;
  copyElement(&word, data, bytes);
  return word;
}

Action loadValues(Decoder &decoder) {
  ignoreOrderAndCaching(decoder);
  Type type = decoder.type();
  std::vector<Row> results = decoder.rows(takeVectorLength(decoder, type));
  Address address = decoder.address(decoder.space());
  return [=, size = type.bytes()](Warp &warp, Mask lanes) {
    Access access(warp, address, size * results.size());
    forEachLane(lanes, [&](unsigned lane) {
      const uint8_t *data = access.read(lane);
      for (size_t i = 0; i < results.size(); ++i) {
        Word word = readElement(data + i * size, size);
        warp[results[i]][lane] = type.isSigned() ? type.extend(word) : word;
      }
    });
  };
}

Action storeValues(Decoder &decoder) {
  ignoreOrderAndCaching(decoder);
  Type type = decoder.type();
  unsigned length = takeVectorLength(decoder, type), size = type.bytes();
  Address address = decoder.destination(decoder.space(), length * size);
  return [=, sources = decoder.rows(length)](Warp &warp, Mask lanes) {
    Access access(warp, address, length * size);
    forEachLane(lanes, [&](unsigned lane) {
      uint8_t value[kMaxAccessBytes];
      for (unsigned i = 0; i < length; ++i)
        copyElement(value + i * size, &warp[sources[i]][lane], size);
      access.write(lane, value);
    });
  };
}

enum class Atomic { Add, Min, Max, And, Or, Xor, Increment, Decrement, Exchange, CompareAndSwap };

Word addAtomically(Type type, Word old, Word value, bool isGlobal) {
  if (!type.isFloat())
    return old + value;
  // The f32 adder of global memory flushes subnormals, and that of shared memory does not.
  auto flush = [&](Word x) { return type == kF32 && isGlobal ? flushSubnormal(type, x) : x; };
  Word result = 0;
  for (unsigned shift = 0; shift < 8 * type.bytes(); shift += type.bits) {
    double sum = decodeFloat(type, flush(old >> shift)) + decodeFloat(type, flush(value >> shift));
    result |= flush(encodeFloat(type, sum)) << shift;
  }
  return result;
}

Word applyAtomic(Atomic op, Type type, Word old, Word value, Word replacement, bool isGlobal) {
  switch (op) {
  case Atomic::Add:
    return addAtomically(type, old, value, isGlobal);
  case Atomic::Min:
    return type.rank(value) < type.rank(old) ? value : old;
  case Atomic::Max:
    return type.rank(value) > type.rank(old) ? value : old;
  case Atomic::And:
    return old & value;
  case Atomic::Or:
    return old | value;
  case Atomic::Xor:
    return old ^ value;
  case Atomic::Increment:
    return old >= type.extend(value) ? 0 : old + 1;
  case Atomic::Decrement:
    return old == 0 || old > type.extend(value) ? value : old - 1;
  case Atomic::CompareAndSwap:
    return type.rank(old) == type.rank(value) ? replacement : old;
  case Atomic::Exchange:
    break;
  }
  return value;
}

template <bool ReturnsOld> Action updateAtomically(Decoder &decoder) {
  ignoreOrderAndCaching(decoder);
  auto op = Atomic(
      decoder.takeOneOf({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
  Type type = decoder.type();
  decoder.expect(type.bits >= 16);
  decoder.expect(!type.isFloat() ||
                 (op == Atomic::Add && decoder.has("noftz") == (type.bits == 16)));
  Row result = ReturnsOld ? decoder.row() : 0;
  Address address = decoder.destination(decoder.space(), type.bytes());
  Row operand = decoder.row(), replacement = op == Atomic::CompareAndSwap ? decoder.row() : operand;
  return [=](Warp &warp, Mask lanes) {
    Access access(warp, address, type.bytes());
    forEachLane(lanes, [&](unsigned lane) {
      Access::Location location = access.locate(lane);
      Word old = readElement(location.data, type.bytes());
      Word updated = applyAtomic(op, type, old, warp[operand][lane], warp[replacement][lane],
                                 !location.sharedOffset);
      access.write(lane, &updated, SharedMemory::Write::Atomic);
      if (ReturnsOld)
        warp[result][lane] = old;
    });
  };
}

/// The bytes move at once, but any access to them is a fault until the thread has waited.
Action startCopy(Decoder &decoder) {
  bool bypassesL1 = decoder.takeOneOf({"ca", "cg"});
  decoder.ignore({"L2::64B", "L2::128B", "L2::256B"});
  decoder.expect(decoder.space() == Space::Shared && decoder.space() == Space::Global);
  Address to = decoder.address(Space::Shared), from = decoder.address(Space::Global);
  unsigned bytes = decoder.immediate();
  decoder.expect(to.space == Space::Shared &&
                 (bytes == 16 || (!bypassesL1 && (bytes == 4 || bytes == 8))));
  bool isPredicate = decoder.hasOperand() && decoder.peek().isPredicate;
  std::optional<Condition> ignoresSource =
      isPredicate ? std::optional(decoder.condition()) : std::nullopt;
  std::optional<Row> sourceBytes =
      decoder.hasOperand() ? std::optional(decoder.row()) : std::nullopt;
  return [=](Warp &warp, Mask lanes) {
    Access source(warp, from, bytes), target(warp, to, bytes);
    Mask zeroed = ignoresSource ? warp.getTrueLanes(*ignoresSource) : 0;
    forEachLane(lanes, [&](unsigned lane) {
      uint32_t copied = zeroed >> lane & 1 ? 0 : sourceBytes ? warp[*sourceBytes][lane] : bytes;
      warp.setFaultingLane(lane);
      if (copied > bytes)
        fail(Status::LaunchFailed, "the source size ", copied, " exceeds the copy size ", bytes);
      uint8_t value[kMaxAccessBytes] = {};
      if (copied)
        std::memcpy(value, source.locate(lane, copied).data, copied);
      Access::Location location = target.write(lane, value, SharedMemory::Write::InFlight);
      Warp::Copies &copies = warp.copies[lane];
      copies.inFlight.push_back({*location.sharedOffset, bytes, copies.committedGroups});
    });
  };
}

void commitCopies(Warp &warp, Mask lanes) {
  forEachLane(lanes, [&](unsigned lane) { ++warp.copies[lane].committedGroups; });
}

void awaitCopies(Warp &warp, Mask lanes, Word groupsLeft) {
  forEachLane(lanes, [&](unsigned lane) {
    auto &[inFlight, committedGroups] = warp.copies[lane];
    auto copy = inFlight.begin();
    for (; copy != inFlight.end() && copy->group + groupsLeft < committedGroups; ++copy)
      warp.block.shared.recordCopyCompletion(warp.thread(lane), copy->offset, copy->bytes);
    inFlight.erase(inFlight.begin(), copy);
  });
}

Action copyAsynchronously(Decoder &decoder) {
  decoder.expect(decoder.has("async"));
  if (decoder.has("commit_group"))
    return commitCopies;
  if (decoder.has("wait_group"))
    return [left = decoder.immediate()](Warp &warp, Mask lanes) { awaitCopies(warp, lanes, left); };
  if (!decoder.has("wait_all"))
    return startCopy(decoder);
  return [](Warp &warp, Mask lanes) {
    commitCopies(warp, lanes);
    awaitCopies(warp, lanes, 0);
  };
}

Action orderMemory(Decoder &decoder) {
  decoder.ignore({"sc", "acq_rel"});
  decoder.takeOneOf({"cta", "gl", "gpu", "sys"});
  return [](Warp &, Mask) {};
}

} // namespace

const OpcodeTable kMemoryOps = {
    {"ld", loadValues},
    {"ldu", loadValues},
    {"st", storeValues},
    {"atom", updateAtomically<true>},
    {"red", updateAtomically<false>},
    {"cp", copyAsynchronously},
    {"membar", orderMemory},
    {"fence", orderMemory},
};

} // namespace sim
