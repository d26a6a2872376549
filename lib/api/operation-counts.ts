// Counts the arithmetic operations and the compulsory memory traffic of a call, from its program. A
// count is NaN if it depends on the contents of a tensor.

import { getElementSize } from "../ir/dtype.js";
import { type Atom, getOwningLoop, type Polynomial } from "../ir/polynomial.js";
import {
  type Access,
  getTensorParameters,
  type Loop,
  type Shape,
  type Statement,
  type Tensor,
} from "../ir/program.js";
import type { LaunchPlan } from "../runtime/plan.js";

/** The lower bound of a count is reported only if it is at least this fraction of the upper bound. */
const MIN_BOUND_RATIO = 1 / 4;

/** Returns the elements that one execution of a statement adds to a count, and the weight of each. */
type Counter = (statement: Statement) => { shape: Shape; weight: number } | undefined;

/** Returns the extent of `loop` at the midpoint of its enclosing loops: its mean, if it is affine. */
function estimateMeanExtent(plan: LaunchPlan, loop: Loop): number {
  let isDataDependent = false;
  const midpoints = new Map<Loop, bigint>();
  const evaluate = (polynomial: Polynomial): bigint =>
    polynomial.evaluate((atom: Atom) => {
      switch (atom.kind) {
        case "opaque":
          isDataDependent = true;
          return 0n;
        case "length":
          return plan.getTileSize(atom.loop);
        case "start":
          return midpoints.getOrInsertComputed(
            atom.loop,
            (outer) => (evaluate(outer.from.plus(outer.to)) - plan.getTileSize(outer)) / 2n,
          );
        default:
          return plan.getAtomValue(atom);
      }
    });
  const extent = Number(evaluate(loop.to.minus(loop.from)));
  return isDataDependent ? NaN : Math.max(0, Math.min(extent, plan.getLoopExtent(loop)));
}

/** Returns the sum of the element counts of a tile of `shape` over all iterations of `loops`. */
function countTotalElements(plan: LaunchPlan, shape: Shape, loops: readonly Loop[]): number {
  // The tiles of a loop that is a dimension of `shape` add up to the loop's extent.
  const loopFactors = loops.map((loop) => {
    const extent = estimateMeanExtent(plan, loop);
    const isDimension = shape.some((dimension) => getOwningLoop(dimension) === loop);
    return isDimension ? extent : Math.ceil(extent / Number(plan.getTileSize(loop)));
  });
  const untiledExtents = shape
    .filter((dimension) => !getOwningLoop(dimension))
    .map((dimension) => plan.evaluateDimension(dimension));
  return [...loopFactors, ...untiledExtents].reduce((product, factor) => product * factor, 1);
}

/** Returns the number of iterations of the innermost body of the loop nest `loops`. */
export const countIterations = (plan: LaunchPlan, loops: readonly Loop[]): number =>
  countTotalElements(plan, [], loops);

/** Sums `counter` over the program. `mergeBranches` combines the sums of the two sides of an `if`. */
function sumOverProgram(
  plan: LaunchPlan,
  counter: Counter,
  mergeBranches: (thenSum: number, elseSum: number) => number,
): number {
  const sumBody = (body: readonly Statement[], loops: readonly Loop[]): number =>
    body.reduce((sum, statement) => sum + sumStatement(statement, loops), 0);
  const sumStatement = (statement: Statement, loops: readonly Loop[]): number => {
    switch (statement.kind) {
      case "if":
        return mergeBranches(
          sumBody(statement.thenBody, loops),
          sumBody(statement.elseBody, loops),
        );
      case "while":
        return sumBody([...statement.conditionBody, ...statement.body], loops) === 0 ? 0 : NaN;
      case "for":
        return sumBody(statement.body, [...loops, statement.loop]);
      case "grid":
        return sumBody(statement.body, [...loops, ...statement.loops]);
      default: {
        const work = counter(statement);
        return work ? work.weight * countTotalElements(plan, work.shape, loops) : 0;
      }
    }
  };
  return sumBody(plan.program.body, []);
}

/** Returns a lower bound on the sum of `counter`, capped at `max`, or NaN if the bound is too loose. */
function countWork(plan: LaunchPlan, counter: Counter, max = Infinity): number {
  const lowerBound = Math.min(sumOverProgram(plan, counter, Math.min), max);
  const upperBound = Math.min(sumOverProgram(plan, counter, Math.max), max);
  return lowerBound >= MIN_BOUND_RATIO * upperBound ? lowerBound : NaN;
}

/** A matmul counts 2 * M * N * K operations, and any other arithmetic one per element. */
export function countOperations(plan: LaunchPlan): number {
  return countWork(plan, (statement) => {
    if (statement.kind !== "define") return undefined;
    const { operation, result } = statement;
    switch (operation.kind) {
      case "matmul":
        return { shape: [...result.shape, ...operation.inputs[0].shape.slice(-1)], weight: 2 };
      case "reduce":
        return { shape: operation.inputs[0].shape, weight: 1 };
      case "elementwise":
      case "cumsum":
      case "cumprod":
        return { shape: result.shape, weight: 1 };
      default:
        return undefined;
    }
  });
}

function getAccess(statement: Statement): Access | undefined {
  const operation = statement.kind === "define" ? statement.operation : statement;
  return "access" in operation ? operation.access : undefined;
}

/** Each element counts at most once as read and once as written. An atomic counts as both. */
export function countBytesMoved(plan: LaunchPlan): { read: number; written: number } {
  const countTensorBytes = (tensor: Tensor, ignoredKind: Access["kind"]): number => {
    const counter: Counter = (statement) => {
      const access = getAccess(statement);
      const isCounted = access?.source === tensor && access.kind !== ignoredKind;
      return isCounted ? { shape: access.shape, weight: 1 } : undefined;
    };
    const elementCount = countWork(plan, counter, countTotalElements(plan, tensor.shape, []));
    return elementCount * getElementSize(tensor.dtype);
  };
  const tensors = [...getTensorParameters(plan.program), ...plan.program.temps];
  return {
    read: tensors.reduce((sum, tensor) => sum + countTensorBytes(tensor, "store"), 0),
    written: tensors.reduce((sum, tensor) => sum + countTensorBytes(tensor, "load"), 0),
  };
}
