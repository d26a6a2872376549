// Implements `kernel.explain`: a report of the schedule, the optimization remarks of the passes, and
// the resources that the code uses.

import { analyzeCompilation } from "../backends/common/compile.js";
import { computeArgumentLayout } from "../codegen/abi.js";
import type { CompileReport, Remark as PassRemark } from "../native/types.js";
import type { LaunchPlan } from "../runtime/plan.js";
import { formatSchedule } from "../schedule/directives.js";
import { formatCount, formatList } from "../support/errors.js";
import { formatBytes } from "../support/units.js";
import { countBytesMoved, countIterations, countOperations } from "./operation-counts.js";

/** A remark without a `line` is about the whole kernel. */
type Remark = Pick<PassRemark, "message" | "line">;

/** Compiles the kernel, and returns what the passes and the code generator report. */
function analyzeCode(plan: LaunchPlan): CompileReport {
  const { program, signature, decision, definition } = plan;
  if (!definition.backend.emit) return { remarks: [] };
  const specialization = plan.specialize();
  const { sizes, tileSizes } = computeArgumentLayout(program, specialization);
  // The passes evaluate symbolic quantities, such as the size of scratch memory, at these values.
  const indexValues = [
    ...sizes.map(({ name }) => Number(signature.values.get(name))),
    ...tileSizes.map(({ name }) => decision.schedule.tile[name]),
  ];
  return analyzeCompilation(definition.backend, program, specialization, indexValues);
}

function formatHeading({ program, definition, signature }: LaunchPlan): string {
  const sizes = program.sizes.map((name) => `${name} = ${signature.values.get(name)}`);
  const suffix = sizes.length > 0 ? `, with ${formatList(sizes)}` : "";
  return `${program.name} on ${definition.backend.name}${suffix}`;
}

function describeSchedule({ program, decision, definition }: LaunchPlan): string[] {
  const schedule = formatSchedule(program.name, definition.backend.name, decision.schedule);
  const fixedSizes = new Set(
    program.loops.filter(({ tileSize }) => tileSize?.fixedSize).map(({ length }) => String(length)),
  );
  if (fixedSizes.size === 0) return [schedule];
  return [schedule, `Block sizes fixed by the kernel: ${formatList([...fixedSizes])}.`];
}

/** Describes what the program instances of a grid run on, and why if that is a single thread. */
function describeThreads({ decision, definition }: LaunchPlan): string {
  const { threadCount, schedule } = decision;
  if (definition.backend.device !== undefined)
    return `thread blocks of ${formatCount(schedule.warps ?? 1, "warp")}`;
  if (threadCount > 1 || definition.maxThreads === 1) return formatCount(threadCount, "thread");
  return `1 thread (${schedule.parallel ? "more are not profitable" : "the schedule is serial"})`;
}

/** Returns remarks on the parallelism that the scheduler chose, which no pass reports. */
function createParallelismRemarks(plan: LaunchPlan): Remark[] {
  const { program, decision } = plan;
  const threads = describeThreads(plan);
  const remarks = program.grids.map(({ loops }): Remark => {
    const instanceCount = countIterations(plan, loops);
    const instances = Number.isNaN(instanceCount)
      ? "a data-dependent number of program instances"
      : formatCount(instanceCount, "program instance");
    const { line } = program.source.getLocation(loops[0].span);
    return { line, message: `grid of ${instances}, on ${threads}` };
  });
  if (decision.loweringOptions?.intraOpThreadCount)
    remarks.push({
      message: `Large operations that no grid splits are partitioned across ${threads}.`,
    });
  else if (remarks.length === 0)
    remarks.push({ message: "The kernel has no tile_grid, so it runs as one program instance." });
  return remarks;
}

/** Returns the distinct remarks in source order, followed by those about the whole kernel. */
function formatRemarks(remarks: readonly Remark[]): string[] {
  const getSortKey = ({ line }: Remark): number => line ?? Number.MAX_SAFE_INTEGER;
  const texts = remarks
    .toSorted((a, b) => getSortKey(a) - getSortKey(b))
    .map(({ line, message }) => (line === undefined ? message : `line ${line}: ${message}`));
  return [...new Set(texts)];
}

function describeWork(plan: LaunchPlan, report: CompileReport): string {
  // On a CPU, each grid is one launch of the thread pool.
  const { launchCount = Math.max(plan.program.grids.length, 1) } = report;
  const launches = formatCount(launchCount, "launch", "launches");
  const { read, written } = countBytesMoved(plan);
  const operationCount = countOperations(plan);
  if (Number.isNaN(read + written + operationCount))
    return `${launches}, with data-dependent memory traffic or arithmetic.`;
  const traffic = `reading at least ${formatBytes(read)} and writing at least ${formatBytes(written)}`;
  return `${launches}, ${traffic}, for ${operationCount.toPrecision(3)} operations.`;
}

function describeRegisters({ definition }: LaunchPlan, report: CompileReport): string[] {
  if (definition.backend.device !== undefined)
    return ["The driver allocates the registers; ptxas -v reports them for the ptx stage."];
  if (!report.registerUsage) return [];
  const { vectorRegisterCount, vectorSpillCount } = report.registerUsage;
  const registers = formatCount(vectorRegisterCount, "vector register");
  return [`${registers}, ${formatCount(vectorSpillCount, "vector spill")}.`];
}

export function explainPlan(plan: LaunchPlan): string {
  const report = analyzeCode(plan);
  const sections = [
    [formatHeading(plan)],
    describeSchedule(plan),
    formatRemarks([...createParallelismRemarks(plan), ...report.remarks]),
    [describeWork(plan, report), ...describeRegisters(plan, report)],
  ];
  return sections.map((lines) => lines.join("\n")).join("\n\n");
}
