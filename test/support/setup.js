// Each test file starts with an empty disk cache, and verifies the module after each pass.
// The target "cuda" runs in the PTX simulator.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import "./gpu.js";
import "./program-checks.js";

const directory = mkdtempSync(join(tmpdir(), "tilejit-test-"));
process.env.TILEJIT_CACHE_DIR = directory;
process.env.TILEJIT_VERIFY = "1";
afterAll(() => rmSync(directory, { recursive: true, force: true }));
