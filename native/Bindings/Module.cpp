// Exports `Module`: a generic builder of MLIR modules, which has no knowledge of specific ops.
// JavaScript refers to a value by its ID, which is its index in order of creation.

#include "Bindings/Bindings.h"
#include "Bindings/Compilation.h"
#include "Bindings/Task.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace tile;

static CEntryPoint toCEntryPoint(Napi::Object object) {
  CEntryPoint entryPoint;
  entryPoint.functionName = toString(object.Get("functionName"));
  entryPoint.kernelName = toString(object.Get("kernelName"));
  entryPoint.slotCount = toInteger(object.Get("slotCount"));
  forEachElement(object.Get("parameters"), [&](Napi::Value element) {
    auto parameter = element.As<Napi::Object>();
    std::string kindName = toString(parameter.Get("kind"));
    CEntryPoint::TypeKind kind = llvm::StringSwitch<CEntryPoint::TypeKind>(kindName)
                                     .Case("pointer", CEntryPoint::TypeKind::Pointer)
                                     .Case("integer", CEntryPoint::TypeKind::Integer)
                                     .Case("float", CEntryPoint::TypeKind::Float);
    auto bitWidth = static_cast<unsigned>(toInteger(parameter.Get("bitWidth")));
    entryPoint.parameters.push_back({kind, bitWidth, toInteger(parameter.Get("slot"))});
  });
  forEachElement(object.Get("constants"), [&](Napi::Value element) {
    auto constant = element.As<Napi::Object>();
    entryPoint.constants.push_back(
        {toInteger(constant.Get("value")), toInteger(constant.Get("slot"))});
  });
  return entryPoint;
}

static LowerOptions toLowerOptions(Napi::Value value) {
  auto object = value.As<Napi::Object>();
  LowerOptions options;
  options.verifyEachPass = object.Get("verifyEachPass").ToBoolean();
  options.printLocations = object.Get("printLocations").ToBoolean();
  if (Napi::Value entryPoint = object.Get("cEntryPoint"); entryPoint.IsObject())
    options.cEntryPoint = toCEntryPoint(entryPoint.As<Napi::Object>());
  return options;
}

static SmallVector<int64_t> toIntegers(Napi::Value array) {
  SmallVector<int64_t> integers;
  forEachElement(array, [&](Napi::Value element) { integers.push_back(toInteger(element)); });
  return integers;
}

static Napi::Value createBufferOrThrow(Napi::Env env, llvm::Expected<std::string> result) {
  std::string contents = getValueOrThrow(env, std::move(result));
  return Napi::Buffer<char>::Copy(env, contents.data(), contents.size());
}

static Napi::Object createRemarkObject(Napi::Env env, const Remark &remark) {
  static constexpr const char *kKindNames[] = {"passed", "missed", "analysis"};
  auto arguments = Napi::Object::New(env);
  for (const auto &[key, value] : remark.arguments)
    arguments[key] = value;
  auto object = Napi::Object::New(env);
  object["kind"] = kKindNames[std::to_underlying(remark.kind)];
  object["pass"] = remark.pass;
  object["name"] = remark.name;
  object["message"] = remark.message;
  object["arguments"] = arguments;
  if (remark.line)
    object["line"] = *remark.line;
  return object;
}

static Napi::Object createReportObject(Napi::Env env, const CompileReport &report) {
  auto object = Napi::Object::New(env);
  object["remarks"] = createArray(env, llvm::map_range(report.remarks, [&](const Remark &remark) {
                                    return createRemarkObject(env, remark);
                                  }));
  if (report.registerUsage) {
    auto usage = Napi::Object::New(env);
    usage["vectorRegisterCount"] = report.registerUsage->vectorRegisterCount;
    usage["vectorSpillCount"] = report.registerUsage->vectorSpillCount;
    object["registerUsage"] = usage;
  }
  if (report.launchCount)
    object["launchCount"] = *report.launchCount;
  return object;
}

namespace {
class ModuleBuilder : public Napi::ObjectWrap<ModuleBuilder> {
public:
  explicit ModuleBuilder(const Napi::CallbackInfo &info)
      : ObjectWrap(info), compilation(std::make_shared<Compilation>(getTarget(info[0]))),
        builder(compilation->getContext()), filename(builder.getStringAttr(toString(info[1]))) {
    builder.setInsertionPointToEnd(compilation->getModule().getBody());
  }

