import { inspect } from "node:util";
import { autotune, bench, compile, tensor } from "tilejit";
import { describe, expect, test } from "vitest";
import {
  readExample,
  expectClose,
  createRandomTensor,
  createRandom,
  readValues,
} from "../support/tensors.js";

const rand = createRandom(6);
const matmul = compile(readExample("matmul"));
const [a, b] = [createRandomTensor(rand, [70, 90]), createRandomTensor(rand, [90, 80])];

test("a kernel prints as its signature", () => {
  expect(inspect(matmul)).toContain("matmul(a: Tensor<f32, [M, K]>, b: Tensor<f32, [K, N]>, out c");
});

describe("explain", () => {
  test("reports fusion, packing, vector width and registers for the schedule and the target", () => {
    const kernel = compile(readExample("linear_gelu"), { target: "avx2" });
    expect(kernel.explain()).toMatch(
      /epilogue fused into the matmul: add, gelu[^]*packed[^]*8 lanes[^]*1 launch[^]*vector registers/,
    );
    expect(kernel.with({ schedule: { fuse: false } }).explain()).toMatch(/Nothing is fused/);
  });

  test("reports why a matmul with a second use is not fused", () => {
    const source = `kernel two(a: Tensor<f32, [M, K]>, b: Tensor<f32, [K, N]>, out c: Tensor<f32, [M, N]>, out d: Tensor<f32, [M, N]>) {
      tile_grid m in M by BM, n in N by BN {
        let p = a[m, :] @ b[:, n]
        c[m, n] = exp(p)
        d[m, n] = p
      }
    }`;
    expect(compile(source).explain()).toMatch(
      /line 3: no epilogue fused into the matmul: its result has/,
    );
  });

  test("on a GPU, reports fusion, pipelining and the matmul algorithm", () => {
    const kernel = compile(readExample("linear_gelu"), { target: "sm_80", types: { T: "f16" } });
    expect(kernel.explain()).toMatch(
      /3 stages in shared memory[^]*mma\.sync on tensor cores[^]*add, gelu, convert fused into the store[^]*accumulator in registers[^]*49152 bytes of shared/,
    );
    expect(kernel.with({ types: { T: "f32" } }).explain()).toMatch(
      /matmul lowered to FMA instructions/,
    );
    const unfusedReport = kernel.with({ schedule: { fuse: false, stages: 1 } }).explain();
    expect(unfusedReport).toMatch(/Nothing is fused/);
    expect(unfusedReport).not.toMatch(/fused into|software-pipelined/);
  });

  test("on a GPU, reports a tile that exceeds registers and shared memory", () => {
    const source = `kernel k(a: Tensor<f32, [M, K]>, b: Tensor<f32, [K, N]>, out c: Tensor<f32, [M, N]>) {
      tile_grid m in M by 64 { c[m, :] = exp(a[m, :] @ b[:, :]) }
    }`;
    const kernel = compile(source, { target: "sm_80" });
    expect(kernel.explain({ K: 16, N: 4096 })).toMatch(
      /does not fit in registers[^]*scratch memory/,
    );
    expect(kernel.explain({ K: 16, N: 16 })).not.toMatch(/does not fit|scratch memory/);
  });

  test("on a GPU, counts the launch that clears an output", () => {
    const explainHistogram = (target) => compile(readExample("histogram"), { target }).explain();
    expect(explainHistogram("avx2")).toMatch(/^2 launches/m);
    expect(explainHistogram("sm_80")).toMatch(
      /fill parallelized as a separate launch[^]*^3 launches/m,
    );
  });

  test("reports the program instances of each grid, and why it runs on one thread", () => {
    const source = `kernel k(inout x: Tensor<f32, [N]>, n: Tensor<i32, []>) {
      tile_grid i in N by 8 { x[i] += 1 }
      tile_grid j in n[] { x[j] = 0 }
    }`;
    const kernel = compile(source, { threads: 2, schedule: { parallel: false } });
    expect(kernel.explain({ N: 20 })).toMatch(
      /^line 2: grid of 3 program instances, on 1 thread \(the schedule is serial\)$[^]*^line 3: grid of a data-dependent number/m,
    );
  });

  test("counts the bytes for the requested sizes", () => {
    expect(matmul.explain({ M: 1000, K: 500, N: 2000 })).toMatch(
      /reading at least 6 MB and writing at least 8 MB/,
    );
  });
});

describe("autotune", () => {
  test("does not modify the arguments, reports progress, and returns a schedule that compile accepts", async () => {
    const c = tensor([70, 80]);
    const fractions = [];
    const slowKernel = matmul.with({ schedule: { tile: { BM: 1, BN: 1, BK: 1 } } });
    const { kernel, schedule, trials } = await autotune(slowKernel, [a, b, c], {
      budgetMs: 1500,
      onProgress: ({ fraction }) => fractions.push(fraction),
    });
    expect(c.data.every((value) => value === 0)).toBe(true);
    expect(fractions).toEqual([...fractions.slice(0, -1).sort((left, right) => left - right), 1]);
    expect(trials[0].schedule.tile).toEqual(matmul.schedule({ M: 70, K: 90, N: 80 }).tile);
    for (const tuned of [kernel, matmul.with({ schedule })])
      expectClose(readValues(tuned(a, b)), readValues(matmul(a, b)), 1e-5);
  });

  test("drops a schedule that changes the result", async () => {
    // In f32, 2^24 + 1 is 2^24, so the quarters are lost if they are added four or fewer at a time.
    const source = `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, []>) {
      let total = 16777216.0
      for i in N by B { total += sum(x[i]) }
      y[] = total - 16777216.0
    }`;
    const kernel = compile(source, { schedule: { tile: { B: 1 } } });
    const { trials, schedule } = await autotune(kernel, [new Float32Array(5000).fill(0.25)]);
    expect(trials[0].dropped).toBe("its result differs");
    expect(schedule.tile.B).toBeLessThanOrEqual(4);
  });

  test("stops when it is aborted, and rejects an unknown option", async () => {
    await expect(autotune(matmul, [a, b], { signal: AbortSignal.abort() })).rejects.toThrow(
      /abort/,
    );
    await expect(autotune(matmul, [a, b], { budget: 5 })).rejects.toThrow(/budgetMs/);
  });
});

test("bench derives its rates from the operation count of the call", () => {
  const { ms, gflops } = bench(matmul, [a, b]);
  expect(gflops * ms * 1e6).toBeCloseTo(70 * 80 * (2 * 90 + 1), 0);
});

describe("the operation count", () => {
  const countOperations = (body) => {
    const kernel = compile(
      `kernel f(x: Tensor<f32, [N]>, n: Tensor<i32, []>, out y: Tensor<f32, [N]>) { ${body} }`,
    );
    const { ms, gflops } = bench(kernel, [tensor([1000]), Int32Array.of(10)]);
    return Math.round(gflops * ms * 1e6);
  };

  test.each([
    ["y[:] = exp(x[:])", 1000],
    ["if N > 5 { y[:] = exp(x[:]) } else { y[:] = log(x[:]) }", 1001],
    ["for i in n[] by B { y[i] = exp(x[i]) }", NaN],
    ["for i in n[], j in i..N { y[j] = exp(x[j]) }", NaN],
    ["while y[0] < 1 { y[:] = exp(x[:]) }", NaN],
    ["if n[] < 0 { y[:] = exp(x[:]) }", NaN],
  ])("of %s is %d", (body, expected) => expect(countOperations(body)).toBe(expected));
});
