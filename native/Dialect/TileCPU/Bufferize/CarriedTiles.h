// Bufferizes the tiles that scf.for, scf.while and scf.if yield. Each such result has one buffer,
// which also backs the corresponding block arguments, and a yield copies to that buffer.

#pragma once

#include "Dialect/TileCPU/Bufferize/BufferizationState.h"

namespace tile {

/// Assigns a buffer to each tile result of `op`, an op of the scf dialect with regions. For a loop,
/// this also initializes the buffer and binds the loop-carried block arguments to it.
void assignCarriedBuffers(BufferizationState &state, Operation *op);

/// Copies each tile operand of `yield` to the buffer of the corresponding result, unless it is
/// already there. The copies have the effect of one parallel assignment.
void copyYieldedTiles(BufferizationState &state, scf::YieldOp yield);

/// Replaces `op`, an op of the scf dialect, by one without tile operands, results or block
/// arguments. Those results and block arguments must have no remaining uses.
void eraseCarriedTiles(Operation *op);

} // namespace tile
