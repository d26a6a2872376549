// Runs the acceptance cases on the GPU, and compares each library kernel and example with the CPU,
// on sizes that allow 16-byte accesses and on sizes that do not.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { compile, tensor } from "../../dist/index.js";
import * as library from "../../dist/kernels/index.js";
import { cases as regressionCases } from "../../test/cases/regressions.js";
import { cases as kernelCases } from "../../test/cases/kernels.js";
import { createRandomTensor } from "./data.js";

const TOLERANCES = { f32: 1e-4, f16: 4e-3, bf16: 3e-2 };

const compileExample = (name) =>
  compile(readFileSync(new URL(`../../examples/${name}.tile`, import.meta.url), "utf8"));

function assertClose(actual, expectedValues, tolerance) {
  assert.equal(actual.length, expectedValues.length);
  const mismatchIndex = expectedValues.findIndex((expectedValue, index) => {
    const [a, b] = [Number(actual[index]), Number(expectedValue)];
    return (
      !Object.is(actual[index], expectedValue) &&
      !(tolerance > 0 && Math.abs(a - b) <= tolerance * Math.max(1, Math.abs(b)))
    );
  });
  assert(
    mismatchIndex < 0,
    `element ${mismatchIndex} is ${actual[mismatchIndex]}, not ${expectedValues[mismatchIndex]}`,
  );
}

let [checkCount, failureCount] = [0, 0];

function runCheck(name, work) {
  checkCount++;
  try {
    work();
  } catch (error) {
    failureCount++;
    console.log(`FAILED ${name}: ${error.message}`);
  }
}

for (const { name, source, options, createCall, throws } of [...kernelCases, ...regressionCases]) {
  runCheck(name, () => {
    const draws = createRandomTensor([1 << 20], "f64", 0, 1).data;
    let next = 0;
    const { args, expected, tolerance } = createCall(() => draws[next++ % draws.length]);
    const run = () => compile(source, { ...options, target: "cuda" })(...args);
    if (throws) return assert.throws(run, { name: throws });
    run();
    for (const [argumentIndex, expectedValues] of Object.entries(expected))
      assertClose(args[argumentIndex].data, expectedValues, tolerance);
  });
}

function compareWithCpu(kernel, inputs, T, description) {
  runCheck(`${kernel.name} in ${T}, ${description}`, () => {
    const [expectedValues, actual] = ["native", "cuda"].map((target) =>
      [kernel.with({ target })(...inputs)]
        .flat()
        .flatMap((result) => [...tensor.from(result, { dtype: "f64" }).data]),
    );
    assertClose(actual, expectedValues, TOLERANCES[T]);
  });
}

for (const [description, M, K, N, D] of [
  ["aligned", 160, 192, 144, 64],
  ["odd", 131, 77, 45, 23],
]) {
  for (const T of Object.keys(TOLERANCES)) {
    const x = (...shape) => createRandomTensor(shape, T);
    const createIndices = (limit, ...shape) => createRandomTensor(shape, "i32", 0, limit);
    const heads = [x(2, 2, M, D), x(2, 2, K, D), x(2, 2, K, D)];
    const image = x(2, 9, 11, D);
    const calls = {
      matmul: [x(M, K), x(K, N)],
      matmulLeftTransposed: [x(K, M), x(K, N)],
      matmulRightTransposed: [x(M, K), x(N, K)],
      batchedMatmul: [x(2, M, K), x(2, K, N)],
      linear: [x(M, K), x(K, N), x(N), undefined, library.Activation.gelu],
      linearTransposed: [x(M, K), x(N, K), x(N)],
      layerNorm: [x(M, K), x(K), x(K)],
      rmsNorm: [x(M, K), x(K)],
      crossEntropy: [x(M, K), createIndices(K, M)],
      attention: [...heads, undefined, true],
      maskedAttention: [...heads, createRandomTensor([2, K], "u8", 0, 2)],
      decodeAttention: [x(2, 8, D), heads[1], heads[2], createIndices(K, 2)],
      embedding: [createIndices(M, N), x(M, K)],
      rotary: [x(N, 3, 2 * D), createIndices(100_000, N)],
      conv2d: [image, x(3, 3, D, N), undefined, 1, 1],
      maxPool2d: [image],
      averagePool2d: [image],
      topK: [x(5, K), undefined, undefined, 7],
    };
    for (const [name, kernel] of Object.entries(library))
      if (name !== "Activation") compareWithCpu(kernel, calls[name] ?? [x(M, K)], T, description);

    const examples = {
      attention: calls.attention,
      linear_gelu: calls.linear.slice(0, 3),
      ...(T === "f16" && { matmul_f16: calls.matmul }),
      ...(T === "f32" && {
        blur: [x(M, K)],
        conv2d: calls.conv2d.slice(0, 2),
        histogram: [createRandomTensor([M * K], "u8", 0, 256)],
        layer_norm: calls.layerNorm,
        matmul: calls.matmul,
        softmax: [x(M, K)],
      }),
    };
    for (const [name, inputs] of Object.entries(examples))
      compareWithCpu(compileExample(name), inputs, T, `the example, ${description}`);
  }
}

console.log(`${checkCount - failureCount} of ${checkCount} checks passed`);
process.exitCode = failureCount ? 1 : 0;
