#include "Dialect/Tile/Utils/Remarks.h"

#include "mlir/Pass/PassInstrumentation.h"

using namespace tile;

static Location getRemarkLocation(Operation *op) {
  return isa<func::FuncOp>(op) ? UnknownLoc::get(op->getContext()) : op->getLoc();
}

static remark::RemarkOpts getRemarkOptions(StringRef name) {
  return remark::RemarkOpts::name(name).category(TileDialect::getDialectNamespace());
}

InFlightRemark tile::emitPassedRemark(Operation *op, StringLiteral name) {
  return remark::passed(getRemarkLocation(op), getRemarkOptions(name));
}

InFlightRemark tile::emitMissedRemark(Operation *op, StringLiteral name) {
  return remark::missed(getRemarkLocation(op), getRemarkOptions(name));
}

InFlightRemark tile::emitAnalysisRemark(Operation *op, StringLiteral name) {
  return remark::analysis(getRemarkLocation(op), getRemarkOptions(name));
}

DenseI64ArrayAttr tile::getRemarkIndexArguments(Operation *op) {
  return op->getParentOfType<ModuleOp>()->getAttrOfType<DenseI64ArrayAttr>(kIndexArgumentsAttr);
}

static Remark::Kind getRemarkKind(const remark::detail::Remark &emitted) {
  switch (emitted.getRemarkType()) {
  case llvm::remarks::Type::Passed:
    return Remark::Kind::Passed;
  case llvm::remarks::Type::Missed:
    return Remark::Kind::Missed;
  default:
    return Remark::Kind::Analysis;
  }
}

namespace {
/// The state that the context's streamer shares with the pass manager's instrumentation.
struct RemarkLog {
  StringRef currentPass;
  std::vector<Remark> remarks;
};

class CurrentPassTracker : public PassInstrumentation {
public:
  explicit CurrentPassTracker(std::shared_ptr<RemarkLog> log) : log(std::move(log)) {}

  void runBeforePass(Pass *pass, Operation *) override { log->currentPass = pass->getArgument(); }

private:
  std::shared_ptr<RemarkLog> log;
};

class RemarkRecorder : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit RemarkRecorder(std::shared_ptr<RemarkLog> log) : log(std::move(log)) {}

  void streamOptimizationRemark(const remark::detail::Remark &emitted) override {
    Remark &recorded = log->remarks.emplace_back();
    recorded.kind = getRemarkKind(emitted);
    recorded.pass = log->currentPass;
    recorded.name = emitted.getRemarkName();
    if (auto location = emitted.getLocation()->findInstanceOf<FileLineColLoc>())
      recorded.line = location.getLine();
    // MLIR represents a streamed string as an argument with a default key.
    const std::string textKey = RemarkArgument("").key;
    for (const RemarkArgument &argument : emitted.getArgs()) {
      recorded.message += argument.val;
      if (argument.key != textKey)
        recorded.arguments.emplace_back(argument.key, argument.val);
    }
  }

private:
  std::shared_ptr<RemarkLog> log;
};
} // namespace

std::shared_ptr<const std::vector<Remark>> tile::collectRemarks(PassManager &passManager) {
  MLIRContext &context = *passManager.getContext();
  assert(!context.isMultithreadingEnabled() && "the remark log is not thread-safe");
  auto log = std::make_shared<RemarkLog>();
  passManager.addInstrumentation(std::make_unique<CurrentPassTracker>(log));
  std::string filter = TileDialect::getDialectNamespace().str();
  remark::RemarkCategories categories{
      .all = {}, .passed = filter, .missed = filter, .analysis = filter, .failed = {}};
  [[maybe_unused]] LogicalResult result = remark::enableOptimizationRemarks(
      context, std::make_unique<RemarkRecorder>(log),
      std::make_unique<remark::RemarkEmittingPolicyAll>(), categories);
  assert(succeeded(result) && "failed to initialize the remark engine");
  return {log, &log->remarks};
}
