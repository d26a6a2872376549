// The decisions of the schedulers, for described machines.

import { describe, expect, test } from "vitest";
import { getKernelAnalysis } from "../../.build/lib/analysis/kernel-analysis.js";
import { compile, getDispatcher } from "../../.build/lib/api/kernel.js";
import { describeCpu } from "../../.build/lib/backends/cpu/backend.js";
import { linear, matmul, matmulRightTransposed, softmax } from "../../.build/lib/kernels/index.js";
import { createLaunchPlan } from "../../.build/lib/runtime/plan.js";
import { selectCpuSchedule } from "../../.build/lib/schedule/cpu/cost-model.js";
import { selectGpuSchedule } from "../../.build/lib/schedule/gpu/cost-model.js";
import { computeSpecializationKey } from "../../.build/lib/schedule/specialization.js";

const createPlan = (kernel, sizes) => createLaunchPlan(getDispatcher(kernel).definition, sizes);
const createCubeSizes = (size) => ({ M: size, N: size, K: size });

describe("on a CPU with a 1 MiB L2 cache", () => {
  const cpu = { ...describeCpu("avx2"), l2CacheBytes: 1 << 20 };
  const selectSchedule = (kernel, sizes, directives = {}) =>
    selectCpuSchedule(createPlan(kernel, sizes), directives, cpu, 8);

  test("a small matmul gets one thread, and a large one gets all", () => {
    const decisions = [8, 512].map((size) => selectSchedule(matmul, createCubeSizes(size)));
    expect(decisions.map(({ threadCount }) => threadCount)).toEqual([1, 8]);
  });

  test("a matmul's tiles are multiples of the register tile, and each thread gets one", () => {
    const { BM, BN } = selectSchedule(matmul, createCubeSizes(1000)).schedule.tile;
    expect([
      BM === 1000 || BM % cpu.registerTileRows === 0,
      BN % (cpu.registerTileVectors * cpu.vectorLanes),
    ]).toEqual([true, 0]);
    expect(Math.ceil(1000 / BM) * Math.ceil(1000 / BN)).toBeGreaterThanOrEqual(8);
  });

  test("a tile of longer rows has fewer rows", () => {
    const getRowCount = (C) => selectSchedule(softmax, { R: 4096, C }).schedule.tile.BR;
    expect(getRowCount(4096)).toBeLessThan(getRowCount(64));
  });

  test.each([
    [16, "cached"],
    [1024, "prefetch"],
    [16_384, "non_temporal"],
  ])("the cache policy for %i rows of 4 KiB is %s", (R, expected) =>
    expect(selectSchedule(softmax, { R, C: 1024 }).loweringOptions.cachePolicy).toBe(expected),
  );

  test("atomics on a small tensor are privatized, and those on a large one are not", () => {
    const histogram = compile(`kernel f(x: Tensor<i32, [N]>, out y: Tensor<i32, [C]>) {
      tile_grid i in N by B { atomic_add(y[x[i]], 1) }
    }`);
    const getCopyCount = (C) =>
      selectSchedule(histogram, { N: 1e7, C }).loweringOptions.privateCopyCount;
    expect([256, 1e7].map(getCopyCount)).toEqual([8, undefined]);
  });

  test("threads partition the operations of a grid that has one program instance", () => {
    const getParallelism = (R) => {
      const options = selectSchedule(softmax, { R, C: 1 << 20 }).loweringOptions;
      return [options.parallelizeGrids, options.intraOpThreadCount];
    };
    expect([1, 64].map(getParallelism)).toEqual([
      [false, 8],
      [true, undefined],
    ]);
  });

  test("a short accumulation loop is unrolled, and a long one has its padding hoisted", () => {
    const filter =
      compile(`kernel f(x: Tensor<f32, [N]>, w: Tensor<f32, [K]>, out y: Tensor<f32, [N]>) {
      tile_grid i in N by B {
        let acc: Tile<f32, [B]> = zeros()
        for k in K { acc += w[k] * load(x[i + k], pad: 0) }
        y[i] = acc
      }
    }`);
    const getDecisions = (K) => {
      const { schedule, loweringOptions } = selectSchedule(filter, { N: 4096, K });
      return [schedule.unroll.k, loweringOptions.hoistPadding];
    };
    expect([3, 99].map(getDecisions)).toEqual([
      [3, undefined],
      [4, true],
    ]);
  });

  test("directives are obeyed", () => {
    const directives = { tile: { BK: 7 }, parallel: false };
    const { schedule, threadCount } = selectSchedule(matmul, createCubeSizes(512), directives);
    expect([schedule.tile.BK, threadCount]).toEqual([7, 1]);
  });
});

