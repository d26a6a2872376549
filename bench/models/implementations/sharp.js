// sharp. Its own `sharpen` is another algorithm, in LAB, so this passes it the mask as a convolution.

import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { selectAndRun, serve } from "./serve.js";

const sharp = createRequire(new URL("../../../examples/models/", import.meta.url))("sharp");
sharp.concurrency(Number(process.env.OMP_NUM_THREADS));
sharp.cache(false);

await serve({
  describe: () => `sharp ${sharp.versions.sharp}`,

  async unsharp({ input, output, width, height, sigma, amount }) {
    const curve = [-3, -2, -1, 0, 1, 2, 3].map((step) => Math.exp(-(step ** 2) / (2 * sigma ** 2)));
    const total = curve.reduce((sum, value) => sum + value) ** 2;
    const kernel = curve.flatMap((down) =>
      curve.map((across) => (-amount * down * across) / total),
    );
    kernel[24] += 1 + amount;
    const [image, raw] = [readFileSync(input), { width, height, channels: 3 }];
    const mask = { width: 7, height: 7, kernel, scale: 1 };
    writeFileSync(
      output,
      await selectAndRun(() => sharp(image, { raw }).convolve(mask).raw().toBuffer()),
    );
  },
});
