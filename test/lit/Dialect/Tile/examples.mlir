// Checks that every example in the ODS parses and verifies, and that its printed form does too.

// RUN: sed -n -e '/```mlir/,/```$/{s|```mlir|// -----|;s|```||;p}' \
// RUN:     %S/../../../../tablegen/Tile/*Ops.td %S/../../../../tablegen/Tile/Base.td \
// RUN:     %S/../../../../tablegen/Tile/Attributes.td %S/../../../../tablegen/Tile?PU/Tile?PU.td \
// RUN:   | tile-opt --split-input-file | tile-opt --split-input-file | FileCheck %s

// CHECK-DAG: tile.elementwise mul %
// CHECK-DAG: padding_mode constant :
// CHECK-DAG: combiner add check_id 0 :
// CHECK-DAG: !tile.tile<16x16xf16, shared>
// CHECK-DAG: #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2"]>
// CHECK-DAG: #tile_cpu.schedule<vector_width = 8, cache_policy = prefetch>
// CHECK-DAG: tile_gpu.write_status
