// The properties of a program that the cost models use and that do not depend on its sizes.

import { getComputeType, getElementSize } from "../ir/dtype.js";
import type { Polynomial } from "../ir/polynomial.js";
import {
  type Access,
  type Loop,
  type Operation,
  type Program,
  type Shape,
  type Statement,
  type TileType,
  walkStatements,
} from "../ir/program.js";
import { DataFlow } from "./data-flow.js";
import { collectMatmuls, type MatmulInfo } from "./matmuls.js";
import { estimateWork, type WorkEstimate } from "./work-estimates.js";

export interface TileFootprint {
  shape: Shape;
  /** The size in bytes of the type that the elements are computed in. */
  elementSize: number;
}

/** An untiled loop that only updates tiles element by element, as a loop over a filter's taps does. */
export interface AccumulationLoop {
  /** The operations in its body, including those in `innerLoops`. */
  operationCount: number;
  innerLoops: Loop[];
}

export interface KernelAnalysis {
  dataFlow: DataFlow;
  matmuls: MatmulInfo[];
  /** Whether an operation computes indices: a sort, argsort, argmax or argmin. */
  hasIndexResults: boolean;
  work: WorkEstimate[];
  atomicWork: WorkEstimate[];
  /** The tiles that are not views of a tensor. Each shape occurs once, with its widest type. */
  computedTiles: TileFootprint[];
  /** An estimate of the tiles that should stay in a cache, in the same form. */
  reusedTiles: TileFootprint[];
  reducedDimensions: Polynomial[];
  /** The accesses to tensors, without those to tiles. */
  accesses: Access[];
  /**
   * The candidates for unrolling and for hoisting padding. The passes decide the legality of those
   * rewrites, and of loop interchange, on the IR, and do not depend on this list.
   */
  accumulationLoops: Map<Loop, AccumulationLoop>;
}

type Definition = Extract<Statement, { kind: "define" }>;

const ELEMENTWISE_KINDS: ReadonlySet<string> = new Set([
  "elementwise",
  "convert",
  "bitcast",
  "random",
]);

/** Returns true if `operation` only renames or reorders the elements of another tile. */
const isTileView = ({ kind }: Operation): boolean => kind === "broadcast" || kind === "read";

const isTensorView = (operation: Operation): boolean =>
  operation.kind === "load" &&
  !operation.access.paddingMode &&
  operation.access.indices.every(({ value }) => value.affine);

const computesIndices = (operation: Operation): boolean =>
  operation.kind === "reduce"
    ? operation.name === "argmax" || operation.name === "argmin"
    : operation.kind === "sort" || operation.kind === "argsort";

/**
 * Estimates which results are stored to a buffer or loaded more than once. It assumes that an
 * elementwise result stays in registers if its one user is elementwise, a store or a reduction.
 * This only sizes the tiles: `tile-fuse-elementwise` decides what is fused, and it also recomputes
 * cheap results that have several users, so the estimate errs toward smaller tiles.
 */
function estimateReusedTiles(statements: readonly Statement[]): TileType[] {
  const users = new Map<number, Set<Statement>>();
  for (const statement of statements) {
    const inputs =
      statement.kind === "define"
        ? statement.operation.inputs
        : "value" in statement
          ? [statement.value]
          : [];
    for (const { id } of inputs) users.getOrInsert(id, new Set()).add(statement);
  }
  const loadedTiles = new Set<string>();
  const isReused = ({ result, operation }: Definition): boolean => {
    const [user, secondUser] = users.get(result.id) ?? [];
    const userKind = user?.kind === "define" ? user.operation.kind : user?.kind;
    if (operation.kind === "load") {
      const key = `${operation.access.name}${result.shape.join()}`;
      const isReloaded = secondUser !== undefined || loadedTiles.has(key);
      loadedTiles.add(key);
      // A matmul packs its operands, and a padded load is fused into each of its users.
      return isReloaded && userKind !== "matmul" && !operation.access.paddingMode;
    }
    const isFused =
      ELEMENTWISE_KINDS.has(operation.kind) &&
      !secondUser &&
      (userKind === "store" || userKind === "reduce" || ELEMENTWISE_KINDS.has(userKind));
    return !isTileView(operation) && !isFused;
  };
  return [
    ...statements.flatMap((statement) => (statement.kind === "assign" ? [statement.variable] : [])),
    ...statements.flatMap((statement) =>
      statement.kind === "define" && isReused(statement) ? [statement.result] : [],
    ),
  ];
}

