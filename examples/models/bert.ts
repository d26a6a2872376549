// A BERT encoder with mean pooling, which is what all-MiniLM-L6-v2 is.

import { type Kernel, type Tensor, tensor } from "tilejit";
import { Activation, layerNorm, linear, maskedAttention } from "tilejit/kernels";
import type { Checkpoint } from "./checkpoint.js";
import { createLeadingView, load, splitHeads, createTransposedView } from "./kernels.js";

export interface BertConfig {
  hidden_act: string;
  hidden_size: number;
  intermediate_size: number;
  layer_norm_eps: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_hidden_layers: number;
}

/** From the token ids of some sentences to their embeddings, a row of length 1 for each. */
export type Encoder = (sentences: number[][]) => Tensor<"f32">;

const addLinear = load("layers.tile", "add_linear");
const embedTokens = load("bert.tile", "embed");
const pool = load("bert.tile", "pool");

export function createEncoder({ config, read }: Checkpoint<BertConfig>): Encoder {
  const { hidden_size: width, intermediate_size: inner, num_attention_heads: heads } = config;
  if (config.hidden_act !== "gelu")
    throw new Error(`the activation is ${config.hidden_act}, not gelu`);

  const bindLinear = (kernel: Pick<Kernel, "bind">, ...names: string[]): Kernel =>
    kernel.bind({
      w: createTransposedView(read(...names.map((name) => `${name}.weight`))),
      bias: read(...names.map((name) => `${name}.bias`)),
    });
  const bindLayerNorm = (name: string): Kernel =>
    layerNorm.bind({
      gain: read(`${name}.LayerNorm.weight`),
      bias: read(`${name}.LayerNorm.bias`),
      eps: config.layer_norm_eps,
    });

  const tables = ["word", "position", "token_type"].map((name) =>
    read(`embeddings.${name}_embeddings.weight`),
  );
  const firstNorm = bindLayerNorm("embeddings");
  const layers = Array.from({ length: config.num_hidden_layers }, (_, index) => {
    const prefix = `encoder.layer.${index}`;
    return {
      project: bindLinear(
        linear,
        ...["query", "key", "value"].map((name) => `${prefix}.attention.self.${name}`),
      ),
      addAttended: bindLinear(addLinear, `${prefix}.attention.output.dense`),
      middleNorm: bindLayerNorm(`${prefix}.attention.output`),
      expand: bindLinear(linear, `${prefix}.intermediate.dense`),
      addContracted: bindLinear(addLinear, `${prefix}.output.dense`),
      lastNorm: bindLayerNorm(`${prefix}.output`),
    };
  });

  // The activations are kept between calls, and grow to the largest batch.
  const widths = [width, width, 3 * width, inner];
  let buffers = widths.map((columns) => tensor([0, columns]));

  return (sentences) => {
    const batch = sentences.length;
    const length = sentences.reduce((max, { length }) => Math.max(max, length), 0);
    if (length > config.max_position_embeddings)
      throw new RangeError(
        `a sentence has ${length} tokens, and the model takes ${config.max_position_embeddings}`,
      );
    if (length === 0) return tensor([batch, width]);

    const rows = batch * length;
    const ids = { data: new Int32Array(rows), shape: [batch, length] };
    const keep = { data: new Uint8Array(rows), shape: [batch, length] };
    sentences.forEach((tokens, row) => {
      ids.data.set(tokens, row * length);
      keep.data.fill(1, row * length, row * length + tokens.length);
    });

    if (rows > buffers[0].shape[0]) buffers = widths.map((columns) => tensor([rows, columns]));
    const [x, y, qkv, hidden] = buffers.map((buffer) =>
      createLeadingView(buffer, rows, buffer.shape[1]),
    );
    const [q, k, v] = splitHeads(qkv, batch, heads, 3);
    const [attended] = splitHeads(y, batch, heads);

    embedTokens(ids, ...tables, createLeadingView(y, batch, length, width));
    firstNorm(y, x);
    for (const layer of layers) {
      layer.project(x, qkv);
      maskedAttention(q, k, v, keep, attended);
      layer.addAttended(y, x);
      layer.middleNorm(x, y);
      layer.expand(y, hidden, Activation.gelu);
      layer.addContracted(hidden, y);
      layer.lastNorm(y, x);
    }
    return pool(createLeadingView(x, batch, length, width), keep);
  };
}
