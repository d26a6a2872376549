// Executes a Program. It is the reference for the compiled code, so it relies on no static analysis:
// it checks every index, and checks every grid for data races.

import {
  bitcastScalar,
  convertScalar,
  createTypedArray,
  isFloat,
  isRepresentable,
  readElement,
  type Scalar,
  type TypedArray,
  writeElement,
} from "../../ir/dtype.js";
import { evaluateElementwise } from "../../ir/elementwise-table.js";
import { type Atom, MAX_LOOP_BOUND, type Polynomial } from "../../ir/polynomial.js";
import {
  type Access,
  type Assert,
  createTileSizeAtom,
  type Definition,
  getTensorParameters,
  type Grid,
  isZeroInitialized,
  type Loop,
  type PaddingMode,
  type Print,
  type Program,
  type Shape,
  type Statement,
  type Tensor,
  type Value,
  type Variable,
} from "../../ir/program.js";
import {
  computeOffset,
  countElements,
  createRowMajorLayout,
  forEachOffset,
  type Layout,
} from "../../memory/layout.js";
import { InternalError } from "../../support/errors.js";
import { evaluateOperation } from "./operations.js";
import { RaceDetector } from "./race-detector.js";
import { combineElements } from "./reductions.js";
import { createScalarTile, createTile, getElement, getFlatElement, type Tile } from "./tiles.js";

export interface Memory extends Layout {
  data: TypedArray;
}

/** A failed run-time check of an index, of the bounds of a loop, or of an `assert`. */
export class CheckFailure extends Error {
  constructor(
    readonly owner: Access | Loop | Assert,
    /** For an access, the dimension and the value of the index that is out of bounds. */
    readonly dim = 0,
    readonly index = 0n,
  ) {
    super("a run-time check failed");
  }
}

/** Returns the index in `0..size` that `paddingMode` reads for `index`, if that mode remaps indices. */
function remapPaddedIndex(index: bigint, size: bigint, paddingMode?: PaddingMode): bigint {
  if (size === 0n || !paddingMode || paddingMode === "constant") return index;
  if (paddingMode === "edge") return index < 0n ? 0n : index >= size ? size - 1n : index;
  const period = paddingMode === "wrap" ? size : 2n * size - 2n;
  const phase = BigInt(evaluateElementwise("mod", [index, period], false));
  return phase < size ? phase : period - phase;
}

export class Interpreter {
  /** The output of `print`, in the format of the compiled code's print buffer. */
  readonly printBuffer: bigint[] = [];
  private readonly values = new Map<Value, Tile>();
  private readonly variables = new Map<Variable, Tile>();
  /** Present while a grid executes. */
  private raceDetector?: RaceDetector;

  /**
   * `atomValues` contains the sizes and the tunable tile sizes, by the keys of their atoms.
   * `memories` contains the tensor arguments, and `scalars` the scalar ones, by name. The interpreter
   * adds entries to the first two.
   */
  constructor(
    private readonly program: Program,
    private readonly atomValues: Map<string, bigint>,
    private readonly memories: Map<string, Memory>,
    scalars: ReadonlyMap<string, Scalar>,
    private readonly getCheckId: (statement: Print) => number,
  ) {
    for (const parameter of program.parameters) {
      const scalar = scalars.get(parameter.name);
      if (parameter.kind !== "scalar" || scalar === undefined) continue;
      this.values.set(parameter.value, createScalarTile(scalar));
      if (typeof scalar === "bigint") atomValues.set(parameter.name, scalar);
    }
  }

  /** Executes the program, and throws a CheckFailure at the first check that fails. */
  run(): void {
    const { program, memories } = this;
    for (const { name, dtype, shape } of program.temps) {
      const layout = createRowMajorLayout(this.evaluateShape(shape));
      memories.set(name, { ...layout, data: createTypedArray(dtype, countElements(layout.shape)) });
    }
    for (const tensor of getTensorParameters(program)) {
      if (!isZeroInitialized(program, tensor)) continue;
      const memory = this.getMemory(tensor);
      const zero = convertScalar(0n, tensor.dtype);
      forEachOffset(memory, (offset) => writeElement(memory.data, offset, tensor.dtype, zero));
    }
    this.executeStatements(program.body);
  }

