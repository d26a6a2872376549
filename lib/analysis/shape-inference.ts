// Infers the values of a kernel's symbolic sizes from the shapes and lengths of its arguments.
//
// An ndarray yields one equation per dimension, and a flat array one equation for the product of all
// its dimensions. Equations that are linear in one unknown are solved by substitution, and the
// remaining products by Gaussian elimination on their logarithms.

import { type Atom, formatShape, Polynomial } from "../ir/polynomial.js";
import type { Program, Tensor } from "../ir/program.js";
import { formatCount, formatList } from "../support/errors.js";

/** What shape inference needs to know about a tensor argument. */
export interface ArgumentShape {
  length: number;
  /** Absent for a flat array, of which only `length` is known. */
  layout?: { shape: readonly number[] };
}

/** The known sizes by name. `origin` completes "N = 3 ..." in an error, as in "from x". */
export type KnownSizes = Map<string, { value: bigint; origin: string }>;

/** States that the product of `factors` equals `value`. */
interface Equation {
  factors: readonly Polynomial[];
  value: bigint;
  tensor: Tensor;
  /** The dimension of `tensor` that the equation describes; absent for the length of a flat array. */
  dim?: number;
}

/** States that the sum of `exponent * log(unknown)` over `exponents` equals `logarithm`. */
interface LogEquation {
  exponents: Map<string, number>;
  logarithm: number;
}

/** An exponent below this magnitude is the rounding error of an elimination step. */
const EXPONENT_TOLERANCE = 1e-9;
/** The relative error that `log` and `exp` may leave in the estimate of an integer. */
const ESTIMATE_TOLERANCE = 1e-12;

const isZeroExponent = (exponent = 0): boolean => Math.abs(exponent) < EXPONENT_TOLERANCE;

const isFlat = ({ dim }: Equation): boolean => dim === undefined;

const collectSizeNames = (polynomials: readonly Polynomial[]): string[] => [
  ...new Set(polynomials.flatMap(({ freeVariables }) => freeVariables.map(({ label }) => label))),
];

function createEquations(tensor: Tensor, { layout, length }: ArgumentShape): Equation[] {
  if (!layout) return [{ factors: tensor.shape, value: BigInt(length), tensor }];
  if (layout.shape.length !== tensor.shape.length) {
    throw new TypeError(
      `${tensor.name} must have rank ${tensor.shape.length} and shape ${formatShape(tensor.shape)}, but has shape ${formatShape(layout.shape)}`,
    );
  }
  return layout.shape.map((extent, dim) => ({
    factors: [tensor.shape[dim]],
    value: BigInt(extent),
    tensor,
    dim,
  }));
}

/** Runs Gauss-Jordan elimination on `rows` in place, and returns the pivot row of each unknown. */
function eliminate(rows: LogEquation[], unknowns: Iterable<string>): Map<string, LogEquation> {
  const pivots = new Map<string, LogEquation>();
  const unusedRows = new Set(rows);
  for (const unknown of unknowns) {
    const pivot = unusedRows.values().find((row) => !isZeroExponent(row.exponents.get(unknown)));
    if (!pivot) continue;
    unusedRows.delete(pivot);
    pivots.set(unknown, pivot);
    for (const row of rows) {
      if (row === pivot) continue;
      const ratio = (row.exponents.get(unknown) ?? 0) / (pivot.exponents.get(unknown) ?? 1);
      for (const [key, exponent] of pivot.exponents)
        row.exponents.set(key, (row.exponents.get(key) ?? 0) - ratio * exponent);
      row.logarithm -= ratio * pivot.logarithm;
    }
  }
  return pivots;
}

class SizeSolver {
  /** The solver adds its results to `knownSizes`. */
  constructor(
    private readonly equations: readonly Equation[],
    private readonly knownSizes: KnownSizes,
  ) {}

  /** Solves to a fixed point. Throws a `RangeError` if the equations are inconsistent. */
  solve(): void {
    // Explicit dimensions go first, so that an error blames a flat array rather than an ndarray.
    const equations = this.equations.toSorted((a, b) => Number(isFlat(a)) - Number(isFlat(b)));
    let knownCount;
    do {
      knownCount = this.knownSizes.size;
      for (const equation of equations) this.solveEquation(equation);
      if (this.knownSizes.size === knownCount) this.solveProducts();
    } while (this.knownSizes.size > knownCount);
  }

  private substituteKnown(polynomial: Polynomial): Polynomial {
    return polynomial.substitute(({ key }) => {
      const size = this.knownSizes.get(key);
      return size && Polynomial.from(size.value);
    });
  }

  private recordSolution({ key }: Atom, value: bigint, source: string): void {
    this.knownSizes.set(key, { value, origin: `from ${source}` });
  }

  /** Solves `equation` if it is linear in one unknown, and verifies it if it has none. */
  private solveEquation(equation: Equation): void {
    const { value, tensor } = equation;
    const atom = equation.factors.length === 1 ? equation.factors[0].atom : undefined;
    if (atom?.kind === "size" && !this.knownSizes.has(atom.key))
      return this.recordSolution(atom, value, tensor.name);
    const factors = equation.factors.map((factor) => this.substituteKnown(factor));
    const product = Polynomial.multiplyAll(factors);
    if (product.constant === undefined)
      return this.solveLinear(product, value, equation, tensor.name);
    if (product.constant !== value || factors.some(({ constant = 0n }) => constant < 0n))
      throw this.createShapeMismatchError(equation, product.constant);
  }

