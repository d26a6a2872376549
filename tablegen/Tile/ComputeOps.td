// Ops that compute on tiles.

include "Tile/Attributes.td"

def ElementwiseOp : TileOp<"elementwise", [Pure]> {
  let summary = "Applies a function to each element";
  let description = [{
    Tile operands have the result's shape, and a scalar operand is used for every element. The
    functions have NumPy's semantics. For `convert`, `unsigned` describes the integer type, or the
    source type if both are integers.

    The CPU vectorizer also applies the op to vectors, until `tile-expand-math` expands it.

    ```mlir
    func.func @example(%x: !tile.tile<64xf32>, %scale: f32) {
      %0 = tile.elementwise mul %x, %scale : (!tile.tile<64xf32>, f32) -> !tile.tile<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins ElementwiseKindAttr:$kind, Variadic<TileScalarOrVector>:$inputs,
                       UnitAttr:$is_unsigned);
  let results = (outs TileScalarOrVector:$result);
  let assemblyFormat = [{
    `` $kind (`unsigned` $is_unsigned^)? $inputs attr-dict `:` functional-type($inputs, results)
  }];
}

def MapOp : TileOp<"map", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Applies a scalar region to each element";
  let description = [{
    The region takes one element of each input, and yields one element of the result. A map that
    ends in a `tile.scatter` has no result.

    The result of a `fused` map is never stored. Its only user is the next op, which consumes each
    element as it is computed.

    ```mlir
    func.func @example(%x: !tile.tile<64xf32>) {
      %0 = tile.map fused(%x) {
      ^bb0(%element: f32):
        %exp = tile.elementwise exp %element : (f32) -> f32
        tile.yield %exp : f32
      } : (!tile.tile<64xf32>) -> !tile.tile<64xf32>
      %1 = tile.reduce add %0 axes [0] : !tile.tile<64xf32> -> f32
      return
    }
    ```
  }];
  let arguments = (ins Variadic<TileType>:$inputs, UnitAttr:$fused);
  let results = (outs Optional<TileType>:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`fused` $fused^)? `(` $inputs `)` $region attr-dict `:` functional-type($inputs, results)
  }];
}

def YieldOp : TileOp<"yield", [Pure, ReturnLike, Terminator,
                               ParentOneOf<["MapOp", "MatmulOp", "GridOp"]>]> {
  let summary = "Terminates a region";
  let description = [{
    In a `tile.map` or a matmul's epilogue, `value` is an element of the result. In a `tile.grid`,
    there is no operand.

    ```mlir
    func.func @example(%x: !tile.tile<64xf32>) {
      %0 = tile.map(%x) {
      ^bb0(%element: f32):
        tile.yield %element : f32
      } : (!tile.tile<64xf32>) -> !tile.tile<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins Optional<Scalar>:$value);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::Value()); }]>];
  let assemblyFormat = "attr-dict ($value^ `:` type($value))?";
  let hasVerifier = 0;
}

