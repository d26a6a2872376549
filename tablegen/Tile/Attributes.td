// The attributes of the tile dialect.

#ifndef TILE_ATTRIBUTES
#define TILE_ATTRIBUTES

include "Tile/Base.td"

// An enum attribute prints its own leading space, so op formats precede it with an empty literal.
def ElementwiseKindAttr : EnumAttr<TileDialect, ElementwiseKind, "elementwise_kind">;
def CombinerAttr : EnumAttr<TileDialect, Combiner, "combiner">;
def PaddingModeAttr : EnumAttr<TileDialect, PaddingMode, "padding_mode">;
def MatmulAlgorithmAttr : EnumAttr<TileDialect, MatmulAlgorithm, "matmul_algorithm">;

def TargetAttr : StructAttr<TileDialect, "Target", "target"> {
  let summary = "The machine that a module is compiled for";
  let description = [{
    `cpu` is LLVM's name for the processor to tune for, and `features` lists the LLVM subtarget
    features that the code may use. `os` is `cuda` if and only if `arch` is `nvptx64`.

    ```mlir
    module attributes {
      tile.target = #tile.target<arch = x86_64, os = linux, cpu = "skylake", features = ["avx2"]>
    } {}
    ```
  }];
  let parameters = (ins EnumParameter<Architecture>:$arch, EnumParameter<OperatingSystem>:$os,
                        StringRefParameter<>:$cpu, "::mlir::ArrayAttr":$features);
  let genVerifyDecl = 1;
}

def ScheduleAttr : StructAttr<TileDialect, "Schedule", "schedule"> {
  let summary = "The directives of a kernel's schedule that both back ends obey";
  let description = [{
    If `fuse` is false, no pass fuses ops or loops. Tile sizes, loop order and unroll factors are
    not listed here, because they are part of the types and ops that they apply to.

    ```mlir
    func.func private @example() attributes {tile.schedule = #tile.schedule<fuse = false>}
    ```
  }];
  let parameters = (ins DefaultValuedParameter<"bool", "true">:$fuse);
}

def ArgumentSlotsAttr : StructAttr<TileDialect, "ArgumentSlots", "slots"> {
  let summary = "The location of a kernel argument in the array of 64-bit argument slots";
  let description = [{
    `value` is the index of the slot that contains a scalar's value or a memref's address. A memref
    of rank 1 or more also has `shape` and `strides`, each of which is the index of the first of
    `rank` consecutive slots.

    ```mlir
    func.func private @example(
        f32 {tile.slots = #tile.slots<value = 0>},
        memref<?x?xf32> {tile.slots = #tile.slots<value = 1, shape = 2, strides = 4>})
    ```
  }];
  let parameters = (ins "int64_t":$value, OptionalParameter<"std::optional<int64_t>">:$shape,
                        OptionalParameter<"std::optional<int64_t>">:$strides);
  let genVerifyDecl = 1;
}

#endif // TILE_ATTRIBUTES
