#include "Dialect/TileCPU/Vectorize/RowValues.h"

using namespace tile;

void RowValues::addInput(Value element, const StridedRow &row) {
  if (row.stride.isConstant(0))
    return addUniform(element, row.loadElement(0));
  inputRows[element] = row;
  varyingValues.insert(element);
}

bool RowValues::classifyOp(Operation &op) {
  if (llvm::all_of(op.getOperands(), [&](Value operand) { return isUniform(operand); })) {
    emitter.clone(op, scalars);
    return false;
  }
  assert(op.getNumResults() == 1 && "expected an elementwise op");
  if (std::optional<LinearIndex> index = emitLinearResult(op)) {
    addLinear(op.getResult(0), *index);
    return false;
  }
  addVarying(op.getResults());
  return true;
}

Expr RowValues::getScalar(Value value) const {
  assert(isUniform(value) && "only a uniform value has a scalar");
  return emitter(scalars.lookupOrDefault(value));
}

std::optional<LinearIndex> RowValues::emitAsLinearIndex(Value value) const {
  if (varyingValues.contains(value))
    return std::nullopt;
  if (isLinear(value))
    return getLinearIndex(value);
  return LinearIndex{getScalar(value).cast<arith::IndexCastOp>(emitter.getIndexType()),
                     emitter.emitIndex(0)};
}

std::optional<StridedRow> RowValues::getInputRow(Value element) const {
  auto row = inputRows.find(element);
  return row == inputRows.end() ? std::nullopt : std::optional(row->second);
}

std::optional<LinearIndex> RowValues::emitLinearResult(Operation &op) const {
  if (!isa<arith::IndexCastOp, arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) ||
      !hasAddressWidth(op.getResult(0).getType()))
    return std::nullopt;
  std::optional<LinearIndex> lhs = emitAsLinearIndex(op.getOperand(0));
  if (isa<arith::IndexCastOp>(op))
    return lhs;
  std::optional<LinearIndex> rhs = emitAsLinearIndex(op.getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  if (isa<arith::AddIOp>(op))
    return LinearIndex{lhs->start + rhs->start, lhs->stride + rhs->stride};
  if (isa<arith::SubIOp>(op))
    return LinearIndex{lhs->start - rhs->start, lhs->stride - rhs->stride};
  // A product is linear only if one factor is uniform.
  if (!lhs->stride.isConstant(0) && !rhs->stride.isConstant(0))
    return std::nullopt;
  return LinearIndex{lhs->start * rhs->start, lhs->stride * rhs->start + rhs->stride * lhs->start};
}

void RowValues::beginSlice(const VectorSlice &newSlice, DenseMap<Value, Expr> initialVectors) {
  slice = newSlice;
  vectors = std::move(initialVectors);
}

Expr RowValues::emitLinearVector(LinearIndex index, Type elementType) const {
  Expr laneOffsets = emitter.emitIota(slice.lanes, elementType) *
                     index.stride.cast<arith::IndexCastOp>(elementType);
  Expr firstLane = index.start + slice.index * index.stride;
  return laneOffsets + firstLane.cast<arith::IndexCastOp>(elementType);
}

Expr RowValues::getOrEmitVector(Value value) {
  if (Expr vector = vectors.lookup(value))
    return vector;
  Expr vector;
  if (std::optional<StridedRow> row = getInputRow(value))
    vector = shiftedLoads.load(*row, slice);
  else if (isLinear(value))
    vector = emitLinearVector(getLinearIndex(value), value.getType());
  else
    vector = getScalar(value).broadcast(slice.lanes);
  setVector(value, vector);
  return vector;
}

void RowValues::emitVectorOp(Operation &op) {
  Value result = op.getResult(0);
  // Truncating the start and the stride avoids a vector of 64-bit lanes.
  if (isa<arith::TruncIOp>(op) && isLinear(op.getOperand(0)))
    return setVector(result, emitLinearVector(getLinearIndex(op.getOperand(0)), result.getType()));
  auto operands = llvm::map_to_vector(
      op.getOperands(), [&](Value operand) -> Value { return getOrEmitVector(operand); });
  Operation *vectorOp = emitter.clone(op);
  vectorOp->setOperands(operands);
  vectorOp->getResult(0).setType(VectorType::get(slice.lanes, result.getType()));
  setVector(result, emitter(vectorOp->getResult(0)));
}
