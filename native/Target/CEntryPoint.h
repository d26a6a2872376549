// Turns a compiled kernel into a C function that depends only on the C library.
//
//   define i32 @scale(float %factor, ptr %x, i64 %n, i32 %threads) {
//     %slots = alloca i64, i64 4
//     ; Store each parameter and each constant in its slot.
//     %status = call i32 @tilejit_launch(ptr @tile_scale, ptr %slots, i32 %threads)
//     ret i32 %status
//   }

#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace tile {

/// See `CEntryPoint` in lib/native/types.ts.
struct CEntryPoint {
  enum class TypeKind : uint8_t { Pointer, Integer, Float };

  struct Parameter {
    TypeKind kind;
    unsigned bitWidth;
    int64_t slot;
  };

  struct Constant {
    int64_t value;
    int64_t slot;
  };

  std::string functionName;
  std::string kernelName;
  int64_t slotCount = 0;
  /// The function's parameters, except for the thread count, which is the last.
  std::vector<Parameter> parameters;
  std::vector<Constant> constants;
};

/// Adds the function that `entryPoint` describes to `module`, links in the CPU runtime, and gives
/// every other definition internal linkage.
llvm::Error addCEntryPoint(llvm::Module &module, const CEntryPoint &entryPoint);

} // namespace tile
