#!/usr/bin/env node
// The `tilejit` command.

import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { exportKernel } from "../aot/export.js";
import { bench } from "../api/bench.js";
import { compile, getDispatcher, type Kernel } from "../api/kernel.js";
import { targetNames } from "../backends/common/backend.js";
import type { Options, Sizes } from "../runtime/options.js";
import { createLaunchPlan, type LaunchPlan } from "../runtime/plan.js";
import { formatCount, formatList, InternalError } from "../support/errors.js";
import { packageVersion } from "../support/package.js";
import { createRandomArguments, parseSize } from "./arguments.js";
import { findErrors } from "./check.js";
import { readFile, writeFiles } from "./files.js";
import { highlightForTerminal } from "./highlight.js";
import { renderIrViewer } from "./ir-viewer.js";
import { formatMeasurement, tuneWithProgressBar } from "./measure.js";
import { type Assignment, runOnFiles } from "./run.js";

/** The values of `name=value` arguments, by name. */
type Assignments = Record<string, string>;

/** The flags of every command that takes one kernel. */
interface KernelFlags {
  kernel?: string;
  target?: Options["target"];
  size?: Assignments;
  type?: Assignments;
  threads?: number;
}

function addAssignment(text: string, previous: Assignments = {}): Assignments {
  const separator = text.indexOf("=");
  if (separator < 1) throw new InvalidArgumentError("Expected name=value.");
  const name = text.slice(0, separator);
  if (Object.hasOwn(previous, name)) throw new InvalidArgumentError(`${name} is specified twice.`);
  return { ...previous, [name]: text.slice(separator + 1) };
}

/** Adds the comma-separated assignments of `text`. */
const addAssignmentList = (text: string, previous: Assignments = {}): Assignments =>
  text.split(/,(?=\w+=)/).reduce((assignments, item) => addAssignment(item, assignments), previous);

function parseNumber(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError("Expected a decimal number.");
  return Number(text);
}

const parseSizes = ({ size = {} }: KernelFlags): Sizes =>
  Object.fromEntries(Object.entries(size).map(([name, text]) => [name, parseSize(name, text)]));

const loadKernel = (filename: string, { kernel, target, type, threads }: KernelFlags): Kernel =>
  compile(readFile(filename).toString(), {
    filename,
    kernel,
    target,
    types: type as Options["types"],
    threads,
  });

/** Specializes the kernel for the sizes in `--size`. Its other names may be those of parameters. */
function loadSpecializedKernel(
  filename: string,
  flags: KernelFlags,
): { kernel: Kernel; otherAssignments: Assignment[] } {
  const kernel = loadKernel(filename, flags);
  const sizeNames = getDispatcher(kernel).definition.representativeProgram.sizes;
  const sizes = Object.entries(parseSizes(flags)).filter(([name]) => sizeNames.includes(name));
  return {
    kernel: kernel.with({ sizes: Object.fromEntries(sizes) }),
    otherAssignments: Object.entries(flags.size ?? {}).filter(
      ([name]) => !sizeNames.includes(name),
    ),
  };
}

const createPlan = (kernel: Kernel, flags: KernelFlags): LaunchPlan =>
  createLaunchPlan(getDispatcher(kernel).definition, parseSizes(flags));

function runKernel(file: string, assignments: Assignments | undefined, flags: KernelFlags): void {
  const { kernel, otherAssignments } = loadSpecializedKernel(file, flags);
  runOnFiles(kernel, [...Object.entries(assignments ?? {}), ...otherAssignments]);
}

function checkFiles(files: string[]): void {
  const errors = files.flatMap((file) => findErrors(readFile(file).toString(), file));
  const fileCount = formatCount(files.length, "file");
  if (errors.length === 0) return console.log(`No errors in ${fileCount}.`);
  for (const { message } of errors) console.error(`${message}\n`);
  console.error(`${formatCount(errors.length, "error")} in ${fileCount}.`);
  process.exitCode = 1;
}

function printIr(
  file: string,
  flags: KernelFlags & { stage: string; all?: boolean; html?: string | true },
): void {
  const kernel = loadKernel(file, flags);
  if (kernel.stages.length === 0)
    throw new TypeError("the interpreter has no stages; select another --target");
  if (flags.html) {
    const page = renderIrViewer(createPlan(kernel, flags));
    return flags.html === true ? console.log(page) : writeFiles([[flags.html, page]]);
  }
  for (const stage of flags.all ? kernel.stages : [flags.stage]) {
    const text = (flags.all ? `// ${stage}\n` : "") + kernel.ir(stage, parseSizes(flags));
    console.log(process.stdout.hasColors?.() ? highlightForTerminal(text) : text);
  }
}

function explainKernel(file: string, flags: KernelFlags): void {
  console.log(loadKernel(file, flags).explain(parseSizes(flags)));
}

