// Invalid programs, each with its expected message and hint. A » marks the expected source location.

import { compile, CompileError } from "tilejit";
import { expect, test } from "vitest";

const SIGNATURE =
  "x: Tensor<f32, [R, C]>, w: Tensor<f32, [C, C]>, ids: Tensor<i32, [R]>, out y: Tensor<f32, [R, C]>, out s: Tensor<f32, [R]>, out h: Tensor<u8, [R]>, n: i32";
const createKernel = (body, declarations = "") =>
  `kernel k(${SIGNATURE}) {\n${body}\n}\n${declarations}`;
const createRowGrid = (body, declarations) =>
  createKernel(`tile_grid r in R by BR {\n${body}\n}`, declarations);
const createTileGrid = (body, declarations) =>
  createKernel(`tile_grid r in R by BR, c in C by BC {\n${body}\n}`, declarations);
const createScheduled = (directives, header = "k") =>
  createRowGrid("for c in C by BC = 4 { y[r, c] = 0 }", `schedule ${header} { ${directives} }`);

const INVALID_PROGRAMS = [
  // Syntax
  [
    "»kernal k() {}",
    "expected kernel, fn, const or schedule, but found `kernal`",
    "did you mean kernel?",
  ],
  ["»def k() {}", "but found `def`", "did you mean kernel or fn?"],
  ["kernel k() »{\n", "unclosed {", "add a }"],
  ["kernel k() { while »{ let a = 1 } {} }", "this while has no condition", "write the condition"],
  ["kernel k() { »/* oops }", "unterminated comment", "close it with */"],
  ["»", "the source contains no kernel", "write kernel name(...)"],
  ["kernel k() {}\nkernel »k() {}", "k is already declared, on line 1", "rename one"],
  ["kernel k(x: »Tenser<f32, [N]>) {}", "expected Tensor or Tile", "did you mean Tensor?"],
  ["kernel k(x: Tensor<f32, »N>) {}", "expected `[`", "Tensor<f32, [M, N]>"],
  [
    "kernel k(»ouy y: Tensor<f32, [N]>) {}",
    "expected out, inout, const or a parameter",
    "did you mean out?",
  ],
  [createKernel("s[0] = »1."), "a . in a number needs a digit after it", "write 1.0"],
  [
    createKernel("s[0] = »2f"),
    "the number 2 is directly followed by a name",
    "numbers take no suffix",
  ],
  [createKernel("s[0] = n »>>> 1"), "there is no >>>", "convert to an unsigned type"],
  [createKernel("»# a comment"), "unexpected #", "comments start with //"],
  [createKernel("print(»“x”, n)"), 'unexpected character "“" (U+201C)', 'did you mean "?'],
  [createKernel("s[0] = 1 »− n"), "(U+2212)", "did you mean -?"],
  [createKernel("for »(i in R) {}"), "expected a loop variable", "i in 0..N by BI"],
  [createKernel("if n »= 1 {}"), "expected `{`", "to compare, use =="],
  [createKernel("if n > 0 »and n < 2 {}"), "but found `and`", "did you mean &&?"],
  [createKernel("cosnt »a = 1"), "expected the end of the statement", "did you mean const?"],
  [createKernel("s[0] = sum(x[0, :], axis »= 0)"), "expected `:`", "axis: value"],
  [createKernel("s[0»..2] = 1"), "but found `..`", "a slice is written start:end"],

  // Idioms of other languages
  [
    createKernel("s[0] = x[0, 0]\n  »+ x[0, 1]"),
    "the value of + x[0, 1] is not used",
    "put the + at its end",
  ],
  [
    createKernel("s[0] = x[0, 0]\n  »* 2"),
    "a statement cannot start with *",
    "at the end of the line before",
  ],
  [createKernel("if 0 < n »< 9 {}"), "comparisons do not chain", "write 0 < n && n < ..."],
  [createKernel("s[0] = -n »** 2"), "-n ** ... needs parentheses", "-(n ** ...)"],
  [
    createRowGrid("y[r, :] = max(x[r, :], »0)"),
    "max takes 1 positional argument, not 2",
    "use maximum",
  ],
  [
    createKernel("const half = C »// 2"),
    "// starts a comment, so C is not divided by 2",
    "write floor_div(C, 2)",
  ],
  [createKernel("s[n »// 2] = 1\ns[0] = 1"), "// starts a comment, which hides", "floor_div(a, b)"],
  [
    createKernel("s[n »/ 2] = 1"),
    "expected an integer index, but n / 2 is f32",
    "use floor_div(a, b)",
  ],
  [
    createKernel("s[0] = x[0, 0] »^ 2"),
    "^ requires integer operands, not f32",
    "for a power, use **",
  ],
  [
    createKernel("s[0] = sum(x[0, :»-1])"),
    "a negative slice bound does not count from the end",
    "write C - 1",
  ],
  [
    createKernel("y[:, :] = »dot(x[:, :], w[:, :])"),
    "the function dot is not defined",
    "did you mean a @ b?",
  ],
  [createKernel("let a = 0 as »float32"), "float32 is not defined", "did you mean f32?"],
  [createKernel("for i in R { »break }"), "break is not supported", "use a while loop"],
  [createKernel("»return"), "a kernel cannot return", "out parameter"],

  // Names
  [createRowGrid("s[r] = »idz[r]"), "idz is not defined", "did you mean ids?"],
  [
    createRowGrid("y[r, :] = »gleu(x[r, :])"),
    "the function gleu is not defined",
    "did you mean gelu?",
  ],
  [
    createRowGrid("s[r] = sum(x[r, :], »axes: 1)"),
    "sum has no parameter axes",
    "did you mean axis?",
  ],
  [createRowGrid("s[r] = »maximum(ids[r])"), "maximum is missing its argument b", "maximum(a, b)"],
  [createRowGrid("s[r] = r.»begin"), "a range has no member begin", "start, end or length"],
  [
    createRowGrid("const sum = 1\ns[r] = »sum(x[r, :], axis: 1)"),
    "cannot call sum, which is a value in this scope",
    "shadows the built-in sum",
  ],
  [
    createKernel("const a = 1\nconst »a = 2"),
    "a is already declared in this scope",
    "declare it with let",
  ],
  [
    createKernel("const a = 1\n»a = 2"),
    "cannot assign to a",
    "only a name declared with let is mutable",
  ],
  [createKernel("s[0] = f(1)", "fn f(a) { return »f(a) }"), "fn f is recursive", "use a loop"],
  [
    createKernel("const a, b = »f(1)", "fn f(a) { return a }"),
    "the declaration has 2 names, but f(1) returns an integer",
    "one name for each value",
  ],
  [
    createKernel("s[0] = f(1)", "fn f(a) { for i in 3 { »return a } }"),
    "a fn cannot return from inside a loop",
    "return it after the loop",
  ],

  [
    createKernel("let a = 0\nwhile { »a += 1; a < 3 } {}"),
    "cannot assign to a: it is declared outside the condition",
    "into the loop's body",
  ],

  // Shapes
  [
    createTileGrid("for j in C by BJ { y[r, c] = x[r, j] »@ w[c, j] }"),
    "cannot multiply [BR, BJ] by [BC, BJ]: BJ and BC differ",
    "did you mean transpose(w[c, j])?",
  ],
  [
    createRowGrid("y[r, :] = x[r, :] »- max(x[r, :], axis: 1)"),
    "cannot broadcast [BR, C] with [BR]: C and BR differ",
    "keepdims: true",
  ],
  [
    createTileGrid("y[r, c] = »w[c, r]"),
    "cannot broadcast [BC, BR] to [BR, BC] in store to y[r, c]",
    "did you mean transpose(w[c, r])?",
  ],
  [
    createRowGrid("s[r] = »x[r]"),
    "x has shape [R, C], so it takes 2 subscripts, not 1",
    "use : for a whole dimension",
  ],
  [createRowGrid("y[r, :] = »x * 2"), "expected a tile or a scalar, but x is a tensor", "x[:, :]"],
  [
    createRowGrid("s[r] = sum(x[r, :], axis: »2)"),
    "axis 2 is out of range for shape [BR, C]",
    "the valid axes are -2 to 1",
  ],
  [
    createRowGrid("const t = x[r, :]\ns[r] = t[»0, 0]"),
    "axis 0 of t is tiled by BR, so its subscript must be :",
    "subscript the tensor instead",
  ],
  [
    createRowGrid("const t = »reshape(x[r, :], [C, BR])"),
    "a tiled axis cannot be split, merged or moved",
    "slice the axis instead",
  ],
  [
    createKernel("const t = »reshape(x[:, :], [R, R])"),
    "cannot reshape [R, C] to [R, R]",
    "the same product",
  ],
  [
    createKernel("const t = x[0, »0:n]"),
    "the length of 0:n is n, but it must depend only on sizes and constants",
    "loop over a range",
  ],
  [
    createKernel("let a: Tile<f32, [»BR]> = zeros()\nfor r in R by BR {}"),
    "BR is a dimension only inside the loop that declares it",
    "move this into the loop",
  ],
  [
    createRowGrid("for c in C by »BR {}"),
    "BR is already the block size of the enclosing loop over r",
    "another name",
  ],
  [
    createKernel("let a = »zeros()"),
    "cannot infer the shape and type of zeros()",
    "zeros([BM, BN], f32)",
  ],
  [
    createRowGrid("if ids[r] »> 0 {}"),
    "a condition must be a scalar, but ids[r] > 0 has shape [BR]",
    "where()",
  ],
  [
    createKernel("const t = »zeros([1, 1, 1, 1, 1, 1, 1, 1, 1])"),
    "the shape has 9 axes, and the limit is 8",
    "merge some",
  ],

  // Types
  [
    createRowGrid("h[r] = »x[r, 0]"),
    "cannot implicitly convert f32 to u8 in store to h[r]: the conversion truncates",
    "(x[r, 0]) as u8",
  ],
  [
    createRowGrid("h[r] = »ids[r]"),
    "cannot implicitly convert i32 to u8 in store to h[r]",
    "as u8",
  ],
  [
    createKernel("h[0] = »300"),
    "300 does not fit in u8, whose range is 0 to 255",
    "use a wider type",
  ],
  [createKernel("s[0] = n »+ (n as u32)"), "i32 and u32 have no common type", "as i32"],
  [
    createKernel("let a = 0\na += »x[0, 0]"),
    "cannot implicitly convert f32 to i64 in assignment to a",
    "as i64",
  ],
  [
    createKernel("let a = 0.0\na = »n"),
    "the conversion is from an integer to a float",
    "(n) as f32",
  ],
  [
    createKernel("let a = 0.0\na = x[0, 0] »as f64"),
    "cannot implicitly convert f64 to f32 in assignment to a: the conversion rounds",
    "as f32",
  ],
  [createKernel("if »n {}"), "a condition must be a bool, but n is i32", "n != 0"],
  [createKernel("s[0] = »bitcast(n, f64)"), "cannot bitcast i32 to f64", "use `as`"],
  [createKernel("s[0] = 2 »** 70"), "2 ** 70 does not fit in 64 bits", "write it as a float"],
  [
    createKernel('s[0] = load(s[n], pad: »"egde")'),
    'unknown padding mode "egde"',
    "did you mean edge?",
  ],
  [
    createKernel("s[0] = load(s[n], mask: n »> 0)"),
    "a masked load requires a padding value",
    "add pad: 0",
  ],
  [
    createKernel("require(»ids[0], min: 0)"),
    "require takes a value that is known at the call",
    "use assert",
  ],
  [createKernel("»require(R)"), "require is missing a type or a bound", "require(N, min: 1)"],
  [createKernel("require(R, »f32)"), "require takes an integer type, not f32", "use min: and max:"],
  ["kernel k(out a: »f32) {}", "an out parameter must be a Tensor", "Tensor<f32, []>"],

  // Grids
  [createRowGrid("»x[r, :] = 0"), "x is read-only", "`inout x`"],
  [createRowGrid("»tile_grid c in C {}"), "grids cannot be nested", "or use for"],
  [
    createKernel("tile_grid r in R, c in »r {}"),
    "a grid's bounds cannot use its own variable r",
    "into a for",
  ],
  [
    createKernel("let a = 0.0\ntile_grid r in R { »a += 1 }"),
    "cannot assign to a: it is declared outside the grid",
    "atomic_add",
  ],
  [
    createRowGrid("»temp t: Tensor<f32, [R]>"),
    "a temp must be declared at the top level",
    "move it before the loops",
  ],
  [
    createTileGrid("y[r, c] = x[r, c] / »sum(x[r, c], axis: 1, keepdims: true)"),
    "the result of sum along the grid's block size BC would depend on the schedule",
    "slice with : instead of c",
  ],
  [
    createTileGrid("atomic_max(s[r], »sum(x[r, c], axis: 1))"),
    "sum along the grid's block size BC",
    "pass the result to atomic_add",
  ],
  [
    createTileGrid("y[r, c] = »cumsum(x[r, c], axis: 1)"),
    "cumsum along the grid's block size BC",
    "fix the block size",
  ],
  [
    createTileGrid("»s[r] = 1"),
    "data race between program instances with different c: writes of s[r] may overlap",
    "or use atomic_add",
  ],
  [
    createRowGrid("s[r] = load(»s[r - 1], pad: 0)"),
    "read of s[r - 1] conflicts with write of s[r] on line 3",
    "second grid",
  ],
  [
    createRowGrid("s[2 * r] = 0\n»s[2 * r + 2] = 1"),
    "write of s[2 * r + 2] conflicts with write of s[2 * r] on line 3",
    "loop over r with for",
  ],
  [
    createRowGrid("»s[r % 7] = 0"),
    "data race between program instances with different r",
    "atomic_add",
  ],
  [
    createRowGrid("s[ids[r]] »+= 1"),
    "+= with the data-dependent index ids[r]",
    "use atomic_add(s[ids[r]], ...)",
  ],
  [
    createKernel("const t = ids[0] as i64\ns[arange(t, t + 2)] »+= 1"),
    "+= with the data-dependent index arange(t, t + 2)",
    "use atomic_add",
  ],
  [
    createRowGrid("let t = 0\nif false { t = ids[0] }\n»s[t] = 1"),
    "writes of s[t] may overlap",
    "atomic_add",
  ],
  [
    createRowGrid("atomic_add(s[r], 1)\ny[r, 0] = »s[r]"),
    "access to s[r] conflicts with atomic_add of s[r] on line 3",
    "second grid",
  ],

  // Schedules
  [createScheduled("tile »BM = 4"), "k has no block size named BM", "did you mean BR?"],
  [createScheduled("tile »BC = 8"), "BC is fixed to 4 in the kernel", "remove the = 4"],
  [createScheduled("tile BR = »0"), "tile cannot be 0", "a positive integer"],
  [createScheduled("»vectorise 8"), "there is no directive vectorise", "did you mean vectorize?"],
  [createScheduled("unroll »r by 2"), "k has no for loop named r", "expected c"],
  [createScheduled("order r, »r"), "order names r twice", "once"],
  [createScheduled("", "k for »avx"), "there is no target avx", "did you mean avx2?"],
  [createScheduled("", "»kk"), "there is no kernel kk to schedule", "did you mean k?"],
];

