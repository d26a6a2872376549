// The state of printing one program.
//
// Each statement list is printed from its last statement to its first. The statements that are not
// printed yet form a stack. An operand is inlined only if its definition is on top of that stack,
// and operands are printed from right to left, so checking the printed expression appends the same
// definitions in the same order.

import { type DType, getIntegerLimits } from "../dtype.js";
import type { Polynomial } from "../polynomial.js";
import {
  type Definition,
  getStatementLoops,
  getStatementOperands,
  type Operation,
  type Program,
  type ShapeConstraint,
  type Statement,
  type Value,
  walkStatements,
} from "../program.js";
import { Builtins } from "./builtins.js";
import { type Declaration, getSignatureNames } from "./names.js";

export type DefinitionOfKind<Kind extends Operation["kind"]> = Definition & {
  operation: { kind: Kind };
};

type Range = Pick<ShapeConstraint, "min" | "max">;

const computeConstraintKey = (value: Polynomial, { min, max }: Range): string =>
  `${min} ${max} ${value.key}`;

export function getTypeRange(dtype: DType): Range {
  const [min, max] = getIntegerLimits(dtype);
  return { min, max };
}

/** Returns true for the `mean` of integers, which the checker follows with a conversion to f32. */
export const isIntegerMean = ({ operation, result }: Definition): boolean =>
  operation.kind === "reduce" &&
  operation.name === "mean" &&
  operation.inputs[0].dtype !== result.dtype;

export class PrinterContext {
  readonly builtins: Builtins;
  /** The values that have been printed as a `const`. */
  readonly namedValues = new Set<Value>();
  /** The first assignment of each variable, which is printed as a `let`. */
  readonly variableDeclarations = new Set<Statement>();
  /** Maps the f32 and the f64 version of each integer mean to the f64 version. */
  readonly integerMeans = new Map<Value, Value>();
  /** The number of inlined definitions around the expression that is being printed. */
  inlineDepth = 0;
  /** The number of statements of the current list that are not printed yet. */
  pendingCount = 0;

  private statements: readonly Statement[] = [];
  private readonly definitions = new Map<Value, Definition>();
  private readonly useCounts = new Map<Value, number>();
  private readonly constraintKeys: ReadonlySet<string>;
  private readonly impliedConstraintKeys = new Set<string>();

  /** A declaration that is not in `names` is given a placeholder name. */
  constructor(
    readonly program: Program,
    private readonly names = new Map<Declaration, string>(),
  ) {
    this.builtins = new Builtins(new Set(getSignatureNames(program)));
    this.constraintKeys = new Set(
      program.constraints.map((constraint) => computeConstraintKey(constraint.value, constraint)),
    );
    for (const parameter of program.parameters)
      names.set(parameter.kind === "scalar" ? parameter.value : parameter, parameter.name);
    this.analyzeBody();
  }

  private analyzeBody(): void {
    const variables = new Set<Declaration>();
    let previous: Statement | undefined;
    walkStatements(this.program.body, (statement) => {
      for (const { from, to } of getStatementLoops(statement)) this.countOpaqueUses([from, to]);
      for (const operand of getStatementOperands(statement)) {
        if (operand.affine) this.countOpaqueUses([operand.affine.base, ...operand.affine.strides]);
        else this.countUse(operand);
      }
      if (statement.kind === "assign" && !variables.has(statement.variable)) {
        variables.add(statement.variable);
        this.variableDeclarations.add(statement);
      }
      if (statement.kind === "define") this.recordDefinition(statement, previous);
      previous = statement;
    });
  }

  private recordDefinition(definition: Definition, previous?: Statement): void {
    const { result, operation } = definition;
    const isMeanConversion =
      previous?.kind === "define" &&
      isIntegerMean(previous) &&
      operation.kind === "convert" &&
      operation.inputs[0] === previous.result &&
      result.dtype === "f32";
    if (isMeanConversion) this.integerMeans.set(result, previous.result);
    else if (isIntegerMean(definition)) this.integerMeans.set(result, result);
    else this.definitions.set(result, definition);
  }

  private countUse(value: Value): void {
    this.useCounts.set(value, (this.useCounts.get(value) ?? 0) + 1);
  }

  private countOpaqueUses(polynomials: readonly Polynomial[]): void {
    for (const atom of polynomials.flatMap((polynomial) => polynomial.freeVariables))
      if (atom.kind === "opaque") this.countUse(atom.value);
  }

  getName(declaration: Declaration): string {
    return this.names.getOrInsert(declaration, `%${this.names.size}`);
  }

  // The stack of pending statements

  /** Calls `print` with `statements` as the pending statements, and then restores the stack. */
  withStatements<T>(statements: readonly Statement[], print: () => T): T {
    const [outerStatements, outerCount] = [this.statements, this.pendingCount];
    [this.statements, this.pendingCount] = [statements, statements.length];
    const result = print();
    [this.statements, this.pendingCount] = [outerStatements, outerCount];
    return result;
  }

  peekStatement(): Statement | undefined {
    return this.statements[this.pendingCount - 1];
  }

  popStatement(): Statement {
    return this.statements[--this.pendingCount];
  }

  /** Returns the definition of `value` if it has one use and no source name, so it may be inlined. */
  findInlinableDefinition(value: Value): Definition | undefined {
    return this.useCounts.get(value) === 1 && !value.name ? this.definitions.get(value) : undefined;
  }

  /** Returns the definition of `value` if it is inlinable, of `kind`, and on top of the stack. */
  peekDefinition<Kind extends Operation["kind"]>(
    value: Value,
    kind?: Kind,
  ): DefinitionOfKind<Kind> | undefined {
    const definition = this.findInlinableDefinition(value);
    if (!definition || definition !== this.peekStatement()) return undefined;
    return !kind || definition.operation.kind === kind
      ? (definition as DefinitionOfKind<Kind>)
      : undefined;
  }

  // Shape constraints

  hasConstraint(value: Polynomial, range: Range): boolean {
    return this.constraintKeys.has(computeConstraintKey(value, range));
  }

  /** Records that checking the printed source adds this constraint, so it needs no `require`. */
  markConstraintImplied(value: Polynomial, range: Range): void {
    this.impliedConstraintKeys.add(computeConstraintKey(value, range));
  }

  isConstraintImplied(constraint: ShapeConstraint): boolean {
    return this.impliedConstraintKeys.has(computeConstraintKey(constraint.value, constraint));
  }
}
