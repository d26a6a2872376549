import { execFileSync } from "node:child_process";
import ndarray from "ndarray";
import { compile, TargetError, targets, tensor } from "tilejit";
import { describe, expect, test, vi } from "vitest";
import { native } from "../../.build/lib/native/addon.js";
// `getDispatcher` accepts only kernels from the unbundled `compile`.
import { compile as compileUnbundled, getDispatcher } from "../../.build/lib/api/kernel.js";
import { readExample, expectClose, createRandomTensor, createRandom } from "../support/tensors.js";

const matmul = compile(readExample("matmul"));
const compileElementwise = (expression, type = "f32", options = {}) =>
  compile(
    `kernel k${type === "T" ? "<T>" : ""}(x: Tensor<${type}, [N]>, out y: Tensor<${type}, [N]>) { tile_grid i in N by B { y[i] = ${expression} } }`,
    options,
  );
const createIota = (length, Type = Float32Array) => Type.from({ length }, (_, index) => index);
const EXPECTED_PRODUCT = [10, 13, 28, 40];

describe("argument forms", () => {
  test("the lengths of three flat arrays determine M, N and K, and the output is returned", () => {
    const c = new Float32Array(4);
    expect(matmul(createIota(6), createIota(6), c)).toBe(c);
    expect([...c]).toEqual(EXPECTED_PRODUCT);
  });

  test("an omitted output is returned as an aligned ndarray", () => {
    const c = matmul(ndarray(createIota(6), [2, 3]), createIota(6));
    expect([c.shape, c.get(1, 0), native.getDataAddress(c.data) % 64]).toEqual([[2, 2], 28, 0]);
  });

  test.each([
    ["a transposed ndarray", ndarray(Float32Array.of(0, 3, 1, 4, 2, 5), [3, 2]).transpose(1, 0)],
    ["a reversed ndarray", ndarray(createIota(6).reverse(), [2, 3]).step(-1, -1)],
    ["a subview of an ndarray", ndarray(Float32Array.of(9, 0, 1, 2, 9, 3, 4, 5), [2, 4]).lo(0, 1)],
    ["an onnxruntime tensor", { data: createIota(6), dims: [2, 3], type: "float32" }],
    [
      "a stdlib ndarray",
      {
        data: createIota(7).map((value) => value - 1),
        shape: [2, 3],
        strides: [3, 1],
        offset: 1,
        dtype: "float32",
      },
    ],
    [
      "a subarray of shared memory",
      ((shared) => (shared.set(createIota(6), 1), shared.subarray(1)))(
        new Float32Array(new SharedArrayBuffer(28)),
      ),
    ],
  ])("%s is a tensor", (_, a) =>
    expect([...matmul(a, createIota(6), new Float32Array(4))]).toEqual(EXPECTED_PRODUCT),
  );

  test("a stride of 0 broadcasts an input", () => {
    expect([
      ...matmul({ data: createIota(3), shape: [2, 3], stride: [0, 1] }, createIota(6)).data,
    ]).toEqual([10, 13, 10, 13]);
  });

  test("a Buffer and a Uint8ClampedArray have element type u8", () => {
    expect([
      ...compileElementwise("(x[i] + 1) as u8", "u8")(
        Buffer.from([1, 255]),
        new Uint8ClampedArray(2),
      ),
    ]).toEqual([2, 0]);
  });

  test("a generic kernel never guesses the element type of a Uint16Array", () => {
    const double = compileElementwise("(x[i] * 2) as T", "T");
    const data = Uint16Array.of(0x3c00);
    expect(() => double(data)).toThrow(/x is a Uint16Array, which may contain f16, bf16 or u16/);
    expect(() => double(ndarray(data))).toThrow(TypeError);
    expect(double({ data, shape: [1], dtype: "f16" }).get(0)).toBe(2);
    expect(double({ data, dims: [1], type: "float16" }).get(0)).toBe(2);
    expect(double({ data, shape: [1], dtype: "u16" }).get(0)).toBe(0x7800);
    expect(
      double
        .with({ types: { T: "bf16" } })(data)
        .get(0),
    ).toBe(2 ** -6);
    expect(double(double(tensor.from([1], { dtype: "f16" }))).get(0)).toBe(4);
  });

  test("an integer scalar is a number or a BigInt, and must fit", () => {
    const kernel = compile(
      "kernel k(a: i64, b: u8, c: bool, out y: Tensor<i64, []>) { y[] = c ? a + b : 0 }",
    );
    expect([kernel(2n ** 60n, 255, true).get(), kernel(-(2 ** 40), 1n, true).get()]).toEqual([
      2n ** 60n + 255n,
      1n - 2n ** 40n,
    ]);
    expect(() => kernel(1.5, 1, true)).toThrow(/a must be an integer, not 1.5/);
    expect(() => kernel(1, 256, true)).toThrow(RangeError);
    expect(() => kernel(1, 1, "yes")).toThrow(/c must be true or false/);
  });

  test("tensor.from converts nested arrays and tensors", () => {
    const converted = tensor.from(
      [
        [1.9, -2],
        [3, 4],
      ],
      { dtype: "i8" },
    );
    expect([converted.shape, converted.data]).toEqual([[2, 2], Int8Array.of(1, -2, 3, 4)]);
    expect(tensor.from(converted.transpose(1, 0), { dtype: "f64", shape: [4] }).data).toEqual(
      Float64Array.of(1, 3, -2, 4),
    );
    expect(() => tensor.from([[1], [2, 3]])).toThrow(/the nested arrays are ragged/);
    expect(() => tensor([2], "float")).toThrow(TypeError);
  });
});

