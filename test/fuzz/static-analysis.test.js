// Compares the race, bounds and overlap analyses with exhaustive execution.

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findRaces } from "../../.build/lib/analysis/races.js";
import { CheckFailure, Interpreter } from "../../.build/lib/backends/interpreter/interpreter.js";
import { getDispatcher } from "../../.build/lib/api/kernel.js";
import { compile, CompileError } from "../../.build/lib/index.js";
import { mayOverlap, mayOverlapItself } from "../../.build/lib/memory/overlap.js";
import { generateStores } from "../support/limits.js";
import { getElementOffsets } from "../support/tensors.js";

const createSmallInteger = (min, max) => fc.integer({ min, max });
const FUZZ_SETTINGS = { seed: 1, numRuns: 1500 };
const INTERPRETER = { target: "interpreter" };

const affineIndex = fc
  .tuple(createSmallInteger(-3, 4), createSmallInteger(-2, 3), createSmallInteger(0, 12))
  .map(([a, b, c]) => `${a} * i + ${b} * j + ${c}`);

const createSource = (body) => `kernel k(inout y: Tensor<f32, [N]>) { ${body} }`;
const getProgram = (kernel) => getDispatcher(kernel).definition.representativeProgram;

/** Interprets `program` on a `y` of `length` elements, without the checks that a call makes first. */
function interpretUnchecked(program, length, tileSize) {
  const memory = { data: new Float32Array(length), shape: [length], strides: [1], offset: 0 };
  const atomValues = new Map([
    ["N", BigInt(length)],
    ["^B", BigInt(tileSize)],
  ]);
  new Interpreter(program, atomValues, new Map([["y", memory]]), new Map(), () => 0).run();
}

/** Returns the kernel with `body`, or undefined if it has a data race. Any other error propagates. */
function compileUnlessRacy(body) {
  try {
    return compile(createSource(body), INTERPRETER);
  } catch (error) {
    if (error instanceof CompileError && error.message.includes("data race")) return undefined;
    throw error;
  }
}

/** Returns true if interpreting `program` fails a bounds check on `y`. Any other error propagates. */
function isOutOfBoundsAtRunTime(program, length, tileSize) {
  try {
    interpretUnchecked(program, length, tileSize);
    return false;
  } catch (error) {
    if (error instanceof CheckFailure) return true;
    throw error;
  }
}

test("a grid that passes the race analysis has no race when it runs", () => {
  let acceptedCount = 0;
  const checkGrid = (firstIndex, secondIndex, isInnerSerial, isLoad, rows, columns, tileSize) => {
    const secondAccess = isLoad ? `const v = y[40 + ${secondIndex}]` : `y[40 + ${secondIndex}] = 2`;
    const body = `y[40 + ${firstIndex}] = 1; ${secondAccess}`;
    const kernel = compileUnlessRacy(
      isInnerSerial
        ? `tile_grid i in ${rows} by B { for j in ${columns} { ${body} } }`
        : `tile_grid i in ${rows} by B, j in ${columns} { ${body} }`,
    );
    if (!kernel) return;
    acceptedCount++;
    expect(() => interpretUnchecked(getProgram(kernel), 100, tileSize)).not.toThrow();
  };
  const [rows, columns, tileSize] = [4, 3, 3].map((max) => createSmallInteger(1, max));
  fc.assert(
    fc.property(
      affineIndex,
      affineIndex,
      fc.boolean(),
      fc.boolean(),
      rows,
      columns,
      tileSize,
      checkGrid,
    ),
    FUZZ_SETTINGS,
  );
  expect(acceptedCount).toBeGreaterThan(100);
});

test("a grid passes the race analysis exactly if each pair of its accesses does, and then has no race", () => {
  const pattern = fc.constantFrom("8 * i", "8 * i + j", "8 * i + arange(2)", "i", "2 - i");
  const access = fc.tuple(
    createSmallInteger(0, 2),
    createSmallInteger(0, 7),
    createSmallInteger(0, 2),
    fc.boolean(),
  );
  const compileGrid = (statements) =>
    compileUnlessRacy(`tile_grid i in 3 { ${statements.join("; ")} }`);
  let acceptedCount = 0;
  const checkGrid = (commonPattern, rarePattern, accesses) => {
    const patterns = [commonPattern, commonPattern, rarePattern];
    const statements = accesses.map(([patternIndex, offset, quarterCount, isLoad]) => {
      const element = `y[${patterns[patternIndex]} + ${offset} + ${quarterCount} * floor_div(N, 4)]`;
      return `for j in 2 { ${isLoad ? `const v = ${element}` : `${element} = 1`} }`;
    });
    const kernel = compileGrid(statements);
    const isPairwiseSafe = statements.every((first, index) =>
      statements.slice(index + 1).every((second) => compileGrid([first, second])),
    );
    expect(Boolean(kernel)).toBe(isPairwiseSafe);
    if (!kernel) return;
    acceptedCount++;
    expect(() => interpretUnchecked(getProgram(kernel), 100, 1)).not.toThrow();
  };
  const accesses = fc.array(access, { minLength: 3, maxLength: 5 });
  fc.assert(fc.property(pattern, pattern, accesses, checkGrid), { ...FUZZ_SETTINGS, numRuns: 400 });
  expect(acceptedCount).toBeGreaterThan(20);
});

