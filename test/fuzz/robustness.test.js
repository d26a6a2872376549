// No source, argument or termination path may crash the process, hang it, or produce a wrong result.
// TILEJIT_FUZZ_INPUTS sets how many inputs each fuzzer tries, and TILEJIT_FUZZ_SEED the first seed.

import { execFile } from "node:child_process";
import { inspect, promisify } from "node:util";
import { compile, CompileError, tensor } from "tilejit";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { generateDependentLoops, LIMITS, generateLoops } from "../support/limits.js";
import {
  corruptMetadata,
  generateMutatedSource,
  EDGE_CASE_VALUES,
  resizeOrDetach,
  createValidTensor,
} from "../support/mutations.js";
import { readExample, createRandom } from "../support/tensors.js";

const INPUT_COUNT = Number(process.env.TILEJIT_FUZZ_INPUTS ?? 500);
const FIRST_SEED = Number(process.env.TILEJIT_FUZZ_SEED ?? 0);

// The engine's own errors, such as a stack overflow, do not come from the global constructors.
const validationErrors = new WeakSet();
beforeAll(() => {
  for (const type of [TypeError, RangeError]) {
    const construct = (_, args) => {
      const error = new type(...args);
      validationErrors.add(error);
      return error;
    };
    vi.stubGlobal(type.name, new Proxy(type, { construct }));
  }
});
afterAll(() => vi.unstubAllGlobals());

const isValidationError = (error) =>
  (error instanceof CompileError && error.line >= 1 && error.column >= 1) ||
  validationErrors.has(error);

/** `testInput` returns if its input is accepted. Any error but a validation error fails the test. */
async function fuzz(testInput) {
  const failures = new Map();
  let accepted = 0;
  for (let seed = FIRST_SEED; seed < FIRST_SEED + INPUT_COUNT; seed++) {
    let input = "";
    try {
      await testInput(createRandom(seed), (shown) => (input = shown));
      accepted++;
    } catch (error) {
      if (!isValidationError(error) && !failures.has(error.message))
        failures.set(error.message, `seed ${seed}: ${error.stack}\n${input}`);
    }
  }
  if (failures.size) expect.fail([...failures.values()].join("\n\n"));
  // The fuzzer must produce both accepted and rejected inputs.
  if (INPUT_COUNT >= 100)
    expect(accepted / INPUT_COUNT).toSatisfy((fraction) => fraction > 0.02 && fraction < 0.9);
}

const AFFINE = `kernel affine(x: Tensor<f32, [M, N]>, bias: Tensor<f32, [N]>, scale: f32, out y: Tensor<f32, [M, N]>) {
  tile_grid m in M by BM, n in N by BN { y[m, n] = x[m, n] * scale + bias[None, n] }
}`;

/** Returns the offset of an argument's element, computed from the documented rules. */
function getElementOffset({ data, shape, stride, offset }, ...indices) {
  const strides = stride ?? (shape.length === 2 ? [shape[1], 1] : [1]);
  const index = indices.reduce(
    (sum, index, dim) => sum + index * Number(strides[dim]),
    Number(offset ?? 0),
  );
  if (!(index in data)) expect.fail("a view that leaves its data was accepted");
  return index;
}

/** Returns the elements of `data`, even if its `length` property was redefined. */
const readContents = (data) => (0 in data ? [...data.values()] : []);

