// Polynomials with integer coefficients, which represent all sizes and indices. A polynomial is an
// immutable value in normal form, so two are provably equal exactly when their keys are equal.
//
// Generated code evaluates a polynomial modulo 2^64. Wrapping commutes with `+` and `*`, so it
// affects only the final value and the inputs of calls.

import { type DType, getIntegerLimits, isRepresentable } from "./dtype.js";
import {
  evaluateOperator,
  getOperatorProperties,
  type OperatorName,
} from "./polynomial-operators.js";
import type { Loop, Value } from "./program.js";

/** The maximum number of axes of a tile or a tensor. */
export const MAX_RANK = 8;

/** The maximum magnitude of the bounds of a non-empty loop, so that their difference fits in i64. */
export const MAX_LOOP_BOUND = 1n << 61n;

/** A variable of a polynomial. `key` identifies it, and `label` is its text in messages. */
export type Atom = { key: string; label: string } & (
  | /** A size or a `const` parameter. It may appear in a shape. */
    { kind: "size"; name: string; isSigned?: boolean; dtype?: DType }
    /** An integer scalar parameter or a tile size. Both are constant during a call. */
  | { kind: "argument" | "tileSize"; name: string; dtype?: DType }
  /** The first index and the length of a loop's current iteration. */
  | { kind: "start" | "length"; loop: Loop }
  /** An integer scalar that is computed at run time. */
  | { kind: "opaque"; value: Value }
  | { kind: "call"; operator: OperatorName; inputs: Polynomial[] }
);

export interface Term {
  coefficient: bigint;
  /** The factors, sorted by key. A power repeats its atom. */
  atoms: readonly Atom[];
}

const computeMonomialKey = (atoms: readonly Atom[]): string =>
  atoms.map((atom) => atom.key).join("*");

const compareKeys = (a: { key: string }, b: { key: string }): number =>
  a.key < b.key ? -1 : Number(a.key > b.key);

export class Polynomial {
  static readonly zero = Polynomial.from(0n);
  static readonly one = Polynomial.from(1n);

  /** The terms with a non-zero coefficient, sorted by the keys of their atoms. */
  readonly terms: readonly Term[];
  readonly key: string;
  #freeVariables?: readonly Atom[];

  private constructor(terms: readonly Term[]) {
    const termsByKey = new Map<string, Term & { key: string }>();
    for (const { coefficient, atoms } of terms) {
      const key = computeMonomialKey(atoms);
      const sum = coefficient + (termsByKey.get(key)?.coefficient ?? 0n);
      termsByKey.set(key, { key, atoms, coefficient: sum });
    }
    const normalized = [...termsByKey.values()]
      .filter((term) => term.coefficient !== 0n)
      .sort(compareKeys);
    this.terms = normalized;
    this.key = normalized.map((term) => `${term.coefficient}*${term.key}`).join("+");
  }

  static from(value: bigint | number | Atom): Polynomial {
    return new Polynomial([
      typeof value === "object"
        ? { coefficient: 1n, atoms: [value] }
        : { coefficient: BigInt(value), atoms: [] },
    ]);
  }

  /** Returns the sum of `terms`. The atoms of each term must be sorted by key. */
  static fromTerms(terms: readonly Term[]): Polynomial {
    return new Polynomial(terms);
  }

  /** Returns `operator(...inputs)`, folded or simplified if that is valid for all values. */
  static createCall(operator: OperatorName, ...inputs: Polynomial[]): Polynomial {
    const constants = inputs.flatMap((input) => input.constant ?? []);
    if (constants.length === inputs.length)
      return Polynomial.from(evaluateOperator(operator, constants));
    if (operator === "i32" && inputs[0].getCallInputs("i32")) return inputs[0];
    const simplified = Polynomial.simplifyDivision(operator, inputs);
    if (simplified && !mayOverflow(inputs[0])) return simplified;
    const name = getOperatorProperties(operator).exactFunction ?? operator;
    return Polynomial.from({
      kind: "call",
      operator,
      inputs,
      key: `${operator}(${inputs.map((input) => input.key).join(",")})`,
      label: `${name}(${inputs.join(", ")})`,
    });
  }

  /**
   * Returns a division or remainder by a constant as a plain polynomial, if the divisor divides every
   * variable term: `ceil_div(2 * N - 1, 2)` is `N`. It is valid only if the dividend does not wrap.
   */
  static simplifyDivision(
    operator: OperatorName,
    [dividend, divisor]: readonly Polynomial[],
  ): Polynomial | undefined {
    const { division } = getOperatorProperties(operator);
    if (!division || !divisor.constant) return undefined;
    const offset = dividend.terms.find(({ atoms }) => atoms.length === 0)?.coefficient ?? 0n;
    const quotient = dividend.minus(Polynomial.from(offset)).dividedBy(divisor);
    if (!quotient) return undefined;
    const constantPart = Polynomial.from(evaluateOperator(operator, [offset, divisor.constant]));
    return division === "quotient" ? quotient.plus(constantPart) : constantPart;
  }

