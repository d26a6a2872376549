import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    setupFiles: ["test/support/setup.js"],
    // The tests run the built package, just as Node loads it for a user.
    server: { deps: { external: [/\/(dist|\.build\/lib)\//] } },
    execArgv: ["--expose-gc"],
    maxWorkers: "100%",
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
