// Checks that the directories of lib/ and native/ form layers, and so have no import cycle.

import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import typescript from "typescript";
import { root } from "./toolchain.js";

/** The directories of lib/, lowest layer first. A directory may import only from lower layers. */
const LIB_LAYERS = [
  ["support"],
  ["ir"],
  ["ir/printer"],
  ["native"],
  ["analysis"],
  ["frontend/syntax"],
  ["frontend/check"],
  ["memory"],
  ["schedule"],
  ["schedule/cpu", "schedule/gpu"],
  ["codegen"],
  ["backends/common"],
  ["backends/cpu", "backends/cuda", "backends/interpreter"],
  ["backends"],
  ["runtime"],
  ["aot"],
  ["api"],
  ["kernels"],
  ["."],
  ["cli"],
];

/** Yields a message for each import, of a value or of a type, that is not from a lower layer. */
export function* findImportViolations(directory, layers) {
  const findLayer = (path) => layers.findIndex((layer) => layer.includes(dirname(path)));
  for (const path of globSync("**/*.ts", { cwd: directory })) {
    if (findLayer(path) < 0) {
      yield `${path}: its directory is in no layer`;
      continue;
    }
    const source = readFileSync(join(directory, path), "utf8");
    for (const { fileName } of typescript.preProcessFile(source).importedFiles) {
      if (!fileName.startsWith(".")) continue;
      const imported = join(dirname(path), fileName);
      if (dirname(imported) !== dirname(path) && findLayer(imported) >= findLayer(path))
        yield `${path}: imports ${imported}, which is not in a lower layer`;
    }
  }
}

/** Returns the DEPENDS list of each CMake library under `directory`, by the library's directory. */
function readLibraryDependencies(directory) {
  return new Map(
    globSync("*/**/CMakeLists.txt", { cwd: directory }).map((path) => {
      const text = readFileSync(join(directory, path), "utf8");
      const [, names = ""] =
        /add_tile_library\([^)]*?DEPENDS\s(.*?)(\s(MLIR|LLVM)\s|\))/s.exec(text) ?? [];
      return [dirname(path), names.match(/\S+/g) ?? []];
    }),
  );
}

/** Yields a message for each cycle of libraries, and for each include that DEPENDS does not list. */
export function* findIncludeViolations(directory) {
  const dependencies = readLibraryDependencies(directory);
  for (const [library, directDependencies] of dependencies) {
    const reachable = new Set(directDependencies);
    for (const dependency of reachable)
      for (const next of dependencies.get(dependency) ?? []) reachable.add(next);
    if (reachable.has(library)) yield `${library}: depends on itself through a cycle`;
  }
  for (const path of globSync("**/*.{h,cpp}", { cwd: directory })) {
    const library = dirname(path);
    if (!dependencies.has(library)) {
      yield `${path}: its directory has no CMakeLists.txt`;
      continue;
    }
    const allowed = [library, ...dependencies.get(library)];
    const source = readFileSync(join(directory, path), "utf8");
    for (const [, header] of source.matchAll(/^#include "(.*)"/gm))
      if (existsSync(join(directory, header)) && !allowed.includes(dirname(header)))
        yield `${path}: includes ${header}, but DEPENDS does not list ${dirname(header)}`;
  }
}

if (import.meta.main) {
  const [lib, native] = ["lib", "native"].map((name) => join(root, name));
  const report = (directory, violations) => {
    for (const violation of violations) {
      console.error(`${relative(root, directory)}/${violation}`);
      process.exitCode = 1;
    }
  };
  report(lib, findImportViolations(lib, LIB_LAYERS));
  report(native, findIncludeViolations(native));
}
