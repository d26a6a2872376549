// Dispatches a call from its arguments to compiled code. There are three tiers:
//
//   1. The fast path (fast-path.ts) is a generated function that guards on the previous call's shapes.
//   2. The dispatch cache maps a dispatch key (memory/operands.ts) to a prepared call.
//   3. On a miss, the arguments are validated and a launch plan is made (dispatch-entry.ts).
//
// The first two tiers must not allocate, so their code uses indexed loops and reuses its buffers.

import type { TypedArray } from "../ir/dtype.js";
import { DispatchKey } from "../memory/operands.js";
import { formatCount, formatList } from "../support/errors.js";
import { collectSignatureScalars } from "./call-signature.js";
import type { PreparedCall } from "./call.js";
import type { KernelDefinition } from "./definition.js";
import { DispatchEntry, type ParameterInfo } from "./dispatch-entry.js";
import { type BoundParameter, type FastPath, generateFastPath } from "./fast-path.js";
import { handleLaunchStatus } from "./launch-status.js";
import type { LaunchPlan } from "./plan.js";

/** The cache is cleared when it has this many entries. The compiled code is cached separately. */
const MAX_DISPATCH_ENTRIES = 256;
/** An entry gets a fast path on this call, since generating one does not pay for a single call. */
const FAST_PATH_CALL_COUNT = 2;
const HASH_MULTIPLIER = 1_000_003;
/** Keeps a hash in V8's small-integer range, so that it is never boxed. */
const HASH_MASK = 0x3fffffff;

/** The arguments of one call. */
export class CallFrame {
  readonly key = new DispatchKey();
  /** Indexed by parameter, including the bound parameters. */
  readonly args: unknown[];
  /** The typed array or device memory of each tensor parameter. */
  readonly arrays: TypedArray[] = [];
  isInUse = false;

  constructor(parameterCount: number) {
    this.args = Array.from({ length: parameterCount });
  }

  /** Drops the references to the arguments, and makes the frame available for reuse. */
  release(): void {
    const { args } = this;
    const arrays: unknown[] = this.arrays;
    for (let index = 0; index < args.length; index++) args[index] = undefined;
    for (let index = 0; index < arrays.length; index++) arrays[index] = undefined;
    this.isInUse = false;
  }
}

function hashDispatchKey({ items, length }: DispatchKey): number {
  let hash = 0;
  for (let index = 0; index < length; index++) {
    const item = items[index];
    let itemHash = item === true ? 1 : 0;
    if (typeof item === "number") itemHash = item;
    else if (typeof item === "string") itemHash = item.length;
    hash = (Math.imul(hash, HASH_MULTIPLIER) + itemHash) & HASH_MASK;
  }
  return hash;
}

/** A separate function, since a closure in the caller would make V8 allocate a context on each call. */
const selectArguments = (args: readonly unknown[], indices: readonly number[]): unknown[] =>
  indices.map((index) => args[index]);

function describeParameters(definition: KernelDefinition): ParameterInfo[] {
  const { representativeProgram: program, declaration, genericNames, file } = definition;
  const signatureScalars = collectSignatureScalars(program);
  return program.parameters.map((parameter, index) => {
    const { name } = parameter;
    if (parameter.kind === "tensor")
      return { name, isTensor: true, isOptional: parameter.mode === "out", isInKey: false };
    // With other type arguments, a scalar of a generic type may be an integer that is used as an index.
    const { type } = declaration.parameters[index];
    const isGeneric = type !== undefined && genericNames.includes(file.source.quote(type));
    return {
      name,
      isTensor: false,
      isOptional: parameter.defaultValue !== undefined,
      isInKey: isGeneric || signatureScalars.has(name),
    };
  });
}

export class Dispatcher {
  readonly parameters: readonly ParameterInfo[];
  /** The parameter index of each argument of a call, which skips the bound parameters. */
  readonly parameterIndices: number[] = [];
  /** The fast path of the entry that the last synchronous call used, if that has one. */
  fastPath?: FastPath;
  private readonly boundParameters: BoundParameter[] = [];
  /** The parameter indices of the written tensors, which are the results of a call. */
  private readonly resultIndices: number[] = [];
  private readonly sharedFrame: CallFrame;
  private readonly entriesByHash = new Map<number, DispatchEntry[]>();
  private entryCount = 0;
  private lastEntry?: DispatchEntry;

  constructor(readonly definition: KernelDefinition) {
    this.parameters = describeParameters(definition);
    for (const [index, parameter] of definition.representativeProgram.parameters.entries()) {
      const bound = definition.boundArguments.get(parameter.name);
      if (bound) this.boundParameters.push({ parameterIndex: index, argument: bound.argument });
      else this.parameterIndices.push(index);
      if (parameter.kind === "tensor" && parameter.mode !== "in") this.resultIndices.push(index);
    }
    this.sharedFrame = new CallFrame(this.parameters.length);
  }

