// The grid, and the ops through which a kernel communicates with its caller.

include "Tile/Base.td"

def GridOp : TileOp<"grid", [RecursiveMemoryEffects, SameVariadicOperandSize,
                             SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Runs independent program instances";
  let description = [{
    The region runs once for each point of the iteration space, possibly in parallel, and takes the
    point's coordinates as arguments. `order` lists the axes from the outermost to the innermost.

    ```mlir
    func.func @example(%n: index, %tile_size: index) {
      %c0 = arith.constant 0 : index
      tile.grid(%c0) to(%n) by(%tile_size) {
      ^bb0(%start: index):
        tile.yield
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$starts, Variadic<Index>:$ends, Variadic<Index>:$steps,
                       OptionalAttr<DenseI64ArrayAttr>:$order);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`(` $starts `)` `to` `(` $ends `)` `by` `(` $steps `)` $region attr-dict";
  let extraClassDeclaration = [{
    /// Returns `order`, or the identity permutation if it is absent.
    ::llvm::SmallVector<int64_t> getLoopOrder();
    /// Permutes `values`, one for each axis, from operand order to loop order.
    ::llvm::SmallVector<::mlir::Value> permuteToLoopOrder(::mlir::ValueRange values);
    /// Applies the inverse of `permuteToLoopOrder`.
    ::llvm::SmallVector<::mlir::Value> permuteToOperandOrder(::mlir::ValueRange values);
  }];
}

def AssertOp : RuntimeEffectOp<TileDialect, "assert"> {
  let summary = "Fails the call unless a condition is true";
  let description = [{
    On failure the program instance returns, and the caller receives `check_id` and `value`, from
    which it builds the error message.

    ```mlir
    func.func @example(%is_in_bounds: i1, %index: i64) {
      tile.assert %is_in_bounds, %index check_id 3
      return
    }
    ```
  }];
  let arguments = (ins I1:$condition, I64:$value, I64Attr:$check_id);
  let assemblyFormat = "$condition `,` $value `check_id` $check_id attr-dict";
}

def CheckCancelledOp : RuntimeEffectOp<TileDialect, "check_cancelled"> {
  let summary = "Returns early if the call has been cancelled";
  let description = [{
    A call is cancelled when the caller aborts it, or when another program instance fails.

    ```mlir
    func.func @example() {
      tile.check_cancelled
      return
    }
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def PrintOp : RuntimeEffectOp<TileDialect, "print"> {
  let summary = "Appends a value to the print buffer";
  let description = [{
    The caller decodes the buffer after the call. A `print` statement writes its check ID, and then
    the extents and the elements of each argument.

    ```mlir
    func.func @example(%bits: i64) {
      tile.print %bits
      return
    }
    ```
  }];
  let arguments = (ins I64:$value);
  let assemblyFormat = "$value attr-dict";
}
