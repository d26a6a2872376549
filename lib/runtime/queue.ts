// The queue of this thread's `async` calls, which run one at a time in submission order.

import type { TypedArray } from "../ir/dtype.js";
import { getTensorParameters } from "../ir/program.js";
import type { LaunchStatus } from "../native/types.js";
import type { PreparedCall } from "./call.js";
import type { DispatchEntry } from "./dispatch-entry.js";
import type { CallFrame, Dispatcher } from "./dispatch.js";
import { handleLaunchStatus } from "./launch-status.js";
import { stageArrays, unstageArray } from "./staging.js";
import { Task } from "./tasks.js";

/** A singly linked list. `head` is compiling or running; later calls may already have been aborted. */
export const queue: { head?: PendingCall; tail?: PendingCall } = {};

/** True while `drainQueue` runs the pending calls synchronously. */
let isDraining = false;

/** Each signal has one listener, since adding a listener takes time linear in their number. */
const callsBySignal = new WeakMap<AbortSignal, Set<PendingCall>>();

const getSignalSubscribers = (signal: AbortSignal): Set<PendingCall> =>
  callsBySignal.getOrInsertComputed(signal, () => {
    const calls = new Set<PendingCall>();
    signal.addEventListener("abort", () => calls.forEach((call) => call.abort()), { once: true });
    return calls;
  });

class PendingCall {
  next?: PendingCall;
  /** Present once the kernel has been launched. */
  private task?: Task<LaunchStatus | undefined>;
  /** `entry.call`, unless a launch has reported that the arguments overlap. */
  private call: PreparedCall;
  /** The arrays that the kernel runs on: those of `frame`, or staging copies of them. */
  private stagedArrays: TypedArray[] = [];
  private isSettled = false;

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly entry: DispatchEntry,
    private readonly frame: CallFrame,
    private readonly resolve: (result: unknown) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    this.call = entry.call;
    if (this.signal) getSignalSubscribers(this.signal).add(this);
  }

  private get signal(): AbortSignal | undefined {
    return this.dispatcher.definition.options.signal;
  }

  /** Cancels the running kernel, or rejects the call at once if it has not been launched. */
  abort(): void {
    if (this.task) this.task.cancel();
    else this.settlePromise(() => this.signal?.throwIfAborted());
  }

  /** Compiles and runs the call without blocking. It must be the head of the queue. Never rejects. */
  async compileAndRun(): Promise<void> {
    if (this.isSettled) return;
    try {
      while (!this.task) {
        // The code cache refers to the code weakly, and it cannot be collected before `launch` links it.
        const isLoaded = this.call.isLinked || (await this.call.code.loadAsync());
        if (this.isSettled || !isLoaded) return;
        this.launch();
      }
      await this.task.done;
      this.runToCompletion();
    } catch (error) {
      this.settlePromise(() => {
        throw error;
      });
    }
  }

  /** Blocks until the call has finished, whether or not it has been launched, and settles it. */
  runToCompletion(): void {
    this.settlePromise(() => {
      if (!this.task) return this.dispatcher.launch(this.entry, this.frame);
      const status = this.task.getResult();
      if (status?.outcome === "cancelled") this.signal?.throwIfAborted();
      if (status) handleLaunchStatus(this.call.plan, status);
      this.unstageOutputs();
      return this.dispatcher.getResult(this.frame);
    });
  }

  /** Sets `task`, or else replaces `call` with the one to retry, whose code may not be loaded yet. */
  private launch(): void {
    const { call, entry, frame } = this;
    const { boundArguments } = this.dispatcher.definition;
    const userLayouts = Array.from(call.plan.layouts, ([name, layout]) =>
      boundArguments.has(name) ? undefined : layout,
    );
    this.stagedArrays = stageArrays(frame.arrays, userLayouts);
    call.writeScalars(frame.args);
    let onTaskDone!: () => void;
    const result = call.link().start(call.selectArrays(this.stagedArrays), () => onTaskDone());
    call.releaseArrays();
    if ("outcome" in result) {
      const retryCall = entry.getRetryCall(call, result, this.stagedArrays);
      if (retryCall) this.call = retryCall;
      else handleLaunchStatus(call.plan, result);
      return;
    }
    this.task = new Task((onDone) => {
      onTaskDone = onDone;
      return result;
    });
  }

  private unstageOutputs(): void {
    const { plan } = this.call;
    for (const [index, tensor] of getTensorParameters(plan.program).entries()) {
      const staged = this.stagedArrays[index];
      const original = this.frame.arrays[index];
      if (tensor.mode !== "in" && staged !== original)
        unstageArray(staged, original, plan.getLayout(tensor));
    }
  }

  /** Settles the promise with the result or the exception of `computeResult`, unless it is settled. */
  private settlePromise(computeResult: () => unknown): void {
    if (this.isSettled) return;
    this.isSettled = true;
    if (this.signal) getSignalSubscribers(this.signal).delete(this);
    // Advancing first lets the next call start before the continuation of this one runs.
    if (queue.head === this) this.advanceQueue();
    try {
      this.resolve(computeResult());
    } catch (error) {
      this.reject(error);
    }
  }

  private advanceQueue(): void {
    while (queue.head?.isSettled) queue.head = queue.head.next;
    const { head } = queue;
    this.next = undefined;
    if (!head) queue.tail = undefined;
    else if (!isDraining) queueMicrotask(() => void head.compileAndRun());
  }
}

/** Blocks until all pending calls have finished. Any synchronous access to tensors must call this first. */
export function drainQueue(): void {
  if (isDraining) return;
  isDraining = true;
  while (queue.head) queue.head.runToCompletion();
  isDraining = false;
}

/** Validates the arguments at once, and queues the call. It takes ownership of `frame`. */
export function enqueueCall(dispatcher: Dispatcher, frame: CallFrame): Promise<unknown> {
  return new Promise((resolve, reject) => {
    dispatcher.definition.options.signal?.throwIfAborted();
    const entry = dispatcher.resolve(frame);
    entry.call.writeScalars(frame.args);
    const call = new PendingCall(dispatcher, entry, frame, resolve, reject);
    if (queue.tail) {
      queue.tail = queue.tail.next = call;
    } else {
      queue.head = queue.tail = call;
      void call.compileAndRun();
    }
  });
}
