// Packs the package, and uses it as test/package does, from empty directories.
//
//   node scripts/check-package.js [part...]

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { bin, installPackages, root, run } from "./toolchain.js";

const MAX_BYTES = 30e6;

// Outside the repository, where no import can fall back on its node_modules.
const workDirectory = mkdtempSync(join(tmpdir(), "tilejit-package-"));
process.on("exit", () => rmSync(workDirectory, { recursive: true, force: true }));
const cache = join(workDirectory, "npm-cache");
process.env.TILEJIT_CACHE_DIR = join(workDirectory, "code");
process.env.TILEJIT_REPL_HISTORY = "";

const readOutput = (command, ...args) =>
  execFileSync(command, args, { cwd: root, encoding: "utf8" }).trim();
const runInDirectory = (cwd, command, ...args) => run(command, args, { cwd });
const QUIET = ["--no-audit", "--no-fund", "--loglevel=error"];

/** Creates a project that contains the files of test/package. */
function createProject(name) {
  const directory = join(workDirectory, name);
  cpSync(join(root, "test/package"), directory, { recursive: true });
  writeFileSync(join(directory, "package.json"), JSON.stringify({ type: "module" }));
  return directory;
}

function createInstalledProject(name, ...args) {
  const directory = createProject(name);
  runInDirectory(directory, "npm", "install", "--ignore-scripts", ...QUIET, ...args);
  return directory;
}

/** Installs a command from the npm package `specifier`, and returns its path. */
function installTool(specifier) {
  const [name] = specifier.split("@");
  const directory = createProject(`tool-${specifier}`);
  runInDirectory(directory, "npm", "install", ...QUIET, specifier);
  return join(directory, "node_modules/.bin", name);
}

let nodes;
/** The oldest Node that package.json allows, this one, and the newest. */
function listNodeBinaries() {
  const { engines } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const binary = `node-linux-${process.arch}`;
  const fetch = (version) =>
    join(
      createInstalledProject(`node-${version}`, `${binary}@${version}`),
      "node_modules",
      binary,
      "bin/node",
    );
  return (nodes ??= [fetch(`${engines.node.slice(2)}.0.0`), process.execPath, fetch("latest")]);
}

const PARTS = {
  lint() {
    runInDirectory(workDirectory, "npx", "--yes", "publint@0.3", "--strict", tarball);
    // require() of an ES module is how CommonJS is served, which that tool's model of Node 16 lacks.
    const options = ["--profile=esm-only", "--no-emoji"];
    runInDirectory(
      workDirectory,
      "npx",
      "--yes",
      "@arethetypeswrong/cli@0.18",
      ...options,
      tarball,
    );
  },

  use() {
    const directory = createInstalledProject("use", tarball);
    for (const node of listNodeBinaries()) runInDirectory(directory, node, "use.js");
  },

  /** Each package manager with its defaults, under which an install script may be an error. */
  managers() {
    const commands = { "npm@11": "install", "npm@12": "install", pnpm: "add", bun: "add" };
    for (const [manager, command] of Object.entries(commands)) {
      const directory = createProject(`with-${manager}`);
      const registry = `--registry=${readOutput("npm", "config", "get", "registry")}`;
      runInDirectory(directory, installTool(manager), command, registry, tarball);
      runInDirectory(directory, process.execPath, "runtime.js");
    }
  },

  runtimes() {
    const directory = createInstalledProject("runtimes", tarball);
    runInDirectory(directory, installTool("bun"), "runtime.js");
    runInDirectory(directory, installTool("deno"), "run", "--allow-all", "runtime.js");
  },

  bundle() {
    const directory = createInstalledProject("bundle", tarball);
    const options = ["--bundle", "--platform=node", "--format=esm", "--external:tilejit"];
    runInDirectory(directory, bin("esbuild"), "runtime.js", ...options, "--outfile=out/bundle.js");
    runInDirectory(directory, process.execPath, "out/bundle.js");
  },

  types() {
    const directory = createInstalledProject("types", tarball);
    const files = ["types.mts", "types.cts"];
    for (const file of files) cpSync(join(directory, "types.ts"), join(directory, file));
    const strict = ["--strict", "--exactOptionalPropertyTypes", "--noUncheckedIndexedAccess"];
    const tsc = (...args) => runInDirectory(directory, bin("tsc"), "--noEmit", ...strict, ...args);
    tsc("--module", "nodenext", ...files);
    tsc("--module", "preserve", "--target", "es2022", "types.ts");
    console.log("The types hold for ES modules, CommonJS and bundlers");
  },

  coexistence() {
    const directory = createInstalledProject("coexistence", tarball, "onnxruntime-node", "sharp");
    const names = ["tilejit", "onnxruntime-node", "sharp"];
    for (const node of listNodeBinaries())
      for (const order of [names, names.toReversed()])
        runInDirectory(directory, node, "coexistence.js", ...order);
  },

  /** Debian's essential packages, the one library that Node adds to them, Node and npm. */
  debian() {
    installPackages("minimal-root");
    // This fills the cache, so that the root needs no network.
    createInstalledProject("online", `--cache=${cache}`, tarball);
    const directory = createProject("minimal");
    const npm = join(dirname(realpathSync(readOutput("which", "npm"))), "..");
    cpSync(npm, join(directory, ".npm"), { recursive: true });
    cpSync(cache, join(directory, ".cache"), { recursive: true });
    cpSync(process.execPath, join(directory, ".bin/node"));
    cpSync(tarball, join(directory, "tilejit.tgz"));
    const offline = `--offline --cache=.cache --registry=${readOutput("npm", "config", "get", "registry")}`;
    const inside = [
      "cd /minimal",
      '! dpkg -l | grep -E "^ii +(gcc |g\\+\\+|clang|.*llvm|binutils|make|python)"',
      `node .npm/bin/npm-cli.js install --ignore-scripts ${offline} ${QUIET.join(" ")} ./tilejit.tgz`,
      "node use.js",
    ].join(" && ");
    run("mmdebstrap", [
      "--variant=essential",
      "--include=libstdc++6,libatomic1", // Node itself links these.
      `--customize-hook=copy-in ${directory} /`,
      `--customize-hook=chroot "$1" env -i PATH=/minimal/.bin:/usr/bin HOME=/root sh -c '${inside}'`,
      "bookworm",
      "/dev/null",
    ]);
  },

  /** What is committed, which npm clones and builds afresh. */
  git() {
    const directory = createProject("git");
    const source = `git+${pathToFileURL(root)}#${readOutput("git", "rev-parse", "HEAD")}`;
    runInDirectory(directory, "npm", "install", ...QUIET, source);
    runInDirectory(directory, process.execPath, "use.js");
  },
};

const selectedParts = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = selectedParts.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) {
  console.error(`There is no part ${unknown}; choose among ${Object.keys(PARTS).join(", ")}.`);
  process.exit(1);
}

// npm 11 prints an array, and npm 12 an object.
const [{ filename, size }] = Object.values(
  JSON.parse(
    readOutput(
      "npm",
      "pack",
      "--json",
      "--foreground-scripts=false",
      `--pack-destination=${workDirectory}`,
    ),
  ),
);
const tarball = join(workDirectory, filename);
console.log(`${filename} has ${(size / 1e6).toFixed(1)} MB, and may have ${MAX_BYTES / 1e6}`);
if (size > MAX_BYTES) process.exit(1);
for (const name of selectedParts) {
  console.log(`\n# ${name}`);
  PARTS[name]();
}