def MatmulOp : TileOp<"matmul", [Pure, AttrSizedOperandSegments]> {
  let summary = "Computes `init + lhs @ rhs` over any leading batch axes";
  let description = [{
    Products and sums are computed in the result's element type. The accumulator starts from zero
    if `init` is absent or `is_first` is true.

    The `epilogue` region takes an element of the accumulator and of each of `epilogue_inputs`, and
    yields an element of the result. It is skipped if `is_last` is false. `fused_epilogue` lists
    the functions in the region.

    The scheduler records its decisions in the remaining attributes:

    - `algorithm` selects the lowering.
    - `fuse_rhs_conversion`: `rhs` is a widening conversion, which the lowering absorbs.
    - `merge_k_loops`: the enclosing accumulation loops are merged along K.
    - `prepacked_rhs`: `rhs` is loaded from a tensor that stores it as one contiguous micro-panel.
    - `chained`: the result is the `lhs` of another matmul, or `lhs` is the result of one.

    ```mlir
    func.func @example(%a: !tile.tile<8x4xf16>, %b: !tile.tile<4x8xf16>, %c: !tile.tile<8x8xf32>) {
      %0 = tile.matmul %a, %b init %c epilogue {
      ^bb0(%sum: f32):
        %relu = tile.elementwise relu %sum : (f32) -> f32
        tile.yield %relu : f32
      } {fused_epilogue = "relu"}
          : (!tile.tile<8x4xf16>, !tile.tile<4x8xf16>, !tile.tile<8x8xf32>) -> !tile.tile<8x8xf32>
      return
    }
    ```
  }];
  let arguments = (ins TileType:$lhs, TileType:$rhs, Optional<TileType>:$init,
                       Optional<I1>:$is_first, Optional<I1>:$is_last,
                       Variadic<TileType>:$epilogue_inputs,
                       UnitAttr:$unsigned_lhs, UnitAttr:$unsigned_rhs,
                       OptionalAttr<StrAttr>:$fused_epilogue,
                       OptionalAttr<MatmulAlgorithmAttr>:$algorithm,
                       UnitAttr:$fuse_rhs_conversion, UnitAttr:$merge_k_loops,
                       UnitAttr:$prepacked_rhs, UnitAttr:$chained);
  let results = (outs TileType:$result);
  let regions = (region MaxSizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    $lhs `,` $rhs (`init` $init^)? (`first` $is_first^)? (`last` $is_last^)?
    (`algorithm` `` $algorithm^)? (`epilogue_inputs` `(` $epilogue_inputs^ `)`)?
    (`epilogue` $epilogue^)? attr-dict `:` functional-type(operands, results)
  }];
}

def ReduceOp : TileOp<"reduce", [Pure]> {
  let summary = "Reduces a tile along some of its axes";
  let description = [{
    The elements along `axes`, which are in increasing order, are combined in an unspecified order.
    The result has the remaining axes.

    ```mlir
    func.func @example(%x: !tile.tile<8x64xf32>) {
      %0 = tile.reduce maximum %x axes [1] : !tile.tile<8x64xf32> -> !tile.tile<8xf32>
      return
    }
    ```
  }];
  let arguments = (ins CombinerAttr:$combiner, TileType:$source, DenseI64ArrayAttr:$axes,
                       UnitAttr:$is_unsigned);
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = [{
    `` $combiner (`unsigned` $is_unsigned^)? $source `axes` $axes attr-dict
    `:` qualified(type($source)) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// Returns the axes of the source that are not reduced.
    ::llvm::SmallVector<int64_t> getKeptAxes();
  }];
}

def ScanOp : TileOp<"scan", [Pure]> {
  let summary = "Computes an inclusive prefix sum or product";
  let description = [{
    Element `i` along `axis` combines elements 0 to `i` of the source. `combiner` is `add` or `mul`.

    ```mlir
    func.func @example(%x: !tile.tile<64xf32>) {
      %0 = tile.scan add %x axis 0 : !tile.tile<64xf32> -> !tile.tile<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins CombinerAttr:$combiner, TileType:$source, I64Attr:$axis);
  let results = (outs TileType:$result);
  let assemblyFormat = [{
    `` $combiner $source `axis` $axis attr-dict
    `:` qualified(type($source)) `->` qualified(type($result))
  }];
}

def ArgsortOp : TileOp<"argsort", [Pure]> {
  let summary = "Computes the indices that stably sort signed integer keys";
  let description = [{
    `used_range` is empty, or the start and the end of the half-open range along `axis` that is
    read from the result. Elements outside that range are unspecified in-bounds indices.

    ```mlir
    func.func @example(%keys: !tile.tile<64xi32>, %start: index, %end: index) {
      %0 = tile.argsort %keys axis 0 used_range %start, %end
          : !tile.tile<64xi32> -> !tile.tile<64xi64>
      return
    }
    ```
  }];
  let arguments = (ins TileType:$keys, I64Attr:$axis, Variadic<Index>:$used_range);
  let results = (outs TileType:$result);
  let assemblyFormat = [{
    $keys `axis` $axis (`used_range` $used_range^)? attr-dict
    `:` qualified(type($keys)) `->` qualified(type($result))
  }];
}
