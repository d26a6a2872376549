// Runs tests on an addon that is built with sanitizers, and fails if they report anything.
//
//   node scripts/sanitize.js [address | thread] [test files...]

import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startVitest } from "vitest/node";
import { buildAddon } from "./cmake.js";
import { root, run, findSanitizerRuntime } from "./toolchain.js";

const MODES = {
  address: {
    sanitizers: "address,undefined",
    runtime: "asan",
    otherRuntimes: ["ubsan"],
    options: [
      // LLVM's archives are not instrumented, so they do not keep the marks that its headers and the
      // standard library's put on allocators and vectors.
      "allow_user_poisoning=0",
      "detect_container_overflow=0",
      // Node frees little at exit. scripts/soak.js looks for leaks.
      "detect_leaks=0",
      // Some tests ask for more memory than there is.
      "allocator_may_return_null=1",
    ],
    tests: [
      "integration/{async,bind,calls,cases,cpu-tiling,disk-cache,loop-transforms,overflow}",
      "integration/gpu/{driver,runtime}",
      "fuzz/{gpu-random-programs,random-programs,robustness}",
    ],
  },
  thread: {
    sanitizers: "thread",
    runtime: "tsan",
    // Node is not instrumented, so the order that its own atomics impose cannot be seen.
    options: ["ignore_noninstrumented_modules=1", "allocator_may_return_null=1"],
    tests: ["integration/{async,calls}", "fuzz/robustness"],
  },
};

const [name, ...files] = process.argv.slice(2);
if (!name) {
  for (const entry of Object.keys(MODES)) run(process.execPath, ["scripts/sanitize.js", entry]);
  process.exit();
}
if (!Object.hasOwn(MODES, name)) {
  console.error(`There is no mode ${name}; choose ${Object.keys(MODES).join(" or ")}.`);
  process.exit(1);
}

const { sanitizers, runtime, otherRuntimes = [], options, tests } = MODES[name];
const directory = join(root, ".build", `sanitize-${name}`);
buildAddon(join(directory, "build"), { settings: { TILEJIT_SANITIZERS: sanitizers } });

// A report goes to a file, so that it counts even where a test expects its process to fail.
const reportDirectory = join(directory, "reports");
rmSync(reportDirectory, { recursive: true, force: true });
mkdirSync(reportDirectory);
const logPath = `log_path=${join(reportDirectory, "report")}`;

// These reach the processes that run the tests, and not this one.
Object.assign(process.env, {
  // node-gyp-build then looks in this directory's build/Release.
  TILEJIT_PREBUILD: directory,
  LD_PRELOAD: [runtime, ...otherRuntimes].map(findSanitizerRuntime).join(":"),
  [`${runtime.toUpperCase()}_OPTIONS`]: [...options, logPath].join(":"),
  UBSAN_OPTIONS: `print_stacktrace=1:${logPath}`,
});
const include = files.length ? files : tests.map((test) => `test/${test}.test.js`);
const vitest = await startVitest("test", [], { root, include, watch: false });
await vitest.close();

const sanitizerReports = readdirSync(reportDirectory)
  .map((report) => readFileSync(join(reportDirectory, report), "utf8"))
  .filter((text) => /^SUMMARY: /m.test(text));
for (const text of sanitizerReports) console.error(text);
console.log(`${sanitizers}: ${sanitizerReports.length} processes made a report`);
if (sanitizerReports.length) process.exitCode = 1;
