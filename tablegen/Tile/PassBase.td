#ifndef TILE_PASS_BASE
#define TILE_PASS_BASE

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<name, "::mlir::func::FuncOp">;

#endif
