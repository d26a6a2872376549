// A kernel after `compile`: its parsed source and its options, before a call fixes types and sizes.

import type { PanelLayout } from "../backends/cpu/weight-packing.js";
import type { Backend } from "../backends/common/backend.js";
import { createBackend } from "../backends/registry.js";
import {
  checkKernel,
  checkWithPlaceholderTypes,
  type TypeArguments,
} from "../frontend/check/kernel.js";
import type { File, FunctionDeclaration } from "../frontend/syntax/ast.js";
import { hashKernel } from "../frontend/syntax/digest.js";
import { parseFile } from "../frontend/syntax/parser.js";
import type { Program } from "../ir/program.js";
import { type Directives, mergeDirectives } from "../schedule/directives.js";
import { resolveDirectives } from "../schedule/resolve-directives.js";
import { describeValue, formatList, suggestAlternatives } from "../support/errors.js";
import { Source, type Span } from "../support/source.js";
import { checkChoice } from "../support/validation.js";
import { getMaxThreads, type Options } from "./options.js";

/** An input that `kernel.bind` has fixed. */
export interface BoundArgument {
  /** The value that each call passes for the parameter, in the target's memory and layout. */
  argument: unknown;
  /** Returns the value in host memory and a plain layout, to bind it again with other options. */
  restore(): unknown;
  /** Present if `argument` is a prepacked matrix. */
  panels?: PanelLayout;
}

/** By parameter name. */
export type BoundArguments = ReadonlyMap<string, BoundArgument>;

/** Throws a `CompileError` if `file` declares no kernel. */
export function checkHasKernel({ kernels, source }: File): void {
  if (kernels.size > 0) return;
  throw source.createError(
    { start: 0, end: 0, caret: 0 },
    "the source contains no kernel",
    "write kernel name(...) { ... }",
  );
}

/** Returns the kernel `name`, which may be omitted if `file` declares only one. */
function selectKernel(file: File, name: string | undefined): FunctionDeclaration {
  checkHasKernel(file);
  const names = [...file.kernels.keys()];
  if (name === undefined && names.length > 1)
    throw new TypeError(
      `the source contains the kernels ${formatList(names)}; select one with the kernel option`,
    );
  return file.kernels.get(checkChoice("kernel", name ?? names[0], names)) as FunctionDeclaration;
}

function parseSource(text: unknown, filename = "<source>"): File {
  if (typeof text === "string") return parseFile(new Source(text, filename));
  const hint = ArrayBuffer.isView(text) ? '; read the file with "utf8"' : "";
  throw new TypeError(`the source must be a string, not ${describeValue(text)}${hint}`);
}

/** Returns the tile sizes that the prepacked matrices among `boundArguments` require. */
function getPanelTileSizes(boundArguments: BoundArguments): Record<string, number> {
  return Object.fromEntries(
    boundArguments
      .values()
      .flatMap(({ panels }) => (panels ? [[panels.tileSizeName, panels.width] as const] : [])),
  );
}

export class KernelDefinition {
  readonly file: File;
  readonly declaration: FunctionDeclaration;
  /** The kernel checked with `representativeTypes`. Use it for what does not depend on the types. */
  readonly representativeProgram: Program;
  /** The `types` option, completed with a placeholder for each generic type that it leaves open. */
  readonly representativeTypes: TypeArguments;
  readonly directives: Directives;
  readonly backend: Backend;
  readonly maxThreads: number;
  /** The checked programs, by `getTypesKey`. */
  private readonly programs: Map<string, Program>;
  private cachedDigest?: string;

  /** `base` must have the same `text` and `options`. Its parse tree and programs are reused. */
  constructor(
    readonly text: string,
    readonly options: Options,
    readonly boundArguments: BoundArguments = new Map(),
    base?: KernelDefinition,
  ) {
    const { target = "native", types = {}, sizes = {}, schedule = {} } = options;
    this.file = base?.file ?? parseSource(text, options.filename);
    this.declaration = selectKernel(this.file, options.kernel);
    this.checkNames("generic type", Object.keys(types), this.genericNames);
    const representative = base
      ? { program: base.representativeProgram, types: base.representativeTypes }
      : checkWithPlaceholderTypes(this.file, this.declaration, types);
    this.representativeProgram = representative.program;
    this.representativeTypes = representative.types;
    this.programs =
      base?.programs ?? new Map([[this.getTypesKey(representative.types), representative.program]]);
    this.checkNames("size", Object.keys(sizes), representative.program.sizes);
    this.directives = mergeDirectives(
      resolveDirectives(this.file, representative.program, target, schedule),
      { tile: getPanelTileSizes(boundArguments) },
    );
    this.backend = createBackend(target, options.device);
    this.maxThreads = getMaxThreads(options);
  }

  /** A hash of the kernel and the declarations that it uses, for the keys of the code caches. */
  get digest(): string {
    return (this.cachedDigest ??= hashKernel(this.file, this.declaration));
  }

  get name(): string {
    return this.declaration.name.text;
  }

  get genericNames(): string[] {
    return this.declaration.generics.map(({ text }) => text);
  }

  /** Throws a `TypeError` unless all `names` are among `validNames`, the kernel's `category`s. */
  checkNames(category: string, names: readonly string[], validNames: readonly string[]): void {
    const name = names.find((candidate) => !validNames.includes(candidate));
    if (name === undefined) return;
    throw new TypeError(
      `${this.name} has no ${category} ${name}; ${suggestAlternatives(name, validNames)}`,
    );
  }

  getTypesKey(types: TypeArguments): string {
    return this.genericNames.map((name) => types[name]).join();
  }

  /** Returns the kernel instantiated with `types`, and checks it on first use. */
  getProgram(types: TypeArguments): Program {
    return this.programs.getOrInsertComputed(this.getTypesKey(types), () =>
      checkKernel(this.file, this.declaration, types),
    );
  }

  /** Returns the kernel's header as it is written in the source, without the bound parameters. */
  formatSignature(): string {
    const { genericNames } = this;
    const getText = (span?: Span): string =>
      this.file.source.text.slice(span?.start, span?.end).replace(/\s+/g, " ");
    const parameters = this.declaration.parameters
      .filter(({ name }) => !this.boundArguments.has(name.text))
      .map(({ name, mode, type, defaultValue }) => {
        const prefix = mode ? `${mode} ` : "";
        const suffix = defaultValue ? ` = ${getText(defaultValue)}` : "";
        return `${prefix}${name.text}: ${getText(type)}${suffix}`;
      });
    const generics = genericNames.length > 0 ? `<${genericNames.join(", ")}>` : "";
    return `kernel ${this.name}${generics}(${parameters.join(", ")})`;
  }
}
