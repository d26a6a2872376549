// Prints polynomials, so that the checker derives the same polynomial and no new shape constraint.
//
// Arithmetic on weakly typed sizes adds the constraint that it does not overflow, and arithmetic on
// i32 parameters wraps at 32 bits. An operand is converted to i64 where either would be wrong:
//
//   M * N + i, if the program requires that M * N fits in i64;  (M as i64) * N + i otherwise.

import { getWeakOverflowChecks } from "../constraints.js";
import { type DType, isRepresentable } from "../dtype.js";
import { elementwiseFunctions, type FunctionName } from "../elementwise-table.js";
import { getOperatorProperties } from "../polynomial-operators.js";
import { type Atom, getAbsoluteValue, Polynomial, type Term } from "../polynomial.js";
import type { TileSizeParameter } from "../program.js";
import { getTypeRange, type PrinterContext } from "./context.js";
import {
  createBinary,
  createLiteral,
  createPrimary,
  createUnary,
  type Expression,
  type ExpressionType,
} from "./expression.js";
import { printValue } from "./values.js";

/** The radix in which a coefficient that does not fit in an i64 literal is written. */
const COEFFICIENT_RADIX = 1n << 62n;

const I64_RANGE = getTypeRange("i64");

/** An expression and the polynomial that it evaluates to. */
interface Operand {
  expression: Expression;
  value: Polynomial;
}

/** Returns an atom that stands for the i64 tile `text`: the coordinates along `axis`, plus a scalar. */
export const createCoordinateAtom = (axis: number, text: string): Atom => ({
  kind: "argument",
  name: text,
  dtype: "i64",
  key: `#${axis}`,
  label: text,
});

const isCoordinateAtom = ({ key }: Atom): boolean => key.startsWith("#");

/** Returns `name(...operands)`, written as an operator if the function has a symbol. */
export function printFunction(
  context: PrinterContext,
  name: FunctionName,
  operands: readonly Expression[],
  type: ExpressionType,
): Expression {
  const { operator } = elementwiseFunctions[name];
  const [first, second] = operands;
  if (!operator)
    return context.builtins.printCall(
      name,
      type,
      operands.map(({ text }) => text),
    );
  if (second) return createBinary(first, operator, second, type);
  return createUnary(name === "not" && type === "bool" ? "!" : operator, first, type);
}

class PolynomialPrinter {
  constructor(
    private readonly context: PrinterContext,
    /** The type in which arithmetic is evaluated, unless it is weakly typed. */
    private readonly dtype: DType,
    private readonly canInline: boolean,
  ) {}

  printPolynomial(polynomial: Polynomial): Operand {
    if (polynomial.constant !== undefined) return this.printConstant(polynomial.constant);
    const hasI64Coefficient = ({ coefficient }: Term): boolean =>
      isRepresentable(getAbsoluteValue(coefficient), "i64");
    if (!polynomial.terms.every(hasI64Coefficient)) return this.printInRadix(polynomial);

    const selection = this.printSelection(polynomial);
    if (selection) return { expression: selection, value: polynomial };

    const [firstTerm, ...otherTerms] = polynomial.sortedTerms;
    return otherTerms.reduce((sum, { coefficient, atoms }) => {
      const term = this.printTerm({ coefficient: getAbsoluteValue(coefficient), atoms });
      return coefficient < 0n
        ? this.printOperation("sub", [sum, term], sum.value.minus(term.value))
        : this.printSum(sum, term);
    }, this.printTerm(firstTerm));
  }

  /** Returns true for a `const` parameter of type bool, whose atom is 1 or 0. */
  private isBoolParameter(atom: Atom): boolean {
    const { parameters } = this.context.program;
    return (
      atom.kind === "size" &&
      parameters.some(({ name, dtype }) => name === atom.name && dtype === "bool")
    );
  }

  /** Prints a scalar `polynomial` that is linear in a bool parameter as `where(parameter, a, b)`. */
  private printSelection(polynomial: Polynomial): Expression | undefined {
    const { builtins } = this.context;
    const condition = polynomial.freeVariables.find((atom) => this.isBoolParameter(atom));
    const linear = condition && polynomial.splitLinear(condition);
    if (!linear || polynomial.freeVariables.some(isCoordinateAtom)) return undefined;
    const printer = new PolynomialPrinter(this.context, this.dtype, false);
    const choices = [linear.remainder.plus(linear.coefficient), linear.remainder].map((choice) =>
      printer.printAsI64OrWeak(printer.printPolynomial(choice).expression),
    );
    const type = choices.every((choice) => choice.type === "weak") ? "weak" : "i64";
    return builtins.printCall("where", type, [condition.label, ...choices.map(({ text }) => text)]);
  }

  private printAsI64OrWeak(expression: Expression): Expression {
    return expression.type === "weak"
      ? expression
      : this.context.builtins.printCast(expression, "i64");
  }

  /** Prints `polynomial` as `quotient * COEFFICIENT_RADIX + remainder`, with smaller coefficients. */
  private printInRadix(polynomial: Polynomial): Operand {
    let quotient = Polynomial.fromTerms(
      polynomial.terms.map((term) => ({
        ...term,
        coefficient: term.coefficient / COEFFICIENT_RADIX,
      })),
    );
    // A product of two constants would be folded and wrap, so the quotient must contain an atom.
    if (quotient.constant !== undefined)
      quotient = quotient.plus(Polynomial.from(polynomial.terms.flatMap(({ atoms }) => atoms)[0]));
    const printer = new PolynomialPrinter(this.context, this.dtype, false);
    const radix = this.printConstant(COEFFICIENT_RADIX);
    const product = this.printProduct(printer.printPolynomial(quotient), radix);
    return this.printSum(product, printer.printPolynomial(polynomial.minus(product.value)));
  }

