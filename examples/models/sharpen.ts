// Sharpens a picture: npm run sharpen -- [--sigma 1.5] [--amount 1] INPUT OUTPUT

import { parseArgs } from "node:util";
import sharp from "sharp";
import { load } from "./kernels.js";

const { values, positionals } = parseArgs({
  options: { sigma: { type: "string", default: "1.5" }, amount: { type: "string", default: "1" } },
  allowPositionals: true,
});
const [sigma, amount] = [Number(values.sigma), Number(values.amount)];
if (positionals.length !== 2)
  throw new TypeError("expected two arguments: the input path and the output path");
if (!(sigma > 0) || !Number.isFinite(amount))
  throw new RangeError("--sigma takes a positive number, and --amount a number");

// sharp only decodes and encodes the files.
const decoded = sharp(positionals[0]).autoOrient().removeAlpha().toColourspace("srgb").raw();
const { data, info } = await decoded.toBuffer({ resolveWithObject: true });
const { width, height } = info;

const unsharp = load("unsharp.tile", "unsharp");
const result = unsharp({ data, shape: [height, 3 * width] }, undefined, sigma, amount);

await sharp(result.data, { raw: { width, height, channels: 3 } }).toFile(positionals[1]);