describe("invalid arguments are rejected before anything is written", () => {
  const detached = createIota(6);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  class WrongLengthArray extends Float32Array {
    get length() {
      return 6;
    }
  }
  test.each(
    [
      [
        [createIota(6), undefined],
        TypeError,
        "matmul takes 3 arguments (a, b and c), but b is missing",
      ],
      [
        [createIota(6, Float64Array), createIota(6)],
        TypeError,
        "a must have element type f32 (Float32Array), not Float64Array",
      ],
      [[[1, 2], createIota(6)], TypeError, "a is a plain array; convert it with tensor.from(a)"],
      [
        [3, createIota(6)],
        TypeError,
        "a must be a typed array, an ndarray or { data, shape }, not 3",
      ],
      [
        [ndarray(createIota(6)), createIota(6)],
        TypeError,
        "a must have rank 2 and shape [M, K], but has shape [6]",
      ],
      [[detached, createIota(6)], TypeError, "the buffer of a is detached"],
      [[createIota(6), createIota(7)], RangeError, "no integer value of"],
      [
        [ndarray(createIota(6), [2, 3]), ndarray(createIota(8), [4, 2])],
        RangeError,
        "dimension 0 of b is 4, but K requires 3 (K = 3 from a)",
      ],
      [
        [{ data: createIota(6), shape: [2, 3], stride: [4, 1] }, createIota(6)],
        RangeError,
        "accesses element 6, but its data has length 6",
      ],
      [
        [{ data: createIota(6), shape: [2, NaN] }, createIota(6)],
        RangeError,
        "a dimension of a cannot be NaN",
      ],
      [
        [createIota(0), createIota(0)],
        RangeError,
        "cannot infer sizes M, K and N: argument a has length 0",
      ],
      [
        [new WrongLengthArray(2), createIota(6)],
        RangeError,
        "has shrunk, or is shorter than its length property",
      ],
    ].map(([args, ErrorClass, message]) => [message, ErrorClass, () => args]),
  )("%s", (message, ErrorClass, args) => {
    const c = new Float32Array(4).fill(77);
    expect(() => matmul(...args(), c)).toThrow(
      expect.objectContaining({ name: ErrorClass.name, message: expect.stringContaining(message) }),
    );
    expect([...c]).toEqual([77, 77, 77, 77]);
  });

  test("too many arguments", () =>
    expect(() => matmul(1, 2, 3, 4)).toThrow(/takes 3 arguments .*, but received 4/));

  test("sizes that flat lengths do not determine are never guessed", () => {
    const softmax = compile(readExample("softmax"));
    expect(() => softmax(createIota(1))).toThrow(
      /cannot infer sizes R and C.*sizes: \{ R: \.\.\. \}, or pass x as an ndarray/,
    );
    expect(softmax.with({ sizes: { C: 3 } })(createIota(6)).shape).toEqual([2, 3]);
    expect(() => softmax.with({ sizes: { C: 3 } })(tensor([2, 4]))).toThrow(
      /C = 3 from the sizes option/,
    );
  });

  test("a length that is not a multiple of its factor", () => {
    expect(() => compile("kernel k(x: Tensor<f32, [2 * H]>) {}")(createIota(7))).toThrow(
      /x has 7 elements, which does not match \[2 \* H\]/,
    );
  });

  test("a failed allocation throws a RangeError", () => {
    const x = { data: createIota(1), shape: [2 ** 21], stride: [0] };
    const y = Float32Array.of(77);
    const kernel = compile(
      "kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, []>) { temp t: Tensor<f64, [N, N]>; y[] = t[0, 0] }",
    );
    expect(() => kernel(x, y)).toThrow(RangeError);
    expect(() => kernel({ ...x, shape: [2 ** 40] }, y)).toThrow(
      /exceeds the limit of 2 \*\* 44 elements/,
    );
    expect(y[0]).toBe(77);
  });
});

