#include "Runtime/Cuda/CudaKernel.h"
#include "Support/Error.h"

#include <map>
#include <utility>

using namespace tile;
using namespace tile::cuda;
using llvm::Error, llvm::Expected;

/// A workspace or scratch buffer up to this size is kept for the next call, which saves a cuMemFree
/// and its synchronization.
static constexpr int64_t kMaxCachedBufferBytes = 64 << 20;
/// The scratch memory that one launch may take in order to occupy every multiprocessor.
static constexpr int64_t kMaxLaunchScratchBytes = 1 << 30;
static constexpr int64_t kFieldBytes = sizeof(int64_t);
static constexpr int64_t kLaunchParameterKernelIndex = 0;

Expected<std::shared_ptr<Kernel>> Kernel::load(const Device &device, const std::string &ptx) {
  auto kernel = std::make_shared<Kernel>(device);
  if (Error error = parseManifest(ptx).moveInto(kernel->manifest))
    return error;
  if (Error error = kernel->loadFunctions(ptx))
    return error;
  if (Error error = kernel->initializeStatusBuffer())
    return error;
  return kernel;
}

Error Kernel::loadFunctions(const std::string &ptx) {
  if (Error error = Module::load(device, ptx).moveInto(module))
    return error;
  for (const DeviceKernelInfo &info : manifest.deviceKernels)
    if (Error error = module->getFunction(info.entryName, static_cast<int>(info.sharedBytes))
                          .moveInto(functions.emplace_back()))
      return error;
  return Error::success();
}

Error Kernel::initializeStatusBuffer() {
  std::vector<int64_t> fields(getInstanceCountField(std::ssize(manifest.deviceKernels)));
  if (manifest.hasPrint) {
    if (Error error =
            Buffer::allocate(device, kMaxPrintedValues * sizeof(PrintEntry)).moveInto(printBuffer))
      return error;
    fields[kPrintBufferAddress] = static_cast<int64_t>(printBuffer->address);
  }
  if (Error error = Buffer::allocate(device, fields.size() * kFieldBytes).moveInto(statusBuffer))
    return error;
  if (Error error =
          device.copyToDevice(statusBuffer->address, fields.data(), statusBuffer->byteCount))
    return error;
  // The copy must complete before `KernelCall::cancel` can write the buffer from another stream.
  return device.synchronize();
}

DeviceAddress Kernel::getFieldAddress(StatusField field) const {
  return statusBuffer->address + field * kFieldBytes;
}

Error KernelCall::run(llvm::ArrayRef<ArgumentSlot> arguments, LaunchParameters &launchParameters,
                      bool shouldSynchronize) {
  const Device &device = kernel->device;
  Device::DeferFreesGuard deferFrees(device);
  parameters.assign(arguments.begin(), arguments.end());
  parameters.append(kImplicitParameterCount, 0);
  {
    std::scoped_lock lock(cancellationMutex);
    if (isCancelled) {
      status.code = StatusCode::Cancelled;
      return Error::success();
    }
    isRunning = true;
  }
  Error error = executeLaunchGraph(launchParameters);
  if (!error && shouldSynchronize)
    error = device.synchronize();

  std::scoped_lock lock(cancellationMutex);
  isRunning = false;
  for (std::shared_ptr<Buffer> *buffer : {&kernel->workspace, &kernel->scratch})
    if (*buffer && std::cmp_greater((*buffer)->byteCount, kMaxCachedBufferBytes))
      buffer->reset();
  if (status.code == StatusCode::Success && !isCancelled)
    return error;
  // Reset the status code for the next call.
  error = llvm::joinErrors(std::move(error),
                           device.fillWithZeros(kernel->getFieldAddress(kStatusCode), kFieldBytes));
  return llvm::joinErrors(std::move(error), device.synchronize());
}

void KernelCall::cancel() {
  std::scoped_lock lock(cancellationMutex);
  isCancelled = true;
  // A failure here means a broken context, which also ends the call.
  if (isRunning)
    llvm::consumeError(kernel->device.storeConcurrently(kernel->getFieldAddress(kStatusCode),
                                                        std::to_underlying(StatusCode::Cancelled)));
}

Error KernelCall::executeLaunchGraph(LaunchParameters &launchParameters) {
  if (launchParameters.empty()) {
    statusFields.assign(kernel->statusBuffer->byteCount / kFieldBytes, 0);
    if (Error error = launchDeviceKernel(kLaunchParameterKernelIndex))
      return error;
    launchParameters.assign(statusFields.begin(), statusFields.end());
  }
  statusFields.assign(launchParameters.begin(), launchParameters.end());
  if (Error error = reserveBuffer(kernel->workspace, statusFields[kWorkspaceBytes]))
    return error;

  llvm::ArrayRef<DeviceKernelInfo> deviceKernels = kernel->manifest.deviceKernels;
  int64_t index = deviceKernels[kLaunchParameterKernelIndex].successor;
  while (index >= 0 && status.code == StatusCode::Success) {
    if (Error error = launchDeviceKernel(index))
      return error;
    const DeviceKernelInfo &info = deviceKernels[index];
    bool isFalseBranch = info.falseSuccessor && !statusFields[kBranchCondition];
    index = isFalseBranch ? *info.falseSuccessor : info.successor;
  }
  return Error::success();
}