  static multiplyAll(factors: readonly Polynomial[]): Polynomial {
    return factors.reduce((product, factor) => product.times(factor), Polynomial.one);
  }

  /** The value of this polynomial, if it has no atoms. */
  get constant(): bigint | undefined {
    if (this.terms.length === 0) return 0n;
    return this.terms.length === 1 && this.terms[0].atoms.length === 0
      ? this.terms[0].coefficient
      : undefined;
  }

  /** The only atom of this polynomial, if it equals that atom. */
  get atom(): Atom | undefined {
    const [term] = this.terms;
    return this.terms.length === 1 && term.coefficient === 1n && term.atoms.length === 1
      ? term.atoms[0]
      : undefined;
  }

  /** Every occurrence of an atom other than a call, including those in the inputs of calls. */
  get freeVariables(): readonly Atom[] {
    return (this.#freeVariables ??= this.terms.flatMap(({ atoms }) =>
      atoms.flatMap((atom) =>
        atom.kind === "call" ? atom.inputs.flatMap((input) => input.freeVariables) : [atom],
      ),
    ));
  }

  /** This polynomial and, recursively, the inputs of its calls. It is exact if they all fit in i64. */
  get intermediates(): Polynomial[] {
    const calls = this.terms.flatMap(({ atoms }) => atoms.filter((atom) => atom.kind === "call"));
    return [this, ...calls.flatMap(({ inputs }) => inputs.flatMap((input) => input.intermediates))];
  }

  /** Returns the inputs if this polynomial is exactly one call of `operator`. */
  getCallInputs(operator: OperatorName): Polynomial[] | undefined {
    const { atom } = this;
    return atom?.kind === "call" && atom.operator === operator ? atom.inputs : undefined;
  }

  equals(other: Polynomial): boolean {
    return this.key === other.key;
  }

  isConstant(value: number): boolean {
    return this.constant === BigInt(value);
  }

  plus(other: Polynomial | number): Polynomial {
    const { terms } = toPolynomial(other);
    return terms.length === 0 ? this : new Polynomial(this.terms.concat(terms));
  }

  minus(other: Polynomial | number): Polynomial {
    const negated = toPolynomial(other).terms.map(({ coefficient, atoms }) => ({
      coefficient: -coefficient,
      atoms,
    }));
    return negated.length === 0 ? this : new Polynomial(this.terms.concat(negated));
  }

  times(other: Polynomial | number): Polynomial {
    if (this === Polynomial.one) return toPolynomial(other);
    if (this.terms.length === 0 || other === 1 || other === Polynomial.one) return this;
    return new Polynomial(
      toPolynomial(other).terms.flatMap((a) =>
        this.terms.map((b) => ({
          coefficient: a.coefficient * b.coefficient,
          atoms: [...a.atoms, ...b.atoms].sort(compareKeys),
        })),
      ),
    );
  }

  /** Returns the exact quotient, if `divisor` is this polynomial or a term that divides every term. */
  dividedBy(divisor: Polynomial): Polynomial | undefined {
    if (divisor.terms.length !== 1) return this.equals(divisor) ? Polynomial.one : undefined;
    const [{ coefficient, atoms }] = divisor.terms;
    const quotient: Term[] = [];
    for (const term of this.terms) {
      const remainingAtoms = [...term.atoms];
      for (const atom of atoms) {
        const index = remainingAtoms.findIndex(({ key }) => key === atom.key);
        if (index < 0) return undefined;
        remainingAtoms.splice(index, 1);
      }
      if (term.coefficient % coefficient !== 0n) return undefined;
      quotient.push({ coefficient: term.coefficient / coefficient, atoms: remainingAtoms });
    }
    return new Polynomial(quotient);
  }

  /** Returns this polynomial as `coefficient * atom + remainder`, if neither part depends on `atom`. */
  splitLinear(atom: Atom): { coefficient: Polynomial; remainder: Polynomial } | undefined {
    if (!this.dependsOn(atom)) return { coefficient: Polynomial.zero, remainder: this };
    const remainder = new Polynomial(
      this.terms.filter(({ atoms }) => !atoms.some(({ key }) => key === atom.key)),
    );
    const coefficient = this.minus(remainder).dividedBy(Polynomial.from(atom)) ?? Polynomial.zero;
    const isLinear = !coefficient.dependsOn(atom) && !remainder.dependsOn(atom);
    return isLinear ? { coefficient, remainder } : undefined;
  }

  dependsOn(variable: Atom): boolean {
    return this.terms.some(({ atoms }) =>
      atoms.some(
        (atom) =>
          atom.key === variable.key ||
          (atom.kind === "call" && atom.inputs.some((input) => input.dependsOn(variable))),
      ),
    );
  }

  /** Replaces each free variable for which `getReplacement` returns a polynomial. */
  substitute(getReplacement: (atom: Atom) => Polynomial | undefined): Polynomial {
    const substituteAtom = (atom: Atom): Polynomial => {
      if (atom.kind !== "call") return getReplacement(atom) ?? Polynomial.from(atom);
      const inputs = atom.inputs.map((input) => input.substitute(getReplacement));
      return Polynomial.createCall(atom.operator, ...inputs);
    };
    const substituteTerm = ({ coefficient, atoms }: Term): Polynomial =>
      Polynomial.multiplyAll([Polynomial.from(coefficient), ...atoms.map(substituteAtom)]);
    return new Polynomial(this.terms.flatMap((term) => substituteTerm(term).terms));
  }

  /** Returns the value for the given free variables. Only calls wrap; the sum is exact. */
  evaluate(getAtomValue: (atom: Atom) => bigint): bigint {
    let sum = 0n;
    for (const { coefficient, atoms } of this.terms) {
      let product = coefficient;
      for (const atom of atoms) {
        product *=
          atom.kind === "call"
            ? evaluateOperator(
                atom.operator,
                atom.inputs.map((input) => input.evaluate(getAtomValue)),
              )
            : getAtomValue(atom);
      }
      sum += product;
    }
    return sum;
  }

  /** The terms in reading order: positive before negative, and by descending degree. */
  get sortedTerms(): Term[] {
    const isNegative = ({ coefficient }: Term): number => Number(coefficient < 0n);
    return this.terms.toSorted(
      (a, b) => isNegative(a) - isNegative(b) || b.atoms.length - a.atoms.length,
    );
  }

  toString(): string {
    const texts = this.sortedTerms.map(({ coefficient, atoms }, index) => {
      const magnitude = getAbsoluteValue(coefficient);
      const labels = atoms.map((atom) => atom.label);
      const factors = magnitude === 1n && atoms.length > 0 ? labels : [magnitude, ...labels];
      const [plusSign, minusSign] = index === 0 ? ["", "-"] : [" + ", " - "];
      return (coefficient < 0n ? minusSign : plusSign) + factors.join(" * ");
    });
    return texts.join("") || "0";
  }
}

