// The programs under examples/, against the interpreter or plain loops, with guard regions around each tensor.

import { execFileSync } from "node:child_process";
import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { getLlvmToolPath } from "../../scripts/toolchain.js";
import {
  cpuTargets,
  readExample,
  expectClose,
  expectGuardsIntact,
  createGuardedTensor,
  createPoisonedTensor,
  createRandomTensor,
  createRandom,
  readValues,
} from "../support/tensors.js";

const rand = createRandom(4);

describe.each(cpuTargets)("on %s", (target) => {
  const mm = compile(readExample("matmul"), { target });
  test.each([
    [0, 5, 3],
    [4, 0, 3],
    [4, 5, 0],
    [1, 1, 1],
    [1, 300, 77],
    [3, 65, 600],
    [16, 131, 70],
    [97, 1, 83],
    [200, 3, 50],
    [37, 29, 31],
    [7, 64, 1031],
    [131, 257, 67],
    [610, 530, 19],
  ])("matmul %i x %i x %i is correct in any layout", (m, n, k) => {
    for (const layouts of [undefined, rand, rand]) {
      const [a, b] = [
        [m, k],
        [k, n],
      ].map((shape) => createGuardedTensor("f32", shape, () => rand.int(-4, 4), layouts));
      const c = mm(a, b, createPoisonedTensor([m, n], "f32", layouts));
      const [left, right] = [readValues(a), readValues(b)];
      const expected = Array.from({ length: m * n }, (_, index) => {
        let sum = 0;
        for (let depth = 0; depth < k; depth++)
          sum += left[Math.floor(index / n) * k + depth] * right[depth * n + (index % n)];
        return sum;
      });
      expectClose(readValues(c), expected, 1e-12);
      expectGuardsIntact(c);
    }
  });

  const createInputs = (...shapes) => shapes.map((shape) => createRandomTensor(rand, shape));
  test.each(
    [
      ["linear_gelu", createInputs([23, 37], [37, 70], [70]), [23, 70]],
      ["linear_gelu", createInputs([23, 0], [0, 70], [70]), [23, 70]],
      [
        "matmul_f16",
        [createRandomTensor(rand, [23, 37], "f16"), createRandomTensor(rand, [37, 70], "f16")],
        [23, 70],
      ],
      ["attention", createInputs([1, 2, 37, 9], [1, 2, 45, 9], [1, 2, 45, 9]), [1, 2, 37, 9]],
      ["attention", createInputs([1, 2, 37, 9], [1, 2, 45, 9], [1, 2, 45, 9]), [1, 2, 37, 9], true],
      ["blur", createInputs([19, 83]), [19, 83]],
      ["conv2d", createInputs([1, 4, 23, 7], [3, 3, 7, 19]), [1, 4, 23, 19]],
      ["histogram", [createGuardedTensor("u8", [1009], () => rand.int(0, 255))], [256]],
      ["layer_norm", createInputs([13, 101], [101], [101]), [13, 101]],
      ["softmax", createInputs([13, 101]), [13, 101]],
    ].map(([name, inputs, shape, ...rest]) => ({ name, inputs, shape, rest })),
  )("$name matches the interpreter", ({ name, inputs, shape, rest }) => {
    const [actual, expected] = [target, "interpreter"].map((targetName) =>
      compile(readExample(name), { target: targetName })(
        ...inputs,
        createPoisonedTensor(shape),
        ...rest,
      ),
    );
    expectClose(readValues(actual), readValues(expected), 1e-5);
    expectGuardsIntact(actual);
  });
});

describe("the stages", () => {
  const kernel = compile(readExample("linear_gelu"), { target: "avx2" });

  test.each([
    ["tile", /tile\.grid[^]*tile\.matmul[^]*elementwise gelu/],
    ["scheduled", /vector_width = 8[^]*scf\.forall[^]*fused_epilogue = "add, gelu"/],
    ["linalg", /memref\.subview[^]*linalg\.fill[^]*linalg\.matmul[^]*linalg\.generic/],
    ["vector", /vector\.fma .* vector<8xf32>/],
    ["llvm", /llvm\.func @tile_linear_gelu/],
    ["llvm-ir", /define i32 @tile_linear_gelu/],
    ["asm", /vfmadd\d+ps\s.*ymm/],
  ])("%s shows its level", (stage, pattern) => {
    expect(kernel.stages).toContain(stage);
    expect(kernel.ir(stage)).toMatch(pattern);
  });

  test.each(["matmul", "linear_gelu", "attention", "blur", "histogram", "matmul_f16"])(
    "%s for avx2 contains no AVX-512 instruction",
    (name) => {
      const assembly = compile(readExample(name), { target: "avx2" }).ir("asm");
      expect(assembly).not.toMatch(/zmm|%k[0-7]|[xy]mm(1[6-9]|[23]\d)|\{1to/);
      expect(() =>
        execFileSync(getLlvmToolPath("llvm-mc"), ["-triple=x86_64", "-filetype=null"], {
          input: assembly,
        }),
      ).not.toThrow();
    },
  );

  test("stock tools accept the llvm stage", () => {
    const ir = execFileSync(getLlvmToolPath("mlir-translate"), ["--mlir-to-llvmir"], {
      input: compile(readExample("linear_gelu")).ir("llvm"),
    });
    expect(
      String(execFileSync(getLlvmToolPath("llc"), { input: ir, maxBuffer: 2 ** 26 })),
    ).toContain("tile_linear_gelu:");
  });
});