describe("the lowering of a matmul on a CPU", () => {
  const specialize = (kernel, sizes) =>
    createPlan(kernel.with({ target: "avx2", threads: 1 }), sizes).specialize();
  const getLowering = (kernel, sizes) => specialize(kernel, sizes).matmuls[0];

  test.each([
    [512, 512, 512, "microkernel", "microkernel"],
    [1, 512, 512, "axpy_reduction", "dot_reduction"],
    [512, 512, 1, "dot_reduction", "dot_reduction"],
    [8, 512, 512, "microkernel", "dot_reduction"],
    [16, 512, 512, "microkernel", "transposed_microkernel"],
    [512, 8, 3, "microkernel", "dot_reduction"],
  ])("for M = %i, K = %i and N = %i is %s, or %s if B is transposed", (M, K, N, ...expected) => {
    const lowerings = [matmul, matmulRightTransposed].map((kernel) =>
      getLowering(kernel, { M, K, N }),
    );
    expect(lowerings.map(({ algorithm }) => algorithm)).toEqual(expected);
  });

  test("is the same for all calls in one size bucket", () => {
    const keys = [9, 12, 16].map((M) =>
      computeSpecializationKey(specialize(matmulRightTransposed, { M, K: 512, N: 512 })),
    );
    expect(new Set(keys).size).toBe(1);
  });

  test("is written on the operation", () => {
    const module = matmul.with({ target: "avx2" }).ir("tile", { M: 1, K: 512, N: 512 });
    expect(module).toMatch(/tile\.matmul .* algorithm axpy_reduction/);
  });

  test("has a prepacked right operand only if the weights are bound", () => {
    const bound = linear
      .with({ target: "avx2" })
      .bind({ w: { data: new Float32Array(64 * 64), shape: [64, 64] } });
    const lowerings = [linear, bound].map((kernel) => getLowering(kernel, { M: 9, K: 64, N: 64 }));
    expect(lowerings.map(({ prepackedRhs }) => prepackedRhs)).toEqual([undefined, true]);
  });

  test.each([
    ["b[:, :] as f32", true],
    ["transpose(b[:, :] as f32)", true],
    ["(b[:, :] as f32) * 2", undefined],
  ])("absorbs the conversion in %s: %s", (rhs, expected) => {
    const kernel =
      compile(`kernel f(a: Tensor<f32, [N, N]>, b: Tensor<i8, [N, N]>, out c: Tensor<f32, [N, N]>) {
      c[:, :] = a[:, :] @ (${rhs})
    }`);
    expect(getLowering(kernel, { N: 64 }).fuseRhsConversion).toBe(expected);
  });

  test.each([
    ["flag ? transpose(b[:, :]) : b[:, :]", "dot_reduction"],
    ["!flag ? transpose(b[:, :]) : b[:, :]", "axpy_reduction"],
    ["where(!flag, b[:, :], transpose(b[:, :]))", "dot_reduction"],
  ])("sees the operand that a const parameter selects in %s", (rhs, expected) => {
    const kernel =
      compile(`kernel f(a: Tensor<f32, [1, N]>, b: Tensor<f32, [N, N]>, out c: Tensor<f32, [1, N]>,
      const flag: bool = true) {
      c[:, :] = a[:, :] @ (${rhs})
    }`);
    expect(getLowering(kernel, { N: 256 }).algorithm).toBe(expected);
  });

  const ACCUMULATE = "acc += a[t, :, :] @ b[t, :, :]";
  test.each([
    ["merges the loop over a small K", ACCUMULATE, 8, true],
    ["does not merge a large K", ACCUMULATE, 64, undefined],
    [
      "does not merge a loop that scales the accumulator",
      `acc *= 0.5\n${ACCUMULATE}`,
      8,
      undefined,
    ],
    [
      "does not merge a loop that stores the accumulator",
      `${ACCUMULATE}\nc[:, :] = acc`,
      8,
      undefined,
    ],
    [
      "does not merge a loop that carries another variable",
      `${ACCUMULATE}\ncount += 1`,
      8,
      undefined,
    ],
    ["does not merge a conditional matmul", `if t > 0 { ${ACCUMULATE} }`, 8, undefined],
    ["merges a matmul under a const parameter", `if flag { ${ACCUMULATE} }`, 8, true],
    [
      "merges a matmul under a condition that is computed from constants",
      `if flag && !(mode > 2) { ${ACCUMULATE} } else { acc *= 2 }`,
      8,
      true,
    ],
    [
      "does not merge a matmul under a variable that the loop assigns",
      `let isFirst = flag\nfor u in T { if isFirst { ${ACCUMULATE} }\nisFirst = false }`,
      8,
      undefined,
    ],
  ])("%s", (_, body, K, expected) => {
    const source = `kernel f(a: Tensor<f32, [T, N, K]>, b: Tensor<f32, [T, K, N]>, out c: Tensor<f32, [N, N]>,
      const flag: bool = true, const mode: i32 = 1) {
      let acc: Tile<f32, [N, N]> = zeros()
      let count: f32 = 0
      for t in T { ${body} }
      c[:, :] = acc + count
    }`;
    const [kernel, sizes] = [compile(source, { target: "avx2" }), { T: 9, N: 64, K }];
    expect(getLowering(kernel, sizes).mergeKLoops).toBe(expected);
    expect(kernel.ir("scheduled", sizes).includes("!tile.tile<128x?xf32>")).toBe(expected === true);
  });
});

