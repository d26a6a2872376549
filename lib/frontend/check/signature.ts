// Checks a kernel's generic types, sizes and parameters.

import type { DType, Scalar } from "../../ir/dtype.js";
import { Polynomial } from "../../ir/polynomial.js";
import type { ScalarParameter } from "../../ir/program.js";
import type * as ast from "../syntax/ast.js";
import type { CheckerContext } from "./context.js";
import { checkTileType, declareTensor } from "./declarations.js";
import { checkExpression, checkValue } from "./expressions.js";
import { declareName } from "./names.js";
import { wrapValue } from "./results.js";
import { convertImplicitly } from "./type-promotion.js";

/** Returns the names in the dimension `expr`. It iterates, since a long sum is a deep tree. */
function collectNames(expr: ast.Expr): string[] {
  const names: string[] = [];
  const worklist = [expr];
  for (let node = worklist.pop(); node; node = worklist.pop()) {
    if (node.kind === "name") names.push(node.text);
    else if (node.kind === "unary") worklist.push(node.operand);
    else if (node.kind === "as") worklist.push(node.value);
    else if (node.kind === "binary") worklist.push(node.right, node.left);
    else if (node.kind === "call") for (const { value } of node.arguments) worklist.push(value);
  }
  return names;
}

/**
 * Returns the clauses of all loops in `body`, at any depth, excluding those in called functions.
 */
function collectLoopClauses(body: readonly ast.Statement[]): ast.LoopClause[] {
  return body.flatMap((statement) => {
    if (statement.kind === "if")
      return collectLoopClauses([...statement.thenBody, ...statement.elseBody]);
    if (statement.kind === "while")
      return collectLoopClauses([...statement.conditionBody, ...statement.body]);
    return "clauses" in statement
      ? [...statement.clauses, ...collectLoopClauses(statement.body)]
      : [];
  });
}

/** Declares as a size each name in the parameters' shapes that has no other declaration. */
function declareSizes(
  context: CheckerContext,
  { parameters, body }: ast.FunctionDeclaration,
): void {
  const { bindings } = context.signatureScope;
  const clauses = collectLoopClauses(body);
  const parameterNames = new Set(parameters.map(({ name }) => name.text));
  for (const name of parameters.flatMap(({ type }) => type?.shape.flatMap(collectNames) ?? [])) {
    if (parameterNames.has(name) || bindings.has(name) || context.file.constants.has(name))
      continue;
    const fixedSize = clauses.find(({ tileSizeName }) => tileSizeName?.text === name)?.fixedSize;
    if (fixedSize) {
      bindings.set(name, checkExpression(context, fixedSize));
      context.signatureTileSizeNames.add(name);
    } else {
      bindings.set(name, context.createWeakScalar(context.builder.addSize(name)));
    }
  }
  // The shape of a temp may use a tile size before the loop that declares it.
  for (const { tileSizeName } of clauses)
    if (tileSizeName) context.tileSizeNames.add(tileSizeName.text);
}

function checkDefaultValue(
  context: CheckerContext,
  expr: ast.Expr,
  parameterName: string,
  dtype: DType,
): Scalar {
  const description = `the default of ${parameterName}`;
  const value = convertImplicitly(
    context,
    checkValue(context, expr),
    { dtype, rule: "store", description },
    expr,
  );
  if (value.ir.constant !== undefined) return value.ir.constant;
  throw context.createError(
    expr,
    `${description} must be a constant`,
    "compute it in the kernel's body",
  );
}

/** Creates a scalar parameter, and declares it in the current scope. */
function declareScalarParameter(
  context: CheckerContext,
  declaration: ast.Parameter,
  type: ast.TypeExpr,
): ScalarParameter {
  const { mode, defaultValue: defaultExpr } = declaration;
  const name = declaration.name.text;
  if (mode === "out" || mode === "inout") {
    throw context.createError(
      type,
      `an ${mode} parameter must be a Tensor`,
      `for one value, use Tensor<${context.quote(type)}, []> and write ${name}[]`,
    );
  }
  const { dtype } = checkTileType(context, type);
  const isConst = mode === "const";
  const defaultValue = defaultExpr && checkDefaultValue(context, defaultExpr, name, dtype);
  const parameter = context.builder.createScalarParameter({ name, dtype, isConst, defaultValue });
  const value = wrapValue(parameter.value);
  if (isConst && dtype === "bool")
    value.booleanSymbol = Polynomial.from({ kind: "size", name, key: name, label: name });
  declareName(context, declaration.name, value);
  return parameter;
}

/** Returns the annotation of a kernel parameter, which must be a scalar or a Tensor type. */
function getParameterType(
  context: CheckerContext,
  { name, type, mode, defaultValue }: ast.Parameter,
): ast.TypeExpr {
  if (!type) {
    const hint = `for example ${name.text}: Tensor<f32, [N]>`;
    throw context.createError(name, `the parameter ${name.text} requires a type`, hint);
  }
  if (type.kind === "Tile")
    throw context.createError(type, "a kernel parameter cannot be a Tile", "did you mean Tensor?");
  if (type.kind === "Tensor" && (mode === "const" || defaultValue)) {
    throw context.createError(
      name,
      `the tensor parameter ${name.text} cannot ${defaultValue ? "have a default" : "be const"}`,
      "only scalars can; a tensor without out or inout is already read-only",
    );
  }
  return type;
}

/** Declares the generic types of `kernel` as `typeArguments`, and then its sizes and parameters. */
export function checkSignature(
  context: CheckerContext,
  kernel: ast.FunctionDeclaration,
  typeArguments: Readonly<Record<string, DType>>,
): void {
  const { bindings } = context.signatureScope;
  for (const name of kernel.generics) {
    if (bindings.has(name.text))
      throw context.createError(name, `${name.text} is already declared`, "list each type once");
    bindings.set(name.text, { kind: "type", dtype: typeArguments[name.text] });
  }
  declareSizes(context, kernel);

  // Scalars are declared first, since a const scalar may appear in the shape of an earlier tensor.
  const parameters = kernel.parameters.map((declaration) => {
    const type = getParameterType(context, declaration);
    const scalar =
      type.kind === "scalar" ? declareScalarParameter(context, declaration, type) : undefined;
    return { name: declaration.name, mode: declaration.mode, type, scalar };
  });
  for (const { name, mode, type, scalar } of parameters) {
    if (scalar) context.builder.addScalarParameter(scalar);
    else declareTensor(context, name, type, mode === "out" || mode === "inout" ? mode : "in");
  }
}
