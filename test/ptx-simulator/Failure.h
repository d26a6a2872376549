// The driver's result codes, and the exception that carries one to the edge of the API.

#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace sim {

enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  LaunchTimeout = 702,
  ContextIsDestroyed = 709,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  NotSupported = 801,
};

struct Failure {
  Status status;
  std::string message = {};
};

inline void require(bool condition, Status status = Status::InvalidValue) {
  if (!condition)
    throw Failure{status};
}

inline void append(std::string &text, std::string_view piece) { text += piece; }
inline void append(std::string &text, uint64_t number) { text += std::to_string(number); }

template <class... Pieces> [[gnu::noinline]] std::string concat(const Pieces &...pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Status status, const Pieces &...pieces) {
  throw Failure{status, concat(pieces...)};
}

template <class... Pieces> [[noreturn]] void rejectPtx(unsigned line, const Pieces &...pieces) {
  fail(Status::InvalidPtx, "PTX line ", line, ": ", pieces...);
}

inline std::string hex(uint64_t number) {
  char text[20];
  std::snprintf(text, sizeof text, "0x%llx", static_cast<unsigned long long>(number));
  return text;
}

} // namespace sim
