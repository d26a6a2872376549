// Runs modules in a process of their own, where a crash or a hang fails only one test.

import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { findCompiler, root } from "../../scripts/toolchain.js";
import { createWorkingDirectory } from "./commands.js";

/** Far longer than any of these modules takes; it only turns a hang into a failure. */
const TIMEOUT_MS = 120_000;

export function createSubprocessRunner() {
  const { path, write } = createWorkingDirectory();
  return {
    /** Compiles test/support/TestAddon.cpp, and returns an expression that loads it. */
    buildTestAddon() {
      const include = `-I${join(root, "node_modules/node-api-headers/include")}`;
      const source = join(root, "test/support/TestAddon.cpp");
      execFileSync(findCompiler(), ["-shared", "-fPIC", include, source, "-o", path("test.node")]);
      return `process.getBuiltinModule("module").createRequire(import.meta.url)("./test.node")`;
    },

    /** Runs `source` from a file, so that it can start itself as a Worker, and returns its output. */
    runModule(source, { flags = [], env = {}, shellPrefix = "" } = {}) {
      const entry = pathToFileURL(join(root, "dist/index.js"));
      write(
        "module.mjs",
        `import { compile, targets, tensor, toDevice } from "${entry}";
        import { once } from "node:events";
        import { setTimeout as sleep } from "node:timers/promises";
        import { isMainThread, parentPort, Worker } from "node:worker_threads";
        ${source}`,
      );
      const command = [process.execPath, ...flags, path("module.mjs")];
      const { status, signal, stdout, stderr } = spawnSync(
        "bash",
        ["-c", `${shellPrefix} exec "$@"`, "bash", ...command],
        {
          encoding: "utf8",
          env: { ...process.env, ...env },
          timeout: TIMEOUT_MS,
          killSignal: "SIGKILL",
        },
      );
      expect(signal ?? status, stderr).toBe(0);
      return stdout.trim();
    },
  };
}
