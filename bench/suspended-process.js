// A child process that answers JSON requests, one per line. It is suspended between requests, so
// that its spin-waiting threads cannot slow the implementation that is timed next.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const THREAD_COUNT_VARIABLES = [
  "HL_NUM_THREADS",
  "MKL_NUM_THREADS",
  "NPROC",
  "OMP_NUM_THREADS",
  "OPENBLAS_NUM_THREADS",
  "TILEJIT_THREADS",
];

const runningProcesses = new Set();
process.on("exit", () => runningProcesses.forEach((child) => child.close()));

export class SuspendedProcess {
  /** Spawns `command` with every library's thread pool limited to `threadCount` threads. */
  constructor(name, [command, ...args], { threadCount, env, cwd }) {
    const threadCounts = THREAD_COUNT_VARIABLES.map((variable) => [variable, threadCount]);
    this.name = name;
    this.child = spawn(command, args, {
      cwd,
      env: { ...process.env, ...Object.fromEntries(threadCounts), ...env },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
    runningProcesses.add(this);
  }

  /** Resumes the process, sends it `[action, parameters]`, and returns its response. */
  async request(action, parameters = {}) {
    this.child.kill("SIGCONT");
    this.child.stdin.write(`${JSON.stringify([action, parameters])}\n`);
    const { value, done } = await this.lines.next();
    if (done) throw new Error(`the process ${this.name} exited during the request "${action}"`);
    this.child.kill("SIGSTOP");
    return JSON.parse(value);
  }

  close() {
    this.child.kill("SIGKILL");
    runningProcesses.delete(this);
  }
}