  // Values

  private getMemory({ name }: Tensor): Memory {
    return this.memories.get(name) as Memory;
  }

  private readonly evaluateAtom = (atom: Atom): bigint => {
    if (atom.kind === "opaque")
      return BigInt.asIntN(64, BigInt(this.evaluateValue(atom.value).elements[0]));
    const fixedSize = atom.kind === "tileSize" && this.program.tileSizes.get(atom.name)?.fixedSize;
    return fixedSize
      ? this.evaluatePolynomial(fixedSize)
      : (this.atomValues.get(atom.key) as bigint);
  };

  /** Evaluates `polynomial` modulo 2^64, as the compiled code does. */
  private evaluatePolynomial(polynomial: Polynomial): bigint {
    return BigInt.asIntN(64, polynomial.evaluate(this.evaluateAtom));
  }

  /** A dimension that evaluates to a negative number is empty. */
  private evaluateShape(shape: Shape): number[] {
    return shape.map((dimension) => Math.max(0, Number(this.evaluatePolynomial(dimension))));
  }

  private evaluateValue(value: Value): Tile {
    const { constant, affine, shape, dtype } = value;
    if (constant !== undefined) return createScalarTile(convertScalar(constant, dtype));
    if (!affine) return this.values.get(value) as Tile;
    const base = this.evaluatePolynomial(affine.base);
    const strides = affine.strides.map((stride) => this.evaluatePolynomial(stride));
    return createTile(this.evaluateShape(shape), (coordinates) => {
      const element = coordinates.reduce(
        (sum, index, axis) => sum + BigInt(index) * strides[axis],
        base,
      );
      return convertScalar(element, dtype);
    });
  }

  private evaluateCondition(condition: Value): boolean {
    return this.evaluateValue(condition).elements[0] !== 0n;
  }

  private evaluateDefinition({ operation, result }: Definition): Tile {
    if (operation.kind === "read") return this.variables.get(operation.variable) as Tile;
    const inputs = operation.inputs.map((input) => this.evaluateValue(input));
    if (operation.kind === "load") return this.executeLoad(operation.access, inputs.at(0));
    const shape = this.evaluateShape(result.shape);
    const { elements } = evaluateOperation(operation, inputs, shape, result.dtype);
    return { shape, elements: elements.map((element) => convertScalar(element, result.dtype)) };
  }

  // Statements

  private executeStatements(statements: readonly Statement[]): void {
    for (const statement of statements) this.executeStatement(statement);
  }

  private executeStatement(statement: Statement): void {
    switch (statement.kind) {
      case "define":
        return void this.values.set(statement.result, this.evaluateDefinition(statement));
      case "assign":
        return void this.variables.set(statement.variable, this.evaluateValue(statement.value));
      case "store":
        return this.executeStore(statement.access, this.evaluateValue(statement.value));
      case "if": {
        const { condition, thenBody, elseBody } = statement;
        return this.executeStatements(this.evaluateCondition(condition) ? thenBody : elseBody);
      }
      case "while":
        for (;;) {
          this.executeStatements(statement.conditionBody);
          if (!this.evaluateCondition(statement.condition)) return;
          this.executeStatements(statement.body);
        }
      case "for":
        return this.executeLoop(statement.loop, () => this.executeStatements(statement.body));
      case "grid":
        return this.executeGrid(statement);
      case "print":
        return this.executePrint(statement);
      case "assert":
        if (!this.evaluateCondition(statement.condition)) throw new CheckFailure(statement);
    }
  }

  private executeLoop(loop: Loop, executeBody: () => void): void {
    const { from, to, tileSize, start, length } = loop;
    const [first, end] = [this.evaluatePolynomial(from), this.evaluatePolynomial(to)];
    const hasOverflow = [...from.intermediates, ...to.intermediates].some(
      (intermediate) => !isRepresentable(intermediate.evaluate(this.evaluateAtom), "i64"),
    );
    const isBeyondLimit = first < end && (first < -MAX_LOOP_BOUND || end > MAX_LOOP_BOUND);
    if (hasOverflow || isBeyondLimit) throw new CheckFailure(loop);
    const step = tileSize ? this.evaluateAtom(createTileSizeAtom(tileSize)) : 1n;
    for (let index = first; index < end; index += step) {
      this.atomValues.set(start.key, index);
      if (length.atom)
        this.atomValues.set(length.atom.key, end - index < step ? end - index : step);
      executeBody();
    }
  }

