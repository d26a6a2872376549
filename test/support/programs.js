// Generates random well-typed programs. Every value is a small integer, whatever its element type, so
// reassociating a sum or fusing a multiply-add does not change the result.
//
// An expression is `{ code, bound }`, where `bound` is an upper bound on its magnitude.

const FLOAT_TYPES = ["f32", "f32", "f32", "f64", "f16", "bf16"];
const INTEGER_TYPES = ["i32", "i32", "i64", "i8", "i16", "u8", "u16"];
/** An expression whose bound exceeds this is reduced modulo 13, so that it stays exact in f16. */
const MAX_BOUND = 2000;

/** Values of the scalar `s`, near the points where 64-bit arithmetic overflows. */
export const EXTREME_SCALARS = [
  0n,
  1n << 31n,
  1n << 32n,
  1n << 53n,
  1n << 61n,
  1n << 62n,
  1n << 63n,
]
  .flatMap((power) => [power, -power])
  .flatMap((value) => [-3n, -1n, 0n, 1n].map((offset) => BigInt.asIntN(64, value + offset)));

// An axis of a tile has the `size` of the dimension that it indexes, its `subscript`, an expression
// for its `index` values, and its `dimension` in a type.

/** Returns the axis of the range `r`, over the size `R` with the block size `BR`. */
const createRangeAxis = (name) => ({
  size: name.toUpperCase(),
  subscript: name,
  index: name,
  dimension: `B${name.toUpperCase()}`,
});
/** Returns the axis of the slice `:` over `size`. */
const createSliceAxis = (size) => ({
  size,
  subscript: ":",
  index: `arange(${size})`,
  dimension: size,
});

const formatSubscripts = (axes) => axes.map(({ subscript }) => subscript).join(", ");
const formatDimensions = (axes) => `[${axes.map(({ dimension }) => dimension).join(", ")}]`;

class ProgramGenerator {
  parameters = [];
  lines = [];
  /** The tiles in scope, each as `{ name, axes }`. */
  visibleTiles = [];
  nextNameId = 0;

  constructor(rand) {
    this.rand = rand;
  }

  addTensor(mode, sizes, dtype = this.rand.pick([...FLOAT_TYPES, ...INTEGER_TYPES]), values) {
    const parameter = { name: `t${this.parameters.length}`, mode, sizes, dtype, values };
    this.parameters.push(parameter);
    return parameter;
  }

  pickInput(sizes) {
    const candidates = this.parameters.filter(
      (parameter) =>
        parameter.mode === "" && !parameter.values && parameter.sizes.join() === sizes.join(),
    );
    return (
      candidates.length && this.rand.chance(0.6)
        ? this.rand.pick(candidates)
        : this.addTensor("", sizes)
    ).name;
  }

  /** Returns a load of valid indices into a dimension of `size`, one per element of `axis`. */
  generateIndices(axis, size) {
    return `${this.addTensor("", [axis.size], this.rand.pick(["i32", "i64", "u8"]), { upperBound: size }).name}[${axis.subscript}]`;
  }

