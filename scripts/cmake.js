// Configures and builds one CMake build directory.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  bin,
  checkCmakeVersion,
  findCompiler,
  installPackages,
  mlirDir,
  run,
} from "./toolchain.js";

/** Configures `directory` with the cache variables `settings`, unless it already has those. */
export function configureBuild(directory, settings = {}) {
  installPackages("build");
  checkCmakeVersion();
  const flags = Object.entries({
    MLIR_DIR: mlirDir,
    CMAKE_CXX_COMPILER: findCompiler(),
    ...settings,
  }).map(([name, value]) => `--CD${name}=${value}`);
  const stampPath = join(directory, "settings.json");
  const stamp = JSON.stringify([process.versions.modules, ...flags]);
  if (existsSync(stampPath) && readFileSync(stampPath, "utf8") === stamp) return;
  console.log(`Configuring ${directory} against ${mlirDir}. The first build takes a few minutes.`);
  rmSync(directory, { recursive: true, force: true });
  const options = ["--log-level=error", "--generator=Ninja", `--out=${directory}`];
  run(bin("cmake-js"), ["configure", ...options, ...flags]);
  writeFileSync(stampPath, stamp);
}

/** Builds the addon and any further `targets`, and returns the addon's path. */
export function buildAddon(directory, { targets = [], settings }) {
  configureBuild(directory, settings);
  run("cmake", ["--build", directory, "--target", "tilejit", ...targets]);
  return join(directory, "Release/tilejit.node");
}
