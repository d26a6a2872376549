// Constructs a Program. The builder assigns IDs, records the position of each access, propagates
// data dependence, and derives the side tables. It does not check types: the caller passes
// well-typed operands, with every conversion and broadcast explicit.
//
//   const builder = new ProgramBuilder("copy");
//   const n = builder.addSize("N");
//   const x = builder.addTensor({ name: "x", mode: "in", dtype: "f32", shape: [n] });
//   const y = builder.addTensor({ name: "y", mode: "out", dtype: "f32", shape: [n] });
//   const loop = builder.createLoop({ variable: "i", from: Polynomial.zero, to: n, isGrid: true });
//   builder.buildGrid([loop], () => {
//     const element = { shape: [], indices: [{ value: builder.createLoopVariable(loop) }] };
//     const value = builder.load(builder.createAccess({ kind: "load", source: x, ...element }));
//     builder.store(builder.createAccess({ kind: "store", source: y, ...element }), value);
//   });
//   const program = builder.build();

import { assertInvariant } from "../support/errors.js";
import { Source, type Span } from "../support/source.js";
import { ConstraintSet, createFitConstraint } from "./constraints.js";
import { convertScalar, type DType, isInteger, type Scalar } from "./dtype.js";
import { type Affine, isSizeLike, mayOverflow, Polynomial } from "./polynomial.js";
import {
  type Access,
  type AccessIndex,
  type Definition,
  dependsOnData,
  type Grid,
  type Loop,
  type Operation,
  type Parameter,
  type Program,
  type ScalarParameter,
  type Shape,
  type ShapeConstraint,
  type Statement,
  type Tensor,
  type TileSizeParameter,
  type TileType,
  type Value,
  type Variable,
} from "./program.js";
import { collectLoops, deriveTables } from "./tables.js";

/** `T` with the properties `Keys` optional. */
type Optional<T, Keys extends keyof T> = Omit<T, Keys> & Partial<Pick<T, Keys>>;

/** The control flow that encloses a statement. */
type Nesting = Pick<Access, "loops" | "isConditional" | "isInWhile">;

/** The end of a statement list, where the builder appends. */
export interface InsertionPoint extends Nesting {
  statements: Statement[];
}

export type AccessOptions = Optional<Omit<Access, keyof Nesting | "indices">, "name" | "span"> & {
  indices: Optional<AccessIndex, "span">[];
};

export class ProgramBuilder {
  private readonly parameters: Parameter[] = [];
  private readonly temps: Tensor[] = [];
  private readonly sizes: string[] = [];
  private readonly body: Statement[] = [];
  private readonly constraints = new ConstraintSet();
  private readonly tileSizes = new Map<string, TileSizeParameter>();
  /** Every loop created so far, whether or not it becomes part of the body. */
  private readonly loops: Loop[] = [];
  /** The variables that have been assigned a data-dependent value so far. */
  private readonly dataDependentVariables = new Set<Variable>();
  /** For each defined value, its definition and the point at which that was last appended. */
  private readonly definitions = new Map<Value, [Definition, InsertionPoint]>();
  private nextValueId = 0;
  private point: InsertionPoint = {
    statements: this.body,
    loops: [],
    isConditional: false,
    isInWhile: false,
  };

  /** `span` locates the kernel in `source`, and is the default for every other span. */
  constructor(
    private readonly name: string,
    private readonly source = new Source("", "<generated>"),
    readonly span: Span = { start: 0, end: 0, caret: 0 },
  ) {}

  /** Finishes the program. The builder must not be used afterwards. */
  build(): Program {
    assertInvariant(this.isAtTopLevel, "build() is called outside every nested body");
    const { name, span, source, parameters, temps, sizes, body } = this;
    const eliminatedLoops = [...new Set(this.loops).difference(new Set(collectLoops(body)))];
    const tables = deriveTables(body, temps, eliminatedLoops);
    // The bounds analysis assumes exact dimensions, so none may wrap in the generated code.
    for (const dimension of tables.dimensions.values()) {
      if (isSizeLike(dimension) && mayOverflow(dimension))
        this.addConstraint(createFitConstraint(dimension, "i64", span));
    }
    const constraints = this.constraints.toArray();
    const declarations = { name, span, source, parameters, temps, sizes, constraints };
    return { ...declarations, body, eliminatedLoops, ...tables };
  }

  // Declarations

  /** Declares the symbolic dimension `name`, and returns it. */
  addSize(name: string): Polynomial {
    this.sizes.push(name);
    return Polynomial.from({ kind: "size", name, key: name, label: name });
  }

  /** Appends a tensor to the parameters, or to the temps if its mode is "temp". */
  addTensor(options: Optional<Omit<Tensor, "kind">, "span">): Tensor {
    const { name, mode, dtype, shape, span = this.span } = options;
    const tensor: Tensor = { kind: "tensor", name, mode, dtype, shape, span };
    (mode === "temp" ? this.temps : this.parameters).push(tensor);
    return tensor;
  }

