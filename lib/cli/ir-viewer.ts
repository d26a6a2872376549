// Renders a self-contained HTML page that shows the source beside each stage. Every line of IR is
// tagged with the source line that it came from, which is read from the stage's debug locations.

import { lowerToStage } from "../runtime/code-cache.js";
import type { LaunchPlan } from "../runtime/plan.js";
import { tokenize } from "./highlight.js";

/** A line of a stage, without its location. `sourceLine` is 0 if it has none. */
interface AttributedLine {
  text: string;
  sourceLine: number;
}

const MLIR_LOCATION = / loc\((?:unknown|"(?:[^"\\]|\\.)*":(\d+):\d+|fused\[[^\]]*\])\)/g;
const LLVM_LOCATION_DEFINITION = /^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)/gm;
const LLVM_LOCATION_USE = /,? !dbg (!\d+)/;
const ASSEMBLY_LOCATION = /^\s*\.loc\s+\d+ (\d+)/;
const ASSEMBLY_INSTRUCTION = /^\t[a-z@]/;
const DEBUG_SECTION = /^\s*\.section\s+\.debug/m;
/** Metadata, labels and directives that exist only for the debug information. */
const DEBUG_LINE = /^(!|\.Ltmp|\$L__tmp)|^\s*\.file/;

const STYLE = `
:root { color-scheme: light dark; font: 13px/1.5 ui-monospace, monospace; }
body { display: grid; grid-template: auto 1fr / minmax(20em, 2fr) 3fr; height: 100vh; margin: 0; }
header { grid-column: 1 / -1; display: flex; gap: 0.5em; align-items: center; padding: 0.6em 1em; border-bottom: 1px solid #8886; }
h1 { font-size: inherit; margin: 0 auto 0 0; } h1 small { font-weight: normal; opacity: 0.7; }
button { font: inherit; padding: 0.2em 0.8em; cursor: pointer; } button[aria-pressed="true"] { font-weight: bold; outline: 2px solid #48f; }
section { overflow: auto; white-space: pre; padding: 0.6em 0; } section div { padding: 0 1em; min-width: max-content; }
#source { border-right: 1px solid #8886; counter-reset: line; }
#source div::before { content: counter(line); counter-increment: line; display: inline-block; width: 3em; opacity: 0.5; }
[data-line] { cursor: pointer; } [data-line]:hover { background: #8882; } [data-line].marked { background: #fc05; }
.comment { color: #888; } .string { color: #2a8a3a; } .value { color: #2a7fb8; } .type { color: #b07000; } .operation { color: #a64cc4; } .number { color: #c55; }`;

const SCRIPT = `
const queryAll = (selector) => [...document.querySelectorAll(selector)];
const scrollToMarked = () => document.querySelector(".stage:not([hidden]) .marked")?.scrollIntoView({ block: "center", inline: "start" });
addEventListener("click", ({ target }) => {
  const { line } = target.closest("[data-line]")?.dataset ?? {};
  const { stage } = target.dataset;
  if (line) for (const row of queryAll("[data-line]")) row.classList.toggle("marked", row.dataset.line === line);
  if (stage) for (const pane of queryAll(".stage")) pane.hidden = pane.id !== stage;
  if (stage) for (const button of queryAll("button")) button.ariaPressed = button === target;
  if (stage || target.closest("#source")) scrollToMarked();
});`;

const splitLines = (text: string): string[] => text.trimEnd().split("\n");

const escapeHtml = (text: string): string =>
  text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const highlightAsHtml = (code: string): string =>
  tokenize(code)
    .map(({ text, kind }) =>
      kind ? `<span class="${kind}">${escapeHtml(text)}</span>` : escapeHtml(text),
    )
    .join("");

const renderRow = (html: string, sourceLine: number): string =>
  `<div${sourceLine ? ` data-line="${sourceLine}"` : ""}>${html || " "}</div>`;

/** MLIR prints a location after each op, and so after the closing brace of an op with regions. */
function attributeMlirLines(code: string): AttributedLine[] {
  const lines = splitLines(code).map((text) => ({
    text: text.replace(MLIR_LOCATION, ""),
    sourceLine: Number([...text.matchAll(MLIR_LOCATION)].at(-1)?.[1] ?? 0),
  }));
  const openOps: AttributedLine[] = [];
  for (const line of lines) {
    const isClosing = line.text.trimStart().startsWith("}");
    const isOpening = line.text.endsWith("{");
    if (isOpening && !isClosing) openOps.push(line);
    const firstLine = isClosing && !isOpening ? openOps.pop() : undefined;
    if (firstLine) firstLine.sourceLine = line.sourceLine;
  }
  return lines;
}

/** LLVM IR refers to metadata nodes, and assembly has a `.loc` directive before a run of instructions. */
function attributeLlvmLines(code: string): AttributedLine[] {
  const linesByNode = new Map(
    code.matchAll(LLVM_LOCATION_DEFINITION).map(([, node, line]) => [node, Number(line)]),
  );
  let directiveLine = 0;
  return splitLines(code.split(DEBUG_SECTION)[0]).flatMap((text) => {
    const directive = ASSEMBLY_LOCATION.exec(text);
    if (directive) directiveLine = Number(directive[1]);
    if (directive || DEBUG_LINE.test(text)) return [];
    const [attachment = "", node = ""] = LLVM_LOCATION_USE.exec(text) ?? [];
    const sourceLine =
      linesByNode.get(node) ?? (ASSEMBLY_INSTRUCTION.test(text) ? directiveLine : 0);
    return { text: text.replace(attachment, ""), sourceLine };
  });
}

function renderStage(plan: LaunchPlan, stage: string): string {
  const { stages } = plan.definition.backend;
  const code = lowerToStage(plan, plan.specialize(), stage, { printLocations: true }).toString();
  const isMlir = stages.indexOf(stage) < stages.indexOf("llvm-ir");
  const rows = (isMlir ? attributeMlirLines(code) : attributeLlvmLines(code)).map(
    ({ text, sourceLine }) => renderRow(highlightAsHtml(text), sourceLine),
  );
  const hidden = stage === stages[0] ? "" : " hidden";
  return `<section class="stage" id="${stage}"${hidden}>${rows.join("")}</section>`;
}

export function renderIrViewer(plan: LaunchPlan): string {
  const { name, source } = plan.program;
  const { name: target, stages } = plan.definition.backend;
  const buttons = stages.map(
    (stage, index) =>
      `<button data-stage="${stage}" aria-pressed="${index === 0}">${stage}</button>`,
  );
  const sourceRows = splitLines(source.text).map((text, index) =>
    renderRow(escapeHtml(text), index + 1),
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>${escapeHtml(name)}</title>
<style>${STYLE}</style>
<header><h1>${escapeHtml(`${name} on ${target}`)} <small>Click a line to highlight the code generated from it.</small></h1>${buttons.join("")}</header>
<section id="source">${sourceRows.join("")}</section>
${stages.map((stage) => renderStage(plan, stage)).join("\n")}
<script>${SCRIPT}</script>
</html>
`;
}
