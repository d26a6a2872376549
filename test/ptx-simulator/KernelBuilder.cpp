#include "KernelBuilder.h"

#include "Decoder.h"
#include "Warp.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace sim {
namespace {

class KernelBuilder {
public:
  KernelBuilder(const ModuleOutline &module, const GlobalAddresses &globals)
      : module(module), globals(globals) {}

  Kernel build(std::string_view name) {
    const FunctionOutline &entry = module.functions.at(name);
    kernel.name = name;
    kernel.maxThreads = entry.maxThreads;
    kernel.requiredBlock = entry.requiredBlock;
    dynamicShared = addRow(0);
    scopes.emplace_back();
    for (const Declaration &parameter : entry.parameters) {
      size_t offset = reserve(kernel.parameterBytes, parameter);
      kernel.parameters.push_back({offset, parameter.bytes});
      scopes.back().names[parameter.name] = createVariable(Space::Param, offset);
    }
    Cursor cursor = *entry.body;
    parseScope(cursor);
    kernel.code.push_back(
        {[](Warp &warp, Mask lanes) { warp.exit(lanes); }, {}, cursor.line(), "ret"});

    kernel.staticSharedBytes = alignUp(kernel.staticSharedBytes, dynamicAlignment);
    kernel.initialRows[dynamicShared] = kernel.staticSharedBytes;
    return std::move(kernel);
  }

private:
  struct RegisterRange {
    Word count;
    bool isPredicate;
  };

  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    /// `%r<9>` declares nine registers, and each gets a row when it is first used.
    std::unordered_map<std::string_view, RegisterRange> registerRanges;
  };

  struct Call {
    const FunctionOutline *callee;
    unsigned returnLabel;
  };

  Row addRow(Word initial) {
    kernel.initialRows.push_back(initial);
    return kernel.initialRows.size() - 1;
  }

  Row getConstantRow(Word value) {
    auto match = constants.find(value);
    return match != constants.end() ? match->second : constants[value] = addRow(value);
  }

  unsigned addLabel() {
    kernel.labels.push_back(0);
    return kernel.labels.size() - 1;
  }

  Operand createRegister(bool isPredicate = false) {
    return {.rows = {addRow(kPoison)}, .isPredicate = isPredicate};
  }

  Operand createVariable(Space space, Word address) {
    return {.rows = {getConstantRow(address)}, .space = space};
  }

  static size_t reserve(size_t &used, const Declaration &variable) {
    size_t offset = alignUp(used, variable.alignment);
    used = offset + variable.bytes;
    return offset;
  }

  Operand allocateVariable(const Declaration &variable, unsigned line) {
    if (variable.space == Space::Global) {
      if (!globals.contains(variable.name))
        rejectPtx(line, "'", variable.name, "' must be declared outside the function");
      return createVariable(Space::Global, globals.at(variable.name));
    }
    // The arguments of a call belong to one thread, as local variables do.
    if (variable.space != Space::Shared)
      return createVariable(Space::Local, reserve(kernel.localBytes, variable));
    if (variable.isUnsized) {
      dynamicAlignment = std::max(dynamicAlignment, variable.alignment);
      return {.rows = {dynamicShared}, .space = Space::Shared};
    }
    // A function that is inlined twice still has one copy of its shared variables.
    auto [entry, isNew] = sharedOffsets.try_emplace(variable.name.data());
    if (isNew)
      entry->second = reserve(kernel.staticSharedBytes, variable);
    return createVariable(Space::Shared, entry->second);
  }

