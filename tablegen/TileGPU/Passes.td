// The passes of the GPU back end, in pipeline order.

include "Tile/PassBase.td"

def ParallelizeFills : KernelPass<"tile-parallelize-fills"> {
  let summary = "Wrap each top-level store of a splat in a grid";
  let description = [{
    Code outside a grid runs on one thread block. This pass tiles each top-level `tile.store` of a
    `tile.splat`, such as the zeroing of an output, so that it becomes a launch with many thread
    blocks. Other stores, and fills inside a grid, loop or branch, are unchanged.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::tile::TileDialect"];
}

def OutlineDeviceKernels : Pass<"tile-outline-device-kernels", "::mlir::ModuleOp"> {
  let summary = "Split a kernel into the device kernels that the host launches";
  let description = [{
    Each grid becomes a device kernel with one thread block per program instance, and the code
    between grids becomes device kernels with one thread block. Loops and branches around grids
    become the edges of a launch graph. Device kernel 0 computes the grid sizes and the workspace
    size. A value that a later device kernel uses is rematerialized if it is cheap, and otherwise
    passed through the workspace. The module must contain exactly one kernel.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::tile::TileDialect", "::tile::TileGPUDialect"
  ];
}

def DistributeToThreads : KernelPass<"tile-distribute-to-threads"> {
  let summary = "Convert the program of a thread block into the program of one thread";
  let description = [{
    Assigns a linear layout to each tile, and replaces the tile with the elements that the layout
    gives to one thread. It lowers matmuls, reductions, scans and sorts, converts between layouts
    through shared memory, and software-pipelines the loads of matmul operands. It emits a
    `tile_gpu.access_marker` for each memory access, and a `memref.alloc` for each buffer.

    The pass has no defaults. It fails unless the kernel has a `tile_gpu.schedule`, and each matmul
    has the algorithm `fma`, or `mma` with operands that tensor cores support. Grids must be
    outlined, and elementwise ops on tiles must be fused into maps.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect", "::mlir::nvgpu::NVGPUDialect", "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect", "::tile::TileDialect",
    "::tile::TileGPUDialect"
  ];
}

def InsertBarriers : KernelPass<"tile-insert-barriers"> {
  let summary = "Insert thread-block barriers between conflicting accesses";
  let description = [{
    Inserts a `gpu.barrier` at each `tile_gpu.access_marker` that has a read-after-write,
    write-after-read or write-after-write hazard with an access to the same buffer since the
    previous barrier. Hazards between iterations of a loop count, unless the marker's origins show
    that the iterations access disjoint elements. All markers are erased.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

def AllocateDeviceMemory : Pass<"tile-allocate-device-memory", "::mlir::ModuleOp"> {
  let summary = "Assign each buffer an offset in shared memory or scratch memory";
  let description = [{
    Replaces each `memref.alloc` with a view. A workgroup buffer is placed in dynamic shared memory,
    whose size becomes `tile_gpu.shared_bytes`. Any other is placed in the thread block's part of
    the global scratch buffer, whose size device kernel 0 reports to the host. The pass fails if the
    length of a scratch buffer depends on anything but the kernel's sizes.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::tile::TileGPUDialect"
  ];
}

def ExpandDeviceMath : KernelPass<"tile-expand-device-math"> {
  let summary = "Expand transcendental functions without library calls";
  let description = [{
    Expands the remaining `tile.elementwise` ops into polynomial approximations, using
    `ex2.approx` for f32 exponentials. Unlike `tile-expand-math`, it also expands the argument
    reduction of large angles and `arith.remf`, since a device kernel links no math library.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def LowerToNVVM : Pass<"tile-lower-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lower each device kernel to a CUDA entry point in the LLVM and NVVM dialects";
  let description = [{
    Gives each device kernel the calling convention of `Runtime/Abi/CudaAbi.h`, and lowers failed
    checks, prints and cancellation checks to accesses of the status buffer. The launch graph is
    serialized as the module's `tile_gpu.manifest`. Each device kernel must have a
    `tile_gpu.schedule`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
    "::tile::TileGPUDialect"
  ];
}
