// Ready-made kernels, written in the language. Nothing is read or compiled until one is used.
//
// An `out` that is passed is returned, and one that is left out comes back as a new ndarray.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Kernel, createLazyKernel } from "../api/kernel.js";
import type { Tensor, TensorLike } from "../api/tensor.js";
import type { DeviceTensor } from "../runtime/device-tensor.js";
import { packageRoot } from "../support/package.js";

type In = TensorLike | DeviceTensor;
type Out = In | undefined;

function define<Arguments extends unknown[], Result = Tensor>(
  file: string,
  kernel: string,
): Kernel<Arguments, Result> {
  const filename = `${file}.tile`;
  let text: string | undefined;
  const source = (): string =>
    (text ??= readFileSync(join(packageRoot, "lib/kernels", filename), "utf8"));
  return createLazyKernel(kernel, source, { kernel, filename });
}

/** The values of a linear layer's last argument. */
export const Activation = { none: 0, relu: 1, gelu: 2, geluTanh: 3, silu: 4 } as const;
export type Activation = (typeof Activation)[keyof typeof Activation];

type Matmul = [a: In, b: In, c?: Out];
type Linear = [x: In, w: In, bias: In, y?: Out, activation?: Activation];
type Unary = [x: In, y?: Out];
type Pool = [x: In, y?: Out, size?: number, stride?: number];

/** `[M, K] @ [K, N]` */
export const matmul = define<Matmul>("matmul", "matmul");
/** `transpose([K, M]) @ [K, N]` */
export const matmulLeftTransposed = define<Matmul>("matmul", "matmul_left_transposed");
/** `[M, K] @ transpose([N, K])` */
export const matmulRightTransposed = define<Matmul>("matmul", "matmul_right_transposed");
/** `[B, M, K] @ [B, K, N]` */
export const batchedMatmul = define<Matmul>("matmul", "batched_matmul");
/** `activation(x @ w + bias)`, with weights `[K, N]`. */
export const linear = define<Linear>("matmul", "linear");
/** The same with weights `[N, K]`, as in PyTorch. */
export const linearTransposed = define<Linear>("matmul", "linear_transposed");

/** Over each row of `[R, C]`, as are the next four. */
export const softmax = define<Unary>("normalization", "softmax");
export const logSoftmax = define<Unary>("normalization", "log_softmax");
export const layerNorm = define<[x: In, gain: In, bias: In, y?: Out, eps?: number]>(
  "normalization",
  "layer_norm",
);
export const rmsNorm = define<[x: In, gain: In, y?: Out, eps?: number]>(
  "normalization",
  "rms_norm",
);
/** Each row's loss; 0 where the label is negative. */
export const crossEntropy = define<[logits: In, labels: In, loss?: Out]>(
  "normalization",
  "cross_entropy",
);

/** Queries `[B, H, M, D]`, over keys and values with `H` heads or a divisor of that. */
export const attention = define<[q: In, k: In, v: In, o?: Out, causal?: boolean]>(
  "attention",
  "attention",
);
/** The same, over the keys for which `keep`, `[B, N]`, is true. */
export const maskedAttention = define<[q: In, k: In, v: In, keep: In, o?: Out, causal?: boolean]>(
  "attention",
  "masked_attention",
);
/** Queries `[B, H, D]`, over the first `lengths[b]` rows of each sequence's cache. */
export const decodeAttention = define<[q: In, k: In, v: In, lengths: In, o?: Out]>(
  "attention",
  "decode_attention",
);

/** The rows of `table` that `ids` name. */
export const embedding = define<[ids: In, table: In, y?: Out]>("embeddings", "embedding");
/** Rotary position embedding of `[S, H, D]`, pairing the two halves of each head. */
export const rotary = define<[x: In, positions: In, y?: Out, base?: number]>(
  "embeddings",
  "rotary",
);

/** Images `[B, H, W, C]` and filters `[KH, KW, C, F]`. */
export const conv2d = define<[x: In, w: In, y?: Out, stride?: number, padding?: number]>(
  "convolution",
  "conv2d",
);
export const maxPool2d = define<Pool>("convolution", "max_pool2d");
export const averagePool2d = define<Pool>("convolution", "average_pool2d");

export const transpose = define<Unary>("reductions", "transpose_matrix");
/** Over each row of `[R, C]`, as are the rest. */
export const rowSum = define<Unary>("reductions", "row_sum");
export const rowMean = define<Unary>("reductions", "row_mean");
export const rowMax = define<Unary>("reductions", "row_max");
export const rowMin = define<Unary>("reductions", "row_min");
export const rowArgmax = define<Unary, Tensor<"i32">>("reductions", "row_argmax");
/** The `k` largest values, largest first, and their indices. */
export const topK = define<
  [x: In, values?: Out, indices?: Out, k?: number],
  [Tensor, Tensor<"i32">]
>("reductions", "top_k");
