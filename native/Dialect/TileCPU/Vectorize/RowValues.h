// The values of a loop nest's scalar body along one row of its iteration space.
//
// With `i` as the index within the row, each value is of one of three kinds:
//
//   - A *uniform* value does not depend on `i`. It is computed once per row, as a scalar.
//   - A *linear* value is an integer `start + i * stride`. A gather with such indices is a strided
//     load, so the value becomes a vector only if another op uses it.
//   - A *varying* value is any other. It is computed for each slice of the row, as a vector.

#pragma once

#include "Dialect/TileCPU/Vectorize/ShiftedLoads.h"

namespace tile {

/// The index `start + i * stride`.
struct LinearIndex {
  Expr start, stride;
};

class RowValues {
public:
  /// Rows of input elements are loaded through `shiftedLoads`.
  RowValues(Emitter &emitter, const ShiftedLoadGroups &shiftedLoads)
      : emitter(emitter), shiftedLoads(shiftedLoads) {}

  // Classification, once per row. A value that is never added is defined outside the body, and is
  // therefore uniform.

  void addUniform(Value value, Expr scalar) { scalars.map(value, Value(scalar)); }
  void addLinear(Value value, LinearIndex index) { linearIndices[value] = index; }
  void addVarying(ValueRange values) { varyingValues.insert_range(values); }

  /// Adds the block argument `element`, whose values are the elements of `row`.
  void addInput(Value element, const StridedRow &row);

  /// Classifies the result of the pure op `op`, whose operands must be classified. Emits the op if
  /// it is uniform or linear. Returns true if it is varying, and so needs `emitVectorOp`.
  bool classifyOp(Operation &op);

  bool isUniform(Value value) const { return !isLinear(value) && !varyingValues.contains(value); }
  bool isLinear(Value value) const { return linearIndices.contains(value); }

  Expr getScalar(Value value) const;
  LinearIndex getLinearIndex(Value value) const { return linearIndices.at(value); }

  /// Returns a linear or uniform integer as a `LinearIndex`, or nothing if `value` is varying.
  std::optional<LinearIndex> emitAsLinearIndex(Value value) const;

  /// Returns the row from which the block argument `element` is loaded, if it is varying.
  std::optional<StridedRow> getInputRow(Value element) const;

  // Vector values, once per slice.

  /// Discards the vectors of the previous slice, and starts with `initialVectors`.
  void beginSlice(const VectorSlice &newSlice, DenseMap<Value, Expr> initialVectors);
  const VectorSlice &getSlice() const { return slice; }

  /// Returns the lanes of `value` in the current slice. The result of a varying op must have been
  /// set by `emitVectorOp` or `setVector`.
  Expr getOrEmitVector(Value value);
  void setVector(Value value, Expr vector) { vectors[value] = vector; }

  /// Emits the vector form of the varying elementwise op `op`.
  void emitVectorOp(Operation &op);

private:
  std::optional<LinearIndex> emitLinearResult(Operation &op) const;
  Expr emitLinearVector(LinearIndex index, Type elementType) const;

  Emitter &emitter;
  const ShiftedLoadGroups &shiftedLoads;
  IRMapping scalars;
  DenseMap<Value, LinearIndex> linearIndices;
  DenseSet<Value> varyingValues;
  DenseMap<Value, StridedRow> inputRows;

  VectorSlice slice = {};
  DenseMap<Value, Expr> vectors;
};

} // namespace tile
