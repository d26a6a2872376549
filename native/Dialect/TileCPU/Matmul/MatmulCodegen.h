// Emits the loops around the micro-kernel of a matmul. MatmulTiling.h defines the terms.

#pragma once

#include "Dialect/TileCPU/Matmul/MatmulTiling.h"

namespace tile {

/// Emits `matmul`, including its epilogue, at the insertion point of its emitter.
void emitMatmul(const CpuSubtarget &subtarget, const BufferMatmul &matmul,
                const MatmulTiling &tiling);

} // namespace tile
