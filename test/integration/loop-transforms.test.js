// The loop transformations of the CPU back end: when each applies, and that it preserves results.

import * as fc from "fast-check";
import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { expectMatchesInterpreter } from "../support/exact.js";
import { createRandom } from "../support/tensors.js";

/** Defines a test that calls `check` with a random generator for each of several seeds. */
function testRandomly(name, check) {
  const numRuns = Number(process.env.PROGRAMS ?? 20);
  test(name, { timeout: numRuns * 10_000 }, () =>
    fc.assert(
      fc.property(fc.noBias(fc.nat()), (seed) => check(createRandom(seed))),
      { numRuns, seed: Number(process.env.SEED ?? 1), endOnFailure: true },
    ),
  );
}

const createRandomOptions = (rand, tileSizeNames) => ({
  layouts: rand.chance(0.3) ? rand.int(0, 1e6) : undefined,
  schedule: {
    tile: Object.fromEntries(
      tileSizeNames
        .filter(() => rand.chance(0.3))
        .map((name) => [name, rand.pick([1, 3, 7, 20, 70])]),
    ),
  },
});

describe("an elementwise accumulation loop", () => {
  const createFilterSource = (loops, dtype = "f32") =>
    `kernel k(x: Tensor<${dtype}, [H, W]>, w: Tensor<${dtype}, [P, Q]>, out y: Tensor<f64, [R, C]>) {
      tile_grid r in R by BR, c in C by BC {
        let a: Tile<Wide<${dtype}>, [BR, BC]> = zeros()
        let b: Tile<Wide<${dtype}>, [BR, BC]> = ones()
        ${loops}
        y[r, c] = a + b
      }
    }`;
  const explainFilter = (loops) =>
    compile(createFilterSource(loops)).explain({ H: 99, W: 99, P: 9, Q: 9, R: 99, C: 99 });
  const PADDED_LOOPS =
    'for p in P, q in Q { a += load(x[r + p - 3, c + q - 3], pad: "edge") * w[p, q] }';

  test("is interchanged after its padding is hoisted", () => {
    expect(explainFilter(PADDED_LOOPS)).toContain("accumulation loop interchanged");
    expect(explainFilter(PADDED_LOOPS)).toContain("padding hoisted");
  });

  test.each([
    ["reads other elements of its tile", "for p in P { a += sum(a, axis: 0) + 1 }"],
    ["asserts in each iteration", "for p in P { a += 1; assert(p < 99) }"],
    ["reads along a diagonal", "for p in P { a += load(x[r + p, c + p], pad: 0) }"],
  ])("is not interchanged if it %s", (_, loops) => {
    const source = createFilterSource(loops).replace("by BR", "by BR = 9");
    expect(compile(source).explain()).not.toContain("accumulation loop interchanged");
    expectMatchesInterpreter(source, [[20, 40], [6, 6], { shape: [18, 40], dtype: "f64" }]);
  });

  test("with zero iterations does not fail on an empty tensor", () => {
    expectMatchesInterpreter(createFilterSource(PADDED_LOOPS), [
      [0, 0],
      [9, 0],
      { shape: [5, 40], dtype: "f64" },
    ]);
  });

  test("with reversed inner bounds does not overwrite other buffers", () => {
    const loops = `${PADDED_LOOPS.replace("q in Q", "q in 900..Q")}; ${PADDED_LOOPS}`;
    expectMatchesInterpreter(createFilterSource(loops), [
      [9, 60],
      [5, 5],
      { shape: [9, 40], dtype: "f64" },
    ]);
  });

  test.each(["2 ** 20", "2 ** 50"])("with a step of %s runs every iteration", (step) => {
    const loops = `for t in 3 * ${step} by ${step} { for p in P { a += load(x[r + p, c + t.start], pad: 1) } }`;
    expectMatchesInterpreter(createFilterSource(loops), [
      [9, 60],
      [5, 5],
      { shape: [9, 40], dtype: "f64" },
    ]);
  });

  test.each(["100_000", "w[0, 0] as i64"])(
    "with %s inner iterations keeps its padding",
    (tripCount) =>
      expect(
        explainFilter(`for p in P, q in ${tripCount} { a += load(x[r + p, c + q], pad: 0) }`),
      ).not.toContain("padding hoisted"),
  );

  testRandomly("matches the interpreter", (rand) => {
    const pad = rand.pick(["0", "3", '"edge"', '"reflect"', '"wrap"']);
    const createIndex = (range, tap) =>
      `${rand.pick(["", "", "", "2 * ", "30 - "])}${range} + ${rand.pick([1, 1, 1, 0, -1, 2])} * ${tap}`;
    const [row, column] = [createIndex("r", "p"), createIndex("c", "q")];
    const createLoad = () =>
      rand.chance(0.8)
        ? `load(x[${row} + ${rand.int(-3, 1)}, ${column} + ${rand.int(-5, 2)}], pad: ${pad})`
        : rand.pick([
            `load(x[p, c], pad: ${pad})`,
            `transpose(load(x[c + q, r], pad: ${pad}))`,
            "w[p, q]",
          ]);
    const createStatement = () =>
      rand.pick([
        `a += ${createLoad()} * w[p, q]`,
        `a += ${createLoad()} - ${createLoad()}`,
        `b = maximum(b, ${createLoad()})`,
        `b = where(a > b, ${createLoad()}, b)`,
        `if true { const old = a; a = b + ${createLoad()}; b = old }`,
      ]);
    const body = Array.from({ length: rand.int(1, 2) }, createStatement).join("\n");
    const dtype = rand.pick(["f32", "f32", "f64", "i32", "u8", "f16"]);
    const start = rand.pick([0, 0, 1]);
    expectMatchesInterpreter(
      createFilterSource(
        `for p in ${start}..P { for q in Q { ${body} }; ${rand.pick(["", "a -= 1"])} }`,
        dtype,
      ),
      [
        { shape: [rand.int(1, 20), rand.int(1, 150)], dtype },
        { shape: [rand.pick([0, 2, 5, 18]), rand.pick([1, 3, 5, 9])], dtype },
        { shape: [rand.int(1, 7), rand.pick([3, 9, 16, 70, 140])], dtype: "f64" },
      ],
      createRandomOptions(rand, ["BR", "BC"]),
    );
  });
});

