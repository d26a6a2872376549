// Counts the vector registers and the spills in CPU machine code, for `explain()`.

#pragma once

#include <cstdint>

namespace llvm {
class TargetMachine;
namespace legacy {
class PassManagerBase;
} // namespace legacy
} // namespace llvm

namespace tile {

struct RegisterUsage {
  /// The number of distinct vector registers that any instruction uses.
  int64_t vectorRegisterCount = 0;
  /// The number of instructions that spill a vector to the stack.
  int64_t vectorSpillCount = 0;
};

/// Adds the code generation passes of `machine` to `passManager`, but in place of the assembly
/// printer a pass that accumulates into `usage`.
void addPassesToMeasureRegisterUsage(llvm::legacy::PassManagerBase &passManager,
                                     llvm::TargetMachine &machine, RegisterUsage &usage);

} // namespace tile
