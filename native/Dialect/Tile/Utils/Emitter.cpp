// The members of `Emitter`: constants and structured control flow.

#include "Dialect/Tile/Utils/Emitter.h"

using namespace tile;

Expr Emitter::operator()(OpFoldResult value) {
  if (auto attribute = dyn_cast<Attribute>(value))
    return emitIndex(cast<IntegerAttr>(attribute).getInt());
  return (*this)(cast<Value>(value));
}

Exprs Emitter::wrapValues(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return (*this)(value); });
}

SmallVector<Value> tile::toValues(ArrayRef<Expr> exprs) { return {exprs.begin(), exprs.end()}; }

Expr Emitter::materialize(Expr expr, Type type) {
  assert(expr && "cannot materialize a null Expr");
  auto vectorType = dyn_cast<VectorType>(type);
  if (expr.value)
    return (*this)(expr.value).broadcast(vectorType ? vectorType.getNumElements() : 0);

  Type elementType = getElementTypeOrSelf(type);
  int64_t integer = expr.integerLiteral.value_or(0);
  TypedAttr attribute;
  if (isa<FloatType>(elementType)) {
    attribute = getFloatAttr(elementType, expr.floatLiteral.value_or(static_cast<double>(integer)));
  } else {
    assert(expr.integerLiteral && "a float literal requires a float type");
    unsigned bitWidth = elementType.isIndex() ? 64 : elementType.getIntOrFloatBitWidth();
    attribute = getIntegerAttr(elementType, APInt(64, integer).trunc(bitWidth));
  }
  if (vectorType)
    attribute = DenseElementsAttr::get(vectorType, attribute);
  return {*this, arith::ConstantOp::create(*this, attribute)};
}

Expr Emitter::emitIota(int64_t laneCount, Type elementType, int64_t step) {
  auto elements = llvm::map_to_vector(llvm::seq(laneCount), [&](int64_t lane) -> Attribute {
    return getIntegerAttr(elementType, lane * step);
  });
  auto attribute = DenseElementsAttr::get(VectorType::get(laneCount, elementType), elements);
  return {*this, arith::ConstantOp::create(*this, attribute)};
}

Exprs Emitter::emitFor(Expr start, Expr end, Expr step, const Exprs &inits,
                       function_ref<Exprs(Expr, const Exprs &)> emitBody) {
  std::optional<int64_t> constantStart = start.getConstant(), constantStep = step.getConstant();
  int64_t maxEnd = end.getStaticUpperBound();
  if (constantStart && maxEnd <= *constantStart)
    return inits;
  if (constantStart && constantStep && maxEnd <= *constantStart + *constantStep)
    return emitIfElse(
        emitIndex(start) < end, [&] { return emitBody(emitIndex(start), inits); },
        [&] { return inits; });

  auto loop = scf::ForOp::create(*this, emitIndex(start), emitIndex(end), emitIndex(step),
                                 toValues(inits), [](auto &&...) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  Exprs yielded = emitBody((*this)(loop.getInductionVar()), wrapValues(loop.getRegionIterArgs()));
  assert(yielded.size() == inits.size() && "the body must yield each loop-carried value");
  scf::YieldOp::create(*this, toValues(yielded));
  return wrapValues(loop.getResults());
}

void Emitter::emitFor(Expr start, Expr end, Expr step, function_ref<void(Expr)> emitBody) {
  emitFor(start, end, step, {}, [&](Expr index, const Exprs &) {
    emitBody(index);
    return Exprs();
  });
}

void Emitter::emitLoopNest(ArrayRef<Expr> extents, function_ref<void(const Exprs &)> emitBody) {
  if (extents.empty())
    return emitBody({});
  emitLoopNest(extents.drop_back(), [&](const Exprs &outerIndices) {
    emitFor(0, extents.back(), 1, [&](Expr index) {
      Exprs indices = outerIndices;
      indices.push_back(index);
      emitBody(indices);
    });
  });
}

Exprs Emitter::emitIfElse(Expr condition, function_ref<Exprs()> emitThen,
                          function_ref<Exprs()> emitElse) {
  if (std::optional<int64_t> constant = condition.getConstant())
    return *constant ? emitThen() : emitElse();

  // The branches are built in detached regions, because they determine the op's result types.
  auto emitBranch = [&](Region &region, function_ref<Exprs()> emitBody) {
    InsertionGuard guard(*this);
    createBlock(&region);
    return scf::YieldOp::create(*this, toValues(emitBody()));
  };
  Region thenRegion, elseRegion;
  scf::YieldOp thenYield = emitBranch(thenRegion, emitThen);
  scf::YieldOp elseYield = emitBranch(elseRegion, emitElse);
  assert(llvm::equal(thenYield.getOperandTypes(), elseYield.getOperandTypes()) &&
         "the branches must yield the same types");

  auto ifOp = scf::IfOp::create(*this, thenYield.getOperandTypes(), condition,
                                /*addThenBlock=*/false, /*addElseBlock=*/false);
  ifOp.getThenRegion().takeBody(thenRegion);
  if (ifOp.getNumResults() || elseYield->getPrevNode())
    ifOp.getElseRegion().takeBody(elseRegion);
  return wrapValues(ifOp.getResults());
}

void Emitter::emitIf(Expr condition, function_ref<void()> emitThen, function_ref<void()> emitElse) {
  auto emitBranch = [](function_ref<void()> emitBody) {
    if (emitBody)
      emitBody();
    return Exprs();
  };
  emitIfElse(condition, [&] { return emitBranch(emitThen); }, [&] { return emitBranch(emitElse); });
}

void Emitter::inlineBody(Block &body, ValueRange arguments) {
  for (auto [parameter, argument] : llvm::zip_equal(body.getArguments(), arguments))
    parameter.replaceAllUsesWith(argument);
  getInsertionBlock()->getOperations().splice(getInsertionPoint(), body.getOperations(),
                                              body.begin(), std::prev(body.end()));
}
