// A Program is plain data, can be built without a syntax tree, and can be analyzed and run as such.

import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  analyzeIndexBounds,
  findViolatedConstraint,
  isCheckedAtCall,
} from "../../.build/lib/analysis/bounds.js";
import { findRaces } from "../../.build/lib/analysis/races.js";
import { Interpreter } from "../../.build/lib/backends/interpreter/interpreter.js";
import { checkWithPlaceholderTypes } from "../../.build/lib/frontend/check/kernel.js";
import { parseFile } from "../../.build/lib/frontend/syntax/parser.js";
import { ProgramBuilder } from "../../.build/lib/ir/builder.js";
import { Polynomial } from "../../.build/lib/ir/polynomial.js";
import { createTileSizeAtom } from "../../.build/lib/ir/program.js";
import { Source } from "../../.build/lib/support/source.js";

const SCALAR_F32 = { dtype: "f32", shape: [] };

/**
 * Builds `kernel k(x: Tensor<f32, [N]>, inout y: Tensor<f32, [N]>) { tile_grid i in N by B { ... } }`.
 * `buildBody` receives the builder, the tensors, the loop, and functions that create accesses.
 */
function buildGridProgram(buildBody) {
  const builder = new ProgramBuilder("k");
  const n = builder.addSize("N");
  const x = builder.addTensor({ name: "x", mode: "in", dtype: "f32", shape: [n] });
  const y = builder.addTensor({ name: "y", mode: "inout", dtype: "f32", shape: [n] });
  const tileSize = builder.getOrCreateTileSize("B");
  const loop = builder.createLoop({
    variable: "i",
    from: Polynomial.zero,
    to: n,
    tileSize,
    isGrid: true,
  });
  const createAccess = (kind, source, value) =>
    builder.createAccess({ kind, source, shape: value.shape, indices: [{ value }] });
  /** Returns the index tile `i + offset`. */
  const createRange = (offset = 0) =>
    builder.createAffine(
      { base: Polynomial.from(loop.start).plus(offset), strides: [Polynomial.one] },
      [loop.length],
    );
  builder.buildGrid([loop], () => buildBody({ builder, x, y, loop, createAccess, createRange }));
  return builder.build();
}

/** Builds `y[i] = source[i + offset]`, where `sourceName` is "x" or "y". */
const buildShift = (sourceName, offset) =>
  buildGridProgram(({ builder, createAccess, createRange, ...tensors }) => {
    const value = builder.load(createAccess("load", tensors[sourceName], createRange(offset)));
    builder.store(createAccess("store", tensors.y, createRange()), value);
  });

const createEnvironment = (length, tileSize) => ({
  getAtomValue: ({ kind }) => BigInt(kind === "tileSize" ? tileSize : length),
  getTileSize: () => BigInt(tileSize),
});

function interpret(program, tensors, tileSize) {
  const { length } = tensors.y;
  const memories = Object.entries(tensors).map(([name, data]) => [
    name,
    { data, shape: [length], strides: [1], offset: 0 },
  ]);
  const atomValues = new Map([
    ["N", BigInt(length)],
    ["^B", BigInt(tileSize)],
  ]);
  new Interpreter(program, atomValues, new Map(memories), new Map(), () => 0).run();
}

