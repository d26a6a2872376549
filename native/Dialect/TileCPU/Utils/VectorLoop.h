// Loops that traverse a row one vector at a time.

#pragma once

#include "Dialect/TileCPU/Utils/VectorMemoryOps.h"

namespace tile {

/// A loop over the elements [`start`, `end`) of a row, in up to three parts:
///
///   start            interiorStart                       interiorEnd          end
///   | masked prologue    | unmasked main loop                | masked epilogue  |
///
/// The body is emitted at most twice: once with a mask, and once without.
struct VectorLoop {
  Expr start, end;
  /// The vector length of a masked iteration.
  int64_t lanes;
  /// The vector length of an unmasked iteration: a power of two, and a multiple of `lanes`.
  int64_t unmaskedLanes;
  /// The range to which unmasked iterations are restricted. A null bound does not restrict them.
  Expr interiorStart = {}, interiorEnd = {};
  /// If not null, the main loop starts at an `index` for which `alignmentOffset + index` is a
  /// multiple of `alignment`, which must be a power of two.
  Expr alignmentOffset = {}, alignment = {};

  /// Emits the loop with loop-carried values, and returns their final values. `emitBody` receives
  /// the slice and the current values, and returns the next values.
  Exprs emit(const Exprs &initArgs,
             function_ref<Exprs(const VectorSlice &, const Exprs &)> emitBody) const;
  void emit(function_ref<void(const VectorSlice &)> emitBody) const;
};

/// Emits a loop nest over all axes of `extents` except `skippedAxes`, and calls `emitBody` with one
/// index per axis. The index of a skipped axis is 0.
void emitLoopsExcept(Emitter &emitter, const Exprs &extents, ArrayRef<int64_t> skippedAxes,
                     function_ref<void(const Exprs &)> emitBody);

} // namespace tile
