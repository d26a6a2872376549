// Turns the body of an entry into a Kernel: resolves names, and inlines every call.

#pragma once

#include "Parser.h"

namespace sim {

/// Where the module's global and constant variables are in device memory.
using GlobalAddresses = std::map<std::string_view, Word>;

Kernel buildKernel(std::string_view name, const ModuleOutline &module,
                   const GlobalAddresses &globals);

} // namespace sim
