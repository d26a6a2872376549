// Installs what this benchmark needs beyond the main one's baselines, and measures installed sizes.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { getPythonPath } from "../../scripts/python.js";
import { root } from "../../scripts/toolchain.js";

export const examples = join(root, "examples/models");
/** These packages overlay the main benchmark's Python environment, which has PyTorch and Halide. */
export const pythonPackages = join(root, ".build/python-models");

/** Its output goes to stderr, since stdout may have to be JSON. */
const run = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", 2, 2] });

function installOnce(requirementsPath, stampPath, ...command) {
  if (existsSync(stampPath) && readFileSync(stampPath).equals(readFileSync(requirementsPath)))
    return;
  console.error(`Installing ${requirementsPath}`);
  run(...command);
  copyFileSync(requirementsPath, stampPath);
}

export function install() {
  const npm = ["npm", "ci", "--ignore-scripts", "--prefix", examples];
  installOnce(
    join(examples, "package-lock.json"),
    join(examples, "node_modules/.installed.json"),
    ...npm,
  );
  const requirementsPath = join(root, "bench/models/requirements.txt");
  const pip = [getPythonPath("bench"), "-m", "pip", "install", "--quiet", "--upgrade"];
  installOnce(
    requirementsPath,
    join(pythonPackages, "requirements.txt"),
    ...pip,
    "--target",
    pythonPackages,
    "-r",
    requirementsPath,
  );
}

const readManifest = (directory) =>
  JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));

const listFiles = (directory) =>
  readdirSync(directory, { recursive: true })
    .map((name) => join(directory, name))
    .filter((path) => statSync(path).isFile());

function listDependencyFiles(directory, modules, seen = new Set()) {
  return Object.keys(readManifest(directory).dependencies ?? {}).flatMap((name) => {
    const packageDirectory = join(modules, name);
    if (seen.has(name) || !existsSync(packageDirectory)) return [];
    seen.add(name);
    return [
      ...listFiles(packageDirectory),
      ...listDependencyFiles(packageDirectory, modules, seen),
    ];
  });
}

const sumFileSizes = (files) => files.reduce((sum, path) => sum + statSync(path).size, 0);

/** Returns the size of each package with its dependencies, and without its binaries for other platforms. */
export function measureInstalledBytes(addon) {
  const modules = join(root, "bench/node_modules");
  const runtime = join(modules, "onnxruntime-node");
  const runtimeFiles = [...listFiles(runtime), ...listDependencyFiles(runtime, modules)];
  const isForThisPlatform = (path) =>
    !path.startsWith(join(runtime, "bin")) || path.includes(join(process.platform, process.arch));
  const tilejitFiles = [
    addon,
    ...listFiles(join(root, "dist")),
    ...listDependencyFiles(root, join(root, "node_modules")),
  ];
  return {
    tilejit: sumFileSizes(tilejitFiles),
    onnxruntime: sumFileSizes(runtimeFiles.filter(isForThisPlatform)),
    onnxruntimeAllPlatforms: sumFileSizes(runtimeFiles),
  };
}
