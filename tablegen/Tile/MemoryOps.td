// Ops that transfer elements between tensors and tiles.

include "Tile/Attributes.td"

def ContiguousBufferOp : TileOp<"contiguous_buffer", [AttrSizedOperandSegments,
                                                      MemoryEffects<[MemAlloc]>]> {
  let summary = "Defines a row-major tensor";
  let description = [{
    The tensor starts at the address of `base`. Without `base`, it is allocated in scratch memory
    and its contents are unspecified.

    ```mlir
    func.func @example(%m: index, %n: index) {
      %0 = tile.contiguous_buffer extents[%m, %n] : memref<?x?xf32, strided<[?, 1]>>
      return
    }
    ```
  }];
  let arguments = (ins Optional<AnyMemRef>:$base, Variadic<Index>:$extents);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    (`at` $base^ `:` type($base))? `extents` `[` $extents `]` attr-dict `:` type($result)
  }];
}

def LoadOp : TileOp<"load", [AttrSizedOperandSegments,
                             DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Reads a strided slice of a tensor or a tile";
  let description = [{
    `offsets` are the indices of the first element. Axis `i` of the result advances along dimension
    `dims[i]` of the source by `strides[i]` elements. The slice must be in bounds. Later stores to
    the source do not change the result.

    ```mlir
    func.func @example(%x: memref<?x?xf32>, %row: index, %column: index, %n: index) {
      %c1 = arith.constant 1 : index
      %0 = tile.load %x[%row, %column] dims [1] strides[%c1] extents[%n]
          : memref<?x?xf32> -> !tile.tile<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins TensorOrTile:$source, Variadic<Index>:$offsets, DenseI64ArrayAttr:$dims,
                       Variadic<Index>:$strides, Variadic<Index>:$extents);
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = [{
    $source `[` $offsets `]` `dims` $dims `strides` `[` $strides `]` `extents` `[` $extents `]`
    attr-dict `:` type($source) `->` type($result)
  }];
}

def StoreOp : TileOp<"store", [AttrSizedOperandSegments]> {
  let summary = "Writes a strided slice of a tensor";
  let description = [{
    The slice is specified as for `tile.load`, and must be in bounds.

    ```mlir
    func.func @example(%value: !tile.tile<64xf32>, %y: memref<?xf32>, %i: index, %n: index) {
      %c1 = arith.constant 1 : index
      tile.store %value, %y[%i] dims [0] strides[%c1] extents[%n]
          : !tile.tile<64xf32>, memref<?xf32>
      return
    }
    ```
  }];
  let arguments = (ins TileOrScalar:$value, Arg<AnyMemRef, "", [MemWrite]>:$tensor,
                       Variadic<Index>:$offsets, DenseI64ArrayAttr:$dims,
                       Variadic<Index>:$strides, Variadic<Index>:$extents);
  let assemblyFormat = [{
    $value `,` $tensor `[` $offsets `]` `dims` $dims `strides` `[` $strides `]`
    `extents` `[` $extents `]` attr-dict `:` type($value) `,` type($tensor)
  }];
}

def GatherOp : TileOp<"gather", [AttrSizedOperandSegments,
                                 DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Reads elements at arbitrary indices";
  let description = [{
    The op is elementwise in `indices`, `mask` and `pad`. Where `mask` is false, the result is
    `pad`.

    `padding_mode` defines the result for an out-of-bounds index, as in `numpy.pad`. With
    `check_id`, an out-of-bounds index in dimension `d` that is not padded fails the call with the
    ID `check_id + d`. With neither, every index must be in bounds.

    `hoist_padding` requests that `tile-hoist-padding` copy the padded elements once for all the
    iterations of the enclosing accumulation loops.

    ```mlir
    func.func @example(%x: memref<?xf32>, %i: !tile.tile<64xi64>, %zero: f32) {
      %0 = tile.gather %x[%i] pad %zero padding_mode constant
          : (memref<?xf32>, !tile.tile<64xi64>, f32) -> !tile.tile<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins TensorOrTile:$source, Variadic<TileOrScalar>:$indices,
                       Optional<TileOrScalar>:$mask, Optional<TileOrScalar>:$pad,
                       OptionalAttr<PaddingModeAttr>:$padding_mode,
                       OptionalAttr<I64Attr>:$check_id, UnitAttr:$hoist_padding);
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = [{
    $source `[` $indices `]` (`mask` $mask^)? (`pad` $pad^)? (`padding_mode` `` $padding_mode^)?
    (`check_id` $check_id^)? attr-dict `:` functional-type(operands, results)
  }];
}

def ScatterOp : TileOp<"scatter", [AttrSizedOperandSegments]> {
  let summary = "Writes or updates elements at arbitrary indices";
  let description = [{
    The op is elementwise in `value`, `indices` and `mask`, and `check_id` is as for `tile.gather`.
    With `combiner`, each value is combined with the element in memory. That update is atomic,
    unless `exclusive` asserts that no other thread accesses the tensor.

    ```mlir
    func.func @example(%one: i32, %counts: memref<?xi32>, %bins: !tile.tile<64xi64>) {
      tile.scatter %one, %counts[%bins] combiner add check_id 0
          : i32, memref<?xi32>, !tile.tile<64xi64>
      return
    }
    ```
  }];
  let arguments = (ins TileOrScalar:$value, Arg<AnyMemRef, "", [MemRead, MemWrite]>:$tensor,
                       Variadic<TileOrScalar>:$indices, Optional<TileOrScalar>:$mask,
                       OptionalAttr<CombinerAttr>:$combiner, UnitAttr:$is_unsigned,
                       UnitAttr:$exclusive, OptionalAttr<I64Attr>:$check_id);
  let assemblyFormat = [{
    $value `,` $tensor `[` $indices `]` (`mask` $mask^)? (`combiner` `` $combiner^)?
    (`unsigned` $is_unsigned^)? (`exclusive` $exclusive^)? (`check_id` $check_id^)? attr-dict
    `:` type(operands)
  }];
}
