// Checks loads, stores and atomic updates.

import {
  type Access,
  type Combiner,
  getBuiltinName,
  type PaddingMode,
  type Shape,
} from "../../ir/program.js";
import { suggestAlternatives } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type { Expr, ExprOfKind } from "../syntax/ast.js";
import { broadcastInDims, broadcastTo } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { attachWidening, widenOperand } from "./default-floats.js";
import { createMismatchError, expectValue } from "./expect-kind.js";
import { checkBool, checkExpression } from "./expressions.js";
import { type CheckedValue, wrapValue } from "./results.js";
import { checkSubscripts, type PendingAccess } from "./subscripts.js";
import { applyDefaultType, type ConversionTarget, convertImplicitly } from "./type-promotion.js";

export type StoreKind = "store" | Combiner;

/** The padding modes that the source names with a string. */
const INDEX_REMAPPING_MODES: readonly PaddingMode[] = ["edge", "reflect", "wrap"];

interface AccessOptions {
  mask?: CheckedValue;
  paddingMode?: PaddingMode;
  /** The result at masked or out-of-bounds indices, if `paddingMode` is "constant". */
  padding?: CheckedValue;
}

function expectSubscript(
  context: CheckerContext,
  expr: Expr,
  kind: Access["kind"],
): ExprOfKind<"subscript"> {
  if (expr.kind === "subscript") return expr;
  const callee = getBuiltinName(kind);
  const message = `${callee} requires a subscripted tensor, not ${context.quote(expr)}`;
  throw context.createError(expr, message, `write ${callee}(x[i], ...)`);
}

export const checkMask = (context: CheckerContext, expr: Expr, shape: Shape): CheckedValue =>
  broadcastTo(context, checkBool(context, expr, "a mask"), shape, expr, "the mask");

/**
 * Broadcasts the indices of `pendingAccess` to its shape, and returns the access. These broadcasts
 * have no syntax of their own, so the printer relies on their directly preceding the load or the
 * store.
 */
function createAccess(
  context: CheckerContext,
  { source, name, shape, indices, span }: PendingAccess,
  kind: Access["kind"],
  { mask, paddingMode }: AccessOptions,
): Access {
  return context.builder.createAccess({
    kind,
    source: source.kind === "tensor" ? source : context.toOperand(source),
    name,
    shape,
    indices: indices.map((index) => ({
      value: context.toOperand(
        broadcastInDims(context, index.value, index.axes, shape, index.span),
      ),
      span: index.span,
    })),
    mask: mask && context.toOperand(mask),
    paddingMode,
    span,
  });
}

export function emitLoad(
  context: CheckerContext,
  pendingAccess: PendingAccess,
  options: AccessOptions = {},
): CheckedValue {
  const { source } = pendingAccess;
  const { padding, paddingMode } = options;
  const access = createAccess(context, pendingAccess, "load", options);
  const result = wrapValue(context.builder.load(access, padding && context.toOperand(padding)));
  if (paddingMode) context.countBranch();
  if (source.kind === "tensor") return result;
  return attachWidening(context, result, padding ? [source, padding] : [source], () => {
    const widenedPadding = padding && widenOperand(padding);
    return emitLoad(
      context,
      { ...pendingAccess, source: widenOperand(source) },
      { ...options, padding: widenedPadding },
    );
  });
}

/** Checks the `pad:` argument `expr`, which is a value or the name of an index remapping mode. */
function checkPadding(
  context: CheckerContext,
  expr: Expr,
  pendingAccess: PendingAccess,
  isMasked: boolean,
): AccessOptions {
  const result = checkExpression(context, expr);
  if (result.kind !== "string") {
    const description = `the padding of ${pendingAccess.name}`;
    const target = { dtype: pendingAccess.source.dtype, rule: "store", description } as const;
    const value = convertImplicitly(context, expectValue(context, result, expr), target, expr);
    const padding =
      value.shape.length > 0
        ? broadcastTo(context, value, pendingAccess.shape, expr, description)
        : value;
    return { paddingMode: "constant", padding };
  }
  const paddingMode = INDEX_REMAPPING_MODES.find((mode) => mode === result.text);
  if (!paddingMode) {
    const hint = suggestAlternatives(result.text, INDEX_REMAPPING_MODES);
    throw context.createError(expr, `unknown padding mode "${result.text}"`, hint);
  }
  if (isMasked) {
    const message = `a masked load requires a padding value, not the mode "${paddingMode}"`;
    throw context.createError(expr, message, "use pad: 0, or select afterwards with where()");
  }
  return { paddingMode };
}

