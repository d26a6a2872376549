// RUN: tile-opt %s --tile-insert-cancellation-checks | FileCheck %s

// CHECK-LABEL: @checks_the_outer_loop_of_an_unbounded_nest
// CHECK: memref.store
// CHECK-NEXT: }
// CHECK-NEXT: tile.check_cancelled
func.func @checks_the_outer_loop_of_an_unbounded_nest(%y: memref<?xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      memref.store %x, %y[%j] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @checks_an_innermost_loop_that_no_buffer_bounds
// CHECK: tile.check_cancelled
func.func @checks_an_innermost_loop_that_no_buffer_bounds(%y: memref<?xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %y[%c0] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @leaves_a_small_nest_unchanged
// CHECK-NOT: tile.check_cancelled
func.func @leaves_a_small_nest_unchanged(%y: memref<?xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %extent = arith.minsi %n, %c64 : index
  scf.for %i = %c0 to %extent step %c1 {
    scf.for %j = %c0 to %extent step %c1 {
      memref.store %x, %y[%j] : memref<?xf32>
    }
  }
  return
}