  generateLeaf(axes) {
    const { rand } = this;
    const sizes = axes.map(({ size }) => size);
    const replacedIndex = rand.int(0, axes.length - 1);
    const replaceSubscript = (format) =>
      axes
        .map((axis, axisIndex) => (axisIndex === replacedIndex ? format(axis) : axis.subscript))
        .join(", ");
    const matchingTiles = this.visibleTiles.filter(
      (name) => formatDimensions(name.axes) === formatDimensions(axes),
    );
    const choices = [
      () => `${this.pickInput(sizes)}[${formatSubscripts(axes)}]`,
      () => `${this.pickInput(sizes)}[${formatSubscripts(axes)}]`,
      () =>
        `transpose(${this.pickInput(sizes.toReversed())}[${formatSubscripts(axes.toReversed())}])`,
      () =>
        `${this.pickInput(sizes)}[${replaceSubscript(({ size, index }) => `${size} - 1 - ${index}`)}]`,
      () =>
        `${this.pickInput(sizes.with(replacedIndex, `3 * ${sizes[replacedIndex]}`))}[${replaceSubscript(({ index }) => `${rand.int(2, 3)} * ${index} + ${rand.int(0, 1)}`)}]`,
      () =>
        `${this.pickInput(sizes.with(replacedIndex, "V"))}[${replaceSubscript((axis) => this.generateIndices(axis, "V"))}]`,
      () =>
        `${this.pickInput(sizes.with(replacedIndex, "V"))}[${replaceSubscript(({ index }) => `floor_div(${index}, ${rand.pick([2, 4, 16])}) % V`)}]`,
      () =>
        `${this.pickInput(sizes)}[${replaceSubscript(({ index }) => `floor_div(${index}, ${rand.pick([3, 4, 8, 16, 32])})`)}]`,
      () =>
        `load(${this.pickInput(sizes)}[${axes.map(({ index }) => `${rand.pick(["", "", "2 * ", "-"])}${index} + ${rand.int(-3, 3)}`).join(", ")}], pad: ${rand.pick(["3", '"edge"', '"reflect"', '"wrap"'])})`,
      () =>
        `load(${this.pickInput(sizes)}[${replaceSubscript(({ index }) => `${index} + 1`)}], mask: ${this.generateCondition(axes, 0)}, pad: 2)`,
      () =>
        `load(${this.pickInput(sizes)}[${replaceSubscript(({ index }) => rand.pick([`${index} + s`, `s - ${index}`, `${index} * s`, `2 * (${index} + s)`]))}], pad: ${rand.pick(["3", '"edge"', '"reflect"', '"wrap"'])})`,
      () =>
        `${this.pickInput(sizes.with(replacedIndex, "V"))}[${replaceSubscript(({ index }) => rand.pick([`(${index} * s) % V`, `clip(${index} + s, 0, V - 1)`, `floor_div(${index} + s, 4) % V`]))}]`,
    ];
    if (matchingTiles.length && rand.chance(0.5))
      return { code: rand.pick(matchingTiles).name, bound: MAX_BOUND };
    return { code: rand.pick(choices)(), bound: 9 };
  }

  /** Returns an expression that broadcasts to `axes`. If `isFull`, it has exactly that shape. */
  generateValue(axes, depth, isFull = true) {
    const { rand } = this;
    const generateOperand = (spansAxes) => this.generateValue(axes, depth - 1, spansAxes);
    if (axes.length === 0) return { code: `${this.pickInput(["V"])}[0]`, bound: 9 };
    if (!isFull && rand.chance(0.4)) {
      const keptAxes = axes.filter(() => rand.chance(0.5));
      if (keptAxes.length === 0)
        return rand.chance(0.5)
          ? { code: String(rand.int(0, 5)), bound: 5 }
          : this.generateValue([], 0);
      const inner =
        keptAxes.length === 1 && rand.chance(0.3)
          ? { code: `${keptAxes[0].index} % 7`, bound: 7 }
          : this.generateValue(keptAxes, depth - 1);
      return {
        code: `(${inner.code})[${axes.map((axis) => (keptAxes.includes(axis) ? ":" : "None")).join(", ")}]`,
        bound: inner.bound,
      };
    }
    if (depth <= 0) return this.generateLeaf(axes);
    const createBinaryChoice = (format, combineBounds) => () => {
      const [a, b] = rand.shuffle([generateOperand(true), generateOperand(false)]);
      return { code: format(a.code, b.code), bound: combineBounds(a.bound, b.bound) };
    };
    const createUnaryChoice = (format) => () => {
      const { code, bound } = generateOperand(true);
      return { code: format(code), bound };
    };
    const slicedIndices = axes.flatMap(({ subscript }, axisIndex) =>
      subscript === ":" ? [axisIndex] : [],
    );
    const choices = [
      createBinaryChoice(
        (a, b) => `(${a} + ${b})`,
        (a, b) => a + b,
      ),
      createBinaryChoice(
        (a, b) => `(${a} - ${b})`,
        (a, b) => a + b,
      ),
      createBinaryChoice(
        (a, b) => `(${a} * ${b})`,
        (a, b) => a * b,
      ),
      createBinaryChoice((a, b) => `${rand.pick(["maximum", "minimum"])}(${a}, ${b})`, Math.max),
      createBinaryChoice(
        (a, b) => `where(${this.generateCondition(axes, depth - 1)}, ${a}, ${b})`,
        Math.max,
      ),
      createBinaryChoice(
        (a, b) => `floor_div(${a}, abs(${b}) + 1)`,
        (a) => a + 1,
      ),
      createUnaryChoice((a) => `${rand.pick(["abs", "relu", "-", "sign"])}(${a})`),
      createUnaryChoice(
        (a) => `(${a} as ${rand.pick(["f32", "f64", "i32", "i64", "i16", "f16"])})`,
      ),
      createUnaryChoice((a) => `(${a} + zeros())`),
      () => this.generateReduction(axes, depth),
      () => this.generateMatmul(axes, depth),
      ...(slicedIndices.length
        ? [() => this.generateAlongAxis(axes, rand.pick(slicedIndices), depth)]
        : []),
    ];
    const { code, bound } = rand.pick(choices)();
    return bound > MAX_BOUND ? { code: `(${code} % 13 - 6)`, bound: 7 } : { code, bound };
  }

