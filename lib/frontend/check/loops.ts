// Checks `for` and `tile_grid`.

import { isSizeLike, Polynomial } from "../../ir/polynomial.js";
import type { Loop, TileSizeParameter } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type * as ast from "../syntax/ast.js";
import type { CheckerContext } from "./context.js";
import { checkElementwise } from "./elementwise.js";
import { expectInteger } from "./expect-kind.js";
import { checkInteger, checkValue } from "./expressions.js";
import { declareName } from "./names.js";
import { emitAssert } from "./operations.js";
import { createRaceError } from "./race-errors.js";
import { wrapValue } from "./results.js";
import { Scope } from "./scope.js";
import { checkBlock } from "./statements.js";

function checkFixedSize(context: CheckerContext, expr: ast.Expr): Polynomial {
  const size = checkInteger(context, expr);
  const hasTileSize = size.freeVariables.some(({ kind }) => kind === "tileSize");
  const isPositive = size.constant === undefined || size.constant > 0n;
  if (isSizeLike(size) && !hasTileSize && isPositive) return size;
  throw context.createError(
    expr,
    `a block size cannot be ${size}`,
    "use a positive constant or a size",
  );
}

/** Returns the tile size of `clause`, or undefined if it has no `by`. */
function checkTileSize(
  context: CheckerContext,
  clause: ast.LoopClause,
  enclosingLoops: readonly Loop[],
): TileSizeParameter | undefined {
  const span = clause.tileSizeName ?? clause.fixedSize;
  if (!span) return undefined;
  const variable = clause.variable.text;
  const name = clause.tileSizeName?.text ?? `${context.quote(span)} (the block of ${variable})`;
  const fixedSize = clause.fixedSize && checkFixedSize(context, clause.fixedSize);

  const binding = context.scope.lookUp(name);
  const isLocalValue =
    binding && binding.kind !== "tileSize" && !context.signatureTileSizeNames.has(name);
  if (isLocalValue || context.file.constants.has(name)) {
    throw context.createError(
      span,
      `${name} is already declared as a value, so it cannot name a block size`,
      `to use its value as the block size, write \`by B${variable.toUpperCase()} = ${name}\``,
    );
  }
  const renameHint = "give this block size another name";
  const outerLoop = enclosingLoops.find(({ tileSize }) => tileSize?.name === name);
  if (outerLoop) {
    const message = `${name} is already the block size of the enclosing loop over ${outerLoop.variable}`;
    throw context.createError(span, message, renameHint);
  }
  const previous = context.builder.findTileSize(name);
  if (previous && previous.fixedSize?.key !== fixedSize?.key) {
    const describeSize = (size?: Polynomial): string => (size ? `fixed to ${size}` : "not fixed");
    const previousUse = `${describeSize(previous.fixedSize)} on line ${context.getLine(previous.span)}`;
    throw context.createError(
      span,
      `${name} is ${describeSize(fixedSize)} here, but ${previousUse}`,
      renameHint,
    );
  }
  context.tileSizeNames.add(name);
  return context.builder.getOrCreateTileSize(name, fixedSize, span);
}

function checkLoopBound(context: CheckerContext, expr: ast.Expr): Polynomial {
  const value = checkValue(context, expr);
  const bound = expectInteger(context, value, expr);
  // Loops count in i64, where a u64 bound of 2^63 or more would be negative.
  if (value.dtype === "u64") {
    const condition = checkElementwise(
      context,
      "lt",
      [value, context.createConstant(2n ** 63n, "u64")],
      expr,
    );
    emitAssert(
      context,
      condition,
      `the loop bound ${context.quote(expr)} does not fit in i64`,
      expr,
    );
  }
  return bound;
}

function checkClause(
  context: CheckerContext,
  clause: ast.LoopClause,
  enclosingLoops: readonly Loop[],
  isGrid: boolean,
): Loop {
  const from = clause.from ? checkLoopBound(context, clause.from) : Polynomial.zero;
  const to = checkLoopBound(context, clause.to);
  const tileSize = checkTileSize(context, clause, enclosingLoops);
  const variable = clause.variable.text;
  return context.builder.createLoop({ variable, from, to, tileSize, isGrid, span: clause });
}

/** Declares the variable and the tile size of `loop` in the current scope. */
function declareLoopNames(context: CheckerContext, clause: ast.LoopClause, loop: Loop): void {
  declareName(context, clause.variable, {
    ...wrapValue(context.builder.createLoopVariable(loop)),
    loop,
  });
  if (loop.tileSize) context.scope.bindings.set(loop.tileSize.name, { kind: "tileSize" });
}

/** Checks a `for` statement as one nested loop per clause. */
export function checkFor(
  context: CheckerContext,
  clauses: ast.LoopClause[],
  body: ast.Statement[],
): void {
  const { builder } = context;
  const [clause, ...innerClauses] = clauses;
  const loop = checkClause(context, clause, builder.insertionPoint.loops, false);
  context.withNestedScope(() => {
    declareLoopNames(context, clause, loop);
    builder.buildFor(loop, () =>
      innerClauses.length > 0 ? checkFor(context, innerClauses, body) : checkBlock(context, body),
    );
  });
  context.countBranch();
}

export function checkGrid(
  context: CheckerContext,
  clauses: ast.LoopClause[],
  body: ast.Statement[],
  span: Span,
): void {
  const { builder } = context;
  if (context.gridLoop)
    throw context.createError(
      span,
      "grids cannot be nested",
      "add these variables to the outer tile_grid, or use for",
    );

  const loops: Loop[] = [];
  context.withNestedScope(() => {
    for (const clause of clauses) {
      loops.push(checkClause(context, clause, [...builder.insertionPoint.loops, ...loops], true));
      context.scope.bindings.set(clause.variable.text, { kind: "uninitialized" });
    }
  });
  const grid = context.withScope(new Scope(context.scope, "grid"), () => {
    for (const [index, clause] of clauses.entries())
      declareLoopNames(context, clause, loops[index]);
    return builder.buildGrid(loops, () => checkBlock(context, body));
  });
  const hazard = context.raceAnalysis.findHazard(grid);
  if (hazard) throw createRaceError(context, hazard);
}
