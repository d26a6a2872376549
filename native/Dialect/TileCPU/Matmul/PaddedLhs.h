// Avoids copying a padded left operand, as in a convolution. Only the rows that contain padding are
// copied, and the micro-kernel reads the other rows from the original tensor.

#pragma once

#include "Dialect/TileCPU/Matmul/BufferMatmul.h"
#include "Target/Target.h"

namespace tile {

/// If a `linalg.generic` copies a padded load into the left operand of `op`, replaces it with loops
/// that copy only the rows with padding, and returns the other rows. The loops are emitted at the
/// insertion point of `emitter`.
std::optional<BufferMatmul::Interior>
copyPaddedLhsRows(Emitter &emitter, const CpuSubtarget &subtarget, linalg::MatmulOp op);

} // namespace tile