function getCompileError(source, options) {
  try {
    compile(source, options);
  } catch (error) {
    return error;
  }
  return expect.fail("expected a compile error");
}

test.each(INVALID_PROGRAMS.map(([marked, message, hint]) => ({ marked, message, hint })))(
  "$message",
  ({ marked, message, hint }) => {
    const linesBeforeMarker = marked.slice(0, marked.indexOf("»")).split("\n");
    const [line, column] = [linesBeforeMarker.length, linesBeforeMarker.at(-1).length + 1];
    const error = getCompileError(marked.replace("»", ""), { filename: "invalid.tile" });
    expect(error).toBeInstanceOf(CompileError);
    const [firstLine, ...frame] = error.message.split("\n");
    expect(firstLine).toContain(message);
    expect(frame.join("\n")).toContain(hint);
    expect([error.line, error.column]).toEqual([line, column]);
    expect(firstLine.startsWith(`invalid.tile:${line}:${column}: `)).toBe(true);
  },
);

test("a message shows the line, a caret and the fix, and lists the calls that led into a fn", () => {
  const source =
    "fn dot(a, b) {\n  return a @ b\n}\nkernel k(a: Tensor<f32, [M, K]>) {\n  const p = dot(a[:, :], a[:, :])\n}";
  expect(getCompileError(source, { filename: "k.tile" }).message).toBe(
    [
      "k.tile:2:12: cannot multiply [M, K] by [M, K]: K and M differ",
      "> 2 |   return a @ b",
      "    |            ^ did you mean transpose(b)?",
      "  in fn dot, used on line 5",
    ].join("\n"),
  );
});

