import { describe, test } from "vitest";
import { dtypeNames, isFloat, getComputeType } from "../../../.build/lib/ir/dtype.js";
import { countElements, createRandom } from "../../support/tensors.js";
import { getEdgeCaseValues, expectSameAsNumPy } from "./equivalence.js";
import { createArray } from "./oracle.js";

const rand = createRandom(3);
const createInput = (dtype, shape, dimensions, value) => [
  createArray(Array.from({ length: countElements(shape) }, value), dtype, shape),
  dtype,
  dimensions,
];
const createSmallInput = (dtype, shape, dimensions) =>
  createInput(dtype, shape, dimensions, () =>
    rand.int(dtype === "bool" || dtype[0] === "u" ? 0 : -3, dtype === "bool" ? 1 : 3),
  );
const createEdgeCaseInput = (dtype, shape, dimensions) => {
  const values = getEdgeCaseValues(dtype);
  return createInput(dtype, shape, dimensions, () => rand.pick(values));
};

describe.each(dtypeNames)("on %s", (dtype) => {
  const sumType = isFloat(dtype) ? getComputeType(dtype) : dtype === "u64" ? dtype : "i64";
  const x = `x.astype(${getComputeType(dtype)})`;
  const AXES = [
    ["", "", ""],
    [", axis: 0", ", axis=0", "C"],
    [", axis: -1", ", axis=-1", "R"],
    [", axis: 1, keepdims: true", ", axis=1, keepdims=True", "R, 1"],
  ];
  const createAxisRows = (name, of, type, rest, axes = AXES) =>
    axes.map(([tile, numpy, shape]) => ({
      tile: `${name}(x${tile})`,
      numpy: `np.${name}(${of}${numpy})`,
      dtype: type,
      shape,
      ...rest,
    }));
  const SCAN_AXES = [
    [", axis: 0", ", axis=0", "R, C"],
    [", axis: 1", ", axis=1", "R, C"],
  ];

  test("sums, products and scans are NumPy's", () =>
    expectSameAsNumPy({ x: createSmallInput(dtype, [11, 83], "R, C") }, [
      ...createAxisRows("sum", `x.astype(${sumType})`, sumType, { anyZero: true }),
      ...createAxisRows("mean", "x.astype(f64)", dtype === "f64" ? dtype : "f32", {
        tolerance: 1e-7,
      }),
      ...createAxisRows("prod", `x.astype(${sumType})`, sumType, {}, [AXES[1]]),
      ...createAxisRows("cumsum", `x.astype(${sumType})`, sumType, { anyZero: true }, [
        ...SCAN_AXES,
        ["", "", "R * C"],
      ]),
      ...createAxisRows("cumprod", `x.astype(${sumType})`, sumType, {}, [SCAN_AXES[0]]),
      {
        tile: "cumprod(transpose(x), axis: 1)",
        numpy: `np.cumprod(x.T.astype(${sumType}), axis=1)`,
        dtype: sumType,
        shape: "C, R",
      },
      {
        tile: "prod(x[:, 0:9], axis: 1)",
        numpy: `np.prod(x[:, :9].astype(${sumType}), axis=1)`,
        dtype: sumType,
        shape: "R",
      },
    ]));

  test("extremes and sorts are NumPy's, at NaN, infinities and zeros too", () =>
    expectSameAsNumPy({ x: createEdgeCaseInput(dtype, [7, 131], "R, C") }, [
      ...["max", "min"].flatMap((name) =>
        createAxisRows(name, x, dtype, { anyZero: true }, AXES.slice(0, 3)),
      ),
      ...["argmax", "argmin"].flatMap((name) =>
        createAxisRows(name, x, "i64", {}, AXES.slice(0, 3)),
      ),
      ...["any", "all"].flatMap((name) => createAxisRows(name, x, "bool", {}, AXES.slice(1, 3))),
      ...createAxisRows("sort", x, dtype, {}, SCAN_AXES).map((row) => ({
        ...row,
        numpy: row.numpy.replace(/\)$/, ", stable=True)"),
      })),
      ...createAxisRows("argsort", x, "i64", {}, SCAN_AXES).map((row) => ({
        ...row,
        numpy: row.numpy.replace(/\)$/, ", stable=True)"),
      })),
    ]));

  test("matmuls follow NumPy's batch and vector rules", () => {
    const createOperand = isFloat(dtype) ? createSmallInput : createEdgeCaseInput;
    const inputs = {
      a: createOperand(dtype, [2, 19, 37], "B, M, K"),
      b: createOperand(dtype, [37, 70], "K, N"),
      t: createOperand(dtype, [70, 37], "N, K"),
      v: createOperand(dtype, [37], "K"),
    };
    const rows = [
      ["a @ b", "a @ b", "B, M, N"],
      ["a[0, :, :] @ transpose(t)", "a[0] @ t.T", "M, N"],
      ["transpose(b) @ transpose(a[1, :, :])", "b.T @ a[1].T", "N, M"],
      ["a @ v", "a @ v", "B, M"],
      ["v @ b", "v @ b", "N"],
      ["v @ v", "v @ v", ""],
    ];
    return expectSameAsNumPy(
      inputs,
      rows.map(([tile, numpy, shape]) => ({
        tile,
        numpy: numpy.replace(/\b[abtv]\b/g, `$&.astype(${getComputeType(dtype)})`),
        shape,
        dtype: getComputeType(dtype),
        anyZero: true,
      })),
    );
  });

  test("shapes, subscripts and padding are NumPy's", () => {
    const inputs = {
      x: createEdgeCaseInput(dtype, [5, 38], "R, 2 * C"),
      i: createInput("i32", [3, 6], "P, Q", () => rand.int(0, 4)),
    };
    const padded = (mode) => [
      `load(x_[-7:R + 9, -40:2 * C + 3], pad: "${mode}")`,
      `np.pad(x, ((7, 9), (40, 3)), "${mode}")`,
      "R + 16, 2 * C + 43",
    ];
    const rows = [
      ["transpose(x)", "x.T", "2 * C, R"],
      [
        "transpose(reshape(x, [R, -1, 2]), axes: [1, 2, 0])",
        "x.reshape(5, -1, 2).transpose(1, 2, 0)",
        "C, 2, R",
      ],
      ["broadcast_to(x[:, None, 3], [R, 9])", "np.broadcast_to(x[:, None, 3], (5, 9))", "R, 9"],
      [
        "concatenate([x, x[:, 1::2]], axis: 1)",
        "np.concatenate([x, x[:, 1::2]], axis=1)",
        "R, 3 * C",
      ],
      ["stack([x, x[::-1, :]], axis: -1)", "np.stack([x, x[::-1]], axis=-1)", "R, 2 * C, 2"],
      ["x_[i, :]", "x[i, :]", "P, Q, 2 * C"],
      ["x[i, i[0, :] + 20]", "x[i, i[0] + 20]", "P, Q"],
      ["x[:, arange(1, C)]", "x[:, np.arange(1, 19)]", "R, C - 1"],
      [
        `where(x == x, zeros_like(x), full([1], 1, ${dtype}))`,
        `np.where(x == x, 0, 1)`,
        "R, 2 * C",
      ],
      [`maximum(full_like(x, 0), ones([R, 1], ${dtype}))`, "np.ones(x.shape)", "R, 2 * C"],
      [
        "load(x_[-1:R + 2, 3:2 * C + 5], pad: 1)",
        "np.pad(x[:, 3:], ((1, 2), (0, 5)), constant_values=1)",
        "R + 3, 2 * C + 2",
      ],
      ...["edge", "reflect", "wrap"].map(padded),
    ];
    return expectSameAsNumPy(
      inputs,
      rows.map(([tile, numpy, shape]) => ({ tile, numpy, shape, dtype })),
    );
  });
});

test("reductions take several axes, and sum(), max() and min() of an empty tile return their identity", () =>
  expectSameAsNumPy(
    {
      x: createSmallInput("f32", [3, 21, 5], "A, B, C"),
      e: createSmallInput("f32", [4, 0], "R, Z"),
    },
    [
      {
        tile: "sum(x, axis: [0, 2])",
        numpy: "x.sum((0, 2))",
        shape: "B",
        dtype: "f32",
        anyZero: true,
      },
      {
        tile: "max(x, axis: [1, 0], keepdims: true)",
        numpy: "x.max((0, 1), keepdims=True)",
        shape: "1, 1, C",
        dtype: "f32",
      },
      { tile: "sum(e, axis: 1)", numpy: "e.sum(1)", shape: "R", dtype: "f32" },
      { tile: "mean(e, axis: 1)", numpy: "e.mean(1)", shape: "R", dtype: "f32" },
      { tile: "max(e, axis: 1)", numpy: "e.max(1, initial=-np.inf)", shape: "R", dtype: "f32" },
      {
        tile: "min(e as i8, axis: 1)",
        numpy: "e.astype(i8).min(1, initial=127)",
        shape: "R",
        dtype: "i8",
      },
    ],
  ));
