// GPT-2 with a key/value cache, on f32 or int8 weights.

import { type Kernel, type Tensor, tensor } from "tilejit";
import {
  Activation,
  attention,
  crossEntropy,
  decodeAttention,
  layerNorm,
  linear,
  rowArgmax,
  rowMean,
} from "tilejit/kernels";
import type { Checkpoint } from "./checkpoint.js";
import { createLeadingView, load, splitHeads, createTransposedView, type View } from "./kernels.js";

export interface Gpt2Config {
  activation_function: string;
  eos_token_id: number;
  layer_norm_epsilon: number;
  n_embd: number;
  n_head: number;
  n_inner?: number | null;
  n_layer: number;
  n_positions: number;
  vocab_size: number;
}

/** It has one cache, so it serves one sequence at a time. */
export interface Decoder {
  /** Yields the most probable next token until the context is full. */
  generate(prompt: number[]): Generator<number, void>;
  /** Returns the perplexity of every token but the first, conditioned on those before it. */
  perplexity(tokens: number[]): number;
}

const embed = load("gpt2.tile", "embed");
const appendToCache = load("gpt2.tile", "append_to_cache");
const quantize = load("layers.tile", "quantize");

const FORMATS = {
  f32: {
    plain: linear,
    added: load("layers.tile", "add_linear"),
    activate: Activation.geluTanh,
    weights: (w: View) => ({ w }),
  },
  int8: {
    plain: load("layers.tile", "linear_int8"),
    added: load("layers.tile", "add_linear_int8"),
    activate: true,
    weights(original: View) {
      const [w, scale] = quantize(original);
      return { w, scale };
    },
  },
};

export function createDecoder(
  { config, read }: Checkpoint<Gpt2Config>,
  format: keyof typeof FORMATS = "f32",
): Decoder {
  const { n_embd: width, n_head: heads, n_positions: context, vocab_size: vocabulary } = config;
  const [depth, inner] = [width / heads, config.n_inner ?? 4 * width];
  if (config.activation_function !== "gelu_new")
    throw new Error(`the activation is ${config.activation_function}, not gelu_new`);

  const { plain, added, activate, weights } = FORMATS[format];
  const bindLinear = (kernel: Pick<Kernel, "bind">, name: string): Kernel =>
    kernel.bind({ ...weights(read(`${name}.weight`)), bias: read(`${name}.bias`) });
  const bindLayerNorm = (name: string): Kernel =>
    layerNorm.bind({
      gain: read(`${name}.weight`),
      bias: read(`${name}.bias`),
      eps: config.layer_norm_epsilon,
    });

  const [words, positions] = [read("wte.weight"), read("wpe.weight")];
  const layers = Array.from({ length: config.n_layer }, (_, index) => ({
    firstNorm: bindLayerNorm(`h.${index}.ln_1`),
    project: bindLinear(plain, `h.${index}.attn.c_attn`),
    keys: tensor([1, heads, context, depth]),
    values: tensor([1, heads, context, depth]),
    addAttended: bindLinear(added, `h.${index}.attn.c_proj`),
    secondNorm: bindLayerNorm(`h.${index}.ln_2`),
    expand: bindLinear(plain, `h.${index}.mlp.c_fc`),
    addContracted: bindLinear(added, `h.${index}.mlp.c_proj`),
  }));
  const lastNorm = bindLayerNorm("ln_f");
  const score = plain.bind({ ...weights(createTransposedView(words)), bias: tensor([vocabulary]) });

  const buffers = [width, width, 3 * width, inner].map((columns) => tensor([context, columns]));
  const [logits, best, cacheLength] = [
    tensor([1, vocabulary]),
    tensor([1], "i32"),
    tensor([1], "i32"),
  ];

  /** Runs tokens that follow `start` cached ones, and returns their last hidden states. */
  function advance(ids: Int32Array, start: number): View {
    const [count, end] = [ids.length, start + ids.length];
    if (count === 0 || end > context)
      throw new RangeError(`the model takes from 1 to ${context} tokens, not ${end}`);
    const [x, y, qkv, hidden] = buffers.map((buffer) =>
      createLeadingView(buffer, count, buffer.shape[1]),
    );
    const [q, k, v] = splitHeads(qkv, 1, heads, 3);
    const [attended] = splitHeads(y, 1, heads);
    const [query, attendedRow] = [qkv, y].map((row) => createLeadingView(row, 1, heads, depth));
    const getFilledPart = (cache: Tensor): View => cache.hi(1, heads, end, depth) as Tensor;
    cacheLength.data[0] = end;

    embed(ids, words, positions, x, start);
    for (const layer of layers) {
      layer.firstNorm(x, y);
      layer.project(y, qkv);
      appendToCache(k, v, layer.keys, layer.values, start);
      // For one token the length is data and no shape changes, so a step never needs new code.
      if (count === 1) decodeAttention(query, layer.keys, layer.values, cacheLength, attendedRow);
      else attention(q, getFilledPart(layer.keys), getFilledPart(layer.values), attended, true);
      layer.addAttended(y, x);
      layer.secondNorm(x, y);
      layer.expand(y, hidden, activate);
      layer.addContracted(hidden, x);
    }
    lastNorm(x, y);
    return y;
  }

  return {
    *generate(prompt) {
      let [ids, start]: [Int32Array, number] = [Int32Array.from(prompt), 0];
      do {
        const { data } = advance(ids, start);
        score({ data, shape: [1, width], offset: (ids.length - 1) * width }, logits);
        start += ids.length;
        rowArgmax(logits, best);
        ids = best.data;
        yield ids[0];
      } while (start < context);
    },

    perplexity(tokens) {
      if (tokens.length < 2) throw new RangeError("perplexity needs at least 2 tokens");
      const ids = Int32Array.from(tokens);
      const losses = crossEntropy(score(advance(ids.subarray(0, -1), 0)), ids.subarray(1));
      return Math.exp(Number(rowMean(createLeadingView(losses, 1, losses.size)).get(0)));
    },
  };
}
