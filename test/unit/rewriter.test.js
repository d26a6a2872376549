// Rewritten programs are valid inputs for the verifier, the analyses, the printer and the back ends.

import { describe, expect, test } from "vitest";
import { findRaces } from "../../.build/lib/analysis/races.js";
import { compile, getDispatcher } from "../../.build/lib/api/kernel.js";
import { findProgramDifference } from "../../.build/lib/ir/equality.js";
import { Polynomial } from "../../.build/lib/ir/polynomial.js";
import { printProgram } from "../../.build/lib/ir/printer/printer.js";
import { rewriteProgram } from "../../.build/lib/ir/rewriter.js";
import { verifyProgram } from "../../.build/lib/ir/verifier.js";
import { checkSource } from "../support/round-trip.js";

const createSource = (body) =>
  `kernel k(x: Tensor<f32, [N]>, inout y: Tensor<f32, [N]>) { ${body} }`;

/** Returns a kernel that runs `program` itself. `source` supplies only the signature. */
function compileProgram(program, source, target) {
  const kernel = compile(source, { target, cache: false });
  getDispatcher(kernel).definition.getProgram = () => program;
  return kernel;
}

function runKernel(kernel) {
  const y = new Float32Array(5);
  kernel(Float32Array.of(1, 2, 3, 4, 5), y);
  return [...y];
}

/** Checks that `body`, after `rewrite`, computes `expected` in every way that it can be run. */
function expectRewriteResult(body, rewrite, expected) {
  const source = createSource(body);
  const original = checkSource(source);
  const program = rewriteProgram(original, rewrite);
  verifyProgram(program);
  expect(findProgramDifference(original, checkSource(source))).toBeUndefined();
  expect(findProgramDifference(original, program)).toBeDefined();
  for (const target of ["interpreter", "native"])
    expect(runKernel(compileProgram(program, source, target)), target).toEqual(expected);
  expect(runKernel(compile(printProgram(program), { target: "interpreter" }))).toEqual(expected);
  return program;
}

/** Splits each `for` at its midpoint into two loops. */
function splitLoops(statement, rewriter) {
  if (statement.kind !== "for") return rewriter.cloneStatement(statement);
  const { loop, body } = statement;
  const midpoint = Polynomial.createCall("floor_div", loop.from.plus(loop.to), Polynomial.from(2));
  for (const bounds of [{ to: midpoint }, { from: midpoint }]) {
    const half = rewriter.cloneLoop(loop, bounds);
    rewriter.builder.buildFor(half, () => rewriter.rewriteBody(body));
  }
}

/** Replaces each `for`, which must not be tiled, by a grid. */
function parallelizeLoops(statement, rewriter) {
  if (statement.kind !== "for") return rewriter.cloneStatement(statement);
  const loop = rewriter.cloneLoop(statement.loop, { isGrid: true });
  rewriter.builder.buildGrid([loop], () => rewriter.rewriteBody(statement.body));
}

