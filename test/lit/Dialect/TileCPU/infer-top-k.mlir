// RUN: tile-opt %s --tile-infer-top-k | FileCheck %s

!keys = !tile.tile<?xi32>
!order = !tile.tile<?xi64>

// CHECK-LABEL: @infers_the_range_of_the_only_load
// CHECK: %[[START:.*]] = arith.minsi
// CHECK: arith.maxsi
// CHECK: tile.argsort %{{.*}} axis 0 used_range %[[START]],
func.func @infers_the_range_of_the_only_load(%keys: !keys, %k: index) -> !order {
  %order = tile.argsort %keys axis 0 : !keys -> !order
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %top = tile.load %order[%c0] dims [0] strides[%c1] extents[%k] : !order -> !order
  return %top : !order
}

// CHECK-LABEL: @infers_a_single_rank_through_an_elementwise_op
// CHECK: tile.argsort %{{.*}} axis 0 used_range %arg1,
func.func @infers_a_single_rank_through_an_elementwise_op(%keys: !keys, %rank: index) -> i64 {
  %order = tile.argsort %keys axis 0 : !keys -> !order
  %negated = tile.elementwise neg %order : (!order) -> !order
  %element = tile.load %negated[%rank] dims [] strides[] extents[] : !order -> i64
  return %element : i64
}

// CHECK-LABEL: @keeps_a_sort_with_a_second_use
// CHECK-NOT: used_range
func.func @keeps_a_sort_with_a_second_use(%keys: !keys, %k: index) -> (!order, !order) {
  %order = tile.argsort %keys axis 0 : !keys -> !order
  %top = tile.load %order[%k] dims [0] strides[%k] extents[%k] : !order -> !order
  return %top, %order : !order, !order
}
