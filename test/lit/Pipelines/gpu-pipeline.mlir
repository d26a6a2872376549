// A matmul with an epilogue, after each stage of the pipeline.
//
// RUN: tile-opt --tile-gpu-pipeline=stop-after=scheduled %s | FileCheck %s --check-prefix SCHEDULED
// RUN: tile-opt --tile-gpu-pipeline=stop-after=nvgpu %s | FileCheck %s --check-prefix NVGPU
// RUN: tile-opt --tile-gpu-pipeline %s | FileCheck %s --check-prefix NVVM

// SCHEDULED-LABEL: func @matmul_1
// SCHEDULED: gpu.block_id
// SCHEDULED: scf.for
// SCHEDULED: tile.matmul %{{.*}}, %{{.*}} init
// SCHEDULED: tile.map fused
// SCHEDULED: tile.elementwise relu

// NVGPU-LABEL: func @matmul_1
// NVGPU-SAME: tile_gpu.shared_bytes = 3072
// NVGPU-COUNT-2: nvgpu.device_async_create_group
// NVGPU: scf.for
// NVGPU: nvgpu.device_async_wait %{{.*}} {numGroups = 1 : i32}
// NVGPU-NEXT: gpu.barrier
// NVGPU: nvgpu.device_async_copy {{.*}} {bypassL1}
// NVGPU: nvgpu.ldmatrix {{.*}} transpose = false
// NVGPU: nvgpu.ldmatrix {{.*}} transpose = true
// NVGPU-COUNT-2: nvgpu.mma.sync{{.*}} {mmaShape = [16, 8, 16]}
// NVGPU: scf.yield
// NVGPU-NOT: gpu.barrier
// NVGPU-COUNT-8: arith.select
// NVGPU: vector.store

// NVVM: tile_gpu.manifest
// NVVM-LABEL: llvm.func @tile_matmul_1
// NVVM-SAME: nvvm.kernel, nvvm.maxntid = array<i32: 32>
// NVVM: nvvm.cp.async.wait.group 1
// NVVM: nvvm.barrier0
// NVVM: nvvm.ldmatrix
// NVVM: nvvm.mma.sync

!matrix_f16 = memref<?x?xf16, strided<[?, 1]>>
!matrix_f32 = memref<?x?xf32, strided<[?, 1]>>
!operand = !tile.tile<16x16xf16>
!accumulator = !tile.tile<16x16xf32>

module attributes {tile.target = #tile.target<arch = nvptx64, os = cuda, cpu = "sm_80", features = ["ptx70"]>} {
  func.func @matmul(
      %a: !matrix_f16 {tile.slots = #tile.slots<value = 0, shape = 1, strides = 3>},
      %b: !matrix_f16 {tile.slots = #tile.slots<value = 5, shape = 6, strides = 8>},
      %c: !matrix_f32 {tile.slots = #tile.slots<value = 10, shape = 11, strides = 13>},
      %m_end: index {tile.slots = #tile.slots<value = 15>},
      %k_end: index {tile.slots = #tile.slots<value = 16>})
      attributes {tile_gpu.schedule = #tile_gpu.schedule<warps = 1, stages = 3, shared_memory_limit = 166912>, tile.divisibility = array<i64: 8, 8, 8>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    tile.grid (%c0) to (%m_end) by (%c16) {
    ^bb0(%m: index):
      %zeros = tile.splat %zero extents [%c16, %c16] : !accumulator
      %sum = scf.for %k = %c0 to %k_end step %c16 iter_args(%acc = %zeros) -> !accumulator {
        %lhs = tile.load %a[%m, %k] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
        %rhs = tile.load %b[%k, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !matrix_f16 -> !operand
        %partial = tile.matmul %lhs, %rhs algorithm mma : (!operand, !operand) -> !accumulator
        %next = tile.elementwise add %acc, %partial : (!accumulator, !accumulator) -> !accumulator
        scf.yield %next : !accumulator
      }
      %result = tile.elementwise relu %sum : (!accumulator) -> !accumulator
      tile.store %result, %c[%m, %c0] dims [0, 1] strides [%c1, %c1] extents [%c16, %c16] : !accumulator, !matrix_f32
    }
    return
  }
}
