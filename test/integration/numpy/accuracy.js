// The largest error of each math function against NumPy in a wider type. It is in units of the last
// place, except for the activations, whose tails have only a small absolute error.
// `node test/integration/numpy/accuracy.js` prints the figures in docs/accuracy.md.

import { compile, tensor } from "tilejit";
import { createRandom } from "../../support/tensors.js";
import { startNumPy } from "./oracle.js";

const unary = (name, numpy = `np.${name}(x)`) => ({ tile: `${name}(x)`, numpy });
const activation = (name, numpy) => ({ ...unary(name, numpy), isActivation: true });

export const FUNCTIONS = [
  { tile: "x / y", numpy: "x / y" },
  unary("sqrt"),
  unary("rsqrt", "1 / np.sqrt(x)"),
  ...["exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh"].map((name) =>
    unary(name),
  ),
  unary("erf", "erf(x)"),
  { tile: "atan2(x, y)", numpy: "np.arctan2(x, y)" },
  { tile: "x ** y", numpy: "x ** y" },
  activation("sigmoid", "sigmoid(x)"),
  activation("silu", "gate(x, sigmoid(x))"),
  activation("gelu", "gate(x, 0.5 + 0.5 * erf(x * np.sqrt(x.dtype.type(0.5))))"),
  activation(
    "gelu_tanh",
    "gate(x, sigmoid(np.sqrt(8 / np.arccos(x.dtype.type(-1))) * (x + 0.044715 * x ** 3)))",
  ),
];

/** A third are any bit pattern, a third are near the origin, and a third span the overflow threshold. */
function generateSamples(dtype, length, rand) {
  const values = tensor([length], dtype);
  const words = new Uint32Array(
    values.data.buffer,
    values.data.byteOffset,
    values.data.byteLength / 4,
  );
  words.forEach((_, index) => (words[index] = rand() * 2 ** 32));
  const overflowRange = dtype === "f32" ? 160 : 1100;
  for (let index = 0; index < (2 * length) / 3; index++) {
    values.data[rand.int(0, length - 1)] =
      (2 * rand() - 1 + rand() * 2 ** -32) * rand.pick([1, 2, 6, 20, overflowRange, overflowRange]);
  }
  return values;
}

export async function measureMaxError(
  numpy,
  { tile, numpy: exact, isActivation },
  dtype,
  target,
  length,
) {
  const rand = createRandom(11);
  // mpmath is slow, and only the long double erf needs it.
  const count = dtype === "f64" && exact.includes("erf") ? Math.ceil(length / 40) : length;
  const [x, y] = [generateSamples(dtype, count, rand), generateSamples(dtype, count, rand)];
  const type = `Tensor<${dtype}, [N]>`;
  const source = `kernel f(a: ${type}, b: ${type}, out c: ${type}) { tile_grid i in N by B { const x = a[i]; const y = b[i]; c[i] = ${tile} } }`;
  const actual = compile(source, { target, cache: false })(x, y);
  const precise = dtype === "f32" ? "f64" : "np.longdouble";
  const maxError = await numpy.evaluate(
    `${isActivation ? "scaled_error" : "ulps"}(actual, (lambda x, y: ${exact})(x.astype(${precise}), y.astype(${precise})))`,
    { x, y, actual },
    "f64",
  );
  return maxError.data[0];
}

if (process.argv[1] === import.meta.filename) {
  const numpy = startNumPy();
  console.log("| Function | `f32` | `f64` |\n|---|--:|--:|");
  for (const row of FUNCTIONS) {
    const columns = [];
    for (const dtype of ["f32", "f64"]) {
      const errors = [
        await measureMaxError(numpy, row, dtype, "native", 2e6),
        await measureMaxError(numpy, row, dtype, "avx2", 2e6),
      ];
      columns.push(
        Math.max(...errors)[row.isActivation ? "toExponential" : "toFixed"](
          row.isActivation ? 1 : 2,
        ),
      );
    }
    console.log(`| \`${row.tile}\` | ${columns.join(" | ")} |`);
  }
  numpy.close();
}
