// Runs the fenced examples of README.md and docs/*.md.
//
//   ```js           A page's blocks run as one module. After a console.log, `// => text` is its output.
//   ```tile         Each kernel compiles. A block with no kernel continues the one before it.
//   ```tile error   Fails with the message in the ```text block that follows.
//   ```LANG excerpt Each line is part of one that the page's module prints; `...` and %names vary.

import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { simulatorDirectory } from "../support/gpu.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const pages = [
  ...readdirSync(root).filter((name) => name === "README.md"),
  ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));

// An example for the target "cuda" finds the simulator where it looks for the driver.
const libraryPath = [simulatorDirectory, process.env.LD_LIBRARY_PATH].filter(Boolean).join(":");

const PRELUDE = `
import { strictEqual as docsEqual } from "node:assert";
import { format as docsFormat } from "node:util";
let docsPrinted;
console.log = (...values) => process.stdout.write((docsPrinted = docsFormat(...values)) + "\\n");
`;

function readCodeBlocks(page) {
  const text = readFileSync(join(root, page), "utf8");
  return [...text.matchAll(/^( *)```(.*)\n([^]*?)^\1```$/gm)].map((match) => ({
    kind: match[2].trim(),
    code: match[3].replace(new RegExp(`^${match[1]}`, "gm"), ""),
    line: text.slice(0, match.index).split("\n").length,
  }));
}

/** Runs `module` in a subprocess, and returns stdout. */
function runModule(module) {
  const checked = module.replace(
    /\/\/ => (.*)$/gm,
    (_, text) => `docsEqual(docsPrinted, ${JSON.stringify(text)});`,
  );
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--input-type=module"], {
    input: PRELUDE + checked,
    cwd: root,
    env: { ...process.env, LD_LIBRARY_PATH: libraryPath },
    encoding: "utf8",
    maxBuffer: 2 ** 26,
    timeout: 240_000,
  });
  expect(status, stderr).toBe(0);
  return stdout;
}

const createLinePattern = (line) =>
  new RegExp(
    line
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replaceAll("\\.\\.\\.", ".*")
      .replace(/%\w+/g, "%\\w+")
      .replace(/\s+/g, "\\s+"),
  );

const findKernelNames = (source) => [...source.matchAll(/^kernel (\w+)/gm)].map(([, name]) => name);

const isRunnable = ({ kind }) => /^(js|tile|tile error|.* excerpt)$/.test(kind);

describe.each(pages.filter((page) => readCodeBlocks(page).some(isRunnable)))("%s", (page) => {
  const blocks = readCodeBlocks(page);
  const filterBlocks = (kind) => blocks.filter((block) => block.kind === kind);
  const excerpts = blocks.filter(({ kind }) => kind.endsWith(" excerpt"));

  if (filterBlocks("js").length + excerpts.length > 0)
    test("its JavaScript runs, and prints what the page shows", () => {
      const printed = runModule(
        filterBlocks("js")
          .map(({ code }) => code)
          .join("\n"),
      );
      for (const { code } of excerpts) {
        const missing = code.split("\n").filter((line) => !createLinePattern(line).test(printed));
        expect(missing).toEqual([]);
      }
    });

  let preceding = "";
  for (const { code, line } of filterBlocks("tile")) {
    const source = (preceding = findKernelNames(code).length ? code : preceding + code);
    test(`the source on line ${line} compiles`, () => {
      expect(findKernelNames(source)).not.toEqual([]);
      for (const kernel of findKernelNames(source))
        expect(() => compile(source, { kernel }).ir("asm")).not.toThrow();
    });
  }

  for (const block of filterBlocks("tile error")) {
    test(`the source on line ${block.line} fails as shown`, () => {
      const shown = blocks[blocks.indexOf(block) + 1];
      expect(shown?.kind).toBe("text");
      const message = shown.code.trim().replace(/^CompileError: /, "");
      const filename = /^(\S+):\d+:\d+: /.exec(message)?.[1];
      expect(() => compile(block.code, { filename })).toThrow(message);
    });
  }
});