/** Checks the subscript expression `expr`, with the optional arguments of the `load` built-in. */
export function checkLoad(
  context: CheckerContext,
  expr: Expr,
  args: { pad?: Expr; mask?: Expr } = {},
): CheckedValue {
  const subscriptExpr = expectSubscript(context, expr, "load");
  const { object } = subscriptExpr;
  let source = checkExpression(context, object);
  if (source.kind !== "tensor" && source.kind !== "value")
    throw createMismatchError(context, source, object, "a tensor or a tile");
  if (source.kind === "value" && source.isWeakType)
    source = applyDefaultType(context, source, object);
  const pendingAccess = checkSubscripts(context, source, subscriptExpr);
  const { shape, indices } = pendingAccess;

  // Subscripting a tile with only `:` and `None` inserts axes, and needs no load.
  if (source.kind === "value" && !args.mask && indices.every(({ isFullSlice }) => isFullSlice)) {
    const axes = shape.map((_, axis) => indices.findIndex((index) => index.axes[axis] >= 0));
    return broadcastInDims(context, source, axes, shape, expr);
  }
  const mask = args.mask && checkMask(context, args.mask, shape);
  if (args.mask && !args.pad)
    throw context.createError(args.mask, "a masked load requires a padding value", "add pad: 0");
  const padding = args.pad && checkPadding(context, args.pad, pendingAccess, mask !== undefined);
  return emitLoad(context, pendingAccess, { mask, ...padding });
}

/** Checks that `expr` is a subscripted tensor that an access of `kind` may write. */
export function checkDestination(
  context: CheckerContext,
  expr: Expr,
  kind: StoreKind,
): PendingAccess {
  const subscriptExpr = expectSubscript(context, expr, kind);
  const { object } = subscriptExpr;
  const tensor = checkExpression(context, object);
  if (tensor.kind !== "tensor") {
    const hint = "tiles are immutable; compute a new one, for example with where()";
    throw createMismatchError(context, tensor, object, "a tensor as the destination", hint);
  }
  const { name, mode, dtype } = tensor;
  if (mode === "in")
    throw context.createError(
      expr,
      `${name} is read-only`,
      `declare it as \`out ${name}\` or \`inout ${name}\``,
    );
  if (dtype === "bool" && kind === "add") {
    const message = `atomic_add does not support ${name}, which has element type bool`;
    throw context.createElementTypeError(expr, message, "use atomic_max for a logical or");
  }
  return checkSubscripts(context, tensor, subscriptExpr);
}

export const getStoreTarget = (
  context: CheckerContext,
  { source, span }: PendingAccess,
): ConversionTarget => ({
  dtype: source.dtype,
  rule: "store",
  description: `store to ${context.quote(span)}`,
});

/** Converts and broadcasts `value`, the expression at `span`, and writes it to `destination`. */
export function emitStore(
  context: CheckerContext,
  destination: PendingAccess,
  kind: StoreKind,
  value: CheckedValue,
  span: Span,
  mask?: CheckedValue,
): void {
  // An atomic update with the same combiner completes a partial reduction.
  const operand =
    value.partialReduction?.combiner === kind ? { ...value, partialReduction: undefined } : value;
  context.rejectPartialReduction(operand);
  const target = getStoreTarget(context, destination);
  const converted = convertImplicitly(context, operand, target, span);
  const stored = broadcastTo(context, converted, destination.shape, span, target.description);
  context.builder.store(
    createAccess(context, destination, kind, { mask }),
    context.toOperand(stored),
  );
}
