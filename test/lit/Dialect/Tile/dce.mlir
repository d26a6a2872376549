// RUN: tile-opt %s --tile-dce | FileCheck %s

// CHECK-LABEL: @erases_chain_of_unused_ops
// CHECK-NEXT: return
func.func @erases_chain_of_unused_ops(%x: memref<?xf32>, %n: index) {
  %square = arith.muli %n, %n : index
  %element = memref.load %x[%square] : memref<?xf32>
  %negated = arith.negf %element : f32
  return
}

// CHECK-LABEL: @erases_loop_without_effects_and_its_operands
// CHECK-NEXT: return
func.func @erases_loop_without_effects_and_its_operands(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%partial = %c0) -> index {
    %next = arith.addi %partial, %i : index
    scf.yield %next : index
  }
  return
}

// CHECK-LABEL: @keeps_only_the_gather_that_checks_bounds
// CHECK-NEXT: tile.gather {{.*}} check_id 0
// CHECK-NEXT: tile.check_cancelled
// CHECK-NEXT: return
func.func @keeps_only_the_gather_that_checks_bounds(%x: memref<?xf32>, %i: i64) {
  %unchecked = tile.gather %x[%i] : (memref<?xf32>, i64) -> f32
  %checked = tile.gather %x[%i] check_id 0 : (memref<?xf32>, i64) -> f32
  tile.check_cancelled
  return
}
