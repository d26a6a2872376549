// Triton's PTX, compiled with no GPU, for tests to run or to count beside ours.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { getPythonPath } from "../../scripts/python.js";
import { root } from "../../scripts/toolchain.js";

/** Runs a Python script of this directory, and returns what it prints. */
export function runPython(script, args, env = {}) {
  return execFileSync(getPythonPath("test"), [join(root, "test/ptx-simulator", script), ...args], {
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 1 << 26,
    env: { ...process.env, TRITON_CACHE_DIR: join(root, ".build/triton-cache"), ...env },
  });
}

/**
 * The reason to skip a test that needs Triton. Where test/requirements.txt installs it there is none,
 * so a missing Triton fails those tests, which are the only checks by NVIDIA's tools.
 */
export const tritonSkipReason =
  process.platform === "linux" && ["x64", "arm64"].includes(process.arch)
    ? undefined
    : "Triton has wheels only for Linux on x86-64 and arm64";

/** Triton's sm_80 PTX for a masked matmul of row-major f16, bf16 or i8 with aligned rows. */
export function tritonMatmulPtx({ type = "f16", blocks, warps, stages }) {
  const element = { f16: "fp16", bf16: "bf16", i8: "i8" }[type];
  return runPython("triton_kernels.py", [element, ...blocks, warps, stages].map(String));
}
