// An embedded DSL for arithmetic and structured control flow, with which a code generator reads
// like the code that it generates:
//
//   emitter.emitFor(0, rowCount, 1, [&](Expr row) { use(offset + row * stride); });

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

class Emitter;

/// A scalar or vector value, an untyped literal, or null. An operation gives a literal the type of
/// its other operand, broadcasts a scalar operand to match a vector one, and folds if it can.
/// Integer comparisons are signed, but `/`, `%` and `>>` are unsigned.
class Expr {
public:
  Expr() {}
  Expr(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}
  template <std::integral T> Expr(T literal) : integerLiteral(static_cast<int64_t>(literal)) {}
  Expr(double literal) : floatLiteral(literal) {}

  operator Value() const { return value; }
  /// Returns false for a null `Expr`.
  explicit operator bool() const { return value || integerLiteral || floatLiteral; }

  bool isLiteral() const { return !value; }
  Emitter &getEmitter() const {
    assert(emitter && "a literal or null Expr has no emitter");
    return *emitter;
  }
  Type getType() const {
    assert(value && "a literal or null Expr has no type");
    return value.getType();
  }
  Type getElementType() const { return getElementTypeOrSelf(getType()); }
  bool isFloat() const { return isa<FloatType>(getElementType()); }
  unsigned getBitWidth() const { return getElementType().getIntOrFloatBitWidth(); }
  /// Returns the number of lanes of a vector, or 0 for a scalar or a literal.
  int64_t getLaneCount() const;
  /// Returns `elementType`, or a vector of it that has as many lanes as this value.
  Type getTypeWithElement(Type elementType) const;

  /// Returns the value of an integer literal, constant or constant splat.
  std::optional<int64_t> getConstant() const;
  bool isConstant(int64_t expected) const { return getConstant() == expected; }
  /// Returns a constant upper bound of this integer, or INT64_MAX if none is known.
  int64_t getStaticUpperBound() const;

  /// Materializes `other` with the type of this value.
  Expr withSameType(Expr other) const;
  /// Broadcasts a scalar to `laneCount` lanes. Has no effect on a vector, or if `laneCount` is 0.
  Expr broadcast(int64_t laneCount) const;
  /// Returns the vector whose lane `i` is lane `getSourceLane(i)` of the concatenation of this
  /// vector and `second`.
  Expr shuffle(int64_t laneCount, function_ref<int64_t(int64_t)> getSourceLane,
               Expr second = {}) const;
  Expr slice(int64_t firstLane, int64_t laneCount) const;
  Expr extractLane(Expr index) const;

  /// Applies the conversion `Op`, such as `arith::ExtFOp`, unless the type already matches.
  template <typename Op> Expr cast(Type elementType) const;
  Expr bitcast(Type elementType) const { return cast<arith::BitcastOp>(elementType); }
  /// Reinterprets this value as an integer of the same width.
  Expr bitcastToInteger() const;
  /// Applies the unary `Op`, whose result has the type of its operand.
  template <typename Op> Expr apply() const;

private:
  friend class Emitter;
  Emitter *emitter = nullptr;
  Value value;
  std::optional<int64_t> integerLiteral;
  std::optional<double> floatLiteral;
};

using Exprs = SmallVector<Expr>;

