// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-lower-to-llvm | FileCheck %s

// Each argument is loaded from the slots that its attribute specifies, in whatever order they are.
// The triple, the features and the tuning come from the module's target.

// CHECK-LABEL: module attributes {llvm.target_triple = "aarch64-unknown-linux-gnu"} {
// CHECK: llvm.func @tile_arguments(%[[SLOTS:[^:]*]]: !llvm.ptr, %{{.*}}: !llvm.ptr) -> i32
// CHECK-SAME: target_features = #llvm.target_features<["+neon"]>, tune_cpu = "generic"
// CHECK: %[[SCALAR:.*]] = llvm.getelementptr %[[SLOTS]][3]
// CHECK: llvm.load %[[SCALAR]] : !llvm.ptr -> f32
// CHECK: %[[ADDRESS:.*]] = llvm.getelementptr %[[SLOTS]][1]
// CHECK: llvm.load %[[ADDRESS]] : !llvm.ptr -> !llvm.ptr
// CHECK: llvm.getelementptr %[[SLOTS]][2]
// CHECK: %[[SIZE:.*]] = llvm.load
// CHECK: llvm.insertvalue %[[SIZE]], %{{.*}}[3, 0]
// CHECK: llvm.getelementptr %[[SLOTS]][0]
// CHECK: %[[STRIDE:.*]] = llvm.load
// CHECK: llvm.insertvalue %[[STRIDE]], %{{.*}}[4, 0]
// CHECK-NOT: llvm.call
// CHECK: llvm.return
module attributes {tile.target = #tile.target<arch = aarch64, os = linux, cpu = "generic", features = ["neon"]>} {
  func.func @arguments(
      %value: f32 {tile.slots = #tile.slots<value = 3>},
      %x: memref<?xf32, strided<[?]>> {tile.slots = #tile.slots<value = 1, shape = 2, strides = 0>}) {
    return
  }
}

// -----

// A parallel grid is outlined. It captures %limit in a slot, and has its own copy of the constant.
// A failed check or a cancellation returns from the grid function, and then from the kernel.

// CHECK-LABEL: llvm.func @tile_grid(%{{.*}}: !llvm.ptr, %arg1: !llvm.ptr) -> i32
// CHECK: %[[CAPTURES:.*]] = llvm.alloca
// CHECK: %[[FUNCTION:.*]] = llvm.mlir.addressof @tile_grid.grid0
// CHECK: %[[STATUS:.*]] = llvm.call @tilejit_run_grid(%arg1, %[[FUNCTION]], %[[CAPTURES]],
// CHECK: llvm.icmp "eq" %[[STATUS]]
// CHECK: llvm.cond_br
// CHECK-LABEL: llvm.func internal @tile_grid.grid0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: i64, %arg4: i64) -> i32
// CHECK: %[[OFFSET:.*]] = llvm.mlir.constant(77 : i64)
// CHECK: llvm.getelementptr %arg0
// CHECK: llvm.load volatile %arg1
// CHECK: llvm.add %{{.*}}, %[[OFFSET]]
// CHECK: %[[ID:.*]] = llvm.mlir.constant(3 : i64)
// CHECK: llvm.call @tilejit_record_error(%arg1, %[[ID]],
// CHECK-NOT: scf.
module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2"]>} {
  func.func @grid(%limit: i64 {tile.slots = #tile.slots<value = 0>}, %n: index {tile.slots = #tile.slots<value = 1>}) {
    %offset = arith.constant 77 : i64
    scf.forall (%i) in (%n) {
      tile.check_cancelled
      %instance = arith.index_cast %i : index to i64
      %index = arith.addi %instance, %offset : i64
      %isInBounds = arith.cmpi slt, %index, %limit : i64
      "tile.assert"(%isInBounds, %index) {check_id = 3} : (i1, i64) -> ()
    }
    return
  }
}

// -----

// The kernel returns if its scratch memory cannot be allocated. A grid function receives its
// thread's scratch memory as a parameter.

// CHECK-LABEL: llvm.func @tile_scratch
// CHECK: %[[SHARED:.*]] = llvm.call @tilejit_allocate_scratch(%arg1,
// CHECK: llvm.ptrtoint %[[SHARED]]
// CHECK: llvm.cond_br
// CHECK-LABEL: llvm.func internal @tile_scratch.grid0
// CHECK: llvm.insertvalue %arg2
// CHECK: llvm.call @tilejit_print(%arg1,
module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2"]>} {
  func.func @scratch(%n: index {tile.slots = #tile.slots<value = 0>}) {
    %c0 = arith.constant 0 : index
    %shared = "tile_cpu.alloc_scratch"(%n, %n) : (index, index) -> memref<?xi8>
    scf.forall (%i) in (%n) {
      %private = "tile_cpu.thread_scratch"() : () -> memref<?xi8>
      %byte = memref.load %private[%c0] : memref<?xi8>
      %value = arith.extui %byte : i8 to i64
      "tile.print"(%value) : (i64) -> ()
    }
    return
  }
}

// -----

// A bf16 is moved as an i16.

// CHECK-LABEL: llvm.func @tile_bfloat
// CHECK: llvm.load %{{.*}} : !llvm.ptr -> i16
module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2"]>} {
  func.func @bfloat(%value: bf16 {tile.slots = #tile.slots<value = 0>}) {
    return
  }
}

// -----

// expected-error @below {{argument 1 has no 'tile.slots' attribute}}
func.func @missing_slots(%m: index {tile.slots = #tile.slots<value = 0>}, %n: index) {
  return
}