function benchKernel(file: string, flags: KernelFlags & { json?: boolean }): void {
  const kernel = loadKernel(file, flags);
  const measurement = bench(kernel, createRandomArguments(kernel, parseSizes(flags)));
  console.log(flags.json ? JSON.stringify(measurement) : formatMeasurement(measurement));
}

async function tuneKernel(file: string, flags: KernelFlags & { seconds: number }): Promise<void> {
  const kernel = loadKernel(file, flags);
  const args = createRandomArguments(kernel, parseSizes(flags));
  console.log(await tuneWithProgressBar(kernel, args, { budgetMs: 1000 * flags.seconds }));
}

function buildObject(file: string, flags: KernelFlags & { output: string; name?: string }): void {
  const { kernel } = loadSpecializedKernel(file, flags);
  const name = flags.name ?? kernel.name;
  const { object, header } = exportKernel(createPlan(kernel, flags), name);
  const objectPath = join(flags.output, `${name}.o`);
  const headerPath = join(flags.output, `${name}.h`);
  writeFiles([
    [objectPath, object],
    [headerPath, header],
  ]);
  console.log(`Wrote ${objectPath} and ${headerPath}.`);
}

const formatExamples = (examples: readonly string[]): string =>
  `\nExamples:\n${examples.map((example) => `  tilejit ${example}`).join("\n")}`;

const program = new Command("tilejit")
  .description("Compiles and runs tile kernels. With no command, it starts the REPL.")
  .version(packageVersion)
  .addHelpText(
    "after",
    formatExamples([
      "run matmul.tile a=a.npy b=b.npy c=c.npy",
      "bench matmul.tile --size M=512,N=512,K=512",
      "help build",
    ]),
  );

/** Adds a command that takes a source file and `KernelFlags`. */
function addKernelCommand(name: string, description: string, examples: string[]): Command {
  return program
    .command(name)
    .description(description)
    .argument("<file>", "a .tile source file")
    .option("-k, --kernel <name>", "the kernel to compile, if the source contains several")
    .option("-t, --target <name>", formatList(targetNames, "or"))
    .option(
      "-s, --size <name=value>",
      "the value of a size or a const parameter; repeatable, or comma-separated",
      addAssignmentList,
    )
    .option("--type <name=type>", "the value of a generic type, such as T=bf16", addAssignmentList)
    .option("--threads <count>", "the maximum number of threads", parseNumber)
    .addHelpText("after", formatExamples(examples.map((example) => `${name} ${example}`)));
}

program
  .command("repl")
  .description("evaluate kernels and JavaScript interactively")
  .action(async () => (await import("./repl.js")).startRepl());

addKernelCommand("run", "run a kernel on .npy files", [
  "matmul.tile a=a.npy b=b.npy c=c.npy",
  "layer_norm.tile x=x.npy gain=g.npy bias=b.npy eps=1e-6",
])
  .argument(
    "[name=value...]",
    "a file for each tensor and a value for each scalar; an output with no file is printed",
    addAssignment,
  )
  .action(runKernel);

program
  .command("check")
  .description("report every error in the source files")
  .argument("<files...>", ".tile source files")
  .addHelpText("after", formatExamples(["check kernels/*.tile"]))
  .action(checkFiles);

addKernelCommand("ir", "print the IR or assembly after a stage", [
  "matmul.tile --stage asm --target avx2 --size N=768",
  "attention.tile --html attention.html",
])
  .option(
    "--stage <name>",
    "tile, scheduled, linalg, vector, llvm, llvm-ir or asm; on a GPU, nvgpu, nvvm or ptx",
    "scheduled",
  )
  .option("--all", "print every stage")
  .option("--html [path]", "write an HTML page with the source beside each stage (default: stdout)")
  .action(printIr);

addKernelCommand("explain", "print the schedule, optimization remarks and resource use", [
  "linear_gelu.tile --size M=1",
]).action(explainKernel);

addKernelCommand("bench", "time a kernel on random data; sizes default to 1024", [
  "matmul.tile --size M=512,N=512,K=512",
])
  .option("--json", "print the result as JSON")
  .action(benchKernel);

addKernelCommand("tune", "search for a faster schedule, and print its declaration", [
  "softmax.tile --size R=128,C=768 --seconds 5 >> softmax.tile",
])
  .option("--seconds <count>", "the time budget of the search", parseNumber, 10)
  .action(tuneKernel);

addKernelCommand("build", "write an object file and a C header, specialized for --size", [
  "matmul.tile -o build --target avx2",
  "linear_gelu.tile -o build --type T=f32 --size K=768 --name dense",
])
  .option("-o, --output <directory>", "the output directory", ".")
  .option("--name <function>", "the name of the C function (default: the kernel's name)")
  .action(buildObject);

try {
  await program.parseAsync(process.argv.length > 2 ? process.argv : [...process.argv, "repl"]);
} catch (error) {
  // A stack trace is useful only for a bug in tilejit.
  const isUserError = error instanceof Error && !(error instanceof InternalError);
  console.error(isUserError ? `error: ${error.message}` : error);
  process.exitCode = 1;
}