describe.each(["native", "cuda", "interpreter"])("overlap, on %s", (target) => {
  test("an output may be an input of a matmul", () => {
    const a = createIota(4);
    expect([...matmul.with({ target })(a, a, a)]).toEqual([2, 3, 6, 11]);
  });

  test("a reversal in place reads every input first", () => {
    const x = createIota(100);
    expect(
      compileElementwise("x[N - 1 - i]", "f32", { target, schedule: { tile: { B: 8 } } })(
        x,
        x.subarray(),
      ),
    ).toEqual(createIota(100).reverse());
  });

  test("interleaved views and column slices may both be written, and overlapping ones may not", () => {
    const writeBoth = compile(
      "kernel k(out a: Tensor<f32, [R, C]>, out b: Tensor<f32, [R, C]>) { a[:, :] = 1; b[:, :] = 2 }",
      { target },
    );
    const storage = tensor([2, 4]);
    writeBoth(storage.step(1, 2), storage.lo(0, 1).step(1, 2));
    expect([...storage.data]).toEqual([1, 2, 1, 2, 1, 2, 1, 2]);
    writeBoth(storage.hi(2, 2), storage.lo(0, 2));
    expect([...storage.data]).toEqual([1, 1, 2, 2, 1, 1, 2, 2]);
    expect(() => writeBoth(storage.hi(2, 3), storage.lo(0, 1))).toThrow(
      /a and b are both written, and may overlap/,
    );
    expect(() => writeBoth({ data: storage.data, shape: [2, 4], stride: [0, 1] })).toThrow(
      /its elements may overlap/,
    );
  });
});

test("an elementwise call in place makes no copy", () => {
  const x = new Float32Array(1 << 22).fill(1);
  const increment = compileElementwise("x[i] + 1");
  increment(x, x.subarray());
  const before = process.memoryUsage().arrayBuffers;
  increment(x, x);
  increment(x, x.subarray());
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(1 << 20);
  expect(x.at(-1)).toBe(4);
});

test("a tensor of more than 2^31 elements is addressed correctly", () => {
  const [rows, columns] = [3, 2 ** 30 + 5];
  const data = new Uint8Array(rows * columns);
  data[data.length - 2] = 9;
  const source = `kernel k(inout x: Tensor<u8, [R, C]>, indices: Tensor<i64, [J]>, out sums: Tensor<i64, [R]>, out gathered: Tensor<u8, [J]>) {
    tile_grid r in R { sums[r] = sum(x[r, :]) }
    gathered[:] = x[R - 1, indices[:]]
    x[:, C - 1] = 4
  }`;
  const [, sums, gathered] = compile(source)(
    { data, shape: [rows, columns] },
    BigInt64Array.of(0n, BigInt(columns - 2)),
  );
  expect([[...sums.data], [...gathered.data], data.at(-1)]).toEqual([[0n, 0n, 9n], [0, 9], 4]);
  const flat = compile(
    "kernel k(x: Tensor<u8, [N]>, out last: Tensor<i64, []>) { last[] = argmax(x[:]) }",
  );
  expect(flat(data).get()).toBe(BigInt(data.length - 2));
});

test("the same call returns the same bits for any alignment of its data", () => {
  const rand = createRandom(9);
  const values = Float32Array.from({ length: 64 * 1000 }, rand);
  const softmax = compile(readExample("softmax"), { sizes: { C: 1000 } });
  const results = [0, 1, 5, 12].map((shift) => {
    const x = new Float32Array(values.length + shift).subarray(shift);
    x.set(values);
    return softmax(x, new Float32Array(values.length + 3 * shift).subarray(3 * shift));
  });
  for (const result of results) expectClose(result, results[0], 0);
});

test("a loop over every length up to 4,096 compiles at most 12 specializations", () => {
  const [data, layerNorm] = [
    new Float32Array(4096 * 8),
    compileUnbundled(`${readExample("layer_norm")} // counted`, { cache: false }),
  ];
  const emitSpy = vi.spyOn(getDispatcher(layerNorm).definition.backend, "emit");
  for (let n = 1; n <= 4096; n++)
    layerNorm({ data, shape: [8, n] }, data.subarray(0, n), data.subarray(0, n));
  expect(emitSpy.mock.calls.length).toBeGreaterThan(0);
  expect(emitSpy.mock.calls.length).toBeLessThanOrEqual(12);
  emitSpy.mockRestore();
});