test.each([
  ["an elementwise function of the first is the left operand", "relu(first) @ x[:, :]", true],
  ["the first is the right operand", "x[:, :] @ first", false],
  ["only their dimensions are equal", "first + relu(x[:, :]) @ x[:, :]", false],
])("two matmuls are chained by data flow: %s", (_, expression, expected) => {
  const kernel = compile(`kernel f(x: Tensor<f32, [N, N]>, out y: Tensor<f32, [N, N]>) {
    let first = x[:, :] @ x[:, :]
    y[:, :] = ${expression}
  }`);
  const { matmuls } = getKernelAnalysis(createPlan(kernel, { N: 8 }).program);
  expect(matmuls.map(({ isChained }) => isChained)).toEqual([expected, expected]);
});

describe("on a GPU", () => {
  const gpu = { name: "GPU", capability: 86, multiprocessorCount: 80, maxSharedBytes: 99 << 10 };
  const selectSchedule = (size, directives = {}) => {
    const plan = createPlan(matmul.with({ types: { T: "f16" } }), createCubeSizes(size));
    return selectGpuSchedule(plan, directives, gpu).schedule;
  };

  test("tiles shrink when most multiprocessors would be idle", () =>
    expect([4096, 256].map((size) => selectSchedule(size).tile)).toEqual([
      { BM: 128, BN: 128, BK: 32 },
      { BM: 64, BN: 64, BK: 32 },
    ]));

  test("large tiles get fewer stages, unless a directive sets the stages too", () => {
    const tile = { BM: 128, BN: 256, BK: 64 };
    expect(selectSchedule(4096, { tile }).stages).toBe(2);
    expect(() => selectSchedule(4096, { tile, stages: 3 })).toThrow(
      /147456 bytes of shared memory/,
    );
  });
});
