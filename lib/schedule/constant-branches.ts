// Resolves the conditions that are constant in a specialization, such as those on a `const`
// parameter. The emitter generates only the taken branch of each, so the per-operation decisions
// must be made on the same data flow.

import { convertScalar, type Scalar } from "../ir/dtype.js";
import { evaluateElementwise } from "../ir/elementwise-table.js";
import {
  type Definition,
  getNestedBodies,
  type Program,
  type Statement,
  type Value,
  type Variable,
  walkStatements,
} from "../ir/program.js";
import { specializePolynomial, type StaticShapes } from "./static-shapes.js";

/**
 * Removes each assignment that a later one in the same straight-line code overwrites unread, such
 * as the initializer of the variable that carried the result of a folded branch.
 */
function eliminateDeadAssignments(body: readonly Statement[]): Statement[] {
  const overwritten = new Set<Variable>();
  const isLive = (statement: Statement): boolean => {
    if (statement.kind === "assign") {
      if (overwritten.has(statement.variable)) return false;
      overwritten.add(statement.variable);
    } else if (statement.kind === "define" && statement.operation.kind === "read") {
      overwritten.delete(statement.operation.variable);
    } else if (getNestedBodies(statement).length > 0) {
      overwritten.clear();
    }
    return true;
  };
  return body.toReversed().filter(isLive).reverse();
}

/** Propagates scalar constants in program order. It finds a subset of those that the emitter folds. */
class BranchFolder {
  hasFoldedBranch = false;
  private readonly valueConstants = new Map<number, Scalar | undefined>();
  private readonly variableConstants = new Map<Variable, Scalar | undefined>();

  constructor(
    { parameters }: Program,
    private readonly shapes: StaticShapes,
  ) {
    for (const parameter of parameters) {
      if (parameter.kind === "scalar" && parameter.isConst) {
        const constant = convertScalar(shapes.constants[parameter.name], parameter.dtype);
        this.valueConstants.set(parameter.value.id, constant);
      }
    }
  }

  foldBody(body: readonly Statement[]): Statement[] {
    return eliminateDeadAssignments(body.flatMap((statement) => this.foldStatement(statement)));
  }

  private foldStatement(statement: Statement): Statement | Statement[] {
    const foldNested = (body: readonly Statement[]): Statement[] => {
      this.invalidateAssignedVariables(statement);
      const folded = this.foldBody(body);
      this.invalidateAssignedVariables(statement);
      return folded;
    };
    switch (statement.kind) {
      case "define": {
        const definition = this.foldSelect(statement);
        this.valueConstants.set(statement.result.id, this.evaluateDefinition(definition));
        return definition;
      }
      case "assign":
        this.variableConstants.set(statement.variable, this.getConstant(statement.value));
        return statement;
      case "if": {
        const { thenBody, elseBody } = statement;
        const condition = this.getConstant(statement.condition);
        if (condition === undefined)
          return { ...statement, thenBody: foldNested(thenBody), elseBody: foldNested(elseBody) };
        this.hasFoldedBranch = true;
        return this.foldBody(condition ? thenBody : elseBody);
      }
      case "for":
      case "grid":
      case "while":
        return { ...statement, body: foldNested(statement.body) };
      default:
        return statement;
    }
  }

  /** Replaces a `where` that has a constant condition by a copy of the operand that it selects. */
  private foldSelect(definition: Definition): Definition {
    const { operation } = definition;
    if (operation.kind !== "elementwise" || operation.name !== "where") return definition;
    const [condition, ifTrue, ifFalse] = operation.inputs;
    const constant = this.getConstant(condition);
    if (constant === undefined || ifTrue.shape.length !== ifFalse.shape.length) return definition;
    this.hasFoldedBranch = true;
    return { ...definition, operation: { kind: "copy", inputs: [constant ? ifTrue : ifFalse] } };
  }

  private invalidateAssignedVariables(statement: Statement): void {
    walkStatements(getNestedBodies(statement).flat(), (nested) => {
      if (nested.kind === "assign") this.variableConstants.delete(nested.variable);
    });
  }

  private getConstant({ id, shape, dtype, constant, affine }: Value): Scalar | undefined {
    if (shape.length > 0) return undefined;
    const scalar = constant ?? (affine && specializePolynomial(this.shapes, affine.base).constant);
    return scalar === undefined ? this.valueConstants.get(id) : convertScalar(scalar, dtype);
  }

  private evaluateDefinition({ operation, result }: Definition): Scalar | undefined {
    if (result.shape.length > 0) return undefined;
    if (operation.kind === "read") return this.variableConstants.get(operation.variable);
    const inputs = operation.inputs.flatMap((input) => this.getConstant(input) ?? []);
    if (inputs.length < operation.inputs.length) return undefined;
    if (operation.kind === "convert" || operation.kind === "copy")
      return convertScalar(inputs[0], result.dtype);
    if (operation.kind !== "elementwise" || operation.name === "where") return undefined;
    const isBool = operation.inputs[0].dtype === "bool";
    return convertScalar(evaluateElementwise(operation.name, inputs, isBool), result.dtype);
  }
}

/**
 * Returns the body of `program` with each constant `if` and `where` replaced by its taken side, or undefined
 * if it has none. The result shares its values and operations with `program`.
 */
export function foldConstantBranches(
  program: Program,
  shapes: StaticShapes,
): Statement[] | undefined {
  const folder = new BranchFolder(program, shapes);
  const body = folder.foldBody(program.body);
  return folder.hasFoldedBranch ? body : undefined;
}
