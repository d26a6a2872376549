// Installs and builds whatever is missing or stale. The argument, if any, names a further
// dependency group to install: test, bench or lint.

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { installPython } from "./python.js";
import { installPackages, root, run } from "./toolchain.js";

function installNodePackages(directory) {
  const installedLockPath = join(root, directory, "node_modules/.package-lock.json");
  const lockPath = join(root, directory, "package-lock.json");
  if (
    existsSync(installedLockPath) &&
    statSync(installedLockPath).mtimeMs >= statSync(lockPath).mtimeMs
  )
    return;
  console.log(`Installing the npm packages of ${join(directory, "package.json")}`);
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--prefix", join(root, directory)]);
}

const dependencyGroup = process.argv[2];
installNodePackages(".");
// Before the build, since these may upgrade the system's headers.
installPackages("build");
if (["test", "lint"].includes(dependencyGroup)) installPackages(dependencyGroup);
if (dependencyGroup) installPython(dependencyGroup === "bench" ? "bench" : "test");
if (dependencyGroup === "bench") installNodePackages("bench");
run(process.execPath, [
  "scripts/build-addon.js",
  ...(dependencyGroup === "test" ? ["tile-opt"] : []),
]);
run(process.execPath, ["scripts/build-lib.js"]);
