// Drives the REPL through a real terminal, with tmux.

import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { cliPath, createWorkingDirectory } from "../support/commands.js";
import { readExample } from "../support/tensors.js";

const { path, run } = createWorkingDirectory();
const runTmux = (...args) => run("tmux", "-S", "socket", "-f", "/dev/null", ...args);
const pressKeys = (...keys) => runTmux("send-keys", ...keys);
const captureScreen = (...flags) => runTmux("capture-pane", "-p", "-J", ...flags);
const waitForOutput = (pattern) =>
  vi.waitFor(() => expect(captureScreen()).toMatch(pattern), { timeout: 20_000, interval: 100 });

/** Pastes `text` after clearing the screen, and waits for `expectedOutput` and the next prompt. */
async function submitInput(text, expectedOutput) {
  pressKeys("C-l");
  await waitForOutput(/^tile> ?\s*$/);
  runTmux("set-buffer", `${text.trim()}\n`);
  runTmux("paste-buffer");
  await waitForOutput(expectedOutput);
  await waitForOutput(/tile> ?\s*$/);
}

beforeAll(async () => {
  runTmux(
    "new-session",
    "-d",
    "-x",
    "200",
    "-y",
    "600",
    "-e",
    "TILEJIT_REPL_HISTORY=history",
    "-e",
    "FORCE_COLOR=1",
    process.execPath,
    cliPath,
  );
  await waitForOutput(/tile>/);
  await submitInput(readExample("matmul"), /^kernel matmul\(.*\)$/m);
  await submitInput("const a = tensor.from([[1, 2], [3, 4]]); 6 * 7", /42/);
});
afterAll(() => runTmux("kill-server"));

const EXPECTED_PRODUCT = "[[ 7. 10.]\n [15. 22.]]";

test("a pasted kernel is called, and its result prints as NumPy's would", () =>
  submitInput("matmul(a, a)", EXPECTED_PRODUCT));

test("a schedule takes effect, and .bench times it", async () => {
  await submitInput("schedule matmul {\n tile BK = 24\n}", /^kernel matmul/m);
  await submitInput(".explain M=64 N=64 K=64", /BK = 24/);
  await submitInput(".bench", /GFLOP\/s/);
});

test(".ir highlights a stage, and prints its diff", async () => {
  await submitInput(".ir tile", /tile\.matmul/);
  expect(captureScreen("-e")).toContain("mtile.matmul");
  await submitInput(".ir diff linalg", /^-.*tile\.matmul[^]*^\+.*linalg\.matmul/m);
});

test("commands use the last call's types and const parameters", async () => {
  await submitInput(
    "kernel flip<T>(x: Tensor<T, [N]>, out y: Tensor<T, [N]>, const neg: bool = false) {\n y[:] = neg ? exp(x[:]) : x[:]\n}",
    /^kernel flip/m,
  );
  await submitInput("flip(Float64Array.of(0), undefined, true)", /\[1\.\]/);
  await submitInput(".ir tile", /\bexp %.*f64/);
  await submitInput(".ir tile N=oops", /must be a decimal integer/);
  await submitInput(".ir tile", /\bexp %.*f64/);
  await submitInput(".ir tile neg=true", /\bexp %.*f32/);
});

test("an error leaves the declarations unchanged", async () => {
  await submitInput(
    "kernel matmul(out y: Tensor<f32, [N]>) {\n y[:] = nothing\n}",
    /CompileError.*nothing/,
  );
  await submitInput("matmul(a)", /TypeError/);
  await submitInput("matmul(a, a)", EXPECTED_PRODUCT);
});

test("Ctrl-C cancels an infinite loop", async () => {
  await submitInput(
    "kernel spin(n: i32, inout y: Tensor<i32, [1]>) {\n while n > 0 { y[0] += 1 }\n}",
    /^kernel spin/m,
  );
  await submitInput("const y = new Int32Array(1); spin(0, y)", /Int32Array/);
  pressKeys("console.log('go' + 'ing'); spin(1, y)", "Enter");
  await waitForOutput(/going/);
  pressKeys("C-c");
  await waitForOutput(/interrupted|cancelled/);
  await submitInput("matmul(a, a)", EXPECTED_PRODUCT);
});

test("history and completion work", async () => {
  await submitInput("1000 + 234", /1234/);
  pressKeys("C-l", "Up");
  await waitForOutput(/^tile> 1000 \+ 234\s*$/);
  pressKeys("C-u", "matm", "Tab");
  await waitForOutput(/tile> matmul\s*$/);
  pressKeys("C-u");
  await vi.waitFor(() => expect(readFileSync(path("history"), "utf8")).toContain("1000 + 234"));
});