  /**
   * Creates a parameter without appending it, since an earlier tensor's shape may use its value.
   */
  createScalarParameter(
    options: Optional<Omit<ScalarParameter, "kind" | "value">, "isConst">,
  ): ScalarParameter {
    const { name, dtype, isConst = false, defaultValue } = options;
    const value = this.createValue({ dtype, shape: [] }, false);
    value.name = name;
    // Polynomials are evaluated in i64, which cannot represent every u64.
    if (isInteger(dtype) && dtype !== "u64") {
      const symbol = { dtype, name, key: name, label: name };
      const base = Polynomial.from(
        isConst ? { kind: "size", isSigned: true, ...symbol } : { kind: "argument", ...symbol },
      );
      value.affine = { base, strides: [] };
    }
    return { kind: "scalar", name, dtype, isConst, defaultValue, value };
  }

  addScalarParameter(parameter: ScalarParameter): void {
    this.parameters.push(parameter);
  }

  addConstraint(constraint: ShapeConstraint): void {
    this.constraints.add(constraint);
  }

  findTileSize(name: string): TileSizeParameter | undefined {
    return this.tileSizes.get(name);
  }

  /** Returns the tile size `name`. Every call for one name must pass the same `fixedSize`. */
  getOrCreateTileSize(name: string, fixedSize?: Polynomial, span = this.span): TileSizeParameter {
    const tileSize = this.tileSizes.getOrInsertComputed(name, () => {
      const message = "but a block size must be positive";
      if (fixedSize) this.addConstraint({ value: fixedSize, min: 1n, message, span });
      return { name, fixedSize, isUsedAsValue: false, loops: [], span };
    });
    assertInvariant(tileSize.fixedSize?.key === fixedSize?.key, "a tile size has one fixed size");
    return tileSize;
  }

  /** Creates a loop, to be passed to buildFor or buildGrid. */
  createLoop(options: Optional<Omit<Loop, "start" | "length">, "span">): Loop {
    const { variable, from, to, tileSize, isGrid, span = this.span } = options;
    const id = this.loops.length;
    // The loop and its atoms refer to each other, so the atoms are filled in second.
    const loop = { variable, from, to, tileSize, isGrid, span } as Loop;
    const label = tileSize ? `${variable}.start` : variable;
    loop.start = { kind: "start", loop, key: `@${id}`, label };
    loop.length = tileSize
      ? Polynomial.from({ kind: "length", loop, key: `|${id}`, label: tileSize.name })
      : Polynomial.one;
    this.loops.push(loop);
    return loop;
  }

  createVariable(name: string, { dtype, shape, space }: TileType): Variable {
    return { kind: "variable", name, dtype, shape, space };
  }

  // Values without a defining statement

  private createValue({ dtype, shape, space }: TileType, isDataDependent: boolean): Value {
    return { kind: "value", id: this.nextValueId++, dtype, shape, space, isDataDependent };
  }

  createConstant(constant: Scalar, dtype: DType): Value {
    const value = this.createValue({ dtype, shape: [] }, false);
    value.constant = constant;
    if (dtype === "i64" || dtype === "i32")
      value.affine = { base: Polynomial.from(constant), strides: [] };
    return value;
  }

  /** Creates the integer tile `affine`, wrapped to `dtype`. A constant scalar is folded. */
  createAffine(affine: Affine, shape: Shape, dtype: DType = "i64"): Value {
    const { base, strides } = affine;
    assertInvariant(strides.length === shape.length, "an affine value has one stride per axis");
    if (shape.length === 0 && base.constant !== undefined)
      return this.createConstant(convertScalar(base.constant, dtype), dtype);
    const value = this.createValue({ dtype, shape }, [base, ...strides].some(dependsOnData));
    value.affine = affine;
    return value;
  }

  createScalar(polynomial: Polynomial, dtype: DType = "i64"): Value {
    return this.createAffine({ base: polynomial, strides: [] }, [], dtype);
  }

  /** Creates the indices of the current iteration of `loop`: a 1-D tile if it is tiled. */
  createLoopVariable({ start, length, tileSize }: Loop): Value {
    const base = Polynomial.from(start);
    return tileSize
      ? this.createAffine({ base, strides: [Polynomial.one] }, [length])
      : this.createScalar(base);
  }

  // Statements

  /** Creates an access, to be passed to `load` or `store` at the current insertion point. */
  createAccess(options: AccessOptions): Access {
    const { kind, source, shape, mask, paddingMode, span = this.span } = options;
    const name = options.name ?? (source.kind === "tensor" ? source.name : "a tile");
    const indices = options.indices.map((index) => ({
      value: index.value,
      span: index.span ?? span,
    }));
    assertInvariant(indices.length === source.shape.length, "an access indexes every dimension");
    const { loops, isConditional, isInWhile } = this.point;
    return {
      kind,
      source,
      name,
      shape,
      indices,
      mask,
      paddingMode,
      loops,
      isConditional,
      isInWhile,
      span,
    };
  }

  append(statement: Statement): void {
    this.point.statements.push(statement);
    this.recordDefinition(statement, this.point);
  }

