// A hash of everything in a file that can affect one kernel's code.

import { hash } from "node:crypto";
import type { File, FunctionDeclaration } from "./ast.js";

/** The source locations, and the fields that only error messages use. */
const IGNORED_FIELDS = new Set(["start", "end", "caret", "commentAsDivisor", "isParenthesized"]);

/**
 * Hashes the syntax trees of `kernel` and of the functions and constants that it references,
 * transitively. Comments, whitespace and other declarations do not affect the hash. The traversal is
 * iterative, because the tree of a long sum is deeper than `MAX_NESTING`.
 */
export function hashKernel({ functions, constants }: File, kernel: FunctionDeclaration): string {
  const tokens: string[] = [];
  const worklist: unknown[] = [kernel];
  const visitedNames = new Set<string>();
  while (worklist.length > 0) {
    const node = worklist.pop();
    if (typeof node !== "object" || node === null) {
      tokens.push(`${typeof node} ${node}`);
      continue;
    }
    const fields = Object.entries(node).filter(([key]) => !IGNORED_FIELDS.has(key));
    tokens.push(`{${fields.map(([key]) => key)}}`);
    for (const [, value] of fields) worklist.push(value);
    const { text } = node as { text?: string };
    if (text === undefined || visitedNames.has(text)) continue;
    visitedNames.add(text);
    worklist.push(functions.get(text), constants.get(text));
  }
  return hash("sha256", JSON.stringify(tokens));
}
