// Builds the addon with cmake-js, and copies it to where node-gyp-build looks. Further CMake
// targets may be named as arguments. binding.gyp runs this with --release, which omits assertions.

import { copyFileSync, mkdirSync, renameSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { buildAddon } from "./cmake.js";
import { cmakeDirectory, root } from "./toolchain.js";

const { values, positionals: targets } = parseArgs({
  options: { release: { type: "boolean" } },
  allowPositionals: true,
});
const builtPath = values.release
  ? buildAddon(`${cmakeDirectory}-release`, { settings: { TILEJIT_ASSERTIONS: "OFF" } })
  : buildAddon(cmakeDirectory, { targets });
const installedPath = join(root, "build/Release/tilejit.node");
const { mtime } = statSync(builtPath);
if (statSync(installedPath, { throwIfNoEntry: false })?.mtime.getTime() !== mtime.getTime()) {
  // Renaming leaves the old file intact for any process that has it loaded.
  const temporaryPath = `${installedPath}.new`;
  mkdirSync(dirname(installedPath), { recursive: true });
  copyFileSync(builtPath, temporaryPath);
  utimesSync(temporaryPath, mtime, mtime);
  renameSync(temporaryPath, installedPath);
}
