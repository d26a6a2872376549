// The description of the processor that code is compiled for, whether a CPU or a GPU.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

#include "llvm/TargetParser/Triple.h"

namespace tile {

/// The contents of a module's `tile.target` attribute, independent of any MLIRContext.
struct Target {
  Architecture arch;
  OperatingSystem os;
  /// LLVM's name for the processor. For a CPU it selects only the tuning, not the instructions.
  std::string cpu;
  /// LLVM's names for the instruction set extensions that the code may use.
  std::vector<std::string> features;

  /// Returns the CPU of this process, with all of its features.
  static const Target &getHost();
  /// Returns the target that the `target` option calls `name`, or null if there is none.
  static const Target *lookup(StringRef name);
  /// Returns the target of the module that is or contains `op`, or the host if it names none.
  static Target get(Operation *op);

  TargetAttr toAttr(MLIRContext *context) const;

  bool isGpu() const { return arch == Architecture::Nvptx64; }
  bool hasFeature(StringRef feature) const { return llvm::is_contained(features, feature); }
  llvm::Triple getTriple() const;
  /// Returns the features in LLVM's syntax, such as "+avx2,+fma".
  std::string getFeatureString() const;
  /// Returns what the host lacks to run code for this CPU: features, or the architecture itself.
  std::vector<std::string> getMissingFeatures() const;
};

/// A CPU target as configured for one kernel, whose schedule may select narrower vectors.
struct CpuSubtarget {
  /// Uses the widest vectors that `target` has.
  explicit CpuSubtarget(Target cpuTarget);
  /// Returns the subtarget of the kernel that is or contains `op`.
  static CpuSubtarget get(Operation *op);

  bool hasFeature(StringRef feature) const { return target.hasFeature(feature); }
  /// Returns true if a masked load or store of any element type is as fast as an unmasked one.
  bool hasFastMaskedAccess() const { return hasFeature("avx512bw"); }

  Target target;
  /// The number of f32 elements in a vector.
  int64_t vectorLanes;
  /// The accumulators of the matmul micro-kernel form this many rows of this many vectors.
  int64_t registerTileRows, registerTileVectors;
};

} // namespace tile
