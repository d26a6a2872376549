// Runs the command line, Node and Python in a temporary directory, one per test file.

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { getPythonPath } from "../../scripts/python.js";
import { root } from "../../scripts/toolchain.js";

export const cliPath = join(root, "dist/tools/cli.js");
export const getExamplePath = (name) => join(root, "examples", `${name}.tile`);

export function createWorkingDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "tilejit-work-"));
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  const spawnCommand = (command, ...args) =>
    spawnSync(command, args, { cwd: directory, encoding: "utf8", maxBuffer: 2 ** 28 });
  const run = (command, ...args) => {
    const { status, stdout, stderr, error } = spawnCommand(command, ...args);
    expect(status, stderr ?? String(error)).toBe(0);
    return stdout;
  };
  return {
    run,
    path: (name) => join(directory, name),
    write: (name, contents) => writeFileSync(join(directory, name), contents),
    python: (code) => run(getPythonPath("test"), "-c", `import numpy as np\n${code}`),
    tilejit: (...args) => run(process.execPath, cliPath, ...args),
    /** Runs the CLI, expects a usage error without a stack trace, and returns stderr. */
    runFailingCommand(...args) {
      const { status, stderr } = spawnCommand(process.execPath, cliPath, ...args);
      expect(status).toBe(1);
      expect(stderr).not.toMatch(/^\s+at /m);
      return stderr;
    },
  };
}
