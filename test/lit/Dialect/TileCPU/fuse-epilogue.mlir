// RUN: tile-opt %s --tile-fuse-epilogue | FileCheck %s

!t = !tile.tile<8x8xf32>
!half = !tile.tile<8x8xf16>
!m = memref<?x?xf32>

// CHECK-LABEL: @fuses_a_map_of_the_result
// CHECK-NEXT: tile.matmul %arg0, %arg1 epilogue_inputs(%arg2) epilogue
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: f32, %[[BIAS:.*]]: f32):
// CHECK-NEXT: tile.elementwise add %[[BIAS]], %[[SUM]]
// CHECK: fused_epilogue = "add, relu"
// CHECK-NEXT: return
func.func @fuses_a_map_of_the_result(%a: !t, %b: !t, %bias: !t) -> !t {
  %c = tile.matmul %a, %b : (!t, !t) -> !t
  %result = tile.map(%bias, %c) {
  ^bb0(%addend: f32, %sum: f32):
    %biased = tile.elementwise add %addend, %sum : (f32, f32) -> f32
    %relu = tile.elementwise relu %biased : (f32) -> f32
    tile.yield %relu : f32
  } : (!t, !t) -> !t
  return %result : !t
}

// CHECK-LABEL: @keeps_the_map_of_a_result_with_two_uses
// CHECK-NEXT: tile.matmul %arg0, %arg1 :
// CHECK-NEXT: tile.map
func.func @keeps_the_map_of_a_result_with_two_uses(%a: !t, %b: !t) -> (!t, !t) {
  %c = tile.matmul %a, %b : (!t, !t) -> !t
  %result = tile.map(%c) {
  ^bb0(%sum: f32):
    %relu = tile.elementwise relu %sum : (f32) -> f32
    tile.yield %relu : f32
  } : (!t) -> !t
  return %result, %c : !t, !t
}

// CHECK-LABEL: @keeps_the_map_if_fusion_is_off
// CHECK-NEXT: tile.matmul %arg0, %arg1 :
// CHECK-NEXT: tile.map
func.func @keeps_the_map_if_fusion_is_off(%a: !t, %b: !t) -> !t
    attributes {tile.schedule = #tile.schedule<fuse = false>} {
  %c = tile.matmul %a, %b : (!t, !t) -> !t
  %result = tile.map(%c) {
  ^bb0(%sum: f32):
    %relu = tile.elementwise relu %sum : (f32) -> f32
    tile.yield %relu : f32
  } : (!t) -> !t
  return %result : !t
}

// CHECK-LABEL: @splits_off_a_final_conversion
// CHECK: fused_epilogue = "relu"
// CHECK-NEXT: tile.map
// CHECK: tile.elementwise convert
func.func @splits_off_a_final_conversion(%a: !t, %b: !t) -> !half {
  %c = tile.matmul %a, %b : (!t, !t) -> !t
  %result = tile.map(%c) {
  ^bb0(%sum: f32):
    %relu = tile.elementwise relu %sum : (f32) -> f32
    %narrow = tile.elementwise convert %relu : (f32) -> f16
    tile.yield %narrow : f16
  } : (!t) -> !half
  return %result : !half
}

// The loop is made to run at least once, so that the zeroing and the epilogue run even if K is 0.
// CHECK-LABEL: @fuses_across_a_loop_over_k
// CHECK: %[[EMPTY:.*]] = tile.empty
// CHECK: arith.maxsi
// CHECK: scf.for {{.*}} = %[[EMPTY]])
// CHECK: tile.matmul {{.*}} first %{{.*}} last %{{.*}} epilogue
// CHECK-NOT: tile.map
func.func @fuses_across_a_loop_over_k(%x: !m, %n: index, %k: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %zeros = tile.splat %zero extents[%n, %n] : !t
  %c = scf.for %i = %c0 to %k step %n iter_args(%acc = %zeros) -> !t {
    %remaining = arith.subi %k, %i : index
    %extent = arith.minsi %n, %remaining : index
    %a = tile.load %x[%c0, %i] dims [0, 1] strides[%c1, %c1] extents[%n, %extent] : !m -> !t
    %b = tile.load %x[%i, %c0] dims [0, 1] strides[%c1, %c1] extents[%extent, %n] : !m -> !t
    %next = tile.matmul %a, %b init %acc : (!t, !t, !t) -> !t
    scf.yield %next : !t
  }
  %result = tile.map(%c) {
  ^bb0(%sum: f32):
    %relu = tile.elementwise relu %sum : (f32) -> f32
    tile.yield %relu : f32
  } : (!t) -> !t
  return %result : !t
}

// This loop may be empty, and an additional iteration would read memory out of bounds.
// CHECK-LABEL: @keeps_a_loop_that_must_not_run_when_empty
// CHECK-NOT: first
// CHECK: scf.yield
// CHECK: tile.map
func.func @keeps_a_loop_that_must_not_run_when_empty(%x: !m, %n: index, %count: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %zeros = tile.splat %zero extents[%n, %n] : !t
  %c = scf.for %i = %c0 to %count step %c1 iter_args(%acc = %zeros) -> !t {
    %a = tile.load %x[%i, %c0] dims [0, 1] strides[%c1, %c1] extents[%n, %n] : !m -> !t
    %next = tile.matmul %a, %a init %acc : (!t, !t, !t) -> !t
    scf.yield %next : !t
  }
  %result = tile.map(%c) {
  ^bb0(%sum: f32):
    %relu = tile.elementwise relu %sum : (f32) -> f32
    tile.yield %relu : f32
  } : (!t) -> !t
  return %result : !t
}