describe("options", () => {
  test.each([
    [{ taget: "avx2" }, TypeError, 'unknown option "taget"; did you mean target?'],
    [{ target: "avx" }, TypeError, "did you mean avx2?"],
    [{ kernel: "matmull" }, TypeError, "did you mean matmul?"],
    [{ sizes: { Q: 1 } }, TypeError, "matmul has no size Q"],
    [{ sizes: { M: -1 } }, RangeError, "sizes.M must be an integer >= 0"],
    [{ types: { T: "f32" } }, TypeError, "matmul has no generic type T"],
    [{ threads: 0 }, RangeError, "threads must be an integer >= 1"],
    [{ schedule: { tiles: {} } }, TypeError, "did you mean tile?"],
    [
      { schedule: { tile: { BM: 0.5 } } },
      RangeError,
      "schedule.tile.BM must be a positive integer",
    ],
    [{ schedule: { tile: { BX: 4 } } }, Error, "matmul has no block size named BX"],
  ])("%j is rejected", (options, ErrorClass, message) => {
    expect(() => compile(readExample("matmul"), options)).toThrow(ErrorClass);
    expect(() => compile(readExample("matmul"), options)).toThrow(message);
  });

  test("any target compiles, and calling one that cannot run names the missing feature", () => {
    const unsupportedTarget = ["neon", "avx2"].find((name) => !targets().includes(name));
    const kernel = matmul.with({ target: unsupportedTarget });
    expect(kernel.ir("asm")).toMatch(/fmla|vfmadd/);
    expect(() => kernel(createIota(1), createIota(1), createIota(1))).toThrow(TargetError);
    expect(() => kernel(createIota(1), createIota(1), createIota(1))).toThrow(
      /it lacks an (aarch64|x86_64) CPU|it lacks .*avx2/,
    );
  });

  test("the most specific schedule wins, directive by directive, and the option overrides the source", () => {
    const source = `${readExample("matmul")}
      schedule matmul for avx2 { tile BM = 8 }
      schedule matmul for cpu { tile BM = 16, BN = 2 * 16; vectorize 16; order n, m }
      schedule matmul { tile BM = 4, BN = 4, BK = 4; unroll k by 2; serial tile_grid; fuse off }
      schedule matmul for gpu { tile BK = 64; warps 8 }`;
    expect(compile(source, { target: "avx2", schedule: { tile: { BK: 48 } } }).schedule()).toEqual({
      tile: { BM: 8, BN: 32, BK: 48 },
      vectorize: 8,
      parallel: false,
      order: ["n", "m"],
      unroll: { k: 2 },
      fuse: false,
    });
  });

  test("the result of schedule() reproduces the same bits as an option", () => {
    const rand = createRandom(2);
    const [a, b] = [createRandomTensor(rand, [70, 600]), createRandomTensor(rand, [600, 90])];
    expect(matmul.with({ schedule: matmul.schedule({ M: 70, K: 600, N: 90 }) })(a, b).data).toEqual(
      matmul(a, b).data,
    );
  });

  test("block sizes depend on the sizes and the thread count", () => {
    const countInstances = (threads, n) => {
      const { BM, BN } = matmul.with({ threads }).schedule({ M: n, N: n, K: n }).tile;
      return Math.ceil(n / BM) * Math.ceil(n / BN);
    };
    expect([countInstances(1, 96), countInstances(8, 16)]).toEqual([1, 1]);
    expect(countInstances(8, 600)).toBeGreaterThanOrEqual(8);
  });
});

test("the fast path detects new scalars, overlaps, wrong types and failed checks", () => {
  const kernel = compile(`kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>, scale: f32 = 2) {
    assert(x[0] >= 0)
    tile_grid i in N { y[i] = x[N - 1 - i] * scale }
  }`);
  const [x, y] = [createIota(3), createIota(3)];
  const results = [[], [], [5], []].map((rest) => kernel(x, y, ...rest).join());
  expect(results).toEqual(["4,2,0", "4,2,0", "10,5,0", "4,2,0"]);
  expect(() => kernel(createIota(3, Int32Array), y)).toThrow(TypeError);
  expect(() => kernel(createIota(4), y)).toThrow(RangeError);
  expect(() => kernel(x, y, 1, 1)).toThrow(/takes 3 arguments/);
  expect(() => kernel(Float32Array.of(-1, 0, 0), y)).toThrow(/assert/);
  expect(kernel(x, x).join()).toBe("4,2,0");
  kernel.dispose();
  expect(kernel(x, y).join()).toBe("0,4,8");
});

