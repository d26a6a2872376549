// The pass has no defaults, and does not override a decision that it cannot follow.
//
// RUN: tile-opt --split-input-file --verify-diagnostics --tile-distribute-to-threads %s

// expected-error @below {{requires the attribute 'tile_gpu.schedule'}}
func.func @missing_schedule() {
  return
}

// -----

#schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>

func.func @missing_algorithm(%value: f16, %n: index) attributes {tile_gpu.schedule = #schedule} {
  %operand = tile.splat %value extents [%n, %n] : !tile.tile<16x16xf16>
  // expected-error @below {{requires algorithm 'mma' or 'fma' on a GPU}}
  %result = tile.matmul %operand, %operand
      : (!tile.tile<16x16xf16>, !tile.tile<16x16xf16>) -> !tile.tile<16x16xf32>
  return
}

// -----

#schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>

func.func @cpu_algorithm(%value: f16, %n: index) attributes {tile_gpu.schedule = #schedule} {
  %operand = tile.splat %value extents [%n, %n] : !tile.tile<16x16xf16>
  // expected-error @below {{requires algorithm 'mma' or 'fma' on a GPU}}
  %result = tile.matmul %operand, %operand algorithm microkernel
      : (!tile.tile<16x16xf16>, !tile.tile<16x16xf16>) -> !tile.tile<16x16xf32>
  return
}

// -----

#schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>

func.func @batched_mma(%value: f16, %n: index) attributes {tile_gpu.schedule = #schedule} {
  %operand = tile.splat %value extents [%n, %n, %n] : !tile.tile<1x16x16xf16>
  // expected-error @below {{with algorithm 'mma' requires statically shaped rank-2 tiles}}
  %result = tile.matmul %operand, %operand algorithm mma
      : (!tile.tile<1x16x16xf16>, !tile.tile<1x16x16xf16>) -> !tile.tile<1x16x16xf32>
  return
}

// -----

#schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>

func.func @dynamic_mma(%value: f16, %n: index) attributes {tile_gpu.schedule = #schedule} {
  %operand = tile.splat %value extents [%n, %n] : !tile.tile<?x?xf16>
  // expected-error @below {{with algorithm 'mma' requires statically shaped rank-2 tiles}}
  %result = tile.matmul %operand, %operand algorithm mma
      : (!tile.tile<?x?xf16>, !tile.tile<?x?xf16>) -> !tile.tile<?x?xf32>
  return
}

// -----

#schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>

func.func @f32_mma(%value: f32, %n: index) attributes {tile_gpu.schedule = #schedule} {
  %operand = tile.splat %value extents [%n, %n] : !tile.tile<16x16xf32>
  // expected-error @below {{with algorithm 'mma' requires two f16 or two bf16 operands}}
  %result = tile.matmul %operand, %operand algorithm mma
      : (!tile.tile<16x16xf32>, !tile.tile<16x16xf32>) -> !tile.tile<16x16xf32>
  return
}
