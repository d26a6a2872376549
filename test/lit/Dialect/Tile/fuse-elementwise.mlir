// RUN: tile-opt %s --tile-fuse-elementwise | FileCheck %s
// RUN: tile-opt %s --tile-fuse-elementwise --remarks-filter=tile 2>&1 >/dev/null | FileCheck %s --check-prefix=REMARK

!t = !tile.tile<8xf32>

// CHECK-LABEL: @fuses_chain_into_reduction
// CHECK-NEXT: tile.map fused(%arg0, %arg1)
// CHECK: tile.elementwise sub
// CHECK-NEXT: tile.elementwise exp
// CHECK: tile.reduce
func.func @fuses_chain_into_reduction(%x: !t, %y: !t) -> f32 {
  %d = tile.elementwise sub %x, %y : (!t, !t) -> !t
  %e = tile.elementwise exp %d : (!t) -> !t
  %s = tile.reduce add %e axes [0] : !t -> f32
  return %s : f32
}

// CHECK-LABEL: @recomputes_only_cheap_ops
// CHECK-COUNT-2: tile.elementwise neg
// CHECK: tile.elementwise exp
// CHECK-NOT: tile.elementwise exp
func.func @recomputes_only_cheap_ops(%x: !t) -> (f32, f32, f32) {
  %n = tile.elementwise neg %x : (!t) -> !t
  %min = tile.reduce minimum %n axes [0] : !t -> f32
  %e = tile.elementwise exp %n : (!t) -> !t
  %sum = tile.reduce add %e axes [0] : !t -> f32
  %max = tile.reduce maximum %e axes [0] : !t -> f32
  return %min, %sum, %max : f32, f32, f32
}

// CHECK-LABEL: @keeps_gather_before_scatter_to_same_tensor
// CHECK: tile.gather
// CHECK: tile.map
// CHECK: tile.scatter
func.func @keeps_gather_before_scatter_to_same_tensor(%x: memref<?xf32>, %i: !tile.tile<8xi64>, %j: !tile.tile<8xi64>) {
  %g = tile.gather %x[%i] : (memref<?xf32>, !tile.tile<8xi64>) -> !t
  tile.scatter %g, %x[%j] : !t, memref<?xf32>, !tile.tile<8xi64>
  return
}

// REMARK: [Missed] FusionDisabled
// CHECK-LABEL: @does_not_fuse_if_schedule_disables_it
// CHECK-COUNT-2: tile.map(
func.func @does_not_fuse_if_schedule_disables_it(%x: !t) -> !t attributes {tile.schedule = #tile.schedule<fuse = false>} {
  %n = tile.elementwise neg %x : (!t) -> !t
  %e = tile.elementwise exp %n : (!t) -> !t
  return %e : !t
}
