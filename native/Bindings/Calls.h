// The parts of a kernel call that CPUs and GPUs share: binding buffers, and reporting the status.

#pragma once

#include "Bindings/Bindings.h"
#include "Runtime/Abi/Abi.h"

#include "llvm/ADT/ArrayRef.h"

#include <expected>

namespace tile {

/// See `BufferBinding` in lib/native/types.ts.
struct BufferBinding {
  int64_t addressSlot, byteOffset, beginByte, endByte, minLength;
  bool isWritten;

  static BufferBinding fromObject(Napi::Object object) {
    return {toInteger(object.Get("addressSlot")), toInteger(object.Get("byteOffset")),
            toInteger(object.Get("beginByte")),   toInteger(object.Get("endByte")),
            toInteger(object.Get("minLength")),   object.Get("isWritten").ToBoolean()};
  }

  bool isEmpty() const { return beginByte == endByte; }
};

/// Returns true if the byte range of a written tensor intersects that of another tensor. `slots`
/// must contain their addresses.
inline bool hasOverlappingOutput(llvm::ArrayRef<BufferBinding> bindings,
                                 llvm::ArrayRef<ArgumentSlot> slots) {
  for (const BufferBinding &output : bindings) {
    if (!output.isWritten || output.isEmpty())
      continue;
    for (const BufferBinding &other : bindings) {
      int64_t distance = slots[other.addressSlot] - slots[output.addressSlot];
      if (&other != &output && !other.isEmpty() && output.beginByte < distance + other.endByte &&
          distance + other.beginByte < output.endByte)
        return true;
    }
  }
  return false;
}

/// The reasons why a prepared call cannot start.
enum class BindError : uint8_t { Overlap, Resized, Disposed };
using BindResult = std::expected<void, BindError>;

/// Returns the `LaunchStatus` of lib/native/types.ts for a call that did not start.
inline Napi::Object createStatusObject(Napi::Env env, BindError error) {
  static constexpr const char *kOutcomes[] = {"overlap", "resized", "disposed"};
  auto object = Napi::Object::New(env);
  object["outcome"] = kOutcomes[std::to_underlying(error)];
  return object;
}

/// Returns the `LaunchStatus` of lib/native/types.ts for a call that ran. Returns null, which is
/// undefined in JavaScript, for a success without output, so that the usual call allocates nothing.
template <typename PrintBuffers>
napi_value createStatusObject(Napi::Env env, const LaunchStatus &status,
                              const PrintBuffers &printBuffers) {
  if (status.code == StatusCode::Success && printBuffers.empty())
    return nullptr;
  static constexpr const char *kOutcomes[] = {"success", "checkFailed", "outOfMemory", "cancelled"};
  auto copyToTypedArray = [&](const std::vector<int64_t> &values) {
    auto array = Napi::BigInt64Array::New(env, values.size(), napi_bigint64_array);
    llvm::copy(values, array.Data());
    return array;
  };
  auto object = Napi::Object::New(env);
  object["outcome"] = kOutcomes[std::to_underlying(status.code)];
  object["checkId"] = status.checkId;
  object["value"] = Napi::BigInt::New(env, status.value);
  object["printBuffers"] = createArray(env, llvm::map_range(printBuffers, copyToTypedArray));
  return object;
}

} // namespace tile
