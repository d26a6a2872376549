// The passes that both back ends run, in pipeline order.

include "Tile/PassBase.td"

def Simplify : KernelPass<"tile-simplify"> {
  let summary = "Apply algebraic simplifications to tile ops";
  let description = [{
    The pass applies the identities that the language permits:

    - It removes `+ zeros()` and `* ones()`, and computes a function of splats on scalars.
    - It moves a broadcast that only adds or drops unit axes above an elementwise op, so that the
      broadcast does not prevent fusion.
    - It folds `x + a @ b` into the `init` of the matmul, and removes an `init` of zeros.
    - It rewrites `sum(x) + sum(y)` as `sum(x + y)`.
    - It contracts a float multiplication that has one use, and an addition, into `fma`. LLVM never
      contracts, so a value is rounded the same way wherever a later pass recomputes it.
  }];
  let dependentDialects = ["::tile::TileDialect"];
}

def FuseElementwise : KernelPass<"tile-fuse-elementwise"> {
  let summary = "Fuse elementwise ops into `tile.map`";
  let description = [{
    Every elementwise op, gather and scatter on tiles becomes part of a `tile.map`. A producer is
    fused into its consumers if they are all in one map, or if it is cheap enough to recompute in
    each. A map that feeds a store, a reduction or a scan is marked `fused`, and its result is never
    stored. A gather is not moved past a write to its source.

    If the schedule sets `fuse = false`, each op becomes a map of its own.
  }];
  let dependentDialects = ["::tile::TileDialect"];
}

def LowerArithmetic : KernelPass<"tile-lower-arithmetic"> {
  let summary = "Lower simple elementwise functions to `arith` and `math`";
  let description = [{
    The pass lowers each scalar `tile.elementwise` that takes a few instructions. Where LLVM's
    instruction is undefined, as for division by zero, an oversized shift or an out-of-range float
    to integer conversion, the generated code returns the result that the language specifies.
    Transcendental functions remain, and are expanded after vectorization.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::vector::VectorDialect"];
}

def Unroll : KernelPass<"tile-unroll"> {
  let summary = "Unroll the loops that have a `tile.unroll` attribute";
  let description = [{
    Each marked `scf.for` becomes an unrolled loop, followed by the original loop for the remaining
    iterations. The pass runs after those that match accumulation loops, which require the original
    loop. The front end has already unrolled every loop whose trip count is at most its factor.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect"];
}

def DeadCodeElimination : KernelPass<"tile-dce"> {
  let summary = "Erase unused ops";
  let description = [{
    The pass erases each op that has no side effects and whose results are unused, including chains
    of such ops. Unlike `canonicalize`, it changes nothing else, so later passes still find the
    patterns that earlier ones generated.
  }];
}