describe("a rewrite", () => {
  test("can replace an operation", () => {
    const replaceAddByMul = (statement, rewriter) => {
      if (statement.operation?.name !== "add") return rewriter.cloneStatement(statement);
      const operation = { ...rewriter.cloneOperation(statement.operation), name: "mul" };
      const replacement = rewriter.builder.define(operation, rewriter.getType(statement.result));
      rewriter.replaceValue(statement.result, replacement);
    };
    expectRewriteResult(
      "tile_grid i in N by B { y[i] = x[i] + 3 }",
      replaceAddByMul,
      [3, 6, 9, 12, 15],
    );
  });

  test("can split a loop, and so clone its body twice", () => {
    const body =
      "let sum = 0.0; for i in N by B = 2 { let part = x[i]; sum += max(part); y[i] = sum }";
    const program = expectRewriteResult(body, splitLoops, [2, 2, 6, 6, 11]);
    expect(program.tileSizes.get("B").loops).toEqual(program.loops);
    expect([program.loops.length, program.accesses.length]).toEqual([2, 4]);
  });

  test("can substitute an expression for a loop variable", () => {
    const reverseLoops = (statement, rewriter) => {
      if (statement.kind !== "for") return rewriter.cloneStatement(statement);
      const loop = rewriter.cloneLoop(statement.loop);
      const start = loop.to.minus(1).minus(Polynomial.from(loop.start));
      rewriter.replaceIteration(statement.loop, { start, length: Polynomial.one });
      rewriter.builder.buildFor(loop, () => rewriter.rewriteBody(statement.body));
    };
    const body = "let sum = 0.0; for i in N { sum += x[i]; y[i] = sum }";
    expectRewriteResult(body, reverseLoops, [15, 14, 12, 9, 5]);
  });

  test("can replace a value that an index uses, and erase its definition", () => {
    const replaceConversionByConstant = (statement, rewriter) => {
      if (statement.operation?.kind !== "convert") return rewriter.cloneStatement(statement);
      rewriter.replaceValue(statement.result, rewriter.builder.createConstant(3n, "i32"));
    };
    const program = expectRewriteResult(
      "y[(x[0] as i32) + (1 as i64)] = 7",
      replaceConversionByConstant,
      [0, 0, 0, 0, 7],
    );
    expect(program.accesses[1].indices[0].value).toMatchObject({
      constant: 4n,
      isDataDependent: false,
    });
  });

  test("can insert a statement, and the accesses record their new position", () => {
    const guardStores = (statement, rewriter) => {
      if (statement.kind !== "store") return rewriter.cloneStatement(statement);
      const { builder } = rewriter;
      const inputs = [rewriter.getValue(statement.value), builder.createConstant(2, "f32")];
      const condition = builder.define(
        { kind: "elementwise", name: "gt", inputs },
        { dtype: "bool", shape: [] },
      );
      builder.buildIf(condition, () => rewriter.cloneStatement(statement));
    };
    const program = expectRewriteResult("for i in N { y[i] = x[i] }", guardStores, [0, 0, 3, 4, 5]);
    expect(program.accesses.map(({ isConditional }) => isConditional)).toEqual([false, true]);
  });

  test("can create an access that has no direct spelling", () => {
    // Both subscripts of a load from a tile are made to vary along its one axis.
    const loadDiagonal = (statement, rewriter) => {
      const { access } = statement.operation ?? {};
      if (access?.source.kind !== "value") return rewriter.cloneStatement(statement);
      const [index] = access.indices;
      const diagonal = rewriter.cloneAccess({ ...access, indices: [index, index] });
      rewriter.replaceValue(statement.result, rewriter.builder.load(diagonal));
    };
    const body = "const outer = x[:, None] * x[None, :]; y[:] = outer[:, 0]";
    expectRewriteResult(body, loadDiagonal, [1, 4, 9, 16, 25]);
  });

  test("that erases a definition which is still used is an internal error", () => {
    const eraseDefinitions = (statement, rewriter) => {
      if (statement.kind !== "define") rewriter.cloneStatement(statement);
    };
    expect(() =>
      rewriteProgram(checkSource(createSource("y[0] = x[0]")), eraseDefinitions),
    ).toThrow(/a value is cloned or replaced before it is used/);
  });
});

describe("the race analysis of a rewritten program", () => {
  test("accepts a parallelized loop with independent iterations", () => {
    const program = expectRewriteResult(
      "for i in N { y[i] = x[N - 1 - i] }",
      parallelizeLoops,
      [5, 4, 3, 2, 1],
    );
    expect(findRaces(program)).toEqual([]);
  });

  test("rejects a parallelized loop with a loop-carried dependence, as the interpreter does", () => {
    const source = createSource("for i in 1..N { y[i] = y[i - 1] + x[i] }");
    const program = rewriteProgram(checkSource(source), parallelizeLoops);
    expect(findRaces(program).map(({ kind }) => kind)).toEqual(["readWrite"]);
    expect(() => runKernel(compileProgram(program, source, "interpreter"))).toThrow(
      /data race .* on y\[1\]/,
    );
  });

  // In both programs, the lower bound of j is opaque, and every instance stores to y[0].
  test.each([
    ["(x[0] as i64) - 1", false],
    ["((N as f32) as i64) - N", true],
  ])("and the interpreter agree on whether stores in a loop from %s race", (from, isRace) => {
    const source = createSource(`for i in N { for j in ${from}..1 { y[j] = 1 } }`);
    const parallelizeOuterLoop = (statement, rewriter) =>
      statement.loop?.variable === "i"
        ? parallelizeLoops(statement, rewriter)
        : rewriter.cloneStatement(statement);
    const program = rewriteProgram(checkSource(source), parallelizeOuterLoop);
    const run = () => runKernel(compileProgram(program, source, "interpreter"));
    expect(findRaces(program)).toHaveLength(isRace ? 1 : 0);
    if (isRace) expect(run).toThrow(/data race/);
    else expect(run()).toEqual([1, 0, 0, 0, 0]);
  });
});
