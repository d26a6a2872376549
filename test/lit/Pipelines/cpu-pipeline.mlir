// Each stage of the CPU pipeline, on y = relu(x @ w).
//
// RUN: tile-opt %s --tile-cpu-pipeline=stop-after=scheduled | FileCheck %s --check-prefix=SCHEDULED
// RUN: tile-opt %s --tile-cpu-pipeline=stop-after=linalg | FileCheck %s --check-prefix=LINALG
// RUN: tile-opt %s --tile-cpu-pipeline=stop-after=vector | FileCheck %s --check-prefix=VECTOR
// RUN: tile-opt %s --tile-cpu-pipeline | FileCheck %s --check-prefix=LLVM
// RUN: tile-opt %s --tile-cpu-pipeline | mlir-translate --mlir-to-llvmir | llc | FileCheck %s --check-prefix=ASM
// RUN: not tile-opt %s --tile-cpu-pipeline=stop-after=nothing 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// SCHEDULED: vector_width = 8
// SCHEDULED: scf.forall
// SCHEDULED: scf.for
// SCHEDULED: tile.matmul {{.*}} init {{.*}} first {{.*}} last
// SCHEDULED: fused_epilogue = "relu"
// SCHEDULED-NOT: tile.elementwise
// SCHEDULED: tile.store

// LINALG-NOT: !tile.tile
// LINALG-NOT: memref.alloc
// LINALG: %[[Y:.*]] = memref.subview %arg2
// LINALG: scf.if
// LINALG-NEXT: linalg.fill {{.*}} outs(%[[Y]]
// LINALG: linalg.matmul {{.*}} outs(%[[Y]]
// LINALG: scf.if
// LINALG: linalg.generic {{.*}} outs(%[[Y]]

// The register tile is 6 rows of 2 vectors.
// VECTOR-NOT: linalg
// VECTOR: tile_cpu.alloc_scratch
// VECTOR: %{{.*}}:12 = scf.for
// VECTOR-COUNT-12: vector.fma {{.*}} : vector<8xf32>
// VECTOR-NEXT: scf.yield

// LLVM: llvm.func @tile_linear(%arg0: !llvm.ptr, %arg1: !llvm.ptr) -> i32
// LLVM: llvm.call @tilejit_allocate_scratch
// LLVM: llvm.call @tilejit_run_grid
// LLVM: llvm.func internal @tile_linear.grid0

// ASM-COUNT-12: vfmadd231ps {{.*}}%ymm
// ASM-NOT: zmm

// UNKNOWN: there is no stage named nothing

!m = memref<?x?xf32, strided<[?, 1]>>
!sum = !tile.tile<64x32xf32>

module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2", "fma"]>} {
  func.func @linear(
      %x: !m {tile.slots = #tile.slots<value = 0, shape = 1, strides = 3>},
      %w: !m {tile.slots = #tile.slots<value = 5, shape = 6, strides = 8>},
      %y: !m {tile.slots = #tile.slots<value = 10, shape = 11, strides = 13>},
      %M: index {tile.slots = #tile.slots<value = 15>},
      %N: index {tile.slots = #tile.slots<value = 16>},
      %K: index {tile.slots = #tile.slots<value = 17>}) attributes {tile_cpu.schedule = #tile_cpu.schedule<vector_width = 8>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0.0 : f32
    tile.grid (%c0, %c0) to (%M, %N) by (%c64, %c32) {
    ^bb0(%m: index, %n: index):
      %remainingM = arith.subi %M, %m : index
      %extentM = arith.minsi %c64, %remainingM : index
      %remainingN = arith.subi %N, %n : index
      %extentN = arith.minsi %c32, %remainingN : index
      %zeros = tile.splat %zero extents[%extentM, %extentN] : !sum
      %sum = scf.for %k = %c0 to %K step %c64 iter_args(%acc = %zeros) -> !sum {
        %remainingK = arith.subi %K, %k : index
        %extentK = arith.minsi %c64, %remainingK : index
        %a = tile.load %x[%m, %k] dims [0, 1] strides[%c1, %c1] extents[%extentM, %extentK] : !m -> !tile.tile<64x64xf32>
        %b = tile.load %w[%k, %n] dims [0, 1] strides[%c1, %c1] extents[%extentK, %extentN] : !m -> !sum
        %p = tile.matmul %a, %b : (!tile.tile<64x64xf32>, !sum) -> !sum
        %next = tile.elementwise add %acc, %p : (!sum, !sum) -> !sum
        scf.yield %next : !sum
      }
      %r = tile.elementwise relu %sum : (!sum) -> !sum
      tile.store %r, %y[%m, %n] dims [0, 1] strides[%c1, %c1] extents[%extentM, %extentN] : !sum, !m
    }
    return
  }
}