test("an error that depends on a generic type is deferred to the call, and any other is not", () => {
  const halve = compile(
    "kernel k<T>(x: Tensor<T, [N]>, out y: Tensor<T, [N]>) { y[:] = x[:] / 2 }",
  );
  expect(halve(Float32Array.of(3)).get(0)).toBe(1.5);
  expect(() => halve(Int32Array.of(3))).toThrow(
    /cannot implicitly convert f32 to i32 in store to y/,
  );
  const shift = compile(
    "kernel k<T>(x: Tensor<T, [N]>, out y: Tensor<T, [N]>) { y[:] = x[:] >> 1 }",
  );
  expect(shift(Int32Array.of(6)).get(0)).toBe(3);
  expect(
    getCompileError("kernel k<T>(x: Tensor<T, [N]>) { const a = x[:] >> 1; const b = z }").message,
  ).toContain("z is not defined");
});

test("an error is not attributed to a generic type because of the names that it quotes", () => {
  // The shift fails only for a float T, whereas the call fails for every T.
  const source = `kernel k<T>(x: Tensor<T, [N]>) {
    const a = x[:] >> 1; const b = f16(1)
  }`;
  expect(getCompileError(source).message).toContain("the function f16 is not defined");
});

test.each([
  ["h[0] += 1", "h[0] = (h[0] + 1) as u8"],
  ["let a = 8; a /= n + 1", "a = (a / (n + 1)) as i64"],
])("the fix suggested for `%s` compiles", (update, fix) => {
  expect(getCompileError(createKernel(update)).message).toContain(`convert explicitly: ${fix}`);
  compile(createKernel(update.replace(/[^;]*$/, fix)));
});

