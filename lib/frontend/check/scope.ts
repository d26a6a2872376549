// Lexical scopes.

import type { Variable } from "../../ir/program.js";
import type { ExprResult } from "./results.js";

export type Binding =
  | ExprResult
  | Variable
  | { kind: "tileSize" }
  /** A grid's variable, within the bounds of that grid. */
  | { kind: "uninitialized" }
  /** A name whose declaration has an error. */
  | { kind: "poisoned" };

/** Aborts a statement that uses a poisoned name, without reporting a second error. */
export class CascadingError extends Error {}

/** A construct that may read the variables that are declared outside it, but not assign them. */
export type IsolatedConstruct = "grid" | "whileCondition";

export class Scope {
  /** The names that this scope itself declares. */
  readonly bindings = new Map<string, Binding>();

  /** `isolatedConstruct` is present if this is the outermost scope of such a construct. */
  constructor(
    private readonly parent?: Scope,
    private readonly isolatedConstruct?: IsolatedConstruct,
  ) {}

  lookUp(name: string): Binding | undefined {
    return this.bindings.get(name) ?? this.parent?.lookUp(name);
  }

  /** Returns the innermost isolated construct between this scope and the declaration of `name`. */
  findIsolatingConstruct(name: string): IsolatedConstruct | undefined {
    if (this.bindings.has(name)) return undefined;
    return this.isolatedConstruct ?? this.parent?.findIsolatingConstruct(name);
  }

  listVisibleNames(): string[] {
    return [...this.bindings.keys(), ...(this.parent?.listVisibleNames() ?? [])];
  }
}