function toPolynomial(value: Polynomial | number): Polynomial {
  if (typeof value !== "number") return value;
  return value === 1 ? Polynomial.one : Polynomial.from(value);
}

export const getAbsoluteValue = (value: bigint): bigint => (value < 0n ? -value : value);

/** The bounds of a loop may depend on several enclosing loops, so each magnitude is memoized. */
const loopMagnitudes = new WeakMap<Loop, bigint>();

function computeAtomMagnitude(atom: Atom): bigint {
  if ("loop" in atom)
    return loopMagnitudes.getOrInsertComputed(atom.loop, ({ from, to }) => {
      const magnitude = computeMagnitude(from) + computeMagnitude(to);
      return magnitude < 2n * MAX_LOOP_BOUND ? magnitude : 2n * MAX_LOOP_BOUND;
    });
  if (atom.kind === "call") {
    if (atom.operator === "i32") return 1n << 31n;
    const { division, isSelection } = getOperatorProperties(atom.operator);
    return division || isSelection
      ? atom.inputs.map(computeMagnitude).reduce((a, b) => (a > b ? a : b))
      : 1n << 63n;
  }
  const dtype = atom.kind === "opaque" ? atom.value.dtype : atom.dtype;
  return dtype ? getIntegerLimits(dtype)[1] + 1n : BigInt(Number.MAX_SAFE_INTEGER);
}

/** Returns an upper bound on the absolute value of `polynomial`, for any sizes and arguments. */
function computeMagnitude(polynomial: Polynomial): bigint {
  let sum = 0n;
  for (const { coefficient, atoms } of polynomial.terms)
    sum += atoms.reduce(
      (product, atom) => product * computeAtomMagnitude(atom),
      getAbsoluteValue(coefficient),
    );
  return sum;
}

/** Returns false if the exact value of `polynomial` fits in an i64 for any sizes and arguments. */
export function mayOverflow(polynomial: Polynomial): boolean {
  const { atom } = polynomial;
  if (!atom) return !isRepresentable(computeMagnitude(polynomial), "i64");
  return atom.kind === "call" && getOperatorProperties(atom.operator).exactFunction !== undefined;
}

/** Returns true if `polynomial` depends only on sizes and tile sizes, so it may be a dimension. */
export const isSizeLike = (polynomial: Polynomial): boolean =>
  polynomial.freeVariables.every(({ kind }) => kind === "size" || kind === "tileSize");

/** Returns true if `polynomial` is constant during a call and known before the call starts. */
export const isCallInvariant = (polynomial: Polynomial): boolean =>
  polynomial.freeVariables.every((atom) => "name" in atom);

/** Returns the loop whose current length is `dimension`, if there is one. */
export function getOwningLoop(dimension: Polynomial): Loop | undefined {
  const { atom } = dimension;
  return atom?.kind === "length" ? atom.loop : undefined;
}

export const formatShape = (shape: readonly (Polynomial | number | bigint)[]): string =>
  `[${shape.join(", ")}]`;

export const areShapesEqual = (a: readonly Polynomial[], b: readonly Polynomial[]): boolean =>
  a.length === b.length && a.every((dimension, axis) => dimension.equals(b[axis]));

/** An integer tile whose element at coordinates `p` is `base + sum(strides[axis] * p[axis])`. */
export interface Affine {
  base: Polynomial;
  strides: readonly Polynomial[];
}
