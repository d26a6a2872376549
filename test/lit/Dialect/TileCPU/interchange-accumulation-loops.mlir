// RUN: tile-opt %s --tile-interchange-accumulation-loops | FileCheck %s

!row = memref<?xf32, strided<[1], offset: ?>>
!matrix = memref<?x?xf32, strided<[?, 1]>>
#identity = affine_map<(i) -> (i)>
#accumulate = {indexing_maps = [#identity, #identity, #identity], iterator_types = ["parallel"]}
#update = {indexing_maps = [#identity, #identity], iterator_types = ["parallel"]}
#avx2 = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2", "fma"]>

module attributes {tile.target = #avx2} {
  // CHECK-LABEL: @keeps_the_accumulator_in_registers
  // CHECK: %[[INIT:.*]] = vector.load {{.*}} vector<64xf32>
  // CHECK: iter_args(%{{.*}} = %[[INIT]]) -> (vector<64xf32>)
  // CHECK: tile.check_cancelled
  // CHECK-NOT: vector.store
  // CHECK: arith.addf {{.*}} : vector<64xf32>
  // CHECK-NEXT: scf.yield
  // CHECK: vector.store {{.*}} vector<64xf32>
  // CHECK-NOT: linalg.generic
  func.func @keeps_the_accumulator_in_registers(%x: !matrix, %y: !row, %n: index, %taps: index) {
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

  // CHECK-LABEL: @keeps_a_loop_that_reads_other_accumulator_elements
  // CHECK-NOT: vector<
  // CHECK: linalg.generic
  func.func @keeps_a_loop_that_reads_other_accumulator_elements(%x: !matrix, %y: !row, %n: index, %taps: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %accumulator = memref.subview %y[%c0] [%n] [1] : !row to !row
    scf.for %tap = %c0 to %taps step %c1 {
      %input = memref.subview %y[%c1] [%n] [1] : !row to !row
      linalg.generic #accumulate ins(%accumulator, %input : !row, !row) outs(%accumulator : !row) {
      ^bb0(%partial: f32, %element: f32, %unused: f32):
        %sum = arith.addf %partial, %element : f32
        linalg.yield %sum : f32
      }
    }
    return
  }

  // CHECK-LABEL: @keeps_a_loop_with_a_padded_gather
  // CHECK-NOT: vector<
  // CHECK: linalg.generic
  func.func @keeps_a_loop_with_a_padded_gather(%x: !row, %y: !row, %n: index, %taps: index) {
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
}
