// Resolves calls, and inlines functions and top-level constants.

import { areShapesEqual, formatShape } from "../../ir/polynomial.js";
import type { Tensor, TileType } from "../../ir/program.js";
import { suggestClosestMatch } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type * as ast from "../syntax/ast.js";
import { type CallExpr, matchArguments } from "./arguments.js";
import { builtins } from "./builtins.js";
import type { CallFrame, CheckerContext } from "./context.js";
import { checkTensorType, checkTileType, coerceAndBroadcast } from "./declarations.js";
import { createMismatchError, expectValue } from "./expect-kind.js";
import { checkExpression } from "./expressions.js";
import { declareName } from "./names.js";
import type { CheckedValue, ExprResult } from "./results.js";
import { Scope } from "./scope.js";
import { checkFunctionBody } from "./statements.js";
import { getDefaultType } from "./type-promotion.js";

/** Maps functions of NumPy, PyTorch and Triton to their equivalents in this language. */
const FUNCTION_SUGGESTIONS = new Map(
  Object.entries({
    dot: "a @ b",
    matmul: "a @ b",
    pow: "a ** b",
    power: "a ** b",
    mod: "a % b",
    cdiv: "ceil_div",
    clamp: "clip",
    range: "from..to",
    cat: "concatenate",
    concat: "concatenate",
    select: "where",
    permute: "transpose",
    trans: "transpose",
    expand_dims: "x[:, None]",
    program_id: "the grid's variable",
    arctan2: "atan2",
  }),
);

export function checkCall(context: CheckerContext, call: CallExpr): ExprResult {
  const callee = call.callee.text;
  context.countOperation(call);
  const binding = context.scope.lookUp(callee);
  if (binding) {
    throw context.createError(
      call,
      `cannot call ${callee}, which is a ${binding.kind === "tensor" ? "tensor" : "value"} in this scope`,
      builtins.has(callee)
        ? `it shadows the built-in ${callee}; rename it`
        : `subscripts use brackets: ${callee}[...]`,
    );
  }
  const declaration = context.file.functions.get(callee);
  if (declaration) return inlineFunction(context, declaration, call);
  const checkBuiltin = builtins.get(callee);
  if (checkBuiltin) return checkBuiltin(context, call);
  if (context.file.kernels.has(callee)) {
    const message = `cannot call the kernel ${callee}: only JavaScript can call a kernel`;
    throw context.createError(call, message, "move the shared code into a fn");
  }
  throw context.createError(
    call,
    `the function ${callee} is not defined`,
    suggestFunction(context, callee),
  );
}

function suggestFunction(context: CheckerContext, unknownName: string): string {
  const equivalent = FUNCTION_SUGGESTIONS.get(unknownName);
  if (equivalent) return `did you mean ${equivalent}?`;
  const functionNames = [...context.file.functions.keys(), ...builtins.keys()];
  return (
    suggestClosestMatch(unknownName, functionNames) ?? `declare it: fn ${unknownName}(...) { ... }`
  );
}

/** Calls `check` in `scope` with `frame` on the call stack. Throws if that would be recursive. */
function withCallFrame<T>(
  context: CheckerContext,
  frame: CallFrame,
  scope: Scope,
  check: () => T,
): T {
  const { callStack } = context;
  if (callStack.some(({ keyword, name }) => keyword === frame.keyword && name === frame.name)) {
    const message = `${frame.keyword} ${frame.name} is recursive`;
    throw context.createError(frame.span, message, "recursion is not supported; use a loop");
  }
  callStack.push(frame);
  try {
    return context.withScope(scope, check);
  } finally {
    callStack.pop();
  }
}

/** Coerces `result` to `type`, or returns it unchanged if there is no annotation. */
function applyAnnotation(
  context: CheckerContext,
  result: ExprResult,
  type: ast.TypeExpr | undefined,
  span: Span,
  description: string,
): ExprResult {
  if (!type) return result;
  const value = expectValue(context, result, span);
  return coerceAndBroadcast(context, value, checkTileType(context, type), span, description);
}

