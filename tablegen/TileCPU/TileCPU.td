// The tile_cpu dialect: its attributes and ops.

include "Tile/Attributes.td"
include "TileCPU/Enums.td"

def TileCPUDialect : Dialect {
  let name = "tile_cpu";
  let cppNamespace = "::tile";
  let summary = "Operations and attributes that only the CPU back end uses";
  let description = [{
    The ops operate on buffers, and appear after bufferization. The dialect defines these
    discardable attributes:

    | Name | On | Meaning |
    | --- | --- | --- |
    | `tile_cpu.schedule` | a kernel | The scheduler's decisions for the whole kernel |
    | `tile_cpu.algorithm`, `tile_cpu.prepacked_rhs`, `tile_cpu.unsigned_lhs`, `tile_cpu.unsigned_rhs` | `linalg.matmul` | The attribute of the same name on the original `tile.matmul` |
    | `tile_cpu.epilogue` | `linalg.generic` | The op is the epilogue of the preceding matmul |
    | `tile_cpu.strip_mined` | `scf.for` | The loop iterates over the strips of a strip-mined loop |
  }];
  let dependentDialects = ["::tile::TileDialect"];
  let discardableAttrs = (ins
    "::tile::CpuScheduleAttr":$schedule,
    "::tile::MatmulAlgorithmAttr":$algorithm,
    "::mlir::UnitAttr":$prepacked_rhs,
    "::mlir::UnitAttr":$unsigned_lhs,
    "::mlir::UnitAttr":$unsigned_rhs,
    "::mlir::UnitAttr":$epilogue,
    "::mlir::UnitAttr":$strip_mined);
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

def CpuScheduleAttr : StructAttr<TileCPUDialect, "CpuSchedule", "schedule"> {
  let summary = "The scheduler's decisions for a CPU kernel";
  let description = [{
    - `vector_width` is the number of `f32` lanes in a vector, a power of two. It defaults to the
      target's register width.
    - If `parallel` is false, each grid runs on one thread.
    - `cache_policy` is `prefetch` to prefetch tensor inputs, and `non_temporal` to also bypass the
      caches when storing outputs.
    - `max_unvectorized_extent` raises the extent up to which an axis is not chosen as the vector
      axis.
    - `private_copy_count` is the number of private copies of each atomically updated tensor.
    - `intra_op_thread_count` is the number of threads among which an op outside any parallel grid
      may be partitioned.

    ```mlir
    func.func private @example() attributes {
      tile_cpu.schedule = #tile_cpu.schedule<vector_width = 8, cache_policy = prefetch>
    }
    ```
  }];
  let parameters = (ins
    OptionalParameter<"std::optional<int64_t>">:$vector_width,
    DefaultValuedParameter<"bool", "true">:$parallel,
    DefaultValuedParameter<"::tile::CachePolicy", "::tile::CachePolicy::Cached">:$cache_policy,
    OptionalParameter<"std::optional<int64_t>">:$max_unvectorized_extent,
    OptionalParameter<"std::optional<int64_t>">:$private_copy_count,
    DefaultValuedParameter<"int64_t", "1">:$intra_op_thread_count);
  let genVerifyDecl = 1;
}

class TileCPUOp<string mnemonic, list<Trait> traits = []> : Op<TileCPUDialect, mnemonic, traits>;

def ScanBufferOp : TileCPUOp<"scan"> {
  let summary = "Scans a buffer in place";
  let description = [{
    This is the bufferized form of `tile.scan`, which has no equivalent in `linalg`.

    ```mlir
    func.func @example(%buffer: memref<?xf32>) {
      tile_cpu.scan add %buffer axis 0 : memref<?xf32>
      return
    }
    ```
  }];
  let arguments = (ins CombinerAttr:$combiner, Arg<AnyMemRef, "", [MemRead, MemWrite]>:$buffer,
                       I64Attr:$axis);
  let assemblyFormat = "`` $combiner $buffer `axis` $axis attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def ArgsortBufferOp : TileCPUOp<"argsort"> {
  let summary = "Writes the indices that stably sort a buffer of keys";
  let description = [{
    This is the bufferized form of `tile.argsort`, which has no equivalent in `linalg`.

    ```mlir
    func.func @example(%keys: memref<?xi32>, %indices: memref<?xi64>) {
      tile_cpu.argsort %keys into %indices axis 0 : memref<?xi32>, memref<?xi64>
      return
    }
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$keys, Arg<AnyMemRef, "", [MemWrite]>:$indices,
                       I64Attr:$axis, Variadic<Index>:$used_range);
  let assemblyFormat = [{
    $keys `into` $indices `axis` $axis (`used_range` $used_range^)? attr-dict
    `:` type($keys) `,` type($indices)
  }];
  let hasVerifier = 1;
}

def AllocScratchOp : TileCPUOp<"alloc_scratch", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Allocates the scratch memory of a call";
  let description = [{
    The result has `shared_bytes` bytes, for code outside the parallel grids. Each thread also
    receives `per_thread_bytes` bytes, which `tile_cpu.thread_scratch` returns. If the allocation
    fails, the call fails.

    ```mlir
    func.func @example(%shared_bytes: index, %per_thread_bytes: index) {
      %0 = tile_cpu.alloc_scratch %shared_bytes per_thread %per_thread_bytes : memref<?xi8>
      return
    }
    ```
  }];
  let arguments = (ins Index:$shared_bytes, Index:$per_thread_bytes);
  let results = (outs MemRefRankOf<[I8], [1]>:$result);
  let assemblyFormat = "$shared_bytes `per_thread` $per_thread_bytes attr-dict `:` type($result)";
}

def ThreadScratchOp : TileCPUOp<"thread_scratch", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Returns the scratch memory of the current thread";
  let description = [{
    The op must be inside an `scf.forall` that runs after `tile_cpu.alloc_scratch`.

    ```mlir
    func.func @example(%n: index) {
      scf.forall (%instance) in (%n) {
        %0 = tile_cpu.thread_scratch : memref<?xi8>
      }
      return
    }
    ```
  }];
  let results = (outs MemRefRankOf<[I8], [1]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}
