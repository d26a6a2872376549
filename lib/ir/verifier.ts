// Checks the invariants of a Program that its consumers rely on: every use is in the scope of its
// declaration, every operation is well typed, and the side tables describe the body. The checker
// establishes them, so the verifier is for tests and for code that builds or rewrites programs.
// It does not look for races or out-of-bounds indices; see lib/analysis.

import { InternalError } from "../support/errors.js";
import type { Span } from "../support/source.js";
import { isFloat, isInteger } from "./dtype.js";
import { areTypesEqual, checkAccess, checkOperation, type Expect } from "./operation-rules.js";
import {
  type Atom,
  getOwningLoop,
  isCallInvariant,
  isSizeLike,
  MAX_RANK,
  type Polynomial,
} from "./polynomial.js";
import {
  type Access,
  getStatementAccess,
  getStatementLoops,
  getStatementOperands,
  type Grid,
  type Loop,
  type Program,
  type Shape,
  type Statement,
  type Tensor,
  type Value,
  type Variable,
} from "./program.js";

type Declaration = Value | Variable | Loop | Tensor;

/** The control flow that encloses a statement. */
interface Nesting extends Pick<Access, "loops" | "isConditional" | "isInWhile"> {
  /** The innermost body that cannot assign outer variables: that of a grid, or a loop's condition. */
  isolatedBody: readonly Statement[];
}