  generateCondition(axes, depth) {
    const generateComparison = () =>
      `${this.generateValue(axes, depth).code} ${this.rand.pick(["<", ">=", "!=", "=="])} ${this.generateValue(axes, depth, false).code}`;
    return this.rand.chance(0.2)
      ? `(${generateComparison()} ${this.rand.pick(["&&", "||"])} !(${generateComparison()}))`
      : `(${generateComparison()})`;
  }

  generateReduction(axes, depth) {
    const { rand } = this;
    if (axes.length > 2) return this.generateLeaf(axes);
    const axisIndex = rand.int(0, axes.length);
    const name = rand.pick(["sum", "sum", "max", "min", "argmax", "argmin"]);
    // V is never 0, and K may be.
    const { code, bound } = this.generateValue(
      axes.toSpliced(axisIndex, 0, createSliceAxis(name === "sum" ? "K" : "V")),
      depth - 1,
    );
    return {
      code: `${name}(${code}, axis: ${axisIndex})`,
      bound: name === "sum" ? bound * 100 : bound + 100,
    };
  }

  generateMatmul(axes, depth, inner = createSliceAxis("K")) {
    const generateSmallOperand = (shape) => {
      const { code, bound } = this.generateValue(shape, Math.min(depth - 1, 1));
      return bound > 100 ? `(${code} % 5)` : code;
    };
    const [left, right] =
      axes.length === 1
        ? this.rand.pick([
            [[axes[0], inner], [inner]],
            [[inner], [inner, axes[0]]],
          ])
        : [axes.with(-1, inner), axes.with(-2, inner)];
    return { code: `(${generateSmallOperand(left)} @ ${generateSmallOperand(right)})`, bound: 1e6 };
  }

  generateAlongAxis(axes, axisIndex, depth) {
    const { code, bound } = this.generateValue(axes, depth - 1);
    const name = this.rand.pick(["cumsum", "sort", "argsort", "keepdims", "roll"]);
    if (name === "keepdims")
      return {
        code: `(${code} - sum(${code} % 3, axis: ${axisIndex}, keepdims: true))`,
        bound: bound + 300,
      };
    if (name !== "roll")
      return {
        code: `${name}(${code}, axis: ${axisIndex})`,
        bound: name === "cumsum" ? bound * 100 : bound + 100,
      };
    const formatSlice = (bounds) =>
      `(${code})[${axes.map((_, otherIndex) => (otherIndex === axisIndex ? bounds : ":")).join(", ")}]`;
    const half = `floor_div(${axes[axisIndex].size}, 2)`;
    return {
      code: `concatenate([${formatSlice(`${half}:`)}, ${formatSlice(`:${half}`)}], axis: ${axisIndex})`,
      bound,
    };
  }

