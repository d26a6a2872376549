// Loading PTX, and launching its kernels.

#include "Driver.h"
#include "KernelBuilder.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace sim {
namespace {

constexpr size_t kMaxParameterBytes = 4096;

enum JitOption { InfoLog = 3, InfoLogBytes = 4, ErrorLog = 5, ErrorLogBytes = 6 };

enum FunctionAttribute {
  MaxThreadsPerBlock = 0,
  SharedBytes = 1,
  ConstantBytes = 2,
  LocalBytes = 3,
  Registers = 4,
  PtxVersion = 5,
  BinaryVersion = 6,
  MaxDynamicSharedBytes = 8,
  PreferredCarveout = 9,
};

void discardModule(Context &context, const Module &module) {
  for (const auto &[name, function] : module.functions)
    context.functions.erase(function);
  for (const auto &[name, variable] : module.variables)
    context.memory.release(variable.address, DeviceMemory::Owner::Module);
}

void fillModule(Context &context, Module &module, const ModuleOutline &outline) {
  GlobalAddresses globals;
  for (const auto &[name, variable] : outline.variables) {
    if (variable.space != Space::Global)
      continue;
    Word address = context.memory.allocate(variable.bytes, DeviceMemory::Owner::Module);
    uint8_t *data = context.memory.find(address, variable.bytes);
    std::fill(std::ranges::copy(variable.initializer, data).out, data + variable.bytes, 0);
    globals[name] = address;
    module.variables[std::string(name)] = {address, variable.bytes};
  }
  for (const auto &[name, function] : outline.functions) {
    if (!function.isEntry)
      continue;
    Kernel kernel = buildKernel(name, outline, globals);
    if (kernel.staticSharedBytes > kDefaultSharedBytes ||
        kernel.parameterBytes > kMaxParameterBytes)
      rejectPtx(function.body->line(), "'", name,
                "' has too much static shared memory or too many parameters");
    size_t dynamicBytes = kDefaultSharedBytes - kernel.staticSharedBytes;
    module.functions[std::string(name)] =
        registerHandle(context.functions, {std::move(kernel), dynamicBytes});
  }
}

Handle loadModule(Context &context, const char *text) {
  std::vector<Token> tokens = tokenize(text);
  Module module;
  try {
    fillModule(context, module, parseModule(Cursor(tokens.data())));
  } catch (const Failure &) {
    discardModule(context, module);
    throw;
  }
  return registerHandle(context.modules, std::move(module));
}

/// The option for a log's size holds the capacity on the way in, and the length on the way out.
void writeLog(std::span<const int> options, void **values, JitOption log, JitOption logBytes,
              const std::string &text) {
  auto buffer = std::ranges::find(options, log), size = std::ranges::find(options, logBytes);
  if (buffer == options.end() || size == options.end())
    return;
  void *&sizeValue = values[size - options.begin()];
  size_t capacity = unsigned(reinterpret_cast<uintptr_t>(sizeValue));
  std::snprintf(static_cast<char *>(values[buffer - options.begin()]), capacity, "%s",
                text.c_str());
  sizeValue = reinterpret_cast<void *>(std::min(text.size(), capacity));
}

int getFunctionAttribute(const Function &function, int attribute) {
  const Kernel &kernel = function.kernel;
  switch (attribute) {
  case MaxThreadsPerBlock:
    return kernel.requiredBlock ? kernel.requiredBlock->volume() : kernel.maxThreads;
  case SharedBytes:
    return kernel.staticSharedBytes;
  case LocalBytes:
    return kernel.localBytes;
  case ConstantBytes:
  case Registers: // Nothing here allocates either.
    return 0;
  case PtxVersion:
  case BinaryVersion:
    return 80;
  case MaxDynamicSharedBytes:
    return function.maxDynamicSharedBytes;
  }
  fail(Status::InvalidValue, "the function attribute ", attribute, " is not simulated");
}

/// Arguments come either as a pointer to each, or already packed in a buffer that `extra` names.
std::vector<uint8_t> packArguments(const Kernel &kernel, void **arguments, void **extra) {
  std::vector<uint8_t> packed(kernel.parameterBytes);
  require(!(arguments && extra));
  if (!extra) {
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      require(arguments && arguments[i]);
      std::memcpy(&packed[kernel.parameters[i].offset], arguments[i], kernel.parameters[i].bytes);
    }
    return packed;
  }
  constexpr uintptr_t kBufferPointer = 1, kBufferSize = 2;
  const uint8_t *buffer = nullptr;
  size_t bytes = 0;
  for (; extra[0]; extra += 2) {
    auto key = reinterpret_cast<uintptr_t>(extra[0]);
    require((key == kBufferPointer || key == kBufferSize) && extra[1]);
    if (key == kBufferPointer)
      buffer = static_cast<const uint8_t *>(extra[1]);
    else
      bytes = *static_cast<const size_t *>(extra[1]);
  }
  require(packed.empty() || (buffer && bytes >= packed.size()));
  std::copy_n(buffer, packed.size(), packed.begin());
  return packed;
}

