// The printer's output is readable, and checking it produces an equal program. The setup file checks
// the round trip of every other kernel in the suite, including those of the cases and the manual.

import { globSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { checkWithPlaceholderTypes } from "../../.build/lib/frontend/check/kernel.js";
import { parseFile } from "../../.build/lib/frontend/syntax/parser.js";
import { printProgram } from "../../.build/lib/ir/printer/printer.js";
import { CompileError } from "../../.build/lib/support/errors.js";
import { Source } from "../../.build/lib/support/source.js";
import { checkSource, expectRoundTrip } from "../support/round-trip.js";

const createSource = (body) => `
  fn square(v) { return v * v }
  kernel k(
    x: Tensor<f32, [M, N]>, h: Tensor<f16, [M, N]>, bytes: Tensor<u8, [M, N]>, ids: Tensor<i32, [M]>,
    offsets: Tensor<i64, [M]>, batch: Tensor<f32, [1, M, N]>, out y: Tensor<f32, [M, N]>,
    out d: Tensor<f64, [M, N]>, out total: Tensor<f16, [N]>, s: i64, n: i32, u: u64, const K: i32,
    const flag: bool,
  ) { ${body} }`;

/** Returns the lines of the kernel's body, without their common indentation. */
function printBody(body) {
  const lines = printProgram(checkSource(createSource(body))).split("\n");
  return lines.slice(lines.indexOf(") {") + 1, -2).map((line) => line.slice(2));
}

describe("the printed source", () => {
  test("of a matmul is what a person would write", () => {
    const source = [
      "kernel matmul(a: Tensor<f16, [M, K]>, b: Tensor<f16, [K, N]>, out c: Tensor<f16, [M, N]>) {",
      "  tile_grid m in M by BM, n in N by BN {",
      "    let acc = zeros([BM, BN], f32)",
      "    for k in K by BK {",
      "      acc += a[m, k] @ b[k, n]",
      "    }",
      "    c[m, n] = acc",
      "  }",
      "}",
      "",
    ].join("\n");
    expect(printProgram(checkSource(source))).toBe(source);
  });

  test.each([
    "y[:, :] = x[:, :] - max(x[:, :], axis: 1, keepdims: true)",
    "y[:, :] = h[:, :] * h[:, :] + bytes[:, :]",
    "y[:, :] = where(x[:, :] > 0.1, -(x[:, :] ** 2.0), (-x[:, :]) ** 3.0) / N",
    "y[0, :] = x[:, 0] @ x[ids[:], :]",
    'y[:, :] = load(x[:, -1 : N - 1], pad: "edge")',
    "y[s, n] += 1.0",
    "y[where(flag, s + 1, N), 0] = 0.0",
    "atomic_add(y[ids[:], :], 1.0, mask: bytes[:, :] != 0)",
    'print("a \\"label\\"\\n", stack([x[0, :], x[1, :]], axis: 1), n + 1)',
  ])("keeps implicit operations implicit in %s", (statement) =>
    expect(printBody(statement)).toEqual([statement]),
  );

  test("keeps source names, and renames only those that would shadow another name", () =>
    expect(printBody("const v = x[0, :]; y[0, :] = square(v + 1); const max = max(v)")).toEqual([
      "const v = x[0, :]",
      "const v1 = v + 1.0",
      "y[0, :] = v1 * v1",
      "const max1 = max(v)",
    ]));

  test("does not move a load past a store", () =>
    expect(printBody("y[0, 0] = y[0, 1] + square(y[0, 2])")).toEqual([
      "const t1 = y[0, 1]",
      "const v = y[0, 2]",
      "y[0, 0] = t1 + v * v",
    ]));

  test("states a constraint only if no other statement implies it", () => {
    expect(printBody("y[0, 0] = M * N")).toEqual(["y[0, 0] = M * N"]);
    expect(printBody("y[0, 0] = (M as i64) * N")).toEqual(["y[0, 0] = (M as i64) * N"]);
    expect(printBody("const unused = M * N")).toEqual(["require(M * N, i64)"]);
  });
});

describe("printing and checking again produces an equal program", () => {
  test.each([
    // Integer arithmetic that stays symbolic
    "y[0, 0] = n * n + K - 3",
    "y[0, 0] = n + (N + M)",
    "y[0, 0] = (N as i32) + ((s as i32) as i64)",
    "y[0, 0] = floor_div(n + 1, K) + minimum(s, N) % 7",
    "y[0, 0] = N ** 4 + fma(N, M, 1) + (N << 3) + (s & 12) + ~s",
    "y[0, 0] = s * 6364136223846793005 * 6364136223846793005 + s",
    "y[0, 0] = (s + 9223372036854775807) * 9223372036854775807",
    "y[0, 0] = (flag ? N : 2) + where(flag, n, s) + where(flag, K * M, s)",
    "y[0, 0] = x[ids[0], offsets[0]] + x[offsets[1] + 0, u]",
    "for i in u, j in ids[0]..ids[1] by 8 { y[i, j] = j.start + j.length }",
    "y[0, 0:K] = x[0, 0 : 2 * K : 2]; print(x[0, 0:N:K], x[0, ::-1])",
    // Conversions and default types
    "d[:, :] = arange(N) / N + mean(bytes[:, :], axis: 0)",
    "y[:, :] = where(x[:, :] > 0, 1, 0) + ones([N]) + zeros()",
    "let a: f64 = 0.1; let b = -0.0; let c: u8 = 255; print(a, b, c, nan, -inf, 1e-7 as f16, true)",
    "y[0, :] = random(s, arange(N)) + bitcast(ids[0], f32)",
    // Shapes and subscripts
    "y[0, :] = (x[:, 0] @ batch[:, :, :])[0, :]",
    "print(reshape(x[:, :], [-1]), reshape(batch[:, :, :], [M, 1, N]), transpose(batch[:, :, :], [1, 0, 2]))",
    "print(argmax(x[:, :], axis: [1, 0]), argmin(x[0:2, 0]), any(x[:, :]), cumsum(bytes[:, :]))",
    "const row = x[0, :]; print(row[0:N], row[ids[:]], load(row[:], mask: row > 0, pad: row))",
    "tile_grid m in M by BM { y[ids[m], :] = square(x[m, :]) }",
    "for m in M by BM, j in N by BN { y[m, j] = x[m[:, None] + j[None, :], 0] + x[m, m][:, None] }",
    "for m in M by BM { print(x[0 * m, 0], x[m, None, ids[:]], batch[0, ids[:][:, None], 2 * arange(4)]) }",
    "for m in M by BM, j in N by BN { print(batch[0 * j, bytes[m, j], ::2], batch[bytes[:, 0:1], None, m, bytes[:, :]]) }",
    "for m in M by BM { print(full_like(arange(0, BM), x[0, 0], f32), x[0 : BM, 0]) }",
    // Control flow, variables and reductions across program instances
    "let i = 0; while i < M && square(x[i, 0]) > 0 { i += 1 }",
    "if s > 0 { y[0, 0] = 1 } else if n > 0 { y[0, 0] = s > 1 ? x[0, 0] : 2 } else { assert(x[:, :] > 0) }",
    "let a: Tile<f32, [M], shared> = zeros(); a += 1; const b: Tile<f32, [M], register> = a; print(b)",
    "temp t: Tensor<f32, [BK]>; if false { for k in N by BK { t[0] = 1 } }",
    "tile_grid m in M by BM { atomic_add(total[:], x[m, 0] @ x[m, :]) }",
    "tile_grid m in M by BM { atomic_add(d[0, :], ones([BM]) @ (x[m, 0] as f64)) }",
    "tile_grid m in M by BM { atomic_max(y[0:1, :], max(x[m, :], axis: 0, keepdims: true)) }",
  ])("for %s", (body) => expectRoundTrip(checkSource(createSource(body))));

  test.each([
    "kernel k(x: Tensor<u8, [W * H * C, (K + 1) * W, H, C]>, const K: i32) {}",
    "kernel k(zeros: Tensor<u8, [N]>, inf: f32 = 2) { let a: Tile<f32, [N]> = 0; print(a, 1 / 0) }",
  ])("for the signature of %s", (source) => expectRoundTrip(checkSource(source)));

  const root = new URL("../../", import.meta.url);
  const paths = globSync("{bench/kernels,examples,lib/kernels}/**/*.tile", { cwd: root });

  test.each(paths)("for each kernel of %s", (path) => {
    const text = readFileSync(new URL(path, root), "utf8");
    const file = parseFile(new Source(text, path));
    for (const kernel of file.kernels.values()) {
      const dtypes = kernel.generics.length > 0 ? ["f32", "f16", "f64", "i32", "u8"] : ["f32"];
      const programs = dtypes.flatMap((dtype) => {
        try {
          const types = kernel.generics.length > 0 ? { [kernel.generics[0].text]: dtype } : {};
          return [checkWithPlaceholderTypes(file, kernel, types).program];
        } catch (error) {
          // A generic kernel need not support every type.
          if (error instanceof CompileError) return [];
          throw error;
        }
      });
      expect(programs.length, kernel.name.text).toBeGreaterThan(0);
      for (const program of programs) expectRoundTrip(program);
    }
  });
});
