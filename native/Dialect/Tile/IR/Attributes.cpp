// Accessors and verifiers for the attributes of the tile dialect.

#include "Dialect/Tile/IR/Verification.h"

using namespace tile;

func::FuncOp tile::getParentKernel(Operation *op) {
  auto kernel = dyn_cast<func::FuncOp>(op);
  return kernel ? kernel : op->getParentOfType<func::FuncOp>();
}

bool tile::isFusionEnabled(Operation *op) {
  auto schedule = getParentKernel(op)->getAttrOfType<ScheduleAttr>(kScheduleAttr);
  return !schedule || schedule.getFuse();
}

unsigned tile::getArity(ElementwiseKind kind) {
  return kind >= ElementwiseKind::Fma ? 3 : kind >= ElementwiseKind::Add ? 2 : 1;
}

ElementwiseKind tile::getElementwiseKind(Combiner combiner) {
  switch (combiner) {
  case Combiner::Add:
    return ElementwiseKind::Add;
  case Combiner::Mul:
    return ElementwiseKind::Mul;
  case Combiner::Maximum:
    return ElementwiseKind::Maximum;
  case Combiner::Minimum:
    return ElementwiseKind::Minimum;
  }
  llvm_unreachable("unknown combiner");
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError, Architecture arch,
                                 OperatingSystem os, StringRef cpu, ArrayAttr features) {
  if ((arch == Architecture::Nvptx64) != (os == OperatingSystem::Cuda))
    return emitError() << "architecture " << stringifyArchitecture(arch)
                       << " is incompatible with operating system " << stringifyOperatingSystem(os);
  if (cpu.empty())
    return emitError() << "expected a processor name for 'cpu'";
  if (!llvm::all_of(features, llvm::IsaPred<StringAttr>))
    return emitError() << "expected an array of strings for 'features', but got " << features;
  return success();
}

LogicalResult ArgumentSlotsAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t value,
                                        std::optional<int64_t> shape,
                                        std::optional<int64_t> strides) {
  if (shape.has_value() != strides.has_value())
    return emitError() << "expected both 'shape' and 'strides', or neither";
  if (value < 0 || shape.value_or(0) < 0 || strides.value_or(0) < 0)
    return emitError() << "expected non-negative slot indices";
  return success();
}

static LogicalResult verifyDivisibility(func::FuncOp kernel, ArrayRef<int64_t> divisors) {
  if (divisors.size() > kernel.getNumArguments())
    return kernel.emitOpError() << "has " << divisors.size() << " divisors in '"
                                << kDivisibilityAttr << "', but only " << kernel.getNumArguments()
                                << " arguments";
  for (int64_t divisor : divisors)
    if (divisor <= 0 || !llvm::isPowerOf2_64(divisor))
      return kernel.emitOpError() << "expected powers of two in '" << kDivisibilityAttr
                                  << "', but got " << divisor;
  return success();
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (failed(verifyDiscardableAttribute<AttributeOn<TargetAttrHelper, ModuleOp>,
                                        AttributeOn<IndexArgumentsAttrHelper, ModuleOp>,
                                        AttributeOn<ScheduleAttrHelper, func::FuncOp>,
                                        AttributeOn<DivisibilityAttrHelper, func::FuncOp>,
                                        AttributeOn<UnrollAttrHelper, scf::ForOp>>(op, attribute)))
    return failure();
  if (attribute.getName() == kDivisibilityAttr)
    return verifyDivisibility(cast<func::FuncOp>(op),
                              cast<DenseI64ArrayAttr>(attribute.getValue()));
  if (attribute.getName() == kUnrollAttr && cast<IntegerAttr>(attribute.getValue()).getInt() < 1)
    return op->emitOpError() << "expected a positive factor for '" << kUnrollAttr << "'";
  return success();
}

LogicalResult TileDialect::verifyRegionArgAttribute(Operation *op, unsigned regionIndex,
                                                    unsigned argumentIndex,
                                                    NamedAttribute attribute) {
  auto kernel = dyn_cast<func::FuncOp>(op);
  if (!kernel || attribute.getName() != kSlotsAttr)
    return op->emitOpError() << "has the unknown argument attribute " << attribute.getName();
  auto slots = dyn_cast<ArgumentSlotsAttr>(attribute.getValue());
  if (!slots)
    return op->emitOpError() << "has a value of the wrong type for '" << kSlotsAttr
                             << "': " << attribute.getValue();
  bool hasDimensions = !getShape(kernel.getArgumentTypes()[argumentIndex]).empty();
  if (slots.getShape().has_value() != hasDimensions)
    return op->emitOpError() << "argument " << argumentIndex
                             << (hasDimensions ? " must" : " cannot")
                             << " have 'shape' and 'strides' slots";
  return success();
}
