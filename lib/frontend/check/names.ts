// Declares and resolves names.

import { dtypeNames, isDType } from "../../ir/dtype.js";
import { Polynomial } from "../../ir/polynomial.js";
import { createTileSizeAtom } from "../../ir/program.js";
import { type CompileError, suggestClosestMatch } from "../../support/errors.js";
import type { Name } from "../syntax/ast.js";
import { builtins } from "./builtins.js";
import { evaluateConstant } from "./calls.js";
import type { CheckerContext } from "./context.js";
import { emitRead } from "./operations.js";
import type { ExprResult } from "./results.js";
import { type Binding, CascadingError } from "./scope.js";

const FLOAT_CONSTANTS = new Map([
  ["inf", Infinity],
  ["nan", NaN],
  ["pi", Math.PI],
]);

/** Maps names from Python, NumPy, C and JavaScript to their equivalents in this language. */
const NAME_SUGGESTIONS = new Map(
  Object.entries({
    True: "true",
    False: "false",
    Infinity: "inf",
    NaN: "nan",
    float: "f32",
    float16: "f16",
    bfloat16: "bf16",
    float32: "f32",
    float64: "f64",
    double: "f64",
    half: "f16",
    int: "i32",
    int8: "i8",
    int16: "i16",
    int32: "i32",
    int64: "i64",
    uint8: "u8",
    uint16: "u16",
    uint32: "u32",
    uint64: "u64",
    boolean: "bool",
  }),
);

/** The module prefixes that built-in functions have in other languages. */
const MODULE_PREFIXES = ["np", "tl", "torch", "Math"];

/** Binds `name` in the current scope, which must not declare it already. */
export function declareName(context: CheckerContext, name: Name, binding: Binding): void {
  const { bindings } = context.scope;
  if (bindings.has(name.text)) {
    throw context.createError(
      name,
      `${name.text} is already declared in this scope`,
      "choose another name, or declare it with let and assign it",
    );
  }
  bindings.set(name.text, binding);
  if (binding.kind === "value") binding.ir.name ??= name.text;
}

/**
 * Resolves `name` as a local, a top-level constant, a tile size or a predefined name, in that
 * order.
 */
export function checkName(context: CheckerContext, name: Name): ExprResult {
  const { text } = name;
  const binding = context.scope.lookUp(text);
  if (binding) return readBinding(context, binding, name);
  const constant = context.file.constants.get(text);
  if (constant) return evaluateConstant(context, constant, name);
  if (context.tileSizeNames.has(text)) return readBinding(context, { kind: "tileSize" }, name);
  const floatConstant = FLOAT_CONSTANTS.get(text);
  if (floatConstant !== undefined) return context.createWeakConstant(floatConstant);
  if (text === "true" || text === "false")
    return context.createConstant(BigInt(text === "true"), "bool");
  if (isDType(text)) return { kind: "type", dtype: text };
  if (text === "None") return { kind: "none" };
  throw createUnknownNameError(context, name);
}

function readBinding(context: CheckerContext, binding: Binding, name: Name): ExprResult {
  switch (binding.kind) {
    case "variable":
      return emitRead(context, binding, name);
    case "tileSize":
      return context.createWeakScalar(Polynomial.from(createTileSizeAtom({ name: name.text })));
    case "uninitialized":
      throw context.createError(
        name,
        `a grid's bounds cannot use its own variable ${name.text}`,
        "move this loop into a for inside the grid",
      );
    case "poisoned":
      throw new CascadingError();
    default:
      return binding;
  }
}

export function createUnknownNameError(context: CheckerContext, name: Name): CompileError {
  const { text } = name;
  if (builtins.has(text) || context.file.functions.has(text))
    return context.createError(name, `${text} is a function, not a value`, `call it: ${text}(...)`);
  if (text === "break" || text === "continue") {
    const hint = "use a while loop, or put the rest of the iteration under an if";
    return context.createError(name, `${text} is not supported`, hint);
  }
  return context.createError(name, `${text} is not defined`, suggestName(context, text));
}

function suggestName(context: CheckerContext, unknownName: string): string {
  if (MODULE_PREFIXES.includes(unknownName)) return "built-in functions need no prefix";
  const equivalent = NAME_SUGGESTIONS.get(unknownName);
  if (equivalent) return `did you mean ${equivalent}?`;
  const visibleNames = [
    ...context.scope.listVisibleNames(),
    ...context.tileSizeNames,
    ...context.file.constants.keys(),
    ...FLOAT_CONSTANTS.keys(),
    ...dtypeNames,
  ];
  return suggestClosestMatch(unknownName, visibleNames) ?? "declare it first, with const or let";
}
