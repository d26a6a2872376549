// RUN: tile-opt %s --tile-demote-atomics | FileCheck %s

// CHECK-LABEL: @demotes_an_update_in_a_sequential_loop
// CHECK: tile.scatter {{.*}} combiner add exclusive
func.func @demotes_an_update_in_a_sequential_loop(%y: memref<f32>, %value: f32, %n: index) {
  scf.for %i = %n to %n step %n {
    tile.scatter %value, %y[] combiner add : f32, memref<f32>
  }
  return
}

// CHECK-LABEL: @keeps_updates_in_parallel_loops_atomic
// CHECK-NOT: exclusive
// CHECK: return
func.func @keeps_updates_in_parallel_loops_atomic(%y: memref<f32>, %value: f32, %n: index) {
  scf.forall (%i) in (%n) {
    tile.scatter %value, %y[] combiner add : f32, memref<f32>
  }
  tile.grid (%n) to (%n) by (%n) {
  ^bb0(%i: index):
    tile.scatter %value, %y[] combiner add : f32, memref<f32>
  }
  return
}
