// RUN: tile-opt %s --tile-simplify | FileCheck %s

!t = !tile.tile<8x8xf32>

// CHECK-LABEL: @removes_zeros_and_ones
// CHECK-SAME: %[[X:.*]]: !tile.tile
// CHECK-NEXT: return %[[X]]
func.func @removes_zeros_and_ones(%x: !t, %n: index) -> !t {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %zeros = tile.splat %zero extents[%n, %n] : !t
  %ones = tile.splat %one extents[%n, %n] : !t
  %sum = tile.elementwise add %zeros, %x : (!t, !t) -> !t
  %product = tile.elementwise mul %sum, %ones : (!t, !t) -> !t
  return %product : !t
}

// `x * zeros()` is NaN for an infinity, and `x + 0` turns -0 into 0.
// CHECK-LABEL: @keeps_other_uses_of_zero
// CHECK: tile.elementwise mul
// CHECK: tile.elementwise maximum
// CHECK: tile.elementwise add
func.func @keeps_other_uses_of_zero(%x: !t, %n: index) -> !t {
  %zero = arith.constant 0.0 : f32
  %zeros = tile.splat %zero extents[%n, %n] : !t
  %product = tile.elementwise mul %x, %zeros : (!t, !t) -> !t
  %maximum = tile.elementwise maximum %product, %zeros : (!t, !t) -> !t
  %sum = tile.elementwise add %maximum, %zero : (!t, f32) -> !t
  return %sum : !t
}

// CHECK-LABEL: @folds_addend_into_matmul
// CHECK-NEXT: tile.matmul %arg0, %arg1 init %arg2
// CHECK-NEXT: return
func.func @folds_addend_into_matmul(%a: !t, %b: !t, %x: !t) -> !t {
  %p = tile.matmul %a, %b : (!t, !t) -> !t
  %sum = tile.elementwise add %x, %p : (!t, !t) -> !t
  return %sum : !t
}

// CHECK-LABEL: @keeps_matmul_with_second_use
// CHECK-NOT: init
// CHECK: tile.elementwise add
func.func @keeps_matmul_with_second_use(%a: !t, %b: !t, %x: !t) -> (!t, !t) {
  %p = tile.matmul %a, %b : (!t, !t) -> !t
  %sum = tile.elementwise add %x, %p : (!t, !t) -> !t
  return %sum, %p : !t, !t
}

// CHECK-LABEL: @contracts_only_single_use_multiplication
// CHECK: tile.elementwise fma %arg0, %arg0, %arg1
// CHECK: tile.elementwise mul %arg1, %arg1
// CHECK-NEXT: tile.elementwise add
func.func @contracts_only_single_use_multiplication(%x: !t, %y: !t) -> (!t, !t) {
  %single_use = tile.elementwise mul %x, %x : (!t, !t) -> !t
  %first = tile.elementwise add %single_use, %y : (!t, !t) -> !t
  %multi_use = tile.elementwise mul %y, %y : (!t, !t) -> !t
  %second = tile.elementwise add %multi_use, %first : (!t, !t) -> !t
  return %second, %multi_use : !t, !t
}

// CHECK-LABEL: @merges_only_sums_with_equal_extents
// CHECK-COUNT-2: tile.reduce
// CHECK-NOT: tile.reduce
func.func @merges_only_sums_with_equal_extents(%x: memref<?xf32>, %i: index, %n: index, %m: index) -> f32 {
  %a = tile.load %x[%i] dims [0] strides[%i] extents[%n] : memref<?xf32> -> !tile.tile<8xf32>
  %b = tile.load %x[%n] dims [0] strides[%i] extents[%n] : memref<?xf32> -> !tile.tile<8xf32>
  %c = tile.load %x[%n] dims [0] strides[%i] extents[%m] : memref<?xf32> -> !tile.tile<8xf32>
  %sa = tile.reduce add %a axes [0] : !tile.tile<8xf32> -> f32
  %sb = tile.reduce add %b axes [0] : !tile.tile<8xf32> -> f32
  %sc = tile.reduce add %c axes [0] : !tile.tile<8xf32> -> f32
  %ab = tile.elementwise add %sa, %sb : (f32, f32) -> f32
  %abc = tile.elementwise add %ab, %sc : (f32, f32) -> f32
  return %abc : f32
}

// CHECK-LABEL: @keeps_schedule_decisions_of_matmul
// CHECK-NEXT: tile.matmul %arg0, %arg1 init %arg2 algorithm mma {chained}
func.func @keeps_schedule_decisions_of_matmul(%a: !t, %b: !t, %x: !t) -> !t {
  %p = tile.matmul %a, %b algorithm mma {chained} : (!t, !t) -> !t
  %sum = tile.elementwise add %p, %x : (!t, !t) -> !t
  return %sum : !t
}

// CHECK-LABEL: @computes_function_of_splat_on_scalar
// CHECK-NEXT: %[[EXP:.*]] = tile.elementwise exp %arg0 : (f32) -> f32
// CHECK-NEXT: tile.splat %[[EXP]]
// CHECK-NEXT: return
func.func @computes_function_of_splat_on_scalar(%x: f32, %n: index) -> !t {
  %splat = tile.splat %x extents[%n, %n] : !t
  %exp = tile.elementwise exp %splat : (!t) -> !t
  return %exp : !t
}

// CHECK-LABEL: @moves_only_unit_axis_broadcast_above_elementwise
// CHECK: tile.elementwise exp {{.*}} -> !tile.tile<1x8xf32>
// CHECK: tile.elementwise log {{.*}} -> !tile.tile<8xf32>
func.func @moves_only_unit_axis_broadcast_above_elementwise(%x: !tile.tile<8xf32>, %n: index) -> (!tile.tile<1x8xf32>, !t) {
  %c1 = arith.constant 1 : index
  %exp = tile.elementwise exp %x : (!tile.tile<8xf32>) -> !tile.tile<8xf32>
  %row = tile.broadcast %exp axes [-1, 0] extents[%c1, %n] : !tile.tile<8xf32> -> !tile.tile<1x8xf32>
  %log = tile.elementwise log %x : (!tile.tile<8xf32>) -> !tile.tile<8xf32>
  %rows = tile.broadcast %log axes [-1, 0] extents[%n, %n] : !tile.tile<8xf32> -> !t
  return %row, %rows : !tile.tile<1x8xf32>, !t
}

// CHECK-LABEL: @folds_only_uninformative_upper_bounds
// CHECK: %[[BOUNDED:.*]] = tile.assume_upper_bound %arg0, %c8
// CHECK-NEXT: return %c8, %arg0, %[[BOUNDED]]
func.func @folds_only_uninformative_upper_bounds(%n: index) -> (index, index, index) {
  %c8 = arith.constant 8 : index
  %constant = tile.assume_upper_bound %c8, %n
  %trivial = tile.assume_upper_bound %n, %n
  %bounded = tile.assume_upper_bound %n, %c8
  return %constant, %trivial, %bounded : index, index, index
}
