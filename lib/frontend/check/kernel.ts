// The entry points of the checker, which translates a kernel's syntax tree into a typed Program.

import { channel } from "node:diagnostics_channel";
import type { DType } from "../../ir/dtype.js";
import type { Program } from "../../ir/program.js";
import { assertInvariant, CompileError } from "../../support/errors.js";
import type * as ast from "../syntax/ast.js";
import { CheckerContext, isElementTypeError } from "./context.js";
import { expectConstantInteger } from "./expect-kind.js";
import { checkExpression } from "./expressions.js";
import { checkSignature } from "./signature.js";
import { checkBlock } from "./statements.js";

/** The element type of each generic type, by name. */
export type TypeArguments = Readonly<Record<string, DType>>;

/**
 * The types to try for an unknown generic type, in order: one of each class that checks
 * differently.
 */
const PLACEHOLDER_TYPES: readonly DType[] = [
  "f32",
  "i32",
  "i64",
  "u32",
  "bool",
  "f16",
  "f64",
  "u8",
];
/**
 * The number of generic types that are varied individually. Each combination costs a full check.
 */
const MAX_VARIED_GENERICS = 16;

/** Publishes each program that checks without errors, so that tests can verify all of them. */
const programChannel = channel("tilejit:program");

/** Evaluates the constant integer `expr` outside any kernel, for example in a schedule. */
export function evaluateInteger(file: ast.File, expr: ast.Expr): number {
  const context = new CheckerContext(file, { ...expr, text: "" });
  return Number(expectConstantInteger(context, checkExpression(context, expr), expr));
}

/**
 * Checks `kernel` with its generic types bound to `typeArguments`. Throws a CompileError at the
 * first error, unless `errors` is present: errors in statements are then appended to it, and the
 * returned program is incomplete.
 */
export function checkKernel(
  file: ast.File,
  kernel: ast.FunctionDeclaration,
  typeArguments: TypeArguments,
  errors?: CompileError[],
): Program {
  const context = new CheckerContext(file, kernel.name, errors);
  checkSignature(context, kernel, typeArguments);
  checkBlock(context, kernel.body);
  const program = context.builder.build();
  if (!errors?.length) programChannel.publish(program);
  return program;
}

/**
 * Yields the assignments of placeholder types to `generics` in which at most one of them differs.
 */
function* generatePlaceholderTypes(generics: readonly string[]): Generator<TypeArguments> {
  if (generics.length === 0) yield {};
  const visitedKeys = new Set<string>();
  for (const commonType of PLACEHOLDER_TYPES) {
    for (const variedType of PLACEHOLDER_TYPES) {
      for (const variedGeneric of generics.slice(0, MAX_VARIED_GENERICS)) {
        const entries = generics.map(
          (name) => [name, name === variedGeneric ? variedType : commonType] as const,
        );
        const key = entries.join();
        if (visitedKeys.has(key)) continue;
        visitedKeys.add(key);
        yield Object.fromEntries(entries);
      }
    }
  }
}

/**
 * Checks `kernel` with placeholders for the generic types that are not in `knownTypes`, and returns
 * the first program that checks. If none does, it reports the first error that is not about an
 * element type, or otherwise the error that is furthest into the source. `errors` is as for
 * checkKernel.
 */
export function checkWithPlaceholderTypes(
  file: ast.File,
  kernel: ast.FunctionDeclaration,
  knownTypes: TypeArguments,
  errors?: CompileError[],
): { program: Program; types: TypeArguments } {
  const unknownGenerics = kernel.generics
    .map(({ text }) => text)
    .filter((name) => !Object.hasOwn(knownTypes, name));
  let failure: { error: CompileError; types: TypeArguments } | undefined;
  for (const placeholderTypes of generatePlaceholderTypes(unknownGenerics)) {
    const types = { ...placeholderTypes, ...knownTypes };
    try {
      return { program: checkKernel(file, kernel, types), types };
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      const isUnavoidable = !isElementTypeError(error);
      if (!failure || isUnavoidable || error.line > failure.error.line) failure = { error, types };
      if (isUnavoidable) break;
    }
  }
  assertInvariant(failure !== undefined, "at least one assignment of types is tried");
  if (!errors) throw failure.error;
  return { program: checkKernel(file, kernel, failure.types, errors), types: failure.types };
}
