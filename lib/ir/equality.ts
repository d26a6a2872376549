// Structural equality of programs.
//
// Two programs are equal if they have the same signature, constraints and side tables, and the same
// statements in the same order, including unused ones. Only the following are ignored:
//
// - the IDs of values and loops, and whether two uses share one constant or affine value;
// - local names: those of values, variables, loop variables, temps and fixed tile sizes;
// - what only diagnostics use: the source, spans, atom labels, `Access.name`, constraint messages;
// - the order of the sets `sizes`, `constraints` and `dimensions`;
// - `eliminatedLoops`, apart from their tile sizes.
//
// Each program is serialized to lines in which a declaration is identified by its position.

import type { Scalar } from "./dtype.js";
import type { Atom, Polynomial } from "./polynomial.js";
import {
  type Access,
  getNestedBodies,
  type Loop,
  type Operation,
  type Parameter,
  type Program,
  type Statement,
  type TileSizeParameter,
  type TileType,
  type Value,
} from "./program.js";

const serializeScalar = (scalar?: Scalar): string =>
  Object.is(scalar, -0) ? "-0" : `${scalar}${typeof scalar === "bigint" ? "n" : ""}`;

class ProgramSerializer {
  readonly lines: string[] = [];
  private readonly ids = new Map<object, string>();

  constructor(private readonly program: Program) {
    const { name, sizes, parameters, temps, tileSizes, constraints, dimensions } = program;
    this.lines.push(`kernel ${name}`, `sizes ${sizes.toSorted().join(", ")}`);
    for (const tileSize of tileSizes.values()) this.lines.push(this.serializeTileSize(tileSize));
    for (const parameter of [...parameters, ...temps])
      this.lines.push(this.serializeParameter(parameter));
    this.appendBody(program.body);

    for (const table of ["loops", "grids", "accesses"] as const)
      this.lines.push(`${table} ${program[table].map((entry) => this.getId(entry)).join(", ")}`);
    const dimensionLines = [...dimensions.values()].map(
      (dimension) => `dimension ${this.serializePolynomial(dimension)}`,
    );
    const constraintLines = constraints.map(
      ({ value, min, max }) => `constraint ${min} <= ${this.serializePolynomial(value)} <= ${max}`,
    );
    this.lines = this.lines.concat(dimensionLines.sort(), constraintLines.sort(), "end");
  }

  /** Numbers the declarations in the order of their first occurrence. */
  private getId(declaration: object): string {
    return this.ids.getOrInsert(declaration, `%${this.ids.size}`);
  }

  private serializeAtom(atom: Atom): string {
    switch (atom.kind) {
      case "size":
      case "argument":
        return atom.name;
      case "tileSize":
        return this.getId(this.program.tileSizes.get(atom.name) ?? atom);
      case "start":
      case "length":
        return `${this.getId(atom.loop)}.${atom.kind}`;
      case "opaque":
        return this.getId(atom.value);
      case "call":
        return `${atom.operator}(${this.serializePolynomials(atom.inputs)})`;
    }
  }

  /** The normal form orders atoms by ID, so terms and factors are sorted again by their text. */
  private serializePolynomial({ terms }: Polynomial): string {
    const texts = terms.map(({ coefficient, atoms }) =>
      [coefficient, ...atoms.map((atom) => this.serializeAtom(atom)).sort()].join("*"),
    );
    return texts.sort().join(" + ") || "0";
  }

  private serializePolynomials(polynomials: readonly Polynomial[]): string {
    return polynomials.map((polynomial) => this.serializePolynomial(polynomial)).join(", ");
  }

  private serializeType({ dtype, shape, space }: TileType): string {
    return `${dtype}[${this.serializePolynomials(shape)}]${space ?? ""}`;
  }

  private serializeValue(value: Value): string {
    const { constant, affine, isDataDependent } = value;
    const type = `${isDataDependent ? "data " : ""}${this.serializeType(value)}`;
    if (constant !== undefined) return `${serializeScalar(constant)}: ${type}`;
    if (!affine) return `${this.getId(value)}: ${type}`;
    return `affine(${this.serializePolynomials([affine.base, ...affine.strides])}): ${type}`;
  }

