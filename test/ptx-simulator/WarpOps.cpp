// Instructions through which the lanes of a warp exchange values.

#include "Decoder.h"

namespace sim {
namespace {

Action shuffleLanes(Decoder &decoder) {
  enum { Up, Down, Butterfly, Index };
  decoder.expect(decoder.has("sync") && decoder.has("b32"));
  unsigned mode = decoder.takeOneOf({"up", "down", "bfly", "idx"});
  std::vector<Row> results = decoder.rows();
  Row value = decoder.row(), distance = decoder.row(), bounds = decoder.row(),
      members = decoder.row();
  return [=](Warp &warp, Mask lanes) {
    if (!waitForMembers(warp, lanes, members))
      return;
    Lanes values, inRange;
    forEachLane(lanes, [&](int lane) {
      int b = warp[distance][lane] & 31, clamp = warp[bounds][lane] & 31;
      int segment = warp[bounds][lane] >> 8 & 31;
      int first = lane & segment, limit = first | (clamp & ~segment);
      int source = mode == Up          ? lane - b
                   : mode == Down      ? lane + b
                   : mode == Butterfly ? lane ^ b
                                       : first | (b & ~segment);
      inRange[lane] = mode == Up ? source >= limit : source <= limit;
      source = inRange[lane] ? source : lane;
      bool takesPart = (warp[members][lane] & lanes) >> source & 1;
      values[lane] = takesPart ? warp[value][source] : kPoison;
    });
    warp.store(results[0], lanes, values);
    if (results.size() > 1)
      warp.store(results[1], lanes, inRange);
  };
}

/// Takes the member mask, and assigns `compute(warp, lane, activeMembers)` to each lane.
template <class Compute>
Action createCollectiveAction(Decoder &decoder, Row result, Compute compute) {
  decoder.expect(decoder.has("sync"));
  return [=, members = decoder.row()](Warp &warp, Mask lanes) {
    if (!waitForMembers(warp, lanes, members))
      return;
    Lanes values;
    forEachLane(lanes, [&](unsigned lane) {
      values[lane] = compute(warp, lane, warp[members][lane] & lanes);
    });
    warp.store(result, lanes, values);
  };
}

Action voteAmongLanes(Decoder &decoder) {
  enum { All, Any, Uniform, Ballot };
  unsigned mode = decoder.takeOneOf({"all", "any", "uni", "ballot"});
  decoder.type();
  Row result = decoder.row();
  Condition vote = decoder.condition();
  return createCollectiveAction(decoder, result, [=](Warp &warp, unsigned, Mask members) -> Word {
    Mask trueLanes = warp.getTrueLanes(vote) & members;
    if (mode == Ballot)
      return trueLanes;
    return mode == Any ? trueLanes != 0
                       : trueLanes == members || (mode == Uniform && trueLanes == 0);
  });
}

Action reduceLanes(Decoder &decoder) {
  enum { Add, Min, Max, And, Or, Xor };
  unsigned op = decoder.takeOneOf({"add", "min", "max", "and", "or", "xor"});
  Type type = decoder.type();
  decoder.expect(!type.isFloat() && type.bits == 32);
  Row result = decoder.row(), value = decoder.row();
  return createCollectiveAction(decoder, result, [=](Warp &warp, unsigned lane, Mask members) {
    Word total = warp[value][lane];
    forEachLane(members & ~(Mask(1) << lane), [&](unsigned other) {
      Word x = warp[value][other];
      if (op == Min || op == Max)
        total = (type.rank(x) < type.rank(total)) == (op == Min) ? x : total;
      else
        total = op == Add ? total + x : op == And ? total & x : op == Or ? total | x : total ^ x;
    });
    return total;
  });
}

Action matchLanes(Decoder &decoder) {
  decoder.expect(decoder.has("any"));
  Type type = decoder.type();
  Row result = decoder.row(), value = decoder.row();
  return createCollectiveAction(decoder, result, [=](Warp &warp, unsigned lane, Mask members) {
    Word equal = 0;
    forEachLane(members, [&](unsigned other) {
      equal |= Word(type.rank(warp[value][other]) == type.rank(warp[value][lane])) << other;
    });
    return equal;
  });
}

Action readActiveMask(Decoder &decoder) {
  decoder.type();
  return [result = decoder.row()](Warp &warp, Mask lanes) {
    warp.assign(result, lanes, [=](unsigned) { return lanes; });
  };
}

} // namespace

bool waitForMembers(Warp &warp, Mask lanes, Row members) {
  Mask needed = 0;
  forEachLane(lanes, [&](unsigned lane) {
    Mask named = warp[members][lane];
    needed |= named;
    if (!(named >> lane & 1)) {
      warp.setFaultingLane(lane);
      fail(Status::LaunchFailed, "the member mask ", hex(named), " leaves out the thread itself");
    }
  });
  return warp.waitForLanes(lanes, needed);
}

const OpcodeTable kWarpOps = {
    {"shfl", shuffleLanes}, {"vote", voteAmongLanes},       {"redux", reduceLanes},
    {"match", matchLanes},  {"activemask", readActiveMask},
};

} // namespace sim
