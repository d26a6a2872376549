// The error classes, and the formatting functions that their messages share.

import { distance } from "fastest-levenshtein";

/** An error in a kernel's source or schedule. */
export class CompileError extends Error {
  override readonly name = "CompileError";

  /** `line` and `column` are 1-based. */
  constructor(
    message: string,
    readonly line: number,
    readonly column: number,
  ) {
    super(message);
  }
}

/** This machine cannot run code for the kernel's target. */
export class TargetError extends Error {
  override readonly name = "TargetError";
}

/** A bug in the compiler, as opposed to an error in the user's input. */
export class InternalError extends Error {
  override readonly name = "InternalError";

  constructor(message: string, options?: ErrorOptions) {
    super(
      `${message}. This is a bug in tilejit; please report it with the kernel's source.`,
      options,
    );
  }
}

/** Throws an `InternalError` if `condition` is falsy. `message` states the invariant. */
export function assertInvariant(condition: unknown, message: string): asserts condition {
  if (!condition) throw new InternalError(`invariant violated: ${message}`);
}

/** Longer names get no spelling suggestion, which bounds the cost of the edit distances. */
const MAX_SUGGESTION_LENGTH = 100;
/** A suggestion may differ by one edit, plus one more for each run of this many characters. */
const CHARACTERS_PER_EDIT = 4;
/** A message quotes at most this many characters of a string value. */
const MAX_QUOTED_LENGTH = 40;

const sortCharacters = (text: string): string => [...text].sort().join("");

/** Returns the candidate that `name` most likely misspells, ignoring case, if any is close enough. */
function findClosestMatch(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > MAX_SUGGESTION_LENGTH) return undefined;
  const maxDistance = Math.min(name.length - 1, 1 + Math.floor(name.length / CHARACTERS_PER_EDIT));
  const lowerName = name.toLowerCase();
  const sortedName = sortCharacters(lowerName);
  let closest: string | undefined;
  let closestDistance = maxDistance + 1;
  for (const candidate of candidates) {
    const lowerCandidate = candidate.toLowerCase();
    // The Levenshtein distance counts a transposition as two edits; count it as one.
    const isAnagram = lowerCandidate !== lowerName && sortCharacters(lowerCandidate) === sortedName;
    const editCount = distance(lowerName, lowerCandidate) - Number(isAnagram);
    if (editCount < closestDistance && candidate !== name) {
      closest = candidate;
      closestDistance = editCount;
    }
  }
  return closest;
}

/** Returns the hint "did you mean x?", or undefined if no candidate is close to `name`. */
export function suggestClosestMatch(
  name: string,
  candidates: Iterable<string>,
): string | undefined {
  const match = findClosestMatch(name, candidates);
  return match === undefined ? undefined : `did you mean ${match}?`;
}

/** Returns a hint that names the candidate closest to `name`, or else lists all candidates. */
export function suggestAlternatives(name: string, candidates: readonly string[]): string {
  if (candidates.length === 0) return "there are none";
  return suggestClosestMatch(name, candidates) ?? `expected ${formatList(candidates, "or")}`;
}

/** Joins `items` as in "a, b and c". */
export function formatList(items: readonly string[], conjunction = "and"): string {
  if (items.length < 2) return items.join("");
  return `${items.slice(0, -1).join(", ")} ${conjunction} ${items.at(-1)}`;
}

/** Formats `count` with the matching form of a noun, as in "1 axis" and "2 axes". */
export function formatCount(
  count: number | bigint,
  singular: string,
  plural = `${singular}s`,
): string {
  return `${count} ${Number(count) === 1 ? singular : plural}`;
}

/** Describes a JavaScript value for a message, without invoking its getters or `toString`. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, MAX_QUOTED_LENGTH));
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return "an array";
  return ArrayBuffer.isView(value) ? "a typed array" : "an object";
}
