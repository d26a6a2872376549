// Turns the status of a launch into console output and exceptions.

import { createIndexError, evaluateSourceExtent } from "../analysis/bounds.js";
import { collectCheckSites } from "../analysis/check-sites.js";
import { bitcastScalar, type DType, isFloat, type Scalar } from "../ir/dtype.js";
import type { Program } from "../ir/program.js";
import { formatTensor } from "../memory/format.js";
import { computeOffset, countElements, createRowMajorLayout } from "../memory/layout.js";
import type { LaunchStatus } from "../native/types.js";
import { assertInvariant } from "../support/errors.js";
import type { LaunchPlan } from "./plan.js";

/** A print buffer stores every float as an f64, and every integer extended to 64 bits. */
function decodePrintedElement(word: bigint, dtype: DType): Scalar {
  if (isFloat(dtype)) return bitcastScalar(word, "i64", "f64");
  return dtype === "u64" ? BigInt.asUintN(64, word) : word;
}

/**
 * Writes the records of `printBuffer` to the console. A record is the check ID of a `print`, and then
 * the extents and the elements of each of its values.
 */
function flushPrintBuffer(program: Program, printBuffer: BigInt64Array): void {
  const sites = collectCheckSites(program);
  let cursor = 0;
  const readWords = (count: number): bigint[] =>
    Array.from(printBuffer.subarray(cursor, (cursor += count)));
  while (cursor < printBuffer.length) {
    const site = sites[Number(readWords(1)[0])];
    if (site.kind !== "print") return;
    const tiles = site.values.map(({ dtype, shape: { length: rank } }) => {
      const layout = createRowMajorLayout(readWords(rank).map(Number));
      return { dtype, layout, words: readWords(countElements(layout.shape)) };
    });
    // The last record is incomplete if the kernel was cancelled while it printed.
    if (cursor > printBuffer.length) return;
    const texts = tiles.map(({ dtype, layout, words }) =>
      formatTensor(layout.shape, dtype, (indices) =>
        decodePrintedElement(words[computeOffset(layout, indices)], dtype),
      ),
    );
    const isMultiline = texts.some((text) => text.includes("\n"));
    console.log([site.label, ...texts].join(isMultiline ? "\n" : " "));
  }
}

/** Returns the error for the failed check `checkId`. For an index check, `value` is the index. */
function createCheckError(plan: LaunchPlan, checkId: number, value: bigint): RangeError {
  const { program } = plan;
  const site = collectCheckSites(program)[checkId];
  assertInvariant(site.kind !== "print", "a print statement cannot fail");
  switch (site.kind) {
    case "index": {
      const extent = evaluateSourceExtent(site.access, site.dim, plan.getAtomValue);
      return createIndexError(program, site.access, site.dim, value, extent);
    }
    case "loop":
      return new RangeError(
        program.source.formatDiagnostic(
          site.loop.span,
          `the bounds of ${site.loop.variable} overflow i64, or the loop or its grid extends past 2 ** 61`,
          "clamp a large scalar before adding to it, as in i + minimum(limit, N)",
        ),
      );
    case "assert":
      return new RangeError(program.source.formatDiagnostic(site.span, site.message));
  }
}

/** Prints the output of the launch, and throws if it failed. The caller has ruled out a retry. */
export function handleLaunchStatus(plan: LaunchPlan, status: LaunchStatus): void {
  const { name } = plan.program;
  if (!("printBuffers" in status))
    throw new RangeError(
      `a buffer passed to ${name} has shrunk, or is shorter than its length property`,
    );
  for (const printBuffer of status.printBuffers) flushPrintBuffer(plan.program, printBuffer);
  switch (status.outcome) {
    case "success":
      return;
    case "cancelled":
      throw new DOMException(`${name} was cancelled`, "AbortError");
    case "outOfMemory":
      throw new RangeError(
        `failed to allocate ${status.value} bytes of scratch memory for ${name}; use smaller block sizes`,
      );
    case "checkFailed":
      throw createCheckError(plan, status.checkId, status.value);
  }
}
