// Properties of the generated GPU code, from its IR, from ptxas and from the simulator's counters.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compile, tensor } from "tilejit";
import * as library from "tilejit/kernels";
import { afterAll, describe, expect, test } from "vitest";
import { getPythonPath } from "../../../scripts/python.js";
import { getLlvmToolPath, root } from "../../../scripts/toolchain.js";
import { readExample } from "../../support/tensors.js";
import { tritonMatmulPtx, tritonSkipReason } from "../../ptx-simulator/triton.js";
import { recordLaunches, runInSubprocess } from "../../support/gpu.js";

const WARP_SIZE = 32;
const SECTOR_BYTES = 32;
const target = "sm_80";
const compileForGpu = (name, T) => compile(readExample(name), { target, types: T && { T } });
const ATTENTION_SIZES = { B: 4, H: 8, HK: 8, G: 4, D: 64, DV: 64, HALF: 32 };
const CONVOLUTION_SIZES = { B: 8, H: 56, W: 56, C: 64, F: 128, KH: 3, KW: 3 };

/** Returns the instructions of the loop that contains the first `mma.sync`. */
function extractMainLoop(ptx) {
  const text = ptx.replace(/\/\/.*/g, "");
  const mmaOffset = text.indexOf("mma.sync");
  const [branch, label] = [...text.slice(mmaOffset).matchAll(/bra\s+(\S+);/g)].find(
    ([, name]) => text.lastIndexOf(`${name}:`, mmaOffset) >= 0,
  );
  const body = text.slice(
    text.lastIndexOf(`${label}:`, mmaOffset),
    text.indexOf(branch, mmaOffset) + branch.length,
  );
  return body
    .split(";")
    .slice(0, -1)
    .map((line) => line.replace(/^\s*(\.loc.*\s*|\S+:\s*)*/, ""));
}

const countMatches = (instructions, pattern) =>
  instructions.filter((line) => pattern.test(line)).length;

describe("a 16-bit matmul", () => {
  test.each([
    ["matmul_f16", undefined, "f16"],
    ["linear_gelu", "f16", "f16"],
    ["linear_gelu", "bf16", "bf16"],
  ])("%s in %s uses cp.async, ldmatrix and mma.sync", (name, T, elementType) => {
    const text = compileForGpu(name, T).ir("nvgpu");
    expect(text).toContain(
      `{mmaShape = [16, 8, 16]} : (vector<4x2x${elementType}>, vector<2x2x${elementType}>, vector<2x2xf32>)`,
    );
    expect(text).toMatch(
      /nvgpu\.device_async_copy .* to memref<\d+x\w+, #gpu.address_space<workgroup>>/,
    );
    expect(text).toContain("nvgpu.ldmatrix");
  });

  test("runs its epilogue on the accumulators", () => {
    const ptx = compileForGpu("linear_gelu", "f16").ir("ptx");
    expect(ptx).toContain("ex2.approx");
    expect(ptx).not.toMatch(/(st|ld)\.(shared|local)/);
    expect(ptx.match(/bar\.sync/g)).toHaveLength(1);
  });

  test.each([2, 3, 5])(
    "with %i stages waits until at most stages - 2 copies are pending",
    (stages) =>
      expect(
        extractMainLoop(compileForGpu("matmul_f16").with({ schedule: { stages } }).ir("ptx"))[0],
      ).toMatch(new RegExp(`^cp.async.wait_group\\s+${stages - 2}$`)),
  );
});

test("an i8 matmul uses tensor cores", () =>
  expect(library.matmul.with({ target, types: { T: "i8" } }).ir("nvgpu")).toContain(
    "mmaShape = [16, 8, 32]",
  ));

