// The state of checking one kernel: its scopes, its size limits, and the builder of its program.

import { RaceAnalysis } from "../../analysis/races.js";
import { ProgramBuilder } from "../../ir/builder.js";
import type { DType, Scalar } from "../../ir/dtype.js";
import { type Affine, MAX_RANK, type Polynomial } from "../../ir/polynomial.js";
import type { Loop, Shape, Value } from "../../ir/program.js";
import { type CompileError, formatCount } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type { File, Name } from "../syntax/ast.js";
import { MAX_NESTING } from "../syntax/cursor.js";
import { type CheckedValue, wrapValue } from "./results.js";
import { Scope } from "./scope.js";

/** The maximum number of operations in a kernel after inlining, which bounds compile time. */
export const MAX_OPERATIONS = 100_000;
/**
 * The maximum number of branches in a grid. LLVM's time is superlinear in a function's branches.
 */
const MAX_BRANCHES = 4000;
/**
 * The recursion limit: each level of nesting takes a statement and an expression, plus a margin.
 */
const MAX_RECURSION_DEPTH = 2 * MAX_NESTING + 10;
/** The number of innermost inlined calls that an error message lists. */
const MAX_REPORTED_CALLS = 4;

const elementTypeErrors = new WeakSet<CompileError>();

/** Returns true if `error` is about an element type, so that other type arguments may avoid it. */
export const isElementTypeError = (error: CompileError): boolean => elementTypeErrors.has(error);

/** A function that is being inlined, or a top-level constant that is being evaluated. */
export interface CallFrame {
  keyword: "fn" | "const";
  name: string;
  /** The call or the use. */
  span: Span;
}

export class CheckerContext {
  readonly builder: ProgramBuilder;
  readonly raceAnalysis = new RaceAnalysis();
  /** The kernel's sizes and generic types, which are also visible inside a `fn`. */
  readonly signatureScope = new Scope();
  /** The names of the kernel's tile sizes, which are visible before the loops that declare them. */
  readonly tileSizeNames = new Set<string>();
  /**
   * The fixed tile sizes that the signature's shapes use, which `signatureScope` binds to values.
   */
  readonly signatureTileSizeNames = new Set<string>();
  /** The top-level constants that have been folded to a scalar. */
  readonly foldedConstants = new Map<string, CheckedValue>();
  /** Outermost first. */
  readonly callStack: CallFrame[] = [];
  private currentScope = new Scope(this.signatureScope);
  private operationCount = 0;
  private readonly branchCounts = new Map<Loop | undefined, number>();
  private recursionDepth = 0;

  /**
   * If `errors` is present, each error is appended to it and checking resumes at the next
   * statement.
   */
  constructor(
    readonly file: File,
    kernelName: Name,
    readonly errors?: CompileError[],
  ) {
    this.builder = new ProgramBuilder(kernelName.text, file.source, kernelName);
  }

  // Scopes

  get scope(): Scope {
    return this.currentScope;
  }

  /** The outermost loop of the enclosing grid, which identifies it; undefined outside any grid. */
  get gridLoop(): Loop | undefined {
    return this.builder.insertionPoint.loops.find(({ isGrid }) => isGrid);
  }

  /** Calls `check` with `scope` as the current scope, and then restores the previous one. */
  withScope<T>(scope: Scope, check: () => T): T {
    const previousScope = this.currentScope;
    this.currentScope = scope;
    try {
      return check();
    } finally {
      this.currentScope = previousScope;
    }
  }

  withNestedScope<T>(check: () => T): T {
    return this.withScope(new Scope(this.currentScope), check);
  }

  // Diagnostics

  /** Returns an error at `span` that also lists the inlined calls that lead to it. */
  createError(span: Span, message: string, hint?: string): CompileError {
    const error = this.file.source.createError(span, message, hint);
    for (const frame of this.callStack.slice(-MAX_REPORTED_CALLS).reverse())
      error.message += `\n  in ${frame.keyword} ${frame.name}, used on line ${this.getLine(frame.span)}`;
    return error;
  }

