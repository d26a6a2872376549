// The typed program: the IR that the checker produces, and that the analyses, the scheduler, the
// code generator and the interpreter consume. Functions are inlined, and every conversion and
// broadcast is explicit. A program is plain data; construct one with ProgramBuilder.

import type { Source, Span } from "../support/source.js";
import type { DType, Scalar } from "./dtype.js";
import type { FunctionName } from "./elementwise-table.js";
import type { Affine, Atom, Polynomial } from "./polynomial.js";

export type Shape = readonly Polynomial[];

export interface TileType {
  dtype: DType;
  shape: Shape;
  /** The GPU memory space that the source requests, if any. */
  space?: "shared" | "register";
}

/**
 * An immutable tile, or a scalar if `shape` is empty. A value with a `constant` or an `affine` has
 * no defining statement. Any other value is a scalar parameter or the result of one Definition.
 */
export interface Value extends TileType {
  kind: "value";
  /** Unique within the program, and increasing in order of creation. */
  id: number;
  constant?: Scalar;
  /** The symbolic form of an integer value. An i32 value equals it modulo 2^32. */
  affine?: Affine;
  /** True if the value is computed from the elements of a tensor. */
  isDataDependent: boolean;
  /** The first name that the source binds to the value. It only makes printed programs readable. */
  name?: string;
}

/** A mutable tile or scalar. Its first assignment declares it. */
export interface Variable extends TileType {
  kind: "variable";
  /** The name of the `let`, or "" for a variable that carries the result of a branch. */
  name: string;
}

export interface Tensor extends TileType {
  kind: "tensor";
  name: string;
  mode: "in" | "out" | "inout" | "temp";
  span: Span;
}

export interface ScalarParameter {
  kind: "scalar";
  name: string;
  dtype: DType;
  /** True if the code is specialized on the argument, which may then appear in shapes. */
  isConst: boolean;
  defaultValue?: Scalar;
  value: Value;
}

export type Parameter = Tensor | ScalarParameter;

/** The `BM` of `by BM`. The schedule chooses its value, unless the kernel fixes it. */
export interface TileSizeParameter {
  name: string;
  /** The size in `by BM = size`. */
  fixedSize?: Polynomial;
  /** True if an expression reads the size, so that clamping it to a loop's extent is invalid. */
  isUsedAsValue: boolean;
  /** The loops that it tiles, including eliminated ones. Never empty in a finished program. */
  loops: Loop[];
  span: Span;
}

/** The half-open range `from..to`, traversed in steps of `tileSize`, or of 1 if that is absent. */
export interface Loop {
  variable: string;
  from: Polynomial;
  to: Polynomial;
  tileSize?: TileSizeParameter;
  /** The first index of the current iteration. */
  start: Atom;
  /** The number of indices in the current iteration: a "length" atom if tiled, and otherwise 1. */
  length: Polynomial;
  isGrid: boolean;
  span: Span;
}

export type Combiner = "add" | "mul" | "maximum" | "minimum";
export type PaddingMode = "constant" | "edge" | "reflect" | "wrap";

/** The indices into one dimension of an access's source: an i64 value of the access's shape. */
export interface AccessIndex {
  value: Value;
  span: Span;
}

/** A load, a store, or an atomic update, whose `kind` is its combiner. */
export interface Access {
  kind: "load" | "store" | Combiner;
  /** Only a load may have a tile as its source. */
  source: Tensor | Value;
  /** The source text that names `source`, for diagnostics. */
  name: string;
  shape: Shape;
  /** One entry per dimension of `source`. */
  indices: AccessIndex[];
  /** A bool value of the access's shape. Elements where it is false are not accessed. */
  mask?: Value;
  /** Defines the result of a load at out-of-bounds indices, which are otherwise an error. */
  paddingMode?: PaddingMode;
  /** The enclosing loops, outermost first. */
  loops: readonly Loop[];
  /** True inside an `if` or a `while`. */
  isConditional: boolean;
  isInWhile: boolean;
  span: Span;
}

export type Reduction = "sum" | "prod" | "mean" | "max" | "min" | "argmax" | "argmin";

export type Operation =
  /** Each input has the result's shape, or is a scalar. */
  | { kind: "elementwise"; name: FunctionName | "where"; inputs: Value[] }
  | { kind: "convert" | "bitcast" | "reshape" | "copy"; inputs: [Value] }
  /** Axis `i` of the result is axis `axes[i]` of the input, or is broadcast if `axes[i]` is -1. */
  | { kind: "broadcast"; inputs: [Value]; axes: number[] }
  | { kind: "concatenate"; inputs: Value[]; axis: number }
  | { kind: "matmul" | "random"; inputs: [Value, Value] }
  | { kind: "reduce"; name: Reduction; inputs: [Value]; axes: number[] }
  | { kind: "cumsum" | "cumprod" | "sort" | "argsort"; inputs: [Value]; axis: number }
  /**
   * `inputs` contains the padding value if the padding mode is "constant", and is otherwise empty.
   */
  | { kind: "load"; access: Access; inputs: Value[] }
  | { kind: "read"; variable: Variable; inputs: [] };

export interface Definition {
  kind: "define";
  result: Value;
  operation: Operation;
  span: Span;
}

/** A parallel loop nest. Each point of its iteration space is a program instance. */
export interface Grid {
  kind: "grid";
  loops: Loop[];
  body: Statement[];
}

export interface Print {
  kind: "print";
  label: string;
  values: Value[];
}

export interface Assert {
  kind: "assert";
  condition: Value;
  message: string;
  span: Span;
}

