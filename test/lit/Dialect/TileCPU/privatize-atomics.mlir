// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-privatize-atomics | FileCheck %s

!m = memref<?xi32, strided<[1]>>

// CHECK-LABEL: @gives_each_partition_a_private_copy
// CHECK: tile.grid
// CHECK: scf.for
// CHECK-NOT: %arg0[
// CHECK: tile.scatter {{.*}} exclusive
// CHECK: tile.reduce add {{.*}} axes [0] : !tile.tile<3x?xi32>
// CHECK: tile.store %{{.*}}, %arg0[
func.func @gives_each_partition_a_private_copy(%counts: !m, %one: i32, %index: i64, %n: index)
    attributes {tile_cpu.schedule = #tile_cpu.schedule<private_copy_count = 3>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tile.grid (%c0) to (%n) by (%c1) {
  ^bb0(%instance: index):
    tile.scatter %one, %counts[%index] combiner add : i32, !m, i64
  }
  return
}

// CHECK-LABEL: @keeps_a_grid_without_atomics
// CHECK-NEXT: tile.grid
// CHECK-NOT: scf.for
func.func @keeps_a_grid_without_atomics(%counts: !m, %one: i32, %index: i64, %n: index)
    attributes {tile_cpu.schedule = #tile_cpu.schedule<private_copy_count = 3>} {
  tile.grid (%n) to (%n) by (%n) {
  ^bb0(%instance: index):
    tile.scatter %one, %counts[%index] : i32, !m, i64
  }
  return
}

// CHECK-LABEL: @keeps_atomics_without_a_private_copy_count
// CHECK-NEXT: tile.grid
// CHECK-NOT: exclusive
func.func @keeps_atomics_without_a_private_copy_count(%counts: !m, %one: i32, %index: i64, %n: index) {
  tile.grid (%n) to (%n) by (%n) {
  ^bb0(%instance: index):
    tile.scatter %one, %counts[%index] combiner add : i32, !m, i64
  }
  return
}

// -----

func.func @rejects_two_combiners_on_one_tensor(%y: memref<i32>, %one: i32, %n: index)
    attributes {tile_cpu.schedule = #tile_cpu.schedule<private_copy_count = 3>} {
  tile.grid (%n) to (%n) by (%n) {
  ^bb0(%instance: index):
    tile.scatter %one, %y[] combiner add : i32, memref<i32>
    // expected-error @below {{cannot be privatized: another update of its tensor has a different combiner}}
    tile.scatter %one, %y[] combiner maximum : i32, memref<i32>
  }
  return
}
