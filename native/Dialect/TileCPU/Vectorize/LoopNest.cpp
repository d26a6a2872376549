#include "Dialect/TileCPU/Vectorize/LoopNest.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

using namespace tile;

LoopNest LoopNest::fromGeneric(Emitter &emitter, linalg::GenericOp op) {
  // An op without loops gets one of extent 1, so that there is always an axis to vectorize.
  size_t rank = std::max(op.getNumLoops(), 1u);
  LoopNest nest{op.getBody(), Exprs(rank, emitter.emitIndex(1)), Exprs(rank, emitter.emitIndex(0))};

  // For each operand: its view, and for each loop the axis of that view that it indexes, or -1.
  SmallVector<std::pair<View, SmallVector<int64_t>>> operands;
  for (auto [memref, map] : llvm::zip_equal(op.getOperands(), op.getIndexingMapsArray())) {
    auto &[view, axes] =
        operands.emplace_back(View::fromMemRef(emitter, memref), SmallVector<int64_t>(rank, -1));
    for (auto [axis, index] : llvm::enumerate(map.getResults())) {
      if (auto loop = dyn_cast<AffineDimExpr>(index)) {
        axes[loop.getPosition()] = static_cast<int64_t>(axis);
        nest.extents[loop.getPosition()] = view.extents[axis];
      } else {
        assert(index == 0 && "an indexing map must consist of loop indices and zeros");
      }
    }
  }
  for (auto [index, operand] : llvm::enumerate(operands)) {
    View view = operand.first.broadcastInDims(operand.second, nest.extents);
    if (index < op.getInputs().size())
      nest.inputs.push_back({view});
    else
      nest.outputs.push_back({view, nest.body->getTerminator()->getOperand(nest.outputs.size())});
  }

  for (auto [axis, iteratorType] : llvm::enumerate(op.getIteratorTypesArray()))
    if (iteratorType == utils::IteratorType::reduction)
      nest.reductionAxes.push_back(static_cast<int64_t>(axis));
  if (nest.reductionAxes.empty())
    return nest;

  Output output = nest.outputs.pop_back_val();
  Value accumulator = nest.body->getArguments().back();
  nest.combiner = output.result.getDefiningOp();
  assert(nest.combiner && nest.combiner->getNumOperands() == 2 &&
         llvm::is_contained(nest.combiner->getOperands(), accumulator) &&
         "a reduction must yield a binary op of its accumulator");
  output.result = nest.combiner->getOperand(nest.combiner->getOperand(0) == accumulator ? 1 : 0);
  nest.reductionOutput = output;
  return nest;
}

static SmallVector<View *> collectOperandViews(LoopNest &nest) {
  SmallVector<View *> views;
  for (LoopNest::Input &input : nest.inputs)
    views.push_back(&input.view);
  for (LoopNest::Output &output : nest.outputs)
    views.push_back(&output.view);
  if (nest.reductionOutput)
    views.push_back(&nest.reductionOutput->view);
  return views;
}

LoopNest LoopNest::createSubNest(const Exprs &subStarts, const Exprs &subExtents) const {
  assert(llvm::all_of(starts, [](Expr start) { return start.isConstant(0); }) &&
         "the nest must not be a sub-nest already");
  LoopNest subNest = *this;
  subNest.starts = subStarts;
  subNest.extents = subExtents;
  for (View *view : collectOperandViews(subNest))
    *view = view->createSubview(subStarts, subExtents);
  return subNest;
}

/// Whether the rows of a tensor are adjacent is often known only at run time. The collapsed and the
/// original nest differ only in their extents, so a select chooses one without duplicating code.
void LoopNest::collapseAxes() {
  if (!body->getOps<linalg::IndexOp>().empty())
    return;
  SmallVector<View *> views = collectOperandViews(*this);
  for (int64_t inner = getRank() - 1, outer = inner - 1; outer >= 0; --outer) {
    if (extents[outer].isConstant(1))
      continue;
    Expr canCollapse;
    for (View *view : views) {
      Expr areRowsAdjacent = emitEqual(view->strides[outer], view->strides[inner] * extents[inner]);
      // A run-time test is worthwhile only for a row-major tensor. Scratch buffers pad their rows.
      bool isRowMajorTensor = view->strides[inner].isConstant(1) &&
                              !view->strides[outer].isConstant(0) && !view->isScratch();
      if (areRowsAdjacent.isConstant(0) || (!areRowsAdjacent.isConstant(1) && !isRowMajorTensor))
        return;
      canCollapse = canCollapse & areRowsAdjacent;
    }
    if (isReductionAxis(outer) != isReductionAxis(inner))
      return;
    extents[inner] = select(canCollapse, extents[outer] * extents[inner], extents[inner]);
    extents[outer] = select(canCollapse, getEmitter().emitIndex(1), extents[outer]);
    for (View *view : views)
      view->extents = extents;
  }
}

Expr LoopNest::emitCombiner(Expr lhs, Expr rhs) const {
  assert(combiner && "the nest must be a reduction");
  unifyTypes(lhs, rhs);
  Emitter &emitter = lhs.getEmitter();
  Operation *combined = emitter.create(emitter.getLoc(), combiner->getName().getIdentifier(),
                                       {lhs, rhs}, lhs.getType(), combiner->getAttrs());
  return emitter(combined->getResult(0));
}

bool LoopNest::hasExtents(ArrayRef<Value> otherExtents) const {
  return llvm::equal(extents, otherExtents,
                     [](Value lhs, Value rhs) { return isEqualConstantIntOrValue(lhs, rhs); });
}

bool LoopNest::isReused(const View &view) const {
  return llvm::any_of(llvm::seq(getRank()), [&](int64_t axis) {
    return view.strides[axis].isConstant(0) && !isShortExtent(extents[axis]);
  });
}

bool LoopNest::areAllInputsReused() const {
  return llvm::all_of(inputs, [&](const Input &input) { return isReused(input.view); });
}
