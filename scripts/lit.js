// Runs the lit tests of tile-opt. Further arguments go to lit.

import { delimiter, dirname, join } from "node:path";
import { cmakeDirectory, getLlvmToolPath, root, run } from "./toolchain.js";

const tools = [
  join(cmakeDirectory, "Release"),
  cmakeDirectory,
  dirname(getLlvmToolPath("FileCheck")),
].join(delimiter);
run(getLlvmToolPath("lit"), [
  "--succinct",
  "--verbose",
  "--no-progress-bar",
  `-Dtools=${tools}`,
  `-Doutput=${join(root, ".build/lit")}`,
  "test/lit",
  ...process.argv.slice(2),
]);