describe("the scheduler's matmul decision", () => {
  /** Returns the warp count, and the attributes of each matmul, that reach the lowering. */
  function getDecisions(kernel, sizes) {
    const text = kernel.ir("scheduled", sizes);
    return {
      warps: Number(text.match(/warps = (\d+)/)[1]),
      matmuls: [...text.matchAll(/tile\.matmul .* algorithm (\w+)(.*)/g)].map(
        ([, algorithm, attributes]) =>
          attributes.includes("chained") ? `chained ${algorithm}` : algorithm,
      ),
    };
  }

  const compileBatchedMatmul = (batchLoop, accumulatorShape, lhsType, rhsType) =>
    compile(
      `kernel k(a: Tensor<${lhsType}, [B, M, K]>, b: Tensor<${rhsType}, [B, K, N]>, out c: Tensor<f32, [B, M, N]>) {
        tile_grid ${batchLoop}, m in M by BM, n in N by BN {
          let acc: Tile<f32, ${accumulatorShape}> = zeros()
          for k in K by BK { acc += a[i, m, k] @ b[i, k, n] }
          c[i, m, n] = acc
        }
      }`,
      { target },
    );

  test.each([
    ["i in B", "[BM, BN]", "f16", "f16", "mma", 4],
    ["i in B by BB = 1", "[BB, BM, BN]", "f16", "f16", "fma", 8],
    ["i in B", "[BM, BN]", "f32", "f16", "fma", 8],
  ])(
    "for %s and a %s result of %s @ %s is %s, with the %i warps that it needs",
    (batchLoop, shape, lhsType, rhsType, algorithm, warps) => {
      const kernel = compileBatchedMatmul(batchLoop, shape, lhsType, rhsType);
      const sizes = { B: 64, M: 1024, K: 1024, N: 1024 };
      expect(getDecisions(kernel, sizes)).toEqual({ warps, matmuls: [algorithm] });
      expect(kernel.ir("nvgpu", sizes).includes("nvgpu.mma.sync")).toBe(algorithm === "mma");
    },
  );

  test("is fma if the accumulators exceed the registers", () => {
    const schedule = { tile: { BM: 512, BN: 256, BK: 16 }, warps: 4 };
    expect(getDecisions(compileForGpu("matmul_f16").with({ schedule })).matmuls).toEqual(["fma"]);
  });

  test.each([
    ["relu(scores) as f16", ["chained mma", "chained mma"]],
    ["p[m, n]", ["mma", "mma"]],
  ])("follows data flow and not equal dimensions, for a left operand %s", (lhs, expected) => {
    const kernel = compile(
      `kernel k(q: Tensor<f16, [M, 64]>, w: Tensor<f16, [64, N]>, p: Tensor<f16, [M, N]>, v: Tensor<f16, [N, 64]>,
                out s: Tensor<f32, [M, N]>, out o: Tensor<f32, [M, 64]>) {
        tile_grid m in M by BM {
          let acc: Tile<f32, [BM, 64]> = zeros()
          for n in N by BN {
            const scores = q[m, :] @ w[:, n]
            s[m, n] = scores
            acc += (${lhs}) @ v[n, :]
          }
          o[m, :] = acc
        }
      }`,
      { target },
    );
    const isChained = expected[0] === "chained mma";
    expect(getDecisions(kernel).matmuls).toEqual(expected);
    expect(kernel.schedule().stages).toBe(isChained ? 2 : 3);
  });
});

test("attention keeps its scores in registers, and reduces them with shuffles", () => {
  const loop = extractMainLoop(compileForGpu("attention", "f16").ir("ptx", { B: 4, H: 8, D: 64 }));
  expect(countMatches(loop, /mma\.sync/)).toBe(64);
  // Two reductions (maximum and sum) of two rows each take log2(4 lanes) shuffles.
  expect(countMatches(loop, /shfl\.sync/)).toBe(8);
  expect(countMatches(loop, /(st|ld)\.(shared|local|global)/)).toBe(0);
});

test.each(["f32", "f16", "u8", "f64"])(
  "an elementwise kernel on %s accesses 16 bytes per thread",
  (T) => {
    const source =
      "kernel k<T>(x: Tensor<T, [N]>, out y: Tensor<T, [N]>) { tile_grid i in N by B { y[i] = (x[i] + 1) as T } }";
    const { lines } = recordLaunches(() => compile(source, { target })(tensor([8192], T))).at(-1);
    const accesses = lines.filter(({ opcode }) => /^(ld|st)\.global/.test(opcode));
    expect(accesses.length).toBeGreaterThan(1);
    const sectorsPerAccess = (WARP_SIZE * 16) / SECTOR_BYTES;
    for (const { sectors, executed } of accesses) expect(sectors / executed).toBe(sectorsPerAccess);
  },
);

test.each([
  ["matmul", "f16", 32],
  ["matmul", "bf16", 64],
  ["matmul", "f16", 16],
  ["matmulLeftTransposed", "f16", 32],
  ["matmulRightTransposed", "f16", 32],
  ["matmulRightTransposed", "i8", 64],
  ["matmul", "f32", 16],
])("%s in %s with BK = %i has no bank conflict", (name, T, BK) => {
  const kernel = library[name].with({
    target,
    types: { T },
    schedule: { tile: { BM: 128, BN: 128, BK } },
  });
  const { lines } = recordLaunches(() => kernel(tensor([128, 128], T), tensor([128, 128], T))).at(
    -1,
  );
  expect(lines.some(({ opcode }) => opcode.includes("shared"))).toBe(true);
  expect(lines.filter(({ conflicts }) => conflicts > 0)).toEqual([]);
});

describe("the simulator", () => {
  const runWithPatternRemoved = (pattern) =>
    runInSubprocess(`
      import { tensor } from "tilejit";
      import { matmul } from "tilejit/kernels";
      import { native } from "./.build/lib/native/addon.js";
      const { load } = native.DeviceCode.prototype;
      native.DeviceCode = class extends native.DeviceCode {
        load(device, ptx) { load.call(this, device, Buffer.from(ptx.toString().replace(${pattern}, ""))); }
      };
      const x = tensor.from(Array.from({ length: 256 * 256 }, (_, index) => index % 7), { shape: [256, 256], dtype: "f16" });
      try { matmul.with({ target: "cuda" })(x, x); console.log("ran"); } catch (error) { console.log(error.name, error.message); }`);

  test("accepts the unmodified matmul", () =>
    expect(runWithPatternRemoved(/no such text/)).toBe("ran"));
  test("detects a removed barrier", () =>
    expect(runWithPatternRemoved(/bar\.sync\s+0;/)).toMatch(
      /^TargetError .*LAUNCH_FAILED.*barrier/s,
    ));
  test("detects a removed wait", () =>
    expect(runWithPatternRemoved(/cp\.async\.wait_group\s+1;/)).toMatch(
      /^TargetError .*LAUNCH_FAILED.*wait/s,
    ));
});

