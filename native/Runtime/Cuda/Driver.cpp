#include "Runtime/Cuda/Driver.h"
#include "Support/Error.h"

#include <dlfcn.h>

using namespace tile;
using namespace tile::cuda;

const Driver &Driver::get() {
  static const Driver &driver = []() -> const Driver & {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    return *new Driver{.library = library, .loadError = library ? "" : dlerror()};
  }();
  return driver;
}

DriverSymbol::DriverSymbol(void *library, const char *name)
    : name(name), address(library ? dlsym(library, name) : nullptr) {}

llvm::Error DriverSymbol::createMissingSymbolError() const {
  return createError(ErrorCode::Driver, llvm::Twine("the CUDA driver does not export ") + name);
}

/// Returns the text that the driver's function `queryName` has for `result`.
static const char *queryResultString(const char *queryName, Result result) {
  using Query = Result (*)(Result, const char **);
  auto query = reinterpret_cast<Query>(dlsym(Driver::get().library, queryName));
  const char *text = nullptr;
  return query && query(result, &text) == kSuccess ? text : "unknown";
}

llvm::Error DriverSymbol::createCallError(Result result) const {
  const char *resultName = queryResultString("cuGetErrorName", result);
  const char *description = queryResultString("cuGetErrorString", result);
  return createError(result == kErrorOutOfMemory ? ErrorCode::OutOfMemory : ErrorCode::Driver,
                     llvm::Twine(name) + " returned " + resultName + ": " + description);
}