/// Returns the maximum number of thread blocks in one launch, if each needs `scratchBytes`. A grid
/// is split so that its scratch memory stays cached, unless that would leave multiprocessors idle.
static int64_t computeMaxThreadBlocksPerLaunch(const Device &device, int64_t scratchBytes) {
  if (scratchBytes == 0)
    return INT32_MAX;
  constexpr int64_t kThreadBlocksPerMultiprocessor = 2;
  int64_t fullOccupancyCount =
      kThreadBlocksPerMultiprocessor * device.getProperties().multiprocessorCount;
  int64_t minCount =
      std::clamp<int64_t>(kMaxLaunchScratchBytes / scratchBytes, 1, fullOccupancyCount);
  return std::max(kMaxCachedBufferBytes / scratchBytes, minCount);
}

static ArgumentSlot getAddressOrNull(const std::shared_ptr<Buffer> &buffer) {
  return buffer ? static_cast<ArgumentSlot>(buffer->address) : 0;
}

Error KernelCall::launchDeviceKernel(int64_t index) {
  const DeviceKernelInfo &info = kernel->manifest.deviceKernels[index];
  int64_t instanceCount = info.isGrid ? statusFields[getInstanceCountField(index)] : 1;
  int64_t scratchBytes = statusFields[getScratchBytesField(index)];
  int64_t maxThreadBlockCount = computeMaxThreadBlocksPerLaunch(kernel->device, scratchBytes);
  if (Error error = reserveBuffer(kernel->scratch,
                                  std::min(instanceCount, maxThreadBlockCount) * scratchBytes))
    return error;

  auto implicitParameters = llvm::MutableArrayRef(parameters).take_back(kImplicitParameterCount);
  implicitParameters[kWorkspace] = getAddressOrNull(kernel->workspace);
  implicitParameters[kScratch] = getAddressOrNull(kernel->scratch);
  implicitParameters[kStatusBuffer] = getAddressOrNull(kernel->statusBuffer);
  llvm::SmallVector<void *, 64> parameterAddresses(llvm::make_pointer_range(parameters));

  for (int64_t firstInstance = 0;
       firstInstance < instanceCount && status.code == StatusCode::Success;
       firstInstance += maxThreadBlockCount) {
    implicitParameters[kFirstInstance] = firstInstance;
    mayHaveWrittenTensors |= index != kLaunchParameterKernelIndex;
    int64_t threadBlockCount = std::min(instanceCount - firstInstance, maxThreadBlockCount);
    if (Error error = kernel->module->launch(kernel->functions[index], threadBlockCount,
                                             kernel->manifest.threadCount, info.sharedBytes,
                                             parameterAddresses.data()))
      return error;
    if (info.writesStatus)
      if (Error error = readStatusBuffer(index))
        return error;
  }
  return Error::success();
}

/// Waits for the device kernel `index`, and copies the fields that it may have written.
Error KernelCall::readStatusBuffer(int64_t index) {
  const Buffer &statusBuffer = *kernel->statusBuffer;
  llvm::SmallVector<int64_t, 64> deviceFields(statusFields.size());
  if (Error error = kernel->device.copyToHost(deviceFields.data(), statusBuffer.address,
                                              statusBuffer.byteCount))
    return error;

  if (index == kLaunchParameterKernelIndex) {
    statusFields = deviceFields;
  } else {
    // The launch parameters on the device may be those of a call with other sizes.
    std::copy_n(deviceFields.begin(), size_t{kWorkspaceBytes}, statusFields.begin());
    if (const DeviceKernelInfo &info = kernel->manifest.deviceKernels[index];
        info.computesSuccessorGridSize) {
      int64_t field = getInstanceCountField(info.successor);
      statusFields[field] = deviceFields[field];
    }
  }
  status = {static_cast<StatusCode>(statusFields[kStatusCode]), statusFields[kCheckId],
            statusFields[kCheckValue]};
  return statusFields[kPrintCount] ? drainPrintBuffer() : Error::success();
}

/// Moves the printed values to `printBuffers`, grouped by thread block.
Error KernelCall::drainPrintBuffer() {
  const Device &device = kernel->device;
  int64_t printCount = statusFields[kPrintCount];
  std::vector<PrintEntry> entries(std::min(printCount, kMaxPrintedValues));
  if (Error error = device.copyToHost(entries.data(), kernel->printBuffer->address,
                                      entries.size() * sizeof(PrintEntry)))
    return error;
  std::map<int64_t, std::vector<int64_t>> valuesByThreadBlock;
  for (auto [threadBlock, value] : entries)
    valuesByThreadBlock[threadBlock].push_back(value);
  llvm::append_range(printBuffers, llvm::make_second_range(valuesByThreadBlock));

  if (Error error = device.fillWithZeros(kernel->getFieldAddress(kPrintCount), kFieldBytes))
    return error;
  if (printCount <= kMaxPrintedValues)
    return Error::success();
  return createError(ErrorCode::OutOfMemory, "a grid printed " + llvm::Twine(printCount) +
                                                 " values, and on a GPU the limit is " +
                                                 llvm::Twine(kMaxPrintedValues));
}

/// Replaces `buffer`, which may be null, if it has fewer than `minBytes`.
Error KernelCall::reserveBuffer(std::shared_ptr<Buffer> &buffer, int64_t minBytes) {
  if (std::cmp_less_equal(minBytes, buffer ? buffer->byteCount : 0))
    return Error::success();
  buffer.reset();
  return Buffer::allocate(kernel->device, minBytes).moveInto(buffer);
}
