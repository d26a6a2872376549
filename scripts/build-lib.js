// Builds the TypeScript in lib/.
//
//   .build/lib   One module per source file, from tsc. Tests of the internals import these.
//   dist         What the package ships: the type declarations, and the entry points bundled by
//                esbuild. Node takes about 0.6 ms to load each module, so bundling halves import time.

import { cpSync, existsSync, globSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bin, root, run } from "./toolchain.js";

/** The module of each entry point, by its path in dist/. Users run the CLI by that path in a clone. */
const ENTRY_POINTS = {
  index: "index.js",
  "kernels/index": "kernels/index.js",
  "tools/cli": "cli/main.js",
};

const moduleDirectory = join(root, ".build/lib");
const outputDirectory = join(root, "dist");

run(bin("tsc"), []);
// tsc leaves the outputs of a deleted source file behind.
for (const path of globSync("**/*.{js,d.ts}", { cwd: moduleDirectory })) {
  const sourcePath = join(root, "lib", path.replace(/\.(js|d\.ts)$/, ".ts"));
  if (!existsSync(sourcePath)) rmSync(join(moduleDirectory, path));
}

rmSync(outputDirectory, { recursive: true, force: true });
for (const path of globSync("**/*.d.ts", { cwd: moduleDirectory }))
  cpSync(join(moduleDirectory, path), join(outputDirectory, path));
await build({
  absWorkingDir: moduleDirectory,
  entryPoints: ENTRY_POINTS,
  outdir: outputDirectory,
  bundle: true,
  // The entry points share their state, such as the code cache, through common chunks. The chunks go
  // directly in dist/, where the disk cache hashes them for its build ID.
  splitting: true,
  chunkNames: "[name]-[hash]",
  format: "esm",
  platform: "node",
  packages: "external",
  logLevel: "warning",
});