  private executeGrid({ loops, body }: Grid): void {
    const raceDetector = new RaceDetector();
    const executeLoops = (depth: number): void => {
      if (depth < loops.length)
        return this.executeLoop(loops[depth], () => executeLoops(depth + 1));
      raceDetector.beginInstance();
      this.executeStatements(body);
    };
    this.raceDetector = raceDetector;
    executeLoops(0);
    this.raceDetector = undefined;
  }

  /** Appends the check ID, and then the shape and the elements of each value, with floats as f64. */
  private executePrint(statement: Print): void {
    const { printBuffer } = this;
    printBuffer.push(BigInt(this.getCheckId(statement)));
    for (const value of statement.values) {
      const { shape, elements } = this.evaluateValue(value);
      for (const extent of shape) printBuffer.push(BigInt(extent));
      for (const element of elements)
        printBuffer.push(
          BigInt(isFloat(value.dtype) ? bitcastScalar(element, "f64", "i64") : element),
        );
    }
  }

  // Memory accesses

  /**
   * Returns the coordinates in the source, of `sourceShape`, of each element of `access`. They are
   * undefined for an element that is masked off or takes the padding value.
   */
  private resolveIndices(access: Access, sourceShape: readonly number[]): (number[] | undefined)[] {
    const { paddingMode } = access;
    const indexTiles = access.indices.map(({ value }) => this.evaluateValue(value));
    const mask = access.mask && this.evaluateValue(access.mask);
    const length = countElements(this.evaluateShape(access.shape));
    return Array.from({ length }, (_, flatIndex) => {
      if (mask && !getFlatElement(mask, flatIndex)) return undefined;
      const indices = indexTiles.map((tile, dim) =>
        remapPaddedIndex(
          BigInt(getFlatElement(tile, flatIndex)),
          BigInt(sourceShape[dim]),
          paddingMode,
        ),
      );
      const invalidDim = indices.findIndex((index, dim) => index < 0n || index >= sourceShape[dim]);
      if (invalidDim < 0) return indices.map(Number);
      if (paddingMode === "constant") return undefined;
      throw new CheckFailure(access, invalidDim, indices[invalidDim]);
    });
  }

  /** Returns the offset of the element at `coordinates`, and throws if accessing it is a data race. */
  private recordAccess(access: Access, memory: Memory, coordinates: number[]): number {
    const offset = computeOffset(memory, coordinates);
    if (!this.raceDetector?.recordAccess(access, offset)) return offset;
    const message = `data race between program instances on ${access.name}[${coordinates.join(", ")}]`;
    throw new InternalError(this.program.source.formatDiagnostic(access.span, message));
  }

  private executeLoad(access: Access, padding?: Tile): Tile {
    const { source } = access;
    const storage = source.kind === "tensor" ? this.getMemory(source) : this.evaluateValue(source);
    const elements = this.resolveIndices(access, storage.shape).map((coordinates, flatIndex) => {
      if (!coordinates) return getFlatElement(padding as Tile, flatIndex);
      if (!("data" in storage)) return getElement(storage, coordinates);
      return readElement(
        storage.data,
        this.recordAccess(access, storage, coordinates),
        source.dtype,
      );
    });
    return { shape: this.evaluateShape(access.shape), elements };
  }

  private executeStore(access: Access, value: Tile): void {
    const { kind, source } = access;
    const { dtype } = source;
    const memory = this.getMemory(source as Tensor);
    for (const [flatIndex, coordinates] of this.resolveIndices(access, memory.shape).entries()) {
      if (!coordinates) continue;
      const offset = this.recordAccess(access, memory, coordinates);
      let element = getFlatElement(value, flatIndex);
      if (kind !== "store" && kind !== "load")
        element = convertScalar(
          combineElements(kind, readElement(memory.data, offset, dtype), element),
          dtype,
        );
      writeElement(memory.data, offset, dtype, element);
    }
  }
}