// Proving these pair by pair would far exceed the proof budget.
test.each([
  ["within one stride", (index) => `y[1000 * i + ${(index * 7) % 1000}] += 1`],
  ["a loop's extent apart", (index) => `y[i + ${(index * 7) % 1000} * floor_div(N, 100000)] = 1`],
  ["in separate loops", () => "for j in 3 { y[i] += 1 }"],
])("a thousand stores %s pass, and one racing store among them is reported", (_, createStore) => {
  compile(generateStores(1000, createStore));
  const source = generateStores(1000, (index) =>
    index === 617 ? "y[1000 * i + 1000] = 1" : createStore(index),
  );
  expect(() => compile(source)).toThrow(/data race.*y\[1000 \* i \+ 1000\]/);
});

test("a loop's nonzero extent is not assumed for a store outside that loop", () =>
  expect(() =>
    compile(`kernel k(x: Tensor<f32, [W]>, out y: Tensor<f32, [N]>) {
      tile_grid i in 4 { y[i * W] = 1; for j in W { y[i * W] = 2 } }
    }`),
  ).toThrow(/data race/));

test("the race analysis and the interpreter both detect a for loop that is rewritten to a racy grid", () => {
  const program = getProgram(compile(createSource("for i in N { y[0] = 1 }")));
  const [{ loop, body }] = program.body;
  const grid = { kind: "grid", loops: [loop], body };
  const racyProgram = { ...program, body: [grid], grids: [grid] };
  expect(findRaces(racyProgram).map(({ kind }) => kind)).toEqual(["writeWrite"]);
  expect(() => interpretUnchecked(racyProgram, 4, 1)).toThrow(/race.*y\[0\]/);
});

test("a call rejects an affine access exactly if running it would go out of bounds", () => {
  const innerRange = fc.constantFrom(
    "0..3",
    "1..N",
    "i.start..N",
    "0..i.end",
    "0..i.start",
    "2..i.length",
    "0..minimum(i.end, 4)",
    "floor_div(i.start, 2)..3",
  );
  const extraTerm = fc.constantFrom(
    "0",
    "i.start",
    "-i.length",
    "floor_div(j, 2)",
    "j % 3",
    "j * j",
  );
  const checkAccess = (index, term, range, rows, length, tileSize) => {
    const source = createSource(
      `for i in ${rows} by B, j in ${range} { y[${index} + ${term}] = 1 }`,
    );
    const kernel = compile(source, { ...INTERPRETER, schedule: { tile: { B: tileSize } } });
    const y = new Float32Array(length);
    if (!isOutOfBoundsAtRunTime(getProgram(kernel), length, tileSize)) {
      expect(() => kernel(y)).not.toThrow();
      return;
    }
    expect(() => kernel(y)).toThrow(/is outside y/);
    expect(y.includes(1)).toBe(false);
  };
  const [rows, length, tileSize] = [
    createSmallInteger(0, 5),
    createSmallInteger(0, 25),
    createSmallInteger(1, 4),
  ];
  fc.assert(
    fc.property(affineIndex, extraTerm, innerRange, rows, length, tileSize, checkAccess),
    FUZZ_SETTINGS,
  );
});

test("two views may overlap exactly if they share a byte", () => {
  const dimension = fc.tuple(createSmallInteger(0, 4), createSmallInteger(-9, 9));
  const region = fc.array(dimension, { maxLength: 3 }).chain((dimensions) =>
    fc.record({
      shape: fc.constant(dimensions.map(([length]) => length)),
      strides: fc.constant(dimensions.map(([, stride]) => stride)),
      offset: createSmallInteger(0, 9),
      address: createSmallInteger(0, 3).map((wordIndex) => 4096 + 4 * wordIndex),
      elementBytes: fc.constantFrom(1, 2, 4),
    }),
  );
  const listByteAddresses = (view) =>
    getElementOffsets({ ...view, stride: view.strides }).flatMap((offset) =>
      Array.from(
        { length: view.elementBytes },
        (_, byte) => view.address + offset * view.elementBytes + byte,
      ),
    );
  fc.assert(
    fc.property(region, region, (a, b) => {
      const addressesOfA = new Set(listByteAddresses(a));
      expect(mayOverlap(a, b)).toBe(
        listByteAddresses(b).some((address) => addressesOfA.has(address)),
      );
      if (!mayOverlapItself(a)) expect(addressesOfA.size).toBe(listByteAddresses(a).length);
    }),
    FUZZ_SETTINGS,
  );
});

test("a flattened index of two ranges passes the race analysis, unless the rows overlap", () => {
  const createFlattenSource = (
    rowStride,
  ) => `kernel k(x: Tensor<f32, [H, W]>, out y: Tensor<f32, [H * W]>) {
    tile_grid i in H by BI, j in W by BJ { y[i[:, None] * ${rowStride} + j] = x[i, j] }
  }`;
  const x = { data: Float32Array.of(1, 2, 3, 4, 5, 6), shape: [3, 2], stride: [1, 3] };
  const kernel = compile(createFlattenSource("W"), { schedule: { tile: { BI: 2, BJ: 1 } } });
  expect([...kernel(x).data]).toEqual([1, 4, 2, 5, 3, 6]);
  expect(() => compile(createFlattenSource("(W - 1)"))).toThrow(/data race/);
});
