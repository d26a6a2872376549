// Calls an installed package in each way that depends on the JavaScript runtime: Node, Bun or Deno.

import { deepStrictEqual, rejects, strictEqual } from "node:assert";
import { compile, tensor } from "tilejit";
import { matmul, softmax } from "tilejit/kernels";

const ones = tensor.from(Array(300 * 300).fill(1), { shape: [300, 300], dtype: "f16" });
strictEqual(matmul(ones, ones).get(299, 299), 300);
deepStrictEqual([...(await softmax.async(tensor([1, 2]))).data], [0.5, 0.5]);

// The slow paths of these call the C library.
const sine = compile("kernel f(inout x: Tensor<f64, [N]>) { x[:] = sin(x[:]) % 1 }");
strictEqual(sine(Float64Array.of(1e22))[0].toFixed(6), "0.147799");

const controller = new AbortController();
const endless = compile(
  "kernel f(inout x: Tensor<f32, [N]>, repeats: bool) { while repeats { x[:] = exp(-x[:]) } }",
  { signal: controller.signal },
);
const x = new Float32Array(1 << 20);
endless(x, false);
const call = endless.async(x, true);
x.buffer.transfer(0);
setTimeout(() => controller.abort(), 50);
await rejects(call, { name: "AbortError" });

const { bun, deno, node } = process.versions;
console.log(`${bun ? `Bun ${bun}` : deno ? `Deno ${deno}` : `Node ${node}`}: all calls work`);