  emitBlock(header, emitBody) {
    const outerTileCount = this.visibleTiles.length;
    this.lines.push(`${header} {`);
    emitBody();
    this.lines.push("}");
    this.visibleTiles.length = outerTileCount;
  }

  emitDeclaration(keyword, axes, code) {
    const name = `v${this.nextNameId++}`;
    const dtype = this.rand.pick(["f32", "f32", "i32", "f64"]);
    this.lines.push(
      keyword === "let"
        ? `let ${name}: Tile<${dtype}, ${formatDimensions(axes)}> = ${code ? `${code} as ${dtype}` : "zeros()"}`
        : `const ${name} = ${code}`,
    );
    return { name, axes, dtype };
  }

  /** Emits a loop that accumulates a matmul or a sum, and returns the name of the accumulator. */
  emitAccumulationLoop(axes) {
    const { rand } = this;
    const { name, dtype } = this.emitDeclaration(
      "let",
      axes,
      rand.chance(0.3) ? this.generateValue(axes, 1, false).code : "",
    );
    const k = createRangeAxis("k");
    this.emitBlock(`for k in ${rand.pick(["K", "K", "1..K", "floor_div(K, 2)"])} by BK`, () => {
      const term =
        rand.chance(0.7) || axes.length > 2
          ? this.generateMatmul(axes, 1, k).code
          : `sum(${this.generateValue([...axes, k], 1).code}, axis: -1)`;
      this.lines.push(`${name} += ${term} as ${dtype}`);
    });
    this.visibleTiles.push({ name: `(${name} % 11)`, axes });
    return name;
  }

  /** Emits two variables that a loop or a branch updates, and may swap. */
  emitLoopCarriedTiles(axes) {
    const { rand } = this;
    const [a, b] = [0, 1].map(() =>
      this.emitDeclaration("let", axes, this.generateValue(axes, 1).code),
    );
    this.visibleTiles.push(a, b);
    const counter = `n${this.nextNameId++}`;
    const header = rand.pick([
      `for ${counter} in floor_div(V, 3)`,
      `if ${this.generateValue([], 0).code} > 2`,
      `let ${counter} = 0\nwhile ${counter} < 2`,
    ]);
    this.emitBlock(header, () => {
      const snapshot = this.emitDeclaration("const", axes, a.name);
      this.lines.push(
        `${a.name} = ${rand.chance(0.5) ? b.name : this.generateValue(axes, 2).code} as ${a.dtype}`,
      );
      this.lines.push(
        `${b.name} = ${rand.chance(0.5) ? snapshot.name : this.generateValue(axes, 1).code} as ${b.dtype}`,
      );
      if (header.includes("while")) this.lines.push(`${counter} += 1`);
    });
  }

  emitStore(axes, code = this.generateValue(axes, this.rand.int(0, 3)).code) {
    const { rand } = this;
    const kind = rand.pick([
      "direct",
      "direct",
      "direct",
      "transposed",
      "update",
      "masked",
      "atomic",
      "scatter",
      "strided",
    ]);
    const sizes = axes.map(({ size }) => size);
    const shape =
      {
        transposed: sizes.toReversed(),
        atomic: sizes.with(0, "V"),
        strided: sizes.with(-1, `2 * ${sizes.at(-1)}`),
      }[kind] ?? sizes;
    const { name, dtype } = this.addTensor(
      kind === "update" ? "inout" : "out",
      shape,
      kind === "atomic" ? rand.pick(["f64", "i32", "i64", "i16"]) : undefined,
    );
    const [target, value] = [`${name}[${formatSubscripts(axes)}]`, `${code} as ${dtype}`];
    const trailingSubscripts = axes
      .slice(1)
      .map(({ subscript }) => `, ${subscript}`)
      .join("");
    if (kind === "update") {
      const snapshot = this.emitDeclaration("const", axes, target);
      this.lines.push(`${target} = (${target} + ${code}) as ${dtype}`);
      return this.visibleTiles.push(snapshot);
    }
    const statement = {
      direct: () => `${target} = ${value}`,
      transposed: () => `${name}[${formatSubscripts(axes.toReversed())}] = transpose(${value})`,
      masked: () => `store(${target}, ${value}, mask: ${this.generateCondition(axes, 1)})`,
      atomic: () =>
        `atomic_${rand.pick(["add", "max", "min"])}(${name}[${this.generateIndices(axes[0], "V")}${trailingSubscripts}], ${value})`,
      scatter: () =>
        `${name}[${this.addTensor("", [sizes[0]], "i32", { isPermutation: true }).name}[${axes[0].subscript}]${trailingSubscripts}] = ${value}`,
      strided: () =>
        `${name}[${formatSubscripts(axes.with(-1, { subscript: `2 * ${axes.at(-1).index} + 1` }))}] = ${value}`,
    }[kind]();
    return this.lines.push(statement);
  }

