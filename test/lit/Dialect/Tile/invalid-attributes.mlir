// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{has the unknown attribute "tile.shedule"}}
func.func private @misspelled_attribute() attributes {tile.shedule = #tile.schedule<fuse = false>}

// -----

// expected-error @below {{duplicate or unknown struct parameter name: fusion}}
func.func private @misspelled_parameter() attributes {tile.schedule = #tile.schedule<fusion = false>}

// -----

// expected-error @below {{has a value of the wrong type for 'tile.schedule'}}
func.func private @untyped_schedule() attributes {tile.schedule = {fuse = false}}

// -----

// expected-error @below {{has the attribute 'tile.unroll', which is valid only on 'scf.for'}}
func.func private @attribute_on_wrong_op() attributes {tile.unroll = 2}

// -----

func.func @unroll_factor_of_zero(%n: index) {
  // expected-error @below {{expected a positive factor for 'tile.unroll'}}
  scf.for %i = %n to %n step %n {
  } {tile.unroll = 0}
  return
}

// -----

// expected-error @below {{expected powers of two in 'tile.divisibility', but got 6}}
func.func private @divisor_not_power_of_two(index) attributes {tile.divisibility = array<i64: 6>}

// -----

// expected-error @below {{has 2 divisors in 'tile.divisibility', but only 1 arguments}}
func.func private @too_many_divisors(index) attributes {tile.divisibility = array<i64: 2, 2>}

// -----

// expected-error @below {{architecture nvptx64 is incompatible with operating system linux}}
module attributes {tile.target = #tile.target<arch = nvptx64, os = linux, cpu = "sm_80", features = []>} {}

// -----

// expected-error @below {{expected a processor name for 'cpu'}}
module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "", features = []>} {}

// -----

// expected-error @below {{expected an array of strings for 'features'}}
module attributes {tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = [2]>} {}

// -----

// expected-error @below {{expected both 'shape' and 'strides', or neither}}
func.func private @shape_slots_without_strides(memref<?xf32> {tile.slots = #tile.slots<value = 0, shape = 1>})

// -----

// expected-error @below {{expected non-negative slot indices}}
func.func private @negative_slot(f32 {tile.slots = #tile.slots<value = -1>})

// -----

// expected-error @below {{argument 0 must have 'shape' and 'strides' slots}}
func.func private @tensor_without_shape_slots(memref<?xf32> {tile.slots = #tile.slots<value = 0>})

// -----

// expected-error @below {{argument 0 cannot have 'shape' and 'strides' slots}}
func.func private @scalar_with_shape_slots(f32 {tile.slots = #tile.slots<value = 0, shape = 1, strides = 2>})

// -----

// expected-error @below {{has the unknown argument attribute "tile.slot"}}
func.func private @misspelled_argument_attribute(f32 {tile.slot = #tile.slots<value = 0>})

// -----

// expected-error @below {{expected 'vector_width' to be a power of two, but got 6}}
func.func private @irregular_vector_width() attributes {tile_cpu.schedule = #tile_cpu.schedule<vector_width = 6>}

// -----

// expected-error @below {{expected 'private_copy_count' to be positive, but got 0}}
func.func private @no_private_copies() attributes {tile_cpu.schedule = #tile_cpu.schedule<private_copy_count = 0>}

// -----

// expected-error @below {{has the attribute 'tile_cpu.epilogue', which is valid only on 'linalg.generic'}}
func.func private @cpu_attribute_on_wrong_op() attributes {tile_cpu.epilogue}

// -----

// expected-error @below {{expected 'warps' to be a power of two from 1 to 32, but got 64}}
func.func private @too_many_warps() attributes {tile_gpu.schedule = #tile_gpu.schedule<warps = 64, stages = 3, shared_memory_limit = 0>}

// -----

// expected-error @below {{expected 'stages' to be positive, but got 0}}
func.func private @no_stages() attributes {tile_gpu.schedule = #tile_gpu.schedule<warps = 4, stages = 0, shared_memory_limit = 0>}

// -----

// expected-error @below {{has a value of the wrong type for 'tile_gpu.successor'}}
func.func private @successor_by_name() attributes {tile_gpu.successor = "next"}
