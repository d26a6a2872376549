// Reads a model's config.json and model.safetensors. Tensors are read one at a time, when asked
// for, so the whole file is never in memory beside the packed weights.

import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { type Tensor, tensor } from "tilejit";

export interface Checkpoint<Config> {
  config: Config;
  /** The tensor of this name, or several stacked along their first axis. */
  read(...names: string[]): Tensor<"f32">;
}

interface Entry {
  dtype: string;
  shape: number[];
  data_offsets: [start: number, end: number];
}

function readInto(path: string, bytes: Uint8Array, position: number): Buffer {
  const file = openSync(path, "r");
  try {
    if (readSync(file, bytes, { position }) < bytes.length) throw new Error(`${path} is truncated`);
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  } finally {
    closeSync(file);
  }
}

export function openCheckpoint<Config>(directory: string): Checkpoint<Config> {
  const path = join(directory, "model.safetensors");
  const headerLength = readInto(path, new Uint8Array(8), 0).readUInt32LE();
  const header: Record<string, Entry | undefined> = JSON.parse(
    readInto(path, new Uint8Array(headerLength), 8).toString(),
  );

  function getEntry(name: string): Entry {
    // A model that was saved with its head has its body under a prefix.
    const entry = header[name] ?? header[`transformer.${name}`] ?? header[`bert.${name}`];
    if (!entry) throw new Error(`${path} has no tensor ${name}`);
    if (entry.dtype !== "F32") throw new Error(`${name} in ${path} is ${entry.dtype}, not F32`);
    return entry;
  }

  function read(...names: string[]): Tensor<"f32"> {
    const entries = names.map(getEntry);
    const [rows, ...rest] = entries[0].shape;
    const stacked = tensor([rows * names.length, ...rest]);
    const { buffer, byteOffset, byteLength } = stacked.data;
    const length = byteLength / names.length;
    entries.forEach(({ data_offsets: [start, end] }, part) => {
      if (end - start !== length) throw new Error(`${names[part]} in ${path} has the wrong size`);
      const bytes = new Uint8Array(buffer, byteOffset + part * length, length);
      readInto(path, bytes, 8 + headerLength + start);
    });
    return stacked;
  }

  return { config: JSON.parse(readFileSync(join(directory, "config.json"), "utf8")), read };
}
