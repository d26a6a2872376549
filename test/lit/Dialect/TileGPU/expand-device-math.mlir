// RUN: tile-opt --tile-expand-device-math %s | FileCheck %s \
// RUN:   --implicit-check-not tile.elementwise --implicit-check-not math.sin \
// RUN:   --implicit-check-not arith.remf --implicit-check-not ex2

// CHECK-LABEL: func @uses_ex2_for_f32
// CHECK: llvm.call_intrinsic "llvm.nvvm.ex2.approx"
func.func @uses_ex2_for_f32(%x: f32) -> f32 {
  %y = tile.elementwise exp %x : (f32) -> f32
  return %y : f32
}

// CHECK-LABEL: func @uses_a_polynomial_for_f64
// CHECK: math.fma
func.func @uses_a_polynomial_for_f64(%x: f64) -> f64 {
  %y = tile.elementwise exp %x : (f64) -> f64
  return %y : f64
}

// CHECK-LABEL: func @expands_large_angles_and_fmod
// CHECK: arith.mului_extended
// CHECK: scf.while
func.func @expands_large_angles_and_fmod(%x: f32) -> f32 {
  %y = tile.elementwise sin %x : (f32) -> f32
  %z = tile.elementwise mod %x, %y : (f32, f32) -> f32
  return %z : f32
}

// CHECK-LABEL: func @keeps_native_arithmetic
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: arith.divf
// CHECK-NEXT: return
func.func @keeps_native_arithmetic(%x: f32) -> f32 {
  %y = math.sqrt %x : f32
  %z = arith.divf %x, %y : f32
  return %z : f32
}