test("mlir-translate and llc accept the nvvm stage", () => {
  const runTool = (tool, args, input) =>
    execFileSync(getLlvmToolPath(tool), args, { input, encoding: "utf8" });
  const translated = runTool(
    "mlir-translate",
    ["--mlir-to-llvmir"],
    compileForGpu("softmax").ir("nvvm"),
  );
  expect(runTool("llc", ["-mcpu=sm_80"], translated)).toContain("shfl.sync.bfly");
});

describe.skipIf(tritonSkipReason)("with Triton and its ptxas,", () => {
  test.each([
    [[128, 128, 32], 4, 3],
    [[128, 256, 64], 8, 3],
    [[64, 64, 32], 4, 4],
  ])(
    "the main loop of a %j matmul has no more instructions than Triton's",
    ([BM, BN, BK], warps, stages) => {
      const tilejitLoop = extractMainLoop(
        compileForGpu("matmul_f16")
          .with({ schedule: { tile: { BM, BN, BK }, warps, stages } })
          .ir("ptx"),
      );
      const tritonLoop = extractMainLoop(tritonMatmulPtx({ blocks: [BM, BN, BK], warps, stages }));
      console.log(
        `${[BM, BN, BK]}: ${tilejitLoop.length} instructions, and Triton ${tritonLoop.length}`,
      );
      for (const loop of [tilejitLoop, tritonLoop])
        expect(countMatches(loop, /mma\.sync/)).toBe((BM * BN * BK) / (16 * 8 * 16) / warps);
      expect(tilejitLoop.length).toBeLessThanOrEqual(tritonLoop.length);
    },
  );

  const directory = mkdtempSync(join(tmpdir(), "tilejit-ptx-"));
  afterAll(() => rmSync(directory, { recursive: true }));
  let ptxas;

  /** Assembles `ptx` with ptxas, and returns the bytes of register spill stores. */
  function countSpilledBytes(ptx, architecture) {
    const locateScript =
      "import importlib.util as u; print(u.find_spec('triton').submodule_search_locations[0])";
    ptxas ??= join(
      execFileSync(getPythonPath("test"), ["-c", locateScript], { encoding: "utf8" }).trim(),
      "backends/nvidia/bin/ptxas",
    );
    writeFileSync(join(directory, "kernel.ptx"), ptx);
    const { status, stderr } = spawnSync(ptxas, ["-v", `-arch=${architecture}`, "kernel.ptx"], {
      cwd: directory,
      encoding: "utf8",
    });
    expect(status, stderr).toBe(0);
    return [...stderr.matchAll(/(\d+) bytes spill stores/g)]
      .map(([, bytes]) => Number(bytes))
      .reduce((a, b) => a + b);
  }

  const kernels = [
    ...readdirSync(join(root, "examples"))
      .filter((file) => file.endsWith(".tile"))
      .map((file) => [file, compile(readExample(file.slice(0, -5)))]),
    ...Object.entries(library).filter(([name]) => name !== "Activation"),
  ].flatMap(([name, kernel]) =>
    (/<T\b/.test(kernel) ? ["f32", "f16"] : [undefined]).map((T) => ({ name, kernel, T })),
  );

  test.each(kernels)("$name in $T assembles for sm_80 and sm_90", ({ name, kernel, T }) => {
    const candidateSizes = Object.entries(
      /attention|rotary/i.test(name) ? ATTENTION_SIZES : /conv/.test(name) ? CONVOLUTION_SIZES : {},
    );
    const sizes = Object.fromEntries(
      candidateSizes.filter(([size]) => new RegExp(`\\b${size}\\b`).test(kernel)),
    );
    const ptx = kernel.with({ target, types: T && { T } }).ir("ptx", sizes);
    const spilledBytes = ["sm_80", "sm_90"].map((architecture) =>
      countSpilledBytes(ptx, architecture),
    );
    if (/matmul|linear|conv|attention|softmax|norm/i.test(name))
      expect(spilledBytes).toEqual([0, 0]);
  });

  test.each([
    ["matmul_f16", { M: 1001, K: 1001, N: 1001 }],
    ["attention", { D: 128 }, "f16"],
    ["softmax", { C: 16_384 }],
    ["layer_norm", { C: 1001 }],
  ])("%s spills no registers for the sizes %j", (name, sizes, T) =>
    expect(countSpilledBytes(compileForGpu(name, T).ir("ptx", sizes), "sm_80")).toBe(0),
  );
});
