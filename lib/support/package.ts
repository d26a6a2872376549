// Locates the installed package, from which the addon, the kernel library and other files are read.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

interface Package {
  root: string;
  name?: string;
  version: string;
}

/** Returns the package with the nearest package.json at or above `directory`. */
function findEnclosingPackage(directory: string): Package | undefined {
  const path = join(directory, "package.json");
  if (existsSync(path))
    return { ...(JSON.parse(readFileSync(path, "utf8")) as Package), root: directory };
  return dirname(directory) === directory ? undefined : findEnclosingPackage(dirname(directory));
}

/** Throws if a user's bundler has copied this code out of the package. */
function findOwnPackage(): Package {
  // `import.meta` is empty in a CommonJS bundle.
  const enclosing = import.meta.dirname ? findEnclosingPackage(import.meta.dirname) : undefined;
  if (enclosing?.name === "tilejit") return enclosing;
  throw new Error(
    "tilejit cannot be bundled, because it loads a native addon from its own directory. Mark it as external, as with esbuild's --external:tilejit, and install it beside the bundle.",
  );
}

export const { root: packageRoot, version: packageVersion } = findOwnPackage();
