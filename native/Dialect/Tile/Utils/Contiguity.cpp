#include "Dialect/Tile/Utils/Contiguity.h"

using namespace tile;

bool tile::isContiguousDim(Value memref, int64_t dim) {
  return cast<MemRefType>(memref.getType()).getStridesAndOffset().first[dim] == 1;
}

int64_t tile::findContiguousAxis(const View &view, function_ref<bool(Expr)> isEligible,
                                 bool allowReversed) {
  for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(view.getRank()))) {
    std::optional<int64_t> stride = view.strides[axis].getConstant();
    if ((stride == 1 || (allowReversed && stride == -1)) && isEligible(view.extents[axis]))
      return axis;
  }
  return -1;
}
