// The last conversion of both back ends: from the upstream dialects to the LLVM dialect.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace tile {

/// Emits a return from the enclosing `llvm.func`, out of any structured loops, that is taken if
/// `condition` is false. A function that has a result then returns 1.
void emitReturnUnless(Emitter &emitter, Value condition);

/// Converts the bodies of the `llvm.func` ops in `module`, and removes its `tile.target`
/// attribute. `addTargetPatterns`, if not null, adds
/// the patterns and the legal dialects of one back end.
LogicalResult
convertToLLVM(ModuleOp module, const LLVMTypeConverter &typeConverter,
              function_ref<void(RewritePatternSet &, ConversionTarget &)> addTargetPatterns = {});

} // namespace tile
