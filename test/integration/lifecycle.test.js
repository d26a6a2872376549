// Calls that are cancelled, or whose memory or thread is destroyed, while they run.

import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { simulatorDirectory } from "../support/gpu.js";
import { createSubprocessRunner } from "../support/subprocess.js";

const { buildTestAddon, runModule } = createSubprocessRunner();
const INFINITE_LOOP = JSON.stringify(
  "kernel f(inout x: Tensor<f32, [N]>, shouldRepeat: bool) { while shouldRepeat { x[:] = exp(-x[:]) } }",
);
const increment = compile("kernel f(inout y: Tensor<f32, [N]>) { y[:] += 1 }");

describe("a Worker can be terminated", () => {
  test.each([
    ["native", "await worker.terminate()"],
    ["native", "process.exit()"],
    ["cuda", "await worker.terminate()"],
  ])("during a synchronous call on %s, by %s", (target, termination) => {
    const source = `
      if (isMainThread) {
        const worker = new Worker(import.meta.filename);
        await once(worker, "message");
        await sleep(200);
        console.log("running");
        ${termination};
      } else {
        const kernel = compile(${INFINITE_LOOP}, { target: "${target}" });
        kernel(new Float32Array(4), false);
        parentPort.postMessage("compiled");
        kernel(new Float32Array(4), true);
      }`;
    expect(runModule(source, { env: { LD_LIBRARY_PATH: simulatorDirectory } })).toBe("running");
  });

  test("during an async call on another addon's memory", () =>
    expect(
      runModule(`
        if (isMainThread) {
          const worker = new Worker(import.meta.filename);
          await once(worker, "message");
          console.log(await worker.terminate());
        } else {
          const x = new Float32Array(${buildTestAddon()}.createExternalBuffer());
          const kernel = compile(${INFINITE_LOOP});
          kernel(x, false);
          kernel.async(x, true);
          setTimeout(() => parentPort.postMessage("running"), 50);
        }`),
    ).toBe("1"));

  test("and a long call in one that is not terminated completes", () =>
    expect(
      runModule(`
        if (isMainThread) {
          console.log(...(await once(new Worker(import.meta.filename), "message")));
        } else {
          const kernel = compile("kernel f(inout y: Tensor<f64, []>) { for i in 100_000_000 { y[] += 1 } }");
          parentPort.postMessage(kernel(new Float64Array(1))[0]);
        }`),
    ).toBe("100000000"));
});

test("a resizable buffer from another realm may shrink during a call", () =>
  expect(
    runModule(`
      const x = process.getBuiltinModule("vm").runInNewContext(
        "new Float32Array(new ArrayBuffer(4 << 20, { maxByteLength: 4 << 20 }))");
      const controller = new AbortController();
      const kernel = compile(${INFINITE_LOOP}, { signal: controller.signal });
      kernel(x, false);
      const call = kernel.async(x, true);
      await sleep(20);
      x.buffer.resize(0);
      await sleep(20);
      controller.abort();
      await call.catch((error) => console.log(error.name));`),
  ).toBe("AbortError"));

test("a call on a small view of a large resizable buffer copies only that view", async () => {
  const buffer = new ArrayBuffer(2 ** 29, { maxByteLength: 2 ** 30 });
  const view = { data: new Float32Array(buffer), shape: [3], stride: [-2], offset: 2 ** 26 };
  await increment.async({ ...view, data: new Float32Array(9), offset: 8 });
  const initialRss = process.memoryUsage().rss;
  await increment.async(view);
  expect(process.memoryUsage().rss - initialRss).toBeLessThan(2 ** 28);
  expect([...view.data.subarray(2 ** 26 - 5, 2 ** 26 + 2)]).toEqual([0, 1, 0, 1, 0, 1, 0]);
});

test.each(["electron", "bun", "deno"])("under %s, memory is copied and not pinned", (runtime) =>
  expect(
    runModule(
      `const { canPinMemory } = await import("${new URL("../../.build/lib/native/addon.js", import.meta.url)}");
      const y = Float32Array.of(1, 2);
      await compile(${JSON.stringify(increment.source)}).async(y);
      console.log(canPinMemory, y.join());`,
      { flags: [`--import=data:text/javascript,process.versions.${runtime}="1"`] },
    ),
  ).toBe("false 2,3"),
);

// glibc gives a thread the soft limit as its stack by default, and 2 MiB if there is no limit.
test.each(["512", "$(ulimit -H -s)"])("a large stack frame fits under ulimit -s %s", (limit) =>
  expect(
    runModule(
      `import { generateLoops } from "${new URL("../support/limits.js", import.meta.url)}";
      const kernel = compile(generateLoops(1200));
      await kernel.async(new Float32Array(100_000));
      kernel(new Float32Array(100_000));
      console.log("done");`,
      { shellPrefix: `ulimit -S -s ${limit};` },
    ),
  ).toBe("done"),
);

// Each of these would run for hours.
test.each([
  ["y[:, :] = x[:, :] @ transpose(x[:, :])", { R: 3000, C: 1e9 }],
  ["y[0, 0] = sum(x[:, :])", { R: 2, C: 2 ** 42 }],
  ["y[0, 0] = max(exp(x[0, :]))", { R: 2, C: 2 ** 42 }],
  ["y[0, 0] = sum(arange(C) % 7)", { R: 2, C: 2 ** 42 }],
  ["tile_grid r in R { y[r, 0] = sum(random(1, arange(C) + r)) }", { R: 2, C: 2 ** 42 }],
])("a signal cancels the single operation %s", async (statement, { R, C }) => {
  const controller = new AbortController();
  const kernel = compile(
    `kernel f(x: Tensor<f32, [R, C]>, out y: Tensor<f32, [R, R]>) { ${statement} }`,
    { signal: controller.signal },
  );
  const x = { data: new Float32Array(1), shape: [R, C], stride: [0, 0] };
  const call = kernel.async(x);
  // Long enough for the call to have compiled and started.
  setTimeout(() => controller.abort(), 1500);
  await expect(call).rejects.toMatchObject({ name: "AbortError" });
});

test("a long queue of calls runs in order, and a signal aborts only the calls that have it", async () => {
  const controller = new AbortController();
  const abortable = increment.with({ signal: controller.signal });
  const [completed, aborted] = [new Float32Array(1), new Float32Array(1)];
  const calls = Array.from({ length: 100_000 }, (_, index) =>
    index % 2 ? abortable.async(aborted) : increment.async(completed),
  );
  controller.abort();
  increment(completed);
  const results = await Promise.allSettled(calls);
  expect(results.filter(({ status }) => status === "rejected")).toHaveLength(50_000);
  expect([completed[0], aborted[0]]).toEqual([50_001, 0]);
});

test("tensors and kernels work without code generation from strings", () =>
  expect(
    runModule(
      `const kernel = compile(${JSON.stringify(increment.source)});
      const y = tensor([2, 2]).pick(1, null);
      for (let call = 0; call < 4; call++) kernel(y);
      console.log(y.data.join());`,
      { flags: ["--disallow-code-generation-from-strings"] },
    ),
  ).toBe("0,0,4,4"));