function findComputedTiles(statements: readonly Statement[]): TileType[] {
  return statements.flatMap((statement): TileType[] => {
    if (statement.kind === "assign") return [statement.variable];
    if (statement.kind !== "define") return [];
    const { operation, result } = statement;
    return isTileView(operation) || isTensorView(operation) ? [] : [result];
  });
}

/** Returns one footprint for each shape in `tiles`, with the widest element type of that shape. */
function computeFootprints(tiles: readonly TileType[]): TileFootprint[] {
  const footprints = tiles
    .map(({ shape, dtype }) => ({ shape, elementSize: getElementSize(getComputeType(dtype)) }))
    .sort((a, b) => a.elementSize - b.elementSize);
  const getShapeKey = ({ shape }: TileFootprint): string => shape.map(({ key }) => key).join();
  return [...new Map(footprints.map((tile) => [getShapeKey(tile), tile])).values()];
}

function flattenStatements(body: readonly Statement[]): Statement[] {
  const statements: Statement[] = [];
  walkStatements(body, (statement) => statements.push(statement));
  return statements;
}

const isUntiledLoop = (statement: Statement): statement is Extract<Statement, { kind: "for" }> =>
  statement.kind === "for" && !statement.loop.tileSize;

function matchAccumulationLoop(body: readonly Statement[]): AccumulationLoop | undefined {
  const statements = flattenStatements(body);
  const innerLoops = statements.filter(isUntiledLoop).map(({ loop }) => loop);
  const operations = statements.filter(
    (statement) =>
      statement.kind === "assign" ||
      (statement.kind === "define" &&
        ["elementwise", "convert", "broadcast", "load", "read"].includes(statement.operation.kind)),
  );
  const hasTileUpdate = operations.some(
    (statement) => statement.kind === "assign" && statement.variable.shape.length > 0,
  );
  return hasTileUpdate && operations.length + innerLoops.length === statements.length
    ? { operationCount: operations.length, innerLoops }
    : undefined;
}

function analyzeKernel(program: Program): KernelAnalysis {
  const statements = flattenStatements(program.body);
  const operations = statements.flatMap((statement) =>
    statement.kind === "define" ? [statement.operation] : [],
  );
  const dataFlow = new DataFlow(program.body);
  const matmuls = collectMatmuls(program.body, dataFlow);
  const accumulationLoops = new Map<Loop, AccumulationLoop>();
  for (const { loop, body } of statements.filter(isUntiledLoop)) {
    const accumulationLoop = matchAccumulationLoop(body);
    if (accumulationLoop) accumulationLoops.set(loop, accumulationLoop);
  }
  return {
    dataFlow,
    matmuls,
    hasIndexResults: operations.some(computesIndices),
    ...estimateWork(program),
    computedTiles: computeFootprints(findComputedTiles(statements)),
    reusedTiles: computeFootprints(estimateReusedTiles(statements)),
    reducedDimensions: operations.flatMap((operation) =>
      operation.kind === "reduce"
        ? operation.axes.map((axis) => operation.inputs[0].shape[axis])
        : [],
    ),
    accesses: program.accesses.filter(({ source }) => source.kind === "tensor"),
    accumulationLoops,
  };
}

const analyses = new WeakMap<Program, KernelAnalysis>();

/** Returns the analysis of `program`, which is computed once and cached. */
export const getKernelAnalysis = (program: Program): KernelAnalysis =>
  analyses.getOrInsertComputed(program, analyzeKernel);
