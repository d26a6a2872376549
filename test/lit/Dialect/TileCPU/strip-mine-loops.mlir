// RUN: tile-opt %s --tile-strip-mine-loops | FileCheck %s

!row = memref<?xf32, strided<[1], offset: ?>>
!matrix = memref<?x?xf32, strided<[?, 1]>>
#identity = affine_map<(i) -> (i)>
#accumulate = {indexing_maps = [#identity, #identity, #identity], iterator_types = ["parallel"]}

// CHECK-LABEL: @splits_a_loop_that_reads_a_new_row_per_iteration
// CHECK: scf.for %[[START:.*]] = %c0{{.*}} to %arg3 step %[[STEP:c16.*]] {
// CHECK-NEXT: %[[REMAINING:.*]] = arith.subi %arg3, %[[START]]
// CHECK-NEXT: %[[LENGTH:.*]] = arith.minsi %[[REMAINING]], %[[STEP]]
// CHECK-NEXT: %[[END:.*]] = arith.addi %[[START]], %[[LENGTH]]
// CHECK-NEXT: scf.for %{{.*}} = %[[START]] to %[[END]] step %c1{{(_[0-9]+)?}} {
// CHECK: } {tile_cpu.strip_mined}
func.func @splits_a_loop_that_reads_a_new_row_per_iteration(%x: !matrix, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    %input = memref.subview %x[%tap, %c0] [1, %n] [1, 1] : !matrix to !row
    linalg.generic #accumulate ins(%accumulator, %input : !row, !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %element: f32, %unused: f32):
      %sum = arith.addf %partial, %element : f32
      linalg.yield %sum : f32
    }
  }
  return
}

// CHECK-LABEL: @keeps_a_loop_that_slides_along_one_row
// CHECK-NOT: tile_cpu.strip_mined
func.func @keeps_a_loop_that_slides_along_one_row(%x: !matrix, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    %input = memref.subview %x[%c0, %tap] [1, %n] [1, 1] : !matrix to !row
    linalg.generic #accumulate ins(%accumulator, %input : !row, !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %element: f32, %unused: f32):
      %sum = arith.addf %partial, %element : f32
      linalg.yield %sum : f32
    }
  }
  return
}

// CHECK-LABEL: @keeps_a_loop_with_another_side_effect
// CHECK-NOT: tile_cpu.strip_mined
func.func @keeps_a_loop_with_another_side_effect(%x: !matrix, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    %input = memref.subview %x[%tap, %c0] [1, %n] [1, 1] : !matrix to !row
    linalg.generic #accumulate ins(%accumulator, %input : !row, !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %element: f32, %unused: f32):
      %sum = arith.addf %partial, %element : f32
      linalg.yield %sum : f32
    }
    %word = arith.index_cast %tap : index to i64
    tile.print %word
  }
  return
}
