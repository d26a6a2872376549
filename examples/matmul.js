// Compiles a matmul, checks it, and prints its speed.

import { readFileSync } from "node:fs";
import { bench, compile } from "tilejit";

const source = readFileSync(new URL("matmul.tile", import.meta.url), "utf8");
const mm = compile(source);

const n = 1024;
const [a, b] = [0, 1].map(() => Float32Array.from({ length: n * n }, () => Math.random() - 0.5));
const c = mm(a, b, new Float32Array(n * n));

// Each row and each column is checked at one index.
for (let row = 0; row < n; row++) {
  const column = (row * 389) % n;
  let expected = 0;
  for (let k = 0; k < n; k++) expected += a[row * n + k] * b[k * n + column];
  if (!(Math.abs(c[row * n + column] - expected) < 1e-3))
    throw new Error(`c[${row}, ${column}] is wrong`);
}

const { ms, gflops, share } = bench(mm, [a, b, c]);
console.log(`matmul ${n} x ${n} x ${n} is right, and takes ${ms.toFixed(2)} ms:`);
console.log(`${gflops.toFixed(0)} GFLOP/s, ${(100 * share).toFixed(0)}% of this machine's peak`);
