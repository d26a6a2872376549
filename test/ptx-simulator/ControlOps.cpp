// Branches, exits and barriers.

#include "Decoder.h"

namespace sim {
namespace {

Action decodeBranch(Decoder &decoder) {
  decoder.has("uni");
  return [label = decoder.labels()[0]](Warp &warp, Mask lanes) { warp.jump(lanes, label); };
}

Action decodeIndexedBranch(Decoder &decoder) {
  decoder.expect(decoder.has("idx"));
  decoder.has("uni");
  Row index = decoder.row();
  return [=, labels = decoder.labels()](Warp &warp, Mask lanes) {
    forEachLane(lanes, [&](unsigned lane) {
      uint32_t chosen = warp[index][lane];
      warp.setFaultingLane(lane);
      if (chosen >= labels.size())
        fail(Status::LaunchFailed, "the index ", chosen, " is past ", labels.size(), " targets");
      warp.jump(Mask(1) << lane, labels[chosen]);
    });
  };
}

Action exitThreads(Decoder &decoder) {
  decoder.has("uni");
  return [](Warp &warp, Mask lanes) { warp.exit(lanes); };
}

Action trapKernel(Decoder &) {
  return [](Warp &, Mask) { fail(Status::LaunchFailed, "the kernel trapped"); };
}

Action decodeWarpBarrier(Decoder &decoder) {
  decoder.expect(decoder.has("sync"));
  return [members = decoder.row()](Warp &warp, Mask lanes) {
    if (waitForMembers(warp, lanes, members))
      forEachLane(lanes, [&](unsigned lane) {
        warp.block.shared.synchronizeLanes(warp.thread(lane), warp[members][lane]);
      });
  };
}

/// Makes the warp wait at a barrier once all its lanes are here, and returns true if they are.
bool arrive(Warp &warp, Mask lanes, Row barrier, std::optional<Row> threads) {
  if (!warp.waitForLanes(lanes, kAllLanes))
    return false;
  if (threads &&
      uint32_t(warp[*threads][0]) != alignUp(warp.block.launch.block.volume(), kWarpSize))
    fail(Status::NotSupported, "a barrier for part of a block is not simulated");
  warp.arrival = Warp::Arrival{uint32_t(warp[barrier][0])};
  return true;
}

Action decodeReducingBarrier(Decoder &decoder) {
  enum { Count, All, Any };
  unsigned reduction = decoder.takeOneOf({"popc", "and", "or"});
  decoder.type();
  Row result = decoder.row(), barrier = decoder.row();
  std::optional<Row> threads =
      decoder.peek().isPredicate ? std::nullopt : std::optional(decoder.row());
  Condition vote = decoder.condition();
  return [=](Warp &warp, Mask lanes) {
    if (!arrive(warp, lanes, barrier, threads))
      return;
    warp.arrival->votes = std::popcount(warp.getTrueLanes(vote) & lanes);
    warp.arrival->onRelease = [=](Warp &released, unsigned votes) {
      bool isUnanimous = votes == released.block.launch.block.volume();
      released[result].fill(reduction == Count ? votes
                            : reduction == All ? isUnanimous
                                               : votes > 0);
    };
  };
}

Action decodeBlockBarrier(Decoder &decoder) {
  if (decoder.has("warp"))
    return decodeWarpBarrier(decoder);
  decoder.ignore({"cta", "aligned"});
  if (decoder.has("red"))
    return decodeReducingBarrier(decoder);
  decoder.expect(decoder.has("sync"));
  Row barrier = decoder.row();
  std::optional<Row> threads = decoder.hasOperand() ? std::optional(decoder.row()) : std::nullopt;
  return [=](Warp &warp, Mask lanes) { arrive(warp, lanes, barrier, threads); };
}

} // namespace

const OpcodeTable kControlOps = {
    {"bra", decodeBranch},           {"brx", decodeIndexedBranch}, {"ret", exitThreads},
    {"exit", exitThreads},           {"trap", trapKernel},         {"bar", decodeBlockBarrier},
    {"barrier", decodeBlockBarrier},
};

} // namespace sim
