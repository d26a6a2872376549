// The `check` command: finds every error in a source, whereas `compile` stops at the first.

import { checkWithPlaceholderTypes } from "../frontend/check/kernel.js";
import type { File } from "../frontend/syntax/ast.js";
import { parseFile } from "../frontend/syntax/parser.js";
import type { Program } from "../ir/program.js";
import { checkHasKernel } from "../runtime/definition.js";
import { resolveDirectives } from "../schedule/resolve-directives.js";
import { CompileError } from "../support/errors.js";
import { Source } from "../support/source.js";

/** Runs `check`, and appends the `CompileError` that it throws, if any, to `errors`. */
function collectError(errors: CompileError[], check: () => void): void {
  try {
    check();
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    errors.push(error);
  }
}

/** Resolves each schedule's header, and then each of its directives, in isolation. */
function checkSchedules(file: File, program: Program, errors: CompileError[]): void {
  for (const schedule of file.schedules) {
    for (const directives of [[], ...schedule.directives.map((directive) => [directive])]) {
      const isolated = { ...file, schedules: [{ ...schedule, directives }] };
      collectError(errors, () => resolveDirectives(isolated, program, "native", {}));
    }
  }
}

/** Returns the errors in source order. If there are syntax errors, it returns only those. */
export function findErrors(text: string, filename: string): CompileError[] {
  const errors: CompileError[] = [];
  collectError(errors, () => {
    const file = parseFile(new Source(text, filename), errors);
    if (errors.length > 0) return;
    checkHasKernel(file);
    for (const declaration of file.kernels.values()) {
      collectError(errors, () => {
        const previousCount = errors.length;
        const { program } = checkWithPlaceholderTypes(file, declaration, {}, errors);
        if (errors.length === previousCount) checkSchedules(file, program, errors);
      });
    }
  });
  // An error in a shared function or in a schedule's header is found once for each of its uses.
  const errorsByHeadline = new Map(errors.map((error) => [error.message.split("\n")[0], error]));
  return [...errorsByHeadline.values()].sort((a, b) => a.line - b.line || a.column - b.column);
}
