// What the scripts that generate files from tablegen/ have in common.

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { format, resolveConfig } from "prettier";
import { getLlvmToolPath, mlirDir, root } from "./toolchain.js";

/** Each dialect's name, and the directory in tablegen/ whose file of the same name defines it. */
export const DIALECTS = [
  { name: "tile", directory: "Tile" },
  { name: "tile_cpu", directory: "TileCPU" },
  { name: "tile_gpu", directory: "TileGPU" },
];

/** Runs `tool`, which is mlir-tblgen or llvm-tblgen, on `files` in tablegen/. Returns its output. */
export function runTableGen(tool, files, ...flags) {
  const includes = ["tablegen", resolve(mlirDir, "../../../include")].map((path) => `-I${path}`);
  return execFileSync(getLlvmToolPath(tool), [...flags, ...includes], {
    input: files.map((file) => `include "${file}"\n`).join(""),
    cwd: root,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
}

/** Formats `text` and writes it to `file`. With --check, it fails if that would change the file. */
export async function updateGeneratedFile(file, text) {
  const path = join(root, file);
  const formatted = await format(text, { ...(await resolveConfig(path)), filepath: path });
  if (!process.argv.includes("--check")) writeFileSync(path, formatted);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== formatted) {
    console.error(`${file} is out of date. Run: node ${relative(root, process.argv[1])}`);
    process.exitCode = 1;
  }
}