describe("a program built by hand", () => {
  test("runs, with variables, conditions and while loops", () => {
    // let v = x[i]; while max(v) < 10 { v = v + v }; if i.start > 0 { v = -v }; y[i] = v
    const program = buildGridProgram(({ builder, x, y, loop, createAccess }) => {
      const range = builder.createLoopVariable(loop);
      const tileType = { dtype: "f32", shape: range.shape };
      const call = (name, type, ...inputs) =>
        builder.define({ kind: "elementwise", name, inputs }, type);
      const compare = (name, a, b) => call(name, { dtype: "bool", shape: [] }, a, b);
      const v = builder.createVariable("v", tileType);
      builder.assign(v, builder.load(createAccess("load", x, range)));
      builder.buildWhile(
        () => {
          const reduction = { kind: "reduce", name: "max", inputs: [builder.read(v)], axes: [0] };
          return compare(
            "lt",
            builder.define(reduction, SCALAR_F32),
            builder.createConstant(10, "f32"),
          );
        },
        () => builder.assign(v, call("add", tileType, builder.read(v), builder.read(v))),
      );
      const start = builder.createScalar(Polynomial.from(loop.start));
      builder.buildIf(compare("gt", start, builder.createConstant(0n, "i64")), () =>
        builder.assign(v, call("neg", tileType, builder.read(v))),
      );
      builder.store(createAccess("store", y, range), builder.read(v));
    });
    const y = new Float32Array(5);
    interpret(program, { x: Float32Array.of(1, 2, 3, 4, 5), y }, 2);
    expect([...y]).toEqual([8, 16, -12, -16, -10]);
  });

  test("has tables that are derived from its body", () => {
    const program = buildShift("x", 0);
    const [loop] = program.loops;
    expect(program.grids).toEqual(program.body);
    expect(program.loops.map(({ variable }) => variable)).toEqual(["i"]);
    expect(program.accesses.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
      "load x",
      "store y",
    ]);
    expect(program.accesses.map(({ loops }) => loops)).toEqual([[loop], [loop]]);
    expect([...program.dimensions.values()]).toEqual([loop.length]);
    expect(program.tileSizes.get("B")).toMatchObject({ isUsedAsValue: false, loops: [loop] });
  });

  test("marks a tile size that the body reads as a value", () => {
    const program = buildGridProgram(({ builder, loop }) => {
      const tileSize = builder.createScalar(Polynomial.from(createTileSizeAtom(loop.tileSize)));
      builder.append({ kind: "print", label: "B", values: [tileSize] });
    });
    expect(program.tileSizes.get("B").isUsedAsValue).toBe(true);
  });

  test("lists unreachable loops as eliminated, and omits their accesses", () => {
    const program = buildGridProgram(({ builder, x, createAccess }) =>
      builder.buildUnreachable([], () => {
        const loop = builder.createLoop({
          variable: "j",
          from: Polynomial.zero,
          to: Polynomial.one,
          isGrid: false,
        });
        builder.buildFor(loop, () =>
          builder.load(createAccess("load", x, builder.createLoopVariable(loop))),
        );
      }),
    );
    expect(program.loops.map(({ variable }) => variable)).toEqual(["i"]);
    expect(program.eliminatedLoops.map(({ variable }) => variable)).toEqual(["j"]);
    expect(program.accesses).toEqual([]);
  });
});

describe("the race analysis of a program built by hand", () => {
  test("finds no hazard if each instance stores to its own range", () =>
    expect(findRaces(buildShift("x", 1))).toEqual([]));

  test("returns the loop and the accesses of a read/write hazard", () => {
    const program = buildShift("y", 1);
    const [load, store] = program.accesses;
    expect(findRaces(program)).toEqual([
      { kind: "readWrite", loop: program.loops[0], load, store },
    ]);
  });

  test("reports a store to a constant index, but not a data-dependent scatter", () => {
    const buildScatter = (isDataDependent) =>
      buildGridProgram(({ builder, x, y, createAccess }) => {
        const zero = builder.createConstant(0n, "i64");
        const element = builder.load(createAccess("load", x, zero));
        const index = builder.define(
          { kind: "convert", inputs: [element] },
          { dtype: "i64", shape: [] },
        );
        builder.store(createAccess("store", y, isDataDependent ? index : zero), element);
      });
    expect(findRaces(buildScatter(false)).map(({ kind }) => kind)).toEqual(["writeWrite"]);
    expect(findRaces(buildScatter(true))).toEqual([]);
  });
});

