// The tile_gpu dialect: its attributes and ops.

include "Tile/Base.td"

def TileGPUDialect : Dialect {
  let name = "tile_gpu";
  let cppNamespace = "::tile";
  let summary = "Operations and attributes that only the GPU back end uses";
  let description = [{
    A *device kernel* is a function that the host launches. The dialect defines these discardable
    attributes:

    | Name | On | Meaning |
    | --- | --- | --- |
    | `tile_gpu.schedule` | a kernel | The scheduler's decisions for the whole kernel |
    | `tile_gpu.is_grid` | a device kernel | It runs one thread block for each program instance |
    | `tile_gpu.successor` | a device kernel | The index of the next device kernel, or -1 |
    | `tile_gpu.false_successor` | a device kernel | The successor if its branch condition is false |
    | `tile_gpu.shared_bytes` | a device kernel | The shared memory that one thread block uses |
    | `tile_gpu.needs_registers` | a device kernel | `ptxas` must not spill registers to raise occupancy |
    | `tile_gpu.unsigned_lhs`, `tile_gpu.unsigned_rhs` | `nvgpu.mma.sync` | The integer operand is unsigned |
    | `tile_gpu.manifest` | the module | The launch graph as JSON, which the runtime reads |
  }];
  let dependentDialects = ["::tile::TileDialect"];
  let discardableAttrs = (ins
    "::tile::GpuScheduleAttr":$schedule,
    "::mlir::UnitAttr":$is_grid,
    "::mlir::IntegerAttr":$successor,
    "::mlir::IntegerAttr":$false_successor,
    "::mlir::IntegerAttr":$shared_bytes,
    "::mlir::UnitAttr":$needs_registers,
    "::mlir::UnitAttr":$unsigned_lhs,
    "::mlir::UnitAttr":$unsigned_rhs,
    "::mlir::StringAttr":$manifest);
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

def GpuScheduleAttr : StructAttr<TileGPUDialect, "GpuSchedule", "schedule"> {
  let summary = "The scheduler's decisions for a GPU kernel";
  let description = [{
    - `warps` is the number of warps in a thread block, a power of two from 1 to 32.
    - `stages` is the number of shared-memory buffers for each software-pipelined load.
    - `shared_memory_limit` is the number of bytes of shared memory that a thread block may use.

    ```mlir
    func.func private @example() attributes {
      tile_gpu.schedule = #tile_gpu.schedule<warps = 4, stages = 3, shared_memory_limit = 166912>
    }
    ```
  }];
  let parameters = (ins "int64_t":$warps, "int64_t":$stages, "int64_t":$shared_memory_limit);
  let genVerifyDecl = 1;
}

def AccessMarkerOp : RuntimeEffectOp<TileGPUDialect, "access_marker"> {
  let summary = "Marks a read or a write of a buffer by a thread block";
  let description = [{
    All the threads of the block execute the marker together, before the access, so
    `tile-insert-barriers` can insert a barrier at it. Two executions of one marker with different
    `origins` access disjoint elements.

    ```mlir
    func.func @example(%buffer: memref<?xf32>, %origin: index) {
      tile_gpu.access_marker write %buffer at %origin : memref<?xf32>
      return
    }
    ```
  }];
  let arguments = (ins AnyMemRef:$buffer, UnitAttr:$is_write, Variadic<Index>:$origins);
  let assemblyFormat = [{
    (`write` $is_write^)? $buffer (`at` $origins^)? attr-dict `:` type($buffer)
  }];
}

def RecordErrorOp : RuntimeEffectOp<TileGPUDialect, "record_error"> {
  let summary = "Fails the call without returning";
  let description = [{
    The caller receives `check_id` and `value`, as for `tile.assert`. The thread continues, because
    the other threads of its block may wait for it at a barrier.

    ```mlir
    func.func @example(%index: i64, %check_id: i32) {
      tile_gpu.record_error %index check_id %check_id
      return
    }
    ```
  }];
  let arguments = (ins I64:$value, I32:$check_id);
  let assemblyFormat = "$value `check_id` $check_id attr-dict";
}

def WriteStatusOp : RuntimeEffectOp<TileGPUDialect, "write_status"> {
  let summary = "Writes a value to the status buffer";
  let description = [{
    The host reads the status buffer between launches. `field` is the index of a 64-bit field in
    the layout that `native/Runtime/Abi/CudaAbi.h` defines.

    ```mlir
    func.func @example(%instance_count: index) {
      tile_gpu.write_status %instance_count field 8
      return
    }
    ```
  }];
  let arguments = (ins Index:$value, I64Attr:$field);
  let assemblyFormat = "$value `field` $field attr-dict";
}
