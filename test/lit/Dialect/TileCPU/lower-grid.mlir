// RUN: tile-opt %s --tile-lower-grid | FileCheck %s

// CHECK-LABEL: @lowers_a_parallel_grid_to_forall_in_loop_order
// CHECK-NEXT: scf.forall (%[[J:.*]], %[[I:.*]]) = (%arg0, %arg0) to (%arg2, %arg1)
// CHECK-NEXT: arith.subi %[[I]], %[[J]]
func.func @lowers_a_parallel_grid_to_forall_in_loop_order(%a: index, %m: index, %n: index) {
  tile.grid (%a, %a) to (%m, %n) by (%a, %a) {
  ^bb0(%i: index, %j: index):
    %difference = arith.subi %i, %j : index
  } {order = array<i64: 1, 0>}
  return
}

// CHECK-LABEL: @lowers_a_serial_grid_to_a_loop_nest
// CHECK-NEXT: scf.for %[[I:.*]] = %arg0 to %arg1
// CHECK-NEXT: scf.for %[[J:.*]] = %arg0 to %arg2
// CHECK-NEXT: arith.subi %[[I]], %[[J]]
// CHECK-NOT: scf.forall
func.func @lowers_a_serial_grid_to_a_loop_nest(%a: index, %m: index, %n: index)
    attributes {tile_cpu.schedule = #tile_cpu.schedule<parallel = false>} {
  tile.grid (%a, %a) to (%m, %n) by (%a, %a) {
  ^bb0(%i: index, %j: index):
    %difference = arith.subi %i, %j : index
  }
  return
}

// CHECK-LABEL: @keeps_a_sequential_loop
// CHECK-NEXT: scf.for %
// CHECK-NEXT: }
func.func @keeps_a_sequential_loop(%a: index, %n: index) {
  scf.for %i = %a to %n step %a {
  }
  return
}