test("a loop-carried tile that is stored in the output can be transposed", () => {
  const source = `kernel k(x: Tensor<f32, [N, N]>, w: Tensor<f32, [P]>, out y: Tensor<f32, [N, N]>) {
    let a = x[:, :] + 1
    for p in P { a = transpose(a) }
    y[:, :] = a
  }`;
  // The loop has too many iterations to be unrolled.
  expectMatchesInterpreter(source, [[40, 40], [33], [40, 40]]);
});

describe("a loop that accumulates matmuls with a small K", () => {
  const createConvolutionSource = ({
    dtype = "f32",
    stride = 1,
    init = "zeros()",
    extraStatement = "",
  }) =>
    `kernel k(x: Tensor<${dtype}, [H, W, C]>, w: Tensor<${dtype}, [P, Q, C, F]>, out y: Tensor<f64, [R, S, F]>) {
      tile_grid i in R, j in S by BJ, f in F by BF {
        let acc: Tile<Wide<${dtype}>, [BJ, BF]> = ${init}
        for p in P, q in Q, c in C by BC {
          acc += load(x[${stride} * i + p - 1, ${stride} * j + q - 2, c], pad: 0) @ w[p, q, c, f]
          ${extraStatement}
        }
        y[i, j, f] = maximum(acc, -9)
      }
    }`;
  const isMerged = (source, sizes) =>
    compile(source)
      .explain({ H: 40, W: 40, C: 3, P: 5, Q: 5, F: 40, R: 40, S: 40, ...sizes })
      .includes("concatenated along K");

  test("is merged into one matmul", () => expect(isMerged(createConvolutionSource({}))).toBe(true));

  test.each([
    ["has a large K", {}, { C: 64 }],
    ["has too many iterations", {}, { P: 100, Q: 100 }],
    ["modifies the accumulator between matmuls", { extraStatement: "acc = maximum(acc, 0)" }, {}],
  ])("is not merged if it %s", (_, changes, sizes) =>
    expect(isMerged(createConvolutionSource(changes), sizes)).toBe(false),
  );

  testRandomly("matches the interpreter", (rand) => {
    const dtype = rand.pick(["f32", "f32", "f64", "i8", "u8", "bf16"]);
    const [channels, filters] = [rand.pick([0, 1, 2, 3, 4, 7, 16]), rand.pick([2, 5, 16, 70])];
    expectMatchesInterpreter(
      createConvolutionSource({
        dtype,
        stride: rand.pick([1, 1, 2, 3]),
        init: rand.pick(["zeros()", "ones()"]),
      }),
      [
        { shape: [3, rand.int(1, 50), channels], dtype },
        { shape: [rand.int(0, 3), rand.pick([1, 2, 5]), channels, filters], dtype },
        { shape: [2, rand.pick([5, 17, 40]), filters], dtype: "f64" },
      ],
      createRandomOptions(rand, ["BJ", "BF", "BC"]),
    );
  });
});