  /**
   * Returns a frame that has the bound arguments; the caller fills in the others, and releases it.
   * The shared frame is in use if a getter of an argument calls the same kernel.
   */
  acquireFrame(
    argumentCount: number,
    frame = this.sharedFrame.isInUse ? new CallFrame(this.parameters.length) : this.sharedFrame,
  ): CallFrame {
    const { boundParameters } = this;
    if (argumentCount > this.parameterIndices.length)
      throw this.createArityError(`but received ${argumentCount}`);
    for (let index = 0; index < boundParameters.length; index++)
      frame.args[boundParameters[index].parameterIndex] = boundParameters[index].argument;
    frame.isInUse = true;
    return frame;
  }

  /** Returns a new frame for `args`, which the caller may keep and need not release. */
  createFrame(args: readonly unknown[]): CallFrame {
    const frame = this.acquireFrame(args.length, new CallFrame(this.parameters.length));
    args.forEach((argument, index) => (frame.args[this.parameterIndices[index]] = argument));
    return frame;
  }

  /** Validates `args` as a call does, and returns the plan that the call would use. */
  getLaunchPlan(args: readonly unknown[]): LaunchPlan {
    return this.resolve(this.createFrame(args)).call.plan;
  }

  /** Returns the entry for the arguments of `frame`, fills `frame.arrays`, and allocates omitted outputs. */
  resolve(frame: CallFrame): DispatchEntry {
    const { key, args, arrays } = frame;
    const { parameters } = this;
    key.length = 0;
    for (let index = 0, tensorIndex = 0; index < parameters.length; index++) {
      const parameter = parameters[index];
      const argument = args[index];
      if (argument === undefined && !parameter.isOptional)
        throw this.createArityError(`but ${parameter.name} is missing`);
      if (!parameter.isTensor) {
        if (parameter.isInKey) key.add(argument);
      } else if (argument === undefined) {
        key.add(undefined);
        arrays[tensorIndex++] = undefined as never;
      } else {
        const data = key.addTensor(argument, parameter.name);
        let aliasedIndex = 0;
        while (aliasedIndex < tensorIndex && arrays[aliasedIndex] !== data) aliasedIndex++;
        key.add(aliasedIndex);
        arrays[tensorIndex++] = data;
      }
    }
    const { lastEntry } = this;
    const entry = lastEntry && key.equals(lastEntry.key) ? lastEntry : this.findOrCreateEntry(key);
    if (entry.omittedOutputs.length > 0) entry.allocateOutputs(args, arrays);
    return entry;
  }

  /** Runs the call of a resolved `frame` on this thread, and returns its result. */
  launch(entry: DispatchEntry, frame: CallFrame): unknown {
    for (let call: PreparedCall | undefined = entry.call; call;) {
      call.writeScalars(frame.args);
      const status = Reflect.apply(call.link().run, undefined, call.selectArrays(frame.arrays));
      call.releaseArrays();
      if (status === undefined) break;
      call = entry.getRetryCall(call, status, frame.arrays);
      if (!call) handleLaunchStatus(entry.call.plan, status);
    }
    return this.getResult(frame);
  }

  /** Resolves and runs a synchronous call, and updates `fastPath` for the next one. */
  dispatch(frame: CallFrame): unknown {
    const entry = this.resolve(frame);
    const result = this.launch(entry, frame);
    if (
      ++entry.synchronousCallCount === FAST_PATH_CALL_COUNT &&
      entry.omittedOutputs.length === 0
    ) {
      const { boundParameters, resultIndices } = this;
      entry.fastPath = generateFastPath(entry.call, entry.guards, boundParameters, resultIndices);
    }
    this.fastPath = entry.fastPath;
    return result;
  }

  /** Returns the written tensor, an array of them if there are several, or undefined if there is none. */
  getResult({ args }: CallFrame): unknown {
    const { resultIndices } = this;
    if (resultIndices.length === 1) return args[resultIndices[0]];
    return resultIndices.length === 0 ? undefined : selectArguments(args, resultIndices);
  }

  /** Unloads the code of every entry, and clears the cache. */
  dispose(): void {
    for (const entries of this.entriesByHash.values()) for (const entry of entries) entry.unload();
    this.clearEntries();
  }

  private findOrCreateEntry(key: DispatchKey): DispatchEntry {
    const hash = hashDispatchKey(key);
    for (const entry of this.entriesByHash.get(hash) ?? [])
      if (key.equals(entry.key)) return (this.lastEntry = entry);

    const items = key.items.slice(0, key.length);
    const entry = new DispatchEntry(items, this.definition, this.parameters);
    if (this.entryCount >= MAX_DISPATCH_ENTRIES) this.clearEntries();
    this.entriesByHash.getOrInsert(hash, []).push(entry);
    this.entryCount++;
    return (this.lastEntry = entry);
  }

  private clearEntries(): void {
    this.entriesByHash.clear();
    this.entryCount = 0;
    this.lastEntry = undefined;
    this.fastPath = undefined;
  }

  private createArityError(detail: string): TypeError {
    const names = this.parameterIndices.map((index) => this.parameters[index].name);
    return new TypeError(
      `${this.definition.name} takes ${formatCount(names.length, "argument")} (${formatList(names)}), ${detail}`,
    );
  }
}
