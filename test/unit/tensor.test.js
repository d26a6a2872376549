// The tensors that tilejit returns.

import { inspect } from "node:util";
import * as fc from "fast-check";
import ndarray from "ndarray";
import { compile, tensor, toDevice } from "tilejit";
import { describe, expect, test } from "vitest";

const copy = compile("kernel f<T>(x: Tensor<T, [N]>, out y: Tensor<T, [N]>) { y[:] = x[:] }");

test("views have the layouts and elements of the ndarray package's", () => {
  const createAxisArguments = (...values) =>
    fc.array(fc.constantFrom(null, ...values), { maxLength: 4 });
  const viewOperation = fc.oneof(
    fc.tuple(fc.constantFrom("lo", "hi", "pick"), createAxisArguments(-1, 0, 1)),
    fc.tuple(fc.constant("step"), createAxisArguments(-2, -1, 1, 2)),
    fc.tuple(fc.constant("transpose"), fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 })),
  );
  const describeView = (view) => {
    const lastIndices = view.shape.map((length) => length - 1);
    const { shape, stride, offset, size, dimension, dtype } = view;
    const strides = view.order.map((axis) => Math.abs(stride[axis]));
    return [shape, stride, offset, size, dimension, dtype, strides, view.get(...lastIndices)];
  };
  const checkViews = (operations) => {
    let actual = tensor.from(
      Array.from({ length: 840 }, (_, index) => index),
      { shape: [4, 5, 6, 7] },
    );
    let expected = ndarray(actual.data, actual.shape);
    for (const [name, values] of operations) {
      if (actual.dimension === 0 || actual.size === 0) return;
      const args = name === "transpose" ? values.filter((axis) => axis < actual.dimension) : values;
      [actual, expected] = [actual[name](...args), expected[name](...args)];
      if (actual.dimension === 0) expect(+actual).toBe(+expected);
      else if (actual.size > 0) expect(describeView(actual)).toEqual(describeView(expected));
    }
  };
  fc.assert(fc.property(fc.array(viewOperation, { maxLength: 4 }), checkViews), {
    seed: 1,
    numRuns: 500,
  });
});

describe.each([
  ["f16", 0x3e00, 0.0999755859375],
  ["bf16", 0x3fc0, 0.10009765625],
])("a tensor of %s", (dtype, bits, nearestToTenth) => {
  test("gets, sets and prints decoded values, and stores bit patterns", () => {
    const x = tensor([2, 2], dtype);
    x.set(0, 1, 1.5);
    x.transpose(1, 0).set(0, 1, 0.1);
    expect([x.get(0, 1), x.get(1, 0), x.dtype]).toEqual([1.5, nearestToTenth, dtype]);
    expect(x.data).toBeInstanceOf(Uint16Array);
    expect(x.data[1]).toBe(bits);
    expect(inspect(x.pick(0, null))).toBe(`Tensor<${dtype}, [2]> [0.  1.5]`);
  });

  test("keeps its element type when a kernel or toHost returns it", () => {
    const x = tensor.from([1.5], { dtype });
    expect([copy(x).get(0), toDevice(x).toHost().get(0)]).toEqual([1.5, 1.5]);
  });
});

test.each(["f16", "bf16", "u16", "bool", "u8", "i64"])(
  "a structured clone of %s keeps its type",
  (dtype) => {
    const x = tensor.from([1.5, 0], { dtype });
    const clone = structuredClone(x);
    for (const result of [copy(clone), tensor.from(clone)])
      expect(inspect(result)).toBe(inspect(x));
  },
);

test("a clone of bf16 is rejected where f16 is declared", () => {
  const kernel = copy.with({ types: { T: "f16" } });
  expect(() => kernel(structuredClone(tensor([1], "bf16")))).toThrow(
    /must have element type f16 .*, not bf16/,
  );
});

test("a number is rounded to bf16 once, without double rounding through f32", () => {
  const values = [1 + 2 ** -8, 1 + 2 ** -8 + 2 ** -40, 1 + 3 * 2 ** -8 - 2 ** -40, 3.4e38, -1e-60];
  const rounded = tensor.from(values, { dtype: "bf16" });
  expect(values.map((_, index) => rounded.get(index))).toEqual([
    1,
    1 + 2 ** -7,
    1 + 2 ** -7,
    Infinity,
    -0,
  ]);
});

test("`using` frees a DeviceTensor at the end of its scope", () => {
  const deviceTensor = toDevice(Float32Array.of(2));
  {
    using scoped = deviceTensor;
    expect(scoped.toHost().get(0)).toBe(2);
  }
  expect(() => deviceTensor.toHost()).toThrow(/disposed/);
});

test.each([0, 1, 2, 3, 4, 5, 6, 8])(
  "get and set address the row-major element at rank %i",
  (rank) => {
    const x = tensor(Array(rank).fill(3), "i64");
    const indices = Array.from({ length: rank }, (_, axis) => 1 + (axis % 2));
    x.set(...indices, 7n);
    expect([x.get(...indices), x.data.indexOf(7n)]).toEqual([
      7n,
      parseInt(`0${indices.join("")}`, 3),
    ]);
  },
);