/** Returns the value of a top-level constant. One that does not fold is emitted at each use. */
export function evaluateConstant(
  context: CheckerContext,
  { name: { text: name }, type, value: expr }: ast.ConstantDeclaration,
  useSpan: Span,
): ExprResult {
  context.countOperation(useSpan);
  const result =
    context.foldedConstants.get(name) ??
    withCallFrame(context, { keyword: "const", name, span: useSpan }, new Scope(), () =>
      applyAnnotation(
        context,
        checkExpression(context, expr),
        type,
        expr,
        `declaration of ${name}`,
      ),
    );
  if (result.kind === "value" && result.ir.constant !== undefined)
    context.foldedConstants.set(name, result);
  return result;
}

/**
 * Binds the generic type and the dimension names of `type` that are still unbound to `argument`'s.
 */
function inferTypeArguments(
  context: CheckerContext,
  argument: CheckedValue | Tensor,
  { element, shape }: ast.TypeExpr,
  generics: readonly ast.Name[],
): void {
  const { bindings } = context.scope;
  if (element.kind === "name" && generics.some(({ text }) => text === element.text)) {
    const dtype =
      argument.kind === "value" && argument.isWeakType
        ? getDefaultType([argument])
        : argument.dtype;
    bindings.getOrInsert(element.text, { kind: "type", dtype });
  }
  if (argument.shape.length !== shape.length) return;
  for (const [axis, dimension] of shape.entries()) {
    if (dimension.kind === "name" && !context.file.constants.has(dimension.text))
      bindings.getOrInsertComputed(dimension.text, () =>
        context.createWeakScalar(argument.shape[axis]),
      );
  }
}

const formatTensorType = ({ dtype, shape }: TileType): string =>
  `Tensor<${dtype}, ${formatShape(shape)}>`;

/**
 * Checks `argument` against the annotation `type` of the parameter `name`, in the callee's scope.
 */
function coerceArgument(
  context: CheckerContext,
  argument: ExprResult,
  name: string,
  type: ast.TypeExpr,
  generics: readonly ast.Name[],
  span: Span,
): ExprResult {
  const expectedKind = type.kind === "Tensor" ? "tensor" : "value";
  if (argument.kind !== expectedKind)
    throw createMismatchError(context, argument, span, `a ${type.kind} for ${name}`);
  inferTypeArguments(context, argument, type, generics);
  if (argument.kind === "value")
    return applyAnnotation(context, argument, type, span, `argument ${name}`);

  const expectedType = checkTensorType(context, type);
  const hasSameShape = areShapesEqual(expectedType.shape, argument.shape);
  if (hasSameShape && expectedType.dtype === argument.dtype) return argument;
  const message = `the parameter ${name} is ${formatTensorType(expectedType)}, but ${argument.name} is ${formatTensorType(argument)}`;
  const hint = "change the parameter's type, or omit it";
  throw hasSameShape
    ? context.createElementTypeError(span, message, hint)
    : context.createError(span, message, hint);
}

function inlineFunction(
  context: CheckerContext,
  declaration: ast.FunctionDeclaration,
  call: CallExpr,
): ExprResult {
  const { parameters, generics, body, resultType } = declaration;
  const parameterList = parameters.map(
    ({ name, defaultValue }) => name.text + (defaultValue ? "?" : ""),
  );
  const argumentExprs = matchArguments(context, call, parameterList);
  // Arguments are evaluated in source order in the caller's scope, and defaults in the callee's.
  const argumentResults = new Map(
    call.arguments.map(({ value }) => [value, checkExpression(context, value)]),
  );

  const frame: CallFrame = { keyword: "fn", name: declaration.name.text, span: call };
  return withCallFrame(context, frame, new Scope(context.signatureScope), () => {
    for (const { name, type, defaultValue } of parameters) {
      const expr = (argumentExprs[name.text] ?? defaultValue) as ast.Expr;
      const argument = argumentResults.get(expr) ?? checkExpression(context, expr);
      declareName(
        context,
        name,
        type ? coerceArgument(context, argument, name.text, type, generics, expr) : argument,
      );
    }
    const result = context.withNestedScope(() => checkFunctionBody(context, body));
    return applyAnnotation(context, result, resultType, call, `the result of ${frame.name}`);
  });
}
