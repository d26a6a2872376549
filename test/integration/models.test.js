// The programs under examples/models, on tiny models with seeded random weights, against plain loops.

import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { root } from "../../scripts/toolchain.js";
import { expectClose, createRandom } from "../support/tensors.js";

// The examples are a package of their own. This copy of it has tilejit installed, and nothing else.
const project = mkdtempSync(join(tmpdir(), "tilejit-models-"));
afterAll(() => rmSync(project, { recursive: true }));
const sources = join(root, "examples/models");
for (const name of readdirSync(sources).filter((name) => /\.(ts|tile)$|^package\.json$/.test(name)))
  copyFileSync(join(sources, name), join(project, name));
mkdirSync(join(project, "node_modules"));
symlinkSync(root, join(project, "node_modules/tilejit"));
const [{ createEncoder }, { createDecoder }, { openCheckpoint }, { load }] = await Promise.all(
  ["bert", "gpt2", "checkpoint", "kernels"].map((name) => import(join(project, `${name}.ts`))),
);

const rand = createRandom(7);
const range = (length) => Array.from({ length }, (_, index) => index);
const createVector = (length, centre = 0) =>
  range(length)
    .map(() => centre + 0.5 * (rand() - 0.5))
    .map(Math.fround);
const createMatrix = (rows, columns) => range(rows).map(() => createVector(columns));
const createTokens = (length) => range(length).map(() => rand.int(0, VOCABULARY - 1));

// No size is a multiple of a vector, and each matrix is wider than a packed panel.
const [WIDTH, HEADS, INNER, VOCABULARY, CONTEXT, LAYERS] = [69, 3, 139, 151, 70, 2];

