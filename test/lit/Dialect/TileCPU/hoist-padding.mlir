// RUN: tile-opt %s --tile-hoist-padding | FileCheck %s

!row = memref<?xf32, strided<[1], offset: ?>>
#identity = affine_map<(i) -> (i)>
#update = {indexing_maps = [#identity, #identity], iterator_types = ["parallel"]}

// CHECK-LABEL: @copies_the_padded_box_before_the_loop
// CHECK: %[[BOX:.*]] = memref.reinterpret_cast %alloc
// CHECK: scf.if
// CHECK: linalg.generic {{.*}} outs(%[[BOX]] :
// CHECK: tile.gather %arg0[%{{.*}}] padding_mode edge :
// CHECK: scf.for
// CHECK: tile.gather %[[BOX]][%{{.*}}] :
func.func @copies_the_padded_box_before_the_loop(%x: !row, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    linalg.generic #update ins(%accumulator : !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %unused: f32):
      %i = linalg.index 0 : index
      %shifted = arith.addi %i, %tap : index
      %index = arith.index_cast %shifted : index to i64
      %term = tile.gather %x[%index] padding_mode edge {hoist_padding} : (!row, i64) -> f32
      %sum = arith.addf %partial, %term : f32
      linalg.yield %sum : f32
    }
  }
  return
}

// CHECK-LABEL: @shares_one_box_between_nearby_gathers
// CHECK: %[[BOX:.*]] = memref.reinterpret_cast %alloc
// CHECK-NOT: memref.alloc
// CHECK: scf.for
// CHECK-COUNT-2: tile.gather %[[BOX]][
func.func @shares_one_box_between_nearby_gathers(%x: !row, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    linalg.generic #update ins(%accumulator : !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %unused: f32):
      %i = linalg.index 0 : index
      %shifted = arith.addi %i, %tap : index
      %index = arith.index_cast %shifted : index to i64
      %c2 = arith.constant 2 : i64
      %neighbor = arith.addi %index, %c2 : i64
      %term0 = tile.gather %x[%index] padding_mode edge {hoist_padding} : (!row, i64) -> f32
      %term1 = tile.gather %x[%neighbor] padding_mode edge {hoist_padding} : (!row, i64) -> f32
      %term = arith.subf %term0, %term1 : f32
      %sum = arith.addf %partial, %term : f32
      linalg.yield %sum : f32
    }
  }
  return
}

// CHECK-LABEL: @keeps_a_gather_that_is_not_marked
// CHECK-NOT: memref.alloc
// CHECK: scf.for
// CHECK: tile.gather %arg0{{.*}} padding_mode edge
func.func @keeps_a_gather_that_is_not_marked(%x: !row, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    linalg.generic #update ins(%accumulator : !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %unused: f32):
      %i = linalg.index 0 : index
      %shifted = arith.addi %i, %tap : index
      %index = arith.index_cast %shifted : index to i64
      %term = tile.gather %x[%index] padding_mode edge : (!row, i64) -> f32
      %sum = arith.addf %partial, %term : f32
      linalg.yield %sum : f32
    }
  }
  return
}

// CHECK-LABEL: @keeps_a_gather_with_a_non_affine_index
// CHECK-NOT: memref.alloc
// CHECK: scf.for
// CHECK: tile.gather %arg0{{.*}} padding_mode edge
func.func @keeps_a_gather_with_a_non_affine_index(%x: !row, %y: !row, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
  scf.for %tap = %c0 to %taps step %c1 {
    linalg.generic #update ins(%accumulator : !row) outs(%accumulator : !row) {
    ^bb0(%partial: f32, %unused: f32):
      %i = linalg.index 0 : index
      %scaled = arith.muli %i, %tap : index
      %index = arith.index_cast %scaled : index to i64
      %term = tile.gather %x[%index] padding_mode edge {hoist_padding} : (!row, i64) -> f32
      %sum = arith.addf %partial, %term : f32
      linalg.yield %sum : f32
    }
  }
  return
}
