#include "Parser.h"

namespace sim {
namespace {

constexpr std::string_view kNewestPtx = "8.7";
constexpr int kArchitecture = 80;

void parseHeader(Cursor &cursor) {
  cursor.expect(".version");
  if (cursor.peek() > kNewestPtx)
    fail(Status::UnsupportedPtxVersion, "PTX ", cursor.peek(), " is newer than ", kNewestPtx);
  cursor.next();
  cursor.expect(".target");
  std::string target(cursor.peek());
  if (!target.starts_with("sm_") || std::atoi(target.c_str() + 3) > kArchitecture)
    rejectPtx(cursor.line(), "the target ", target, " does not run on sm_", kArchitecture);
  cursor.next();
  while (cursor.accept(","))
    cursor.next();
  cursor.expect(".address_size");
  cursor.expect("64");
}

void parseInitializer(Cursor &cursor, Type type, std::vector<uint8_t> &bytes) {
  if (cursor.accept("{")) {
    do
      parseInitializer(cursor, type, bytes);
    while (cursor.accept(","));
    return cursor.expect("}");
  }
  Word value = cursor.number();
  for (unsigned byte = 0; byte < type.bytes(); ++byte)
    bytes.push_back(value >> 8 * byte);
}

std::vector<Declaration> parseParameters(Cursor &cursor) {
  std::vector<Declaration> parameters;
  if (!cursor.accept("(") || cursor.accept(")"))
    return parameters;
  do
    parameters.push_back(parseDeclaration(cursor));
  while (cursor.accept(","));
  cursor.expect(")");
  return parameters;
}

Dim3 parseDim3(Cursor &cursor) {
  auto parseNextDimension = [&] { return cursor.accept(",") ? unsigned(cursor.number()) : 1; };
  return {unsigned(cursor.number()), parseNextDimension(), parseNextDimension()};
}

void parseFunction(Cursor &cursor, ModuleOutline &module) {
  FunctionOutline function;
  function.isEntry = cursor.next() == ".entry";
  function.results = parseParameters(cursor);
  std::string_view name = cursor.next();
  function.parameters = parseParameters(cursor);
  while (cursor.peek() != "{") {
    if (cursor.accept(";"))
      return;
    if (cursor.accept(".maxntid"))
      function.maxThreads = parseDim3(cursor).volume();
    else if (cursor.accept(".reqntid"))
      function.requiredBlock = parseDim3(cursor);
    else if (cursor.accept(".minnctapersm") || cursor.accept(".maxnreg"))
      cursor.number();
    else if (!cursor.accept(".noreturn"))
      rejectPtx(cursor.line(), "unknown directive '", cursor.peek(), "'");
  }
  function.body = cursor;
  if (!module.functions.emplace(name, function).second)
    rejectPtx(cursor.line(), "'", name, "' is defined twice");
  cursor.skipBraces();
}

} // namespace

std::optional<Space> parseSpaceName(std::string_view name) {
  if (name == "global" || name == "const")
    return Space::Global;
  if (name == "shared" || name == "shared::cta")
    return Space::Shared;
  if (name == "local")
    return Space::Local;
  if (name == "param")
    return Space::Param;
  return std::nullopt;
}

bool atDeclaration(const Cursor &cursor) {
  return cursor.peek().starts_with('.') && parseSpaceName(cursor.peek().substr(1));
}

Declaration parseDeclaration(Cursor &cursor) {
  if (!atDeclaration(cursor))
    rejectPtx(cursor.line(), "expected a declaration but found '", cursor.peek(), "'");
  Declaration variable;
  variable.space = *parseSpaceName(cursor.next().substr(1));
  if (cursor.accept(".align"))
    variable.alignment = cursor.number();
  std::optional<Type> type = parseTypeName(cursor.next().substr(1));
  if (!type || !std::has_single_bit(variable.alignment))
    rejectPtx(cursor.line(), "a declaration has a bad type or alignment");
  variable.bytes = type->bytes();
  variable.alignment = std::max(variable.alignment, variable.bytes);

  // These describe what a pointer points to, not the parameter itself.
  if (cursor.accept(".ptr")) {
    if (atDeclaration(cursor))
      cursor.next();
    if (cursor.accept(".align"))
      cursor.number();
  }
  variable.name = cursor.next();
  while (cursor.accept("[")) {
    variable.isUnsized = cursor.peek() == "]";
    variable.bytes *= variable.isUnsized ? 0 : cursor.number();
    cursor.expect("]");
  }
  if (cursor.accept("="))
    parseInitializer(cursor, *type, variable.initializer);
  variable.bytes = std::max(variable.bytes, variable.initializer.size());
  return variable;
}

ModuleOutline parseModule(Cursor cursor) {
  parseHeader(cursor);
  ModuleOutline module;
  while (!cursor.atEnd()) {
    std::string_view word = cursor.peek();
    if (word == ".visible" || word == ".extern" || word == ".weak" || word == ".common") {
      cursor.next();
    } else if (word == ".file" || word == ".pragma") {
      cursor.skipLine();
    } else if (cursor.accept(".section")) {
      cursor.next();
      cursor.skipBraces();
    } else if (word == ".entry" || word == ".func") {
      parseFunction(cursor, module);
    } else {
      Declaration variable = parseDeclaration(cursor);
      cursor.expect(";");
      module.variables[variable.name] = variable;
    }
  }
  return module;
}

} // namespace sim
