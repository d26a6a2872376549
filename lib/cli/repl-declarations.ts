// The tile declarations that have been entered in the REPL, and the kernels compiled from them.

import { compile, type Kernel } from "../api/kernel.js";
import type { TargetName } from "../backends/common/backend.js";
import { parseFile } from "../frontend/syntax/parser.js";
import { Source } from "../support/source.js";
import { findErrors } from "./check.js";

interface Declaration {
  keyword: "kernel" | "fn" | "const" | "schedule";
  /** For a schedule, the name of its kernel. */
  name: string;
  text: string;
}

const FILENAME = "prompt";
const LEADING_COMMENTS = String.raw`^(?:\s|//.*\n|/\*[^]*?\*/)*`;
/** `kernel in object` and `fn instanceof Function` are JavaScript. */
const DECLARATION_START = new RegExp(
  String.raw`${LEADING_COMMENTS}(kernel|fn|schedule)[ \t]+(?!in\b|instanceof\b)\p{ID_Start}`,
  "u",
);
const COMMENT_OR_STRING = /\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\.)*"/g;

/** Returns true if `input` starts with a tile declaration, rather than JavaScript. */
export const isDeclaration = (input: string): boolean => DECLARATION_START.test(input);

/** Returns true if the body of a declaration in `input` has not been opened, or not been closed. */
export function isIncomplete(input: string): boolean {
  const code = input.replace(COMMENT_OR_STRING, "");
  const [openCount, closeCount] = [/{/g, /}/g].map((brace) => code.match(brace)?.length ?? 0);
  return openCount === 0 || openCount > closeCount;
}

/** Parses `input`, and splits its text at the keyword of each declaration. */
function splitDeclarations(input: string): Declaration[] {
  const { source, kernels, functions, constants, schedules } = parseFile(
    new Source(input, FILENAME),
  );
  const headers = [
    ...kernels.values().map(({ name }) => ({ keyword: "kernel" as const, name })),
    ...functions.values().map(({ name }) => ({ keyword: "fn" as const, name })),
    ...constants.values().map(({ name }) => ({ keyword: "const" as const, name })),
    ...schedules.map(({ kernel }) => ({ keyword: "schedule" as const, name: kernel })),
  ].sort((a, b) => a.name.start - b.name.start);
  const starts = headers.map(({ keyword, name }) =>
    source.text.lastIndexOf(keyword, name.start - keyword.length),
  );
  return headers.map(({ keyword, name }, index) => ({
    keyword,
    name: name.text,
    text: source.text.slice(starts[index], starts[index + 1]).trim(),
  }));
}

/** A declaration replaces one of the same kind and name. A kernel also replaces its schedules. */
const isReplacedBy = (old: Declaration, { keyword, name }: Declaration): boolean =>
  name === old.name &&
  (keyword === old.keyword || (keyword === "kernel" && old.keyword === "schedule"));

const isKernelOrSchedule = ({ keyword }: Declaration): boolean =>
  keyword === "kernel" || keyword === "schedule";

/** A method that throws leaves the state unchanged. */
export class ReplDeclarations {
  kernels = new Map<string, Kernel>();
  target: TargetName = "native";
  private declarations: Declaration[] = [];

  /** Adds the declarations in `input`, and returns the names of the kernels that they define or schedule. */
  add(input: string): string[] {
    const added = splitDeclarations(input);
    this.recompile([...added, ...this.getRetainedDeclarations(added)], this.target);
    return [...new Set(added.filter(isKernelOrSchedule).map(({ name }) => name))];
  }

  /** Adds the JavaScript `input` if it is also a valid `const` declaration of the tile language. */
  tryAddConstant(input: string): void {
    const name = /^\s*const\s+(\w+)\s*=[^\n]*\s*$/.exec(input)?.[1];
    if (!name) return;
    // A constant is checked only where it is used.
    if (findErrors(`${input}\nkernel k() { const used = ${name} + 1 }`, FILENAME).length > 0)
      return;
    const added = splitDeclarations(input);
    this.declarations = [...this.getRetainedDeclarations(added), ...added];
  }

  setTarget(target: TargetName): void {
    this.recompile(this.declarations, target);
  }

  private getRetainedDeclarations(added: readonly Declaration[]): Declaration[] {
    return this.declarations.filter((old) => !added.some((other) => isReplacedBy(old, other)));
  }

  /** Compiles each kernel from its own declarations and all functions and constants. */
  private recompile(declarations: Declaration[], target: TargetName): void {
    const names = declarations
      .filter(({ keyword }) => keyword === "kernel")
      .map(({ name }) => name);
    const orphan = declarations.find(
      ({ keyword, name }) => keyword === "schedule" && !names.includes(name),
    );
    if (orphan) throw new TypeError(`cannot schedule ${orphan.name}: no such kernel is declared`);
    const kernels = names.map((name) => {
      const source = declarations
        .filter((declaration) => declaration.name === name || !isKernelOrSchedule(declaration))
        .map(({ text }) => text)
        .join("\n");
      return [name, compile(source, { target, filename: FILENAME })] as const;
    });
    this.kernels = new Map(kernels);
    this.declarations = declarations;
    this.target = target;
  }
}
