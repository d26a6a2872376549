// Type promotion, and the explicit and implicit conversions between element types.

import { createFitConstraint } from "../../ir/constraints.js";
import {
  canRepresent,
  convertScalar,
  type DType,
  dtypes,
  findCommonType,
  getIntegerLimits,
  isFloat,
  isInteger,
  isRepresentable,
  isSigned,
  isUnsigned,
} from "../../ir/dtype.js";
import { isCallInvariant, isSizeLike, Polynomial } from "../../ir/polynomial.js";
import { createOpaqueAtom } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type { CheckerContext } from "./context.js";
import { widenToF64 } from "./default-floats.js";
import { emitOperation } from "./operations.js";
import { type CheckedValue, hasFlexibleType } from "./results.js";

/** Returns the common type of `values`, or undefined if all of them are weakly typed. */
export function promoteTypes(
  context: CheckerContext,
  values: readonly CheckedValue[],
  span: Span,
): DType | undefined {
  const strongValues = values.filter((value) => !hasFlexibleType(value));
  const typedValues =
    strongValues.length > 0 ? strongValues : values.filter((value) => !value.isWeakType);
  if (typedValues.length === 0) return undefined;
  const commonType = typedValues
    .map(({ dtype }) => dtype)
    .reduce((a, b) => {
      const dtype = findCommonType(a, b);
      if (dtype) return dtype;
      const [signedType, unsignedType] = isSigned(a) ? [a, b] : [b, a];
      throw context.createElementTypeError(
        span,
        `${a} and ${b} have no common type: neither can represent every value of the other`,
        `convert one operand, with \`as ${signedType}\` or \`as ${unsignedType}\``,
      );
    });
  const flexibleValues = values.filter(hasFlexibleType);
  if (!isFloat(commonType) && flexibleValues.some(({ dtype }) => isFloat(dtype))) return "f32";
  return commonType === "bool" && flexibleValues.length > 0 ? "i32" : commonType;
}

/** Returns the type of the weakly typed `values` when no other operand determines it. */
export const getDefaultType = (values: readonly CheckedValue[]): DType =>
  values.some(({ dtype }) => isFloat(dtype)) ? "f32" : "i64";

/** Like promoteTypes, but returns the default type if all of `values` are weakly typed. */
export const promoteOrDefault = (
  context: CheckerContext,
  values: readonly CheckedValue[],
  span: Span,
): DType => promoteTypes(context, values, span) ?? getDefaultType(values);

/**
 * Converts a weakly typed `value` to its default type (f32 or i64). Other values keep their type.
 */
export function applyDefaultType(
  context: CheckerContext,
  value: CheckedValue,
  span: Span,
): CheckedValue {
  if (value.isWeakType) return promoteToType(context, value, getDefaultType([value]), span);
  return value.rebuildWithType ? { ...value, rebuildWithType: undefined } : value;
}

/**
 * Adds the constraint, checked at each call, that the exact `value` is representable in `dtype`.
 */
export function requireFit(
  context: CheckerContext,
  value: Polynomial,
  dtype: DType,
  span: Span,
): void {
  context.builder.addConstraint(createFitConstraint(value, dtype, span));
}

/** Like convertToType, except that a weakly typed integer must be representable in `dtype`. */
export function coerceToType(
  context: CheckerContext,
  value: CheckedValue,
  dtype: DType,
  span: Span,
): CheckedValue {
  if (value.rebuildWithType && dtype !== value.dtype) return value.rebuildWithType(dtype);
  if (!value.isWeakType || isFloat(value.dtype) || isFloat(dtype))
    return convertToType(context, value, dtype, span);

  const { constant, affine } = value.ir;
  if (typeof constant === "bigint" && !isRepresentable(constant, dtype)) {
    const [min, max] = getIntegerLimits(dtype);
    throw context.createElementTypeError(
      span,
      `${constant} does not fit in ${dtype}, whose range is ${min} to ${max}`,
      "use a wider type, or wrap the value explicitly with `as`",
    );
  }
  if (constant === undefined && affine && isCallInvariant(affine.base) && dtype !== "i64") {
    requireFit(context, affine.base, dtype, span);
    if (dtype === "i32") return context.createScalar(affine.base, dtype);
  }
  return convertToType(context, value, dtype, span);
}

/** Like coerceToType, for a `dtype` that the source does not state: an f32 can still be widened. */
export function promoteToType(
  context: CheckerContext,
  value: CheckedValue,
  dtype: DType,
  span: Span,
): CheckedValue {
  const promoted = coerceToType(context, value, dtype, span);
  if (dtype !== "f32") return promoted;
  if (value.widening) return { ...promoted, widening: value.widening };
  if (isFloat(value.dtype) && !hasFlexibleType(value)) return promoted;
  return { ...promoted, widening: { build: () => coerceToType(context, value, "f64", span) } };
}

