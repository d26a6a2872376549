// npm runs this before it packs, and so in an install from git. It builds what the package would
// otherwise lack, and needs no LLVM where this platform's prebuild is newer than its sources.

import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./toolchain.js";

function getLatestChangeTime(name) {
  const directory = join(root, name);
  const files = existsSync(directory) ? readdirSync(directory, { recursive: true }) : [];
  return Math.max(0, ...files.map((file) => statSync(join(directory, file)).mtimeMs));
}

const prebuildTime = getLatestChangeTime(`prebuilds/${process.platform}-${process.arch}`);
run(process.execPath, ["scripts/build-lib.js"]);
if (["native", "tablegen"].some((sources) => getLatestChangeTime(sources) > prebuildTime))
  run(process.execPath, ["scripts/prebuild.js"]);
