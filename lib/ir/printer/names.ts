// Chooses the names in the printed source. A name from the original source is kept, unless it would
// shadow another name or a built-in that the printed source uses, in which case it gets a suffix.

import { RESERVED_WORDS } from "../../support/grammar.js";
import {
  getNestedBodies,
  getStatementLoops,
  type Loop,
  type Program,
  type Statement,
  type Tensor,
  type TileSizeParameter,
  type Value,
  type Variable,
} from "../program.js";

export type Declaration = Value | Variable | Loop | Tensor | TileSizeParameter;

const IDENTIFIER_PATTERN = /^[\p{ID_Start}_]\p{ID_Continue}*$/u;

/** Returns the names of the parameters and sizes. Callers use them, so they cannot change. */
export const getSignatureNames = ({ parameters, sizes }: Program): string[] => [
  ...parameters.map(({ name }) => name),
  ...sizes,
];

/**
 * Returns a name for each local declaration of `program`, and for each of `namedValues`, the values
 * that are not inlined. No name is one of `reservedNames`.
 */
export function assignNames(
  program: Program,
  namedValues: ReadonlySet<Value>,
  reservedNames: Iterable<string>,
): Map<Declaration, string> {
  const names = new Map<Declaration, string>();
  const visibleNames = new Set([
    ...RESERVED_WORDS,
    ...reservedNames,
    ...getSignatureNames(program),
  ]);
  const lastSuffixes = new Map<string, number>();

  /** Declares the name `stem`, with a numeric suffix if it is visible or `isSuffixRequired` is true. */
  const declareName = (
    declaration: Declaration,
    stem: string,
    isSuffixRequired = false,
  ): string => {
    let name = stem;
    for (; isSuffixRequired || visibleNames.has(name); isSuffixRequired = false) {
      const suffix = (lastSuffixes.get(stem) ?? 0) + 1;
      lastSuffixes.set(stem, suffix);
      name = /\d$/.test(stem) ? `${stem}_${suffix}` : `${stem}${suffix}`;
    }
    visibleNames.add(name);
    names.set(declaration, name);
    return name;
  };

  const nameBody = (body: readonly Statement[], loops: readonly Loop[]): void => {
    const scope = loops.map((loop) => declareName(loop, loop.variable));
    for (const statement of body) {
      if (statement.kind === "define" && namedValues.has(statement.result)) {
        const { result } = statement;
        scope.push(declareName(result, result.name ?? "t", !result.name));
      } else if (statement.kind === "assign" && !names.has(statement.variable)) {
        scope.push(declareName(statement.variable, statement.variable.name || "result"));
      }
      for (const nestedBody of getNestedBodies(statement))
        nameBody(nestedBody, getStatementLoops(statement));
    }
    for (const name of scope) visibleNames.delete(name);
  };

  // Schedules refer to the tile sizes that have a name in the source, so those are declared first.
  const tileSizes = [...program.tileSizes.values()];
  for (const tileSize of tileSizes)
    if (IDENTIFIER_PATTERN.test(tileSize.name)) declareName(tileSize, tileSize.name);
  for (const tileSize of tileSizes)
    if (!names.has(tileSize)) declareName(tileSize, `B${tileSize.loops[0].variable.toUpperCase()}`);
  for (const temp of program.temps) declareName(temp, temp.name);
  nameBody(program.body, []);
  return names;
}
