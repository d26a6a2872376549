import { compile, tensor } from "tilejit";
import { linear, linearTransposed } from "tilejit/kernels";
import { describe, expect, test } from "vitest";
import {
  cpuTargets,
  readExample,
  expectClose,
  createGuardedTensor,
  createRandomTensor,
  createRandom,
  readValues,
} from "../support/tensors.js";

const rand = createRandom(7);

describe.each([...cpuTargets, "interpreter"])("on %s", (target) => {
  const linearGelu = compile(readExample("linear_gelu"), { target });

  test.each([
    [1, 1],
    [37, 64],
    [5, 65],
    [530, 131],
    [0, 200],
  ])("bound weights of %i x %i yield the same result as passed weights", (k, n) => {
    const [w, bias] = [
      createGuardedTensor("f32", [k, n], () => rand() - 0.5, rand),
      createRandomTensor(rand, [n]),
    ];
    const bound = linearGelu.bind({ w, bias });
    for (const m of [1, 3, 19]) {
      const x = createRandomTensor(rand, [m, k]);
      expectClose(readValues(bound(x)), readValues(linearGelu(x, w, bias)), 1e-5);
    }
  });
});

test.each([
  [linear, [70, 150]],
  [linearTransposed, [150, 70]],
])("bound weights are copied, and stay bound when the options change", async (kernel, shape) => {
  const [x, w, bias] = [[33, 70], shape, [150]].map((tensorShape) =>
    createRandomTensor(rand, tensorShape),
  );
  const expected = readValues(kernel(x, w, bias));
  const bound = kernel.bind({ w }).bind({ bias });
  w.data.fill(NaN);
  bias.data.fill(NaN);
  for (const result of [
    bound(x),
    await bound.async(x),
    bound.with({ schedule: { vectorize: 4 } })(x),
    bound.with({ target: "interpreter" })(x),
  ])
    expectClose(readValues(result), expected, 1e-5);
});

test("an unknown input and inconsistent sizes are rejected", () => {
  const linearGelu = compile(readExample("linear_gelu"));
  expect(() => linearGelu.bind({ bais: tensor([3]) })).toThrow(
    /no input bais.*did you mean .?bias/,
  );
  expect(() => linearGelu.bind({ w: tensor([2, 3]), bias: tensor([4]) })).toThrow(RangeError);
  expect(() => linearGelu.bind({ w: tensor([2, 3]), bias: tensor([3]) })(tensor([5, 4]))).toThrow(
    /K/,
  );
});

test.each(cpuTargets)("matrices of different types may share a block size on %s", (target) => {
  const kernel = compile(
    `kernel f(x: Tensor<f32, [M, K]>, w: Tensor<f32, [K, N]>, v: Tensor<f64, [K, N]>, out y: Tensor<f32, [M, N]>, out z: Tensor<f64, [M, N]>) {
      tile_grid m in M by BM, n in N by BN { y[m, n] = x[m, :] @ w[:, n] }
      tile_grid m in M by BM, n in N by BN { z[m, n] = (x[m, :] as f64) @ v[:, n] }
    }`,
    { target },
  );
  const createIntegers = (dtype, shape) => createGuardedTensor(dtype, shape, () => rand.int(-9, 9));
  const inputs = { w: createIntegers("f32", [19, 203]), v: createIntegers("f64", [19, 203]) };
  const x = createIntegers("f32", [9, 19]);
  const toArrays = (results) => results.map(({ data }) => Array.from(data, (value) => value + 0));
  const expected = toArrays(kernel.with({ target: "interpreter" })(x, inputs.w, inputs.v));
  expect(toArrays(kernel.bind(inputs)(x))).toEqual(expected);
  expect(toArrays(kernel.bind({ v: inputs.v })(x, inputs.w))).toEqual(expected);
  expect(toArrays(kernel.bind({ w: inputs.w })(x, inputs.v))).toEqual(expected);
});
