// Inline expansions of the transcendental functions, for f32 and f64 scalars and vectors.
// docs/accuracy.md lists their measured errors, which are absolute errors for the activations.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// The angle `quadrant * pi / 2 + reducedArgument`, where `|reducedArgument| <= pi / 4`.
struct Angle {
  Expr reducedArgument, quadrant;
};

/// Target-specific replacements for steps of the portable expansions. Each is optional.
struct MathInstructions {
  /// Emits `x * 2^n` for a float `n` with an integer value, or returns null if the target has no
  /// such instruction for the type of `x`.
  std::function<Expr(Expr x, Expr n)> scale;
  /// Emits `2^x` for f32, with an error of at most 2 ULP.
  std::function<Expr(Expr x)> exp2 = {};
  /// Reduces a large argument of sine or cosine. Without this, the expansion calls the C library.
  std::function<Angle(Expr x)> reduceLargeAngle = {};
};

/// Expands each `tile.elementwise` that remains in `kernel` after `tile-lower-arithmetic`. Emits an
/// error and fails if one has no expansion.
LogicalResult expandMathFunctions(func::FuncOp kernel, const MathInstructions &instructions);

} // namespace tile
