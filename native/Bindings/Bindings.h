// Conversions between C++ and JavaScript values, for all of the addon's exports.
//
// lib/native/types.ts declares and documents the exports. Their callers are type-checked, so the
// bindings do not validate arguments.

#pragma once

#define NAPI_VERSION 8
#define NAPI_CPP_EXCEPTIONS
// A Worker that is being terminated can no longer receive an exception, which must not abort.
#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
#include <napi.h>

#include "llvm/Support/Error.h"

namespace tile {

/// Each of these adds the exports of the source file of the same name.
void exportCpuCode(Napi::Env env, Napi::Object exports);
void exportDevice(Napi::Env env, Napi::Object exports);
void exportDeviceCode(Napi::Env env, Napi::Object exports);
void exportModule(Napi::Env env, Napi::Object exports);
void exportNodeInternals(Napi::Env env, Napi::Object exports);
void exportTargets(Napi::Env env, Napi::Object exports);

/// Throws `error`, if it is a failure, as a `NativeError`. `canRetry` states that the failed
/// operation had no effect.
void throwIfError(Napi::Env env, llvm::Error error, bool canRetry = true);

template <typename T> T getValueOrThrow(Napi::Env env, llvm::Expected<T> result) {
  throwIfError(env, result.takeError());
  return std::move(*result);
}

inline std::string toString(Napi::Value value) { return value.As<Napi::String>(); }

inline int64_t toInteger(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }

/// The result is valid for as long as the Buffer `value` is.
inline llvm::StringRef getBufferContents(Napi::Value value) {
  auto buffer = value.As<Napi::Buffer<char>>();
  return {buffer.Data(), buffer.Length()};
}

template <typename Callback> void forEachElement(Napi::Value value, Callback callback) {
  auto array = value.As<Napi::Array>();
  for (uint32_t index = 0, length = array.Length(); index < length; ++index)
    callback(array.Get(index));
}

template <typename Range> Napi::Array createArray(Napi::Env env, const Range &elements) {
  auto array = Napi::Array::New(env);
  uint32_t index = 0;
  for (const auto &element : elements)
    array.Set(index++, element);
  return array;
}

} // namespace tile
