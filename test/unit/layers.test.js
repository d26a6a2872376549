import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findImportViolations, findIncludeViolations } from "../../scripts/layers.js";

function createSourceTree(files) {
  const directory = mkdtempSync(join(tmpdir(), "tilejit-layers-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), contents);
  }
  return directory;
}

describe("the import check", () => {
  const checkImports = (files) => [
    ...findImportViolations(createSourceTree(files), [["low"], ["left", "right"]]),
  ];

  test("accepts imports from a lower layer, the same directory and packages", () => {
    const source = 'import "../low/a.js"; import "./b.js"; import "node:fs";';
    expect(checkImports({ "left/a.ts": source })).toEqual([]);
  });

  test.each([
    ["a higher layer", "low/a.ts", 'import { a } from "../left/a.js";'],
    ["the same layer", "left/a.ts", 'export * from "../right/a.js";'],
    ["a higher layer, for a type", "low/a.ts", 'import type { A } from "../left/a.js";'],
    ["a higher layer, at run time", "low/a.ts", 'await import("../left/a.js");'],
  ])("rejects an import from %s", (_, path, source) => {
    expect(checkImports({ [path]: source })).toEqual([expect.stringMatching(/not in a lower/)]);
  });

  test("rejects a directory that is in no layer", () => {
    expect(checkImports({ "other/a.ts": "" })).toEqual([expect.stringMatching(/in no layer/)]);
  });
});

describe("the include check", () => {
  const checkIncludes = (lowArguments, highArguments) => [
    ...findIncludeViolations(
      createSourceTree({
        "Low/CMakeLists.txt": `add_tile_library(${lowArguments})`,
        "Low/A.h": '#include "mlir/IR/Builders.h"',
        "High/CMakeLists.txt": `add_tile_library(${highArguments})`,
        "High/B.cpp": '#include "Low/A.h"',
      }),
    ),
  ];

  test("accepts an include from a listed dependency", () => {
    expect(checkIncludes("", "DEPENDS Low MLIR IR")).toEqual([]);
  });

  test("rejects an include from an unlisted directory", () => {
    expect(checkIncludes("", "MLIR IR")).toEqual([expect.stringMatching(/does not list Low/)]);
  });

  test("rejects a cycle", () => {
    expect(checkIncludes("DEPENDS High", "DEPENDS Low")).toHaveLength(2);
  });
});
