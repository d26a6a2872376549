// RUN: tile-opt --tile-insert-barriers %s | FileCheck %s \
// RUN:   --implicit-check-not gpu.barrier --implicit-check-not tile_gpu.access_marker

// CHECK-LABEL: func @resolves_war_and_raw_hazards
// CHECK-COUNT-2: gpu.barrier
func.func @resolves_war_and_raw_hazards(%a: memref<4xf32>) {
  tile_gpu.access_marker %a : memref<4xf32>
  tile_gpu.access_marker write %a : memref<4xf32>
  tile_gpu.access_marker %a : memref<4xf32>
  tile_gpu.access_marker %a : memref<4xf32>
  return
}

// CHECK-LABEL: func @shares_one_barrier_among_buffers
// CHECK: gpu.barrier
func.func @shares_one_barrier_among_buffers(%a: memref<4xf32>, %b: memref<4xf32>) {
  tile_gpu.access_marker write %a : memref<4xf32>
  tile_gpu.access_marker write %b : memref<4xf32>
  tile_gpu.access_marker %a : memref<4xf32>
  tile_gpu.access_marker %b : memref<4xf32>
  return
}

// CHECK-LABEL: func @hoists_the_barrier_out_of_a_read_only_loop
// CHECK: gpu.barrier
// CHECK-NEXT: scf.for
func.func @hoists_the_barrier_out_of_a_read_only_loop(%a: memref<4xf32>, %i: index, %n: index) {
  tile_gpu.access_marker write %a : memref<4xf32>
  scf.for %k = %i to %n step %i {
    tile_gpu.access_marker %a : memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @resolves_loop_carried_hazards
// CHECK: scf.for
// CHECK-COUNT-2: gpu.barrier
func.func @resolves_loop_carried_hazards(%a: memref<4xf32>, %i: index, %n: index) {
  scf.for %k = %i to %n step %i {
    tile_gpu.access_marker write %a : memref<4xf32>
    tile_gpu.access_marker %a : memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @ignores_iterations_with_disjoint_origins
func.func @ignores_iterations_with_disjoint_origins(%a: memref<4xf32>, %i: index, %n: index) {
  scf.for %k = %i to %n step %i {
    tile_gpu.access_marker write %a at %k : memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @does_not_rely_on_a_conditional_barrier
// CHECK: scf.if
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: }
// CHECK-NEXT: gpu.barrier
func.func @does_not_rely_on_a_conditional_barrier(%a: memref<4xf32>, %condition: i1) {
  tile_gpu.access_marker write %a : memref<4xf32>
  scf.if %condition {
    tile_gpu.access_marker %a : memref<4xf32>
  }
  tile_gpu.access_marker %a : memref<4xf32>
  return
}

// CHECK-LABEL: func @resolves_a_waw_hazard
// CHECK: gpu.barrier
func.func @resolves_a_waw_hazard(%a: memref<4xf32>) {
  tile_gpu.access_marker write %a : memref<4xf32>
  tile_gpu.access_marker write %a : memref<4xf32>
  return
}

// CHECK-LABEL: func @ignores_repeated_reads_and_distinct_buffers
func.func @ignores_repeated_reads_and_distinct_buffers(%a: memref<4xf32>, %b: memref<4xf32>) {
  tile_gpu.access_marker %a : memref<4xf32>
  tile_gpu.access_marker write %b : memref<4xf32>
  tile_gpu.access_marker %a : memref<4xf32>
  return
}
