// Runs the native compiler, and translates its errors.

import type { Program } from "../../ir/program.js";
import { native } from "../../native/addon.js";
import type {
  CompileReport,
  LowerOptions,
  NativeError,
  NativeModule,
  NativeTask,
} from "../../native/types.js";
import type { Specialization } from "../../schedule/specialization.js";
import { assertInvariant, CompileError, InternalError } from "../../support/errors.js";
import type { Backend } from "./backend.js";

/** The tests set this variable, since release builds of MLIR contain no assertions. */
const verifyEachPass = Boolean(process.env.TILEJIT_VERIFY);

/** Any failure but a `CompileError` is a bug, so the compiler's own message is only the cause. */
function wrapCompilerErrors<T>(program: Program, compile: () => T): T {
  try {
    return compile();
  } catch (cause) {
    if (cause instanceof CompileError) throw cause;
    if ((cause as NativeError).code === "ERR_TILEJIT_STACK_LIMIT")
      throw program.source.createError(
        program.span,
        `${program.name} is too large: its code would need more than ${native.maxFrameBytes / 1e6} MB of stack`,
        "replace repeated code with a loop, or split it into several grids",
      );
    throw new InternalError(`could not compile ${program.name}`, { cause });
  }
}

function withModule<T>(
  backend: Backend,
  program: Program,
  specialization: Specialization,
  consumeModule: (module: NativeModule) => T,
): T {
  return wrapCompilerErrors(program, () => {
    assertInvariant(backend.emit !== undefined, "the back end does not compile");
    return consumeModule(backend.emit(program, specialization));
  });
}

/** Returns the text of one of `backend.stages`, or for "object" the code that `backend.load` takes. */
export function compileToStage(
  backend: Backend,
  program: Program,
  specialization: Specialization,
  stage: string,
  options: LowerOptions = {},
): Buffer {
  return withModule(backend, program, specialization, (module) =>
    module.lower(stage, { ...options, verifyEachPass }),
  );
}

/** Like `compileToStage` for "object", but runs the passes on another thread. */
export function compileInBackground(
  backend: Backend,
  program: Program,
  specialization: Specialization,
  onDone: () => void,
): NativeTask<Buffer> {
  const task = withModule(backend, program, specialization, (module) =>
    module.lowerInBackground("object", { verifyEachPass }, onDone),
  );
  return { ...task, wait: () => wrapCompilerErrors(program, () => task.wait()) };
}

/** Compiles with remarks. `indexValues` has the call's sizes, followed by its tile sizes. */
export function analyzeCompilation(
  backend: Backend,
  program: Program,
  specialization: Specialization,
  indexValues: readonly number[],
): CompileReport {
  return withModule(backend, program, specialization, (module) =>
    module.analyze(indexValues, { verifyEachPass }),
  );
}
