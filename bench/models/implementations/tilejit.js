// The examples themselves.

import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tensor } from "../../../dist/index.js";
import { rowSum } from "../../../dist/kernels/index.js";
import { openCheckpoint } from "../../../examples/models/checkpoint.ts";
import { loadTokenizer, downloadWeights } from "../../../examples/models/hub.ts";
import { load } from "../../../examples/models/kernels.ts";
import { selectAndRun, memoize, serve, tokenize } from "./serve.js";

const getTokenizer = memoize(loadTokenizer);

const getEncoder = memoize(async (model) => {
  const { createEncoder } = await import("../../../examples/models/bert.ts");
  return createEncoder(openCheckpoint(await downloadWeights(model)));
});

const getDecoder = memoize(async (model, format) => {
  const { createDecoder } = await import("../../../examples/models/gpt2.ts");
  return createDecoder(openCheckpoint(await downloadWeights(model)), format);
});

await serve({
  addon: () =>
    Object.keys(createRequire(import.meta.url).cache).find((path) => path.endsWith(".node")),

  async embed({ model, sentences, limit }) {
    const ids = tokenize(await getTokenizer(model), sentences, limit);
    const encode = await getEncoder(model);
    const { data, shape } = selectAndRun(() => encode(ids));
    const rows = ids.map((_, row) => [...data.subarray(row * shape[1], (row + 1) * shape[1])]);
    return { rows, length: Math.max(...ids.map(({ length }) => length)) };
  },

  async generate({ model, format, prompt, count }) {
    const { ids } = (await getTokenizer(model)).encode(prompt);
    const decoder = await getDecoder(model, format);
    return selectAndRun(() => {
      const generated = [];
      for (const token of decoder.generate(ids)) if (generated.push(token) === count) break;
      return generated;
    });
  },

  async perplexity({ model, format, text }) {
    const { ids } = (await getTokenizer(model)).encode(text);
    return (await getDecoder(model, format)).perplexity(ids);
  },

  /** Only reads that much memory, which bounds the speed of a step that reads as much. */
  read({ bytes }) {
    const rows = Math.round(bytes / 2 ** 16);
    const [x, y] = [tensor([rows, 2 ** 14]), tensor([rows])];
    x.data.fill(1);
    selectAndRun(() => rowSum(x, y));
  },

  unsharp({ input, output, width, height, sigma, amount }) {
    const [image, result] = [0, 1].map(() => tensor([height, 3 * width], "u8"));
    image.data.set(readFileSync(input));
    const unsharp = load("unsharp.tile", "unsharp");
    writeFileSync(output, selectAndRun(() => unsharp(image, result, sigma, amount)).data);
  },
});
