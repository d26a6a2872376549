// Unrolls the loops that an `unroll` directive names.
//
//   scf.for %k = %a to %b step %s {       scf.for %k = %a to %split step %two_s { body; body }
//     body                           =>   scf.for %k = %split to %b step %s { body }
//   } {tile.unroll = 2}
//
// `mlir::loopUnrollByFactor` cannot be used, because in MLIR 22 it aborts on a loop whose trip
// count is static but whose bounds are not constants, such as `scf.for %k = %a to %a`.

#include "Dialect/Tile/Transforms/Passes.h"
#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {
#define GEN_PASS_DEF_UNROLL
#include "tablegen/Tile/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Clones one iteration of `loop` at the insertion point, and returns the values that it yields.
static Exprs cloneIteration(Emitter &emitter, scf::ForOp loop, Expr inductionVariable,
                            const Exprs &iterArgs) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), Value(inductionVariable));
  mapping.map(loop.getRegionIterArgs(), toValues(iterArgs));
  for (Operation &op : loop.getBody()->without_terminator())
    emitter.clone(op, mapping);
  return llvm::map_to_vector(loop.getYieldedValues(),
                             [&](Value value) { return emitter(mapping.lookupOrDefault(value)); });
}

static void unrollLoop(scf::ForOp loop, int64_t factor) {
  assert(factor > 0 && "the unroll factor must be positive");
  Emitter emitter(loop);
  Expr start = emitter(loop.getLowerBound()), step = emitter(loop.getStep());
  Expr tripCount = emitTripCount(start, emitter(loop.getUpperBound()), step);
  Expr remainderStart = start + tripCount / factor * factor * step;
  auto emitUnrolledBody = [&](Expr first, Exprs iterArgs) {
    for (int64_t iteration : llvm::seq(factor))
      iterArgs = cloneIteration(emitter, loop, first + iteration * step, iterArgs);
    return iterArgs;
  };
  Exprs results = emitter.emitFor(start, remainderStart, step * factor,
                                  emitter.wrapValues(loop.getInitArgs()), emitUnrolledBody);
  loop.setLowerBound(remainderStart);
  loop.getInitArgsMutable().assign(toValues(results));
}

namespace {
struct Unroll : tile::impl::UnrollBase<Unroll> {
  void runOnOperation() override {
    getOperation().walk([&](scf::ForOp loop) {
      if (Attribute factor = loop->removeAttr(kUnrollAttr))
        unrollLoop(loop, cast<IntegerAttr>(factor).getInt());
    });
  }
};
} // namespace
