import { tensor } from "tilejit";
import * as library from "tilejit/kernels";
import { describe, expect, test } from "vitest";
import { getComputeType } from "../../../.build/lib/ir/dtype.js";
import { countElements, expectClose, createRandom } from "../../support/tensors.js";
import { numpy } from "./equivalence.js";
import { createArray, readElements } from "./oracle.js";

const rand = createRandom(5);
const TOLERANCES = { f32: 2e-5, f64: 1e-12, f16: 4e-3, bf16: 3e-2 };
const ids = (...values) => createArray(values, "i32");
const OUT = undefined;

const ATTEND =
  "(lambda q, k, v, seen: np.nan_to_num(softmax(np.where(seen, q @ np.repeat(k, 3, 1).swapaxes(2, 3) / q.shape[3] ** 0.5, -np.inf))) @ np.repeat(v, 3, 1))";
const WINDOWS = "sliding_window_view(a, (3, 3), (1, 2))[:, ::2, ::2]";
const ANGLES = "(b[:, None, None] * 500.0 ** (-np.arange(9) / 9))";
const keep = createArray(
  Array.from({ length: 2 * 45 }, (_, index) => index < 45 && index % 4 !== 0),
  "bool",
  [2, 45],
);
const heads = [
  [2, 6, 37, 11],
  [2, 2, 45, 11],
  [2, 2, 45, 7],
];

/** Name, inputs (a shape stands for random values), further arguments, and NumPy's result. */
const ROWS = [
  [
    "matmul",
    [
      [23, 37],
      [37, 70],
    ],
    [],
    "a @ b",
  ],
  [
    "matmulLeftTransposed",
    [
      [37, 23],
      [37, 70],
    ],
    [],
    "a.T @ b",
  ],
  [
    "matmulRightTransposed",
    [
      [23, 37],
      [70, 37],
    ],
    [],
    "a @ b.T",
  ],
  [
    "batchedMatmul",
    [
      [3, 9, 17],
      [3, 17, 21],
    ],
    [],
    "a @ b",
  ],
  ["linear", [[23, 37], [37, 19], [19]], [], "a @ b + c"],
  [
    "linear",
    [[23, 37], [37, 19], [19]],
    [OUT, library.Activation.gelu],
    "(lambda x: x * (1 + erf(x / 2 ** 0.5)) / 2)(a @ b + c)",
  ],
  [
    "linearTransposed",
    [[2, 37], [19, 37], [19]],
    [OUT, library.Activation.relu],
    "np.maximum(a @ b.T + c, 0)",
  ],
  [
    "linearTransposed",
    [[23, 37], [19, 37], [19]],
    [OUT, library.Activation.silu],
    "(lambda x: x * sigmoid(x))(a @ b.T + c)",
  ],
  ["softmax", [[13, 101]], [], "softmax(a)"],
  ["logSoftmax", [[13, 101]], [], "np.log(softmax(a))"],
  [
    "layerNorm",
    [[13, 101], [101], [101]],
    [OUT, 0.25],
    "(a - a.mean(1)[:, None]) / np.sqrt(a.var(1) + 0.25)[:, None] * b + c",
  ],
  ["rmsNorm", [[13, 101], [101]], [], "a / np.sqrt((a * a).mean(1) + 1e-6)[:, None] * b"],
  [
    "crossEntropy",
    [[3, 101], ids(100, -100, 0)],
    [],
    "np.where(b < 0, 0, -np.log(softmax(a))[np.arange(3), b])",
    getComputeType,
  ],
  ["attention", heads, [], `${ATTEND}(a, b, c, True)`],
  ["attention", heads, [OUT, true], `${ATTEND}(a, b, c, np.tri(37, 45, 8, bool))`],
  [
    "attention",
    [
      [1, 3, 9, 8],
      [1, 1, 5, 8],
      [1, 1, 5, 8],
    ],
    [OUT, true],
    `${ATTEND}(a, b, c, np.tri(9, 5, -4, bool))`,
  ],
  ["maskedAttention", [...heads, keep], [], `${ATTEND}(a, b, c, d[:, None, None])`],
  [
    "decodeAttention",
    [[2, 6, 11], ...heads.slice(1), ids(33, 0)],
    [],
    `${ATTEND}(a[:, :, None], b, c, np.arange(45) < d[:, None, None, None])[:, :, 0]`,
  ],
  ["embedding", [ids(4, 0, 4, 10), [11, 19]], [], "b[a]"],
  [
    "rotary",
    [[3, 5, 18], ids(0, 7, 100_000)],
    [OUT, 500],
    `a * np.tile(np.cos(${ANGLES}), 2) + np.concatenate([-a[..., 9:], a[..., :9]], 2) * np.tile(np.sin(${ANGLES}), 2)`,
  ],
  [
    "conv2d",
    [
      [2, 9, 21, 5],
      [3, 2, 5, 19],
    ],
    [],
    'np.einsum("bijcxy,xycf->bijf", sliding_window_view(a, (3, 2), (1, 2)), b)',
  ],
  [
    "conv2d",
    [
      [2, 9, 41, 7],
      [3, 3, 7, 19],
    ],
    [OUT, 2, 1],
    `np.einsum("bijcxy,xycf->bijf", (lambda a: ${WINDOWS})(np.pad(a, ((0, 0), (1, 1), (1, 1), (0, 0)))), b)`,
  ],
  ["maxPool2d", [[2, 9, 12, 19]], [OUT, 3, 2], `${WINDOWS}.max((4, 5))`],
  ["averagePool2d", [[2, 9, 12, 3]], [OUT, 3, 2], `${WINDOWS}.mean((4, 5))`],
  ["transpose", [[37, 70]], [], "a.T"],
  ["rowSum", [[13, 101]], [], "a.sum(1)", getComputeType],
  ["rowMean", [[13, 101]], [], "a.mean(1)"],
  ["rowMax", [[13, 101]], [], "a.max(1)"],
  ["rowMin", [[13, 101]], [], "a.min(1)"],
  ["rowArgmax", [[13, 101]], [], "a.argmax(1)", () => "i32"],
];

