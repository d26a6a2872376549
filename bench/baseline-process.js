// Starts the baselines under baselines/, each in a process of its own.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { getPythonPath } from "../scripts/python.js";
import { SuspendedProcess } from "./suspended-process.js";

const getScriptPath = (name) => fileURLToPath(new URL(`baselines/${name}`, import.meta.url));

/** Halide is optional, since it has no wheel for some versions of Python. Its absence is reported. */
export function isHalideInstalled() {
  const isInstalled = spawnSync(getPythonPath("bench"), ["-c", "import halide"]).status === 0;
  if (!isInstalled) console.error("Halide is not installed, so that baseline is skipped.");
  return isInstalled;
}

/** `name` is "onnxruntime", or the suffix of a baselines/baseline_*.py file. */
export function startBaseline(name, threadCount, extraEnv = {}) {
  const env = {
    // Where these are set, they restrict OpenBLAS to its older kernels.
    OPENBLAS_CORETYPE: undefined,
    OPENBLAS_L2_SIZE: undefined,
    // glibc then retains large blocks, so a baseline that allocates its result takes no page faults.
    MALLOC_MMAP_THRESHOLD_: 2 ** 25,
    MALLOC_TRIM_THRESHOLD_: 2 ** 30,
    JAX_PLATFORMS: "cpu",
    ...extraEnv,
  };
  const command =
    name === "onnxruntime"
      ? [process.execPath, getScriptPath("onnxruntime.js")]
      : [getPythonPath("bench"), getScriptPath("serve.py"), name];
  return new SuspendedProcess(name, command, { threadCount, env });
}