const areIdentical = <T>(a: readonly T[], b: readonly T[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);

class Verifier {
  /** Maps each declaration in scope to its `isolatedBody`. Inner scopes come last. */
  private readonly scope = new Map<Declaration, readonly Statement[]>();
  private readonly declarations = new Set<Declaration>();
  private readonly valueIds = new Set<number>();
  /** The contents that the program's tables must have. */
  private readonly tables = { loops: [] as Loop[], grids: [] as Grid[], accesses: [] as Access[] };
  private nesting: Nesting;
  /** The location of the last statement that has one. */
  private span: Span;

  constructor(private readonly program: Program) {
    this.span = program.span;
    this.nesting = {
      loops: [],
      isConditional: false,
      isInWhile: false,
      isolatedBody: program.body,
    };
  }

  private readonly expect: Expect = (condition, rule) => {
    if (condition) return;
    const { name, source } = this.program;
    const message = `the program ${name} violates an invariant: ${rule}`;
    throw new InternalError(source.formatDiagnostic(this.span, message));
  };

  verifyProgram(): void {
    const { program, expect } = this;
    for (const parameter of [...program.parameters, ...program.temps]) {
      this.declare(parameter.kind === "scalar" ? parameter.value : parameter);
      if (parameter.kind === "tensor") this.verifyShape(parameter.shape);
    }
    for (const { value } of program.constraints) {
      expect(isCallInvariant(value), "a constraint depends only on sizes and arguments");
      this.verifyPolynomial(value);
    }
    this.verifyBody(program.body);
    this.span = program.span;
    for (const table of ["loops", "grids", "accesses"] as const)
      expect(
        areIdentical<unknown>(program[table], this.tables[table]),
        `${table} lists those of the body, in order`,
      );
  }

  private declare(declaration: Declaration): void {
    this.expect(
      !this.declarations.has(declaration),
      "each declaration occurs once, and dominates its uses",
    );
    this.declarations.add(declaration);
    this.scope.set(declaration, this.nesting.isolatedBody);
    if (!("id" in declaration)) return;
    this.expect(!this.valueIds.has(declaration.id), "each value has its own ID");
    this.valueIds.add(declaration.id);
  }

  private isAtomInScope(atom: Atom): boolean {
    const { sizes, parameters, tileSizes } = this.program;
    if (atom.kind === "opaque") return this.scope.has(atom.value);
    if ("loop" in atom) return this.scope.has(atom.loop);
    if (atom.kind === "tileSize") return tileSizes.has(atom.name);
    return (
      "name" in atom &&
      (sizes.includes(atom.name) || parameters.some(({ name }) => name === atom.name))
    );
  }

  private verifyPolynomial({ freeVariables }: Polynomial): void {
    for (const atom of freeVariables) {
      this.expect(this.isAtomInScope(atom), `${atom.label} is declared before it is used`);
      const isIntegerScalar =
        atom.kind !== "opaque" || (isInteger(atom.value.dtype) && atom.value.shape.length === 0);
      this.expect(isIntegerScalar, "an opaque atom is an integer scalar");
    }
  }

  private verifyShape(shape: Shape): void {
    this.expect(shape.length <= MAX_RANK, `a shape has at most ${MAX_RANK} axes`);
    for (const dimension of shape) {
      const isDimension = isSizeLike(dimension) || getOwningLoop(dimension) !== undefined;
      this.expect(isDimension, "a dimension is the length of a tile, or depends only on sizes");
      this.verifyPolynomial(dimension);
    }
  }

  private verifyValueShape({ shape }: Value): void {
    this.verifyShape(shape);
    this.expect(
      shape.every(({ key }) => this.program.dimensions.has(key)),
      "dimensions lists those of every value",
    );
  }

  private verifyOperand(value: Value): void {
    const { constant, affine, dtype, shape } = value;
    if (this.scope.has(value)) return;
    if (constant !== undefined) {
      const hasMatchingType = (typeof constant === "number") === isFloat(dtype);
      return this.expect(
        shape.length === 0 && hasMatchingType,
        "a constant is a scalar of its element type",
      );
    }
    if (!affine) return this.expect(false, "a value is defined before it is used");
    this.expect(
      dtype === "i64" || (dtype === "i32" && shape.length === 0),
      "an affine value is an i64, or an i32 scalar",
    );
    this.expect(affine.strides.length === shape.length, "an affine value has one stride per axis");
    this.verifyValueShape(value);
    for (const polynomial of [affine.base, ...affine.strides]) this.verifyPolynomial(polynomial);
  }

  private verifyAccess(access: Access): void {
    const { source, loops, isConditional, isInWhile } = access;
    const { nesting, expect } = this;
    this.tables.accesses.push(access);
    expect(source.kind === "value" || this.scope.has(source), "a tensor is a parameter or a temp");
    expect(
      areIdentical(loops, nesting.loops) &&
        isConditional === nesting.isConditional &&
        isInWhile === nesting.isInWhile,
      "an access records the control flow that encloses it",
    );
    checkAccess(access, expect);
  }

  private verifyLoop(loop: Loop, isGrid: boolean): void {
    const { from, to, tileSize } = loop;
    const { expect } = this;
    this.span = loop.span;
    this.tables.loops.push(loop);
    expect(loop.isGrid === isGrid, "isGrid is true for the loops of a grid, and no others");
    for (const bound of [from, to]) this.verifyPolynomial(bound);
    if (!tileSize) return;
    expect(
      this.program.tileSizes.get(tileSize.name) === tileSize && tileSize.loops.includes(loop),
      "tileSizes lists the tile size of every loop",
    );
    expect(
      this.nesting.loops.every((outer) => outer.tileSize !== tileSize),
      "nested loops have different tile sizes",
    );
  }

  /** Calls `verify` in a new scope, with `changes` applied to the enclosing control flow. */
  private withScope(changes: Partial<Nesting>, verify: () => void): void {
    const [outerNesting, outerScopeSize] = [this.nesting, this.scope.size];
    this.nesting = { ...outerNesting, ...changes };
    verify();
    this.nesting = outerNesting;
    for (const declaration of this.scope.keys().drop(outerScopeSize))
      this.scope.delete(declaration);
  }

  private verifyCondition(condition: Value): void {
    this.verifyOperand(condition);
    this.expect(
      areTypesEqual(condition, { dtype: "bool", shape: [] }),
      "a condition is a bool scalar",
    );
  }

  private verifyBody(body: readonly Statement[]): void {
    for (const statement of body) this.verifyStatement(statement);
  }

  private verifyStatement(statement: Statement): void {
    const { expect } = this;
    const access = getStatementAccess(statement);
    this.span = "span" in statement ? statement.span : (access?.span ?? this.span);
    if (!("condition" in statement))
      for (const operand of getStatementOperands(statement)) this.verifyOperand(operand);
    if (access) this.verifyAccess(access);

    switch (statement.kind) {
      case "define": {
        const { operation, result } = statement;
        expect(
          operation.kind !== "read" || this.scope.has(operation.variable),
          "a variable is assigned before it is read",
        );
        expect(result.constant === undefined && !result.affine, "a defined value is not symbolic");
        this.verifyValueShape(result);
        checkOperation(operation, result, expect);
        return this.declare(result);
      }
      case "assign": {
        const { variable, value } = statement;
        if (!this.scope.has(variable)) this.declare(variable);
        expect(
          this.scope.get(variable) === this.nesting.isolatedBody,
          "a grid or a while condition assigns only its own variables",
        );
        return expect(
          areTypesEqual(variable, value),
          "an assigned value has the type of its variable",
        );
      }
      case "store": {
        const { kind, source, shape } = statement.access;
        const hasAccessType = areTypesEqual(statement.value, { dtype: source.dtype, shape });
        return expect(
          kind !== "load" && hasAccessType,
          "a stored value has the type of its access",
        );
      }
      case "if":
        this.verifyCondition(statement.condition);
        for (const body of [statement.thenBody, statement.elseBody])
          this.withScope({ isConditional: true }, () => this.verifyBody(body));
        return;
      case "while": {
        const nesting = { isConditional: true, isInWhile: true };
        this.withScope({ ...nesting, isolatedBody: statement.conditionBody }, () => {
          this.verifyBody(statement.conditionBody);
          this.verifyCondition(statement.condition);
        });
        return this.withScope(nesting, () => this.verifyBody(statement.body));
      }
      case "for":
      case "grid": {
        const loops = getStatementLoops(statement);
        if (statement.kind === "grid") {
          expect(
            this.nesting.loops.every((loop) => !loop.isGrid),
            "grids do not nest",
          );
          this.tables.grids.push(statement);
        }
        for (const loop of loops) this.verifyLoop(loop, statement.kind === "grid");
        const isolatedBody = statement.kind === "grid" ? statement.body : this.nesting.isolatedBody;
        return this.withScope({ loops: [...this.nesting.loops, ...loops], isolatedBody }, () => {
          for (const loop of loops) this.declare(loop);
          this.verifyBody(statement.body);
        });
      }
      case "assert":
        return this.verifyCondition(statement.condition);
      case "print":
        return;
    }
  }
}

/** Throws an InternalError that states the first invariant that `program` violates, if there is one. */
export function verifyProgram(program: Program): void {
  new Verifier(program).verifyProgram();
}
