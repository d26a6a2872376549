// Lowers the elementwise functions that take a few instructions. Where the LLVM instruction has
// undefined behavior, the lowering produces NumPy's result.
//
//   %r = tile.elementwise shl %a, %n   =>   %s = arith.shli %a, %n
//                                           %r = arith.select %is_in_range, %s, %zero

#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/Tile/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_LOWERARITHMETIC
#include "tablegen/Tile/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
struct LowerArithmetic : tile::impl::LowerArithmeticBase<LowerArithmetic> {
  void runOnOperation() override {
    getOperation().walk([](ElementwiseOp op) {
      if (isTile(op))
        return;
      Emitter emitter(op);
      if (Expr lowered =
              emitArithmetic(op.getKind(), op.getIsUnsigned(), getElementTypeOrSelf(op.getType()),
                             emitter.wrapValues(op.getInputs()))) {
        op.replaceAllUsesWith(Value(lowered));
        op.erase();
      }
    });
  }
};
} // namespace
