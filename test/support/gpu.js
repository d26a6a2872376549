// Loads the PTX simulator as the CUDA driver.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "../../scripts/toolchain.js";
import { buildSimulator } from "../ptx-simulator/build.js";

export const simulatorDirectory = buildSimulator();

const RTLD_NODELETE = 0x1000;
try {
  process.dlopen(
    { exports: {} },
    join(simulatorDirectory, "libcuda.so.1"),
    constants.dlopen.RTLD_NOW | RTLD_NODELETE,
  );
} catch (error) {
  // Node throws because the library is not an addon. RTLD_NODELETE keeps it loaded.
  if (!/did not self-register/.test(error.message)) throw error;
}

/** Runs `callback`, and returns the simulator's counters for each launch. */
export function recordLaunches(callback) {
  const directory = mkdtempSync(join(tmpdir(), "tilejit-counters-"));
  const file = (process.env.PTX_SIMULATOR_COUNTERS = join(directory, "launches"));
  try {
    callback();
    return readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
  } finally {
    delete process.env.PTX_SIMULATOR_COUNTERS;
    rmSync(directory, { recursive: true });
  }
}

/** Runs `script` in a subprocess, because the driver's state is per process, and returns stdout. */
export function runInSubprocess(script, env = {}) {
  return execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", script], {
    cwd: root,
    encoding: "utf8",
    stdio: "pipe",
    env: { ...process.env, LD_LIBRARY_PATH: simulatorDirectory, ...env },
  }).trim();
}