  emitGrid() {
    const { rand } = this;
    const axes = rand
      .pick([["r"], ["r", "c"], ["r", "c"], ["r", "C"], ["R", "c"], ["R", "C"], ["r", "V", "c"]])
      .map((name) => (/[a-z]/.test(name) ? createRangeAxis(name) : createSliceAxis(name)));
    const clauses = rand
      .shuffle(axes.filter(({ subscript }) => subscript !== ":"))
      .map(({ subscript, size, dimension }) => `${subscript} in ${size} by ${dimension}`);
    this.emitBlock(
      clauses.length
        ? `${rand.chance(0.85) ? "tile_grid" : "for"} ${clauses.join(", ")}`
        : "if V > 0",
      () => {
        for (let remainingCount = rand.int(0, 2); remainingCount > 0; remainingCount--) {
          rand.pick([
            () =>
              this.visibleTiles.push(
                this.emitDeclaration("const", axes, this.generateValue(axes, 2).code),
              ),
            () => this.emitAccumulationLoop(axes),
            () => this.emitStore(axes, this.emitAccumulationLoop(axes)),
            () => this.emitLoopCarriedTiles(axes),
            () => this.emitStore(axes),
          ])();
        }
        this.emitStore(axes);
      },
    );
  }
}

/** Returns the source of a program, with its parameters, sizes, scalar argument and schedule. */
export function generateRandomProgram(rand) {
  const generator = new ProgramGenerator(rand);
  generator.addTensor("", ["R", "C", "K", "V"], "u8", { isUnused: true });
  generator.emitGrid();
  const { parameters, lines } = generator;
  const signature = parameters.map(
    ({ mode, name, dtype, sizes }) => `  ${mode} ${name}: Tensor<${dtype}, [${sizes.join(", ")}]>,`,
  );
  const source = [
    "kernel random_program(",
    ...signature,
    "  s: i64 = 0,",
    ") {",
    ...lines,
    "}",
  ].join("\n");

  const largeSizeName = rand.pick(["R", "C", "K", "", ""]);
  const pickSize = (name) =>
    rand.pick(name === largeSizeName ? [33, 64, 67, 83] : [0, 1, 2, 3, 4, 5, 7, 9, 13, 16, 17, 19]);
  const sizes = { R: pickSize("R"), C: pickSize("C"), K: pickSize("K"), V: rand.int(1, 7) };
  const tile = ["BR", "BC", "BK"]
    .filter((name) => source.includes(`by ${name}`) && rand.chance(0.6))
    .map((name) => [name, rand.pick([1, 2, 3, 4, 7, 8, 16, 20, 48, 500])]);
  const schedule = {
    tile: Object.fromEntries(tile),
    vectorize: rand.chance(0.25) ? rand.pick([1, 2, 4, 8]) : undefined,
    parallel: rand.chance(0.3) ? rand.chance(0.5) : undefined,
    fuse: rand.chance(0.15) ? false : undefined,
    unroll: source.includes("for k") && rand.chance(0.2) ? { k: 2 } : undefined,
  };
  return { source, parameters, sizes, schedule, scalar: rand.pick(EXTREME_SCALARS) };
}
