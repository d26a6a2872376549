// The definitions and uses of the values and variables of a program.

import {
  getStatementOperands,
  type Operation,
  type Statement,
  type Value,
  type Variable,
  walkStatements,
} from "../ir/program.js";

export class DataFlow {
  /** Both maps are keyed by `Value.id`. */
  private readonly definitions = new Map<number, Operation>();
  private readonly users = new Map<number, Statement[]>();
  private readonly assignedValues = new Map<Variable, Value[]>();
  private readonly readValues = new Map<Variable, Value[]>();

  constructor(body: readonly Statement[]) {
    walkStatements(body, (statement) => {
      for (const { id } of getStatementOperands(statement))
        this.users.getOrInsert(id, []).push(statement);
      if (statement.kind === "define")
        this.definitions.set(statement.result.id, statement.operation);
      if (statement.kind === "define" && statement.operation.kind === "read")
        this.readValues.getOrInsert(statement.operation.variable, []).push(statement.result);
      if (statement.kind === "assign")
        this.assignedValues.getOrInsert(statement.variable, []).push(statement.value);
    });
  }

  /** Returns the operation that defines `value`. A parameter, constant or affine index has none. */
  getDefinition({ id }: Value): Operation | undefined {
    return this.definitions.get(id);
  }

  /** Returns the statement that reads `value`, if `value` has exactly one use. */
  getSingleUser({ id }: Value): Statement | undefined {
    const users = this.users.get(id);
    return users?.length === 1 ? users[0] : undefined;
  }

  /** Returns `value`, or the read of the variable that only forwards it to one use. */
  skipForwardingVariables(value: Value): Value {
    const user = this.getSingleUser(value);
    if (user?.kind !== "assign" || user.variable.space !== value.space) return value;
    const reads = this.readValues.get(user.variable) ?? [];
    const isForwarded = reads.length === 1 && this.getAssignedValues(user.variable).length === 1;
    return isForwarded ? this.skipForwardingVariables(reads[0]) : value;
  }

  /** Returns every value that is assigned to `variable`, starting with its initializer. */
  getAssignedValues(variable: Variable): readonly Value[] {
    return this.assignedValues.get(variable) ?? [];
  }

  /**
   * Returns the operation that computes `value`, looking through those that generate no code: a read
   * of a variable that is never reassigned, and a copy within one memory space.
   */
  findProducer(value: Value): Operation | undefined {
    const definition = this.getDefinition(value);
    const sources =
      definition?.kind === "read"
        ? this.getAssignedValues(definition.variable)
        : definition?.kind === "copy"
          ? definition.inputs
          : [];
    const isAlias = sources.length === 1 && sources[0].space === value.space;
    return isAlias ? this.findProducer(sources[0]) : definition;
  }
}
