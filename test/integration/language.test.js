// The parts of the language that have no NumPy equivalent. Each test runs on every back end.

import { compile, tensor } from "tilejit";
import { afterEach, describe, expect, test, vi } from "vitest";
import { readExample } from "../support/tensors.js";

afterEach(() => vi.restoreAllMocks());

const createIota = (length) => Float32Array.from({ length }, (_, index) => index);

describe.each(["native", "cuda", "interpreter"])("on %s", (target) => {
  /** Runs `body` on x = 0, 1, 2, ... and returns y. */
  const runKernel = (body, { length = 6, type = "f32", declarations = "", options = {} } = {}) => [
    ...compile(
      `kernel k(x: Tensor<f32, [N]>, out y: Tensor<${type}, [N]>) {\n${body}\n}\n${declarations}`,
      { target, ...options },
    )(createIota(length)).data,
  ];
  const evaluateScalar = (expression, type = "f64") =>
    runKernel(`y[0] = ${expression}`, { type })[0];

  test.each([
    ["1 + 2 * 3 ** 2 % 5", 4],
    ["2 ** 3 ** 2", 512],
    ["2 ** -2", 0.25],
    ["1 << 2 + 1 | 1", 9],
    ["-7 % 3", 2],
    ["7 / 2", 3.5],
    ["2 * 7.9 as i32", 14],
    ["0xff + 0b11 + 0o17 + 1_000 + .5 + 1e1", 1283.5],
    ["N > 5 ? N < 6 ? 1 : 2 : 3", 2],
    ["2 * pi / N", (2 * Math.PI) / 6],
    ["x[1] * 0.1", Math.fround(0.1)],
    ["(x[1] as f64) * (N > 1 ? 0.1 : 0.2)", 0.1],
    ["(2147483647 as i32) + (x[1] as i32)", -2147483648],
    ["(N * 1000000000) as i32", 6e9 | 0],
    ["x[true ? 2 : 0 : 4][1]", 3],
  ])("%s is %s", (expression, value) => expect(evaluateScalar(expression)).toBe(value));

  test("a size that does not fit its type is a RangeError at the call", () => {
    expect(() => runKernel("y[0] = N", { length: 300, type: "u8" })).toThrow(
      /N is 300, which does not fit in u8/,
    );
  });

  test.each([
    ["require(N, min: 7)", 7, /N is 6, but it must be at least 7/],
    [
      "require(2 * N, min: 0, max: 11)",
      5,
      /2 \* N is 12, but it must be at least 0 and at most 11/,
    ],
    ["require(50 * N, u8)", 5, /50 \* N is 300, which does not fit in u8/],
  ])("%s is checked at the call", (statement, validLength, message) => {
    expect(() => runKernel(statement)).toThrow(message);
    expect(runKernel(`${statement}\ny[0] = 1`, { length: validLength })[0]).toBe(1);
  });

  test("the statements in a while condition run before each test", () => {
    const body =
      "let i = 0\nwhile { y[i] = i; const limit = N - 3; i < limit } { i += 1 }\ny[0] = i";
    expect(runKernel(body)).toEqual([3, 1, 2, 3, 0, 0]);
  });

  test("shifting zero by any count does not overflow, even if the zero is too long to be symbolic", () => {
    const halvings = Array.from({ length: 200 }, (_, i) => `const n${i + 1} = floor_div(n${i}, 2)`);
    const body = `const n0 = N\n${halvings.join("\n")}\ny[0] = 1 + (n200 << 2000)`;
    expect(runKernel(body)[0]).toBe(1);
  });

  test("a statement continues inside brackets, after an operator and before else", () => {
    expect(
      runKernel(
        "y[0] = 1 +\n 2; y[1] = maximum(\n1,\n 5,\n)\nif N < 0 { y[2] = 1 }\nelse if N == 6 { y[2] = 2 } /* a\nb */ y[3] = 4 // rows",
      ),
    ).toEqual([3, 5, 2, 4, 0, 0]);
  });

  test("a range has a start, an end and a length, and a block size evaluates to its full value", () => {
    const body = "for i in 1..N by B { y[i] = 1000 * i.start + 100 * i.end + 10 * i.length + B }";
    expect(runKernel(body, { options: { schedule: { tile: { B: 3 } } } })).toEqual([
      0, 1433, 1433, 1433, 4623, 4623,
    ]);
  });

  test("a reversed range is empty, and an access that never runs never throws", () => {
    expect(
      runKernel(
        "for i in 5..2 { y[i + 99] = 1 }\nif N > 9 { y[99] = 1 }\ny[0] = N > 9 && x[99] > 0 ? x[99] : 7\ny[N + 5 : N + 5] = 1",
      ),
    ).toEqual([7, 0, 0, 0, 0, 0]);
  });

  test("a load is a snapshot, and the right side is complete before a store", () => {
    expect(
      runKernel(
        "y[:] = x[:]\nconst old = y[:]\ny[:] = y[::-1]\ny[1:] = y[:N - 1]\ny[0] = old[5] * 10",
        {
          length: 40,
        },
      ).slice(0, 4),
    ).toEqual([50, 39, 38, 37]);
  });

  test("functions take tensors, ranges, defaults and names, and return early or several values", () => {
    const declarations = `const SHIFT = 2 * ONE
      const ONE = 1
      fn pair(t: Tensor<f32, [M]>, i, scale = 2) { return t[i] * scale, M }
      fn limit(v: f32, max_value: f32) -> f32 { if v > max_value { return max_value }; return v }`;
    expect(
      runKernel(
        "tile_grid i in N by B { const a, m = pair(x, i, scale: 3); y[i] = a + m + SHIFT }\ny[5] = limit(y[5], 9) + limit(y[0], 9)",
        { declarations },
      ),
    ).toEqual([8, 11, 14, 17, 20, 17]);
  });

  test("a local name shadows a built-in from after its declaration", () => {
    expect(
      runKernel(
        "const sum = sum(x[:])\nconst kernel = 1; const by = 2; const out = 3\ny[:] = sum + kernel + by + out",
      )[0],
    ).toBe(21);
  });

  test("an out tensor is zero-initialized if it is read, and otherwise keeps unwritten elements", () => {
    const runOnSevens = (body) => [
      ...compile(`kernel k(out y: Tensor<f32, [N]>) { ${body} }`, { target })(
        new Float32Array(3).fill(7),
      ),
    ];
    expect(runOnSevens("y[0] += 1")).toEqual([1, 0, 0]);
    expect(runOnSevens("atomic_add(y[1], 2)")).toEqual([0, 2, 0]);
    expect(runOnSevens("y[0] = 1")).toEqual([1, 7, 7]);
  });

  test("grids may be nested in a loop, and each finishes before the next starts", () => {
    const body =
      "temp t: Tensor<f32, [N]>\nlet round = 0\nwhile round < 3 {\n tile_grid i in N by B { t[i] += x[i] + round }\n tile_grid i in N by B { y[i] = t[N - 1 - i] }\n round += 1\n}";
    expect(runKernel(body)).toEqual([18, 15, 12, 9, 6, 3]);
  });

  test.each([
    ["disjoint slices", "tile_grid h in 3 { y[h * 2 : h * 2 + 2] = h }", [0, 0, 1, 1, 2, 2]],
    [
      "interleaved strides",
      "tile_grid j in 3 by B { y[2 * j] = 1; y[2 * j + 1] = y[2 * j] + j }",
      [1, 1, 1, 2, 1, 3],
    ],
    [
      "a constant offset",
      "const H = floor_div(N, 2)\ntile_grid d in H by B { y[d] = 1; y[d + H] = 2 }",
      [1, 1, 1, 2, 2, 2],
    ],
    ["flattened axes", "tile_grid i in 2, j in 3 by B { y[i * 3 + j] = i }", [0, 0, 0, 1, 1, 1]],
    ["an inner loop", "tile_grid i in 2 { for j in 3 { y[3 * i + j] = j } }", [0, 1, 2, 0, 1, 2]],
    [
      "the program ID",
      "tile_grid i in N by B = 4 { y[floor_div(i.start, B)] = sum(x[i]) }",
      [6, 9, 0, 0, 0, 0],
    ],
    ["disjoint ranges", "y[3:] = 5\ntile_grid i in 3 by B { y[i] = y[5 - i] }", [5, 5, 5, 5, 5, 5]],
  ])("program instances are proved independent by %s", (_, body, values) =>
    expect(runKernel(body)).toEqual(values),
  );

  test("a temp may have one element for each program instance", () => {
    const body =
      "temp part: Tensor<f32, [ceil_div(N, B)]>\ntile_grid i in N by B { part[floor_div(i.start, B)] = i.length }\ny[0] = sum(part[:])";
    expect(runKernel(body, { length: 100, options: { schedule: { tile: { B: 7 } } } })[0]).toBe(
      100,
    );
    expect(runKernel(body, { length: 40_000 })[0]).toBe(40_000);
  });

  test("a const parameter may appear in shapes, and a scalar default is used if omitted", () => {
    const source =
      "kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N - 2 * R]>, const R: i32 = 1, gain: f32 = 2) { tile_grid i in N - 2 * R { y[i] = sum(x[i : i + 2 * R + 1]) * gain } }";
    const windowed = compile(source, { target });
    expect([...windowed(createIota(5)).data]).toEqual([6, 12, 18]);
    expect([...windowed(createIota(5), undefined, 2, 1).data]).toEqual([10]);
    expect(() => windowed(createIota(5), undefined, 3)).toThrow(
      /is -1, and a dimension cannot be negative/,
    );
  });

  test.each([
    [
      "tile_grid i in N by B { y[i] = 1; y[i] = x[i + 1] }",
      /3:\d+: index 6 is outside x, whose length is 6/,
    ],
    ["for i in N { y[i] = 1; for j in 0..i + 1 { y[i] = x[i - j - 1] } }", /index -1 is outside x/],
    ["y[0] = 1; y[1] = x[-1]", /index -1 is outside x[^]*does not count from the end/],
  ])("an unconditional affine access throws before anything is written: %s", (body, message) => {
    const y = new Float32Array(6);
    const kernel = compile(
      `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) {\n\n${body} }`,
      { target },
    );
    expect(() => kernel(createIota(6), y)).toThrow(
      expect.objectContaining({ name: "RangeError", message: expect.stringMatching(message) }),
    );
    expect([...y]).toEqual([0, 0, 0, 0, 0, 0]);
  });

  test.each([
    ["y[:] = x[(x[:] * 2) as i32]", /index 6 is outside x/],
    ["if x[1] > 0 { y[:] = x[1 : N + 1] }", /index 6 is outside x/],
    [
      "const k = (x[1] as i64) << 62\ny[:] = x[k * arange(N)]",
      /index 4611686018427387904 is outside x/,
    ],
    ["store(y[arange(N) - 1], 1, mask: x[:] < 1)", /index -1 is outside y/],
    ["const t = x[:]\ny[0] = t[x[5] as i32 + 1]", /index 6 is outside t/],
    ["y[0] = argmax(x[0:N - 6])", /argmax over an empty axis/],
    ['assert(x[:] < 5, "too large")', /2:1: too large/],
  ])("a check in the kernel throws a RangeError: %s", (body, message) => {
    expect(() => runKernel(body)).toThrow(
      expect.objectContaining({ name: "RangeError", message: expect.stringMatching(message) }),
    );
  });

  test("print shows tiles as NumPy does", () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    runKernel(
      'print("size", N)\nprint("half", x[:] / 2)\nprint("grid", reshape(x[0:6], [2, -1]) > 1)',
    );
    expect(log.mock.calls.flat()).toEqual([
      "size 6",
      "half [0.  0.5 1.  1.5 2.  2.5]",
      "grid\n[[False False  True]\n [ True  True  True]]",
    ]);
  });

  test("any byte but zero is a true bool", () => {
    const kernel = compile(
      "kernel k(a: Tensor<bool, [N]>, out b: Tensor<bool, [N]>, out n: Tensor<i64, []>) { b[:] = a[:]; n[] = sum(a[:]) }",
      { target },
    );
    const [b, n] = kernel(Uint8Array.of(0, 2, 255, 1));
    expect([[...b.data], n.get()]).toEqual([[0, 1, 1, 1], 3n]);
  });

  test.each([
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["CR", (text) => text.replaceAll("\n", "\r")],
    ["a byte-order mark", (text) => `\uFEFF${text}`],
    [
      "tabs and non-breaking spaces",
      (text) => text.replaceAll("  ", "\t").replaceAll(" = ", "\u00A0=\u00A0"),
    ],
    ["non-ASCII characters", (text) => `// déjà vu 💡\n${text.replaceAll("row", "línea")}`],
    ["no trailing newline", (text) => text.trimEnd()],
  ])("a file with %s gives the same result", (_, transform) => {
    const x = tensor.from([[1, 2, 3]]);
    expect(compile(transform(readExample("softmax")), { target })(x).data).toEqual(
      compile(readExample("softmax"), { target })(x).data,
    );
  });
});

test.each(["interpreter", "native", "cuda"])(
  "on %s, the untaken branch of a constant condition is checked and may be scheduled, but never runs",
  (target) => {
    const createSource = (untakenValue) => `const USES_GRID = false
      kernel f(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) {
        if USES_GRID { tile_grid i in N by BI { for k in 3 { y[i] = ${untakenValue} } } } else { y[:] = 2 * x[:] }
      }`;
    const schedule = { tile: { BI: 4 }, unroll: { k: 3 }, order: ["i"] };
    const kernel = compile(createSource("x[i + N]"), { target, schedule });
    expect([...kernel(Float32Array.of(1, 2)).data]).toEqual([2, 4]);
    expect(() => compile(createSource("missing"))).toThrow(/missing is not defined/);
  },
);
