// Reference implementations of the elementwise functions that JavaScript lacks or defines differently.

import { roundHalfEven } from "./dtype.js";

/** The magnitude below which the series for erf converges faster than the continued fraction. */
const MAX_ERF_SERIES_MAGNITUDE = 1.5;
/** The numbers of terms with which each converges in f64 on its side of that magnitude. */
const ERF_SERIES_TERM_COUNT = 40;
const ERF_FRACTION_TERM_COUNT = 200;

/** Rounds toward minus infinity. A divisor of 0 returns 0. */
export function floorDivideIntegers(a: bigint, b: bigint): bigint {
  if (b === 0n) return 0n;
  return a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);
}

const copySign = (magnitude: number, sign: number): number =>
  sign < 0 || Object.is(sign, -0) ? -Math.abs(magnitude) : Math.abs(magnitude);

/** The result has the sign of the divisor `b`, as in Python. */
export function computeFloatModulo(a: number, b: number): number {
  const remainder = a % b;
  return remainder === 0 ? copySign(0, b) : remainder < 0 !== b < 0 ? remainder + b : remainder;
}

export function floorDivideFloats(a: number, b: number): number {
  if (b === 0) return a / b;
  const remainder = a % b;
  const quotient =
    roundHalfEven((a - remainder) / b) - Number(remainder !== 0 && remainder < 0 !== b < 0);
  return quotient === 0 ? copySign(0, a / b) : quotient;
}

/**
 * Returns `base ** exponent` if it fits in 64 bits. Otherwise the result also does not fit, and is
 * congruent to the exact power modulo 2^64.
 */
export function computeIntegerPower(base: bigint, exponent: bigint): bigint {
  if (base >= -1n && base <= 1n) return base ** (exponent === 0n ? 0n : 2n - (exponent & 1n));
  if (exponent <= 64n) return exponent < 0n ? 0n : base ** exponent;
  let power = 1n;
  for (; exponent > 0n; exponent >>= 1n, base = BigInt.asUintN(64, base * base)) {
    if (exponent & 1n) power = BigInt.asUintN(64, power * base);
  }
  return power + (1n << 64n);
}

/** Implements IEEE 754 `pow`, which returns 1 in the cases where `**` of a unit base returns NaN. */
export const computeFloatPower = (a: number, b: number): number =>
  a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b;

/** A count that is negative or exceeds the width of every type shifts all bits out. */
export const clampShiftCount = (count: bigint): bigint =>
  count < 0n || count > 128n ? 128n : count;

/**
 * Returns erf and erfc of a non-negative argument. It uses a series of positive terms near zero and a
 * continued fraction elsewhere.
 */
function computeErfAndErfc(magnitude: number): [number, number] {
  const density = Math.exp(-magnitude * magnitude) / Math.sqrt(Math.PI);
  if (magnitude < MAX_ERF_SERIES_MAGNITUDE) {
    let series = 1;
    for (let n = ERF_SERIES_TERM_COUNT; n > 0; n--)
      series = 1 + (series * 2 * magnitude * magnitude) / (2 * n + 1);
    return [2 * magnitude * series * density, 1 - 2 * magnitude * series * density];
  }
  let fraction = magnitude;
  for (let n = ERF_FRACTION_TERM_COUNT; n > 0; n--) fraction = magnitude + n / 2 / fraction;
  return [1 - density / fraction, density / fraction];
}

export const computeErf = (x: number): number => copySign(computeErfAndErfc(Math.abs(x))[0], x);

/** Returns `x * gate`, or its limit of -0 where `x` is minus infinity and the product is NaN. */
export const applyGate = (x: number, gate: number): number => (x === -Infinity ? -0 : x * gate);

export const computeSigmoid = (x: number): number => 1 / (1 + Math.exp(-x));

export function computeGelu(x: number): number {
  const tail = computeErfAndErfc(Math.abs(x) / Math.SQRT2)[1] / 2;
  return applyGate(x, x < 0 ? tail : 1 - tail);
}
