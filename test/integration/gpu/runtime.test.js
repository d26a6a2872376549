// Calls on a GPU: device tensors, staging of host tensors, async calls and driver errors.

import { compile, DeviceTensor, targets, tensor, toDevice } from "tilejit";
import { matmul } from "tilejit/kernels";
import { describe, expect, test } from "vitest";
import { recordLaunches, runInSubprocess } from "../../support/gpu.js";

const DOUBLE =
  "kernel double(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { tile_grid i in N by B { y[i] = 2 * x[i] } }";
const double = compile(DOUBLE, { target: "cuda" });
const gpuMatmul = matmul.with({ target: "cuda" });
const createIota = (length) => Float32Array.from({ length }, (_, index) => index);
const readValues = (deviceTensor) => [...deviceTensor.toHost().data];

describe("a DeviceTensor", () => {
  test("passes between kernels, and an omitted output is allocated as one", () => {
    const result = double(double(toDevice(createIota(3))));
    expect(result).toBeInstanceOf(DeviceTensor);
    expect([result.shape, result.dtype, readValues(result)]).toEqual([[3], "f32", [0, 4, 8]]);
  });

  test("can be passed together with host tensors", () => {
    expect([...double(toDevice(createIota(3)), new Float32Array(3))]).toEqual([0, 2, 4]);
    expect(readValues(double(createIota(3), toDevice(createIota(3))))).toEqual([0, 2, 4]);
  });

  test("is a dense copy of a view, and keeps its element type", () => {
    const view = tensor
      .from(
        [
          [1, 2, 3],
          [4, 5, 6],
        ],
        { dtype: "bf16" },
      )
      .transpose(1, 0)
      .step(-1, 1);
    const copy = toDevice(view);
    expect([copy.dtype, copy.shape]).toEqual(["bf16", [3, 2]]);
    expect([...tensor.from(copy.toHost(), { dtype: "f32" }).data]).toEqual([3, 6, 2, 5, 1, 4]);
    expect(() => toDevice(new Uint16Array(2))).toThrow(/dtype option/);
  });

  test("of a flat array has its sizes inferred", () =>
    expect(
      readValues(
        gpuMatmul(toDevice(createIota(6)), toDevice(createIota(6)), toDevice(createIota(4))),
      ),
    ).toEqual([10, 13, 28, 40]));

  test("may be both an input and the output", () => {
    const x = toDevice(createIota(4));
    expect(readValues(double(x, x))).toEqual([0, 2, 4, 6]);
    expect(readValues(gpuMatmul(x, x, x))).toEqual([8, 12, 24, 44]);
  });

  test("may be empty", () => expect(readValues(double(toDevice(createIota(0))))).toEqual([]));

  test("is rejected after dispose(), and by a CPU target", () => {
    const x = toDevice(createIota(3));
    expect(() => compile(DOUBLE)(x)).toThrow("x is on GPU 0, but double runs on the CPU");
    expect(() => tensor.from(x)).toThrow(/call its toHost/);
    x.dispose();
    x.dispose();
    expect(() => double(x)).toThrow("x is a DeviceTensor that is disposed");
    expect(() => x.toHost()).toThrow(TypeError);
  });
});

test("a repeated call is one launch", () => {
  const [x, y] = [toDevice(createIota(5000)), toDevice(createIota(5000))];
  double(x, y);
  expect(recordLaunches(() => double(x, y))).toHaveLength(1);
});

test("alternating calls of two sizes use their own launch parameters", () => {
  const histogram = compile(
    "kernel count(ids: Tensor<i32, [N]>, out y: Tensor<i32, [N]>) { temp t: Tensor<i32, [N]>; tile_grid i in N by B { atomic_add(t[ids[i]], 1) }; tile_grid j in N by C { y[j] = t[j] } }",
    { target: "cuda" },
  );
  for (const length of [5000, 9000, 5000, 9000])
    expect(histogram(new Int32Array(length).fill(length - 1)).get(length - 1)).toBe(length);
});

test("outputs that are interleaved in one buffer are both copied to the host", () => {
  const split = compile(
    "kernel split(x: Tensor<f32, [N]>, out a: Tensor<f32, [N]>, out b: Tensor<f32, [N]>) { tile_grid i in N by B { a[i] = x[i]; b[i] = -1 - x[i] } }",
    { target: "cuda" },
  );
  const data = new Float32Array(6);
  split(createIota(3), ...[0, 1].map((offset) => ({ data, shape: [3], stride: [2], offset })));
  expect([...data]).toEqual([0, -1, 1, -2, 2, -3]);
});

