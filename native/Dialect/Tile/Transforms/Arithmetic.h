// The elementwise functions that lower to a few `arith` and `math` ops.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// Emits the function `kind` of the scalars or vectors `inputs`. `resultType` is the element type
/// of the result. Returns null if the function requires an expansion from Math.h.
Expr emitArithmetic(ElementwiseKind kind, bool isUnsigned, Type resultType, const Exprs &inputs);

/// Emits the binary function `kind` of two signed integers, either of which may be a literal.
Expr emitSignedIntegerOp(ElementwiseKind kind, Expr lhs, Expr rhs);

/// Converts `value` to `elementType`, with the semantics of the language's `as`. `isUnsigned`
/// describes the integer type, or the source type if both are integers.
Expr emitConversion(Expr value, Type elementType, bool isUnsigned);

/// Combines two partial results of a reduction. f16 and bf16 values are combined in f32.
Expr emitCombiner(Combiner combiner, bool isUnsigned, Expr lhs, Expr rhs);

/// Emits the identity element of `combiner`.
Expr emitIdentity(Emitter &emitter, Combiner combiner, bool isUnsigned, Type elementType);

/// Returns true if `mode` replaces an out-of-bounds index with an in-bounds one.
bool isIndexRemappingMode(std::optional<PaddingMode> mode);

/// Maps `index` into `[0, size)` as `numpy.pad` does for `mode`. Returns `index` unchanged unless
/// `isIndexRemappingMode(mode)`.
Expr remapPaddedIndex(Expr index, Expr size, std::optional<PaddingMode> mode);

} // namespace tile
