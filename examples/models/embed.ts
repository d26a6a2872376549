// Prints how alike some sentences are: npm run embed -- [--model NAME_OR_DIRECTORY] SENTENCE...

import { parseArgs } from "node:util";
import { matmulRightTransposed } from "tilejit/kernels";
import { type BertConfig, createEncoder } from "./bert.js";
import { openCheckpoint } from "./checkpoint.js";
import { loadTokenizer, downloadWeights } from "./hub.js";

const { values, positionals } = parseArgs({
  options: { model: { type: "string", default: "sentence-transformers/all-MiniLM-L6-v2" } },
  allowPositionals: true,
});
const sentences = positionals.length
  ? positionals
  : ["A cat sleeps on the sofa.", "The kitten is having a nap.", "Interest rates rose again."];

const tokenizer = await loadTokenizer(values.model);
const encode = createEncoder(openCheckpoint<BertConfig>(await downloadWeights(values.model)));
const embeddings = encode(sentences.map((sentence) => tokenizer.encode(sentence).ids));
const cosines = matmulRightTransposed(embeddings, embeddings);

sentences.forEach((sentence, row) => {
  const columns = sentences.map((_, column) =>
    Number(cosines.get(row, column)).toFixed(3).padStart(6),
  );
  console.log(...columns, sentence);
});