describe("fuzzing", { timeout: 0 }, () => {
  test("a mutated source compiles, or is rejected with a source location", () =>
    fuzz((rand, recordInput) => {
      const kernel = compile(recordInput(generateMutatedSource(rand)), {
        target: rand.pick(["avx2", "sm_80"]),
      });
      kernel.ir(rand.chance(0.1) ? kernel.stages.at(-3) : "tile");
    }));

  test("a call with corrupted arguments is correct, or is rejected and writes nothing", () => {
    const affine = compile(AFFINE);
    return fuzz(async (rand) => {
      const shape = [rand.int(0, 4), rand.int(0, 9)];
      const tensors = [shape, [shape[1]], shape].map((item) => createValidTensor(rand, item));
      const [x, bias, y] = tensors;
      const arrays = tensors.map(({ data }) => data);
      const buffers = arrays.map(({ buffer }) => buffer);
      const before = new Map(arrays.map((data) => [data, readContents(data)]));
      // Two valid calls, on copies, install the fast path for these shapes.
      const [x0, bias0, y0] = tensors.map((item) => ({ ...item, data: item.data.slice() }));
      for (let iteration = rand.pick([0, 2]); iteration > 0; iteration--) affine(x0, bias0, 3, y0);
      for (let mutationCount = rand.int(0, 2); mutationCount > 0; mutationCount--)
        corruptMetadata(rand, rand.pick(tensors), tensors);
      const args = [
        { ...x },
        { ...bias },
        rand.chance(0.1) ? rand.pick(EDGE_CASE_VALUES) : 3,
        { ...y },
      ];
      // A getter may run twice, and a buffer that shrinks and then grows loses its tail.
      const mutateBuffer = () => {
        resizeOrDetach(rand, rand.pick(buffers));
        arrays.forEach((data, index) => before.get(data).splice(buffers[index].byteLength / 4));
      };
      if (rand.chance(0.1)) mutateBuffer();
      else if (rand.chance(0.3)) {
        const [host, key] = [args[rand.pick([0, 1, 3])], rand.pick(Object.keys(x))];
        const value = host[key];
        Object.defineProperty(host, key, { get: () => (mutateBuffer(), value) });
      }

      // A buffer that has grown holds zeros past its old end.
      const getOldValue = (data, index) => before.get(data)[index] ?? 0;
      const written = new Map();
      const expectWritten = () => {
        for (const data of arrays) {
          const getExpected = (index) =>
            (data === y.data ? written.get(index) : undefined) ?? getOldValue(data, index);
          const actual = readContents(data);
          if (
            actual.some(
              (value, index) => value !== getExpected(index) && !Number.isNaN(getExpected(index)),
            )
          )
            expect.fail("an element is wrong");
        }
      };
      try {
        await (rand.chance(0.2) ? affine.async(...args) : affine(...args));
      } catch (error) {
        expectWritten();
        throw error;
      }
      const scale = Math.fround(Number(args[2]));
      for (let m = 0; m < y.shape[0]; m++) {
        for (let n = 0; n < y.shape[1]; n++) {
          const product = getOldValue(x.data, getElementOffset(x, m, n)) * scale;
          written.set(
            getElementOffset(y, m, n),
            Math.fround(product + getOldValue(bias.data, getElementOffset(bias, n))),
          );
        }
      }
      expectWritten();
    });
  });

  test("a buffer may shrink or be transferred while a call is pending", () => {
    const affine = compile(AFFINE);
    return fuzz(async (rand) => {
      const [x, bias, y] = [[9, 64], [64], [9, 64]].map((shape) => createValidTensor(rand, shape));
      const calls = [affine.async(x, bias, 3, y), affine.async(x, bias, 2, y)];
      if (rand.chance(0.3)) await Promise.resolve();
      resizeOrDetach(rand, rand.pick([x, bias, y]).data.buffer);
      const failures = (await Promise.allSettled(calls)).flatMap(({ reason }) => reason ?? []);
      if (failures.length) throw failures.find((error) => !isValidationError(error)) ?? failures[0];
    });
  });

  test("edge-case options, sizes and shapes are accepted or rejected", () => {
    const affine = compile(AFFINE);
    const names = "target kernel sizes types schedule threads filename signal device".split(" ");
    const directives = "tile vectorize parallel order unroll fuse warps stages".split(" ");
    return fuzz((rand, recordInput) => {
      const [a, b] = [rand.pick(EDGE_CASE_VALUES), rand.pick(EDGE_CASE_VALUES)];
      const use = rand.pick([
        () => compile(a, b),
        () => affine.with({ [rand.pick(names)]: a }).schedule(),
        () => affine.with({ schedule: { [rand.pick(directives)]: a } }).schedule(),
        () => affine.with({ schedule: { tile: { BM: a, BN: b } } }).ir("tile"),
        () => affine.with({ sizes: { M: a, N: b } }).ir("tile"),
        () => affine.schedule({ M: a, N: b }),
        () => affine.ir(a, b),
        () => affine.bind(rand.pick([a, { bias: a }, { scale: a }])),
        () => affine(a, b, 1),
        () => tensor([0, a, b]),
        () => tensor([2], a),
        () => tensor.from(rand.pick([a, [a, b]]), rand.pick([b, { dtype: "i32" }, { shape: b }])),
      ]);
      recordInput(`${use} with ${inspect([a, b])}`);
      use();
    });
  });
});

test("a name that no object can have as a key is rejected", () =>
  expect(() => compile(AFFINE.replace("BM", "__proto__"))).toThrow(/__proto__ is reserved/));

