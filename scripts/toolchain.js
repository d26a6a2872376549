// Finds GCC, CMake, LLVM and MLIR, and installs Debian's packages where they are missing.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "..");
export const cmakeDirectory = join(root, ".build/cmake");
export const mlirDir = resolve(process.env.MLIR_DIR ?? "/usr/lib/llvm-22/lib/cmake/mlir");

/** A program of one of the npm packages. */
export const bin = (name) => join(root, "node_modules/.bin", name);

/** A program of the LLVM installation that holds MLIR, or else Debian's of that version. */
export function getLlvmToolPath(name) {
  const beside = resolve(mlirDir, "../../../bin", name);
  return existsSync(beside) ? beside : `${name}-22`;
}

/** Runs a program, by default in the project's root, and ends this one if it fails. */
export function run(command, args, { cwd = root, env = {} } = {}) {
  const { status, error } = spawnSync(command, args, {
    cwd,
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

const commandSucceeds = (command, ...args) => spawnSync(command, args).status === 0;

/** Returns true if the first version number that `command` prints is at least `minVersion`. */
function hasVersion(minVersion, command, ...args) {
  const { stdout } = spawnSync(command, args, { encoding: "utf8" });
  const [version = "0"] = /\d+(\.\d+)*/.exec(stdout ?? "") ?? [];
  return version.localeCompare(minVersion, "en", { numeric: true }) >= 0;
}

/** Exits with a message for a tool that Debian 12 does not have in the required version. */
function exitWithoutTool(tool, condaPackage) {
  console.error(`tilejit needs ${tool} or later on the PATH. conda-forge has it: ${condaPackage}.`);
  process.exit(1);
}

/** Returns the C++ compiler: `CXX` if that is set, and otherwise GCC 16 or later. */
export const findCompiler = () =>
  process.env.CXX ||
  ["g++", "g++-16"].find((command) => hasVersion("16", command, "-dumpversion")) ||
  exitWithoutTool("GCC 16", "gxx");

export function checkCmakeVersion() {
  if (!hasVersion("4.4", "cmake", "--version")) exitWithoutTool("CMake 4.4", "cmake");
}

/** Returns the interpreter of the version in `.python-version`. */
export function findPython() {
  const version = readFileSync(join(root, ".python-version"), "utf8").trim();
  return (
    [`python${version}`, "python3"].find((command) => hasVersion(version, command, "--version")) ??
    exitWithoutTool(`Python ${version}`, "python")
  );
}

/** Returns the path of the shared library of a sanitizer, such as "asan". */
export const findSanitizerRuntime = (name) =>
  execFileSync(findCompiler(), [`-print-file-name=lib${name}.so`], { encoding: "utf8" }).trim();

const hasTool = (name) => commandSucceeds(getLlvmToolPath(name), "--version");
const hasHeader = (name) => existsSync(`/usr/include/${name}`);

/** For each dependency group: Debian packages, and a test of whether they are installed. */
const REQUIRED_PACKAGES = {
  build: {
    "libmlir-22-dev mlir-22-tools llvm-22-dev": () =>
      existsSync(join(mlirDir, "MLIRConfig.cmake")) && hasTool("mlir-tblgen"),
    // Compiles the runtime of exported objects to bitcode.
    "clang-22": () => hasTool("clang++"),
    "lld-22": () => hasTool("ld.lld"),
    "libzstd-dev zlib1g-dev": () => process.env.MLIR_DIR || ["zstd.h", "zlib.h"].every(hasHeader),
    "ninja-build": () => commandSucceeds("ninja", "--version"),
  },
  test: {
    "llvm-22-tools": () => hasTool("FileCheck"),
    tmux: () => commandSucceeds("tmux", "-V"),
    "qemu-user": () => commandSucceeds("qemu-aarch64", "--version"),
    "gcc-aarch64-linux-gnu libc6-dev-arm64-cross": () =>
      commandSucceeds("aarch64-linux-gnu-gcc", "--version"),
  },
  // node-gyp, which prebuildify drives, needs these.
  prebuild: {
    make: () => commandSucceeds("make", "--version"),
    python3: () => commandSucceeds("python3", "--version"),
  },
  "minimal-root": { mmdebstrap: () => commandSucceeds("mmdebstrap", "--version") },
  lint: {
    "clang-format-22": () => hasTool("clang-format"),
    "clang-tidy-22": () => hasTool("clang-tidy"),
  },
};

export function installPackages(dependencyGroup) {
  if (process.env.MLIR_DIR && !existsSync(join(mlirDir, "MLIRConfig.cmake"))) {
    console.error(`MLIR_DIR is ${mlirDir}, which holds no MLIRConfig.cmake.`);
    process.exit(1);
  }
  const missing = Object.entries(REQUIRED_PACKAGES[dependencyGroup]).flatMap(([names, has]) =>
    has() ? [] : [names],
  );
  if (missing.length === 0) return;
  const isRoot = process.getuid() === 0;
  const apt = isRoot ? "apt-get" : "sudo apt-get";
  const command = `${apt} update && ${apt} install -y --no-install-recommends ${missing.join(" ")}`;
  console.log(`Installing Debian packages: ${missing.join(" ")}`);
  try {
    if (!isRoot && !process.stdin.isTTY) execFileSync("sudo", ["-n", "true"], { stdio: "ignore" });
    execFileSync("sh", ["-c", command], { stdio: "inherit" });
  } catch {
    console.error(`Could not install them. On Debian 12 or later, run:\n\n  ${command}\n`);
    console.error("Or set MLIR_DIR to the lib/cmake/mlir directory of another LLVM and MLIR 22.");
    process.exit(1);
  }
}
