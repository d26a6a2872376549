// The passes of the CPU back end, in pipeline order.

include "Tile/PassBase.td"

def RewriteSkinnyMatmul : KernelPass<"tile-rewrite-skinny-matmul"> {
  let summary = "Rewrite each matmul into the form that its algorithm requires";
  let description = [{
    Obeys the `algorithm` that the scheduler has written on each `tile.matmul`:

    - `microkernel`, the default, leaves the op unchanged.
    - `transposed_microkernel` computes the transposed product, with the operands swapped.
    - `dot_reduction` and `axpy_reduction` replace the op by a multiplication and a `tile.reduce`.
      K is the innermost axis in the first, and N in the second.

    With `fuse_rhs_conversion`, the matmul first absorbs the conversion that computes its `rhs`. The
    pass fails if there is no such conversion, if the algorithm is one for a GPU, or if a matmul
    that it must rewrite has an `init` or an epilogue.
  }];
  let dependentDialects = ["::tile::TileDialect"];
}

def MergeMatmulKLoops : KernelPass<"tile-merge-matmul-k-loops"> {
  let summary = "Concatenate the matmuls that a loop nest accumulates along K";
  let description = [{
    For each `tile.matmul` that the scheduler has marked `merge_k_loops`, makes the enclosing loops
    copy its operands into two buffers, and multiplies those once after the loops. For a convolution
    this is im2col. The scheduler guarantees that the buffers are small.

    A loop is merged if it has call-invariant bounds, carries only the accumulator, and has no other
    use of it. The pass fails unless the matmul has rank 2 and its parent is such a loop.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::tile::TileDialect"];
}

def PrivatizeAtomics : KernelPass<"tile-privatize-atomics"> {
  let summary = "Give each thread a private copy of the tensors that a grid updates atomically";
  let description = [{
    If the schedule has a `private_copy_count`, replaces each grid that contains atomic updates by a
    grid of that many partitions. Each partition updates its own copies without atomicity, and the
    copies are reduced into the tensors after the grid. The scheduler guarantees that the copies are
    small.

    The grid must not otherwise access those tensors, which the race analysis ensures. The pass
    fails if the updates of one tensor have different combiners.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::tile::TileDialect"];
}

def InferTopK : KernelPass<"tile-infer-top-k"> {
  let summary = "Record on each argsort the range of ranks that is read";
  let description = [{
    Sets the `used_range` of each `tile.argsort` whose result is read only by one `tile.load`,
    directly or through elementwise ops. The lowering then discards the keys that cannot have a rank
    in that range. An argsort is left unchanged if the range cannot be computed before it.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def FuseEpilogue : KernelPass<"tile-fuse-epilogue"> {
  let summary = "Fuse the zeroing of a matmul's accumulator and the map of its result into it";
  let description = [{
    Moves the `tile.map` that is the only user of a matmul's result into the `epilogue` region of
    the matmul. If loops accumulate the matmul, the epilogue runs in their last iteration, and their
    first iteration replaces an initial tile of zeros. Each such loop is made to run at least once,
    so it must have a positive trip count, or do nothing in an iteration with an empty tile.

    A map is not fused if it gathers or scatters, if its other inputs cannot be computed before the
    matmul, or if it changes the element type other than by a final conversion.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::tile::TileDialect"];
}

def LowerGrid : KernelPass<"tile-lower-grid"> {
  let summary = "Lower each grid to `scf.forall` or to a nest of `scf.for`";
  let description = [{
    A grid becomes an `scf.forall` if the schedule is `parallel`, and otherwise a sequential loop
    nest. In both cases the loops are in the grid's `order`.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def DemoteAtomics : KernelPass<"tile-demote-atomics"> {
  let summary = "Make the atomic updates outside parallel loops non-atomic";
  let description = [{
    Marks a `tile.scatter` that has a combiner as `exclusive`, unless it is inside an `scf.forall`
    or a `tile.grid`. The pass runs after `tile-lower-grid`, so that it covers the serial grids too.
  }];
  let dependentDialects = ["::tile::TileDialect"];
}

def MakeLoopsCancellable : KernelPass<"tile-make-loops-cancellable"> {
  let summary = "Check for cancellation in every loop of the source program";
  let description = [{
    Inserts `tile.check_cancelled` at the start of every loop body. The pass runs before ops on
    tiles are lowered to loops. `tile-insert-cancellation-checks` covers the loops of those
    lowerings.
  }];
  let dependentDialects = ["::tile::TileDialect"];
}

def BufferizeToLinalg : KernelPass<"tile-bufferize-to-linalg"> {
  let summary = "Replace tiles by memrefs, and ops on tiles by linalg ops";
  let description = [{
    Maps, reductions and copies become `linalg.generic`, a matmul becomes `linalg.matmul` between a
    conditional fill and a conditional epilogue, and scans and sorts become `tile_cpu` ops.
    Elementwise ops on tiles must already be fused into `tile.map`.

    A load becomes a subview unless a store may overwrite it while it is live. A result reuses the
    buffer of a dead operand, or is computed in the destination of its only store, where that is
    safe. Splats, iotas and broadcasts need no memory.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::tile::TileCPUDialect"];
}

def StripMineLoops : KernelPass<"tile-strip-mine-loops"> {
  let summary = "Strip-mine accumulation loops that read new rows in every iteration";
  let description = [{
    An accumulation loop only updates tiles elementwise, as the loops of a convolution over its
    filter taps do. Once it is interchanged with the loops over the elements, the rows of all its
    iterations are read concurrently. This pass limits their number to what a hardware prefetcher
    tracks, by splitting the loop into strips. The new outer loop is marked `tile_cpu.strip_mined`,
    and is not interchanged.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::tile::TileCPUDialect"];
}

def HoistPadding : KernelPass<"tile-hoist-padding"> {
  let summary = "Copy the input of a padded gather once for a whole accumulation loop";
  let description = [{
    For the gathers that the scheduler has marked `hoist_padding`, copies the box that all
    iterations of the loop read, with its padding, to a buffer before the loop. The gathers then
    read that buffer without bounds tests, which allows the loop to be interchanged. Gathers that
    differ only by small constant offsets share a buffer.

    A loop is left unchanged unless every marked gather in it is unmasked, has affine indices that
    cover their box densely, and is in loops whose trip counts have call-invariant bounds.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def FuseGenericOps : KernelPass<"tile-fuse-generic-ops"> {
  let summary = "Fuse consecutive `linalg.generic` ops with the same iteration space";
  let description = [{
    Two ops are fused if they have the same extents and vector axis, every dependence between them
    is within one iteration, and the fused body fits the registers. Only the second may be a
    reduction. Equal views must be the same value, so the pass runs after CSE.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
}

def LowerMatmulToMicrokernel : KernelPass<"tile-lower-matmul-to-microkernel"> {
  let summary = "Lower `linalg.matmul` to cache-blocking loops around a micro-kernel";
  let description = [{
    Lowers each matmul as BLIS does: it divides the right operand into KC x NC blocks and those into
    micro-panels, packs them where that is profitable, and accumulates MR x NR tiles of the result
    in vector registers. The lowering absorbs a `linalg.fill` of the result that precedes the
    matmul, which must fill with zeros, and a `tile_cpu.epilogue` that follows it. Of a left operand
    that is padded with a constant, only the rows with padding are copied.

    With `tile_cpu.prepacked_rhs`, the right operand is prefetched and, where its type allows, read
    in place. The pass fails if the rows of such an operand are not contiguous, or if
    `tile_cpu.algorithm` is not `microkernel`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect", "::tile::TileDialect"];
}

def InterchangeAccumulationLoops : KernelPass<"tile-interchange-accumulation-loops"> {
  let summary = "Keep the accumulators of an elementwise loop in registers";
  let description = [{
    Moves each accumulation loop inside the loops over the elements of its tiles, and vectorizes
    those. A register tile of each accumulator is loaded before the loop, carried through it, and
    stored after it.

    A loop is left unchanged if it has a padded or bounds-checked gather, or if its operands are not
    all contiguous, or nearly so, along one axis.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
                           "::tile::TileDialect"];
}

def Vectorize : KernelPass<"tile-vectorize"> {
  let summary = "Lower the remaining ops on buffers to loops over vectors";
  let description = [{
    Lowers `linalg.generic`, `tile_cpu.scan` and `tile_cpu.argsort` to `scf` loops and `vector` ops
    on flat memrefs. Each op is vectorized along the axis in which most of its data is contiguous,
    with masked iterations at the ends of a row. Operands that are contiguous along another axis are
    transposed in registers. A reduction must follow a `linalg.fill` of its output with the identity
    element.

    The pass also applies the schedule's `cache_policy` and `intra_op_thread_count`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect", "::tile::TileDialect"];
}

def InsertCancellationChecks : KernelPass<"tile-insert-cancellation-checks"> {
  let summary = "Check for cancellation in generated loops that may run for a long time";
  let description = [{
    Inserts `tile.check_cancelled` at the end of each loop whose nest has no small static bound on
    its iterations. An innermost loop that advances through memory gets no check, since the size of
    a buffer bounds its time.
  }];
  let dependentDialects = ["::tile::TileDialect"];
}

def ExpandMath : KernelPass<"tile-expand-math"> {
  let summary = "Expand the math functions and conversions that LLVM lowers slowly";
  let description = [{
    Replaces transcendental functions by polynomial approximations, conversions of `bf16` and from
    `f64` to `f16` by integer arithmetic, and NaN-propagating minimum and maximum by comparisons.
    With AVX-512, the conversion of a 4-bit integer to `f32` becomes a table lookup. No
    `tile.elementwise` remains afterward.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def AllocateScratch : KernelPass<"tile-allocate-scratch"> {
  let summary = "Assign every buffer to scratch memory that is allocated once per call";
  let description = [{
    Replaces each `memref.alloc` by a view of scratch memory: the thread's own inside an
    `scf.forall`, and shared memory elsewhere. Buffers with disjoint live ranges share a slot. The
    pass fails unless each buffer is flat, with a size that depends only on the kernel's arguments.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::tile::TileCPUDialect"];
}

def LowerToLLVM : Pass<"tile-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower a kernel to the LLVM dialect, with the CPU runtime's calling convention";
  let description = [{
    The kernel becomes a function that reads its arguments from an array of 64-bit slots, and
    returns a status code. Each `scf.forall` is outlined into a function over a range of program
    instances, which the runtime's thread pool calls. Assertions, cancellation checks, prints and
    scratch allocation become calls to the runtime or early returns.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect"];
}
