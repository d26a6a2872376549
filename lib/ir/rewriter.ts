// Builds a new Program from an existing one, which is not modified.
//
// A rewrite is a function that is called for each statement of the original program, in order. It
// appends the replacement through `rewriter.builder`: nothing to erase the statement, a clone to keep
// it, or other statements around or instead of the clone. This rewrite replaces each `exp` by `exp2`:
//
//   rewriteProgram(program, (statement, rewriter) => {
//     if (!isExpDefinition(statement)) return rewriter.cloneStatement(statement);
//     const { operation, result } = statement;
//     const inputs = [rewriter.getValue(operation.inputs[0])];
//     const exp2 = { kind: "elementwise", name: "exp2", inputs };
//     rewriter.replaceValue(result, rewriter.builder.define(exp2, rewriter.getType(result)));
//   });
//
// The builder derives the IDs, the data dependence and the side tables of the result again.

import { assertInvariant } from "../support/errors.js";
import { ProgramBuilder } from "./builder.js";
import { type Atom, Polynomial } from "./polynomial.js";
import {
  type Access,
  createOpaqueAtom,
  type Definition,
  type Loop,
  type Operation,
  type Program,
  type Shape,
  type Statement,
  type Tensor,
  type TileType,
  type Value,
  type Variable,
} from "./program.js";

export type Rewrite = (statement: Statement, rewriter: ProgramRewriter) => void;

/** The first index and the length of a loop's current iteration, in the new program. */
export interface LoopIteration {
  start: Polynomial;
  length: Polynomial;
}

/** Returns the exact value of the integer scalar `value`. `label` is its text in messages. */
function toPolynomial(value: Value, label: string): Polynomial {
  const { constant, affine, dtype } = value;
  if (constant !== undefined) return Polynomial.from(BigInt.asIntN(64, BigInt(constant)));
  if (!affine) return Polynomial.from(createOpaqueAtom(value, label));
  return dtype === "i32" ? Polynomial.createCall("i32", affine.base) : affine.base;
}

/** Maps the entities of the original program to those of the new one, and clones statements. */
export class ProgramRewriter {
  readonly builder: ProgramBuilder;
  private readonly tensors = new Map<Tensor, Tensor>();
  private readonly values = new Map<Value, Value>();
  private readonly iterations = new Map<Loop, LoopIteration>();
  /** The variables that are in scope. Each clone of a body declares its own. */
  private readonly variables = new Map<Variable, Variable>();

  /** Clones the declarations of `program`. */
  constructor(
    program: Program,
    private readonly rewrite: Rewrite,
  ) {
    const builder = new ProgramBuilder(program.name, program.source, program.span);
    this.builder = builder;
    for (const name of program.sizes) builder.addSize(name);
    for (const constraint of program.constraints) builder.addConstraint(constraint);
    for (const parameter of [...program.parameters, ...program.temps]) {
      if (parameter.kind === "tensor") {
        this.tensors.set(parameter, builder.addTensor(parameter));
      } else {
        const clone = builder.createScalarParameter(parameter);
        builder.addScalarParameter(clone);
        this.replaceValue(parameter.value, clone.value);
      }
    }
    // A schedule may still name these loops. Their bounds may use values that are never defined.
    for (const loop of program.eliminatedLoops)
      this.cloneLoop(loop, { from: Polynomial.zero, to: Polynomial.zero });
  }

  // Mappings from the original program to the new one

  /** Makes later uses of `original` refer to `replacement`, which has the same type. */
  replaceValue(original: Value, replacement: Value): void {
    this.values.set(original, replacement);
  }

  /** Makes later uses of the variable of `loop` refer to `iteration`. */
  replaceIteration(loop: Loop, iteration: LoopIteration): void {
    this.iterations.set(loop, iteration);
  }

  getTensor(tensor: Tensor): Tensor {
    const clone = this.tensors.get(tensor);
    assertInvariant(clone !== undefined, `${tensor.name} is a tensor of the original program`);
    return clone;
  }

  getVariable(variable: Variable): Variable {
    return this.variables.getOrInsertComputed(variable, () =>
      this.builder.createVariable(variable.name, this.getType(variable)),
    );
  }

  getValue(value: Value): Value {
    const { constant, affine, dtype, shape } = value;
    const replacement = this.values.get(value);
    if (replacement) return replacement;
    if (constant !== undefined) return this.builder.createConstant(constant, dtype);
    assertInvariant(affine !== undefined, "a value is cloned or replaced before it is used");
    const [base, ...strides] = this.getShape([affine.base, ...affine.strides]);
    return this.builder.createAffine({ base, strides }, this.getShape(shape), dtype);
  }

