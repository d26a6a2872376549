// How the runtime shares the driver and the device's memory with the rest of the process.

import { compile } from "tilejit";
import { expect, test } from "vitest";
import { createSubprocessRunner } from "../../support/subprocess.js";
import { simulatorDirectory } from "../../support/gpu.js";

const { buildTestAddon, runModule } = createSubprocessRunner();
const SOURCE =
  "kernel f(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { tile_grid i in N by B { y[i] = x[i] + 1 } }";

const runOnSimulator = (source, env) =>
  runModule(`const increment = compile("${SOURCE}", { target: "cuda" });\n${source}`, {
    env: { LD_LIBRARY_PATH: simulatorDirectory, ...env },
  });

test("targets() creates no context, and a failure to create one is not cached", () =>
  expect(
    runOnSimulator(
      `console.log(targets().includes("cuda"));
      try { increment(Float32Array.of(1)); } catch (error) { console.log(error.message.match(/CUDA_\\w+/)[0]); }
      delete process.env.PTX_SIMULATOR_NO_CONTEXT;
      console.log(increment(Float32Array.of(1)).get(0));`,
      { PTX_SIMULATOR_NO_CONTEXT: "1" },
    ),
  ).toBe("true\nCUDA_ERROR_OUT_OF_MEMORY\n2"));

test("a call preserves the thread's current context", () =>
  expect(
    runOnSimulator(
      `toDevice(increment.with({ device: 1 })(Float32Array.of(1))).dispose();
      console.log(${buildTestAddon()}.getCurrentDevice());`,
      { PTX_SIMULATOR_DEVICES: "2" },
    ),
  ).toBe("-1"));

test("a synchronous loop frees the tensors that it drops", () =>
  expect(
    runOnSimulator(
      `let x = toDevice(new Float32Array(1 << 14));
      for (let index = 0; index < 100; index++) x = increment(x);
      console.log(x.toHost().get(0));`,
      { PTX_SIMULATOR_MEMORY: String(1 << 20) },
    ),
  ).toBe("100"));

test("dispose() frees memory while the calls of several Workers overlap", () =>
  expect(
    runOnSimulator(
      `if (isMainThread) {
        const workers = [1, 2, 3].map(() => new Worker(import.meta.filename));
        console.log((await Promise.all(workers.map((worker) => once(worker, "message")))).join());
      } else {
        const x = toDevice(new Float32Array(1 << 16));
        let count = 0;
        for (; count < 60; count++) (await increment.async(x)).dispose();
        parentPort.postMessage(count);
      }`,
      { PTX_SIMULATOR_MEMORY: String(3 << 20) },
    ),
  ).toBe("60,60,60"));

test("prepare() and async never run the driver's compiler on the JavaScript thread", () =>
  expect(
    runOnSimulator(`const { native } = await import("${new URL("../../../.build/lib/native/addon.js", import.meta.url)}");
      native.DeviceCode = class extends native.DeviceCode {
        load() { throw new Error("synchronous load"); }
      };
      await Promise.all([increment.prepare({ N: 4 }), increment.prepare({ N: 4 })]);
      increment.dispose();
      console.log((await increment.async(Float32Array.of(1, 2, 3, 4))).data.join());`),
  ).toBe("2,3,4,5"));

test("sm_80 code fits a later GPU that has less shared memory", () =>
  expect(
    runOnSimulator(
      `import { attention } from "${new URL("../../../dist/kernels/index.js", import.meta.url)}";
      const q = tensor([1, 1, 64, 256]);
      q.data.fill(0.5);
      console.log(attention.with({ target: "sm_80" })(q, q, q).get(0, 0, 63, 255));`,
      { PTX_SIMULATOR_SHARED: String(99 << 10) },
    ),
  ).toBe("0.5"));

test("a kernel with more arguments than a launch accepts is a CompileError", () => {
  const emitPtx = (inputCount) => {
    const type = "Tensor<f32, [A, B, C, D]>";
    const inputs = Array.from({ length: inputCount }, (_, index) => `x${index}: ${type}`);
    const source = `kernel f(${inputs}, out y: ${type}) { y[:, :, :, :] = x0[:, :, :, :] }`;
    return compile(source, { target: "sm_80" }).ir("ptx", { A: 8, B: 8, C: 8, D: 8 });
  };
  const [firstEntry] = emitPtx(55).match(/\.entry[^)]*/);
  expect(firstEntry.match(/\.param /g)).toHaveLength(4096 / 8);
  expect(() => emitPtx(56)).toThrow(
    expect.objectContaining({
      name: "CompileError",
      message: expect.stringMatching(/limit is 508/),
    }),
  );
});
