// Finds the matmuls of a program, the chains that they form and the loops that accumulate them.

import type { DType } from "../ir/dtype.js";
import type { Polynomial } from "../ir/polynomial.js";
import {
  getNestedBodies,
  type Loop,
  type Operation,
  type Shape,
  type Statement,
  type Value,
  type Variable,
  walkStatements,
} from "../ir/program.js";
import type { DataFlow } from "./data-flow.js";

/** A matmul of a `[...batchShape, m, k]` tile by a `[...batchShape, k, n]` tile. */
export interface MatmulInfo {
  operation: Operation;
  lhs: Value;
  rhs: Value;
  batchShape: Shape;
  m: Polynomial;
  k: Polynomial;
  n: Polynomial;
  /** The element type of `rhs`, which determines the cost of packing. */
  operandType: DType;
  accumulatorType: DType;
  /** The enclosing loops, outermost first. */
  loops: readonly Loop[];
  /**
   * The innermost of `loops`, innermost first, for as long as their only loop-carried dependence is
   * `accumulator += lhs @ rhs`. They are an extension of the K dimension.
   */
  reductionLoops: readonly Loop[];
  /** The matmuls whose results reach `lhs` element by element, as the scores do in attention. */
  lhsProducers: readonly Operation[];
  /** Whether it has `lhsProducers`, or is one of another matmul. */
  isChained: boolean;
}

/** Returns the values from which `operation` computes its result without moving it along K. */
function getElementwiseSources(operation: Operation, dataFlow: DataFlow): readonly Value[] {
  switch (operation.kind) {
    case "elementwise":
    case "convert":
    case "bitcast":
    case "copy":
      return operation.inputs;
    case "read":
      return dataFlow.getAssignedValues(operation.variable);
    case "broadcast":
      return operation.axes.at(-1) === operation.inputs[0].shape.length - 1 ? operation.inputs : [];
    default:
      return [];
  }
}

function findLhsProducers(lhs: Value, dataFlow: DataFlow): Operation[] {
  const worklist = new Set<Operation>();
  const enqueue = (value: Value): void => {
    const definition = value.shape.length > 0 && dataFlow.getDefinition(value);
    if (definition) worklist.add(definition);
  };
  enqueue(lhs);
  for (const operation of worklist) getElementwiseSources(operation, dataFlow).forEach(enqueue);
  return [...worklist].filter(({ kind }) => kind === "matmul");
}

/** Returns `x` if the only use of `result` is an `x += result` among the statements of `body`. */
function findAccumulator(
  result: Value,
  body: readonly Statement[],
  dataFlow: DataFlow,
): Variable | undefined {
  const product = dataFlow.skipForwardingVariables(result);
  const sum = dataFlow.getSingleUser(product);
  if (sum?.kind !== "define" || !body.includes(sum)) return undefined;
  if (sum.operation.kind !== "elementwise" || sum.operation.name !== "add") return undefined;
  const addend = sum.operation.inputs.find(({ id }) => id !== product.id) as Value;
  const read = dataFlow.getSingleUser(addend) && dataFlow.getDefinition(addend);
  const assignment = dataFlow.getSingleUser(sum.result);
  if (read?.kind !== "read" || assignment?.kind !== "assign") return undefined;
  const { variable } = assignment;
  const isInPlace = read.variable === variable && variable.space === result.space;
  const isInBody = (operation: Operation): boolean =>
    body.some((statement) => statement.kind === "define" && statement.operation === operation);
  return isInPlace && isInBody(read) && body.includes(assignment) ? variable : undefined;
}

/**
 * Returns true if `body` reads and assigns `accumulator` once each, and assigns no other variable
 * that is declared outside it.
 */
function isOnlyCarriedVariable(
  accumulator: Variable,
  body: readonly Statement[],
  dataFlow: DataFlow,
): boolean {
  const assignmentCounts = new Map<Variable, number>();
  let readCount = 0;
  walkStatements(body, (statement) => {
    if (statement.kind === "assign")
      assignmentCounts.set(statement.variable, (assignmentCounts.get(statement.variable) ?? 0) + 1);
    else if (statement.kind === "define" && statement.operation.kind === "read")
      readCount += Number(statement.operation.variable === accumulator);
  });
  return (
    readCount === 1 &&
    assignmentCounts.entries().every(([variable, count]) => {
      const isLocal = count === dataFlow.getAssignedValues(variable).length;
      return variable === accumulator ? count === 1 && !isLocal : isLocal;
    })
  );
}

/** `ancestors` are the statements around the definition of `result`, outermost first. */
function findReductionLoops(
  result: Value,
  ancestors: readonly Statement[],
  dataFlow: DataFlow,
): Loop[] {
  const parent = ancestors.at(-1);
  const accumulator = parent?.kind === "for" && findAccumulator(result, parent.body, dataFlow);
  if (!accumulator) return [];
  const loops: Loop[] = [];
  for (const ancestor of ancestors.toReversed()) {
    if (ancestor.kind !== "for" || !isOnlyCarriedVariable(accumulator, ancestor.body, dataFlow))
      break;
    loops.push(ancestor.loop);
  }
  return loops;
}

const getLoops = (statement: Statement): readonly Loop[] =>
  statement.kind === "for" ? [statement.loop] : statement.kind === "grid" ? statement.loops : [];

/** Returns the matmuls of `programBody` in program order. */
export function collectMatmuls(
  programBody: readonly Statement[],
  dataFlow: DataFlow,
): MatmulInfo[] {
  const matmuls: Omit<MatmulInfo, "isChained">[] = [];
  const visit = (statement: Statement, ancestors: readonly Statement[]): void => {
    for (const body of getNestedBodies(statement)) {
      const nestedAncestors = [...ancestors, statement];
      for (const nested of body) visit(nested, nestedAncestors);
    }
    if (statement.kind !== "define" || statement.operation.kind !== "matmul") return;
    const { operation, result } = statement;
    const [lhs, rhs] = operation.inputs;
    const [m, n] = result.shape.slice(-2);
    matmuls.push({
      operation,
      lhs,
      rhs,
      batchShape: result.shape.slice(0, -2),
      m,
      k: lhs.shape[lhs.shape.length - 1],
      n,
      operandType: rhs.dtype,
      accumulatorType: result.dtype,
      loops: ancestors.flatMap(getLoops),
      reductionLoops: findReductionLoops(result, ancestors, dataFlow),
      lhsProducers: findLhsProducers(lhs, dataFlow),
    });
  };
  for (const statement of programBody) visit(statement, []);
  const producers = new Set(matmuls.flatMap(({ lhsProducers }) => lhsProducers));
  return matmuls.map((matmul) => ({
    ...matmul,
    isChained: matmul.lhsProducers.length > 0 || producers.has(matmul.operation),
  }));
}
