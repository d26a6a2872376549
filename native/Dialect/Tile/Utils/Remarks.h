// Optimization remarks, through which passes report their decisions to `kernel.explain()`.
//
//   emitPassedRemark(loop, "Unrolled") << "loop unrolled by " << RemarkArgument("factor", 4);
//
// The message is the concatenation of the streamed strings and argument values. Streaming has no
// effect unless remarks are enabled, by `collectRemarks` or by `tile-opt --remarks-filter`.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

#include "mlir/IR/Remarks.h"

namespace tile {

using InFlightRemark = remark::detail::InFlightRemark;
/// A value with a key. The value may be a string, a number, a type or an attribute.
using RemarkArgument = remark::detail::Remark::Arg;

// Each remark refers to the source location of `op`, or to the whole kernel if `op` is the kernel.
// `name` identifies the kind of decision, in UpperCamelCase.

/// Starts a remark about an optimization that was applied.
InFlightRemark emitPassedRemark(Operation *op, StringLiteral name);
/// Starts a remark about an optimization that was not applied, or about a slow lowering.
InFlightRemark emitMissedRemark(Operation *op, StringLiteral name);
/// Starts a remark that reports a property of the generated code.
InFlightRemark emitAnalysisRemark(Operation *op, StringLiteral name);

/// Returns the values of the kernel's trailing `index` arguments for which remarks should report
/// sizes, or null if the module that contains `op` does not specify them.
DenseI64ArrayAttr getRemarkIndexArguments(Operation *op);

/// A remark as plain data, which does not refer to the MLIRContext.
struct Remark {
  enum class Kind : uint8_t { Passed, Missed, Analysis };

  Kind kind;
  /// The command-line name of the pass that emitted the remark.
  std::string pass;
  std::string name;
  /// The source line, which is absent for a remark about the whole kernel.
  std::optional<unsigned> line;
  std::string message;
  /// The key and the value of each `RemarkArgument`.
  std::vector<std::pair<std::string, std::string>> arguments;
};

/// Enables remarks in the context of `passManager`. Returns the list to which its passes append
/// their remarks as they run.
std::shared_ptr<const std::vector<Remark>> collectRemarks(PassManager &passManager);

} // namespace tile
