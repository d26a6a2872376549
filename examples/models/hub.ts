// Finds a model's files: in a directory, or on the Hugging Face hub by name.

import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";

const hub = process.env.HF_ENDPOINT ?? "https://huggingface.co";
const downloads = process.env.TILEJIT_MODELS_DIR ?? join(homedir(), ".cache", "tilejit-models");

/** Returns the directory that contains these `files` of `model`. Each is downloaded once. */
export async function downloadFiles(model: string, files: string[]): Promise<string> {
  if (existsSync(model)) return model;
  const directory = join(downloads, model);
  for (const file of files) {
    const path = join(directory, file);
    if (existsSync(path)) continue;
    console.error(`Downloading ${file} of ${model}`);
    const { ok, status, body } = await fetch(`${hub}/${model}/resolve/main/${file}`);
    if (!ok || !body)
      throw new Error(
        `${model} is not a directory, and the hub responds with ${status} for its ${file}`,
      );
    await mkdir(dirname(path), { recursive: true });
    // An interrupted download must not be mistaken for a complete one.
    await writeFile(`${path}.part`, body);
    await rename(`${path}.part`, path);
  }
  return directory;
}

export const downloadWeights = (model: string): Promise<string> =>
  downloadFiles(model, ["config.json", "model.safetensors"]);

export async function loadTokenizer(model: string): Promise<Tokenizer> {
  const files = ["tokenizer.json", "tokenizer_config.json"];
  const directory = await downloadFiles(model, files);
  const texts = await Promise.all(files.map((file) => readFile(join(directory, file), "utf8")));
  return new Tokenizer(JSON.parse(texts[0]), JSON.parse(texts[1]));
}
