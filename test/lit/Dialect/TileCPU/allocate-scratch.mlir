// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-allocate-scratch --cse | FileCheck %s

// CHECK-LABEL: @reuses_only_the_slot_of_a_dead_buffer
// CHECK: %[[SCRATCH:.*]] = tile_cpu.alloc_scratch
// CHECK: memref.view %[[SCRATCH]][%[[OFFSET:.*]]][%arg0] : memref<?xi8> to memref<?xf32>
// CHECK-NOT: memref.view %[[SCRATCH]][%[[OFFSET]]]
// CHECK: to memref<?xi32>
// CHECK: memref.view %[[SCRATCH]][%[[OFFSET]]][%arg0] : memref<?xi8> to memref<?xf64>
// CHECK-NOT: memref.alloc
func.func @reuses_only_the_slot_of_a_dead_buffer(%n: index, %a: f32, %b: i32, %c: f64) {
  %first = memref.alloc(%n) : memref<?xf32>
  %second = memref.alloc(%n) : memref<?xi32>
  memref.store %a, %first[%n] : memref<?xf32>
  memref.store %b, %second[%n] : memref<?xi32>
  %third = memref.alloc(%n) : memref<?xf64>
  memref.store %c, %third[%n] : memref<?xf64>
  return
}

// CHECK-LABEL: @uses_thread_scratch_in_a_parallel_loop
// CHECK: tile_cpu.alloc_scratch %c0 per_thread
// CHECK: scf.forall
// CHECK: %[[SCRATCH:.*]] = tile_cpu.thread_scratch
// CHECK: memref.view %[[SCRATCH]]
func.func @uses_thread_scratch_in_a_parallel_loop(%n: index, %value: f32) {
  scf.forall (%instance) in (%n) {
    %buffer = memref.alloc(%n) : memref<?xf32>
    memref.store %value, %buffer[%instance] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @allocates_nothing_without_buffers
// CHECK-NEXT: return
func.func @allocates_nothing_without_buffers() {
  return
}

// -----

func.func @rejects_a_size_that_depends_on_a_loop(%n: index) {
  scf.for %i = %n to %n step %n {
    // expected-error @below {{depends only on the kernel's arguments}}
    %buffer = memref.alloc(%i) : memref<?xf32>
  }
  return
}
