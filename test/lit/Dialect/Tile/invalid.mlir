// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a tile of rank 0 must be written as its element type}}
func.func private @tile_of_rank_zero(!tile.tile<f32>)

// -----

// expected-error @below {{expected a signless integer or float element type, but got 'ui8'}}
func.func private @tile_of_unsigned_integers(!tile.tile<4xui8>)

// -----

func.func @matmul_with_mismatched_k(%a: !tile.tile<8x4xf32>) {
  // expected-error @below {{cannot multiply}}
  %p = tile.matmul %a, %a : (!tile.tile<8x4xf32>, !tile.tile<8x4xf32>) -> !tile.tile<8x4xf32>
  return
}

// -----

func.func @matmul_with_named_epilogue_but_no_region(%a: !tile.tile<4x4xf32>) {
  // expected-error @below {{expected both 'fused_epilogue' and an epilogue region, or neither}}
  %p = tile.matmul %a, %a {fused_epilogue = "relu"} : (!tile.tile<4x4xf32>, !tile.tile<4x4xf32>) -> !tile.tile<4x4xf32>
  return
}

// -----

func.func @elementwise_with_implicit_broadcast(%a: !tile.tile<8xf32>, %b: !tile.tile<1xf32>) {
  // expected-error @below {{expected '!tile.tile<8xf32>', but got '!tile.tile<1xf32>'}}
  %s = tile.elementwise add %a, %b : (!tile.tile<8xf32>, !tile.tile<1xf32>) -> !tile.tile<8xf32>
  return
}

// -----

func.func @unary_function_with_two_operands(%x: f32) {
  // expected-error @below {{expected the operand count 1 for 'bitcast', but got 2}}
  %y = tile.elementwise bitcast %x, %x : (f32, f32) -> i32
  return
}

// -----

func.func @binary_function_with_one_operand(%x: f32) {
  // expected-error @below {{expected the operand count 2 for 'add', but got 1}}
  %y = tile.elementwise add %x : (f32) -> f32
  return
}

// -----

func.func @ternary_function_with_two_operands(%x: f32) {
  // expected-error @below {{expected the operand count 3 for 'fma', but got 2}}
  %y = tile.elementwise fma %x, %x : (f32, f32) -> f32
  return
}

// -----

func.func @unknown_elementwise_function(%x: f32) {
  // expected-error @below {{expected one of}}
  // expected-error @below {{failed to parse ElementwiseKindAttr}}
  %y = tile.elementwise softplus %x : (f32) -> f32
  return
}

// -----

func.func @broadcast_that_drops_a_long_axis(%a: !tile.tile<8x4xf32>, %n: index) {
  // expected-error @below {{drops axis 1, whose length is not 1}}
  %b = tile.broadcast %a axes [0] extents[%n] : !tile.tile<8x4xf32> -> !tile.tile<8xf32>
  return
}

// -----

func.func @load_that_converts(%x: memref<?xf16>, %n: index) {
  // expected-error @below {{to have the same element type}}
  %a = tile.load %x[%n] dims [0] strides[%n] extents[%n] : memref<?xf16> -> !tile.tile<8xf32>
  return
}

// -----

func.func @store_with_missing_offset(%a: f32, %x: memref<?x?xf32>, %n: index) {
  // expected-error @below {{expected one offset for each dimension}}
  tile.store %a, %x[%n] dims [] strides[] extents[] : f32, memref<?x?xf32>
  return
}

// -----

func.func @masked_gather_without_pad(%x: memref<?xf32>, %i: i64, %mask: i1) {
  // expected-error @below {{requires 'pad' with a mask or with constant padding}}
  %a = tile.gather %x[%i] mask %mask : (memref<?xf32>, i64, i1) -> f32
  return
}

// -----

func.func @constant_padding_without_pad(%x: memref<?xf32>, %i: i64) {
  // expected-error @below {{requires 'pad' with a mask or with constant padding}}
  %a = tile.gather %x[%i] padding_mode constant : (memref<?xf32>, i64) -> f32
  return
}

// -----

func.func @hoist_padding_without_padding_mode(%x: memref<?xf32>, %i: i64) {
  // expected-error @below {{requires 'padding_mode' with 'hoist_padding'}}
  %a = tile.gather %x[%i] {hoist_padding} : (memref<?xf32>, i64) -> f32
  return
}

// -----

func.func @copy_within_one_memory_space(%a: !tile.tile<8xf32, shared>) {
  // expected-error @below {{must change the memory space}}
  %b = tile.copy %a : !tile.tile<8xf32, shared> -> !tile.tile<8xf32, shared>
  return
}

// -----

func.func @reduce_along_missing_axis(%a: !tile.tile<8xf32>) {
  // expected-error @below {{expected increasing axes of '!tile.tile<8xf32>', but got 1}}
  %s = tile.reduce add %a axes [1] : !tile.tile<8xf32> -> f32
  return
}

// -----

func.func @scan_with_unsupported_combiner(%a: !tile.tile<8xf32>) {
  // expected-error @below {{expected the combiner 'add' or 'mul', but got 'maximum'}}
  %s = tile.scan maximum %a axis 0 : !tile.tile<8xf32> -> !tile.tile<8xf32>
  return
}

// -----

func.func @argsort_with_incomplete_used_range(%keys: !tile.tile<8xi32>, %start: index) {
  // expected-error @below {{expected a start and an end in 'used_range'}}
  %i = tile.argsort %keys axis 0 used_range %start : !tile.tile<8xi32> -> !tile.tile<8xi64>
  return
}

// -----

func.func @extent_above_static_bound(%x: f32) {
  %c9 = arith.constant 9 : index
  // expected-error @below {{extent 9 is out of range for '!tile.tile<8xf32>'}}
  %a = tile.splat %x extents[%c9] : !tile.tile<8xf32>
  return
}

// -----

func.func @violated_upper_bound() {
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  // expected-error @below {{value 9 exceeds its bound 8}}
  %n = tile.assume_upper_bound %c9, %c8
  return
}

// -----

func.func @fused_map_without_consumer(%x: !tile.tile<8xf32>) {
  // expected-error @below {{is fused, so the next op must be its only user}}
  %y = tile.map fused(%x) {
  ^bb0(%element: f32):
    tile.yield %element : f32
  } : (!tile.tile<8xf32>) -> !tile.tile<8xf32>
  return
}
