// Converts an `llvm::Error` to a JavaScript exception.

#include "Bindings/Bindings.h"
#include "Support/Error.h"

using namespace tile;

/// Returns the `NativeErrorCode` of lib/native/types.ts.
static const char *getErrorCodeName(ErrorCode code) {
  switch (code) {
  case ErrorCode::StackLimit:
    return "ERR_TILEJIT_STACK_LIMIT";
  case ErrorCode::OutOfMemory:
    return "ERR_TILEJIT_OUT_OF_MEMORY";
  case ErrorCode::Driver:
    return "ERR_TILEJIT_DRIVER";
  }
  llvm_unreachable("unknown error code");
}

static Napi::Error createException(Napi::Env env, const llvm::ErrorInfoBase &error, bool canRetry) {
  if (!error.isA<CodedError>())
    return Napi::Error::New(env, error.message());
  ErrorCode code = static_cast<const CodedError &>(error).code;
  Napi::Error exception = code == ErrorCode::OutOfMemory
                              ? Napi::RangeError::New(env, error.message())
                              : Napi::Error::New(env, error.message());
  exception.Set("code", getErrorCodeName(code));
  if (code == ErrorCode::OutOfMemory)
    exception.Set("canRetry", canRetry);
  return exception;
}

void tile::throwIfError(Napi::Env env, llvm::Error error, bool canRetry) {
  // In a list of errors, the later ones are consequences of the first.
  std::unique_ptr<llvm::ErrorInfoBase> firstError;
  llvm::handleAllErrors(std::move(error), [&](std::unique_ptr<llvm::ErrorInfoBase> cause) {
    if (!firstError)
      firstError = std::move(cause);
  });
  if (firstError)
    throw createException(env, *firstError, canRetry);
}