  ~ModuleBuilder() override {
    // If the emitter threw, these regions remain, and may use each other's values.
    for (auto &region :
         llvm::concat<std::unique_ptr<Region>>(closedRegions, llvm::make_first_range(openRegions)))
      region->dropAllReferences();
  }

  Napi::Value create(const Napi::CallbackInfo &info) {
    OperationState state(FileLineColLoc::get(filename, toInteger(info[5]), toInteger(info[6])),
                         toString(info[0]));
    addOperands(state, info[1]);
    forEachElement(info[2], [&](Napi::Value type) { state.addTypes(toType(type)); });
    if (!info[3].IsUndefined())
      addAttributes(state, info[3].As<Napi::Object>());
    addRegions(state, toInteger(info[4]));
    return registerValues(info.Env(), builder.create(state)->getResults());
  }

  Napi::Value openRegion(const Napi::CallbackInfo &info) {
    openRegions.emplace_back(std::make_unique<Region>(), builder.getInsertionBlock());
    Block *block = builder.createBlock(openRegions.back().first.get());
    forEachElement(info[0], [&](Napi::Value type) {
      block->addArgument(toType(type), builder.getUnknownLoc());
    });
    return registerValues(info.Env(), block->getArguments());
  }

  void closeRegion(const Napi::CallbackInfo &) {
    assert(!openRegions.empty() && "no region is open");
    auto [region, enclosingBlock] = openRegions.pop_back_val();
    closedRegions.push_back(std::move(region));
    builder.setInsertionPointToEnd(enclosingBlock);
  }

  Napi::Value lower(const Napi::CallbackInfo &info) {
    return createBufferOrThrow(
        info.Env(), takeCompilation()->lower(toString(info[0]), toLowerOptions(info[1])));
  }

  Napi::Value lowerInBackground(const Napi::CallbackInfo &info) {
    auto result = std::make_shared<std::optional<llvm::Expected<std::string>>>();
    auto execute = [result, ownedCompilation = takeCompilation(), stage = toString(info[0]),
                    options = toLowerOptions(info[1])]() mutable {
      // The context is destroyed here too, so that the JavaScript thread does not pay for it.
      result->emplace(std::exchange(ownedCompilation, nullptr)->lower(stage, options));
    };
    auto complete = [result](Napi::Env env) {
      return createBufferOrThrow(env, std::move(result->value()));
    };
    return startTask(info[2].As<Napi::Function>(), {std::move(execute), complete});
  }

  Napi::Value analyze(const Napi::CallbackInfo &info) {
    auto report = takeCompilation()->analyze(toIntegers(info[0]), toLowerOptions(info[1]));
    return createReportObject(info.Env(), getValueOrThrow(info.Env(), std::move(report)));
  }

private:
  static const Target &getTarget(Napi::Value name) {
    const Target *target = Target::lookup(toString(name));
    assert(target && "unknown target name");
    return *target;
  }

  /// Releases everything that refers to the context, and transfers its ownership to the caller.
  std::shared_ptr<Compilation> takeCompilation() {
    assert(compilation && "the module has already been lowered");
    assert(openRegions.empty() && closedRegions.empty() && "a region belongs to no op");
    values = {};
    parsedTypes.clear();
    parsedAttributes.clear();
    return std::move(compilation);
  }

  /// Assigns consecutive IDs to `newValues`, and returns the first.
  Napi::Value registerValues(Napi::Env env, ValueRange newValues) {
    size_t firstId = values.size();
    llvm::append_range(values, newValues);
    return Napi::Value::From(env, firstId);
  }

  /// Each element of `operandGroups` is one ID, or an array of IDs for a variadic operand.
  void addOperands(OperationState &state, Napi::Value operandGroups) {
    SmallVector<int32_t> segmentSizes;
    auto addOperand = [&](Napi::Value id) { state.addOperands(values.at(toInteger(id))); };
    forEachElement(operandGroups, [&](Napi::Value group) {
      size_t previousCount = state.operands.size();
      if (group.IsArray())
        forEachElement(group, addOperand);
      else
        addOperand(group);
      segmentSizes.push_back(static_cast<int32_t>(state.operands.size() - previousCount));
    });
    if (state.name.hasTrait<OpTrait::AttrSizedOperandSegments>())
      state.addAttribute("operandSegmentSizes", builder.getDenseI32ArrayAttr(segmentSizes));
  }

