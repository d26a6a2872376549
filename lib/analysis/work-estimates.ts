// Estimates the cycles that the statements of a program take. The estimates determine thread counts
// only, so they need to be right only to within a small factor.

import { elementwiseFunctions } from "../ir/elementwise-table.js";
import {
  type Loop,
  type Operation,
  type Program,
  type Shape,
  type Statement,
  type Value,
  walkStatements,
} from "../ir/program.js";

/** Work that is done for each element of `shape`, in each iteration of `loops`. */
export interface WorkEstimate {
  shape: Shape;
  loops: readonly Loop[];
  cyclesPerVector: number;
}

/** The reciprocal throughput of each kind of operation, in cycles per vector. All are empirical. */
export const CYCLES_PER_VECTOR = {
  /** One instruction, of which a core issues two per cycle. */
  arithmetic: 0.5,
  /** A division, or a polynomial approximation such as that of `exp`. */
  floatFunction: 6,
  /** Packing one vector of a matmul's right operand. */
  packing: 0.5,
  stridedLoad: 1.5,
  /** One scalar load per lane. */
  gather: 8,
  store: 2,
  /** Ten rounds of Philox. */
  random: 60,
  /** All passes of a merge sort of a typical row. */
  sort: 200,
  /** An operation in a `while` loop, over all its iterations, whose number is unknown. */
  whileLoopOperation: 16,
  other: 1,
} as const;

function estimateCyclesPerVector(operation: Operation): number {
  switch (operation.kind) {
    case "elementwise":
      return operation.name !== "where" &&
        elementwiseFunctions[operation.name].typingRule === "float"
        ? CYCLES_PER_VECTOR.floatFunction
        : CYCLES_PER_VECTOR.arithmetic;
    case "load":
      return operation.access.indices.every(({ value }) => value.affine)
        ? CYCLES_PER_VECTOR.stridedLoad
        : CYCLES_PER_VECTOR.gather;
    case "random":
      return CYCLES_PER_VECTOR.random;
    case "sort":
    case "argsort":
      return CYCLES_PER_VECTOR.sort;
    case "broadcast":
    case "read":
      return 0;
    default:
      return CYCLES_PER_VECTOR.other;
  }
}

function estimateOperation(
  operation: Operation,
  result: Value,
  loops: readonly Loop[],
): WorkEstimate[] {
  if (operation.kind === "matmul") {
    const [lhs, rhs] = operation.inputs;
    const iterationSpace = [...result.shape, ...lhs.shape.slice(-1)];
    return [
      { shape: iterationSpace, loops, cyclesPerVector: CYCLES_PER_VECTOR.arithmetic },
      { shape: rhs.shape, loops, cyclesPerVector: CYCLES_PER_VECTOR.packing },
    ];
  }
  const { shape } = operation.kind === "reduce" ? operation.inputs[0] : result;
  return [{ shape, loops, cyclesPerVector: estimateCyclesPerVector(operation) }];
}

/**
 * Returns the statements that run only if a data-dependent condition is true, in a kernel whose
 * matmuls all run unconditionally. The matmuls are then the common case, and such a branch is cold.
 */
function findColdStatements({ body }: Program): Set<Statement> {
  const conditional = new Set<Statement>();
  const matmuls: Statement[] = [];
  walkStatements(body, (statement) => {
    if (statement.kind === "define" && statement.operation.kind === "matmul")
      matmuls.push(statement);
    const isGuard =
      statement.kind === "if" &&
      statement.condition.isDataDependent &&
      statement.elseBody.length === 0;
    if (isGuard && !conditional.has(statement))
      walkStatements(statement.thenBody, (nested) => conditional.add(nested));
  });
  const areMatmulsHot = matmuls.length > 0 && !matmuls.some((matmul) => conditional.has(matmul));
  return areMatmulsHot ? conditional : new Set();
}

/** Returns the work of the atomic updates of `program`, and all its other work. */
export function estimateWork(program: Program): Record<"work" | "atomicWork", WorkEstimate[]> {
  const work: WorkEstimate[] = [];
  const atomicWork: WorkEstimate[] = [];
  const coldStatements = findColdStatements(program);
  walkStatements(program.body, (statement, loops) => {
    if (statement.kind === "define" && !coldStatements.has(statement)) {
      work.push(...estimateOperation(statement.operation, statement.result, loops));
    } else if (statement.kind === "store") {
      const { shape, kind } = statement.access;
      const estimates = kind === "store" ? work : atomicWork;
      estimates.push({ shape, loops, cyclesPerVector: CYCLES_PER_VECTOR.store });
    } else if (statement.kind === "while") {
      const cyclesPerVector = CYCLES_PER_VECTOR.whileLoopOperation;
      walkStatements(statement.body, (nested) => {
        if (nested.kind === "define")
          work.push({ shape: nested.result.shape, loops, cyclesPerVector });
      });
    }
  });
  return { work, atomicWork };
}
