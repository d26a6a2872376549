// RUN: tile-opt --split-input-file --verify-diagnostics --tile-lower-to-nvvm %s | FileCheck %s

#schedule = #tile_gpu.schedule<warps = 2, stages = 3, shared_memory_limit = 166912>
#target = #tile.target<arch = nvptx64, os = cuda, cpu = "sm_80", features = ["ptx70"]>

// CHECK: tile_gpu.manifest = {{.*}}threadCount\22:64
module attributes {tile.target = #target} {
  // An entry point has the kernel's slots, the implicit arguments and then the status buffer.
  // CHECK-LABEL: llvm.func @tile_lowers_intrinsics
  // CHECK-SAME: (%arg0: i64, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: i64, %arg4: !llvm.ptr)
  // CHECK-SAME: attributes {nvvm.kernel, nvvm.maxntid = array<i32: 64>}
  // CHECK: nvvm.read.ptx.sreg.tid.x
  // CHECK: nvvm.barrier0
  // CHECK-NOT: gpu.
  // CHECK-NOT: %arg4
  func.func @lowers_intrinsics(%n: index {tile.slots = #tile.slots<value = 0>},
                               %workspace: memref<?xi8>, %scratch: memref<?xi8>, %first_id: index)
      attributes {tile_gpu.schedule = #schedule} {
    %thread_id = gpu.thread_id x
    gpu.barrier
    return
  }

  // CHECK-LABEL: llvm.func @tile_records_the_first_error
  // CHECK-SAME: nvvm.minctasm = 1
  // CHECK: llvm.cmpxchg %arg3
  // CHECK-COUNT-2: llvm.store
  func.func @records_the_first_error(%workspace: memref<?xi8>, %scratch: memref<?xi8>,
                                     %first_id: index)
      attributes {tile_gpu.schedule = #schedule, tile_gpu.needs_registers} {
    %value = arith.constant 7 : i64
    %check_id = arith.constant 3 : i32
    tile_gpu.record_error %value check_id %check_id
    return
  }
}

// -----

#target = #tile.target<arch = nvptx64, os = cuda, cpu = "sm_80", features = ["ptx70"]>

module attributes {tile.target = #target} {
  // expected-error @below {{requires the attribute 'tile_gpu.schedule'}}
  func.func @missing_schedule(%workspace: memref<?xi8>, %scratch: memref<?xi8>, %first_id: index) {
    return
  }
}

// -----

// expected-error @below {{must have a GPU target in 'tile.target'}}
module {}