test.each([
  ["a source over 1 MB", `kernel k() {}//${"x".repeat(2 ** 20)}`, "the limit is 1048576"],
  [
    "deep parentheses",
    createKernel(`s[0] = ${"(".repeat(5000)}1${")".repeat(5000)}`),
    "nests more than 200 deep",
  ],
  [
    "deep blocks",
    createKernel(`${"if true {".repeat(5000)}${"}".repeat(5000)}`),
    "nests more than 200 deep",
  ],
  [
    "a long chain of conversions",
    createKernel(`s[0] = n${" as f32".repeat(5000)}`),
    "nests more than 200 deep",
  ],
  [
    "a deep chain of functions",
    createKernel(
      "s[0] = f0(n)",
      Array.from({ length: 3000 }, (_, i) => `fn f${i}(a) { return f${i + 1}(a) }`).join("\n"),
    ),
    "nests more than 200 deep",
  ],
  [
    "functions that double",
    createKernel(
      "s[0] = f0(x[0, 0])",
      `${Array.from({ length: 40 }, (_, i) => `fn f${i}(a) { return f${i + 1}(a) + f${i + 1}(a) }`).join("\n")}\nfn f40(a) { return a }`,
    ),
    "more than 100000 operations",
  ],
  ["too much unrolling", createScheduled("unroll c by 1000000"), "the limit is 100000"],
])("%s is rejected", (_, source, message) => {
  expect(getCompileError(source)).toMatchObject({
    name: "CompileError",
    message: expect.stringContaining(message),
  });
});
