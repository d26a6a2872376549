// Emits run-time checks that a polynomial, which the code evaluates modulo 2^64, has not wrapped.

import {
  emitCallEstimate,
  type EmitFloatCall,
  emitMatchesEstimate,
} from "../ir/overflow-estimate.js";
import { getOperatorProperties } from "../ir/polynomial-operators.js";
import { type Atom, mayOverflow, Polynomial } from "../ir/polynomial.js";
import type { Tile, TileBuilder } from "./tile-builder.js";

/** Emits a bool that is true unless the exact value of one of `polynomials` is outside i64. */
export function emitFitsInI64(tiles: TileBuilder, polynomials: readonly Polynomial[]): Tile {
  const emitCall: EmitFloatCall<Tile> = (name, first, ...rest) =>
    tiles.emitCall(name, first, ...rest);
  const emitWrappedValue = (polynomial: Polynomial): Tile =>
    tiles.emitConversion(tiles.emitPolynomial(polynomial), "f64");

  const emitAtomEstimate = (atom: Atom): Tile => {
    const name = atom.kind === "call" && getOperatorProperties(atom.operator).exactFunction;
    return name
      ? emitCallEstimate(emitCall, name, atom.inputs.map(emitWrappedValue))
      : emitWrappedValue(Polynomial.from(atom));
  };
  const emitEstimate = ({ terms }: Polynomial): Tile =>
    terms
      .map(({ coefficient, atoms }) =>
        atoms.reduce(
          (product, atom) => emitCall("mul", product, emitAtomEstimate(atom)),
          tiles.emitConstant(coefficient, "f64"),
        ),
      )
      .reduce((sum, term) => emitCall("add", sum, term));

  const conditions = polynomials.filter(mayOverflow).map((polynomial) => {
    const estimate = emitEstimate(polynomial);
    return emitMatchesEstimate(emitCall, emitWrappedValue(polynomial), estimate);
  });
  return conditions.reduce(
    (conjunction, condition) => tiles.emitCall("and", condition, conjunction),
    tiles.emitConstant(1n, "bool"),
  );
}
