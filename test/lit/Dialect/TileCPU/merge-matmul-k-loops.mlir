// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-merge-matmul-k-loops | FileCheck %s

!m = memref<?x?xf32, strided<[?, 1]>>
!a = !tile.tile<64x4xf32>
!b = !tile.tile<4x64xf32>
!c = !tile.tile<64x64xf32>

// CHECK-LABEL: @concatenates_the_operands_of_a_loop_nest
// CHECK: %[[INIT:.*]] = tile.splat
// CHECK: scf.for {{.*}} -> (index)
// CHECK: scf.for {{.*}} -> (index)
// CHECK-COUNT-2: tile.store
// CHECK-NOT: tile.matmul
// CHECK-COUNT-2: scf.yield
// CHECK: tile.matmul {{.*}} init %[[INIT]] : (!tile.tile<64x?xf32>, !tile.tile<?x64xf32>, !tile.tile<64x64xf32>)
func.func @concatenates_the_operands_of_a_loop_nest(%x: !m, %w: !m, %bias: f32, %n: index, %taps: index) -> !c {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %init = tile.splat %bias extents[%n, %n] : !c
  %result = scf.for %i = %c0 to %taps step %c1 iter_args(%outer = %init) -> !c {
    %partial = scf.for %j = %c0 to %taps step %c1 iter_args(%acc = %outer) -> !c {
      %a = tile.load %x[%i, %j] dims [0, 1] strides[%c1, %c1] extents[%n, %c3] : !m -> !a
      %b = tile.load %w[%i, %j] dims [0, 1] strides[%c1, %c1] extents[%c3, %n] : !m -> !b
      %next = tile.matmul %a, %b init %acc {merge_k_loops} : (!a, !b, !c) -> !c
      scf.yield %next : !c
    }
    scf.yield %partial : !c
  }
  return %result : !c
}

// CHECK-LABEL: @drops_an_initial_accumulator_of_zeros
// CHECK: scf.yield
// CHECK: tile.matmul %{{[0-9]+}}, %{{[0-9]+}} : (!tile.tile<64x?xf32>, !tile.tile<?x64xf32>)
func.func @drops_an_initial_accumulator_of_zeros(%x: !m, %n: index, %taps: index) -> !c {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %zeros = tile.splat %zero extents[%n, %n] : !c
  %result = scf.for %i = %c0 to %taps step %c1 iter_args(%acc = %zeros) -> !c {
    %a = tile.load %x[%i, %c0] dims [0, 1] strides[%c1, %c1] extents[%n, %c3] : !m -> !a
    %b = tile.load %x[%i, %c0] dims [0, 1] strides[%c1, %c1] extents[%c3, %n] : !m -> !b
    %next = tile.matmul %a, %b init %acc {merge_k_loops} : (!a, !b, !c) -> !c
    scf.yield %next : !c
  }
  return %result : !c
}

// CHECK-LABEL: @keeps_an_unmarked_matmul
// CHECK-NEXT: scf.for
// CHECK-NEXT: tile.matmul
// CHECK-NEXT: scf.yield
func.func @keeps_an_unmarked_matmul(%a: !a, %b: !b, %init: !c, %n: index) -> !c {
  %result = scf.for %i = %n to %n step %n iter_args(%acc = %init) -> !c {
    %next = tile.matmul %a, %b init %acc : (!a, !b, !c) -> !c
    scf.yield %next : !c
  }
  return %result : !c
}

// -----

!t = !tile.tile<4x4xf32>

func.func @rejects_a_data_dependent_trip_count(%a: !t, %counts: memref<?xindex>, %n: index) -> !t {
  %count = memref.load %counts[%n] : memref<?xindex>
  %result = scf.for %i = %n to %count step %n iter_args(%acc = %a) -> !t {
    // expected-error @below {{cannot be merged along K: expected a parent loop that has call-invariant bounds}}
    %next = tile.matmul %a, %a init %acc {merge_k_loops} : (!t, !t, !t) -> !t
    scf.yield %next : !t
  }
  return %result : !t
}

// -----

!t = !tile.tile<4x4xf32>

func.func @rejects_another_use_of_the_accumulator(%a: !t, %n: index) -> !t {
  %result = scf.for %i = %n to %n step %n iter_args(%acc = %a) -> !t {
    // expected-error @below {{carries only the accumulator}}
    %next = tile.matmul %acc, %a init %acc {merge_k_loops} : (!t, !t, !t) -> !t
    scf.yield %next : !t
  }
  return %result : !t
}
