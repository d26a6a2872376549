#include "Target/Target.h"
#include "Dialect/TileCPU/IR/TileCPU.h"

#include "llvm/TargetParser/Host.h"

using namespace tile;

static Target detectHostTarget() {
  llvm::Triple triple(llvm::sys::getProcessTriple());
  assert(triple.isOSLinux() && (triple.isX86_64() || triple.isAArch64()) && "unsupported host");
  Target host{triple.isAArch64() ? Architecture::AArch64 : Architecture::X86_64,
              OperatingSystem::Linux,
              llvm::sys::getHostCPUName().str(),
              {}};
  for (const auto &[feature, isPresent] : llvm::sys::getHostCPUFeatures())
    if (isPresent)
      host.features.push_back(feature.str());
  // The features are part of the disk cache's keys, so their order must be deterministic.
  llvm::sort(host.features);
  return host;
}

const Target &Target::getHost() {
  static const Target host = detectHostTarget();
  return host;
}

const Target *Target::lookup(StringRef name) {
  using enum Architecture;
  using enum OperatingSystem;
  static const llvm::StringMap<Target> targets{
      {"native", getHost()},
      {"avx2", {X86_64, Linux, "skylake", {"avx2", "bmi", "bmi2", "f16c", "fma"}}},
      {"avx512",
       {X86_64,
        Linux,
        "icelake-server",
        {"avx2", "bmi", "bmi2", "f16c", "fma", "avx512f", "avx512bw", "avx512dq", "avx512vl"}}},
      {"neon", {AArch64, Linux, "generic", {"neon"}}},
      // PTX 7.0 is the oldest version that has sm_80, so the oldest drivers accept it.
      {"sm_80", {Nvptx64, Cuda, "sm_80", {"ptx70"}}},
  };
  auto entry = targets.find(name);
  return entry == targets.end() ? nullptr : &entry->second;
}

Target Target::get(Operation *op) {
  Operation *module = isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>();
  assert(module && "the op is not in a module");
  auto attr = module->getAttrOfType<TargetAttr>(kTargetAttr);
  if (!attr)
    return getHost();
  Target target{attr.getArch(), attr.getOs(), attr.getCpu().str(), {}};
  for (StringRef feature : attr.getFeatures().getAsValueRange<StringAttr>())
    target.features.push_back(feature.str());
  return target;
}

TargetAttr Target::toAttr(MLIRContext *context) const {
  SmallVector<StringRef> featureNames(features.begin(), features.end());
  return TargetAttr::get(context, arch, os, cpu, Builder(context).getStrArrayAttr(featureNames));
}

llvm::Triple Target::getTriple() const {
  StringRef archName = stringifyArchitecture(arch);
  switch (os) {
  case OperatingSystem::Linux:
    return llvm::Triple(archName, "unknown", "linux", "gnu");
  case OperatingSystem::Cuda:
    return llvm::Triple(archName, "nvidia", "cuda");
  }
  llvm_unreachable("unknown operating system");
}

std::string Target::getFeatureString() const {
  return features.empty() ? "" : "+" + llvm::join(features, ",+");
}

std::vector<std::string> Target::getMissingFeatures() const {
  assert(!isGpu() && "only the driver knows which GPUs are present");
  const Target &host = getHost();
  if (arch != host.arch)
    return {("an " + stringifyArchitecture(arch) + " CPU").str()};
  std::vector<std::string> missingFeatures;
  llvm::copy_if(features, std::back_inserter(missingFeatures),
                [&](const std::string &feature) { return !host.hasFeature(feature); });
  return missingFeatures;
}

// A register tile has 24 accumulators if there are 32 vector registers, and 12 if there are 16. The
// remaining registers hold one row of B and a broadcast element of A.
CpuSubtarget::CpuSubtarget(Target cpuTarget) : target(std::move(cpuTarget)) {
  assert(!target.isGpu() && "expected a CPU target");
  if (hasFeature("avx512bw")) {
    vectorLanes = 16;
    registerTileRows = 6;
    registerTileVectors = 4;
  } else if (target.arch == Architecture::AArch64) {
    vectorLanes = 4;
    registerTileRows = 8;
    registerTileVectors = 3;
  } else {
    vectorLanes = hasFeature("avx2") ? 8 : 4;
    registerTileRows = 6;
    registerTileVectors = 2;
  }
}

CpuSubtarget CpuSubtarget::get(Operation *op) {
  CpuSubtarget subtarget(Target::get(op));
  CpuScheduleAttr schedule = getCpuSchedule(op);
  subtarget.vectorLanes = schedule.getVectorWidth().value_or(subtarget.vectorLanes);
  return subtarget;
}
