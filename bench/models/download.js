// Fetches the models where they are missing, and prints their directories.

import { downloadFiles, downloadWeights } from "../../examples/models/hub.ts";

async function downloadWithTokenizer(model) {
  await downloadFiles(model, ["tokenizer.json", "tokenizer_config.json"]);
  return downloadWeights(model);
}

const directories = {
  minilm: await downloadWithTokenizer("sentence-transformers/all-MiniLM-L6-v2"),
  onnx: await downloadFiles("Xenova/all-MiniLM-L6-v2", ["onnx/model.onnx"]),
  gpt2: await downloadWithTokenizer("openai-community/gpt2"),
};
console.log(JSON.stringify(directories));
