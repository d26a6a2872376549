// Continues a text: npm run generate -- [--model NAME_OR_DIRECTORY] [--int8] [--tokens 64] PROMPT

import { parseArgs } from "node:util";
import { createDecoder, type Gpt2Config } from "./gpt2.js";
import { openCheckpoint } from "./checkpoint.js";
import { loadTokenizer, downloadWeights } from "./hub.js";

const { values, positionals } = parseArgs({
  options: {
    model: { type: "string", default: "openai-community/gpt2" },
    int8: { type: "boolean" },
    tokens: { type: "string", default: "64" },
  },
  allowPositionals: true,
});
const limit = Number(values.tokens);
if (!Number.isInteger(limit) || limit < 1)
  throw new RangeError(`--tokens takes a positive integer, not ${values.tokens}`);

const tokenizer = await loadTokenizer(values.model);
const checkpoint = openCheckpoint<Gpt2Config>(await downloadWeights(values.model));
const decoder = createDecoder(checkpoint, values.int8 ? "int8" : "f32");

const prompt = tokenizer.encode(positionals.join(" ") || "The history of the compiler begins").ids;
const generated: number[] = [];
for (const token of decoder.generate(prompt)) {
  if (token === checkpoint.config.eos_token_id || generated.push(token) === limit) break;
}
console.log(tokenizer.decode([...prompt, ...generated]));
