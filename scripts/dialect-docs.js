// Generates docs/dialect.md from the ODS in tablegen/. With --check, it fails if the page is out of date.

import { DIALECTS, runTableGen, updateGeneratedFile } from "./tablegen.js";

const demoteHeadings = (markdown) => markdown.replace(/^#/gm, "##");

/** Runs mlir-tblgen on `file`, and removes the boilerplate of its Markdown. */
const generateMarkdown = (file, ...flags) =>
  runTableGen("mlir-tblgen", [file], ...flags).replace(/^<!--.*|^\[TOC\]$/gm, "");

function describeDialect({ name, directory }) {
  const reference = generateMarkdown(
    `${directory}/${directory}.td`,
    "-gen-dialect-doc",
    `-dialect=${name}`,
  )
    .replace(`# '${name}' Dialect`, `# The \`${name}\` dialect`)
    .replace(/ \(::tile::\w+\)$/gm, "")
    // The examples show the syntax, and each enum attribute lists its cases.
    .replace(/^Syntax:\s+```\n[^]*?```$/gm, "")
    .replace(/^(Traits|Interfaces|Effects): .*$/gm, "")
    .replace(/^#### .*:$/gm, "")
    .replace(/^## Enums\n[^]*/m, "");
  const passes = generateMarkdown(`${directory}/Passes.td`, "-gen-pass-doc").replaceAll(
    "### `-",
    "### `--",
  );
  return demoteHeadings(`${reference}\n## Passes\n${passes}`);
}

await updateGeneratedFile(
  "docs/dialect.md",
  `<!-- Generated from tablegen/ by \`node scripts/dialect-docs.js\`. Edit those files instead. -->

# Dialects and passes

\`tile-opt\` runs each pass by its flag. The files in \`native/Pipelines\` define their order.

${DIALECTS.map(describeDialect).join("\n")}`,
);