  private recordDefinition(statement: Statement, point: InsertionPoint): void {
    if (statement.kind === "define") this.definitions.set(statement.result, [statement, point]);
  }

  /** Appends the definition of a value of type `type`, and returns that value. */
  define(operation: Operation, type: TileType, span = this.span): Value {
    const result = this.createValue(type, this.isDataDependent(operation));
    this.append({ kind: "define", result, operation, span });
    return result;
  }

  private isDataDependent(operation: Operation): boolean {
    if (operation.kind === "read") return this.dataDependentVariables.has(operation.variable);
    if (operation.kind !== "load") return operation.inputs.some((input) => input.isDataDependent);
    const { source, indices } = operation.access;
    if (source.kind === "tensor") return true;
    return source.isDataDependent || indices.some(({ value }) => value.isDataDependent);
  }

  /** `padding` is required if the access's padding mode is "constant". */
  load(access: Access, padding?: Value): Value {
    const type = { dtype: access.source.dtype, shape: access.shape };
    return this.define(
      { kind: "load", access, inputs: padding ? [padding] : [] },
      type,
      access.span,
    );
  }

  store(access: Access, value: Value): void {
    this.append({ kind: "store", access, value });
  }

  read(variable: Variable, span = this.span): Value {
    return this.define({ kind: "read", variable, inputs: [] }, variable, span);
  }

  assign(variable: Variable, value: Value): void {
    if (value.isDataDependent) this.dataDependentVariables.add(variable);
    this.append({ kind: "assign", variable, value });
  }

  // Control flow. Each callback appends the statements of one nested body.

  buildFor(loop: Loop, buildBody: () => void): void {
    const body: Statement[] = [];
    this.withInsertionPoint({ statements: body, loops: [...this.point.loops, loop] }, buildBody);
    this.append({ kind: "for", loop, body });
  }

  buildGrid(loops: Loop[], buildBody: () => void): Grid {
    const grid: Grid = { kind: "grid", loops, body: [] };
    const enclosingLoops = [...this.point.loops, ...loops];
    this.withInsertionPoint({ statements: grid.body, loops: enclosingLoops }, buildBody);
    this.append(grid);
    return grid;
  }

  buildIf(condition: Value, buildThen: () => void, buildElse?: () => void): void {
    const [thenBody, elseBody]: Statement[][] = [[], []];
    this.withInsertionPoint({ statements: thenBody, isConditional: true }, buildThen);
    if (buildElse)
      this.withInsertionPoint({ statements: elseBody, isConditional: true }, buildElse);
    this.append({ kind: "if", condition, thenBody, elseBody });
  }

  buildWhile(buildCondition: () => Value, buildBody: () => void): void {
    const [conditionBody, body]: Statement[][] = [[], []];
    const flags = { isConditional: true, isInWhile: true };
    const condition = this.withInsertionPoint(
      { statements: conditionBody, ...flags },
      buildCondition,
    );
    this.withInsertionPoint({ statements: body, ...flags }, buildBody);
    this.append({ kind: "while", conditionBody, condition, body });
  }

  // Insertion points

  get insertionPoint(): Readonly<InsertionPoint> {
    return this.point;
  }

  get isAtTopLevel(): boolean {
    return this.point.statements === this.body;
  }

  /** Calls `build` with `changes` applied to the insertion point, and then restores that. */
  withInsertionPoint<T>(changes: Partial<InsertionPoint>, build: () => T): T {
    const previousPoint = this.point;
    this.point = { ...previousPoint, ...changes };
    try {
      return build();
    } finally {
      this.point = previousPoint;
    }
  }

  /** Calls `build`, and inserts the statements that it appends after the definition of `value`. */
  insertAfter<T>(value: Value, build: () => T): T {
    const entry = this.definitions.get(value);
    assertInvariant(entry !== undefined, "the value has a defining statement");
    const [definition, point] = entry;
    const inserted: Statement[] = [];
    const result = this.withInsertionPoint({ ...point, statements: inserted }, build);
    point.statements.splice(point.statements.lastIndexOf(definition) + 1, 0, ...inserted);
    for (const statement of inserted) this.recordDefinition(statement, point);
    return result;
  }

  /**
   * Calls `build` to append code that never runs to `statements`, which is not part of the body.
   * Its assignments make no variable data-dependent afterwards, and its loops count as eliminated.
   */
  buildUnreachable<T>(statements: Statement[], build: () => T): T {
    const variables = this.dataDependentVariables;
    const variableCount = variables.size;
    try {
      return this.withInsertionPoint({ statements, isConditional: true }, build);
    } finally {
      for (const variable of variables.values().drop(variableCount)) variables.delete(variable);
    }
  }

  /** Calls `build`, and discards the statements, loops and constraints that it creates. */
  buildAndDiscard<T>(build: () => T): T {
    const [loopCount, constraintCount] = [this.loops.length, this.constraints.size];
    try {
      return this.buildUnreachable([], build);
    } finally {
      this.loops.length = loopCount;
      this.constraints.truncate(constraintCount);
    }
  }
}
