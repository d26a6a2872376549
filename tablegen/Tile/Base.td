// The tile dialect, its type, and the classes that its ops and attributes derive from.

#ifndef TILE_BASE
#define TILE_BASE

include "Tile/Enums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileDialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tile";
  let summary = "Target-independent operations on tiles of tensors";
  let description = [{
    The front end emits this dialect, together with `arith`, `scf` and `func`. Tensors are memrefs,
    and distinct memref arguments never alias. Tiles are immutable values, and a tile of rank 0 is
    a scalar.

    Integers are signless, so an op whose result depends on signedness has an `unsigned` flag.
    There is no arithmetic on `f16` or `bf16`: those types are only loaded, stored, converted and
    used as matmul operands.

    The dialect defines these discardable attributes:

    | Name | On | Meaning |
    | --- | --- | --- |
    | `tile.target` | the module | The machine that the code is generated for |
    | `tile.index_arguments` | the module | Values of the kernel's `index` arguments, for remarks that report sizes |
    | `tile.schedule` | a kernel | The directives that both back ends obey |
    | `tile.divisibility` | a kernel | For each leading argument, a power of two that divides its value, or all the dynamic strides of a memref |
    | `tile.slots` | a kernel argument | The argument's location in the calling convention |
    | `tile.unroll` | `scf.for` | The unroll factor |
  }];
  let discardableAttrs = (ins
    "::tile::TargetAttr":$target,
    "::mlir::DenseI64ArrayAttr":$index_arguments,
    "::tile::ScheduleAttr":$schedule,
    "::mlir::DenseI64ArrayAttr":$divisibility,
    "::tile::ArgumentSlotsAttr":$slots,
    "::mlir::IntegerAttr":$unroll);
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
}

def TileType : TypeDef<TileDialect, "Tile", [ShapedTypeInterface]> {
  let mnemonic = "tile";
  let summary = "a tile";
  let description = [{
    An immutable array of rank 1 or more, with an optional memory space. Each dimension is a static
    upper bound, or `?` if none is known. The *extent* of the axis at run time may be smaller: an op
    that creates an axis takes its extent as an operand, and other ops preserve their operands'
    extents.

    ```mlir
    func.func private @example(!tile.tile<64x?xf32>, !tile.tile<16x16xf16, shared>)
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType,
                        "::tile::MemorySpace":$space);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<int64_t>":$shape,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), shape, elementType, MemorySpace::Any);
    }]>,
  ];
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    /// Returns a tile type in the same memory space. The shape is unchanged if `shape` is absent.
    TileType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                       ::mlir::Type elementType) const;
  }];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Scalar : AnyTypeOf<[AnySignlessInteger, AnyFloat], "a scalar">;
def TileOrScalar : AnyTypeOf<[TileType, Scalar], "a tile or a scalar">;
def TileScalarOrVector : AnyTypeOf<[TileOrScalar, AnyFixedVectorOfNonZeroRank],
                                   "a tile, a scalar or a vector">;
def TensorOrTile : AnyTypeOf<[AnyMemRef, TileType], "a memref or a tile">;

// An attribute of the form `#dialect.mnemonic<name = value, ...>`.
class StructAttr<Dialect dialect, string name, string attrMnemonic> : AttrDef<dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

class TileOp<string mnemonic, list<Trait> traits = []> : Op<TileDialect, mnemonic, traits> {
  let hasVerifier = 1;
}

// An op that communicates with the kernel's caller. Its write effect prevents it from being
// reordered or removed.
class RuntimeEffectOp<Dialect dialect, string mnemonic>
    : Op<dialect, mnemonic, [MemoryEffects<[MemWrite]>]>;

#endif // TILE_BASE
