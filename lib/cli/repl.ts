// Node's REPL, extended to accept `kernel`, `fn` and `schedule` declarations and dot commands.

import { homedir } from "node:os";
import { join } from "node:path";
import repl, { type REPLEval, type REPLServer } from "node:repl";
import { runInThisContext } from "node:vm";
import { explainPlan } from "../api/explain.js";
import { type Argument, getDispatcher, type Kernel } from "../api/kernel.js";
import { targetNames } from "../backends/common/backend.js";
import * as api from "../index.js";
import * as kernels from "../kernels/index.js";
import { native } from "../native/addon.js";
import { lowerToStage } from "../runtime/code-cache.js";
import type { Sizes } from "../runtime/options.js";
import { createLaunchPlan, type LaunchPlan } from "../runtime/plan.js";
import { checkChoice } from "../support/validation.js";
import { createRandomArguments, parseSize } from "./arguments.js";
import { formatDiff, highlightForTerminal } from "./highlight.js";
import { formatMeasurement, tuneWithProgressBar } from "./measure.js";
import { isDeclaration, isIncomplete, ReplDeclarations } from "./repl-declarations.js";
import { formatError, formatResult } from "./repl-format.js";

/** The JavaScript source of an argument list, or the sizes of random arguments. */
type CallSpecification = string | Sizes;

/** The call that a dot command applies to. */
interface Invocation {
  kernel: Kernel;
  plan: LaunchPlan;
  getArguments(): Argument[];
}

/** Both capture the callee and the argument list. A statement may assign the result. */
const CALL_EXPRESSION = /^([\w.]+)\(([^]*)\)$/;
const CALL_STATEMENT = /^\s*(?:(?:(?:const|let|var)\s+)?\w+\s*=\s*)?([\w.]+)\(([^]*)\);?\s*$/;
const QUALIFIED_NAME = /^[a-z_][\w.]*$/i;

/** Returns the kernel that `name` evaluates to in the global scope, if any. */
function findKernel(name: string): Kernel | undefined {
  if (!QUALIFIED_NAME.test(name)) return undefined;
  try {
    const value: unknown = runInThisContext(name);
    return typeof value === "function" && "stages" in value ? (value as Kernel) : undefined;
  } catch {
    return undefined;
  }
}

function createInvocation(kernel: Kernel, call: CallSpecification): Invocation {
  const dispatcher = getDispatcher(kernel);
  if (typeof call === "string") {
    const args = runInThisContext(`[${call}]`) as Argument[];
    return { kernel, plan: dispatcher.getLaunchPlan(args), getArguments: () => args };
  }
  const plan = createLaunchPlan(dispatcher.definition, call);
  return { kernel, plan, getArguments: () => createRandomArguments(kernel, call) };
}

/** Prints the result or the error of `action`. If it is synchronous, so is the output. */
async function printOutcome(action: () => string | Promise<string>): Promise<void> {
  try {
    const result = action();
    const text = typeof result === "string" ? result : await result;
    if (text) console.log(text);
  } catch (error) {
    const isUserError = error instanceof Error && !(error instanceof api.InternalError);
    console.log(isUserError ? formatError(error) : error);
  }
}

class ReplSession {
  private readonly declarations = new ReplDeclarations();
  private readonly server: REPLServer;
  /** The kernel that was most recently declared, called or named in a command. */
  private currentKernelName?: string;
  private readonly lastCalls = new Map<string, CallSpecification>();

  constructor() {
    this.server = repl.start({
      prompt: "tile> ",
      useGlobal: true,
      breakEvalOnSigint: true,
      preview: false,
      ignoreUndefined: true,
      writer: (value) => formatResult(value, this.server.useColors),
    });
    Object.assign(this.server.context, api, { kernels });
    this.server.setupHistory(
      process.env.TILEJIT_REPL_HISTORY ?? join(homedir(), ".tilejit_history"),
      () => undefined,
    );
    Object.assign(this.server, { eval: this.wrapEvaluator(this.server.eval) });
    this.defineCommands();
  }

  /** Returns an evaluator that handles tile declarations, and passes other input to `evaluateScript`. */
  private wrapEvaluator(evaluateScript: REPLEval): REPLEval {
    return (input, context, file, done) => {
      if (!isDeclaration(input)) {
        native.setCancelOnInterrupt(true);
        return evaluateScript.call(this.server, input, context, file, (error, result) => {
          native.setCancelOnInterrupt(false);
          if (!error) this.recordStatement(input);
          done(error, result);
        });
      }
      if (isIncomplete(input))
        return done(new repl.Recoverable(new SyntaxError("incomplete declaration")), undefined);
      void printOutcome(() => this.addDeclarations(input));
      return done(null, undefined);
    };
  }

  /** Returns the signatures of the kernels that `input` defines or schedules. */
  private addDeclarations(input: string): string {
    const names = this.declarations.add(input);
    this.currentKernelName = names.at(-1) ?? this.currentKernelName;
    this.exposeKernels();
    return names.map((name) => String(this.declarations.kernels.get(name))).join("\n");
  }

