// Loads tilejit, onnxruntime-node and sharp in the order given, and runs them all at once.

import { deepStrictEqual, ok } from "node:assert";

const names = process.argv.slice(2);
const loaded = {};
for (const name of names) loaded[name] = await import(name);
const { InferenceSession, Tensor } = loaded["onnxruntime-node"];
const sharp = loaded.sharp.default;
const { matmul } = await import("tilejit/kernels");

/** A protocol buffer's field, whose length must be under 128. */
function field(number, ...parts) {
  if (typeof parts[0] === "number") return Buffer.of(number << 3, parts[0]);
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.of((number << 3) | 2, bytes.length), bytes]);
}

// The ONNX model y = MatMul(x, x), on floats.
const floats = (name) => [field(1, name), field(2, field(1, field(1, 1)))];
const node = field(1, field(1, "x"), field(1, "x"), field(2, "y"), field(4, "MatMul"));
const graph = field(7, node, field(2, "g"), field(11, ...floats("x")), field(12, ...floats("y")));
const session = await InferenceSession.create(
  Buffer.concat([field(1, 8), graph, field(8, field(2, 13))]),
);

const SIZE = 200;
const pixels = Buffer.from(Array.from({ length: SIZE * SIZE }, (_, index) => index % 7));
const image = sharp(pixels, { raw: { width: SIZE, height: SIZE, channels: 1 } });
const x = new Tensor("float32", Float32Array.from(pixels), [SIZE, SIZE]);
for (let round = 0; round < 5; round++) {
  const [ours, { y }, png] = await Promise.all([
    matmul.async(x, x),
    session.run({ x }),
    image.clone().png().toBuffer(),
  ]);
  deepStrictEqual([...ours.data], [...y.data]);
  ok(pixels.equals(await sharp(png).extractChannel(0).raw().toBuffer()));
}
console.log(`Node ${process.version}: ${names.join(", then ")} agree in one process`);