  void addAttributes(OperationState &state, Napi::Object attributes) {
    forEachElement(attributes.GetPropertyNames(), [&](Napi::Value name) {
      if (Napi::Value value = attributes.Get(name); !value.IsUndefined())
        state.addAttribute(toString(name), toAttribute(value));
    });
  }

  /// Moves the last `regionCount` closed regions to `state`. An omitted optional region is empty.
  void addRegions(OperationState &state, size_t regionCount) {
    assert(regionCount <= closedRegions.size() && "too few closed regions");
    state.addRegions(MutableArrayRef(closedRegions).take_back(regionCount));
    closedRegions.pop_back_n(regionCount);
    if (state.name.hasTrait<OpTrait::OneRegion>() && state.regions.empty())
      state.addRegion();
  }

  Type toType(Napi::Value value) {
    std::string text = toString(value);
    Type &type = parsedTypes[text];
    if (!type)
      type = parseType(text, builder.getContext());
    if (!type)
      throw Napi::Error::New(value.Env(), "invalid type: " + text);
    return type;
  }

  /// See `Attribute` in lib/native/types.ts.
  Attribute toAttribute(Napi::Value value) {
    if (value.IsNull())
      return builder.getUnitAttr();
    if (value.IsString())
      return getOrParseAttribute(value);
    if (value.IsNumber())
      return builder.getI64IntegerAttr(toInteger(value));
    if (value.IsArray())
      return builder.getDenseI64ArrayAttr(toIntegers(value));
    auto constant = value.As<Napi::Object>();
    return toConstantAttribute(toType(constant.Get("type")), constant.Get("value"));
  }

  Attribute getOrParseAttribute(Napi::Value value) {
    std::string text = toString(value);
    Attribute &attribute = parsedAttributes[text];
    if (!attribute)
      attribute = parseAttribute(text, builder.getContext());
    if (!attribute)
      throw Napi::Error::New(value.Env(), "invalid attribute: " + text);
    return attribute;
  }

  /// `value` is a number for a float type. For an integer type it is a bigint, which is truncated.
  Attribute toConstantAttribute(Type type, Napi::Value value) {
    if (value.IsNumber())
      return builder.getFloatAttr(type, value.As<Napi::Number>().DoubleValue());
    bool isLossless = false;
    APInt bits(64, value.As<Napi::BigInt>().Uint64Value(&isLossless));
    return builder.getIntegerAttr(type,
                                  type.isIndex() ? bits : bits.trunc(type.getIntOrFloatBitWidth()));
  }

  std::shared_ptr<Compilation> compilation;
  OpBuilder builder;
  StringAttr filename;
  /// Indexed by ID.
  std::vector<mlir::Value> values;
  llvm::StringMap<Type> parsedTypes;
  llvm::StringMap<Attribute> parsedAttributes;
  /// The regions under construction, each with the block in which to continue after it.
  SmallVector<std::pair<std::unique_ptr<Region>, Block *>> openRegions;
  /// The complete regions that no op has taken yet.
  SmallVector<std::unique_ptr<Region>> closedRegions;
};
} // namespace

void tile::exportModule(Napi::Env env, Napi::Object exports) {
  exports["Module"] = ModuleBuilder::DefineClass(
      env, "Module",
      {ModuleBuilder::InstanceMethod<&ModuleBuilder::create>("create"),
       ModuleBuilder::InstanceMethod<&ModuleBuilder::openRegion>("openRegion"),
       ModuleBuilder::InstanceMethod<&ModuleBuilder::closeRegion>("closeRegion"),
       ModuleBuilder::InstanceMethod<&ModuleBuilder::lower>("lower"),
       ModuleBuilder::InstanceMethod<&ModuleBuilder::lowerInBackground>("lowerInBackground"),
       ModuleBuilder::InstanceMethod<&ModuleBuilder::analyze>("analyze")});
}
