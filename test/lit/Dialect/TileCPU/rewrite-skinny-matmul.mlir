// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-rewrite-skinny-matmul | FileCheck %s

!m = memref<?x?xf32, strided<[?, 1]>>
!row = !tile.tile<1x32xf32>
!column = !tile.tile<32x1xf32>
!matrix = !tile.tile<32x32xf32>

// CHECK-LABEL: @axpy_reduction_reduces_the_outer_axis
// CHECK: tile.elementwise mul {{.*}} -> !tile.tile<32x32xf32>
// CHECK-NEXT: tile.reduce add %{{.*}} axes [0]
// CHECK-NEXT: tile.broadcast %{{.*}} axes [-1, 0]
// CHECK-NOT: tile.matmul
func.func @axpy_reduction_reduces_the_outer_axis(%x: !m, %n: index) -> !row {
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !row
  %b = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !matrix
  %c = tile.matmul %a, %b algorithm axpy_reduction : (!row, !matrix) -> !row
  return %c : !row
}

// CHECK-LABEL: @dot_reduction_reduces_the_inner_axis
// CHECK: tile.elementwise mul {{.*}} -> !tile.tile<32x32xf32>
// CHECK-NEXT: tile.reduce add %{{.*}} axes [1]
// CHECK-NEXT: tile.broadcast %{{.*}} axes [0, -1]
// CHECK-NOT: tile.matmul
func.func @dot_reduction_reduces_the_inner_axis(%x: !m, %n: index) -> !column {
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !matrix
  %b = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !column
  %c = tile.matmul %a, %b algorithm dot_reduction : (!matrix, !column) -> !column
  return %c : !column
}

// CHECK-LABEL: @single_dot_product_reduces_to_a_scalar
// CHECK: %[[SUM:.*]] = tile.reduce add %{{.*}} axes [0] : !tile.tile<32xf32> -> f32
// CHECK-NEXT: tile.splat %[[SUM]]
func.func @single_dot_product_reduces_to_a_scalar(%x: !m, %n: index) -> !tile.tile<1x1xf32> {
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !row
  %b = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !column
  %c = tile.matmul %a, %b algorithm dot_reduction : (!row, !column) -> !tile.tile<1x1xf32>
  return %c : !tile.tile<1x1xf32>
}

// CHECK-LABEL: @transposed_microkernel_swaps_the_operands
// CHECK: %[[C:.*]] = tile.matmul {{.*}} algorithm microkernel : (!tile.tile<32x32xf32>, !tile.tile<32x8xf32>) -> !tile.tile<32x8xf32>
// CHECK-NEXT: tile.broadcast %[[C]] axes [1, 0]
func.func @transposed_microkernel_swaps_the_operands(%x: !m, %n: index) -> !tile.tile<8x32xf32> {
  %a = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !tile.tile<8x32xf32>
  %b = tile.load %x[%n, %n] dims [0, 1] strides[%n, %n] extents[%n, %n] : !m -> !matrix
  %c = tile.matmul %a, %b algorithm transposed_microkernel : (!tile.tile<8x32xf32>, !matrix) -> !tile.tile<8x32xf32>
  return %c : !tile.tile<8x32xf32>
}

// The pass does not look at the shapes.
// CHECK-LABEL: @keeps_a_skinny_microkernel_matmul
// CHECK-NOT: tile.reduce
// CHECK: tile.matmul {{.*}} algorithm microkernel
func.func @keeps_a_skinny_microkernel_matmul(%a: !row, %b: !matrix) -> !row {
  %c = tile.matmul %a, %b algorithm microkernel : (!row, !matrix) -> !row
  return %c : !row
}

// -----

!f = !tile.tile<32x32xf32>
!i = !tile.tile<32x32xi8>

// CHECK-LABEL: @fuses_a_transposed_rhs_conversion
// CHECK: %[[B:.*]] = tile.broadcast %arg1 axes [1, 0]
// CHECK-NEXT: tile.matmul %arg0, %[[B]] {unsigned_rhs} : (!tile.tile<32x32xf32>, !tile.tile<32x32xi8>)
func.func @fuses_a_transposed_rhs_conversion(%a: !f, %quantized: !i, %n: index) -> !f {
  %converted = tile.elementwise convert unsigned %quantized : (!i) -> !f
  %b = tile.broadcast %converted axes [1, 0] extents[%n, %n] : !f -> !f
  %c = tile.matmul %a, %b {fuse_rhs_conversion} : (!f, !f) -> !f
  return %c : !f
}

// CHECK-LABEL: @keeps_an_unmarked_rhs_conversion
// CHECK: tile.matmul {{.*}} (!tile.tile<32x32xf32>, !tile.tile<32x32xf32>)
func.func @keeps_an_unmarked_rhs_conversion(%a: !f, %quantized: !i) -> !f {
  %b = tile.elementwise convert %quantized : (!i) -> !f
  %c = tile.matmul %a, %b : (!f, !f) -> !f
  return %c : !f
}

// -----

!t = !tile.tile<8x8xf32>

func.func @rejects_a_missing_rhs_conversion(%a: !t) {
  // expected-error @below {{has fuse_rhs_conversion, but its rhs is not a conversion to 'f32'}}
  %c = tile.matmul %a, %a {fuse_rhs_conversion} : (!t, !t) -> !t
  return
}

// -----

!t = !tile.tile<8x8xf32>

func.func @rejects_a_gpu_algorithm(%a: !t) {
  // expected-error @below {{with algorithm fma cannot be lowered for a CPU}}
  %c = tile.matmul %a, %a algorithm fma : (!t, !t) -> !t
  return
}

// -----

!t = !tile.tile<8x8xf32>

func.func @rejects_a_reduction_with_init(%a: !t) {
  // expected-error @below {{with algorithm dot_reduction cannot have init}}
  %c = tile.matmul %a, %a init %a algorithm dot_reduction : (!t, !t, !t) -> !t
  return
}
