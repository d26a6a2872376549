// Checks the `schedule` declarations of a file against a kernel, and merges those that apply.

import { MAX_OPERATIONS } from "../frontend/check/context.js";
import { evaluateInteger } from "../frontend/check/kernel.js";
import type { Directive, File, ScheduleDeclaration } from "../frontend/syntax/ast.js";
import { type Program, walkStatements } from "../ir/program.js";
import { suggestAlternatives } from "../support/errors.js";
import type { Span } from "../support/source.js";
import { type Directives, mergeDirectives, TARGET_KINDS } from "./directives.js";
import { isPositiveInteger } from "./schedule-option.js";
import { getUnrollFactor } from "./static-shapes.js";

type ErrorFactory = (message: string, hint: string) => Error;

/** What the names in each directive refer to. */
const NAME_CATEGORIES = { tile: "block size", order: "grid variable", unroll: "for loop" } as const;

/** Throws unless `program` has something called `name` that the directive `kind` can apply to. */
function checkDirectiveName(
  program: Program,
  kind: keyof typeof NAME_CATEGORIES,
  name: string,
  createError: ErrorFactory,
): void {
  // A directive stays valid for the types that make its loop unreachable.
  const loopVariables = [...program.loops, ...program.eliminatedLoops]
    .filter(({ isGrid }) => isGrid === (kind === "order"))
    .map(({ variable }) => variable);
  const validNames = [...new Set(kind === "tile" ? program.tileSizes.keys() : loopVariables)];
  if (!validNames.includes(name))
    throw createError(
      `${program.name} has no ${NAME_CATEGORIES[kind]} named ${name}`,
      suggestAlternatives(name, validNames),
    );
  const fixedSize = kind === "tile" && program.tileSizes.get(name)?.fixedSize;
  if (fixedSize)
    throw createError(
      `${name} is fixed to ${fixedSize} in the kernel, so a schedule cannot set it`,
      `remove the = ${fixedSize} from its loop`,
    );
}

function checkDirective(file: File, program: Program, directive: Directive): Directives {
  const createErrorFactory =
    (span: Span): ErrorFactory =>
    (message, hint) =>
      file.source.createError(span, message, hint);
  if ("isEnabled" in directive) return { [directive.kind]: directive.isEnabled };
  if (directive.kind === "order") {
    const order = directive.names.map(({ text }) => text);
    for (const [index, name] of directive.names.entries()) {
      const createError = createErrorFactory(name);
      checkDirectiveName(program, "order", name.text, createError);
      if (order.indexOf(name.text) < index)
        throw createError(`order names ${name.text} twice`, "list each variable once");
    }
    return { order };
  }
  const value = evaluateInteger(file, directive.value);
  if (!isPositiveInteger(value))
    throw file.source.createError(
      directive.value,
      `${directive.kind} cannot be ${value}`,
      "it must be a positive integer",
    );
  if (!("name" in directive)) return { [directive.kind]: value };
  const { kind, name } = directive;
  checkDirectiveName(program, kind, name.text, createErrorFactory(name));
  return { [kind]: { [name.text]: value } };
}

/** Throws unless the kernel and the target that `declaration` names exist. */
function checkDeclarationHeader(file: File, { kernel, target }: ScheduleDeclaration): void {
  if (!file.kernels.has(kernel.text))
    throw file.source.createError(
      kernel,
      `there is no kernel ${kernel.text} to schedule`,
      suggestAlternatives(kernel.text, [...file.kernels.keys()]),
    );
  const targetNames = ["cpu", "gpu", ...Object.keys(TARGET_KINDS)];
  if (target && !targetNames.includes(target.text))
    throw file.source.createError(
      target,
      `there is no target ${target.text}`,
      suggestAlternatives(target.text, targetNames),
    );
}

function checkOptionNames(program: Program, { tile, unroll, order }: Directives): void {
  const createError: ErrorFactory = (message, hint) =>
    program.source.createError(program.span, `${message}, which the schedule option names`, hint);
  for (const name of Object.keys(tile ?? {}))
    checkDirectiveName(program, "tile", name, createError);
  for (const name of Object.keys(unroll ?? {}))
    checkDirectiveName(program, "unroll", name, createError);
  for (const name of order ?? []) checkDirectiveName(program, "order", name, createError);
}

/** Throws if unrolling by `factors` gives `program` more than MAX_OPERATIONS operations. */
function checkUnrolledSize(program: Program, factors: Directives["unroll"] = {}): void {
  if (Object.keys(factors).length === 0) return;
  let operationCount = 0;
  walkStatements(program.body, (_, loops) => {
    operationCount += loops.reduce((copyCount, loop) => {
      const factor = loop.isGrid ? 1 : getUnrollFactor(factors, loop);
      // The remainder loop has one more copy of the body.
      return factor > 1 ? copyCount * (factor + 1) : copyCount;
    }, 1);
  });
  if (operationCount > MAX_OPERATIONS)
    throw program.source.createError(
      program.span,
      `${program.name} has ${operationCount} operations once it is unrolled, and the limit is ${MAX_OPERATIONS}`,
      "use a smaller unroll factor",
    );
}

/**
 * Returns the directives for `program` on `target`. In ascending order of precedence, they come from
 * the declarations for every target, for the kind of `target` and for `target`, and from `option`.
 */
export function resolveDirectives(
  file: File,
  program: Program,
  target: keyof typeof TARGET_KINDS,
  option: Directives,
): Directives {
  // The declarations for other targets are checked too, so that an error shows on every machine.
  const declarations = file.schedules.flatMap((declaration) => {
    checkDeclarationHeader(file, declaration);
    if (declaration.kernel.text !== program.name) return [];
    const layers = declaration.directives.map((directive) =>
      checkDirective(file, program, directive),
    );
    return [{ scope: declaration.target?.text, layers }];
  });
  checkOptionNames(program, option);
  const layers = [undefined, TARGET_KINDS[target], target].flatMap((scope) =>
    declarations.flatMap((declaration) => (declaration.scope === scope ? declaration.layers : [])),
  );
  const directives = mergeDirectives(...layers, option);
  checkUnrolledSize(program, directives.unroll);
  return directives;
}