bool fitsWithin(Dim3 size, Dim3 limit) {
  return size.volume() > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

} // namespace

DRIVER_API cuModuleLoadDataEx(Handle *module, const void *image, unsigned count, const int *options,
                              void **values) {
  return runApiCall([&] {
    Context &context = getCurrentContext();
    require(module && image && (count == 0 || (options && values)));
    writeLog({options, count}, values, InfoLog, InfoLogBytes, "");
    try {
      *module = loadModule(context, static_cast<const char *>(image));
    } catch (const Failure &failure) {
      writeLog({options, count}, values, ErrorLog, ErrorLogBytes, failure.message);
      throw;
    }
    writeLog({options, count}, values, ErrorLog, ErrorLogBytes, "");
  });
}

DRIVER_API cuModuleLoadData(Handle *module, const void *image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

DRIVER_API cuModuleUnload(Handle module) {
  return runApiCall([&] {
    Context &context = getIdleContext();
    discardModule(context, lookUp(context.modules, module));
    context.modules.erase(module);
  });
}

DRIVER_API cuModuleGetFunction(Handle *function, Handle module, const char *name) {
  return runApiCall([&] {
    const auto &functions = lookUp(getCurrentContext().modules, module).functions;
    require(name);
    require(functions.contains(name), Status::NotFound);
    out(function) = functions.at(name);
  });
}

DRIVER_API cuModuleGetGlobal_v2(Word *address, size_t *bytes, Handle module, const char *name) {
  return runApiCall([&] {
    const auto &variables = lookUp(getCurrentContext().modules, module).variables;
    require(name);
    require(variables.contains(name), Status::NotFound);
    if (address)
      *address = variables.at(name).address;
    if (bytes)
      *bytes = variables.at(name).bytes;
  });
}

DRIVER_API cuFuncGetAttribute(int *value, int attribute, Handle function) {
  return runApiCall([&] {
    out(value) = getFunctionAttribute(lookUp(getCurrentContext().functions, function), attribute);
  });
}

DRIVER_API cuFuncSetAttribute(Handle handle, int attribute, int value) {
  return runApiCall([&] {
    Function &function = lookUp(getCurrentContext().functions, handle);
    if (attribute == PreferredCarveout)
      return require(value >= -1 && value <= 100);
    require(attribute == MaxDynamicSharedBytes && value >= 0 &&
            function.kernel.staticSharedBytes + value <= getOptInSharedBytes());
    function.maxDynamicSharedBytes = value;
  });
}

DRIVER_API cuLaunchKernel(Handle handle, unsigned gridX, unsigned gridY, unsigned gridZ,
                          unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                          Handle stream, void **arguments, void **extra) {
  return runApiCall([&] {
    getStreamContext(stream);
    Context &context = getIdleContext();
    const auto &[kernel, maxDynamicSharedBytes] = lookUp(context.functions, handle);
    Dim3 grid{gridX, gridY, gridZ}, block{blockX, blockY, blockZ};
    require(fitsWithin(grid, kMaxGrid) && fitsWithin(block, kMaxBlock));
    require(block.volume() <= std::min<uint64_t>(kernel.maxThreads, kMaxThreadsPerBlock));
    require(kernel.requiredBlock.value_or(block) == block && sharedBytes <= maxDynamicSharedBytes);
    Launch launch{grid, block, sharedBytes, packArguments(kernel, arguments, extra),
                  yieldDriverLock};
    context.busyStream = stream;
    try {
      runGrid(kernel, std::move(launch), context.memory);
    } catch (const Failure &fault) {
      // A real launch returns before its kernel runs, so only later calls can report the fault.
      report(fault);
      context.stickyError = fault.status;
    }
    context.busyStream.reset();
    getDriver().kernelEnded.notify_all();
  });
}

} // namespace sim