describe.each(Object.keys(TOLERANCES))("in %s", (dtype) => {
  test.each(
    ROWS.map(([name, inputs, rest, expression, resultType]) => ({
      name,
      inputs,
      rest,
      expression,
      resultType,
    })),
  )(
    "$name is $expression",
    async ({ name, inputs, rest, expression, resultType = () => dtype }) => {
      const tensors = inputs.map((input) =>
        Array.isArray(input)
          ? createArray(
              Array.from({ length: countElements(input) }, () => 2 * rand() - 1),
              dtype,
              input,
            )
          : input,
      );
      const exact = tensors.map((input, position) => [
        "abcd"[position],
        Array.isArray(inputs[position]) ? tensor.from(input, { dtype: "f64" }) : input,
      ]);
      const expected = await numpy.evaluate(expression, Object.fromEntries(exact), "f64");
      for (const target of ["native", "cuda"]) {
        const actual = library[name].with({ target })(...tensors, ...rest);
        expect(actual.shape).toEqual(expected.shape);
        expectClose(
          readElements(actual, resultType(dtype)),
          readElements(expected, "f64"),
          TOLERANCES[dtype],
          target,
        );
      }
    },
  );
});

test.each(["f32", "u8", "i64"])(
  "topK of %s returns values in descending order, with ties in index order",
  async (dtype) => {
    const a = createArray(
      Array.from({ length: 3 * 150 }, () => rand.int(0, 40)),
      dtype,
      [3, 150],
    );
    const [values, indices] = library.topK(a, OUT, OUT, 7);
    const order = "np.argsort(-a.astype(f64), stable=True)[:, :7]";
    expect(indices.data).toEqual((await numpy.evaluate(order, { a }, "i32")).data);
    expect(values.data).toEqual(
      (await numpy.evaluate(`np.take_along_axis(a, ${order}, 1)`, { a }, dtype)).data,
    );
    expect(() => library.topK(a, OUT, OUT, 151)).toThrow(RangeError);
  },
);

test("the table above leaves no kernel out, and each shows its source", () => {
  const names = Object.keys(library).filter((name) => name !== "Activation");
  expect(new Set([...ROWS.map(([name]) => name), "topK"])).toEqual(new Set(names));
  for (const name of names) expect(library[name].source).toContain(`kernel ${library[name].name}<`);
});
