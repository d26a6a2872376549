// Builds the stand-in libcuda.so.1. Run as a script, it prints the directory that contains it.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findCompiler, root } from "../../scripts/toolchain.js";

const sourceDirectory = join(root, "test/ptx-simulator");
const directory = join(root, ".build/simulator");
const library = join(directory, "libcuda.so.1");
const stamp = join(directory, "sources.sha256");

const flags = [
  ...["-std=c++23", "-O2", "-march=native", "-Wall", "-Wextra", "-Werror"],
  // A product and a sum in PTX round twice unless the instruction is an fma.
  ...["-ffp-contract=off", "-fno-math-errno"],
  ...["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-soname,libcuda.so.1", "-Wl,-z,defs"],
];

/** Builds the simulator if it is stale, and returns the directory to put in LD_LIBRARY_PATH. */
export function buildSimulator() {
  const sources = readdirSync(sourceDirectory).filter((name) => /\.(cpp|h)$/.test(name));
  const hash = createHash("sha256").update(`${flags} ${cpus()[0].model}`);
  for (const name of sources) hash.update(readFileSync(join(sourceDirectory, name)));
  const digest = hash.digest("hex");
  if (existsSync(library) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) {
    return directory;
  }

  // One translation unit reads the standard headers once, and inlines across files.
  const input = sources
    .filter((name) => name.endsWith(".cpp"))
    .map((name) => `#include "${name}"\n`)
    .join("");
  // Test files run side by side, and none may load a library that is half written.
  const draft = `${library}.${process.pid}`;
  mkdirSync(directory, { recursive: true });
  execFileSync(findCompiler(), [...flags, "-I", sourceDirectory, "-o", draft, "-xc++", "-"], {
    input,
    stdio: ["pipe", "inherit", "inherit"],
  });
  renameSync(draft, library);
  writeFileSync(stamp, digest);
  return directory;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(buildSimulator());