  private printTerm({ coefficient, atoms }: Term): Operand {
    // With the typed factors first, no partial product is weakly typed unless the whole term is.
    const isWeak = ({ expression }: Operand): number => Number(expression.type === "weak");
    const factors = atoms
      .map((atom) => ({ expression: this.printAtom(atom), value: Polynomial.from(atom) }))
      .sort((a, b) => isWeak(a) - isWeak(b));
    if (coefficient === -1n && factors.length > 0)
      factors[0] = this.printOperation("neg", [factors[0]], factors[0].value.times(-1));
    else if (coefficient !== 1n || factors.length === 0)
      factors.unshift(this.printConstant(coefficient));
    return factors.reduce((product, factor) => this.printProduct(product, factor));
  }

  private printConstant(constant: bigint): Operand {
    const expression = createLiteral(constant, "i64", this.context.builtins.getName);
    return { expression, value: Polynomial.from(constant) };
  }

  private printSum(a: Operand, b: Operand): Operand {
    return this.printOperation("add", [a, b], a.value.plus(b.value));
  }

  private printProduct(a: Operand, b: Operand): Operand {
    return this.printOperation("mul", [a, b], a.value.times(b.value));
  }

  /** Prints `name(...operands)`, which evaluates to `value`. */
  private printOperation(name: FunctionName, operands: Operand[], value: Polynomial): Operand {
    const { context, dtype } = this;
    const expressions = operands.map(({ expression }) => expression);
    if (expressions.every(({ type }) => type === "weak")) {
      const inputs = operands.map((operand) => operand.value);
      const checks = getWeakOverflowChecks(name, inputs, value);
      if (checks.every((check) => context.hasConstraint(check, I64_RANGE))) {
        for (const check of checks) context.markConstraintImplied(check, I64_RANGE);
        return { expression: printFunction(context, name, expressions, "weak"), value };
      }
    }
    if (!expressions.some(({ type }) => type === dtype)) {
      const typedIndex = expressions.findIndex(({ type }) => type !== "weak");
      const variableIndex = operands.findIndex((operand) => operand.value.constant === undefined);
      const index = typedIndex >= 0 ? typedIndex : variableIndex;
      expressions[index] = context.builtins.printCast(expressions[index], dtype);
    }
    // The checker promotes types pairwise, which may fail for two narrower types among three.
    const promoted = expressions.map((expression) =>
      expressions.length > 2 && expression.type !== "weak"
        ? context.builtins.printCast(expression, dtype)
        : expression,
    );
    return { expression: printFunction(context, name, promoted, dtype), value };
  }

  private printAtom(atom: Atom): Expression {
    const { context } = this;
    const { builtins, program } = context;
    switch (atom.kind) {
      case "size":
      case "argument":
        if (this.isBoolParameter(atom))
          return builtins.printCall("where", "weak", [atom.name, "1", "0"]);
        return createPrimary(atom.name, atom.dtype ?? "weak");
      case "tileSize": {
        const tileSize = program.tileSizes.get(atom.name) as TileSizeParameter;
        return createPrimary(context.getName(tileSize), "weak");
      }
      case "start":
      case "length": {
        const variable = context.getName(atom.loop);
        return createPrimary(atom.loop.tileSize ? `${variable}.${atom.kind}` : variable, "i64");
      }
      case "opaque": {
        const expression = printValue(context, atom.value, this.canInline);
        return expression.type === "u64" ? builtins.printCast(expression, "i64") : expression;
      }
      case "call":
        return this.printCallAtom(atom);
    }
  }

  private printCallAtom(atom: Atom & { kind: "call" }): Expression {
    const { builtins } = this.context;
    const { operator } = atom;
    const inputs = atom.inputs.map((input) => this.printPolynomial(input));
    if (operator === "i32")
      return builtins.printCast(this.printAsI64OrWeak(inputs[0].expression), "i32");
    const name = getOperatorProperties(operator).exactFunction ?? (operator as FunctionName);
    return this.printOperation(name, inputs, Polynomial.from(atom)).expression;
  }
}

/**
 * Prints `polynomial`. The result is weakly typed or an i64, unless it is a single atom of a
 * narrower type. If `canInline` is true, the caller prints no other copy of the polynomial, so the
 * definition of an opaque atom may be inlined.
 */
export function printPolynomial(
  context: PrinterContext,
  polynomial: Polynomial,
  canInline = false,
): Expression {
  // Terms are printed from left to right, which is the wrong order for inlining several atoms.
  const opaqueCount = polynomial.freeVariables.filter(({ kind }) => kind === "opaque").length;
  const printer = new PolynomialPrinter(context, "i64", canInline && opaqueCount === 1);
  return printer.printPolynomial(polynomial).expression;
}

/** Prints an i32 that equals `polynomial` modulo 2^32. */
export function printI32Polynomial(context: PrinterContext, polynomial: Polynomial): Expression {
  const hasOnlyI32Terms = polynomial.terms.every(
    ({ coefficient, atoms }) =>
      isRepresentable(getAbsoluteValue(coefficient), "i32") &&
      atoms.every((atom) => "dtype" in atom && atom.dtype === "i32"),
  );
  const printer = new PolynomialPrinter(context, hasOnlyI32Terms ? "i32" : "i64", false);
  return context.builtins.printCast(printer.printPolynomial(polynomial).expression, "i32");
}
