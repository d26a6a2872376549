// RUN: tile-opt %s --tile-fuse-generic-ops | FileCheck %s

!row = memref<?xf32, strided<[1], offset: ?>>
#identity = affine_map<(i) -> (i)>
#map = {indexing_maps = [#identity, #identity], iterator_types = ["parallel"]}
#sum = {indexing_maps = [#identity, affine_map<(i) -> ()>], iterator_types = ["reduction"]}

// CHECK-LABEL: @fuses_a_producer_into_a_reduction
// CHECK: linalg.fill
// CHECK: linalg.generic {{.*}} iterator_types = ["reduction"]
// CHECK: %[[NEGATED:.*]] = arith.negf
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %{{.*}}, %[[NEGATED]]
// CHECK-NEXT: linalg.yield %[[NEGATED]], %[[SUM]]
// CHECK-NOT: linalg.generic
func.func @fuses_a_producer_into_a_reduction(%x: !row, %y: !row, %total: memref<f32>, %zero: f32,
                                             %i: index, %n: index) {
  %input = memref.subview %x[%i] [%n] [1] : !row to !row
  %output = memref.subview %y[%i] [%n] [1] : !row to !row
  linalg.generic #map ins(%input : !row) outs(%output : !row) {
  ^bb0(%element: f32, %unused: f32):
    %negated = arith.negf %element : f32
    linalg.yield %negated : f32
  }
  linalg.fill ins(%zero : f32) outs(%total : memref<f32>)
  linalg.generic #sum ins(%output : !row) outs(%total : memref<f32>) {
  ^bb0(%element: f32, %accumulator: f32):
    %sum = arith.addf %accumulator, %element : f32
    linalg.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @does_not_fuse_a_shifted_read_of_the_output
// CHECK-COUNT-2: linalg.generic
func.func @does_not_fuse_a_shifted_read_of_the_output(
    %x: !row, %y: !row, %z: !row, %i: index, %j: index, %n: index, %m: index) {
  %a = memref.subview %x[%i] [%n] [1] : !row to !row
  %b = memref.subview %y[%i] [%n] [1] : !row to !row
  %c = memref.subview %y[%j] [%n] [1] : !row to !row
  %d = memref.subview %z[%i] [%n] [1] : !row to !row
  linalg.generic #map ins(%a : !row) outs(%b : !row) {
  ^bb0(%element: f32, %unused: f32):
    linalg.yield %element : f32
  }
  linalg.generic #map ins(%c : !row) outs(%d : !row) {
  ^bb0(%element: f32, %unused: f32):
    linalg.yield %element : f32
  }
  return
}

// CHECK-LABEL: @does_not_fuse_different_extents
// CHECK-COUNT-2: linalg.generic
func.func @does_not_fuse_different_extents(
    %x: !row, %y: !row, %z: !row, %i: index, %j: index, %n: index, %m: index) {
  %a = memref.subview %x[%i] [%n] [1] : !row to !row
  %b = memref.subview %y[%i] [%n] [1] : !row to !row
  %c = memref.subview %x[%i] [%m] [1] : !row to !row
  %d = memref.subview %z[%i] [%m] [1] : !row to !row
  linalg.generic #map ins(%a : !row) outs(%b : !row) {
  ^bb0(%element: f32, %unused: f32):
    linalg.yield %element : f32
  }
  linalg.generic #map ins(%c : !row) outs(%d : !row) {
  ^bb0(%element: f32, %unused: f32):
    linalg.yield %element : f32
  }
  return
}
