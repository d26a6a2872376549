#include "Warp.h"

#include <algorithm>

namespace sim {

constexpr unsigned kInstructionsBetweenPauses = 1 << 14;

Warp::Warp(Block &block, unsigned index)
    : block(block), index(index),
      present(getLowBitMask(block.launch.block.volume() - index * kWarpSize)),
      rows(block.kernel.initialRows.size()), locals(block.kernel.localBytes * kWarpSize) {}

void Warp::start() {
  for (size_t row = 0; row < rows.size(); ++row)
    rows[row].fill(block.kernel.initialRows[row]);
  for (auto [row, read] : block.kernel.specialRows)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      rows[row][lane] = read(*this, lane);
  fillWithPoison(locals.data(), locals.size());
  for (Copies &ofThread : copies)
    ofThread.inFlight.clear();
  active = present;
  next = 0;
  instructionCount = 0;
}

void Warp::run() {
  while (!arrival && (suspendedPaths.empty() ? active != 0 : resumeEarliestPath())) {
    current = next++;
    const Instruction &instruction = block.kernel.code[current];
    Mask lanes = instruction.guard ? active & getTrueLanes(*instruction.guard) : active;
    setFaultingLane(std::countr_zero(lanes ? lanes : active));
    if (++instructionCount > block.maxInstructionCount)
      fail(Status::LaunchTimeout, "still running after ", block.maxInstructionCount,
           " instructions");
    if (++block.instructionCount % kInstructionsBetweenPauses == 0)
      block.launch.pause();
    ++counters().executed;
    if (lanes)
      instruction.action(*this, lanes);
  }
}

Mask Warp::getTrueLanes(Condition condition) const {
  Mask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= Mask(rows[condition.row][lane] & 1) << lane;
  return condition.negated ? ~lanes : lanes;
}

[[gnu::noinline]] void Warp::store(Row row, Mask lanes, const Lanes &values) {
  if (lanes == kAllLanes)
    rows[row] = values;
  else
    forEachLane(lanes, [&](unsigned lane) { rows[row][lane] = values[lane]; });
}

void Warp::jump(Mask lanes, unsigned label) {
  unsigned target = block.kernel.labels[label];
  if (lanes == active) {
    next = target;
    return;
  }
  active &= ~lanes;
  suspendPath({target, lanes, false});
}

bool Warp::waitForLanes(Mask lanes, Mask needed) {
  if ((needed & present & ~lanes) == 0)
    return true;
  --counters().executed;
  active &= ~lanes;
  suspendPath({current, lanes, true});
  return false;
}

void Warp::suspendPath(Path path) {
  auto same = std::ranges::find(suspendedPaths, path.next, &Path::next);
  if (same == suspendedPaths.end())
    suspendedPaths.push_back(path);
  else
    *same = {path.next, same->lanes | path.lanes, false};
}

bool Warp::resumeEarliestPath() {
  if (active)
    suspendPath({next, active, false});
  auto earliest = std::ranges::min_element(
      suspendedPaths, {}, [](const Path &path) { return std::pair(path.isWaiting, path.next); });
  if (earliest->isWaiting) {
    current = earliest->next;
    setFaultingLane(std::countr_zero(earliest->lanes));
    fail(Status::LaunchFailed, "not all threads reach this instruction: only lanes ",
         hex(earliest->lanes), " of the warp do");
  }
  next = earliest->next;
  active = earliest->lanes;
  suspendedPaths.erase(earliest);
  return true;
}

std::string Warp::describeLocation() const {
  const Instruction &instruction = block.kernel.code[current];
  return concat("PTX line ", instruction.line, " (", instruction.opcode, ") in ", block.kernel.name,
                ", block (", block.index.x, ", ", block.index.y, ", ", block.index.z, "), thread ",
                thread(faultingLane));
}

} // namespace sim
