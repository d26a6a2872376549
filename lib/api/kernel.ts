// `compile`, and the callable kernel object that it returns.

import { inspect } from "node:util";
import type { NativeCode } from "../native/types.js";
import { CodeHandle, lowerToStage } from "../runtime/code-cache.js";
import { KernelDefinition } from "../runtime/definition.js";
import type { DeviceTensor } from "../runtime/device-tensor.js";
import { Dispatcher } from "../runtime/dispatch.js";
import { GUARD_FAILED } from "../runtime/fast-path.js";
import { checkOptions, type Options, type Sizes } from "../runtime/options.js";
import { createLaunchPlan, type LaunchPlan } from "../runtime/plan.js";
import { drainQueue, enqueueCall, queue } from "../runtime/queue.js";
import type { Schedule } from "../schedule/directives.js";
import { checkChoice, throwInvalidValue } from "../support/validation.js";
import { bindInputs } from "./bind.js";
import { explainPlan } from "./explain.js";
import type { TensorLike } from "./tensor.js";

export type Argument = TensorLike | DeviceTensor | number | bigint | boolean | undefined;

/** A compiled kernel. `Result` is the tensor that it writes, or an array if it writes several. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- the type depends on the kernel's source
export interface Kernel<Arguments extends unknown[] = Argument[], Result = any> {
  (...args: Arguments): Result;
  readonly name: string;
  readonly source: string;
  /** The stages that `ir` accepts, in pipeline order. */
  readonly stages: readonly string[];
  /** Calls the kernel, compiling and running it without blocking the event loop. */
  async(...args: Arguments): Promise<Result>;
  /** Compiles the kernel in the background for contiguous arguments of `sizes`. */
  prepare(sizes?: Sizes): Promise<void>;
  /** Returns the same kernel with `options` merged into its own. */
  with(options: Options): Kernel<Arguments, Result>;
  /** Returns a kernel without the parameters in `inputs`, which are copied and laid out for the target. */
  bind(inputs: Record<string, Argument>): Kernel<Argument[], Result>;
  /** Reports the schedule, the optimization remarks, the memory traffic and the register use. */
  explain(sizes?: Sizes): string;
  /** Returns the textual IR or assembly after `stage`. */
  ir(stage: string, sizes?: Sizes): string;
  /** Returns the complete schedule for `sizes`, in the form that the `schedule` option accepts. */
  schedule(sizes?: Sizes): Schedule;
  /** Frees the code without waiting for garbage collection. A later call loads or compiles it again. */
  dispose(): void;
  [Symbol.dispose](): void;
}

const dispatcherGetters = new WeakMap<object, () => Dispatcher>();

/** Returns the implementation of `kernel`. Throws a `TypeError` if it is any other value. */
export function getDispatcher(kernel: unknown): Dispatcher {
  const getter = dispatcherGetters.get(kernel as object);
  return getter ? getter() : throwInvalidValue("kernel", "a result of compile()", kernel);
}

/** Returns the bound arguments of `definition` in the form in which they can be bound again. */
function restoreBoundInputs({ boundArguments }: KernelDefinition): Record<string, unknown> {
  // Restoring a prepacked matrix launches a kernel, which must not overtake the pending calls.
  if (boundArguments.size > 0) drainQueue();
  return Object.fromEntries(
    boundArguments.entries().map(([name, { restore }]) => [name, restore()]),
  );
}

/** Creates a kernel from `definition`, which has no bound arguments, and binds `inputs` to it. */
function createKernel(definition: KernelDefinition, inputs?: Record<string, unknown>): Kernel {
  const { name, text, options } = definition;
  const bound =
    inputs && new KernelDefinition(text, options, bindInputs(definition, inputs), definition);
  return createLazyKernel(name, () => text, options, bound ?? definition);
}

function bindKernel(definition: KernelDefinition, inputs: unknown): Kernel {
  const { text, options, boundArguments } = definition;
  if (typeof inputs !== "object" || inputs === null)
    throwInvalidValue("the argument of bind", "an object of inputs by name", inputs);
  const duplicate = Object.keys(inputs).find((name) => boundArguments.has(name));
  if (duplicate) throw new TypeError(`${duplicate} is already bound`);
  const unbound =
    boundArguments.size > 0
      ? new KernelDefinition(text, options, undefined, definition)
      : definition;
  return createKernel(unbound, { ...restoreBoundInputs(definition), ...inputs });
}