  private serializeValues(values: readonly Value[]): string {
    return `(${values.map((value) => this.serializeValue(value)).join(", ")})`;
  }

  private serializeTileSize(tileSize: TileSizeParameter): string {
    const { name, fixedSize, isUsedAsValue } = tileSize;
    const size = fixedSize ? `fixed ${this.serializePolynomial(fixedSize)}` : name;
    return `tileSize ${this.getId(tileSize)} ${size} isUsedAsValue=${isUsedAsValue}`;
  }

  private serializeParameter(parameter: Parameter): string {
    if (parameter.kind === "scalar") {
      const { name, isConst, defaultValue, value } = parameter;
      const declaration = `${isConst ? "const" : "scalar"} ${name} ${this.serializeValue(value)}`;
      return `${declaration} = ${serializeScalar(defaultValue)}`;
    }
    const { mode, name } = parameter;
    const type = this.serializeType(parameter);
    return `${mode} ${mode === "temp" ? "" : name} ${this.getId(parameter)}: ${type}`;
  }

  private serializeLoop(loop: Loop): string {
    const { from, to, tileSize, isGrid } = loop;
    const step = tileSize ? this.getId(tileSize) : 1;
    return `${this.getId(loop)} in ${this.serializePolynomials([from, to])} by ${step} isGrid=${isGrid}`;
  }

  private serializeAccess(access: Access): string {
    const { kind, source, shape, indices, mask, paddingMode, loops, isConditional, isInWhile } =
      access;
    return [
      `${this.getId(access)} ${kind}`,
      source.kind === "tensor" ? this.getId(source) : this.serializeValue(source),
      this.serializeValues(indices.map(({ value }) => value)),
      `shape=[${this.serializePolynomials(shape)}]`,
      `mask=${mask && this.serializeValue(mask)}`,
      `loops=${loops.map((loop) => this.getId(loop)).join()}`,
      JSON.stringify({ paddingMode, isConditional, isInWhile }),
    ].join(" ");
  }

  private serializeOperation(operation: Operation): string {
    if (operation.kind === "read") return `read ${this.getId(operation.variable)}`;
    const { inputs, ...attributes } = operation;
    const text =
      operation.kind === "load"
        ? this.serializeAccess(operation.access)
        : JSON.stringify(attributes, Object.keys(attributes).sort());
    return `${text} ${this.serializeValues(inputs)}`;
  }

  /** Serializes `statement` without its nested bodies. */
  private serializeStatement(statement: Statement): string {
    switch (statement.kind) {
      case "define":
        return `${this.serializeValue(statement.result)} = ${this.serializeOperation(statement.operation)}`;
      case "assign": {
        const { variable, value } = statement;
        return `${this.getId(variable)}: ${this.serializeType(variable)} = ${this.serializeValue(value)}`;
      }
      case "store":
        return `${this.serializeAccess(statement.access)} = ${this.serializeValue(statement.value)}`;
      case "if":
      case "while":
        return this.serializeValue(statement.condition);
      case "for":
        return this.serializeLoop(statement.loop);
      case "grid":
        return [
          this.getId(statement),
          ...statement.loops.map((loop) => this.serializeLoop(loop)),
        ].join("; ");
      case "print":
        return `${JSON.stringify(statement.label)} ${this.serializeValues(statement.values)}`;
      case "assert":
        return `${this.serializeValue(statement.condition)} ${JSON.stringify(statement.message)}`;
    }
  }

  private appendBody(body: readonly Statement[]): void {
    for (const statement of body) {
      this.lines.push(`${statement.kind} ${this.serializeStatement(statement)}`);
      for (const nestedBody of getNestedBodies(statement)) {
        this.appendBody(nestedBody);
        this.lines.push("end of body");
      }
    }
  }
}

/** Returns a description of the first difference between `a` and `b`, or undefined if they are equal. */
export function findProgramDifference(a: Program, b: Program): string | undefined {
  const [linesA, linesB] = [a, b].map((program) => new ProgramSerializer(program).lines);
  // Both lists finish with the line "end", so neither is a proper prefix of the other.
  const index = linesA.findIndex((line, lineIndex) => line !== linesB[lineIndex]);
  return index < 0 ? undefined : `- ${linesA[index]}\n+ ${linesB[index]}`;
}
