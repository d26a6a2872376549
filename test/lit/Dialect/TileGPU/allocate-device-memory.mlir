// RUN: tile-opt --split-input-file --verify-diagnostics --tile-allocate-device-memory %s \
// RUN:   | FileCheck %s --implicit-check-not memref.alloc

#shared = #gpu.address_space<workgroup>

// Device kernel 0 reports the scratch bytes of device kernel 1.
// CHECK-LABEL: func @f_0
// CHECK: arith.muli %arg0
// CHECK: tile_gpu.write_status %{{.*}} field 10
func.func @f_0(%n: index, %workspace: memref<?xi8>, %scratch: memref<?xi8>, %first_id: index) {
  return
}

// CHECK-LABEL: func @f_1
// CHECK-SAME: tile_gpu.shared_bytes = 160
// CHECK: %[[SHARED:.*]] = gpu.dynamic_shared_memory
// CHECK: memref.view %[[SHARED]][%c0]
// CHECK: memref.view %[[SHARED]][%c128]
// CHECK: gpu.block_id
// CHECK: memref.view %arg2[%{{.*}}][%arg0]
func.func @f_1(%n: index, %workspace: memref<?xi8>, %scratch: memref<?xi8>, %first_id: index) {
  %a = memref.alloc() {alignment = 128} : memref<5xf32, #shared>
  %b = memref.alloc() {alignment = 128} : memref<16xf16, #shared>
  %c = memref.alloc(%n) : memref<?xf32>
  return
}

// -----

// CHECK-LABEL: func @reserves_nothing_without_buffers
// CHECK-SAME: tile_gpu.shared_bytes = 0
// CHECK-NEXT: return
func.func @reserves_nothing_without_buffers(%workspace: memref<?xi8>, %scratch: memref<?xi8>,
                                            %first_id: index) {
  return
}

// -----

func.func @rejects_a_length_that_varies_between_launches(
    %workspace: memref<?xi8>, %scratch: memref<?xi8>, %first_id: index) {
  // expected-error @below {{requires a length that depends only on the kernel's sizes}}
  %buffer = memref.alloc(%first_id) : memref<?xf32>
  return
}
