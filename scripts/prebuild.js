// Fills prebuilds/ with a stripped addon for this platform.

import { dirname } from "node:path";
import { bin, installPackages, getLlvmToolPath, run } from "./toolchain.js";

installPackages("build");
installPackages("prebuild");
run(
  bin("prebuildify"),
  [
    "--napi",
    "--strip",
    "--tag-libc",
    `--strip-bin=${getLlvmToolPath("llvm-strip")}`,
    `--node-gyp=${bin("node-gyp")}`,
  ],
  // With the running Node's own headers, node-gyp downloads none.
  { env: { npm_config_nodedir: dirname(dirname(process.execPath)) } },
);