  Operand parseName(Cursor &cursor) {
    unsigned line = cursor.line();
    std::string_view name = cursor.next();
    std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
      if (auto match = scope->names.find(name); match != scope->names.end())
        return match->second;
      auto range = scope->registerRanges.find(stem);
      if (range != scope->registerRanges.end() && stem != name &&
          std::strtoull(name.data() + stem.size(), nullptr, 10) < range->second.count)
        return scope->names[name] = createRegister(range->second.isPredicate);
    }
    auto &outermost = scopes.front().names;
    if (auto match = module.variables.find(name); match != module.variables.end())
      return outermost[name] = allocateVariable(match->second, line);
    if (SpecialRegister special = findSpecialRegister(name)) {
      outermost[name] = createRegister();
      kernel.specialRows.emplace_back(outermost[name].rows[0], special);
      return outermost[name];
    }
    if (name == "_")
      return outermost[name] = createRegister();
    rejectPtx(line, "unknown name '", name, "'");
  }

  Row parseRow(Cursor &cursor) {
    Operand operand = parseOperand(cursor);
    if (operand.rows.size() != 1)
      rejectPtx(cursor.line(), "expected a register or a number");
    return operand.rows[0];
  }

  Operand parseOperand(Cursor &cursor) {
    if (cursor.atNumber()) {
      Word value = cursor.number();
      return {.rows = {getConstantRow(value)}, .immediate = value};
    }
    Operand operand;
    if (cursor.accept("{")) {
      do
        operand.rows.push_back(parseRow(cursor));
      while (cursor.accept(","));
      cursor.expect("}");
    } else if (cursor.accept("[")) {
      operand = cursor.atNumber() ? parseOperand(cursor) : parseName(cursor);
      operand.offset = cursor.accept("+") || cursor.peek() == "-" ? cursor.number() : 0;
      cursor.expect("]");
    } else {
      bool negated = cursor.accept("!");
      operand = parseName(cursor);
      operand.negated = negated;
      if (cursor.accept("|"))
        operand.rows.push_back(parseRow(cursor));
    }
    return operand;
  }

  void parseRegisters(Cursor &cursor) {
    bool isPredicate = cursor.peek() == ".pred";
    if (!parseTypeName(cursor.next().substr(1)))
      rejectPtx(cursor.line(), "a register has an unknown type");
    do {
      std::string_view name = cursor.next();
      if (cursor.accept("<")) {
        scopes.back().registerRanges[name] = {cursor.number(), isPredicate};
        cursor.expect(">");
      } else {
        scopes.back().names[name] = createRegister(isPredicate);
      }
    } while (cursor.accept(","));
    cursor.expect(";");
  }

  /// A branch may come before its label, so a scope's labels are found before it is read.
  void declareLabels(Cursor cursor) {
    while (cursor.peek() != "}") {
      if (cursor.atLabel())
        scopes.back().names[cursor.next()] = {.labels = {addLabel()}};
      else if (cursor.peek() == "{")
        cursor.skipBraces();
      else
        cursor.next();
    }
  }

  void parseLabel(Cursor &cursor) {
    std::vector<unsigned> &labels = scopes.back().names.at(cursor.next()).labels;
    cursor.expect(":");
    if (labels.size() != 1)
      rejectPtx(cursor.line(), "a label is defined twice");
    kernel.labels[labels[0]] = kernel.code.size();
    if (!cursor.accept(".branchtargets"))
      return;
    labels.clear();
    do
      for (unsigned target : parseName(cursor).labels)
        labels.push_back(target);
    while (cursor.accept(","));
    cursor.expect(";");
  }

  void addJump(unsigned label, std::optional<Condition> guard, unsigned line,
               std::string_view opcode) {
    Action jump = [label](Warp &warp, Mask lanes) { warp.jump(lanes, label); };
    kernel.code.push_back({jump, guard, line, std::string(opcode)});
  }

  std::vector<Operand> parseArguments(Cursor &cursor) {
    std::vector<Operand> arguments;
    if (cursor.accept("("))
      for (; !cursor.accept(")"); cursor.accept(","))
        arguments.push_back(parseName(cursor));
    cursor.accept(",");
    return arguments;
  }

  /// With every call inlined, a thread needs no stack and its program counter is one index.
  void inlineCall(Cursor &cursor, std::optional<Condition> guard) {
    unsigned line = cursor.line();
    std::vector<Operand> results = parseArguments(cursor);
    std::string_view name = cursor.next();
    cursor.accept(",");
    std::vector<Operand> arguments = parseArguments(cursor);
    auto match = module.functions.find(name);
    if (match == module.functions.end())
      rejectPtx(line, "the function '", name, "' is not defined");
    cursor.expect(";");
    const FunctionOutline &callee = match->second;
    if (std::ranges::count(calls, &callee, &Call::callee))
      rejectPtx(line, "the recursive call of '", name, "' is not simulated");

    scopes.emplace_back();
    auto bind = [&](const std::vector<Declaration> &formal, const std::vector<Operand> &actual) {
      if (formal.size() != actual.size())
        rejectPtx(line, "the call does not match the parameters of '", name, "'");
      for (size_t i = 0; i < formal.size(); ++i)
        scopes.back().names[formal[i].name] = actual[i];
    };
    bind(callee.results, results);
    bind(callee.parameters, arguments);
    unsigned returnLabel = addLabel();
    if (guard)
      addJump(returnLabel, Condition{guard->row, !guard->negated}, line, "call");
    calls.push_back({&callee, returnLabel});
    Cursor body = *callee.body;
    parseScope(body);
    kernel.labels[returnLabel] = kernel.code.size();
    calls.pop_back();
    scopes.pop_back();
  }

  void parseInstruction(Cursor &cursor) {
    std::optional<Condition> guard;
    if (cursor.accept("@")) {
      bool negated = cursor.accept("!");
      guard = {parseRow(cursor), negated};
    }
    unsigned line = cursor.line();
    std::string_view opcode = cursor.next();
    if (opcode == "call" || opcode == "call.uni")
      return inlineCall(cursor, guard);
    if ((opcode == "ret" || opcode == "ret.uni") && !calls.empty()) {
      cursor.expect(";");
      return addJump(calls.back().returnLabel, guard, line, opcode);
    }
    Decoder decoder(kernel, opcode, line);
    if (cursor.peek() != ";") {
      do
        decoder.addOperand(parseOperand(cursor));
      while (cursor.accept(","));
    }
    cursor.expect(";");
    kernel.code.push_back({decoder.decode(), guard, line, std::string(opcode)});
  }

  void parseScope(Cursor &cursor) {
    cursor.expect("{");
    scopes.emplace_back();
    declareLabels(cursor);
    while (!cursor.accept("}")) {
      if (cursor.peek() == "{") {
        parseScope(cursor);
      } else if (cursor.peek() == ".loc" || cursor.peek() == ".pragma") {
        cursor.skipLine();
      } else if (cursor.accept(".reg")) {
        parseRegisters(cursor);
      } else if (atDeclaration(cursor)) {
        Declaration variable = parseDeclaration(cursor);
        scopes.back().names[variable.name] = allocateVariable(variable, cursor.line());
        cursor.expect(";");
      } else if (cursor.atLabel()) {
        parseLabel(cursor);
      } else {
        parseInstruction(cursor);
      }
    }
    scopes.pop_back();
  }

  const ModuleOutline &module;
  const GlobalAddresses &globals;
  Kernel kernel;
  std::deque<Scope> scopes;
  std::vector<Call> calls;
  std::unordered_map<Word, Row> constants;
  std::map<const char *, size_t>
      sharedOffsets; ///< Keyed by the address of the declaration in the text.
  /// Dynamic shared memory follows the static, so its address is known only at the end.
  Row dynamicShared = 0;
  size_t dynamicAlignment = 1;
};

} // namespace

Kernel buildKernel(std::string_view name, const ModuleOutline &module,
                   const GlobalAddresses &globals) {
  return KernelBuilder(module, globals).build(name);
}

} // namespace sim