/// The builder that creates the ops of the `Expr`s that refer to it.
class Emitter : public ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, with the location of `op`.
  explicit Emitter(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op), kernel(getParentKernel(op)) {}
  Emitter(const Emitter &) = delete;

  /// The kernel that contains the op passed to the constructor, or null if there is none.
  const func::FuncOp kernel;

  /// Wraps `value` in an `Expr`, which is null if `value` is.
  Expr operator()(Value value) { return value ? Expr(*this, value) : Expr(); }
  Expr operator()(OpFoldResult value);
  Exprs wrapValues(ValueRange values);
  template <typename Op, typename... Args> Expr createFolded(Args &&...args) {
    return {*this, createOrFold<Op>(std::forward<Args>(args)...)};
  }

  /// Converts a literal to a constant of `type`, or broadcasts a scalar if `type` is a vector.
  Expr materialize(Expr expr, Type type);
  Expr emitIndex(Expr expr) { return materialize(expr, getIndexType()); }
  /// Emits the constant vector `[0, step, 2 * step, ...]`.
  Expr emitIota(int64_t laneCount, Type elementType, int64_t step = 1);

  /// Emits an `scf.for` and returns its results. `emitBody` takes the induction variable and the
  /// loop-carried values, and returns their next values. A loop that provably runs at most once
  /// becomes an `scf.if`, and one that never runs is omitted.
  Exprs emitFor(Expr start, Expr end, Expr step, const Exprs &inits,
                function_ref<Exprs(Expr, const Exprs &)> emitBody);
  void emitFor(Expr start, Expr end, Expr step, function_ref<void(Expr)> emitBody);
  /// Emits a loop from 0 to each of `extents` with step 1, the first outermost.
  void emitLoopNest(ArrayRef<Expr> extents, function_ref<void(const Exprs &)> emitBody);

  /// Emits an `scf.if` and returns its results. If `condition` is constant, only the taken branch
  /// is emitted, inline.
  Exprs emitIfElse(Expr condition, function_ref<Exprs()> emitThen, function_ref<Exprs()> emitElse);
  void emitIf(Expr condition, function_ref<void()> emitThen, function_ref<void()> emitElse = {});

  /// Moves the ops of `body`, except its terminator, to the insertion point, and replaces its block
  /// arguments with `arguments`.
  void inlineBody(Block &body, ValueRange arguments);
};

template <typename Op> Expr Expr::cast(Type elementType) const {
  if (elementType == getElementType())
    return *this;
  return emitter->createFolded<Op>(getTypeWithElement(elementType), value);
}

template <typename Op> Expr Expr::apply() const { return getEmitter().createFolded<Op>(value); }

SmallVector<Value> toValues(ArrayRef<Expr> exprs);

/// Materializes or broadcasts one operand to the type of the other. At most one may be a literal.
void unifyTypes(Expr &lhs, Expr &rhs);

template <typename Op> Expr emitBinary(Expr lhs, Expr rhs) {
  unifyTypes(lhs, rhs);
  return lhs.getEmitter().createFolded<Op>(Value(lhs), Value(rhs));
}

Expr operator+(Expr lhs, Expr rhs);
Expr operator-(Expr lhs, Expr rhs);
Expr operator-(Expr operand);
Expr operator*(Expr lhs, Expr rhs);
Expr operator/(Expr lhs, Expr rhs);
Expr operator%(Expr lhs, Expr rhs);
/// A null operand stands for a mask that is true in every lane, so `mask & Expr()` is `mask`.
Expr operator&(Expr lhs, Expr rhs);
Expr operator|(Expr lhs, Expr rhs);
Expr operator^(Expr lhs, Expr rhs);
Expr operator~(Expr operand);
Expr operator<<(Expr lhs, Expr rhs);
Expr operator>>(Expr lhs, Expr rhs);
Expr operator<(Expr lhs, Expr rhs);
Expr operator<=(Expr lhs, Expr rhs);
Expr operator>(Expr lhs, Expr rhs);
Expr operator>=(Expr lhs, Expr rhs);
Expr emitEqual(Expr lhs, Expr rhs);
Expr emitNotEqual(Expr lhs, Expr rhs);
/// Emits an unsigned `lhs < rhs`, which for a non-negative `rhs` tests `0 <= lhs && lhs < rhs`.
Expr emitUnsignedLess(Expr lhs, Expr rhs);

/// For floats, these return `rhs` if either operand is NaN, which takes one instruction on x86.
Expr min(Expr lhs, Expr rhs);
Expr max(Expr lhs, Expr rhs);
Expr select(Expr condition, Expr trueValue, Expr falseValue);
Expr fma(Expr lhs, Expr rhs, Expr addend);
Expr roundUp(Expr value, int64_t multiple);

/// Returns the index `value`, annotated with the caller's guarantee that it is at most `bound`.
Expr assumeUpperBound(Expr value, Expr bound);
/// Emits an upper bound of `extent` that depends only on the kernel's arguments. Returns null if
/// none is known.
Expr emitCallInvariantBound(Expr extent);

/// Emits the trip count of a loop with a positive `step`.
Expr emitTripCount(Expr start, Expr end, Expr step);
/// Emits `ceil(log2(length))` for an index, which is 0 if `length` is at most 1.
Expr emitCeilLog2(Expr length);
/// Emits an i1 that is true if any lane of `mask` is.
Expr emitAnyLane(Expr mask);
/// Concatenates `vectors`, which must have the same type.
Expr concatenateVectors(ArrayRef<Expr> vectors);

} // namespace tile