  /** Like createError, for an error that operands of other element types would not cause. */
  createElementTypeError(span: Span, message: string, hint?: string): CompileError {
    const error = this.createError(span, message, hint);
    elementTypeErrors.add(error);
    return error;
  }

  quote(span: Span): string {
    return this.file.source.quote(span);
  }

  getLine(span: Span): number {
    return this.file.source.getLocation(span).line;
  }

  // Limits

  /**
   * Counts one level of recursion, which inlining deepens beyond the parser's limit. Pair it with
   * exitRecursion in a `finally`. It takes no callback, which would add two stack frames per level.
   */
  enterRecursion(span: Span): void {
    if (this.recursionDepth >= MAX_RECURSION_DEPTH) {
      throw this.createError(
        span,
        `the kernel nests more than ${MAX_NESTING} deep after inlining`,
        "flatten the chain of calls",
      );
    }
    this.recursionDepth++;
  }

  exitRecursion(): void {
    this.recursionDepth--;
  }

  countOperation(span: Span): void {
    if (++this.operationCount <= MAX_OPERATIONS) return;
    throw this.createError(
      span,
      `the kernel has more than ${MAX_OPERATIONS} operations after inlining`,
      "replace repeated code with a loop",
    );
  }

  /** Counts a loop, a condition or a padded load against the limit of the enclosing grid. */
  countBranch(): void {
    const { gridLoop } = this;
    const branchCount = (this.branchCounts.get(gridLoop) ?? 0) + 1;
    this.branchCounts.set(gridLoop, branchCount);
    // The error is reported once, even if checking resumes after it.
    if (branchCount !== MAX_BRANCHES + 1) return;
    const region = gridLoop ? "in this grid" : "outside the grids";
    throw this.createError(
      (gridLoop ?? this.builder).span,
      `there are more than ${MAX_BRANCHES} loops, conditions and padded loads ${region}`,
      "replace repeated code with a loop, or split it into several grids",
    );
  }

  checkRank(rank: number, span: Span): void {
    if (rank <= MAX_RANK) return;
    throw this.createError(
      span,
      `the shape has ${formatCount(rank, "axis", "axes")}, and the limit is ${MAX_RANK}`,
      "merge some of the axes",
    );
  }

  // Values

  rejectPartialReduction({ partialReduction }: CheckedValue): void {
    if (partialReduction)
      throw this.createError(
        partialReduction.span,
        partialReduction.message,
        partialReduction.hint,
      );
  }

  /** Returns the IR value of `value` for use as an operand. Throws if it is a partial reduction. */
  toOperand(value: CheckedValue): Value {
    this.rejectPartialReduction(value);
    // An i32 operand wraps by definition, so the IR has one form for `i32(p)` and `p`.
    const wrapped = value.dtype === "i32" && value.ir.affine?.base.getCallInputs("i32");
    return wrapped ? this.builder.createScalar(wrapped[0], "i32") : value.ir;
  }

  createConstant(constant: Scalar, dtype: DType): CheckedValue {
    return wrapValue(this.builder.createConstant(constant, dtype));
  }

  /** Creates a weakly typed constant. It keeps its exact value until it adopts a type. */
  createWeakConstant(constant: Scalar): CheckedValue {
    const dtype = typeof constant === "number" ? "f64" : "i64";
    return { ...this.createConstant(constant, dtype), isWeakType: true };
  }

  createAffine(affine: Affine, shape: Shape, dtype?: DType): CheckedValue {
    return wrapValue(this.builder.createAffine(affine, shape, dtype));
  }

  createScalar(polynomial: Polynomial, dtype?: DType): CheckedValue {
    return wrapValue(this.builder.createScalar(polynomial, dtype));
  }

  createWeakScalar(polynomial: Polynomial): CheckedValue {
    if (polynomial.constant !== undefined) return this.createWeakConstant(polynomial.constant);
    return { ...this.createScalar(polynomial), isWeakType: true };
  }
}
