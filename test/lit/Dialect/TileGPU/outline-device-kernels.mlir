// RUN: tile-opt --split-input-file --verify-diagnostics --tile-outline-device-kernels %s | FileCheck %s

// CHECK-LABEL: func @rematerializes_cheap_values_0
// CHECK-SAME: tile_gpu.successor = 1
// CHECK: tile_gpu.write_status %{{.*}} field 9
// CHECK-LABEL: func @rematerializes_cheap_values_1
// CHECK-SAME: tile_gpu.is_grid, tile_gpu.successor = -1
// CHECK: gpu.block_id
// CHECK: %[[SCALE:.*]] = tile.load %arg0
// CHECK: tile.store %[[SCALE]], %arg1
func.func @rematerializes_cheap_values(%x: memref<f32>, %y: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %scale = tile.load %x[] dims [] strides [] extents [] : memref<f32> -> f32
  tile.grid (%c0) to (%n) by (%c1) {
  ^bb0(%i: index):
    tile.store %scale, %y[%i] dims [] strides [] extents [] : f32, memref<?xf32>
  }
  return
}

// -----

// CHECK-LABEL: func @spills_a_reduction_1
// CHECK-NOT: tile_gpu.is_grid
// CHECK: %[[SUM:.*]] = tile.reduce
// CHECK: memref.view %arg3
// CHECK: tile.store %[[SUM]]
// CHECK-LABEL: func @spills_a_reduction_2
// CHECK-NOT: tile.reduce
// CHECK: memref.view %arg3
// CHECK: %[[RELOADED:.*]] = tile.load
// CHECK: tile.store %[[RELOADED]], %arg1
func.func @spills_a_reduction(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %values = tile.load %x[%c0] dims [0] strides [%c1] extents [%n] : memref<?xf32> -> !tile.tile<?xf32>
  %sum = tile.reduce add %values axes [0] : !tile.tile<?xf32> -> f32
  tile.grid (%c0) to (%n) by (%c1) {
  ^bb0(%i: index):
    tile.store %sum, %y[%i] dims [] strides [] extents [] : f32, memref<?xf32>
  }
  return
}

// -----

// CHECK-LABEL: func @converts_a_loop_to_edges_2
// CHECK-SAME: tile_gpu.false_successor = -1 : i64, tile_gpu.successor = 3
// CHECK: arith.cmpi slt
// CHECK: tile_gpu.write_status %{{.*}} field 3
// CHECK-LABEL: func @converts_a_loop_to_edges_3
// CHECK-SAME: tile_gpu.is_grid, tile_gpu.successor = 4
// CHECK-LABEL: func @converts_a_loop_to_edges_4
// CHECK-SAME: tile_gpu.successor = 2
func.func @converts_a_loop_to_edges(%y: memref<?xf32>, %n: index, %value: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %iteration = %c0 to %n step %c1 {
    tile.grid (%c0) to (%n) by (%c1) {
    ^bb0(%i: index):
      tile.store %value, %y[%i] dims [] strides [] extents [] : f32, memref<?xf32>
    }
  }
  return
}

// -----

// CHECK-LABEL: func @keeps_a_loop_without_a_grid_1
// CHECK-SAME: attributes {tile_gpu.successor = -1 : i64}
// CHECK: scf.for
// CHECK-NEXT: tile.store
// CHECK-NOT: func.func
func.func @keeps_a_loop_without_a_grid(%y: memref<?xf32>, %n: index, %value: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    tile.store %value, %y[%i] dims [] strides [] extents [] : f32, memref<?xf32>
  }
  return
}

// -----

// expected-error @below {{must contain exactly one kernel, but has 0}}
module {}
