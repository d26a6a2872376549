// Validates the `schedule` option. The names in it are checked later, against a kernel.

import { suggestAlternatives } from "../support/errors.js";
import { checkEntries, throwInvalidValue } from "../support/validation.js";
import type { Directives, Schedule } from "./directives.js";

export const isPositiveInteger = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 1;

function checkPositiveInteger(name: string, value: unknown): number {
  if (isPositiveInteger(value)) return value;
  const ErrorClass = typeof value === "number" ? RangeError : TypeError;
  return throwInvalidValue(name, "a positive integer", value, ErrorClass);
}

const checkPositiveIntegers = (name: string, record: unknown): Record<string, number> =>
  Object.fromEntries(
    checkEntries(name, record).map(([key, value]) => [
      key,
      checkPositiveInteger(`${name}.${key}`, value),
    ]),
  );

const checkBoolean = (name: string, value: unknown): boolean =>
  typeof value === "boolean" ? value : throwInvalidValue(name, "true or false", value);

function checkDistinctNames(name: string, value: unknown): string[] {
  const isValid =
    Array.isArray(value) &&
    value.every((element) => typeof element === "string") &&
    new Set(value).size === value.length;
  return isValid ? [...value] : throwInvalidValue(name, "a list of distinct names", value);
}

const VALIDATORS: { [Key in keyof Schedule]-?: (name: string, value: unknown) => Schedule[Key] } = {
  tile: checkPositiveIntegers,
  vectorize: checkPositiveInteger,
  parallel: checkBoolean,
  order: checkDistinctNames,
  unroll: checkPositiveIntegers,
  fuse: checkBoolean,
  warps: checkPositiveInteger,
  stages: checkPositiveInteger,
};

/** Returns a deep copy of `option`. Throws a TypeError or a RangeError if it is not valid. */
export function checkScheduleOption(option: unknown): Directives {
  const entries = checkEntries("the schedule option", option)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      if (!Object.hasOwn(VALIDATORS, key)) {
        const hint = suggestAlternatives(key, Object.keys(VALIDATORS));
        throw new TypeError(`there is no schedule directive ${key}; ${hint}`);
      }
      return [key, VALIDATORS[key as keyof Schedule](`schedule.${key}`, value)];
    });
  return Object.fromEntries(entries) as Directives;
}