  /** Makes each declared kernel a global variable. */
  private exposeKernels(): void {
    Object.assign(this.server.context, Object.fromEntries(this.declarations.kernels));
  }

  /** Records the constant or the kernel call, if any, in the JavaScript statement `input`. */
  private recordStatement(input: string): void {
    this.declarations.tryAddConstant(input);
    const [, callee, argumentList] = CALL_STATEMENT.exec(input) ?? [];
    if (callee && findKernel(callee)) this.recordCall(callee, argumentList);
  }

  private recordCall(kernelName: string, call: CallSpecification): void {
    this.currentKernelName = kernelName;
    this.lastCalls.set(kernelName, call);
  }

  /**
   * Parses the text after a command: either a call, or any of a kernel name, sizes such as N=512 and
   * other tokens, which are returned as `keywords`. The default is the current kernel's last call.
   */
  private parseInvocation(text: string): Invocation & { keywords: string[] } {
    const [, callee, argumentList] = CALL_EXPRESSION.exec(text) ?? [];
    const tokens = callee ? [callee] : text.split(/\s+/).filter(Boolean);
    const name = tokens.find(findKernel) ?? callee ?? this.currentKernelName;
    if (!name) throw new TypeError("no kernel is declared; type or paste one");
    const kernel = findKernel(name);
    if (!kernel) throw new TypeError(`${name} is not a kernel`);

    const sizes = tokens
      .filter((token) => token.includes("="))
      .map((token) => token.split("="))
      .map(([size, value]) => [size, parseSize(size, value)] as const);
    const call =
      argumentList ??
      (sizes.length > 0 ? Object.fromEntries(sizes) : this.lastCalls.get(name)) ??
      {};
    // An invalid call throws here, and is not recorded.
    const invocation = createInvocation(kernel, call);
    this.recordCall(name, call);
    const keywords = tokens.filter((token) => token !== name && !token.includes("="));
    return { ...invocation, keywords };
  }

  private formatStage(text: string): string {
    const { kernel, plan, keywords } = this.parseInvocation(text);
    const { stages } = kernel;
    const { useColors } = this.server;
    const lower = (stage: string): string =>
      lowerToStage(plan, plan.specialize(), stage).toString();
    const stageName = keywords.find((keyword) => keyword !== "diff") ?? "scheduled";
    const index = stages.indexOf(checkChoice("stage", stageName, stages));
    const code = lower(stages[index]);
    if (keywords.includes("diff"))
      return formatDiff(index > 0 ? lower(stages[index - 1]) : "", code, useColors);
    return useColors ? highlightForTerminal(code) : code;
  }

  private benchKernel(text: string): string {
    const { kernel, getArguments } = this.parseInvocation(text);
    return formatMeasurement(api.bench(kernel, getArguments()));
  }

  /** Returns the best schedule, and applies it if the kernel was declared in this session. */
  private async tuneKernel(text: string): Promise<string> {
    const { server, declarations } = this;
    const { kernel, getArguments } = this.parseInvocation(text);
    const args = getArguments();
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    server.once("SIGINT", abort);
    try {
      const schedule = await tuneWithProgressBar(kernel, args, { signal: controller.signal });
      if (declarations.kernels.get(kernel.name) === kernel) declarations.add(schedule);
      this.exposeKernels();
      return schedule;
    } finally {
      server.off("SIGINT", abort);
    }
  }

  private selectTarget(text: string): string {
    if (text) this.declarations.setTarget(checkChoice("target", text, targetNames));
    this.exposeKernels();
    return `The target is ${this.declarations.target}. This machine runs ${api.targets().join(", ")}.`;
  }

  private defineCommands(): void {
    const { server } = this;
    const define = (
      name: string,
      help: string,
      run: (text: string) => string | Promise<string>,
    ): void =>
      server.defineCommand(name, {
        help,
        action(text) {
          server.clearBufferedCommand();
          void printOutcome(() => run(text.trim())).then(() => server.displayPrompt());
        },
      });
    define("ir", "Print a stage (.ir linalg), or its diff (.ir diff linalg)", (text) =>
      this.formatStage(text),
    );
    define("explain", "Print the schedule, optimization remarks and resource use", (text) =>
      explainPlan(this.parseInvocation(text).plan),
    );
    define(
      "bench",
      "Time the last call, a call (.bench mm(a, b)) or sizes (.bench N=512)",
      (text) => this.benchKernel(text),
    );
    define("tune", "Search for a faster schedule and apply it; arguments as for .bench", (text) =>
      this.tuneKernel(text),
    );
    define("target", "List the targets, or select one (.target avx2)", (text) =>
      this.selectTarget(text),
    );
  }
}

export function startRepl(): void {
  console.log(
    "tilejit: type or paste a kernel, then call it on tensor.from([[1, 2], [3, 4]]). Try .help.",
  );
  new ReplSession();
}