  /** Solves `polynomial = value` if it is linear in one unknown. An error describes `equation`. */
  private solveLinear(
    polynomial: Polynomial,
    value: bigint,
    equation: Equation,
    source: string,
  ): void {
    const [unknown] = polynomial.freeVariables;
    const linear = polynomial.splitLinear(unknown);
    const coefficient = linear?.coefficient.constant;
    const remainder = linear?.remainder.constant;
    if (!coefficient || remainder === undefined) return;
    const solution = (value - remainder) / coefficient;
    if (solution < 0n || solution * coefficient + remainder !== value)
      throw this.createShapeMismatchError(equation);
    this.recordSolution(unknown, solution, source);
  }

  /** Takes the logarithm of `equation`, and adds its unknown factors to `unknowns`. */
  private createLogEquation(equation: Equation, unknowns: Map<string, Polynomial>): LogEquation {
    const exponents = new Map<string, number>();
    let logarithm = Math.log(Number(equation.value));
    for (const factor of equation.factors.map((original) => this.substituteKnown(original))) {
      // A monomial splits into its atoms; a sum such as N + 1 is a single unknown.
      const monomial = factor.terms.length === 1 ? factor.terms[0] : undefined;
      logarithm -= Math.log(Number(monomial?.coefficient ?? 1));
      for (const unknown of monomial?.atoms.map((atom) => Polynomial.from(atom)) ?? [factor]) {
        unknowns.set(unknown.key, unknown);
        exponents.set(unknown.key, (exponents.get(unknown.key) ?? 0) + 1);
      }
    }
    return { exponents, logarithm };
  }

  /** Solves lengths that determine their factors only jointly, such as M * K, K * N and M * N. */
  private solveProducts(): void {
    const unsolved = this.equations.filter(
      ({ factors, value }) =>
        value > 0n && factors.some((factor) => this.substituteKnown(factor).constant === undefined),
    );
    const unknowns = new Map<string, Polynomial>();
    const rows = unsolved.map((equation) => this.createLogEquation(equation, unknowns));
    for (const [key, { exponents, logarithm }] of eliminate(rows, unknowns.keys())) {
      const unknown = this.substituteKnown(unknowns.get(key) as Polynomial);
      const isIsolated = exponents
        .entries()
        .every(([other, exponent]) => other === key || isZeroExponent(exponent));
      if (unknown.constant !== undefined || !isIsolated) continue;

      const estimate = Math.exp(logarithm / (exponents.get(key) ?? 1));
      const isInteger = Math.abs(estimate - Math.round(estimate)) < ESTIMATE_TOLERANCE * estimate;
      const source = `the lengths of ${formatList([...new Set(unsolved.map(({ tensor }) => tensor.name))])}`;
      if (!isInteger) {
        const constraints = unsolved.map(
          ({ factors, value }) => `${factors.join(" * ")} = ${value}`,
        );
        throw new RangeError(
          `no integer value of ${unknown} satisfies ${source}: ${formatList(constraints)}`,
        );
      }
      this.solveLinear(unknown, BigInt(Math.round(estimate)), unsolved[0], source);
    }
  }

  private createShapeMismatchError(equation: Equation, expected?: bigint): RangeError {
    const { tensor, dim, value, factors } = equation;
    const actual = isFlat(equation)
      ? `${tensor.name} has ${formatCount(value, "element")}`
      : `dimension ${dim} of ${tensor.name} is ${value}`;
    const declared = isFlat(equation) ? formatShape(factors) : String(factors[0]);
    const detail =
      expected === undefined || expected === value
        ? `which does not match ${declared}`
        : `but ${declared} requires ${expected}`;
    const origins = collectSizeNames(factors).flatMap((name) => {
      const size = this.knownSizes.get(name);
      return size ? [`${name} = ${size.value} ${size.origin}`] : [];
    });
    return new RangeError(
      `${actual}, ${detail}${origins.length ? ` (${formatList(origins)})` : ""}`,
    );
  }
}

const collectEquations = (shapes: ReadonlyMap<Tensor, ArgumentShape>): Equation[] =>
  [...shapes].flatMap(([tensor, shape]) => createEquations(tensor, shape));

/** Adds the sizes that `shapes` determine to `knownSizes`. Other sizes may remain unknown. */
export function inferSizes(
  shapes: ReadonlyMap<Tensor, ArgumentShape>,
  knownSizes: KnownSizes,
): void {
  new SizeSolver(collectEquations(shapes), knownSizes).solve();
}

/** Throws a `RangeError` that explains why, if `inferSizes` left a size of `program` unknown. */
export function checkSizesInferred(
  program: Program,
  shapes: ReadonlyMap<Tensor, ArgumentShape>,
  knownSizes: KnownSizes,
): void {
  const missing = program.sizes.filter((name) => !knownSizes.has(name));
  if (missing.length === 0) return;
  const flatEquations = collectEquations(shapes).filter(
    (equation) =>
      isFlat(equation) && collectSizeNames(equation.factors).some((name) => missing.includes(name)),
  );
  const empty = flatEquations.find(({ value }) => value === 0n);
  const pronoun = missing.length > 1 ? "them" : "it";
  let reason = `no argument's shape determines ${pronoun}`;
  let remedy = "pass the output too";
  if (flatEquations.length > 0) {
    reason = empty
      ? `argument ${empty.tensor.name} has length 0`
      : `the lengths of the flat arrays do not determine ${pronoun}`;
    remedy = `pass ${flatEquations[0].tensor.name} as an ndarray`;
  }
  throw new RangeError(
    `cannot infer ${missing.length > 1 ? "sizes" : "size"} ${formatList(missing)}: ${reason}. Compile with sizes: { ${missing[0]}: ... }, or ${remedy}`,
  );
}
