// Checks type annotations, and the `const`, `let` and `temp` declarations.

import { isSizeLike } from "../../ir/polynomial.js";
import type { Tensor, TileType } from "../../ir/program.js";
import { formatCount } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type * as ast from "../syntax/ast.js";
import { broadcastTo } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import {
  describeResult,
  expectDimension,
  expectInteger,
  expectValue,
  requireNonNegative,
} from "./expect-kind.js";
import { checkElementType, checkExpression } from "./expressions.js";
import { declareName } from "./names.js";
import { emitOperation } from "./operations.js";
import { type CheckedValue, unpackTuple } from "./results.js";
import { applyDefaultType, convertImplicitly } from "./type-promotion.js";

/** Checks the annotation of a tile or a scalar. */
export function checkTileType(context: CheckerContext, type: ast.TypeExpr): TileType {
  context.checkRank(type.shape.length, type);
  const shape = type.shape.map((expr) =>
    expectDimension(context, checkExpression(context, expr), expr),
  );
  const dtype = checkElementType(context, type.element);
  return { dtype, shape, space: shape.length > 0 ? type.space : undefined };
}

/** Checks the annotation of a tensor, in whose shape a tile size denotes its full value. */
export function checkTensorType(context: CheckerContext, type: ast.TypeExpr): TileType {
  const dtype = checkElementType(context, type.element);
  context.checkRank(type.shape.length, type);
  const shape = type.shape.map((expr) => {
    const result = checkExpression(context, expr);
    const dimension = expectInteger(context, result, expr);
    requireNonNegative(context, dimension, expr);
    const isSymbolicSize = dimension.constant === undefined && isSizeLike(dimension);
    return isSymbolicSize ? dimension : expectDimension(context, result, expr);
  });
  return { dtype, shape };
}

/** Adds a tensor parameter or a temp to the program, and declares it in the current scope. */
export function declareTensor(
  context: CheckerContext,
  name: ast.Name,
  type: ast.TypeExpr,
  mode: Tensor["mode"],
): void {
  const { dtype, shape } = checkTensorType(context, type);
  declareName(
    context,
    name,
    context.builder.addTensor({ name: name.text, mode, dtype, shape, span: name }),
  );
}

/**
 * Converts and broadcasts `value` to `type` by the rules of assignment, and copies it to the type's
 * memory space. `description` names the use in errors, as in "assignment to x".
 */
export function coerceAndBroadcast(
  context: CheckerContext,
  value: CheckedValue,
  type: TileType,
  span: Span,
  description: string,
): CheckedValue {
  context.rejectPartialReduction(value);
  const converted = convertImplicitly(
    context,
    value,
    { dtype: type.dtype, rule: "assignment", description },
    span,
  );
  const broadcast = broadcastTo(context, converted, type.shape, span, description);
  if (type.space && broadcast.space !== type.space)
    return emitOperation(context, { kind: "copy", inputs: [broadcast] }, type, span);
  return { ...broadcast, hasInferredShape: false };
}

function declareVariable(
  context: CheckerContext,
  name: ast.Name,
  initializer: CheckedValue,
  space: TileType["space"],
  span: Span,
): void {
  const value = context.toOperand(applyDefaultType(context, initializer, span));
  const variable = context.builder.createVariable(name.text, {
    dtype: value.dtype,
    shape: value.shape,
    space,
  });
  declareName(context, name, variable);
  context.builder.assign(variable, value);
}

export function checkDeclaration(
  context: CheckerContext,
  { kind, names, type, value: expr }: ast.Statement & { kind: "const" | "let" },
): void {
  const result = checkExpression(context, expr);
  const items = unpackTuple(result);
  if (items.length !== names.length) {
    throw context.createError(
      expr,
      `the declaration has ${formatCount(names.length, "name")}, but ${context.quote(expr)} returns ${describeResult(result)}`,
      items.length > 0 ? "write one name for each value" : "end the fn with a return",
    );
  }
  if (type?.kind === "Tensor") {
    const hint = "write Tile<...>, or declare scratch memory with temp";
    throw context.createError(type, `a ${kind} cannot have a Tensor type`, hint);
  }
  const declaredType = type && checkTileType(context, type);
  for (const [index, name] of names.entries()) {
    let initializer = items[index];
    if (declaredType) {
      const value = expectValue(context, initializer, expr);
      initializer = coerceAndBroadcast(
        context,
        value,
        declaredType,
        expr,
        `declaration of ${name.text}`,
      );
    } else if (initializer.kind === "value" && initializer.hasInferredShape) {
      throw context.createError(
        expr,
        `cannot infer the shape and type of ${context.quote(expr)}`,
        `declare them, as in \`${kind} ${name.text}: Tile<f32, [BM, BN]>\`, or pass them: zeros([BM, BN], f32)`,
      );
    }
    if (kind === "const") declareName(context, name, initializer);
    else
      declareVariable(
        context,
        name,
        expectValue(context, initializer, expr),
        declaredType?.space,
        expr,
      );
  }
}

export function checkTemp(
  context: CheckerContext,
  statement: ast.Statement & { kind: "temp" },
): void {
  const { name, type } = statement;
  if (!context.builder.isAtTopLevel || context.callStack.length > 0) {
    throw context.createError(
      statement,
      "a temp must be declared at the top level of a kernel",
      "move it before the loops, or use let for a tile",
    );
  }
  if (type.kind !== "Tensor")
    throw context.createError(
      type,
      "a temp must have a Tensor type",
      `write temp ${name.text}: Tensor<f32, [N]>`,
    );
  declareTensor(context, name, type, "temp");
}
