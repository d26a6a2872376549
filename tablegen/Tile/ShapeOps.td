// Ops that create a tile, or rearrange one without arithmetic.

include "Tile/Base.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def EmptyOp : TileOp<"empty", [Pure]> {
  let summary = "Creates a tile with unspecified contents";
  let description = [{
    The result may be used only where its elements are overwritten before they are read, as in the
    `init` of a `tile.matmul` whose `first` operand is true.

    ```mlir
    func.func @example(%m: index, %n: index) {
      %0 = tile.empty extents[%m, %n] : !tile.tile<64x64xf32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$extents);
  let results = (outs TileType:$result);
  let assemblyFormat = "`extents` `[` $extents `]` attr-dict `:` qualified(type($result))";
}

def SplatOp : TileOp<"splat", [Pure, TypesMatchWith<"the value has the result's element type",
                                 "result", "value", "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "Creates a tile whose elements all equal a scalar";
  let description = [{
    `value` has the result's element type.

    ```mlir
    func.func @example(%zero: f32, %n: index) {
      %0 = tile.splat %zero extents[%n] : !tile.tile<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins Scalar:$value, Variadic<Index>:$extents);
  let results = (outs TileType:$result);
  let assemblyFormat = "$value `extents` `[` $extents `]` attr-dict `:` qualified(type($result))";
}

def IotaOp : TileOp<"iota", [Pure]> {
  let summary = "Creates an arithmetic sequence";
  let description = [{
    The result has rank 1, and its element `i` is the `i64` value `start + i * step`.

    ```mlir
    func.func @example(%start: index, %step: index, %n: index) {
      %0 = tile.iota %start step %step extent %n : !tile.tile<64xi64>
      return
    }
    ```
  }];
  let arguments = (ins Index:$start, Index:$step, Index:$extent);
  let results = (outs TileType:$result);
  let assemblyFormat = "$start `step` $step `extent` $extent attr-dict `:` qualified(type($result))";
}

def BroadcastOp : TileOp<"broadcast", [Pure]> {
  let summary = "Adds, drops and permutes axes";
  let description = [{
    Axis `i` of the result is axis `axes[i]` of the source, or a new axis along which the source is
    repeated if `axes[i]` is -1. A source axis that is not listed must have length 1. A transpose
    lists every axis and adds none.

    ```mlir
    func.func @example(%row: !tile.tile<32xf32>, %m: index, %n: index) {
      %0 = tile.broadcast %row axes [-1, 0] extents[%m, %n]
          : !tile.tile<32xf32> -> !tile.tile<8x32xf32>
      return
    }
    ```
  }];
  let arguments = (ins TileType:$source, DenseI64ArrayAttr:$axes, Variadic<Index>:$extents);
  let results = (outs TileType:$result);
  let assemblyFormat = [{
    $source `axes` $axes `extents` `[` $extents `]` attr-dict
    `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let extraClassDeclaration = [{
    /// Returns true if an element of the source may appear more than once in the result.
    bool hasRepeatedElements();
  }];
  let hasFolder = 1;
}

def ReshapeOp : TileOp<"reshape", [Pure]> {
  let summary = "Changes the shape of a tile";
  let description = [{
    The result has the source's elements in the same row-major order. The product of `extents` must
    equal the product of the source's extents.

    ```mlir
    func.func @example(%x: !tile.tile<4x8xf32>, %n: index) {
      %0 = tile.reshape %x extents[%n] : !tile.tile<4x8xf32> -> !tile.tile<32xf32>
      return
    }
    ```
  }];
  let arguments = (ins TileType:$source, Variadic<Index>:$extents);
  let results = (outs TileType:$result);
  let assemblyFormat = [{
    $source `extents` `[` $extents `]` attr-dict
    `:` qualified(type($source)) `->` qualified(type($result))
  }];
}

def ConcatenateOp : TileOp<"concatenate", [Pure]> {
  let summary = "Concatenates tiles along an axis";
  let description = [{
    `extent` is the sum of the inputs' extents along `axis`. Their other axes must agree.

    ```mlir
    func.func @example(%a: !tile.tile<8xf32>, %b: !tile.tile<4xf32>, %n: index) {
      %0 = tile.concatenate(%a, %b) axis 0 extent %n
          : !tile.tile<8xf32>, !tile.tile<4xf32> -> !tile.tile<12xf32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<TileType>:$inputs, I64Attr:$axis, Index:$extent);
  let results = (outs TileType:$result);
  let assemblyFormat = [{
    `(` $inputs `)` `axis` $axis `extent` $extent attr-dict
    `:` type($inputs) `->` qualified(type($result))
  }];
}

def CopyOp : TileOp<"copy", [Pure]> {
  let summary = "Copies a tile to another memory space";
  let description = [{
    The source and the result differ only in their memory spaces.

    ```mlir
    func.func @example(%x: !tile.tile<64xf32>) {
      %0 = tile.copy %x : !tile.tile<64xf32> -> !tile.tile<64xf32, shared>
      return
    }
    ```
  }];
  let arguments = (ins TileType:$source);
  let results = (outs TileType:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source)) `->` qualified(type($result))";
}

def AssumeUpperBoundOp : TileOp<"assume_upper_bound", [Pure]> {
  let summary = "Records an upper bound of an index";
  let description = [{
    The result is `value`, which the producer guarantees to be at most `bound`. The bounds analysis
    reads the op to size buffers, choose vector widths and remove loops. The conversion to LLVM
    lowers it to a signed minimum, from which LLVM derives the same range.

    ```mlir
    func.func @example(%tile_size: index) {
      %c64 = arith.constant 64 : index
      %0 = tile.assume_upper_bound %tile_size, %c64
      return
    }
    ```
  }];
  let arguments = (ins Index:$value, Index:$bound);
  let results = (outs Index:$result);
  let assemblyFormat = "$value `,` $bound attr-dict";
  let hasFolder = 1;
}
