// RUN: tile-opt %s --tile-lower-arithmetic | FileCheck %s

// CHECK-LABEL: @selects_instruction_by_type_and_signedness
// CHECK-NEXT: arith.maximumf
// CHECK-NEXT: arith.maxsi
// CHECK-NEXT: arith.maxui
func.func @selects_instruction_by_type_and_signedness(%x: f32, %y: f32, %i: i32, %j: i32) -> (f32, i32, i32) {
  %float = tile.elementwise maximum %x, %y : (f32, f32) -> f32
  %signed = tile.elementwise maximum %i, %j : (i32, i32) -> i32
  %unsigned = tile.elementwise maximum unsigned %i, %j : (i32, i32) -> i32
  return %float, %signed, %unsigned : f32, i32, i32
}

// CHECK-LABEL: @guards_shift_against_oversized_count
// CHECK-DAG: %[[IN_RANGE:.*]] = arith.cmpi ult, %arg1, %c32_i32
// CHECK-DAG: %[[SHIFTED:.*]] = arith.shli %arg0, %arg1
// CHECK: arith.select %[[IN_RANGE]], %[[SHIFTED]], %c0_i32
func.func @guards_shift_against_oversized_count(%x: i32, %count: i32) -> i32 {
  %shifted = tile.elementwise shl %x, %count : (i32, i32) -> i32
  return %shifted : i32
}

// CHECK-LABEL: @guards_division_against_trapping_divisors
// CHECK: %[[DIVISOR:.*]] = arith.select %{{.*}}, %c1_i64{{.*}}, %arg1
// CHECK-NEXT: arith.divsi %arg0, %[[DIVISOR]]
func.func @guards_division_against_trapping_divisors(%x: i64, %y: i64) -> i64 {
  %quotient = tile.elementwise floor_div %x, %y : (i64, i64) -> i64
  return %quotient : i64
}

// CHECK-LABEL: @divides_by_power_of_two_with_shift
// CHECK: %[[QUOTIENT:.*]] = arith.shrsi %arg0, %c3_i64
// CHECK: return %[[QUOTIENT]]
func.func @divides_by_power_of_two_with_shift(%x: i64) -> i64 {
  %c8 = arith.constant 8 : i64
  %quotient = tile.elementwise floor_div %x, %c8 : (i64, i64) -> i64
  return %quotient : i64
}

// CHECK-LABEL: @saturates_float_to_integer_conversion
// CHECK: arith.fptosi
// CHECK: arith.select %{{.*}}, %c2147483647_i32
func.func @saturates_float_to_integer_conversion(%x: f32) -> i32 {
  %integer = tile.elementwise convert %x : (f32) -> i32
  return %integer : i32
}

// CHECK-LABEL: @keeps_transcendental_functions_and_ops_on_tiles
// CHECK-NEXT: tile.elementwise exp
// CHECK-NEXT: tile.elementwise mod
// CHECK-NEXT: tile.elementwise neg
func.func @keeps_transcendental_functions_and_ops_on_tiles(%x: f32, %tile: !tile.tile<8xf32>) -> (f32, !tile.tile<8xf32>) {
  %exp = tile.elementwise exp %x : (f32) -> f32
  %remainder = tile.elementwise mod %exp, %x : (f32, f32) -> f32
  %negated = tile.elementwise neg %tile : (!tile.tile<8xf32>) -> !tile.tile<8xf32>
  return %remainder, %negated : f32, !tile.tile<8xf32>
}
