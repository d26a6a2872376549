// Structural equality ignores local names and formatting, and nothing that affects behavior.

import { expect, test } from "vitest";
import { findProgramDifference } from "../../.build/lib/ir/equality.js";
import { checkSource } from "../support/round-trip.js";

const SOURCE = `kernel k(x: Tensor<f32, [N, N]>, out y: Tensor<f32, [N, N]>, scale: f32 = 2) {
  temp scratch: Tensor<f32, [N]>
  tile_grid i in N by BI {
    const a = load(x[i + 1, :], pad: "edge"); const b = x[i, :]
    let acc = a - b
    for j in 1..N by BJ = 4 { acc += 0.0 }
    assert(scale > 0, "positive")
    y[i, :] = cumsum(acc, axis: 1)
  }
}`;

const findDifferenceAfterEdit = (pattern, replacement) => {
  const editedSource = SOURCE.replaceAll(pattern, replacement);
  expect(editedSource).not.toBe(SOURCE);
  return findProgramDifference(checkSource(SOURCE), checkSource(editedSource));
};

test.each([
  ["a variable's name", "acc", "total"],
  ["a constant's name", /\bb\b/g, "other"],
  ["a loop variable's name", /\bi\b/g, "row"],
  ["a temp's name", "scratch", "buffer"],
  ["a fixed block size's name", "BJ = 4", "4"],
  ["formatting", "; ", "\n\n"],
  ["the spelling of an index", "i + 1", "2 + i - 1"],
  ["the IDs of values", "let acc", "const unused = 1 + 2; let acc"],
])("programs that differ in %s are equal", (_, pattern, replacement) =>
  expect(findDifferenceAfterEdit(pattern, replacement)).toBeUndefined(),
);

test.each([
  ["the kernel's name", "kernel k", "kernel other"],
  ["a parameter's name", "scale", "factor"],
  ["a parameter's mode", "out y", "inout y"],
  ["a default value", "= 2", "= 3"],
  ["a size's name", "N", "M"],
  ["a tunable block size's name", "BI", "BLOCK"],
  ["a fixed block size", "= 4", "= 8"],
  ["a temp's shape", "[N]>", "[N + 1]>"],
  ["the kind of a loop", "tile_grid", "for"],
  ["a loop bound", "1..N", "2..N"],
  ["an index", "i + 1", "i + 2"],
  ["a padding mode", "edge", "wrap"],
  ["an operation", "cumsum", "cumprod"],
  ["the order of operands", "a - b", "b - a"],
  ["the order of statements", /(const a.*); (const b.*)/g, "$2; $1"],
  ["the sign of a zero", "0.0", "-0.0"],
  ["a memory space", "let acc", "let acc: Tile<f32, [BI, N], shared>"],
  ["a message", "positive", "negative"],
  ["an unused definition", "let acc", "const unused = a * b; let acc"],
  ["a constraint", "temp", "require(N, min: 2); temp"],
])("programs that differ in %s are not equal", (_, pattern, replacement) =>
  expect(findDifferenceAfterEdit(pattern, replacement)).toMatch(/^- .*\n\+ /),
);
