// A private Python environment for each dependency group: NumPy for the tests, and the baselines
// for the benchmark.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findPython, root, run } from "./toolchain.js";

const getEnvironmentDirectory = (group) => join(root, ".build", `python-${group}`);

export const getPythonPath = (group) => join(getEnvironmentDirectory(group), "bin/python");

/**
 * Installs `<group>/requirements.txt`, unless that list is already installed for this version of
 * Python. The packages of `<group>/requirements-optional.txt` are skipped if they have no wheel.
 */
export function installPython(group) {
  const directory = getEnvironmentDirectory(group);
  const requiredPath = join(root, group, "requirements.txt");
  const optionalPath = join(root, group, "requirements-optional.txt");
  const stampPath = join(directory, "installed.txt");
  const stamp = [join(root, ".python-version"), requiredPath, optionalPath]
    .filter((path) => existsSync(path))
    .map((path) => readFileSync(path, "utf8"))
    .join("");
  if (existsSync(stampPath) && readFileSync(stampPath, "utf8") === stamp) return;
  console.log(`Installing ${group}/requirements.txt into ${directory}`);
  run(findPython(), ["-m", "venv", "--clear", directory]);
  const install = ["-m", "pip", "install", "--quiet", "-r"];
  run(getPythonPath(group), [...install, requiredPath]);
  if (existsSync(optionalPath)) {
    const { status } = spawnSync(getPythonPath(group), [
      ...install,
      optionalPath,
      "--only-binary=:all:",
    ]);
    if (status !== 0) console.log(`Skipped ${group}/requirements-optional.txt: pip found no wheel`);
  }
  writeFileSync(stampPath, stamp);
}
