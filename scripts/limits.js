// Checks that each limit of the language rejects quickly, and that time and memory grow in proportion
// up to it. Each measurement is a process of its own, under limits on CPU time and memory.
//
//   node scripts/limits.js [name...]

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { compile } from "tilejit";
import { LARGE_SOURCES, LIMITS, MEMORY_LIMITS } from "../test/support/limits.js";

const REJECTION_LIMITS = { seconds: 10, megabytes: 1024 };
const GROWTH_LIMITS = { seconds: 180, megabytes: 4096 };
/** A source this many times as large may cost twice this many times as much. */
const SCALE = 4;
/** Costs below these are mostly noise. */
const FLOORS = { seconds: 0.1, megabytes: 32 };

const cases = [...LIMITS, ...MEMORY_LIMITS, ...LARGE_SOURCES];

/** Prints the cost of checking a source, and then of that and its first call. */
function measureInProcess(name, size) {
  const source = cases.find(([entry]) => entry === name)[1](size);
  const [x, y] = [new Float32Array(100_000), new Float32Array(100_000)];
  const start = { time: process.cpuUsage(), memory: process.resourceUsage().maxRSS };
  const printCost = (rejection) => {
    const { user, system } = process.cpuUsage(start.time);
    const megabytes = (process.resourceUsage().maxRSS - start.memory) / 1024;
    console.log(JSON.stringify({ seconds: (user + system) / 1e6, megabytes, rejection }));
  };
  try {
    const kernel = compile(source, { cache: false, threads: 1 });
    printCost();
    kernel(x, y);
    printCost();
  } catch (error) {
    printCost(`${error.name}: ${error.message.split("\n")[0]}`);
  }
}

/** A phase that exceeded a limit, or crashed, has no result. */
function measure(name, size, { seconds, megabytes }) {
  const limits = [`--cpu=${seconds}`, `--data=${megabytes * 2 ** 20}`, "--core=0"];
  const script = [process.execPath, fileURLToPath(import.meta.url), "--measure", name, size];
  const { stdout, error } = spawnSync("prlimit", [...limits, ...script], { encoding: "utf8" });
  if (error) throw error;
  return stdout.split("\n").filter(Boolean).map(JSON.parse);
}

const formatCost = (cost) =>
  cost ? `${cost.seconds.toFixed(2)} s, ${cost.megabytes.toFixed(0)} MB` : "no result";

function reportCheck(hasPassed, description, figures) {
  console.log(`${hasPassed ? "ok  " : "FAIL"}  ${description.padEnd(64)}${figures}`);
  if (!hasPassed) process.exitCode = 1;
}

function checkRejection(name, size, message) {
  const cost = measure(name, size, REJECTION_LIMITS).at(-1);
  const isRejected = message.test(cost?.rejection ?? "");
  reportCheck(isRejected, `${name}: rejecting ${size}`, formatCost(cost));
}

function checkGrowth(name, size) {
  const sizes = [Math.round(size / SCALE), size];
  const runs = sizes.map((entry) => measure(name, entry, GROWTH_LIMITS));
  for (const [phaseIndex, phase] of ["checking", "first call with"].entries()) {
    const [small, large] = runs.map((costs) => costs[phaseIndex]);
    const rejection = small?.rejection ?? large?.rejection;
    const isInProportion = ([unit, floor]) =>
      large[unit] <= 2 * SCALE * Math.max(small[unit], floor);
    reportCheck(
      small && large && !rejection && Object.entries(FLOORS).every(isInProportion),
      `${name}: ${phase} ${sizes.join(" and ")}`,
      rejection ?? `${formatCost(small)}; ${formatCost(large)}`,
    );
  }
}

const names = process.argv.slice(2);
if (names[0] === "--measure") {
  measureInProcess(names[1], Number(names[2]));
} else {
  for (const requestedName of names.length ? names : cases.map(([name]) => name)) {
    const [name, , acceptedSize, rejectedSize, message] =
      cases.find(([entry]) => entry === requestedName) ?? [];
    if (!name) throw new Error(`There is no ${requestedName} in test/support/limits.js`);
    if (rejectedSize) checkRejection(name, rejectedSize, message);
    checkGrowth(name, acceptedSize);
  }
}
