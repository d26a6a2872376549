// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-bufferize-to-linalg | FileCheck %s

!tile = !tile.tile<8x8xf32>
!matrix = memref<?x?xf32, strided<[?, 1]>>

// CHECK-LABEL: @computes_matmul_in_the_output
// CHECK-NOT: memref.alloc
// CHECK: %[[OUTPUT:.*]] = memref.subview %arg1
// CHECK: linalg.fill {{.*}} outs(%[[OUTPUT]]
// CHECK-NEXT: linalg.matmul {{.*}} outs(%[[OUTPUT]]
// CHECK-NEXT: return
func.func @computes_matmul_in_the_output(%x: !matrix, %y: !matrix, %n: index) {
  %c1 = arith.constant 1 : index
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !matrix -> !tile
  %p = tile.matmul %a, %a : (!tile, !tile) -> !tile
  tile.store %p, %y[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !tile, !matrix
  return
}

// CHECK-LABEL: @allocates_result_if_the_output_is_an_operand
// CHECK: memref.alloc
// CHECK: linalg.matmul
// CHECK: linalg.generic
func.func @allocates_result_if_the_output_is_an_operand(%x: !matrix, %n: index) {
  %c1 = arith.constant 1 : index
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !matrix -> !tile
  %p = tile.matmul %a, %a : (!tile, !tile) -> !tile
  tile.store %p, %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !tile, !matrix
  return
}

// CHECK-LABEL: @updates_the_same_subview_in_place
// CHECK-NOT: memref.alloc
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
func.func @updates_the_same_subview_in_place(%x: !matrix, %n: index) {
  %c1 = arith.constant 1 : index
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !matrix -> !tile
  %b = tile.map fused (%a) {
  ^bb0(%element: f32):
    %negated = tile.elementwise neg %element : (f32) -> f32
    tile.yield %negated : f32
  } : (!tile) -> !tile
  tile.store %b, %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !tile, !matrix
  return
}

// CHECK-LABEL: @copies_a_load_that_its_transpose_overwrites
// CHECK: memref.alloc
// CHECK-COUNT-2: linalg.generic
func.func @copies_a_load_that_its_transpose_overwrites(%x: !matrix, %n: index) {
  %c1 = arith.constant 1 : index
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !matrix -> !tile
  %b = tile.broadcast %a axes [1, 0] extents[%n, %n] : !tile -> !tile
  tile.store %b, %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !tile, !matrix
  return
}

// CHECK-LABEL: @copies_across_memory_spaces
// CHECK: memref.alloc
// CHECK: linalg.generic
// CHECK: linalg.matmul
func.func @copies_across_memory_spaces(%x: !matrix, %y: !matrix, %n: index) {
  %c1 = arith.constant 1 : index
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !matrix -> !tile
  %b = tile.copy %a : !tile -> !tile.tile<8x8xf32, shared>
  %p = tile.matmul %a, %b : (!tile, !tile.tile<8x8xf32, shared>) -> !tile
  tile.store %p, %y[%n, %n] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !tile, !matrix
  return
}

// CHECK-LABEL: @transposes_a_carried_tile_through_a_temporary
// CHECK: %[[OUTPUT:.*]] = memref.subview %arg0
// CHECK: scf.for
// CHECK-NOT: iter_args
// CHECK: %[[TEMPORARY:.*]] = memref.reinterpret_cast %alloc
// CHECK: linalg.generic {{.*}} ins(%[[OUTPUT]] : {{.*}} outs(%[[TEMPORARY]] :
// CHECK: linalg.generic {{.*}} ins(%[[TEMPORARY]] : {{.*}} outs(%[[OUTPUT]] :
func.func @transposes_a_carried_tile_through_a_temporary(%y: !matrix, %value: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %init = tile.splat %value extents[%n, %n] : !tile
  %result = scf.for %i = %c0 to %n step %c1 iter_args(%a = %init) -> !tile {
    %transposed = tile.broadcast %a axes [1, 0] extents[%n, %n] : !tile -> !tile
    scf.yield %transposed : !tile
  }
  tile.store %result, %y[%c0, %c0] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !tile, !matrix
  return
}

// -----

!tile = !tile.tile<8xf32>

func.func @rejects_an_unfused_elementwise_op(%value: f32, %n: index) {
  %a = tile.splat %value extents[%n] : !tile
  // expected-error @below {{tile-fuse-elementwise}}
  %b = tile.elementwise neg %a : (!tile) -> !tile
  return
}