describe("many atomics on a small tensor", () => {
  const createAtomicsSource = (update, shape, dtype) =>
    `kernel k(x: Tensor<u8, [R, C]>, out y: Tensor<${dtype}, [${shape}]>) {
      tile_grid r in R by BR, c in C by BC { ${update} }
    }`;
  const isPrivatized = (source, sizes, threads = 3) =>
    compile(source, { threads }).explain(sizes).includes("atomics privatized");
  const HISTOGRAM = createAtomicsSource("atomic_add(y[x[r, c]], 1)", "N", "i32");

  test.each([
    ["atomic_add(y[x[r, c]], 1)", "N", [50], "i32"],
    ["atomic_add(y[x[r, c] % 3, c % 7], x[r, c], mask: x[r, c] > 9)", "3, 7", [3, 7], "f32"],
    ["atomic_max(y[x[r, c]], (r[:, None] - c) as f64)", "N", [50], "f64"],
    [
      "atomic_min(y[x[r, c] % 2], 0 - c); atomic_min(y[2 + x[r, c] % 2], x[r, c] - 99)",
      "4",
      [4],
      "i64",
    ],
    ["atomic_add(y[0], sum(x[r, c])); atomic_add(y[x[r, c]], 2)", "N", [50], "f32"],
  ])("are privatized per thread: %s", (update, sizeNames, shape, dtype) => {
    const source = createAtomicsSource(update, sizeNames, dtype);
    expect(isPrivatized(source, { R: 131, C: 301, ...(sizeNames === "N" && { N: 50 }) })).toBe(
      true,
    );
    for (const layouts of [undefined, 5])
      expectMatchesInterpreter(
        source,
        [
          { shape: [131, 301], dtype: "u8", maxMagnitude: 49 },
          { shape, dtype },
        ],
        { threads: 3, layouts },
      );
  });

  test("accumulate into the initial values of an inout vector and an inout scalar", () => {
    const source = `kernel k(x: Tensor<i32, [N]>, inout counts: Tensor<i32, [2]>, inout total: Tensor<i32, []>) {
      tile_grid i in N by B { atomic_add(counts[x[i]], 1); atomic_add(total[], sum(x[i]) as i32) }
    }`;
    const [counts, total] = [Int32Array.of(5, 7), Int32Array.of(11)];
    expect(isPrivatized(source, { N: 90_000 })).toBe(true);
    compile(source, { threads: 3 })(
      Int32Array.from({ length: 90_000 }, (_, i) => +(i % 3 === 0)),
      counts,
      total,
    );
    expect([...counts, ...total]).toEqual([60_005, 30_007, 30_011]);
  });

  test("report an out-of-bounds index when privatized", () => {
    const x = { data: new Uint8Array(90_000).fill(200, 89_999), shape: [300, 300] };
    expect(() => compile(HISTOGRAM, { threads: 3 })(x, new Int32Array(50))).toThrow(/200/);
  });

  test("are not privatized for one thread, or for a large tensor", () => {
    expect(isPrivatized(HISTOGRAM, { R: 300, C: 300, N: 50 }, 1)).toBe(false);
    expect(isPrivatized(HISTOGRAM, { R: 300, C: 300, N: 1e6 })).toBe(false);
  });
});

describe("an operation outside a parallel grid", () => {
  const PARTITIONED_REMARK = "are partitioned across 3 threads";
  const createMatrixSource = (body, shape) =>
    `kernel k(x: Tensor<f32, [R, C]>, out y: Tensor<f32, [${shape}]>) { ${body} }`;

  test.each([
    ["y[:, :] = x[:, :] - max(x[:, :], axis: 1, keepdims: true)", "R, C", [1001, 211], [1001, 211]],
    ["y[:, :] = transpose(load(x[arange(R) - 1, :], pad: 9))", "C, R", [1001, 211], [211, 1001]],
    ["y[0] = sum(x[:, :]); y[1] = argmax(x[:, :] + arange(C) % 70001)", "2", [2, 100_003], [2]],
    ["y[:] = sum(x[:, :], axis: 0)", "C", [301, 701], [701]],
    [
      "tile_grid c in C by BC { y[c] = min(x[:, c] - arange(R)[:, None], axis: 0) }",
      "C",
      [30_011, 7],
      [7],
    ],
    ["tile_grid c in C by BC { y[c] = sum(x[:, c], axis: 0) }", "C", [70_001, 3], [3]],
    [
      "tile_grid r in R by BR { const s = x[r, :] ** 2; y[r, :] = s - sum(s, axis: 1, keepdims: true) }",
      "R, C",
      [1, 200_003],
      [1, 200_003],
    ],
    [
      "y[:, :] = relu(x[:, :] @ transpose(x[0:40, :]) - arange(R)[:, None])",
      "R, 40",
      [701, 67],
      [701, 40],
    ],
    ["y[:, :] = relu(x[0:40, :] @ transpose(x[:, :]) - arange(R))", "40, R", [701, 67], [40, 701]],
  ])("is partitioned across threads: %s", (body, sizeNames, [R, C], shape) => {
    const source = createMatrixSource(body, sizeNames);
    expect(compile(source, { threads: 3 }).explain({ R, C })).toContain(PARTITIONED_REMARK);
    expectMatchesInterpreter(source, [[R, C], shape], { threads: 3 });
  });

  test("runs on one thread if it is small, or if the schedule is serial", () => {
    const source = createMatrixSource("y[:, :] = x[:, :] + 1", "R, C");
    expect(compile(source, { threads: 3 }).explain({ R: 20, C: 20 })).not.toContain(
      PARTITIONED_REMARK,
    );
    const serial = compile(source, { threads: 3, schedule: { parallel: false } });
    expect(serial.explain({ R: 2000, C: 2000 })).not.toContain(PARTITIONED_REMARK);
  });
});
