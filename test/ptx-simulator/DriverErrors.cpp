// The names and descriptions of result codes.

#include "Driver.h"

namespace sim {
namespace {

struct ErrorText {
  Status status;
  const char *name, *description;
};

constexpr ErrorText kErrorTexts[] = {
    {Status::Success, "CUDA_SUCCESS", "no error"},
    {Status::InvalidValue, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {Status::OutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {Status::NotInitialized, "CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialized"},
    {Status::NoDevice, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {Status::InvalidDevice, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {Status::InvalidContext, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {Status::InvalidPtx, "CUDA_ERROR_INVALID_PTX", "the PTX did not compile"},
    {Status::UnsupportedPtxVersion, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is too new"},
    {Status::InvalidHandle, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {Status::NotFound, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {Status::IllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"},
    {Status::LaunchTimeout, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out"},
    {Status::ContextIsDestroyed, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "context is destroyed"},
    {Status::MisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {Status::LaunchFailed, "CUDA_ERROR_LAUNCH_FAILED", "the launch failed"},
    {Status::NotSupported, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
};

const ErrorText *findErrorText(Status status) {
  for (const ErrorText &text : kErrorTexts)
    if (text.status == status)
      return &text;
  return nullptr;
}

/// The latest description with details for each code. Callers may keep the pointer for ever.
auto &detailedDescriptions = *new std::map<Status, const std::string *>;

} // namespace

void report(const Failure &failure) {
  if (failure.message.empty())
    return;
  std::fprintf(stderr, "PTX simulator: %s\n", failure.message.c_str());
  detailedDescriptions[failure.status] =
      new std::string(concat(findErrorText(failure.status)->description, ": ", failure.message));
}

DRIVER_API cuGetErrorName(Status status, const char **name) {
  return runApiCall(
      [&] {
        const ErrorText *text = findErrorText(status);
        out(name) = text ? text->name : nullptr;
        require(text);
      },
      false);
}

DRIVER_API cuGetErrorString(Status status, const char **description) {
  return runApiCall(
      [&] {
        const ErrorText *text = findErrorText(status);
        out(description) = nullptr;
        require(text);
        const std::string *detailed = detailedDescriptions[status];
        *description = detailed ? detailed->c_str() : text->description;
      },
      false);
}

} // namespace sim