  getPolynomial(polynomial: Polynomial): Polynomial {
    return polynomial.substitute((atom) => this.findAtomReplacement(atom));
  }

  private findAtomReplacement(atom: Atom): Polynomial | undefined {
    if (atom.kind === "opaque") return toPolynomial(this.getValue(atom.value), atom.label);
    if (!("loop" in atom)) return undefined;
    const iteration = this.iterations.get(atom.loop);
    assertInvariant(
      iteration !== undefined,
      "a loop is cloned or replaced before its variable is used",
    );
    return iteration[atom.kind];
  }

  getShape(shape: Shape): Shape {
    return shape.map((dimension) => this.getPolynomial(dimension));
  }

  getType({ dtype, shape, space }: TileType): TileType {
    return { dtype, shape: this.getShape(shape), space };
  }

  // Cloning

  /**
   * Returns a clone of `loop`, to be passed to the builder, and makes later uses refer to it. The
   * bounds in `changes` are polynomials of the original program.
   */
  cloneLoop(loop: Loop, changes: Partial<Pick<Loop, "from" | "to" | "isGrid">> = {}): Loop {
    const options = { ...loop, ...changes };
    const [from, to] = this.getShape([options.from, options.to]);
    const original = loop.tileSize;
    const tileSize =
      original &&
      this.builder.getOrCreateTileSize(original.name, original.fixedSize, original.span);
    const clone = this.builder.createLoop({ ...options, from, to, tileSize });
    this.replaceIteration(loop, { start: Polynomial.from(clone.start), length: clone.length });
    return clone;
  }

  /** Returns a clone of `access` for the builder's current insertion point. */
  cloneAccess(access: Access): Access {
    const { source, shape, indices, mask } = access;
    return this.builder.createAccess({
      ...access,
      source: source.kind === "tensor" ? this.getTensor(source) : this.getValue(source),
      shape: this.getShape(shape),
      indices: indices.map(({ value, span }) => ({ value: this.getValue(value), span })),
      mask: mask && this.getValue(mask),
    });
  }

  cloneOperation(operation: Operation): Operation {
    if (operation.kind === "read")
      return { ...operation, variable: this.getVariable(operation.variable) };
    const inputs = operation.inputs.map((input) => this.getValue(input));
    if (operation.kind === "load")
      return { ...operation, access: this.cloneAccess(operation.access), inputs };
    return { ...operation, inputs } as Operation;
  }

  private cloneDefinition({ operation, result, span }: Definition): void {
    const clone = this.builder.define(this.cloneOperation(operation), this.getType(result), span);
    clone.name = result.name;
    this.replaceValue(result, clone);
  }

  /** Appends a clone of `statement`, and applies the rewrite to the statements nested in it. */
  cloneStatement(statement: Statement): void {
    const { builder } = this;
    switch (statement.kind) {
      case "define":
        return this.cloneDefinition(statement);
      case "assign":
        return builder.assign(this.getVariable(statement.variable), this.getValue(statement.value));
      case "store":
        return builder.store(this.cloneAccess(statement.access), this.getValue(statement.value));
      case "if":
        return builder.buildIf(
          this.getValue(statement.condition),
          () => this.rewriteBody(statement.thenBody),
          () => this.rewriteBody(statement.elseBody),
        );
      case "while":
        return builder.buildWhile(
          () => {
            this.rewriteBody(statement.conditionBody);
            return this.getValue(statement.condition);
          },
          () => this.rewriteBody(statement.body),
        );
      case "for":
        return builder.buildFor(this.cloneLoop(statement.loop), () =>
          this.rewriteBody(statement.body),
        );
      case "grid": {
        const loops = statement.loops.map((loop) => this.cloneLoop(loop));
        return void builder.buildGrid(loops, () => this.rewriteBody(statement.body));
      }
      case "print":
        return builder.append({
          ...statement,
          values: statement.values.map((value) => this.getValue(value)),
        });
      case "assert":
        return builder.append({ ...statement, condition: this.getValue(statement.condition) });
    }
  }

  /** Applies the rewrite to each statement of `body`. A body may be rewritten several times. */
  rewriteBody(body: readonly Statement[]): void {
    const outerVariableCount = this.variables.size;
    for (const statement of body) this.rewrite(statement, this);
    for (const variable of this.variables.keys().drop(outerVariableCount))
      this.variables.delete(variable);
  }
}

/** Returns the result of applying `rewrite` to `program`. By default, that is an equal program. */
export function rewriteProgram(
  program: Program,
  rewrite: Rewrite = (statement, rewriter) => rewriter.cloneStatement(statement),
): Program {
  const rewriter = new ProgramRewriter(program, rewrite);
  rewriter.rewriteBody(program.body);
  return rewriter.builder.build();
}
