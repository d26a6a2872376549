// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-vectorize | FileCheck %s

!row = memref<?xf32, strided<[1]>>
!matrix = memref<?x?xf32, strided<[?, 1]>>
#identity = affine_map<(i) -> (i)>
#map = {indexing_maps = [#identity, #identity], iterator_types = ["parallel"]}
#generate = {indexing_maps = [#identity], iterator_types = ["parallel"]}
#sum = {indexing_maps = [#identity, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
#transpose = {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>],
              iterator_types = ["parallel", "parallel"]}
#avx512 = #tile.target<arch = x86_64, os = linux, cpu = "skylake-avx512", features = ["avx2", "fma", "avx512f", "avx512bw", "avx512vl", "avx512dq"]>

module attributes {tile.target = #avx512} {
  // CHECK-LABEL: @masks_only_the_epilogue
  // CHECK-NOT: scf.forall
  // CHECK: vector.load
  // CHECK-NEXT: arith.negf {{.*}} : vector<16xf32>
  // CHECK-NOT: nontemporal
  // CHECK-NOT: memref.prefetch
  // CHECK: vector.maskedload
  // CHECK: vector.maskedstore
  // CHECK-NOT: linalg.generic
  func.func @masks_only_the_epilogue(%x: !row, %y: !row) {
    linalg.generic #map ins(%x : !row) outs(%y : !row) {
    ^bb0(%element: f32, %unused: f32):
      %negated = arith.negf %element : f32
      linalg.yield %negated : f32
    }
    return
  }

  // CHECK-LABEL: @applies_the_non_temporal_cache_policy
  // CHECK: vector.store {{.*}}nontemporal = true
  // CHECK: memref.prefetch
  func.func @applies_the_non_temporal_cache_policy(%x: !row, %y: !row)
      attributes {tile_cpu.schedule = #tile_cpu.schedule<cache_policy = non_temporal>} {
    linalg.generic #map ins(%x : !row) outs(%y : !row) {
    ^bb0(%element: f32, %unused: f32):
      %negated = arith.negf %element : f32
      linalg.yield %negated : f32
    }
    return
  }

  // CHECK-LABEL: @partitions_an_op_across_threads
  // CHECK: scf.forall
  // CHECK: vector.load
  func.func @partitions_an_op_across_threads(%x: !row, %y: !row)
      attributes {tile_cpu.schedule = #tile_cpu.schedule<intra_op_thread_count = 2>} {
    linalg.generic #map ins(%x : !row) outs(%y : !row) {
    ^bb0(%element: f32, %unused: f32):
      %negated = arith.negf %element : f32
      linalg.yield %negated : f32
    }
    return
  }

  // CHECK-LABEL: @does_not_widen_if_the_vector_width_is_one
  // CHECK: arith.negf {{.*}} : vector<1xf32>
  // CHECK-NOT: vector.maskedload
  func.func @does_not_widen_if_the_vector_width_is_one(%x: !row, %y: !row)
      attributes {tile_cpu.schedule = #tile_cpu.schedule<vector_width = 1>} {
    linalg.generic #map ins(%x : !row) outs(%y : !row) {
    ^bb0(%element: f32, %unused: f32):
      %negated = arith.negf %element : f32
      linalg.yield %negated : f32
    }
    return
  }

  // CHECK-LABEL: @pads_only_outside_the_interior
  // CHECK: vector.maskedload
  // CHECK: scf.for
  // CHECK-NOT: arith.cmpi
  // CHECK: vector.load {{.*}} vector<16xf32>
  // CHECK-NOT: vector.gather
  func.func @pads_only_outside_the_interior(%x: !row, %y: !row, %start: i64) {
    linalg.generic #generate outs(%y : !row) {
    ^bb0(%unused: f32):
      %i = linalg.index 0 : index
      %offset = arith.index_cast %i : index to i64
      %index = arith.addi %offset, %start : i64
      %element = tile.gather %x[%index] padding_mode edge : (!row, i64) -> f32
      linalg.yield %element : f32
    }
    return
  }

  // CHECK-LABEL: @gathers_at_a_non_linear_index
  // CHECK-NOT: vector.load
  // CHECK: vector.gather
  func.func @gathers_at_a_non_linear_index(%x: !row, %y: !row, %start: i64) {
    linalg.generic #generate outs(%y : !row) {
    ^bb0(%unused: f32):
      %i = linalg.index 0 : index
      %offset = arith.index_cast %i : index to i64
      %index = arith.muli %offset, %offset : i64
      %element = tile.gather %x[%index] : (!row, i64) -> f32
      linalg.yield %element : f32
    }
    return
  }

  // CHECK-LABEL: @shuffles_loads_at_a_floor_divided_index
  // CHECK-COUNT-2: vector.load {{.*}} vector<8xf32>
  // CHECK-NEXT: vector.shuffle
  func.func @shuffles_loads_at_a_floor_divided_index(%x: !row, %y: !row, %start: i64) {
    linalg.generic #generate outs(%y : !row) {
    ^bb0(%unused: f32):
      %i = linalg.index 0 : index
      %offset = arith.index_cast %i : index to i64
      %c1 = arith.constant 1 : i64
      %index = arith.shrsi %offset, %c1 : i64
      %element = tile.gather %x[%index] : (!row, i64) -> f32
      linalg.yield %element : f32
    }
    return
  }

  // CHECK-LABEL: @sums_blocks_of_a_long_row_in_f64
  // CHECK-NOT: linalg.fill
  // CHECK: arith.addf {{.*}} vector<64xf32>
  // CHECK: arith.addf {{.*}} vector<1xf64>
  func.func @sums_blocks_of_a_long_row_in_f64(%x: !row, %total: memref<f32>, %zero: f32) {
    linalg.fill ins(%zero : f32) outs(%total : memref<f32>)
    linalg.generic #sum ins(%x : !row) outs(%total : memref<f32>) {
    ^bb0(%element: f32, %accumulator: f32):
      %sum = arith.addf %accumulator, %element : f32
      linalg.yield %sum : f32
    }
    return
  }

  // CHECK-LABEL: @transposes_blocks_in_registers
  // CHECK-COUNT-16: vector.load
  // CHECK-COUNT-64: vector.shuffle
  // CHECK-COUNT-16: vector.store
  func.func @transposes_blocks_in_registers(%x: !matrix, %y: !matrix) {
    linalg.generic #transpose ins(%x : !matrix) outs(%y : !matrix) {
    ^bb0(%element: f32, %unused: f32):
      linalg.yield %element : f32
    }
    return
  }

  // A vector of 16 lanes takes four shifts, and one shuffle for the carry.
  // CHECK-LABEL: @scans_a_vector_in_logarithmic_steps
  // CHECK: vector.load
  // CHECK-COUNT-4: vector.shuffle
  // CHECK: vector.store
  // CHECK-NEXT: vector.shuffle
  // CHECK-NOT: tile_cpu.scan
  func.func @scans_a_vector_in_logarithmic_steps(%x: !row) {
    tile_cpu.scan mul %x axis 0 : !row
    return
  }

  // CHECK-LABEL: @sorts_all_keys_without_a_filter
  // CHECK-NOT: vector.reduction
  // CHECK: arith.cmpi slt, {{.*}} : vector<8xi64>
  // CHECK-NOT: tile_cpu.argsort
  func.func @sorts_all_keys_without_a_filter(%keys: memref<?xi32>, %indices: memref<?xi64>) {
    tile_cpu.argsort %keys into %indices axis 0 : memref<?xi32>, memref<?xi64>
    return
  }

  // CHECK-LABEL: @filters_the_keys_of_a_top_k_sort
  // CHECK: vector.reduction <maxsi>
  // CHECK: arith.cmpi slt, {{.*}} : vector<8xi64>
  func.func @filters_the_keys_of_a_top_k_sort(%keys: memref<?xi32>, %indices: memref<?xi64>,
      %start: index, %end: index) {
    tile_cpu.argsort %keys into %indices axis 0 used_range %start, %end : memref<?xi32>, memref<?xi64>
    return
  }
}

// -----

#sum = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
        iterator_types = ["reduction"]}

func.func @rejects_a_reduction_without_a_fill(%x: memref<?xf32>, %total: memref<f32>) {
  // expected-error @below {{must follow a linalg.fill}}
  linalg.generic #sum ins(%x : memref<?xf32>) outs(%total : memref<f32>) {
  ^bb0(%element: f32, %accumulator: f32):
    %sum = arith.addf %accumulator, %element : f32
    linalg.yield %sum : f32
  }
  return
}
