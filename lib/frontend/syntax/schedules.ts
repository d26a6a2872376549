// Parses `schedule` declarations.

import { suggestAlternatives } from "../../support/errors.js";
import type { Directive, ScheduleDeclaration } from "./ast.js";
import type { Cursor } from "./cursor.js";
import { parseExpression } from "./expressions.js";
import { parseBlock } from "./statements.js";

const DIRECTIVE_KEYWORDS = [
  "tile",
  "vectorize",
  "parallel",
  "serial",
  "order",
  "unroll",
  "fuse",
  "warps",
  "stages",
];

/** The syntax of the directives that associate a name with a value. */
const NAMED_VALUE_SYNTAX = {
  tile: { expectedName: "a block name", separator: "=", hint: "write tile BM = 64" },
  unroll: { expectedName: "a loop variable", separator: "by", hint: "write unroll k by 4" },
};

/** Parses what follows the keyword `schedule`. */
export function parseSchedule(cursor: Cursor): ScheduleDeclaration {
  const kernel = cursor.expectName("a kernel's name");
  const target = cursor.acceptToken("for") ? cursor.expectName("a target") : undefined;
  return { kernel, target, directives: parseBlock(cursor, parseDirectives).flat() };
}

/** Parses one line of a schedule. `tile` and `unroll` may list several directives. */
function parseDirectives(cursor: Cursor): Directive[] {
  const keyword = cursor.expectName("a directive");
  const kind = keyword.text;
  switch (kind) {
    case "tile":
    case "unroll":
      return cursor.parseList(() => {
        const { expectedName, separator, hint } = NAMED_VALUE_SYNTAX[kind];
        const name = cursor.expectName(expectedName);
        cursor.expectToken(separator, hint);
        return { kind, name, value: parseExpression(cursor), ...cursor.getSpanFrom(name) };
      });
    case "vectorize":
    case "warps":
    case "stages":
      return [{ kind, value: parseExpression(cursor), ...cursor.getSpanFrom(keyword) }];
    case "parallel":
    case "serial":
      cursor.expectToken("tile_grid", `write ${kind} tile_grid`);
      return [{ kind: "parallel", isEnabled: kind === "parallel", ...cursor.getSpanFrom(keyword) }];
    case "fuse": {
      if (!cursor.isAtToken("on", "off")) throw cursor.createUnexpectedTokenError("on or off");
      const isEnabled = cursor.consumeToken().text === "on";
      return [{ kind, isEnabled, ...cursor.getSpanFrom(keyword) }];
    }
    case "order": {
      const names = cursor.parseList(() => cursor.expectName("a grid variable"));
      return [{ kind, names, ...cursor.getSpanFrom(keyword) }];
    }
    default:
      throw cursor.source.createError(
        keyword,
        `there is no directive ${kind}`,
        suggestAlternatives(kind, DIRECTIVE_KEYWORDS),
      );
  }
}