/** Writes a model's directory from nested arrays. */
function saveModel(config, weights) {
  const directory = mkdtempSync(join(project, "model-"));
  const [header, parts] = [{}, []];
  let end = 0;
  for (const [name, values] of Object.entries(weights)) {
    const bytes = Buffer.from(Float32Array.from(values.flat()).buffer);
    const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
    header[name] = { dtype: "F32", shape, data_offsets: [end, (end += bytes.length)] };
    parts.push(bytes);
  }
  const [length, text] = [Buffer.alloc(8), Buffer.from(JSON.stringify(header))];
  length.writeUInt32LE(text.length);
  writeFileSync(join(directory, "model.safetensors"), Buffer.concat([length, text, ...parts]));
  writeFileSync(join(directory, "config.json"), JSON.stringify(config));
  return directory;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (a, b) => a.reduce((total, value, index) => total + value * b[index], 0);
const addVectors = (a, b) => a.map((value, index) => value + b[index]);
const transpose = (rows) => rows[0].map((_, column) => rows.map((row) => row[column]));

/** A layer that puts its weights into `weights`, and maps a row. `toStoredLayout` returns the file's layout. */
function createDenseLayer(weights, name, inputs, outputs, toStoredLayout = (rows) => rows) {
  const [rows, bias] = [createMatrix(outputs, inputs), createVector(outputs)];
  Object.assign(weights, { [`${name}.weight`]: toStoredLayout(rows), [`${name}.bias`]: bias });
  return (x, transformWeights = (row) => row) =>
    rows.map((row, index) => dot(x, transformWeights(row)) + bias[index]);
}

function createNormLayer(weights, name, eps) {
  const [gain, bias] = [createVector(WIDTH, 1), createVector(WIDTH)];
  Object.assign(weights, { [`${name}.weight`]: gain, [`${name}.bias`]: bias });
  return (x) => {
    const mean = sum(x) / WIDTH;
    const centred = x.map((value) => value - mean);
    const deviation = Math.sqrt(dot(centred, centred) / WIDTH + eps);
    return centred.map((value, index) => (value / deviation) * gain[index] + bias[index]);
  };
}

function attend(query, keys, values) {
  const depth = WIDTH / HEADS;
  return range(HEADS).flatMap((head) => {
    const part = (row) => row.slice(head * depth, (head + 1) * depth);
    const coefficients = keys.map((key) =>
      Math.exp(dot(part(query), part(key)) / Math.sqrt(depth)),
    );
    return transpose(values.map(part)).map(
      (column) => dot(coefficients, column) / sum(coefficients),
    );
  });
}

/** By the series of the normal distribution's integral. */
function gelu(x) {
  let [term, total] = [x, x];
  for (let odd = 3; odd < 400; odd += 2) total += term *= (x * x) / odd;
  return x * (0.5 + (total * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
}

const geluTanh = (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));

describe("the sentence encoder", () => {
  const config = {
    hidden_act: "gelu",
    hidden_size: WIDTH,
    intermediate_size: INNER,
    layer_norm_eps: 1e-3,
    max_position_embeddings: CONTEXT,
    num_attention_heads: HEADS,
    num_hidden_layers: LAYERS,
  };
  const [tokenEmbeddings, positions, segments] = [VOCABULARY, CONTEXT, 2].map((rows) =>
    createMatrix(rows, WIDTH),
  );
  const weights = {
    "embeddings.word_embeddings.weight": tokenEmbeddings,
    "embeddings.position_embeddings.weight": positions,
    "embeddings.token_type_embeddings.weight": segments,
  };
  const norm = (name) => createNormLayer(weights, `${name}.LayerNorm`, config.layer_norm_eps);
  const firstNorm = norm("embeddings");
  const layers = range(LAYERS).map((index) => {
    const prefix = `encoder.layer.${index}`;
    const dense = (name, inputs = WIDTH, outputs = WIDTH) =>
      createDenseLayer(weights, `${prefix}.${name}`, inputs, outputs);
    const projections = ["query", "key", "value"].map((name) => dense(`attention.self.${name}`));
    const [mix, expand, contract] = [
      dense("attention.output.dense"),
      dense("intermediate.dense", WIDTH, INNER),
      dense("output.dense", INNER),
    ];
    const [middleNorm, lastNorm] = [norm(`${prefix}.attention.output`), norm(`${prefix}.output`)];
    return (rows) => {
      const [queries, keys, values] = projections.map((project) => rows.map((row) => project(row)));
      return rows
        .map((row, position) =>
          middleNorm(addVectors(row, mix(attend(queries[position], keys, values)))),
        )
        .map((row) => lastNorm(addVectors(row, contract(expand(row).map(gelu)))));
    };
  });

  function computeReference(ids) {
    const embedded = ids.map((id, position) =>
      firstNorm(addVectors(addVectors(tokenEmbeddings[id], positions[position]), segments[0])),
    );
    const total = layers.reduce((rows, layer) => layer(rows), embedded).reduce(addVectors);
    return total.map((value) => value / Math.hypot(...total));
  }

  const encode = createEncoder(openCheckpoint(saveModel(config, weights)));

  test("matches plain loops on each sentence alone, as batches grow and shrink", () => {
    for (const lengths of [[5], [1, CONTEXT, 17, 2], [1], [9, 3]]) {
      const sentences = lengths.map(createTokens);
      expectClose(
        [...encode(sentences).data],
        sentences.flatMap(computeReference),
        1e-5,
        `${lengths}`,
      );
    }
  });

  test("returns no rows for no sentences, and zeros for one without tokens", () => {
    expect(encode([]).shape).toEqual([0, WIDTH]);
    expect([...encode([[], [1]]).data.subarray(0, WIDTH)]).toEqual(Array(WIDTH).fill(0));
  });

  test("rejects a sentence that is too long, and an unknown token", () => {
    expect(() => encode([createTokens(CONTEXT + 1)])).toThrow(/71 tokens.*takes 70/);
    expect(() => encode([[VOCABULARY]])).toThrow(RangeError);
  });

  test("runs the example of docs/models.md, with this model in place of the download", async () => {
    const [, example] = /```ts\n([^]*?)```/.exec(
      readFileSync(join(root, "docs/models.md"), "utf8"),
    );
    writeFileSync(
      join(project, "local-hub.ts"),
      `export const weightsOf = () => ${JSON.stringify(saveModel(config, weights))};
      export const loadTokenizer = () => ({ encode: (text) => ({ ids: [text.length] }) });`,
    );
    writeFileSync(
      join(project, "example.ts"),
      example
        .replace("./hub.js", "./local-hub.js")
        .replace(/console\.log\(.*/, "export { embeddings };"),
    );
    const { embeddings } = await import(join(project, "example.ts"));
    expectClose([...embeddings.data], [[13], [8]].flatMap(computeReference), 1e-5);
  });

  test("rejects a model with another activation", () => {
    const other = openCheckpoint(saveModel({ ...config, hidden_act: "relu" }, weights));
    expect(() => createEncoder(other)).toThrow(/relu, not gelu/);
  });
});

describe("the decoder", () => {
  const config = {
    activation_function: "gelu_new",
    layer_norm_epsilon: 1e-3,
    n_embd: WIDTH,
    n_head: HEADS,
    n_inner: INNER,
    n_layer: LAYERS,
    n_positions: CONTEXT,
    vocab_size: VOCABULARY,
  };
  const [tokenEmbeddings, positions] = [VOCABULARY, CONTEXT].map((rows) =>
    createMatrix(rows, WIDTH),
  );
  const weights = { "wte.weight": tokenEmbeddings, "wpe.weight": positions };
  const norm = (name) => createNormLayer(weights, name, config.layer_norm_epsilon);
  const lastNorm = norm("ln_f");
  const layers = range(LAYERS).map((index) => {
    const dense = (name, inputs, outputs) =>
      createDenseLayer(weights, `h.${index}.${name}`, inputs, outputs, transpose);
    const [project, mix] = [
      dense("attn.c_attn", WIDTH, 3 * WIDTH),
      dense("attn.c_proj", WIDTH, WIDTH),
    ];
    const [expand, contract] = [dense("mlp.c_fc", WIDTH, INNER), dense("mlp.c_proj", INNER, WIDTH)];
    const [firstNorm, secondNorm] = [1, 2].map((which) => norm(`h.${index}.ln_${which}`));
    return (rows, transformWeights) => {
      const projected = rows.map((row) => project(firstNorm(row), transformWeights));
      const [queries, keys, values] = range(3).map((part) =>
        projected.map((row) => row.slice(part * WIDTH, (part + 1) * WIDTH)),
      );
      return rows
        .map((row, position) =>
          addVectors(
            row,
            mix(
              attend(queries[position], keys.slice(0, position + 1), values.slice(0, position + 1)),
              transformWeights,
            ),
          ),
        )
        .map((row) =>
          addVectors(
            row,
            contract(expand(secondNorm(row), transformWeights).map(geluTanh), transformWeights),
          ),
        );
    };
  });

  /** The logits after each token, without a cache. `transformWeights` receives the weights of each output. */
  function computeReference(ids, transformWeights) {
    const embedded = ids.map((id, position) =>
      addVectors(tokenEmbeddings[id], positions[position]),
    );
    const states = layers
      .reduce((rows, layer) => layer(rows, transformWeights), embedded)
      .map(lastNorm);
    return states.map((state) => tokenEmbeddings.map((word) => dot(state, transformWeights(word))));
  }

  function quantizeRow(row) {
    const step = Math.fround(Math.max(...row.map(Math.abs)) / 127);
    return row.map((weight) => Math.round(weight / step) * step);
  }

  const directory = saveModel(config, weights);

  describe.each([
    ["f32", (row) => row],
    ["int8", quantizeRow],
  ])("with %s weights", (format, transformWeights) => {
    const decoder = createDecoder(openCheckpoint(directory), format);

    test.each([6, 1, CONTEXT])("picks the likeliest tokens after a prompt of %i", (length) => {
      const prompt = createTokens(length);
      const generated = [...decoder.generate(prompt)];
      const logits = computeReference(
        [...prompt, ...generated.slice(0, -1)],
        transformWeights,
      ).slice(length - 1);
      expect(generated).toHaveLength(CONTEXT - length + 1);
      expect(generated).toEqual(logits.map((row) => row.indexOf(Math.max(...row))));
      if (length < CONTEXT) expect(new Set(generated).size).toBeGreaterThan(3);
    });

    test("computes the perplexity of plain loops", () => {
      const ids = createTokens(41);
      const losses = computeReference(ids.slice(0, -1), transformWeights).map(
        (row, position) => Math.log(sum(row.map(Math.exp))) - row[ids[position + 1]],
      );
      expectClose([decoder.perplexity(ids)], [Math.exp(sum(losses) / losses.length)], 1e-4);
    });
  });

  test("compiles nothing more as the sequence grows", () => {
    const listCacheEntries = () =>
      readdirSync(process.env.TILEJIT_CACHE_DIR, { recursive: true }).sort();
    const steps = createDecoder(
      openCheckpoint(saveModel({ ...config, n_head: 1 }, weights)),
    ).generate(createTokens(2));
    const before = listCacheEntries();
    steps.next();
    steps.next();
    const early = listCacheEntries();
    expect(early).not.toEqual(before);
    expect([...steps]).toHaveLength(CONTEXT - 3);
    expect(listCacheEntries()).toEqual(early);
  });

  test("rejects a prompt that is empty or too long", () => {
    const decoder = createDecoder(openCheckpoint(directory));
    for (const length of [0, CONTEXT + 1])
      expect(() => decoder.generate(createTokens(length)).next()).toThrow(/from 1 to 70 tokens/);
  });
});

test("a checkpoint reports a missing or truncated tensor", () => {
  const directory = saveModel({}, { "transformer.a": [1, 2], b: [3, 4] });
  const { read } = openCheckpoint(directory);
  expect([...read("a", "b").data]).toEqual([1, 2, 3, 4]);
  expect(() => read("c")).toThrow(/has no tensor c/);
  const path = join(directory, "model.safetensors");
  truncateSync(path, statSync(path).size - 1);
  expect(() => read("b")).toThrow(/truncated/);
});

test.each([
  [1, 1],
  [2, 5],
  [23, 67],
])("the unsharp mask of %i x %i pixels is the nearest to a plain convolution", (height, width) => {
  const [sigma, amount] = [1.2, 1.7];
  const data = Uint8Array.from(range(3 * height * width), () => rand.int(0, 255));
  const clamp = (value, maximum) => Math.min(Math.max(value, 0), maximum);
  const taps = range(49).map((tap) => [Math.floor(tap / 7) - 3, (tap % 7) - 3]);
  const coefficients = taps.map(([dy, dx]) => Math.exp(-(dy ** 2 + dx ** 2) / (2 * sigma ** 2)));
  const result = load("unsharp.tile", "unsharp")(
    { data, shape: [height, 3 * width] },
    undefined,
    sigma,
    amount,
  );
  data.forEach((value, position) => {
    const [row, column] = [Math.floor(position / (3 * width)), Math.floor(position / 3) % width];
    const neighbors = taps.map(
      ([dy, dx]) =>
        data[
          3 * (clamp(row + dy, height - 1) * width + clamp(column + dx, width - 1)) + (position % 3)
        ],
    );
    const expected = clamp(
      value + amount * (value - dot(coefficients, neighbors) / sum(coefficients)),
      255,
    );
    expect(Math.abs(result.data[position] - expected)).toBeLessThan(0.501);
  });
});
