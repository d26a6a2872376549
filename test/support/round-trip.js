// Checks the properties that every checked program has: it passes the verifier, cloning it produces
// an equal program, and so does printing it and checking the result.

import { checkKernel } from "../../.build/lib/frontend/check/kernel.js";
import { parseFile } from "../../.build/lib/frontend/syntax/parser.js";
import { findProgramDifference } from "../../.build/lib/ir/equality.js";
import { printProgram } from "../../.build/lib/ir/printer/printer.js";
import { rewriteProgram } from "../../.build/lib/ir/rewriter.js";
import { verifyProgram } from "../../.build/lib/ir/verifier.js";
import { Source } from "../../.build/lib/support/source.js";

/** Returns the program of the only kernel in `text`, which has no generic types. */
export function checkSource(text) {
  const file = parseFile(new Source(text, "<source>"));
  const [kernel] = file.kernels.values();
  return checkKernel(file, kernel, {});
}

function expectEqualPrograms(actual, expected) {
  const difference = findProgramDifference(expected, actual);
  if (difference) throw new Error(`the programs differ:\n${difference}`);
}

const verifiedPrograms = new WeakSet();

/** True while a round trip checks its printed source, which produces another program. */
export let isCheckingPrintedSource = false;

/** Throws unless `program` has the properties. */
export function expectRoundTrip(program) {
  if (verifiedPrograms.has(program)) return;
  verifyProgram(program);
  expectEqualPrograms(rewriteProgram(program), program);
  const text = printProgram(program);
  try {
    isCheckingPrintedSource = true;
    expectEqualPrograms(checkSource(text), program);
  } catch (cause) {
    const sources = `original source:\n${program.source.text}\n\nprinted source:\n${text}`;
    throw new Error(`${cause.message}\n\n${sources}`, { cause });
  } finally {
    isCheckingPrintedSource = false;
  }
  verifiedPrograms.add(program);
}
