// RUN: tile-opt %s --split-input-file --tile-expand-math | FileCheck %s

#avx2 = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2", "fma"]>

module attributes {tile.target = #avx2} {
  // CHECK-LABEL: @expands_exp_to_a_polynomial
  // CHECK-COUNT-8: vector.fma
  // CHECK-NOT: tile.elementwise
  func.func @expands_exp_to_a_polynomial(%x: vector<8xf32>) -> vector<8xf32> {
    %y = tile.elementwise exp %x : (vector<8xf32>) -> vector<8xf32>
    return %y : vector<8xf32>
  }

  // CHECK-LABEL: @rounds_to_bf16_with_integer_arithmetic
  // CHECK-NOT: arith.truncf
  // CHECK: arith.bitcast {{.*}} : vector<8xi16> to vector<8xbf16>
  func.func @rounds_to_bf16_with_integer_arithmetic(%x: vector<8xf32>) -> vector<8xbf16> {
    %y = arith.truncf %x : vector<8xf32> to vector<8xbf16>
    return %y : vector<8xbf16>
  }

  // CHECK-LABEL: @tests_only_the_second_operand_of_maximum_for_nan
  // CHECK-NOT: arith.cmpf une, %arg0
  // CHECK: arith.cmpf une, %arg1, %arg1
  // CHECK-NOT: arith.maximumf
  func.func @tests_only_the_second_operand_of_maximum_for_nan(%x: f32, %y: f32) -> f32 {
    %maximum = arith.maximumf %x, %y : f32
    return %maximum : f32
  }

  // CHECK-LABEL: @keeps_a_conversion_that_has_an_instruction
  // CHECK-NEXT: arith.extf
  // CHECK-NEXT: return
  func.func @keeps_a_conversion_that_has_an_instruction(%x: vector<8xf16>) -> vector<8xf32> {
    %y = arith.extf %x : vector<8xf16> to vector<8xf32>
    return %y : vector<8xf32>
  }
}

// -----

#avx512 = #tile.target<arch = x86_64, os = linux, cpu = "skylake-avx512", features = ["avx2", "fma", "avx512f", "avx512bw", "avx512vl", "avx512dq"]>

module attributes {tile.target = #avx512} {
  // CHECK-LABEL: @converts_a_nibble_with_a_table_lookup
  // CHECK: llvm.call_intrinsic "llvm.x86.avx512.permvar.sf.512"(%{{.*}}, %arg0)
  func.func @converts_a_nibble_with_a_table_lookup(%x: vector<16xi32>) -> vector<16xf32> {
    %mask = arith.constant dense<15> : vector<16xi32>
    %bits = arith.andi %x, %mask : vector<16xi32>
    %y = arith.sitofp %bits : vector<16xi32> to vector<16xf32>
    return %y : vector<16xf32>
  }

  // CHECK-LABEL: @keeps_the_conversion_of_five_bits
  // CHECK-NOT: llvm.call_intrinsic
  // CHECK: arith.sitofp
  func.func @keeps_the_conversion_of_five_bits(%x: vector<16xi32>) -> vector<16xf32> {
    %mask = arith.constant dense<31> : vector<16xi32>
    %bits = arith.andi %x, %mask : vector<16xi32>
    %y = arith.sitofp %bits : vector<16xi32> to vector<16xf32>
    return %y : vector<16xf32>
  }
}
