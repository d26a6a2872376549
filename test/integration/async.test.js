import { compile, tensor } from "tilejit";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";

const compileAppendDigit = () =>
  compile(
    "kernel append_digit(inout y: Tensor<i32, [N]>, digit: i32) { tile_grid i in N by B { y[i] = y[i] * 10 + digit } }",
    { cache: false },
  );

/** Increments y[1] while y[0] is 0, which only another thread can change. */
const SPIN_SOURCE =
  "kernel spin(inout y: Tensor<i32, [N]>) { while y[0] == 0 { atomic_add(y[1], 1) } }";

async function waitUntilStarted(y) {
  while (Atomics.load(y, 1) === 0) await setImmediate();
}

test("calls run in submission order, and a synchronous call waits for them", async () => {
  const [kernel, y] = [compileAppendDigit(), new Int32Array(3)];
  const calls = [1, 2, 3].map((digit) => kernel.async(y, digit));
  expect([...kernel(y, 4)]).toEqual([1234, 1234, 1234]);
  expect(await Promise.all(calls)).toEqual([y, y, y]);
  expect(await Promise.all([5, 6].map((digit) => kernel.async(y, digit))).then(() => y[0])).toBe(
    123456,
  );
});

test("an invalid argument or a failed assertion rejects, and later calls still run", async () => {
  const kernel = compile("kernel k(n: i32, out y: Tensor<i32, [1]>) { assert(n > 0); y[0] = n }");
  const outcomes = await Promise.allSettled([kernel.async("1"), kernel.async(0), kernel.async(5)]);
  expect(outcomes.map(({ reason, value }) => reason?.name ?? value.get(0))).toEqual([
    "TypeError",
    "RangeError",
    5,
  ]);
});

test("the event loop is not blocked while a kernel compiles", async () => {
  let isReady = false;
  const prepared = compileAppendDigit()
    .prepare({ N: 1000 })
    .then(() => (isReady = true));
  await Promise.resolve();
  expect(isReady).toBe(false);
  let iterationCount = 0;
  for (; !isReady; iterationCount++) await setImmediate();
  expect(iterationCount).toBeGreaterThan(1);
  await prepared;
});

test("the event loop is not blocked while a kernel runs, and a signal cancels running and queued calls", async () => {
  const controller = new AbortController();
  const [spin, y] = [
    compile(SPIN_SOURCE, { signal: controller.signal }),
    new Int32Array(new SharedArrayBuffer(8)),
  ];
  const calls = Promise.allSettled([spin.async(y), spin.async(y)]);
  await waitUntilStarted(y);
  controller.abort(new Error("cancelled"));
  expect((await calls).map(({ reason }) => reason.message)).toEqual(["cancelled", "cancelled"]);
  expect(compileAppendDigit()(Int32Array.of(1), 2)[0]).toBe(12);
});

test("memory that is transferred and collected during a call stays mapped until the call ends", async () => {
  const controller = new AbortController();
  const y = tensor([2 ** 22], "i32").data;
  const call = compile(SPIN_SOURCE, { signal: controller.signal }).async(y);
  await waitUntilStarted(y);
  structuredClone(y.buffer, { transfer: [y.buffer] });
  for (let iteration = 0; iteration < 5; iteration++) await setImmediate(globalThis.gc());
  controller.abort();
  await expect(call).rejects.toThrow(/abort/);
});

test("a buffer that shrinks during a call keeps the results within its new length", async () => {
  const kernel = compileAppendDigit();
  const buffer = new ArrayBuffer(2 ** 22, { maxByteLength: 2 ** 22 });
  const y = new Int32Array(buffer);
  await kernel.async(y, 1);
  const call = kernel.async(y, 2);
  buffer.resize(8);
  await call;
  expect([...y]).toEqual([12, 12]);
});
