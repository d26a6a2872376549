// The results of checking an expression.

import type { DType } from "../../ir/dtype.js";
import type { Polynomial } from "../../ir/polynomial.js";
import type { Combiner, Loop, Tensor, TileType, Value } from "../../ir/program.js";
import type { Span } from "../../support/source.js";

/** An IR value, with the properties of its expression that affect only type checking. */
export interface CheckedValue extends TileType {
  kind: "value";
  ir: Value;
  /**
   * True for a scalar computed from literals and sizes only. It adopts the other operand's type.
   */
  isWeakType?: boolean;
  /**
   * Present for a selection among weakly typed values or a tile filled with one. It emits the same
   * expression again in `dtype`, so that the expression can still adopt the other operand's type.
   */
  rebuildWithType?: (dtype: DType) => CheckedValue;
  /** True if `rebuildWithType` is exact for integer types too, although `dtype` is a float. */
  canBeInteger?: boolean;
  /** True for `zeros()`, `ones()` and `full(x)`, which take their shape from their context. */
  hasInferredShape?: boolean;
  /** Present for an f32 that is computed from integers and literals only. See default-floats.ts. */
  widening?: Widening;
  partialReduction?: PartialReduction;
  /** The loop whose variable this is. */
  loop?: Loop;
  /** For a `const` parameter of type bool, the size that is 1 if it is true and otherwise 0. */
  booleanSymbol?: Polynomial;
}

/** Recomputes an f32 value in f64. */
export interface Widening {
  /** Present if `build` is memoized: the operands whose f64 versions it still has to build. */
  operands?: CheckedValue[];
  build(): CheckedValue;
}

/**
 * Marks a reduction along a grid axis, which is one program instance's part of the total. Only an
 * atomic update with `combiner` may use it. Any other use is the error described here.
 */
export interface PartialReduction {
  combiner: Combiner;
  span: Span;
  message: string;
  hint: string;
}

/** A "tuple" is the result of a `fn` that does not return exactly one value. */
export type ExprResult =
  | CheckedValue
  | Tensor
  | { kind: "type"; dtype: DType }
  | { kind: "string"; text: string }
  | { kind: "list" | "tuple"; items: ExprResult[] }
  | { kind: "none" };

export const EMPTY_TUPLE: ExprResult = { kind: "tuple", items: [] };

export const packTuple = (items: ExprResult[]): ExprResult =>
  items.length === 1 ? items[0] : { kind: "tuple", items };

export const unpackTuple = (result: ExprResult): ExprResult[] =>
  result.kind === "tuple" ? result.items : [result];

/** Returns `ir` as a strongly typed value with no other properties. */
export const wrapValue = (ir: Value): CheckedValue => ({
  kind: "value",
  dtype: ir.dtype,
  shape: ir.shape,
  space: ir.space,
  ir,
});

/** Returns true if `value` can still adopt the type of another operand. */
export const hasFlexibleType = (value: CheckedValue): boolean =>
  value.isWeakType === true || value.rebuildWithType !== undefined;
