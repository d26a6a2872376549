// Loads the native addon.

import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { packageRoot } from "../support/package.js";
import type { Addon } from "./types.js";

function loadAddon(): { addon: Addon; path: string } {
  const require = createRequire(import.meta.url);
  try {
    const path = (require("node-gyp-build") as { path(root: string): string }).path(packageRoot);
    return { addon: require(path) as Addon, path };
  } catch (cause) {
    const prebuildDirectory = join(packageRoot, "prebuilds");
    const platforms = (existsSync(prebuildDirectory) ? readdirSync(prebuildDirectory) : []).filter(
      (name) => name.startsWith("linux-"),
    );
    const [reason] = (cause as Error).message.split("\n");
    throw new Error(
      [
        `tilejit has no native addon that loads on ${process.platform}-${process.arch}: ${reason}`,
        `This package has binaries for ${platforms.join(" and ") || "no platform"}. They need glibc 2.34 or later.`,
        "On Windows, macOS, Alpine or an older Linux, use WSL or a container with Debian 12 or later.",
        "To build the addon for another Linux, install tilejit from its git repository, with scripts allowed.",
        "In a clone of the repository, `npm run setup` builds it.",
      ].join("\n  - "),
      { cause },
    );
  }
}

export const { addon: native, path: addonPath } = loadAddon();

/** V8 keeps its ABI within one major version of Node. The other runtimes also report a Node version. */
const hasNodeAbi =
  process.versions.node.startsWith("26.") &&
  ["electron", "bun", "deno"].every((runtime) => !(runtime in process.versions));

/** True if a started call keeps its memory alive even if a buffer is transferred. */
export const canPinMemory = hasNodeAbi && native.enableNodeInternals(!isMainThread);
