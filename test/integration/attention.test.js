// A key that is masked for a query does not affect its output, even if it is NaN or infinite.

import { tensor } from "tilejit";
import { attention, maskedAttention } from "tilejit/kernels";
import { describe, test } from "vitest";
import { expectClose, createRandom } from "../support/tensors.js";

const [M, N, D] = [37, 45, 8];
const TOLERANCES = { f32: 1e-5, f16: 2e-3 };

describe.each([
  [{ threads: 1 }, "f32"],
  [{ threads: 2, schedule: { tile: { BM: 5, BN: 16 } } }, "f32"],
  [{ target: "interpreter" }, "f32"],
  [{ target: "cuda" }, "f16"],
])("with %j in %s", (options, dtype) => {
  const rand = createRandom(5);
  const createInput = (heads, length) =>
    tensor.from(
      Array.from({ length: 2 * heads * length * D }, () => 2 * rand() - 1),
      {
        dtype,
        shape: [2, heads, length, D],
      },
    );
  const [q, k, v] = [createInput(4, M), createInput(2, N), createInput(2, N)];
  const toArray = (result) => [...tensor.from(result, { dtype: "f64" }).data];

  test.each([NaN, Infinity])(
    "a value of %d affects only the queries that attend to it",
    (value) => {
      const run = (values) => attention.with(options)(q, k, values, undefined, true);
      const [expected, changed] = [run(v), tensor.from(v)];
      changed.set(1, 1, N - 3, 2, value);
      for (const head of [2, 3])
        for (const i of [M - 3, M - 2, M - 1]) expected.set(1, head, i, 2, value);
      expectClose(toArray(run(changed)), toArray(expected), TOLERANCES[dtype]);
    },
  );

  test.each([false, true])(
    "masked keys and values may be NaN or infinite; causal: %s",
    (causal) => {
      const keep = tensor.from(
        [0, 1].map((b) => Array.from({ length: N }, (_, j) => j % 3 !== b && j > 9)),
        {
          dtype: "bool",
        },
      );
      const run = (keys, values) =>
        maskedAttention.with(options)(q, keys, values, keep, undefined, causal);
      const [keys, values] = [tensor.from(k), tensor.from(v)];
      for (const b of [0, 1])
        for (let j = 0; j < N; j++) {
          if (keep.get(b, j)) continue;
          keys.set(b, 0, j, 0, NaN);
          values.set(b, j % 2, j, j % D, j % 5 ? NaN : -Infinity);
        }
      expectClose(toArray(run(keys, values)), toArray(run(k, v)), TOLERANCES[dtype]);
    },
  );
});
