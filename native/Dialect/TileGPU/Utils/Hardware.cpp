#include "Dialect/TileGPU/Utils/Hardware.h"

using namespace tile;

Expr simt::emitThreadId(Emitter &emitter) {
  return emitter.createFolded<gpu::ThreadIdOp>(gpu::Dimension::x)
      .cast<arith::IndexCastUIOp>(emitter.getI32Type());
}

Expr simt::packMmaAccumulators(ArrayRef<Expr> elements) {
  assert(std::ssize(elements) == kMmaAccumulatorCount && "expected one accumulator fragment");
  Emitter &emitter = elements.front().getEmitter();
  Expr fragment = emitter.materialize(0, VectorType::get({2, 2}, elements.front().getType()));
  for (int64_t index : llvm::seq(kMmaAccumulatorCount))
    fragment = emitter.createFolded<vector::InsertOp>(elements[index], fragment,
                                                      ArrayRef{index / 2, index % 2});
  return fragment;
}

Exprs simt::unpackMmaAccumulators(Expr fragment) {
  return llvm::map_to_vector(llvm::seq(kMmaAccumulatorCount), [&](int64_t index) {
    return fragment.getEmitter().createFolded<vector::ExtractOp>(fragment,
                                                                 ArrayRef{index / 2, index % 2});
  });
}
