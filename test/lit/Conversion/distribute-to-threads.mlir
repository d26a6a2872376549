// RUN: tile-opt --tile-distribute-to-threads %s | FileCheck %s

#schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>
!vector = memref<?xf32, strided<[1]>>

// CHECK-LABEL: func @vectorizes_a_divisible_extent
// CHECK: vector.load {{.*}} {alignment = 16 : i64} {{.*}} vector<4xf32>
// CHECK-NOT: vector.load
// CHECK: vector.store {{.*}} {alignment = 16 : i64} {{.*}} vector<4xf32>
func.func @vectorizes_a_divisible_extent(%x: !vector, %y: !vector, %n: index)
    attributes {tile_gpu.schedule = #schedule, tile.divisibility = array<i64: 1, 1, 4>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = tile.load %x[%c0] dims [0] strides [%c1] extents [%n] : !vector -> !tile.tile<512xf32>
  tile.store %t, %y[%c0] dims [0] strides [%c1] extents [%n] : !tile.tile<512xf32>, !vector
  return
}

// CHECK-LABEL: func @does_not_vectorize_an_arbitrary_extent
// CHECK-NOT: vector.load
// CHECK-COUNT-4: memref.load
// CHECK-COUNT-4: memref.store
func.func @does_not_vectorize_an_arbitrary_extent(%x: !vector, %y: !vector, %n: index)
    attributes {tile_gpu.schedule = #schedule} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = tile.load %x[%c0] dims [0] strides [%c1] extents [%n] : !vector -> !tile.tile<512xf32>
  tile.store %t, %y[%c0] dims [0] strides [%c1] extents [%n] : !tile.tile<512xf32>, !vector
  return
}

// CHECK-LABEL: func @reduces_across_lanes_and_warps
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK-NOT: gpu.shuffle
// CHECK: %[[PARTIALS:.*]] = memref.alloc() {{.*}} memref<4xf32, #gpu.address_space<workgroup>>
// CHECK: tile_gpu.access_marker write %[[PARTIALS]]
// CHECK: tile_gpu.access_marker %[[PARTIALS]]
// CHECK: vector.load %[[PARTIALS]]
func.func @reduces_across_lanes_and_warps(%x: !vector, %y: !vector, %n: index)
    attributes {tile_gpu.schedule = #schedule} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = tile.load %x[%c0] dims [0] strides [%c1] extents [%n] : !vector -> !tile.tile<512xf32>
  %sum = tile.reduce add %t axes [0] : !tile.tile<512xf32> -> f32
  tile.store %sum, %y[%c0] dims [] strides [] extents [] : f32, !vector
  return
}

// CHECK-LABEL: func @loops_over_a_dynamic_tile
// CHECK: scf.for %[[ORIGIN:.*]] = %{{.*}} to %arg2 step %c512
// CHECK: tile_gpu.access_marker write %{{.*}} at %[[ORIGIN]]
func.func @loops_over_a_dynamic_tile(%x: !vector, %y: !vector, %n: index)
    attributes {tile_gpu.schedule = #schedule} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = tile.load %x[%c0] dims [0] strides [%c1] extents [%n] : !vector -> !tile.tile<?xf32>
  tile.store %t, %y[%c0] dims [0] strides [%c1] extents [%n] : !tile.tile<?xf32>, !vector
  return
}

// CHECK-LABEL: func @keeps_scalar_arithmetic
// CHECK-NEXT: arith.addi %arg0, %arg0
// CHECK-NEXT: return
func.func @keeps_scalar_arithmetic(%n: index) attributes {tile_gpu.schedule = #schedule} {
  %sum = arith.addi %n, %n : index
  return
}
