// Packs the GPU checks and benchmark for a host that has a GPU, PyTorch and Triton, but no Node and
// no network. The result is .build/gpu-bundle; copy it there and run its run.sh.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { root, run } from "./toolchain.js";

const MAX_BUNDLE_BYTES = 60 << 20;
const ADDON = "build/Release/tilejit.node";

const bundle = join(root, ".build/gpu-bundle");
const staging = join(bundle, "tilejit");
const archive = join(bundle, "tilejit.tar.xz");
// The model examples need packages of their own, one of which links back to this repository.
const filter = (path) => path !== join(root, "examples/models");
const copy = (from, to) =>
  cpSync(from, join(staging, to), { recursive: true, dereference: true, filter });

rmSync(bundle, { recursive: true, force: true });
mkdirSync(join(staging, dirname(ADDON)), { recursive: true });

const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
const dependencies = Object.keys(packages).filter((path) => path && !packages[path].dev);
const projectPaths = [
  "package.json",
  "dist",
  ".build/lib",
  "lib/kernels",
  "examples",
  "bench/gpu",
  "test/cases",
];
for (const path of [...projectPaths, ...dependencies]) copy(join(root, path), path);
run("strip", ["-o", join(staging, ADDON), ADDON]);
run("strip", ["-o", join(staging, "node"), process.execPath]);

// The host's C library may be older than this machine's, so the bundle brings its own, and the
// parts of it that the driver asks for by their old names.
const lddOutput = execFileSync("ldd", [process.execPath, join(root, ADDON)], { encoding: "utf8" });
const libraries = lddOutput.match(/\/\S+(?= \(0x)/g);
const libc = libraries.find((path) => basename(path) === "libc.so.6");
const aliases = ["libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"];
for (const path of [...libraries, ...aliases.map((name) => join(dirname(libc), name))])
  copy(path, join("system", basename(path)));

run("tar", ["-C", bundle, "-cJf", archive, "tilejit"], { env: { XZ_OPT: "-T0 -3" } });
rmSync(staging, { recursive: true });
cpSync(join(root, "bench/gpu/run.sh"), join(bundle, "run.sh"));

const { size } = statSync(archive);
console.log(`${bundle} contains ${(size / 2 ** 20).toFixed(1)} MiB`);
if (size > MAX_BUNDLE_BYTES) {
  console.error(`That exceeds the limit of ${MAX_BUNDLE_BYTES >> 20} MiB.`);
  process.exitCode = 1;
}
