// Runs expressions both in a kernel and in NumPy, and compares.

import { compile } from "tilejit";
import { afterAll, expect } from "vitest";
import { isFloat, getIntegerLimits } from "../../../.build/lib/ir/dtype.js";
import { cpuTargets, expectClose, createRandom } from "../../support/tensors.js";
import { readElements, startNumPy } from "./oracle.js";

export const numpy = startNumPy();
afterAll(() => numpy.close());

/** The widest and the narrowest vectors that run here, the simulated GPU, and the reference. */
export const TARGETS = [
  ...new Set(["native", cpuTargets.includes("avx2") ? "avx2" : "native", "cuda", "interpreter"]),
];

const MIN_SUBNORMAL = { f16: 2 ** -24, bf16: 2 ** -133, f32: 2 ** -149, f64: 2 ** -1074 };
const MAX_FINITE = { f16: 65504, bf16: 3.38e38, f32: 3.4028234e38, f64: Number.MAX_VALUE };

/** Returns the edge-case values of `dtype`, and a few ordinary ones. */
export function getEdgeCaseValues(dtype) {
  const rand = createRandom(7);
  if (dtype === "bool") return [0, 1, 1, 0, 1];
  if (isFloat(dtype)) {
    const sizes = [
      0,
      MIN_SUBNORMAL[dtype],
      77 * MIN_SUBNORMAL[dtype],
      0.5,
      1,
      1.5,
      2,
      2.5,
      3,
      7,
      100,
      300.7,
      40000,
      MAX_FINITE[dtype],
      Infinity,
      rand(),
      10 * rand(),
    ];
    return [NaN, ...sizes, ...sizes.map((size) => -size)];
  }
  const [minimum, maximum] = getIntegerLimits(dtype);
  const small = [0, 1, 2, 3, 7, 31, 32, 63, 64, 100, -1, -2, -7, -64]
    .map(BigInt)
    .filter((value) => value >= minimum);
  return [...small, minimum, minimum + 1n, maximum, maximum - 1n, maximum / 3n];
}

/**
 * Each row is `{ tile, numpy, dtype, tolerance?, anyZero? }`: the same value in each language, and the
 * type that it must have. `inputs` are `{ name: [ndarray, dtype, dimensions] }`.
 */
export async function expectSameAsNumPy(inputs, rows) {
  const arrays = Object.fromEntries(Object.entries(inputs).map(([name, [array]]) => [name, array]));
  const expected = [];
  for (const row of rows) expected.push(await numpy.evaluate(row.numpy, arrays, row.dtype));

  const formatFullSlice = (rank) => `[${Array(rank).fill(":").join(", ")}]`;
  const parameters = [
    ...Object.entries(inputs).map(
      ([name, [, dtype, dimensions]]) => `${name}_: Tensor<${dtype}, [${dimensions}]>`,
    ),
    ...rows.map(
      ({ dtype }, index) =>
        `out y${index}: Tensor<${dtype}, [${rows[index].shape ?? expected[index].shape}]>`,
    ),
  ];
  // Assigning to a `let` and back rejects any conversion but widening, which checks the type.
  const body = [
    ...Object.entries(inputs).map(
      ([name, [array]]) => `const ${name} = ${name}_${formatFullSlice(array.shape.length)}`,
    ),
    ...rows.map(
      ({ tile, dtype }, index) =>
        `let r${index} = ${tile}; r${index} = r${index} as ${dtype}; const s${index}: Tile<${dtype}, [${rows[index].shape ?? expected[index].shape}]> = r${index}; y${index}${formatFullSlice(expected[index].shape.length)} = s${index}`,
    ),
  ];
  const source = `kernel compared(\n${parameters.join(",\n")}\n) {\n${body.join("\n")}\n}`;
  for (const target of TARGETS) {
    const results = [compile(source, { target, cache: false })(...Object.values(arrays))].flat();
    rows.forEach(({ tile, dtype, tolerance = 0, anyZero }, index) => {
      expect(results[index].shape, tile).toEqual(expected[index].shape);
      const [actual, reference] = [results[index], expected[index]].map((result) =>
        readElements(result, dtype).map((value) => (anyZero && value === 0 ? 0 : value)),
      );
      expectClose(actual, reference, tolerance, `${tile} on ${target}`);
    });
  }
}