describe("limits", () => {
  test.each(LIMITS)("too many %s are rejected", (_, generateSource, within, beyond, message) => {
    compile(generateSource(within));
    const expectedError = expect.objectContaining({
      name: "CompileError",
      message: expect.stringMatching(message),
    });
    expect(() => compile(generateSource(beyond))).toThrow(expectedError);
  });

  test("code that would overflow the stack is rejected", () => {
    const kernel = compile(generateLoops(2500), { target: "avx512" });
    const expectedError = expect.objectContaining({
      name: "CompileError",
      message: expect.stringMatching(/of stack/),
    });
    expect(() => kernel.ir("asm", { N: 100_000 })).toThrow(expectedError);
  });

  test("loops whose bounds depend on one another do not double the work at each level", () =>
    expect(compile(generateDependentLoops(60)).ir("tile")).toContain("tile.store"));

  test("a block beyond any size is rejected as too large", () => {
    const source = "kernel k(out y: Tensor<f32, [N]>) { tile_grid i in N by 2 ** 58 { y[i] = 1 } }";
    expect(() => compile(source)(new Float32Array(4))).toThrow(/the limit is 2 \*\* 53 - 1/);
  });

  test("a result larger than any memory is rejected", () => {
    const broadcast = (...shape) => ({
      data: new Float32Array(1),
      shape,
      stride: shape.map(() => 0),
    });
    for (const size of [2 ** 21, 2 ** 31, 2 ** 53 - 1]) {
      expect(() => compile(AFFINE)(broadcast(size, size), broadcast(size), 1)).toThrow(
        expect.toSatisfy(isValidationError),
      );
    }
  });
});

describe("processes and workers", () => {
  const SPIN = `kernel spin(inout state: Tensor<i32, [N]>) {
    tile_grid i in N { while state[i] >= 0 { state[i] = (state[i] + 1) % 1000 + 1 } }
  }`;
  const PRELUDE = `
    const { once } = require("node:events");
    const { parentPort, Worker, workerData } = require("node:worker_threads");
    const { compile } = require("tilejit");
    const matmul = (options) => compile(${JSON.stringify(readExample("matmul"))}, { threads: 4, ...options });
    const spin = () => compile(${JSON.stringify(SPIN)}, { threads: 4 });
    const square = (size, value) => new Float32Array(size * size).fill(value);
    const multiply = (run, size) => run(square(size, 1), square(size, 2), square(size, 0));
  `;
  const wrapScript = (main) => `${PRELUDE}; (async () => { ${main} })()`;

  /** Runs `main` in a subprocess, which must exit by itself with status 0, and returns stdout. */
  async function runScript(main, worker = "") {
    const start = `const start = (workerData) => new Worker(${JSON.stringify(wrapScript(worker))}, { eval: true, workerData });`;
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["-e", wrapScript(start + main)],
      {
        cwd: new URL("../..", import.meta.url),
        timeout: 240_000,
        killSignal: "SIGKILL",
      },
    );
    return stdout.trim();
  }

  test("eight workers compile and call at once", async () => {
    const output = await runScript(
      `const results = Array.from({ length: 8 }, (_, index) => once(start(index), "message"));
       console.log((await Promise.all(results)).join());`,
      // Pairs of workers use the same cache entry.
      `const kernel = matmul({ schedule: { tile: { BK: 16 << (workerData % 4) } } });
       let correctCount = 0;
       for (let round = 0; round < 10; round++) {
         const c = await multiply(round % 2 ? kernel : kernel.async, 200);
         correctCount += c.every((value) => value === 400);
       }
       parentPort.postMessage(correctCount);`,
    );
    expect(output).toBe(Array(8).fill(10).join());
  });

  test.each([
    ["plain calls", "const kernel = matmul(); for (;;) { multiply(kernel, 300); ready(); }"],
    ["a compilation", `multiply(matmul({ cache: false }).async, 300); ready();`],
    [
      "an endless async call",
      "const k = spin(); await k.prepare({ N: 4 }); k.async(new Int32Array(4)); ready();",
    ],
  ])("a worker is terminated during %s, and the pool still works", async (_, work) => {
    const output = await runScript(
      `const worker = start();
       await once(worker, "message");
       await worker.terminate();
       console.log(multiply(matmul(), 300).every((value) => value === 600));`,
      `const ready = () => parentPort.postMessage("ready"); ${work}`,
    );
    expect(output).toBe("true");
  });

  test.each([
    ["exits once its calls have finished", "console.log(multiply(matmul(), 300)[0] === 600);"],
    [
      "waits for a pending call, and then exits",
      "multiply(matmul().async, 300).then((c) => console.log(c[0] === 600));",
    ],
    [
      "exits during a compilation",
      "multiply(matmul({ cache: false }).async, 300); console.log(true); process.exit();",
    ],
    [
      "exits with endless calls pending",
      `const [kernel, state] = [spin(), new Int32Array(4)];
       kernel.async(state);
       kernel.async(state);
       setInterval(() => { console.log(true); process.exit(); }, 300);`,
    ],
  ])("a process %s", async (_, main) => expect(await runScript(main)).toBe("true"));
});
