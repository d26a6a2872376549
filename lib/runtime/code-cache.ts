// Finds the code of a specialization: in memory, then in the disk cache, and otherwise by compiling.

import { compileInBackground, compileToStage } from "../backends/common/compile.js";
import type { LowerOptions, NativeCode } from "../native/types.js";
import { computeSpecializationKey, type Specialization } from "../schedule/specialization.js";
import { readCacheEntry, writeCacheEntry } from "./disk-cache.js";
import type { LaunchPlan } from "./plan.js";
import { Task } from "./tasks.js";

/** Beyond this count the oldest code is unloaded, since the collector does not see its native memory. */
const MAX_LOADED_SPECIALIZATIONS = 512;

/** These three are indexed by `CodeHandle.key`. `loadedCode` is in order of insertion. */
const loadedCode = new Map<string, WeakRef<NativeCode>>();
const compileTasks = new Map<string, Task<Buffer>>();
const loadTasks = new Map<string, Task<NativeCode>>();

/** Runs the pipeline up to `stage`, bypassing the caches, and returns the output of that stage. */
export function lowerToStage(
  { program, definition }: LaunchPlan,
  specialization: Specialization,
  stage: string,
  options?: LowerOptions,
): Buffer {
  return compileToStage(definition.backend, program, specialization, stage, options);
}

function unloadCode(key: string): void {
  loadedCode.get(key)?.deref()?.dispose();
  loadedCode.delete(key);
}

/** Refers to the code of one specialization. Handles with equal keys share their code and their tasks. */
export class CodeHandle {
  private readonly key: string;

  constructor(
    private readonly plan: LaunchPlan,
    private readonly specialization: Specialization,
  ) {
    const { definition, signature } = plan;
    const { backend, name, digest, options } = definition;
    this.key = [
      digest,
      name,
      backend.name,
      backend.cacheKey,
      options.device,
      definition.getTypesKey(signature.types),
      computeSpecializationKey(specialization),
    ].join("\n");
  }

  /** Returns the code, and blocks while it is compiled and loaded. */
  load(): NativeCode {
    const { plan, specialization, key } = this;
    const { backend, options } = plan.definition;
    if (!backend.emit) return backend.load(plan.program, specialization, Buffer.alloc(0));
    const code = loadedCode.get(key)?.deref();
    if (code) return code;
    const task = loadTasks.get(key);
    loadTasks.delete(key);
    if (task) return this.register(task.getResult());
    const compiled = readCacheEntry(options, key) ?? this.compile();
    return this.register(backend.load(plan.program, specialization, compiled));
  }

  /** Like `load`, but compiles and loads without blocking the event loop. */
  async loadAsync(): Promise<NativeCode> {
    const { plan, specialization, key } = this;
    const { backend, options } = plan.definition;
    if (!backend.emit) return this.load();
    const isMissing = (): boolean => !loadedCode.get(key)?.deref() && !loadTasks.has(key);
    let compiled = isMissing() ? readCacheEntry(options, key) : undefined;
    if (isMissing() && !compiled) {
      await compileTasks.getOrInsertComputed(key, () => this.startCompileTask()).done;
      // Another handle may have loaded the result during the wait.
      if (isMissing()) compiled = this.compile();
    }
    if (compiled) {
      const { loadInBackground } = backend;
      if (!loadInBackground)
        return this.register(backend.load(plan.program, specialization, compiled));
      loadTasks.set(
        key,
        new Task((onDone) => loadInBackground(plan.program, specialization, compiled, onDone)),
      );
    }
    await loadTasks.get(key)?.done;
    return this.load();
  }

  /** A prepared call that is still linked to the code gets the outcome "disposed", and links again. */
  unload(): void {
    unloadCode(this.key);
  }

  private startCompileTask(): Task<Buffer> {
    const { plan, specialization } = this;
    const { backend } = plan.definition;
    return new Task((onDone) => compileInBackground(backend, plan.program, specialization, onDone));
  }

  /** Waits for the compile task if one has started, and otherwise compiles on this thread. */
  private compile(): Buffer {
    const { plan, specialization, key } = this;
    const task = compileTasks.get(key);
    compileTasks.delete(key);
    const compiled = task ? task.getResult() : lowerToStage(plan, specialization, "object");
    writeCacheEntry(plan.definition.options, key, compiled);
    return compiled;
  }

  /** Inserts `code` as the newest entry of `loadedCode`, and returns it. */
  private register(code: NativeCode): NativeCode {
    for (const oldestKey of loadedCode.keys()) {
      if (loadedCode.size < MAX_LOADED_SPECIALIZATIONS) break;
      unloadCode(oldestKey);
    }
    loadedCode.delete(this.key);
    loadedCode.set(this.key, new WeakRef(code));
    return code;
  }
}
