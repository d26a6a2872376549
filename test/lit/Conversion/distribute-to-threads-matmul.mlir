// The pass follows the scheduler's decisions: the algorithm, chaining and the pipeline depth.
//
// RUN: tile-opt --tile-distribute-to-threads %s | FileCheck %s

#one_stage = #tile_gpu.schedule<warps = 1, stages = 1, shared_memory_limit = 166912>
#four_stages = #tile_gpu.schedule<warps = 1, stages = 4, shared_memory_limit = 166912>
#two_warps = #tile_gpu.schedule<warps = 2, stages = 1, shared_memory_limit = 166912>
#no_shared_memory = #tile_gpu.schedule<warps = 1, stages = 4, shared_memory_limit = 0>
!matrix_f16 = memref<?x64xf16, strided<[64, 1]>>
!matrix_f32 = memref<?x64xf32, strided<[64, 1]>>
!operand = !tile.tile<16x16xf16>
!accumulator = !tile.tile<16x16xf32>

// CHECK-LABEL: func @uses_tensor_cores_for_mma
// CHECK: nvgpu.ldmatrix
// CHECK-COUNT-2: nvgpu.mma.sync
// CHECK-NOT: math.fma
func.func @uses_tensor_cores_for_mma(%a: !matrix_f16, %c: !matrix_f32)
    attributes {tile_gpu.schedule = #one_stage} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %operand = tile.load %a[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
  %result = tile.matmul %operand, %operand algorithm mma : (!operand, !operand) -> !accumulator
  tile.store %result, %c[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !accumulator, !matrix_f32
  return
}

// CHECK-LABEL: func @does_not_use_tensor_cores_for_fma
// CHECK-SAME: tile_gpu.needs_registers
// CHECK-NOT: nvgpu.mma.sync
// CHECK: math.fma
// CHECK-NOT: nvgpu.mma.sync
func.func @does_not_use_tensor_cores_for_fma(%a: !matrix_f16, %c: !matrix_f32)
    attributes {tile_gpu.schedule = #one_stage} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %operand = tile.load %a[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
  %result = tile.matmul %operand, %operand algorithm fma : (!operand, !operand) -> !accumulator
  tile.store %result, %c[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !accumulator, !matrix_f32
  return
}

// The warps split N, so each loads half of the right operand.
// CHECK-LABEL: func @splits_the_longer_axis_among_warps
// CHECK-COUNT-2: nvgpu.ldmatrix {{.*}} transpose = true
// CHECK-NOT: transpose = true
func.func @splits_the_longer_axis_among_warps(%one: f16, %a: !matrix_f16) attributes {tile_gpu.schedule = #two_warps} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %lhs = tile.splat %one extents [%c32, %c16] : !tile.tile<32x16xf16>
  %rhs = tile.load %a[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c64] : !matrix_f16 -> !tile.tile<16x64xf16>
  %result = tile.matmul %lhs, %rhs algorithm mma : (!tile.tile<32x16xf16>, !tile.tile<16x64xf16>) -> !tile.tile<32x64xf32>
  return
}

// The warps split M, so each loads all of the right operand.
// CHECK-LABEL: func @splits_m_among_warps_if_chained
// CHECK-COUNT-4: nvgpu.ldmatrix {{.*}} transpose = true
// CHECK-NOT: transpose = true
func.func @splits_m_among_warps_if_chained(%one: f16, %a: !matrix_f16) attributes {tile_gpu.schedule = #two_warps} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %lhs = tile.splat %one extents [%c32, %c16] : !tile.tile<32x16xf16>
  %rhs = tile.load %a[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c64] : !matrix_f16 -> !tile.tile<16x64xf16>
  %result = tile.matmul %lhs, %rhs algorithm mma {chained} : (!tile.tile<32x16xf16>, !tile.tile<16x64xf16>) -> !tile.tile<32x64xf32>
  return
}

// CHECK-LABEL: func @pipelines_operand_loads
// CHECK: memref.alloc() {{.*}} memref<1024xf16, #gpu.address_space<workgroup>>
// CHECK-COUNT-3: nvgpu.device_async_create_group
// CHECK: scf.for
// CHECK: nvgpu.device_async_wait %{{.*}} {numGroups = 2 : i32}
// CHECK-NEXT: gpu.barrier
func.func @pipelines_operand_loads(%a: !matrix_f16, %c: !matrix_f32, %k_end: index)
    attributes {tile_gpu.schedule = #four_stages} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.for %k = %c0 to %k_end step %c16 {
    %operand = tile.load %a[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
    %result = tile.matmul %operand, %operand algorithm mma : (!operand, !operand) -> !accumulator
    tile.store %result, %c[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !accumulator, !matrix_f32
  }
  return
}

// CHECK-LABEL: func @does_not_pipeline_one_stage
// CHECK-NOT: nvgpu.device_async_copy
// CHECK: scf.for
// CHECK: nvgpu.device_async_copy
// CHECK: nvgpu.device_async_wait %{{.*}} {numGroups = 0 : i32}
func.func @does_not_pipeline_one_stage(%a: !matrix_f16, %c: !matrix_f32, %k_end: index)
    attributes {tile_gpu.schedule = #one_stage} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.for %k = %c0 to %k_end step %c16 {
    %operand = tile.load %a[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
    %result = tile.matmul %operand, %operand algorithm mma : (!operand, !operand) -> !accumulator
    tile.store %result, %c[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !accumulator, !matrix_f32
  }
  return
}

// CHECK-LABEL: func @respects_the_shared_memory_limit
// CHECK-NOT: workgroup
// CHECK: nvgpu.mma.sync
// CHECK-NOT: workgroup
func.func @respects_the_shared_memory_limit(%a: !matrix_f16, %c: !matrix_f32, %k_end: index)
    attributes {tile_gpu.schedule = #no_shared_memory} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.for %k = %c0 to %k_end step %c16 {
    %operand = tile.load %a[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
    %result = tile.matmul %operand, %operand algorithm mma : (!operand, !operand) -> !accumulator
    tile.store %result, %c[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !accumulator, !matrix_f32
  }
  return
}
