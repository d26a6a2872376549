// Uses an installed package in each way that a user would. It needs nothing but Node.

import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { compile, tensor } from "tilejit";
import * as kernels from "tilejit/kernels";

const require = createRequire(import.meta.url);
const node = (args, input) => execFileSync(process.execPath, args, { input, encoding: "utf8" });
const cli = (args, input) => node(["node_modules/.bin/tilejit", ...args], input);

const [, example] = /```js\n([^]*?)```/.exec(
  readFileSync("node_modules/tilejit/README.md", "utf8"),
);
const [, shown] = /\/\/ => (.*)/.exec(example);
strictEqual(node(["--input-type=module"], example).trim(), shown);
const required = example.replace(/import (.*) from (".*")/, "const $1 = require($2)");
strictEqual(node(["--input-type=commonjs"], required).trim(), shown);
strictEqual(require("tilejit").compile, compile);
strictEqual(require("tilejit/kernels").matmul, kernels.matmul);

for (const kernel of Object.values(kernels))
  if (typeof kernel === "function") match(String(kernel), /^kernel /);
const square = tensor.from([1, 2, 3, 4], { shape: [2, 2] });
deepStrictEqual([...kernels.matmul(square, square).data], [7, 10, 15, 22]);
deepStrictEqual([...(await kernels.rowSum.async(square)).data], [3, 7]);
const ones = tensor.from(Array(300 * 300).fill(1), { shape: [300, 300] });
ok(kernels.matmul(ones, ones).data.every((value) => value === 300));

const MULTIPLES =
  "kernel multiples(n: i32, out y: Tensor<i32, [4]>) { tile_grid i in 4 { y[i] = (i as i32) * n } }";
writeFileSync("multiples.tile", MULTIPLES);
match(cli(["run", "multiples.tile", "n=3"]), /\[0 3 6 9\]/);
match(cli(["ir", "multiples.tile", "--stage", "ptx", "--target", "sm_80"]), /\.entry/);
cli(["build", "multiples.tile", "-o", "built"]);
strictEqual(readFileSync("built/multiples.o").toString("latin1", 1, 4), "ELF");
match(cli(["repl"], `${MULTIPLES}\nmultiples(2)\n`), /\[0 2 4 6\]/);

console.log(`Node ${process.version}: the README, import, require, the library, CLI and REPL work`);