test("the fast path detects a new layout, element type, index or alias", () => {
  const kernel = compile(`kernel k<T>(x: Tensor<T, [R, C]>, out y: Tensor<f32, [C]>, row: i32) {
    y[:] = x[row, :] as f32
  }`);
  const [data, y] = [Uint16Array.of(0, 0x3c00, 0x4000, 0x4200, 0x4400), new Float32Array(2)];
  const baseline = { data, shape: [2, 2], dtype: "f16" };
  const callAfterWarmUp = (changes, ...rest) => {
    for (let iteration = 0; iteration < 3; iteration++)
      expect(kernel(baseline, y, 1).join()).toBe("2,3");
    return kernel({ ...baseline, ...changes }, y, ...rest).join();
  };
  expect(callAfterWarmUp({ stride: [1, 2] }, 1)).toBe("1,3");
  expect(callAfterWarmUp({ offset: 1 }, 1)).toBe("3,4");
  expect(callAfterWarmUp({ dtype: "u16" }, 1)).toBe("16384,16896");
  expect(callAfterWarmUp({}, 0)).toBe("0,1");
  expect(() => callAfterWarmUp({ shape: [1, 2] }, 1)).toThrow(RangeError);
  expect(() => callAfterWarmUp({})).toThrow(/row is missing/);

  const add =
    compile(`kernel add(a: Tensor<f32, [N]>, b: Tensor<f32, [N]>, out c: Tensor<f32, [N]>) {
    tile_grid i in N by B { c[i] = a[i] + b[i] }
  }`);
  const [a, b] = [createIota(2), createIota(2)];
  for (let iteration = 0; iteration < 3; iteration++) add(a, b, a);
  expect(add(a, b, createIota(2)).join()).toBe("0,5");
});

test("`using` unloads a kernel's code at the end of its scope, and a later call compiles it again", () => {
  const kernel = compileUnbundled(compileElementwise("x[i] + 41").source, { cache: false });
  const emitSpy = vi.spyOn(getDispatcher(kernel).definition.backend, "emit");
  {
    using scoped = kernel;
    scoped(createIota(2));
    scoped(createIota(2));
    expect(emitSpy).toHaveBeenCalledTimes(1);
  }
  expect(kernel(createIota(2)).get(1)).toBe(42);
  expect(emitSpy).toHaveBeenCalledTimes(2);
  emitSpy.mockRestore();
});

test("repeated calls work when code generation from strings is disallowed", () => {
  const script = `import { compile } from "tilejit";
    const double = compile("kernel k(inout x: Tensor<f32, [N]>) { x[:] *= 2 }");
    const x = Float32Array.of(1);
    console.log(double(double(double(x)))[0]);`;
  const flags = ["--disallow-code-generation-from-strings", "--input-type=module", "-e", script];
  expect(String(execFileSync(process.execPath, flags))).toBe("8\n");
});

test("ir() accepts a negative value for an integer parameter, but not for a size", () => {
  const kernel = compile("kernel k(inout x: Tensor<i32, [N]>, const step: i32) { x[:] += step }");
  expect(kernel.ir("tile", { step: -37 })).toContain("-37");
  expect(() => kernel.ir("tile", { N: -1 })).toThrow(RangeError);
});

test("an index that the call cannot decide is checked at run time", () => {
  const kernel =
    compileUnbundled(`kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, []>, shift: i64) {
    let total = 0.0
    for i in 40, j in 40, l in 40 {
      total += x[(i + j + l) % 7 - (i + j + l + 7) % 7 + floor_div(i * j * l, 59319) * shift]
    }
    y[] = total
  }`);
  const x = Float32Array.of(1, 3);
  expect(kernel(x, undefined, 1).get()).toBe(40 ** 3 + 2);
  expect(
    getDispatcher(kernel).getLaunchPlan([x, undefined, 1]).specialize().shouldCheckIndices,
  ).toBe(true);
  expect(() => kernel(x, undefined, 2)).toThrow(/index 2 is outside x/);
});

test("an affine index in a long triangular loop is rejected before anything is written", () => {
  const kernel = compile(`kernel k(x: Tensor<f32, [M]>, out y: Tensor<f32, [N]>) {
    for i in N { for j in i + 1 { y[i] = x[i - j] + 1 } }
  }`);
  const y = new Float32Array(9000);
  expect(() => kernel(new Float32Array(8999), y)).toThrow(/index 8999 is outside x/);
  expect(y[0]).toBe(0);
});