describe("async calls", () => {
  test("run in order, and toHost waits for them", async () => {
    const x = toDevice(createIota(3));
    const calls = [double.async(x, x), double.async(x, x), double.async(x, new Float32Array(3))];
    expect(readValues(x)).toEqual([0, 4, 8]);
    expect([...(await Promise.all(calls))[2]]).toEqual([0, 8, 16]);
  });

  test.each([
    "tile_grid i in N { while x[i] >= 0 { y[i] = 1 } }",
    "while x[0] >= 0 { tile_grid i in N { y[i] = 1 } }",
  ])("are cancelled by a signal in %s", async (body) => {
    const spin = compile(`kernel spin(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { ${body} }`, {
      target: "cuda",
    });
    const terminatingInput = Float32Array.of(-1, -1);
    spin(terminatingInput);
    await expect(
      spin.with({ signal: AbortSignal.timeout(100) }).async(createIota(2)),
    ).rejects.toThrow(/timeout/);
    expect([...spin(terminatingInput).data]).toEqual([0, 0]);
  });
});

describe("in a subprocess", () => {
  const PRELUDE = `
    import { compile, targets, toDevice } from "tilejit";
    const double = compile(${JSON.stringify(DOUBLE)}, { target: "cuda" });
    const logOutcome = (operation) => { try { operation(); console.log("ran"); } catch (error) { console.log(error.name + ": " + error.message); } };`;
  const runScript = (script, env) => runInSubprocess(PRELUDE + script, env).split("\n");

  const USE_GPU = `
    console.log(double.ir("ptx").includes(".entry"), targets().includes("cuda"));
    logOutcome(() => double(new Float32Array(1)));
    logOutcome(() => toDevice(new Float32Array(1)));`;

  test("with no driver, code compiles but a call reports the missing driver", ({ skip }) => {
    const [availability, ...errors] = runScript(USE_GPU, { LD_LIBRARY_PATH: "" });
    skip(availability === "true true", "this machine has a driver");
    expect(availability).toBe("true false");
    expect(errors).toEqual(
      Array(2).fill(expect.stringMatching(/^TargetError: .*lacks an NVIDIA driver \(libcuda.so.1/)),
    );
  });

  test("with no GPU, the error includes the driver's error code", () => {
    expect(targets()).toEqual(expect.arrayContaining(["cuda", "sm_80"]));
    expect(runScript(USE_GPU, { PTX_SIMULATOR_DEVICES: "0" })).toEqual([
      "true false",
      ...Array(2).fill(
        expect.stringMatching(
          /^TargetError: .*lacks an NVIDIA GPU \(cuInit returned CUDA_ERROR_NO_DEVICE/,
        ),
      ),
    ]);
  });

  test("the device option selects the GPU", () =>
    expect(
      runScript(
        `
        const x = toDevice(Float32Array.of(4), { device: 1 });
        const y = double.with({ device: 1 })(x);
        console.log(y.device, y.toHost().get(0), double(Float32Array.of(5)).get(0));
        logOutcome(() => double(x));
        logOutcome(() => double.with({ device: 2 })(new Float32Array(1)));`,
        { PTX_SIMULATOR_DEVICES: "2" },
      ),
    ).toEqual([
      "1 8 10",
      expect.stringMatching(/^TypeError: x is on GPU 1, but double runs on GPU 0/),
      expect.stringMatching(/^TargetError: .*lacks GPU 2 \(the device count is 2/),
    ]));

  test("running out of memory is a RangeError, and dispose() and garbage collection free memory", () => {
    const outOfMemoryError = expect.stringMatching(
      /^RangeError: cannot allocate 2400000 bytes .*CUDA_ERROR_OUT_OF_MEMORY/,
    );
    expect(
      runScript(
        `
        const largeArray = new Float32Array(600_000);
        let resident = toDevice(largeArray);
        logOutcome(() => toDevice(largeArray));
        logOutcome(() => double(largeArray));
        logOutcome(() => double(new Float32Array(9)));
        resident.dispose();
        logOutcome(() => (resident = toDevice(largeArray)));
        resident = undefined;
        for (let iteration = 0; iteration < 3; iteration++) { gc(); await new Promise(setImmediate); }
        logOutcome(() => toDevice(largeArray));`,
        { PTX_SIMULATOR_MEMORY: "4000000" },
      ),
    ).toEqual([outOfMemoryError, outOfMemoryError, "ran", "ran", "ran"]);
  });
});
