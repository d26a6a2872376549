// RUN: tile-opt %s --tile-unroll | FileCheck %s

// CHECK-LABEL: @unrolls_and_keeps_remainder_loop
// CHECK: %[[PARTIAL:.*]] = scf.for %{{.*}} = %arg1 to %[[SPLIT:.*]] step %{{.*}} iter_args(%[[FIRST:.*]] = %arg3)
// CHECK: %[[SECOND:.*]] = arith.addf %[[FIRST]],
// CHECK: %[[THIRD:.*]] = arith.addf %[[SECOND]],
// CHECK-NEXT: scf.yield %[[THIRD]]
// CHECK: scf.for %{{.*}} = %[[SPLIT]] to %arg2 step %c1 iter_args(%{{.*}} = %[[PARTIAL]])
// CHECK-NOT: tile.unroll
func.func @unrolls_and_keeps_remainder_loop(%x: memref<?xf32>, %start: index, %end: index, %init: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %start to %end step %c1 iter_args(%partial = %init) -> f32 {
    %element = memref.load %x[%i] : memref<?xf32>
    %next = arith.addf %partial, %element : f32
    scf.yield %next : f32
  } {tile.unroll = 2}
  return %sum : f32
}

// The trip count is static but the bounds are not constants, on which mlir::loopUnrollByFactor aborts.
// CHECK-LABEL: @unrolls_loop_with_equal_dynamic_bounds
// CHECK: scf.for
// CHECK-COUNT-2: tile.check_cancelled
// CHECK-NEXT: }
// CHECK: scf.for
func.func @unrolls_loop_with_equal_dynamic_bounds(%n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %n to %n step %c1 {
    tile.check_cancelled
  } {tile.unroll = 2}
  return
}

// CHECK-LABEL: @keeps_unmarked_loop
// CHECK-NEXT: scf.for
// CHECK-NEXT: tile.check_cancelled
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @keeps_unmarked_loop(%start: index, %end: index, %step: index) {
  scf.for %i = %start to %end step %step {
    tile.check_cancelled
  }
  return
}
