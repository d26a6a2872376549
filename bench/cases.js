// The cases of the benchmark. `op` names the same computation under baselines/. An input is a shape, with
// a type and a range of values if it is not f32 from -1 to 1.

import { readFileSync } from "node:fs";
import { compile } from "../dist/index.js";
import * as library from "../dist/kernels/index.js";

const fromSourceFile = (path, options) => (sharedOptions) =>
  compile(readFileSync(new URL(path, import.meta.url), "utf8"), { ...options, ...sharedOptions });
export const fromExample = (name) => fromSourceFile(`../examples/${name}.tile`);
const fromSuiteFile = (kernel, types) => fromSourceFile("kernels/suite.tile", { kernel, types });
const fromLibrary = (name) => (sharedOptions) => library[name].with(sharedOptions);

const createInput = (shape, dtype = "f32", low = -1, high = 1) => ({ shape, dtype, low, high });
const createInputs = (...shapes) =>
  shapes.map((shape) => (Array.isArray(shape) ? createInput(shape) : shape));

const createMatmulCase = (m, n, k) => ({
  name: m === n && n === k ? `matmul ${m}^3` : `matmul ${m} x ${n} x ${k}`,
  op: "matmul",
  kernel: fromExample("matmul"),
  inputs: createInputs([m, k], [k, n]),
  flops: 2 * m * n * k,
});

const createNarrowMatmulCase = (dtype, ...range) => ({
  name: `matmul 1024^3 ${dtype}`,
  op: `matmul_${dtype}`,
  kernel: fromSuiteFile("matmul", { T: dtype }),
  inputs: [0, 1].map(() => createInput([1024, 1024], dtype, ...range)),
  isMatmul: true,
});

const createSoftmaxCase = (r, c) => ({
  name: `softmax ${r} x ${c}`,
  op: "softmax",
  kernel: fromExample("softmax"),
  inputs: createInputs([r, c]),
});
const createLayerNormCase = (r, c) => ({
  name: `layer norm ${r} x ${c}`,
  op: "layer_norm",
  kernel: fromExample("layer_norm"),
  inputs: createInputs([r, c], [c], [c]),
});

const createAttentionCase = (causal) => ({
  name: `attention [2, 8, 1024, 64]${causal ? ", causal" : ""}`,
  op: causal ? "causal_attention" : "attention",
  kernel: fromExample("attention"),
  inputs: createInputs(...Array(3).fill([2, 8, 1024, 64])),
  scalars: [causal],
  flops: (4 * 16 * 1024 * 1024 * 64) / (causal ? 2 : 1),
  isMatmul: false,
});

export const suite = [
  ...[16, 32, 64, 128, 256, 512, 1024, 2048].map((n) => createMatmulCase(n, n, n)),
  createMatmulCase(1000, 777, 1031),
  createMatmulCase(16, 3072, 768),
  { ...createMatmulCase(1, 4096, 4096), flops: undefined, isMatmul: true },
  {
    name: "512 matmuls of 32^3",
    op: "matmul",
    kernel: fromLibrary("batchedMatmul"),
    inputs: createInputs([512, 32, 32], [512, 32, 32]),
    flops: 512 * 2 * 32 ** 3,
  },
  createNarrowMatmulCase("bf16"),
  createNarrowMatmulCase("i8", -128, 128),
  {
    name: "linear + bias + GELU 512 x 3072 x 768",
    op: "linear_gelu",
    kernel: fromExample("linear_gelu"),
    inputs: createInputs([512, 768], [768, 3072], [3072]),
    flops: 2 * 512 * 3072 * 768,
  },
  {
    name: "conv 3x3, 56 x 56, 64 -> 64",
    op: "conv2d",
    kernel: fromExample("conv2d"),
    inputs: createInputs([1, 56, 56, 64], [3, 3, 64, 64]),
    flops: 2 * 56 * 56 * 9 * 64 * 64,
  },
  createSoftmaxCase(128, 768),
  createSoftmaxCase(4096, 1024),
  createLayerNormCase(128, 768),
  createLayerNormCase(4096, 1024),
  {
    name: "GELU 2^20",
    op: "gelu",
    kernel: fromSuiteFile("gelu_elementwise"),
    inputs: [createInput([2 ** 20], "f32", -4, 4)],
  },
  createAttentionCase(false),
  createAttentionCase(true),
  {
    name: "blur 3x3, 2048^2",
    op: "blur",
    kernel: fromExample("blur"),
    inputs: createInputs([2048, 2048]),
  },
  {
    name: "transpose 2048^2",
    op: "transpose",
    kernel: fromLibrary("transpose"),
    inputs: createInputs([2048, 2048]),
  },
];

export const fusedSet = [
  {
    name: "RMSNorm + residual 512 x 2048",
    op: "rms_norm_residual",
    kernel: fromSuiteFile("rms_norm_residual"),
    inputs: createInputs([512, 2048], [512, 2048], [2048]),
  },
  {
    name: "SwiGLU 64 x 2048 x 768",
    op: "swiglu",
    kernel: fromSuiteFile("swiglu"),
    inputs: createInputs([64, 768], [768, 2048], [768, 2048]),
    flops: 4 * 64 * 2048 * 768,
  },
  {
    name: "rotary [512, 16, 128]",
    op: "rotary",
    kernel: fromSuiteFile("rotary"),
    inputs: createInputs([512, 16, 128], [512, 64], [512, 64]),
  },
  {
    name: "cross-entropy 128 x 32000",
    op: "cross_entropy",
    kernel: fromLibrary("crossEntropy"),
    inputs: createInputs([128, 32000], createInput([128], "i32", 0, 32000)),
  },
  {
    name: "decode attention [4, 32 / 8, 1024, 64]",
    op: "decode_attention",
    kernel: fromLibrary("decodeAttention"),
    inputs: createInputs(
      [4, 32, 64],
      [4, 8, 1024, 64],
      [4, 8, 1024, 64],
      createInput([4], "i32", 1000, 1001),
    ),
  },
  {
    name: "int4 matrix-vector 4096 x 4096",
    op: "gemv_int4",
    kernel: fromSuiteFile("gemv_int4"),
    inputs: createInputs(createInput([4096, 2048], "u8", 0, 256), [4096, 128], [4096]),
  },
  {
    name: "Adam step 2^20",
    op: "adam",
    kernel: fromSuiteFile("adam"),
    inputs: createInputs([2 ** 20], [2 ** 20], createInput([2 ** 20], "f32", 0.1, 1), [2 ** 20]),
    updates: 3,
  },
  {
    name: "nearest centroid 16384 x 64 x 32",
    op: "nearest_centroid",
    kernel: fromSuiteFile("nearest_centroid"),
    inputs: createInputs([16384, 32], [64, 32]),
  },
];
