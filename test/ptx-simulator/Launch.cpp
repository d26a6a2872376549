#include "Launch.h"

#include "Warp.h"

#include <algorithm>
#include <cstdlib>

namespace sim {
namespace {

std::string formatJson(Dim3 size) { return concat("[", size.x, ",", size.y, ",", size.z, "]"); }

void appendCounters(const Block &block, const char *path) {
  std::string lines;
  for (size_t i = 0; i < block.counters.size(); ++i) {
    const Instruction &instruction = block.kernel.code[i];
    auto [executed, conflicts, sectors] = block.counters[i];
    if (executed)
      lines += concat(lines.empty() ? "" : ",", R"({"line":)", instruction.line, R"(,"opcode":")",
                      instruction.opcode, R"(","executed":)", executed, R"(,"conflicts":)",
                      conflicts, R"(,"sectors":)", sectors, "}");
  }
  std::string record =
      concat(R"({"kernel":")", block.kernel.name, R"(","grid":)", formatJson(block.launch.grid),
             R"(,"block":)", formatJson(block.launch.block), R"(,"sharedBytes":)",
             block.shared.size(), R"(,"lines":[)", lines, "]}\n");
  std::FILE *file = std::fopen(path, "a");
  if (!file)
    fail(Status::LaunchFailed, "cannot append the counters to ", path);
  // One write for a record keeps it whole when processes share the file.
  std::setbuf(file, nullptr);
  std::fwrite(record.data(), 1, record.size(), file);
  std::fclose(file);
}

/// Lets the warps past the barrier at which they wait. Returns false once all have exited.
bool passBarrier(Block &block, std::vector<Warp> &warps) {
  auto first = std::ranges::find_if(warps, [](const Warp &warp) { return bool(warp.arrival); });
  if (first == warps.end())
    return false;
  unsigned votes = 0;
  for (const Warp &warp : warps) {
    if (!warp.arrival || warp.arrival->barrier != first->arrival->barrier)
      fail(Status::LaunchFailed, first->describeLocation(),
           ": not all threads reach this barrier: warp ", warp.index,
           warp.arrival ? " waits at another" : " has exited");
    votes += warp.arrival->votes;
  }
  block.shared.synchronizeBlock();
  for (Warp &warp : warps) {
    if (warp.arrival->onRelease)
      warp.arrival->onRelease(warp, votes);
    warp.arrival.reset();
  }
  return true;
}

void runBlock(Block &block, std::vector<Warp> &warps) {
  block.shared.startBlock();
  for (Warp &warp : warps)
    warp.start();
  do {
    for (Warp &warp : warps) {
      try {
        warp.run();
      } catch (const Failure &fault) {
        fail(fault.status, warp.describeLocation(), ": ", fault.message);
      }
    }
  } while (passBarrier(block, warps));
}

} // namespace

uint64_t getEnvironmentInteger(const char *name, uint64_t defaultValue) {
  const char *text = std::getenv(name);
  return text ? std::strtoull(text, nullptr, 0) : defaultValue;
}

void runGrid(const Kernel &kernel, Launch launch, DeviceMemory &memory) {
  const char *countersPath = std::getenv("PTX_SIMULATOR_COUNTERS");
  unsigned threads = launch.block.volume();
  Block block{
      .kernel = kernel,
      .launch = launch,
      .memory = memory,
      .shared = {kernel.staticSharedBytes + launch.dynamicSharedBytes, kernel.sharedGranularity,
                 threads},
      .counters = std::vector<Counters>(kernel.code.size()),
      .isCounting = countersPath != nullptr,
      .maxInstructionCount = getEnvironmentInteger("PTX_SIMULATOR_STEPS", 1 << 30),
  };
  std::vector<Warp> warps;
  for (unsigned index = 0; index * kWarpSize < threads; ++index)
    warps.emplace_back(block, index);

  Dim3 &blockIndex = block.index;
  for (blockIndex.z = 0; blockIndex.z < launch.grid.z; ++blockIndex.z)
    for (blockIndex.y = 0; blockIndex.y < launch.grid.y; ++blockIndex.y)
      for (blockIndex.x = 0; blockIndex.x < launch.grid.x; ++blockIndex.x)
        runBlock(block, warps);
  if (countersPath)
    appendCounters(block, countersPath);
}

} // namespace sim