/**
 * Creates the kernel object. Unless `definition` is passed, it neither calls `getSource` nor parses
 * anything until its first use, which keeps the import of the kernel library cheap.
 */
export function createLazyKernel<Arguments extends unknown[], Result>(
  name: string,
  getSource: () => string,
  options: Options,
  definition?: KernelDefinition,
): Kernel<Arguments, Result> {
  let cachedDispatcher = definition && new Dispatcher(definition);
  const ensureDispatcher = (): Dispatcher =>
    (cachedDispatcher ??= new Dispatcher(new KernelDefinition(getSource(), options)));
  const getDefinition = (): KernelDefinition => ensureDispatcher().definition;
  const createPlan = (sizes?: Sizes): LaunchPlan => createLaunchPlan(getDefinition(), sizes);
  /** The keys keep the code from `prepare` loaded until a call links it. */
  const preparedCode = new Map<NativeCode, CodeHandle>();

  // `args` is only indexed and never escapes, so that V8 need not allocate it.
  function dispatchCall(...args: unknown[]): unknown {
    const dispatcher = cachedDispatcher ?? ensureDispatcher();
    if (queue.head) drainQueue();
    const frame = dispatcher.acquireFrame(args.length);
    try {
      for (let index = 0; index < args.length; index++)
        frame.args[dispatcher.parameterIndices[index]] = args[index];
      return dispatcher.dispatch(frame);
    } finally {
      frame.release();
    }
  }

  /* eslint-disable prefer-rest-params -- V8 would allocate a rest array wherever it inlines this */
  function kernel(): unknown {
    const fastPath = queue.head ? undefined : cachedDispatcher?.fastPath;
    const result: unknown = fastPath ? Reflect.apply(fastPath, undefined, arguments) : GUARD_FAILED;
    return result === GUARD_FAILED ? Reflect.apply(dispatchCall, undefined, arguments) : result;
  }
  /* eslint-enable prefer-rest-params */

  const members = {
    get source(): string {
      return getSource();
    },
    get stages(): readonly string[] {
      return [...getDefinition().backend.stages];
    },
    async async(...args: unknown[]): Promise<unknown> {
      const dispatcher = ensureDispatcher();
      return enqueueCall(dispatcher, dispatcher.createFrame(args));
    },
    async prepare(sizes?: Sizes): Promise<void> {
      const plan = createPlan(sizes);
      const handle = new CodeHandle(plan, plan.specialize());
      if (plan.definition.backend.getMissingFeatures().length === 0)
        preparedCode.set(await handle.loadAsync(), handle);
    },
    with(overrides: Options): Kernel {
      const changed = new KernelDefinition(getSource(), checkOptions(overrides, options));
      const isBound = definition !== undefined && definition.boundArguments.size > 0;
      return createKernel(changed, isBound ? restoreBoundInputs(definition) : undefined);
    },
    bind: (inputs: unknown): Kernel => bindKernel(getDefinition(), inputs),
    explain: (sizes?: Sizes): string => explainPlan(createPlan(sizes)),
    ir(stage: string, sizes?: Sizes): string {
      const plan = createPlan(sizes);
      checkChoice("stage", stage, plan.definition.backend.stages);
      return lowerToStage(plan, plan.specialize(), stage).toString();
    },
    schedule: (sizes?: Sizes): Schedule => structuredClone(createPlan(sizes).decision.schedule),
    dispose(): void {
      cachedDispatcher?.dispose();
      for (const handle of preparedCode.values()) handle.unload();
      preparedCode.clear();
    },
    [Symbol.dispose]: (): void => members.dispose(),
    toString: (): string => getDefinition().formatSignature(),
    [inspect.custom]: (): string => members.toString(),
  };
  Object.defineProperties(kernel, {
    ...Object.getOwnPropertyDescriptors(members),
    name: { value: name },
  });
  dispatcherGetters.set(kernel, ensureDispatcher);
  return kernel as unknown as Kernel<Arguments, Result>;
}

/** Parses and checks `source` at once. Machine code is generated when a call first needs it. */
export function compile(source: string, options: Options = {}): Kernel {
  return createKernel(new KernelDefinition(source, checkOptions(options)));
}
