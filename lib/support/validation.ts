// Validation of JavaScript values that users pass to the API. Each function returns the validated
// value, or throws an error that refers to it as `name`.

import { describeValue, suggestAlternatives } from "./errors.js";

/** Throws "`name` must be `expected`, not `value`". */
export function throwInvalidValue(
  name: string,
  expected: string,
  value: unknown,
  ErrorClass: ErrorConstructor = TypeError,
): never {
  throw new ErrorClass(`${name} must be ${expected}, not ${describeValue(value)}`);
}

export function checkString(name: string, value: unknown): string {
  return typeof value === "string" ? value : throwInvalidValue(name, "a string", value);
}

/** Accepts a number or a BigInt that is a safe integer and at least `min`. */
export function checkInteger(name: string, value: unknown, min: number): number {
  const number = typeof value === "bigint" ? Number(value) : value;
  const isNumber = typeof number === "number";
  if (isNumber && Number.isSafeInteger(number) && number >= min) return number;
  return throwInvalidValue(name, `an integer >= ${min}`, value, isNumber ? RangeError : TypeError);
}

/** Accepts one of `choices`. `category` says what they are, such as "target". */
export function checkChoice<T extends string>(
  category: string,
  value: unknown,
  choices: readonly T[],
): T {
  if (choices.includes(value as T)) return value as T;
  const hint = suggestAlternatives(typeof value === "string" ? value : "", choices);
  throw new TypeError(`unknown ${category} ${describeValue(value)}; ${hint}`);
}

/** Returns the entries of `value`, which must be an object other than an array. */
export function checkEntries(name: string, value: unknown): [string, unknown][] {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throwInvalidValue(name, "an object", value);
  return Object.entries(value);
}

/** Returns a copy of the object `value`, with each property validated by `checkProperty`. */
export function checkRecord<T>(
  name: string,
  value: unknown,
  checkProperty: (property: unknown, key: string) => T,
): Record<string, T> {
  return Object.fromEntries(
    checkEntries(name, value).map(([key, property]) => [key, checkProperty(property, key)]),
  );
}

/** Throws unless `options` is an object whose keys are all among `names`. */
export function checkOptionNames(options: unknown, names: readonly string[]): void {
  for (const [name] of checkEntries("options", options)) checkChoice("option", name, names);
}