export type Statement =
  | Definition
  | { kind: "assign"; variable: Variable; value: Value }
  | { kind: "store"; access: Access; value: Value }
  | { kind: "if"; condition: Value; thenBody: Statement[]; elseBody: Statement[] }
  /** `conditionBody` computes `condition` before each iteration. It assigns no outer variable. */
  | { kind: "while"; conditionBody: Statement[]; condition: Value; body: Statement[] }
  | { kind: "for"; loop: Loop; body: Statement[] }
  | Grid
  | Print
  | Assert;

/** The precondition `min <= value <= max` on the sizes and arguments, which each call checks. */
export interface ShapeConstraint {
  value: Polynomial;
  min: bigint;
  /** Defaults to 2^53 - 1, the maximum length of a dimension. */
  max?: bigint;
  /** The clause that completes the error message "N is 300, ...". */
  message: string;
  span: Span;
}

/** The tables that are derived from a program's body. Each is in program order. */
export interface ProgramTables {
  /** The distinct dimensions of all values, by key. */
  dimensions: Map<string, Polynomial>;
  tileSizes: Map<string, TileSizeParameter>;
  loops: Loop[];
  grids: Grid[];
  accesses: Access[];
}

export interface Program extends ProgramTables {
  name: string;
  span: Span;
  source: Source;
  parameters: Parameter[];
  temps: Tensor[];
  /** The names of the symbolic dimensions. */
  sizes: string[];
  constraints: ShapeConstraint[];
  body: Statement[];
  /**
   * The loops under a constant false condition, which are not in `body`. A schedule may name them,
   * because the condition may be true for other type arguments.
   */
  eliminatedLoops: Loop[];
}

/** Returns the statement lists that are nested directly in `statement`. */
export function getNestedBodies(statement: Statement): Statement[][] {
  if (statement.kind === "if") return [statement.thenBody, statement.elseBody];
  if (statement.kind === "while") return [statement.conditionBody, statement.body];
  return "body" in statement ? [statement.body] : [];
}

/** Returns the loops that `statement` itself introduces, outermost first. */
export function getStatementLoops(statement: Statement): readonly Loop[] {
  if (statement.kind === "grid") return statement.loops;
  return statement.kind === "for" ? [statement.loop] : [];
}

/** Returns the access that `statement` performs, if it is a load, a store or an atomic update. */
export function getStatementAccess(statement: Statement): Access | undefined {
  if (statement.kind === "store") return statement.access;
  if (statement.kind === "define" && statement.operation.kind === "load")
    return statement.operation.access;
  return undefined;
}

/**
 * Returns the values that `access` reads: its source if that is a tile, its indices and its mask.
 */
export function getAccessOperands({ source, indices, mask }: Access): Value[] {
  const operands = indices.map(({ value }) => value);
  if (source.kind === "value") operands.unshift(source);
  if (mask) operands.push(mask);
  return operands;
}

/**
 * Returns the values that `statement` reads, excluding those inside polynomials and nested bodies.
 */
export function getStatementOperands(statement: Statement): Value[] {
  switch (statement.kind) {
    case "define": {
      const { operation } = statement;
      return operation.kind === "load"
        ? [...getAccessOperands(operation.access), ...operation.inputs]
        : operation.inputs;
    }
    case "store":
      return [...getAccessOperands(statement.access), statement.value];
    case "assign":
      return [statement.value];
    case "if":
    case "while":
    case "assert":
      return [statement.condition];
    case "print":
      return statement.values;
    case "for":
    case "grid":
      return [];
  }
}

/** Calls `visit` on every statement in preorder, with its enclosing loops, outermost first. */
export function walkStatements(
  body: readonly Statement[],
  visit: (statement: Statement, enclosingLoops: readonly Loop[]) => void,
  enclosingLoops: readonly Loop[] = [],
): void {
  for (const statement of body) {
    visit(statement, enclosingLoops);
    for (const nestedBody of getNestedBodies(statement))
      walkStatements(nestedBody, visit, [...enclosingLoops, ...getStatementLoops(statement)]);
  }
}

/** Returns the name of the built-in function that performs an access of `kind`. */
export function getBuiltinName(kind: Access["kind"]): string {
  if (kind === "load" || kind === "store") return kind;
  if (kind === "maximum") return "atomic_max";
  return kind === "minimum" ? "atomic_min" : `atomic_${kind}`;
}

export const isAtomic = ({ kind }: Access): boolean => kind !== "load" && kind !== "store";

/** Returns the atom for the full value of a tile size, as opposed to the length of one tile. */
export const createTileSizeAtom = ({ name }: Pick<TileSizeParameter, "name">): Atom => ({
  kind: "tileSize",
  name,
  key: `^${name}`,
  label: name,
});

/** Returns the atom for the integer scalar `value`, which has no symbolic form. */
export const createOpaqueAtom = (value: Value, label: string): Atom => ({
  kind: "opaque",
  value,
  key: `$${value.id}`,
  label,
});

/** Returns true if `polynomial` uses a value that is computed from the elements of a tensor. */
export const dependsOnData = (polynomial: Polynomial): boolean =>
  polynomial.freeVariables.some((atom) => atom.kind === "opaque" && atom.value.isDataDependent);

export const getTensorParameters = (program: Program): Tensor[] =>
  program.parameters.filter((parameter) => parameter.kind === "tensor");

/** Returns true for a temp, and for an `out` tensor that `program` loads or updates atomically. */
export function isZeroInitialized(program: Program, tensor: Tensor): boolean {
  if (tensor.mode !== "out") return tensor.mode === "temp";
  return program.accesses.some(({ source, kind }) => source === tensor && kind !== "store");
}