const wrapToI32 = (polynomial: Polynomial): Polynomial => Polynomial.createCall("i32", polynomial);

/**
 * Returns the exact value of the integer scalar `value`, as an opaque atom if it is not symbolic.
 */
export function toPolynomial(context: CheckerContext, value: CheckedValue, span: Span): Polynomial {
  context.rejectPartialReduction(value);
  const { constant, affine, dtype } = value.ir;
  if (typeof constant === "bigint")
    return Polynomial.from(value.isWeakType ? constant : BigInt.asIntN(64, constant));
  if (!affine) return Polynomial.from(createOpaqueAtom(value.ir, context.quote(span)));
  const { base } = affine;
  if (dtype !== "i32") return base;
  if (isSizeLike(base)) {
    requireFit(context, base, "i32", span);
    return base;
  }
  const argumentType = base.atom?.kind === "argument" ? base.atom.dtype : undefined;
  return argumentType && canRepresent("i32", argumentType) ? base : wrapToI32(base);
}

/** Converts `value` as the `as` operator does. The result is strongly typed. */
export function convertToType(
  context: CheckerContext,
  value: CheckedValue,
  dtype: DType,
  span: Span,
): CheckedValue {
  const { shape, hasInferredShape, partialReduction } = value;
  const { constant, affine } = value.ir;
  // Wrapping commutes with addition, so a partial sum may be converted between integer types.
  if (partialReduction?.combiner === "add" && isInteger(value.dtype) && isInteger(dtype)) {
    const partialSum = { ...value, partialReduction: undefined };
    return { ...convertToType(context, partialSum, dtype, span), partialReduction };
  }
  // A weakly typed constant may be outside the range of its own `dtype`, so it is always folded.
  if (value.dtype === dtype && !(value.isWeakType && constant !== undefined))
    return { ...value, isWeakType: false, rebuildWithType: undefined, widening: undefined };
  if (value.widening && dtype === "f64") {
    context.rejectPartialReduction(value);
    return widenToF64(value);
  }
  if (constant !== undefined)
    return { ...context.createConstant(convertScalar(constant, dtype), dtype), hasInferredShape };
  if (value.rebuildWithType && dtype === "f64") return value.rebuildWithType(dtype);
  if (shape.length === 0 && isInteger(value.dtype)) {
    if (dtype === "i64") return context.createScalar(toPolynomial(context, value, span));
    if (dtype === "i32" && affine && isCallInvariant(affine.base)) {
      const { base } = affine;
      return context.createScalar(canRepresent(dtype, value.dtype) ? base : wrapToI32(base), dtype);
    }
  }
  const converted = emitOperation(
    context,
    { kind: "convert", inputs: [value] },
    { dtype, shape },
    span,
  );
  return { ...converted, hasInferredShape };
}

/** A store may round a float or convert an integer to a float. An assignment may do neither. */
export type ConversionRule = "store" | "assignment";

/** Returns why converting `value` to `to` requires `as`, or undefined if it does not. */
function describeLossyConversion(
  value: CheckedValue,
  to: DType,
  rule: ConversionRule,
): string | undefined {
  const from = value.dtype;
  if (isFloat(to)) {
    if (rule === "store" || hasFlexibleType(value)) return undefined;
    if (!isFloat(from)) return "the conversion is from an integer to a float";
    return from === to || dtypes[from].bits < dtypes[to].bits ? undefined : "the conversion rounds";
  }
  if (hasFlexibleType(value) && (value.canBeInteger || !isFloat(from))) return undefined;
  if (isFloat(from)) return "the conversion truncates";
  if (canRepresent(to, from)) return undefined;
  return isUnsigned(to) && isSigned(from) ? "the value may be negative" : "the value may overflow";
}

/** The destination of an implicit conversion. */
export interface ConversionTarget {
  dtype: DType;
  rule: ConversionRule;
  /** Completes "cannot implicitly convert f32 to i32 in ...", for example "store to y[i]". */
  description: string;
}

/** Throws unless `value` converts implicitly to `target`. `fix` is the explicit form to suggest. */
export function checkImplicitConversion(
  context: CheckerContext,
  value: CheckedValue,
  { dtype, rule, description }: ConversionTarget,
  span: Span,
  fix?: string,
): void {
  const reason = describeLossyConversion(value, dtype, rule);
  if (!reason) return;
  const sourceType = hasFlexibleType(value) && isFloat(value.dtype) ? "a float" : value.dtype;
  throw context.createElementTypeError(
    span,
    `cannot implicitly convert ${sourceType} to ${dtype} in ${description}: ${reason}`,
    `convert explicitly: ${fix ?? `(${context.quote(span)}) as ${dtype}`}`,
  );
}

export function convertImplicitly(
  context: CheckerContext,
  value: CheckedValue,
  target: ConversionTarget,
  span: Span,
): CheckedValue {
  checkImplicitConversion(context, value, target, span);
  return coerceToType(context, value, target.dtype, span);
}
