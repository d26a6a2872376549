// Reads the outline of a module: its variables, and where each function's body starts.

#pragma once

#include "Kernel.h"
#include "Lexer.h"

#include <map>

namespace sim {

struct Declaration {
  std::string_view name;
  Space space = Space::Global;
  size_t bytes = 0, alignment = 1;
  bool isUnsized = false; ///< An array such as `buffer[]`, which names dynamic shared memory.
  std::vector<uint8_t> initializer;
};

struct FunctionOutline {
  bool isEntry = false;
  std::vector<Declaration> results, parameters;
  uint64_t maxThreads = 1024;
  std::optional<Dim3> requiredBlock;
  std::optional<Cursor> body;
};

struct ModuleOutline {
  std::map<std::string_view, Declaration> variables;
  std::map<std::string_view, FunctionOutline> functions;
};

/// The space of a name such as "shared". Constants are kept in global memory.
std::optional<Space> parseSpaceName(std::string_view name);

bool atDeclaration(const Cursor &cursor);
Declaration parseDeclaration(Cursor &cursor);
ModuleOutline parseModule(Cursor cursor);

} // namespace sim
