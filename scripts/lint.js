// The linters and the format checks. With --fix, it formats instead.

import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { configureBuild } from "./cmake.js";
import { getPythonPath } from "./python.js";
import { bin, cmakeDirectory, getLlvmToolPath, root, run } from "./toolchain.js";

const listFiles = (directory, pattern) =>
  readdirSync(join(root, directory), { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => join(directory, name));
const cppFiles = [
  "bench/bare.cpp",
  ...["native", "test"].flatMap((directory) => listFiles(directory, /\.(cpp|h)$/)),
];

if (process.argv.includes("--fix")) {
  run(bin("prettier"), ["--log-level=warn", "--write", "."]);
  run(getLlvmToolPath("clang-format"), ["-i", ...cppFiles]);
  process.exit();
}

run(bin("tsc"), ["--noEmit", "--incremental", "false", "--tsBuildInfoFile", "null"]);
run(bin("eslint"), ["--max-warnings=0", "."]);
run(bin("prettier"), ["--check", "."]);
run(getPythonPath("test"), ["-m", "ruff", "check", "--no-cache"]);
run(process.execPath, ["scripts/layers.js"]);
run(process.execPath, ["scripts/dialect-bindings.js", "--check"]);
run(process.execPath, ["scripts/dialect-docs.js", "--check"]);
run(getLlvmToolPath("clang-format"), ["--dry-run", "--Werror", ...cppFiles]);

// clang-tidy cannot read GCC's precompiled header, so it has a build directory of its own. The
// header is always rebuilt, since apt backdates upgraded files and clang then rejects the old one.
const tidyDirectory = `${cmakeDirectory}-tidy`;
const precompiledHeader = "native/CMakeFiles/PrecompiledHeader.dir/cmake_pch.hxx.pch";
configureBuild(tidyDirectory, { CMAKE_CXX_COMPILER: getLlvmToolPath("clang++") });
rmSync(join(tidyDirectory, precompiledHeader), { force: true });
run("cmake", [
  "--build",
  tidyDirectory,
  "--target",
  "tablegen",
  "runtime-bitcode",
  precompiledHeader,
]);

// The translation units are the unity build's, one per library: each one traverses all of MLIR's headers.
const queue = JSON.parse(readFileSync(join(tidyDirectory, "compile_commands.json"), "utf8"))
  .map(({ file }) => file)
  .filter((file) => !file.includes("cmake_pch"));
console.log(`Running clang-tidy on ${queue.length} translation units`);
async function runClangTidy() {
  for (let file; (file = queue.pop());) {
    const args = ["--quiet", "--config-file=.clang-tidy", "-p", tidyDirectory, file];
    await promisify(execFile)(getLlvmToolPath("clang-tidy"), args, { cwd: root }).catch(
      ({ stdout, stderr }) => {
        console.error(stdout || stderr);
        process.exitCode = 1;
      },
    );
  }
}
await Promise.all(Array.from({ length: availableParallelism() }, runClangTidy));