describe("the bounds analysis of a program built by hand", () => {
  test("returns the first index that is out of bounds", () => {
    const environment = createEnvironment(5, 2);
    expect(analyzeIndexBounds(buildShift("x", 0), environment)).toEqual({ kind: "inBounds" });
    const program = buildShift("x", 1);
    const [access] = program.accesses;
    expect(analyzeIndexBounds(program, environment)).toEqual({
      kind: "outOfBounds",
      access,
      dim: 0,
      index: 5n,
      extent: 5n,
    });
  });

  test("leaves a conditional access to the generated code", () => {
    const program = buildGridProgram(({ builder, x, createAccess, createRange }) =>
      builder.buildIf(builder.createConstant(0n, "bool"), () =>
        builder.load(createAccess("load", x, createRange(1))),
      ),
    );
    expect(program.accesses.map(isCheckedAtCall)).toEqual([false]);
    expect(analyzeIndexBounds(program, createEnvironment(5, 2))).toEqual({ kind: "inBounds" });
  });

  test("returns a violated constraint, of which duplicates and tautologies are dropped", () => {
    const program = buildGridProgram(({ builder, loop }) => {
      for (const value of [loop.to, loop.to, Polynomial.from(4)])
        builder.addConstraint({
          value,
          min: 4n,
          message: "but it must be at least 4",
          span: builder.span,
        });
    });
    const findViolation = (length) =>
      findViolatedConstraint(
        program,
        () => length,
        () => true,
      );
    expect(program.constraints).toHaveLength(1);
    expect(findViolation(4n)).toBeUndefined();
    expect(findViolation(3n)).toEqual({ constraint: program.constraints[0], actual: 3n });
  });
});

describe("a checked program", () => {
  /** Uses every property that the checker tracks for a value. */
  const CHECKER_STATE_SOURCE = `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f64, [N]>, out s: Tensor<f32, []>, const FLAG: bool) {
    tile_grid i in N by B {
      let acc: Tile<f32, [B]> = zeros()
      acc += where(x[i] > 0, 1, 2) + ones([B]) + (FLAG ? N : 1)
      y[i] = i / N + (acc as f64)
      atomic_add(s[], sum(acc))
    }
  }`;
  const PROPERTIES_BY_KIND = {
    value: [
      "kind",
      "id",
      "dtype",
      "shape",
      "space",
      "constant",
      "affine",
      "isDataDependent",
      "name",
    ],
    variable: ["kind", "name", "dtype", "shape", "space"],
  };

  /** Returns every object and function that is reachable from `root` through properties and maps. */
  function collectReachableObjects(root) {
    const objects = new Set([root]);
    for (const object of objects) {
      const children = object instanceof Map ? [...object.values()] : Object.values(object);
      for (const child of children) if (Object(child) === child) objects.add(child);
    }
    return [...objects];
  }

  const libraryUrl = new URL("../../lib/kernels/", import.meta.url);
  const librarySources = readdirSync(libraryUrl)
    .filter((filename) => filename.endsWith(".tile"))
    .map((filename) => [filename, readFileSync(new URL(filename, libraryUrl), "utf8")]);

  test.each([["weakly typed expressions", CHECKER_STATE_SOURCE], ...librarySources])(
    "of %s contains no function and no checker state",
    (filename, text) => {
      const file = parseFile(new Source(text, filename));
      const programs = [...file.kernels.values()].map(
        (kernel) => checkWithPlaceholderTypes(file, kernel, {}).program,
      );
      const objects = collectReachableObjects(programs);
      expect(objects.filter((object) => typeof object === "function")).toEqual([]);
      for (const [kind, allowedProperties] of Object.entries(PROPERTIES_BY_KIND)) {
        const properties = objects.filter((object) => object.kind === kind).flatMap(Object.keys);
        expect(properties.filter((property) => !allowedProperties.includes(property))).toEqual([]);
      }
      // Each ID belongs to one object, so a rewriter can map values by identity.
      for (const program of programs) {
        const ids = collectReachableObjects(program).flatMap(({ kind, id }) =>
          kind === "value" ? [id] : [],
        );
        expect(ids.length).toBeGreaterThan(0);
        expect(new Set(ids).size).toBe(ids.length);
      }
    },
  );
});
