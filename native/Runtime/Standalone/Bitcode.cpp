#include "Runtime/Standalone/Bitcode.h"

#include <cassert>

// The bitcode reader expects its input to be aligned to a 32-bit word.
alignas(4) static constexpr unsigned char kX86Bitcode[] = {
#embed "runtime-x86_64.bc"
};
alignas(4) static constexpr unsigned char kAArch64Bitcode[] = {
#embed "runtime-aarch64.bc"
};

template <size_t Size> static llvm::MemoryBufferRef toBuffer(const unsigned char (&bytes)[Size]) {
  return {llvm::StringRef(reinterpret_cast<const char *>(bytes), Size), "runtime"};
}

llvm::MemoryBufferRef tile::getStandaloneRuntimeBitcode(const llvm::Triple &triple) {
  assert(triple.isOSLinux() && (triple.isX86_64() || triple.isAArch64()) &&
         "the build has no runtime for this triple");
  return triple.isAArch64() ? toBuffer(kAArch64Bitcode) : toBuffer(kX86Bitcode);
}
