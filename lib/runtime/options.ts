// The options of `compile`, and their validation.

import { availableParallelism } from "node:os";
import { type TargetName, targetNames } from "../backends/common/backend.js";
import { type DType, dtypeNames } from "../ir/dtype.js";
import { native } from "../native/addon.js";
import { type Directives, mergeDirectives } from "../schedule/directives.js";
import { checkScheduleOption } from "../schedule/schedule-option.js";
import {
  checkChoice,
  checkEntries,
  checkInteger,
  checkRecord,
  checkString,
  throwInvalidValue,
} from "../support/validation.js";

export type Sizes = Readonly<Record<string, number>>;

export interface Options {
  /** The default is "native": this CPU, with all of its features. */
  target?: TargetName;
  /** The name of the kernel to compile, if the source contains several. */
  kernel?: string;
  /** Specializes the code for these sizes. A call with other values throws a `RangeError`. */
  sizes?: Sizes;
  /** Fixes generic types, which are otherwise inferred from the arguments. */
  types?: Readonly<Record<string, DType>>;
  /** Directives that override those in the source. */
  schedule?: Directives;
  /** The maximum thread count. The default is `TILEJIT_THREADS`, or else `availableParallelism()`. */
  threads?: number;
  /** The directory of the disk cache, or false to disable it. */
  cache?: string | boolean;
  /** The name of the source in error messages. */
  filename?: string;
  /** Cancels pending and running `async` calls. */
  signal?: AbortSignal;
  /** The 0-based index of the GPU. */
  device?: number;
}

export const checkDType = (value: unknown): DType => checkChoice("element type", value, dtypeNames);

/** Validates an object of integers. Only those named in `signedNames` may be negative. */
export const checkSizes = (value: unknown, signedNames: readonly string[] = []): Sizes =>
  checkRecord("sizes", value, (size, name) =>
    checkInteger(`sizes.${name}`, size, signedNames.includes(name) ? Number.MIN_SAFE_INTEGER : 0),
  );

const OPTION_VALIDATORS: { [Name in keyof Options]-?: (value: unknown) => Options[Name] } = {
  target: (value) => checkChoice("target", value, targetNames),
  kernel: (value) => checkString("kernel", value),
  sizes: checkSizes,
  types: (value) => checkRecord("types", value, checkDType),
  schedule: checkScheduleOption,
  threads: (value) => checkInteger("threads", value, 1),
  cache: (value) =>
    typeof value === "boolean" || (typeof value === "string" && value)
      ? value
      : throwInvalidValue("cache", "false or a directory", value),
  filename: (value) => checkString("filename", value),
  signal: (value) =>
    value instanceof AbortSignal ? value : throwInvalidValue("signal", "an AbortSignal", value),
  device: (value) => checkInteger("device", value, 0),
};

/**
 * Validates `overrides`, and returns a copy of `base` with them applied. Sizes, types and directives
 * are merged by name, and a property whose value is undefined is ignored.
 */
export function checkOptions(overrides: unknown, base: Options = {}): Options {
  const optionNames = Object.keys(OPTION_VALIDATORS) as (keyof Options)[];
  const entries = checkEntries("options", overrides).flatMap(([name, value]) => {
    const validate = OPTION_VALIDATORS[checkChoice("option", name, optionNames)];
    return value === undefined ? [] : [[name, validate(value)]];
  });
  const options = Object.fromEntries(entries) as Options;
  return {
    ...base,
    ...options,
    sizes: { ...base.sizes, ...options.sizes },
    types: { ...base.types, ...options.types },
    schedule: mergeDirectives(base.schedule ?? {}, options.schedule ?? {}),
  };
}

/** Cached, because `availableParallelism` reads the cgroup's CPU quota from the file system. */
let availableCpuCount: number | undefined;

function getDefaultThreadCount(): number {
  const setting = process.env.TILEJIT_THREADS;
  if (!setting) return (availableCpuCount ??= availableParallelism());
  return checkInteger(
    "TILEJIT_THREADS",
    /^\s*\d+\s*$/.test(setting) ? Number(setting) : setting,
    1,
  );
}

/** Returns the most threads that a call may use. The scheduler may choose fewer. */
export const getMaxThreads = ({ threads }: Options): number =>
  Math.min(threads ?? getDefaultThreadCount(), native.maxThreads);
