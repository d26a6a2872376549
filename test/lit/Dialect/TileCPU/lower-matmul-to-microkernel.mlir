// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-lower-matmul-to-microkernel | FileCheck %s

!m = memref<?x?xf32, strided<[?, 1]>>
!a = memref<12x?xf32, strided<[?, 1]>>
!panel = memref<?x16xf32, strided<[16, 1]>>
!c = memref<12x16xf32, strided<[?, 1]>>
#identity = affine_map<(i, j) -> (i, j)>

module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2", "fma"]>} {
  // The register tile has 6 rows of 2 vectors.
  // CHECK-LABEL: @absorbs_the_fill
  // CHECK-NOT: linalg.fill
  // CHECK: %{{.*}}:12 = scf.for
  // CHECK-COUNT-12: vector.fma {{.*}} : vector<8xf32>
  // CHECK-NOT: linalg.matmul
  func.func @absorbs_the_fill(%a: !m, %b: !m, %c: !m) {
    %zero = arith.constant 0.0 : f32
    linalg.fill ins(%zero : f32) outs(%c : !m)
    linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
    return
  }

  // CHECK-LABEL: @keeps_the_fill_of_another_buffer
  // CHECK: linalg.fill
  // CHECK: vector.fma
  func.func @keeps_the_fill_of_another_buffer(%a: !m, %b: !m, %c: !m, %other: !m) {
    %zero = arith.constant 0.0 : f32
    linalg.fill ins(%zero : f32) outs(%other : !m)
    linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
    return
  }

  // CHECK-LABEL: @absorbs_the_epilogue
  // CHECK: vector.fma
  // CHECK: arith.negf {{.*}} : vector<
  // CHECK-NOT: linalg.generic
  func.func @absorbs_the_epilogue(%a: !m, %b: !m, %c: !m) {
    linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
    linalg.generic {indexing_maps = [#identity, #identity], iterator_types = ["parallel", "parallel"]}
        ins(%c : !m) outs(%c : !m) attrs = {tile_cpu.epilogue} {
    ^bb0(%in: f32, %out: f32):
      %negated = arith.negf %in : f32
      linalg.yield %negated : f32
    }
    return
  }

  // CHECK-LABEL: @keeps_a_generic_that_is_not_an_epilogue
  // CHECK: vector.fma
  // CHECK: linalg.generic
  func.func @keeps_a_generic_that_is_not_an_epilogue(%a: !m, %b: !m, %c: !m) {
    linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
    linalg.generic {indexing_maps = [#identity, #identity], iterator_types = ["parallel", "parallel"]}
        ins(%c : !m) outs(%c : !m) {
    ^bb0(%in: f32, %out: f32):
      %negated = arith.negf %in : f32
      linalg.yield %negated : f32
    }
    return
  }

  // CHECK-LABEL: @reads_a_prepacked_rhs_in_place_and_prefetches_it
  // CHECK-NOT: memref.alloc
  // CHECK: memref.prefetch
  // CHECK: vector.fma
  func.func @reads_a_prepacked_rhs_in_place_and_prefetches_it(%a: !a, %b: !panel, %c: !c) {
    linalg.matmul {tile_cpu.prepacked_rhs} ins(%a, %b : !a, !panel) outs(%c : !c)
    return
  }

  // The operands have the same strides as above, so only the attribute differs.
  // CHECK-LABEL: @packs_an_unmarked_rhs
  // CHECK: memref.alloc
  // CHECK-NOT: memref.prefetch
  // CHECK: return
  func.func @packs_an_unmarked_rhs(%a: !a, %b: !panel, %c: !c) {
    linalg.matmul ins(%a, %b : !a, !panel) outs(%c : !c)
    return
  }

  // CHECK-LABEL: @partitions_a_matmul_among_threads
  // CHECK: scf.forall
  // CHECK: vector.fma
  func.func @partitions_a_matmul_among_threads(%a: !m, %b: !m, %c: !m)
      attributes {tile_cpu.schedule = #tile_cpu.schedule<intra_op_thread_count = 4>} {
    linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
    return
  }
}

// -----

!m = memref<?x?xf32, strided<[?, 1]>>
!transposed = memref<?x?xf32, strided<[1, ?]>>

module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2", "fma"]>} {
  func.func @rejects_a_prepacked_rhs_with_strided_rows(%a: !m, %b: !transposed, %c: !m) {
    // expected-error @below {{has a prepacked rhs whose rows are not contiguous}}
    linalg.matmul {tile_cpu.prepacked_rhs} ins(%a, %b : !m, !transposed) outs(%c : !m)
    return
  }
}

// -----

!m = memref<?x?xf32, strided<[?, 1]>>

module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2", "fma"]>} {
  func.func @rejects_another_algorithm(%a: !m, %b: !m, %c: !m) {
    // expected-error @below {{with algorithm dot_reduction cannot be lowered to a micro-kernel}}
    linalg.matmul {tile_cpu.algorithm = #tile<matmul_algorithm dot_reduction>}
        ins(%a, %b : !m, !m) outs(%c : !m)
    return
  }
}
