// RUN: tile-opt --tile-parallelize-fills %s | FileCheck %s

// CHECK-LABEL: func @wraps_a_fill_in_a_grid
// CHECK: tile.grid
// CHECK: %[[TILE:.*]] = tile.splat %arg2 {{.*}} : !tile.tile<256x8xf32>
// CHECK: tile.store %[[TILE]], %arg0
// CHECK-NOT: tile.store
func.func @wraps_a_fill_in_a_grid(%y: memref<?x8xf32>, %n: index, %value: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %tile = tile.splat %value extents [%n, %c8] : !tile.tile<?x8xf32>
  tile.store %tile, %y[%c0, %c0] dims [0, 1] strides [%c1, %c1] extents [%n, %c8] : !tile.tile<?x8xf32>, memref<?x8xf32>
  return
}

// CHECK-LABEL: func @keeps_a_copy
// CHECK-NOT: tile.grid
func.func @keeps_a_copy(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tile = tile.load %x[%c0] dims [0] strides [%c1] extents [%n] : memref<?xf32> -> !tile.tile<?xf32>
  tile.store %tile, %y[%c0] dims [0] strides [%c1] extents [%n] : !tile.tile<?xf32>, memref<?xf32>
  return
}

// CHECK-LABEL: func @keeps_a_fill_inside_a_loop
// CHECK-NOT: tile.grid
func.func @keeps_a_fill_inside_a_loop(%y: memref<?xf32>, %n: index, %value: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %tile = tile.splat %value extents [%n] : !tile.tile<?xf32>
    tile.store %tile, %y[%c0] dims [0] strides [%c1] extents [%n] : !tile.tile<?xf32>, memref<?xf32>
  }
  return
}
