// Wraps native work that runs on a background thread.

import type { NativeTask } from "../native/types.js";

type Outcome<T> = { value: T } | { error: unknown };

const runningTasks = new Set<Task<unknown>>();

/** A thread that is still inside LLVM while static destructors run could crash the process. */
function cancelRunningTasks(): void {
  for (const task of runningTasks) task.cancelAndJoin();
}

/** A future whose result can be awaited, or else waited for synchronously. */
export class Task<T> {
  /** Resolves when `getResult` no longer blocks. It never rejects. */
  readonly done: Promise<void>;
  private readonly handle: NativeTask<T>;
  private outcome?: Outcome<T>;

  /** `start` begins the work, which must call `onDone` on a later turn of the event loop. */
  constructor(start: (onDone: () => void) => NativeTask<T>) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.done = promise;
    this.handle = start(() => {
      this.join();
      resolve();
    });
    if (runningTasks.size === 0) process.once("exit", cancelRunningTasks);
    runningTasks.add(this);
  }

  /** Requests cancellation, and returns without waiting for it. */
  cancel(): void {
    this.handle.stop();
  }

  cancelAndJoin(): void {
    this.cancel();
    this.join();
  }

  /** Blocks until the work has finished, and returns its result or throws its error. */
  getResult(): T {
    const outcome = this.join();
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  }

  private join(): Outcome<T> {
    if (this.outcome) return this.outcome;
    runningTasks.delete(this);
    if (runningTasks.size === 0) process.off("exit", cancelRunningTasks);
    try {
      return (this.outcome = { value: this.handle.wait() });
    } catch (error) {
      return (this.outcome = { error });
    }
  }
}
