// Errors that TypeScript handles by their code. Any other `llvm::Error` is an internal error.

#pragma once

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

namespace tile {

/// See `NativeErrorCode` in lib/native/types.ts.
enum class ErrorCode : uint8_t {
  /// The stack frame of a compiled function exceeds `kMaxFrameBytes`.
  StackLimit,
  /// An allocation of host or device memory failed.
  OutOfMemory,
  /// The CUDA driver is missing, or one of its functions failed.
  Driver,
};

class CodedError : public llvm::ErrorInfo<CodedError> {
public:
  static inline char ID;

  CodedError(ErrorCode code, const llvm::Twine &text) : code(code), text(text.str()) {}

  void log(llvm::raw_ostream &stream) const override { stream << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  const ErrorCode code;

private:
  std::string text;
};

inline llvm::Error createError(ErrorCode code, const llvm::Twine &message) {
  return llvm::make_error<CodedError>(code, message);
}

} // namespace tile
