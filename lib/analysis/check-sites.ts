// Numbers the constructs that running code can report on. The index of a site in
// `collectCheckSites` is its check ID: code reports the ID, and the runtime maps it back to a site.

import {
  type Access,
  type Assert,
  type Loop,
  type Print,
  type Program,
  walkStatements,
} from "../ir/program.js";

/** A bounds check of one index, an overflow check of a loop's bounds, an `assert` or a `print`. */
export type CheckSite =
  { kind: "index"; access: Access; dim: number } | { kind: "loop"; loop: Loop } | Assert | Print;

/** Returns the sites of `program`. Those of one access are consecutive, in order of dimension. */
export function collectCheckSites({ accesses, loops, body }: Program): CheckSite[] {
  const sites: CheckSite[] = accesses.flatMap((access) =>
    access.indices.map((_, dim) => ({ kind: "index" as const, access, dim })),
  );
  walkStatements(body, (statement) => {
    if (statement.kind === "assert" || statement.kind === "print") sites.push(statement);
  });
  return sites.concat(loops.map((loop) => ({ kind: "loop", loop })));
}

/** Returns the access, loop or statement that `site` belongs to. */
export const getCheckSiteOwner = (site: CheckSite): Access | Loop | Assert | Print =>
  site.kind === "index" ? site.access : site.kind === "loop" ? site.loop : site;
