// Starts the implementations under implementations/, each in a process of its own.

import { fileURLToPath } from "node:url";
import { getPythonPath } from "../../scripts/python.js";
import { SuspendedProcess } from "../suspended-process.js";
import { examples, pythonPackages } from "./install.js";

export function startImplementation(filename, threadCount, extraEnv = {}) {
  const path = fileURLToPath(new URL(`implementations/${filename}`, import.meta.url));
  const command = filename.endsWith(".py")
    ? [getPythonPath("bench"), path]
    : [process.execPath, "--import", "tsx", path];
  const env = { PYTHONPATH: pythonPackages, ...extraEnv };
  return new SuspendedProcess(filename, command, { threadCount, env, cwd: examples });
}
