// The element types, and the reference semantics of conversions between them.

/** The value of one element: a number for a float type, and a BigInt for an integer type or bool. */
export type Scalar = number | bigint;

export const dtypes = {
  f16: { kind: "float", bits: 16, array: Uint16Array },
  bf16: { kind: "float", bits: 16, array: Uint16Array },
  f32: { kind: "float", bits: 32, array: Float32Array },
  f64: { kind: "float", bits: 64, array: Float64Array },
  i8: { kind: "signed", bits: 8, array: Int8Array },
  i16: { kind: "signed", bits: 16, array: Int16Array },
  i32: { kind: "signed", bits: 32, array: Int32Array },
  i64: { kind: "signed", bits: 64, array: BigInt64Array },
  u8: { kind: "unsigned", bits: 8, array: Uint8Array },
  u16: { kind: "unsigned", bits: 16, array: Uint16Array },
  u32: { kind: "unsigned", bits: 32, array: Uint32Array },
  u64: { kind: "unsigned", bits: 64, array: BigUint64Array },
  bool: { kind: "bool", bits: 8, array: Uint8Array },
} as const;

export type DType = keyof typeof dtypes;
export type TypedArrayType<T extends DType> = (typeof dtypes)[T]["array"]["prototype"];
export type TypedArray = TypedArrayType<DType>;

export const dtypeNames = Object.keys(dtypes) as DType[];

export const isDType = (name: unknown): name is DType =>
  typeof name === "string" && Object.hasOwn(dtypes, name);
export const isFloat = (dtype: DType): boolean => dtypes[dtype].kind === "float";
export const isSigned = (dtype: DType): boolean => dtypes[dtype].kind === "signed";
export const isUnsigned = (dtype: DType): boolean => !isFloat(dtype) && !isSigned(dtype);
export const isInteger = (dtype: DType): boolean => !isFloat(dtype) && dtype !== "bool";
export const isNarrow = (dtype: DType): boolean => dtypes[dtype].bits < 32;
export const getElementSize = (dtype: DType): number => dtypes[dtype].bits / 8;

/** Returns `Wide<dtype>`, the type in which arithmetic on `dtype` is evaluated. */
export const getComputeType = (dtype: DType): DType =>
  !isNarrow(dtype) ? dtype : isFloat(dtype) ? "f32" : "i32";

/** Returns the minimum and the maximum of `dtype`, which must be an integer type or bool. */
export function getIntegerLimits(dtype: DType): [bigint, bigint] {
  if (dtype === "bool") return [0n, 1n];
  const valueCount = 1n << BigInt(dtypes[dtype].bits);
  return isSigned(dtype) ? [-valueCount / 2n, valueCount / 2n - 1n] : [0n, valueCount - 1n];
}

export function isRepresentable(value: bigint, dtype: DType): boolean {
  const [min, max] = getIntegerLimits(dtype);
  return min <= value && value <= max;
}

/** Returns true if `to` can represent every value of `from`. Both are integer types or bool. */
export const canRepresent = (to: DType, from: DType): boolean =>
  getIntegerLimits(from).every((limit) => isRepresentable(limit, to));

/** Returns the common type of `a` and `b`, or undefined if they are incompatible integer types. */
export function findCommonType(a: DType, b: DType): DType | undefined {
  if (a === b) return a;
  if (isFloat(a) !== isFloat(b)) return isFloat(a) ? a : b;
  if (isFloat(a)) {
    if (dtypes[a].bits === dtypes[b].bits) return "f32";
    return dtypes[a].bits > dtypes[b].bits ? a : b;
  }
  if (canRepresent(a, b)) return a;
  if (canRepresent(b, a)) return b;
  return getComputeType(a) === "i32" && getComputeType(b) === "i32" ? "i32" : undefined;
}

export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

// Each pair of arrays shares one element, and converts between a float and its bit pattern.
const f32Scratch = new Float32Array(1);
const f32Bits = new Uint32Array(f32Scratch.buffer);
const f16Scratch = new Float16Array(1);
const f16Bits = new Uint16Array(f16Scratch.buffer);

/** Returns the bits of the nearest f16 or bf16 to `value`, with ties to even. */
export function encodeHalf(value: number, dtype: "f16" | "bf16"): number {
  if (dtype === "f16") {
    f16Scratch[0] = value;
    return f16Bits[0];
  }
  if (Number.isNaN(value)) return 0x7fc0;
  f32Scratch[0] = value;
  // Rounding to f32 may have created a tie, which the direction of that rounding resolves.
  const roundingError = Math.abs(value) - Math.abs(f32Scratch[0]);
  const tieIncrement = roundingError > 0 ? 1 : roundingError < 0 ? 0 : (f32Bits[0] >>> 16) & 1;
  return (f32Bits[0] + 0x7fff + tieIncrement) >>> 16;
}

export function decodeHalf(bits: number, dtype: "f16" | "bf16"): number {
  if (dtype === "f16") {
    f16Bits[0] = bits;
    return f16Scratch[0];
  }
  f32Bits[0] = bits << 16;
  return f32Scratch[0];
}

function roundFloat(value: number, dtype: DType): number {
  if (dtype === "bf16") return decodeHalf(encodeHalf(value, dtype), dtype);
  return dtype === "f16" ? Math.f16round(value) : dtype === "f32" ? Math.fround(value) : value;
}

/**
 * Converts the 64-bit `value` to f64 with a sticky bit in place of the 11 bits that may not fit, so
 * that rounding the result to a narrower float is not affected by double rounding.
 */
function roundToOdd(value: bigint): number {
  const isExact = value >= -(1n << 53n) && value <= 1n << 53n;
  return Number(isExact || (value & 0x7ffn) === 0n ? value : (value & ~0x7ffn) | 0x800n);
}

/**
 * Implements `value as dtype`. Floats round to nearest even and integers wrap. A conversion from a
 * float to an integer truncates and saturates, and converts NaN to 0.
 */
export function convertScalar(value: Scalar, dtype: DType): Scalar {
  if (dtype === "bool") return value === 0 || value === 0n ? 0n : 1n;
  if (dtype === "f64") return Number(value);
  if (isFloat(dtype))
    return roundFloat(typeof value === "bigint" ? roundToOdd(value) : value, dtype);
  if (typeof value === "bigint") {
    return (isSigned(dtype) ? BigInt.asIntN : BigInt.asUintN)(dtypes[dtype].bits, value);
  }
  const [min, max] = getIntegerLimits(dtype);
  if (Number.isNaN(value)) return 0n;
  return value <= min ? min : value >= max ? max : BigInt(Math.trunc(value));
}

export function readElement(array: TypedArray, index: number, dtype: DType): Scalar {
  const element = array[index];
  if (dtype === "f16" || dtype === "bf16") return decodeHalf(Number(element), dtype);
  return isFloat(dtype) ? element : BigInt(dtype === "bool" ? element !== 0 : element);
}

/** Stores `value`, which must be representable in `dtype`, at `array[index]`. */
export function writeElement(array: TypedArray, index: number, dtype: DType, value: Scalar): void {
  if (dtype === "f16" || dtype === "bf16") array[index] = encodeHalf(Number(value), dtype);
  else array[index] = dtypes[dtype].bits === 64 ? value : Number(value);
}

/** Creates a typed array for `dtype`, as a view of a buffer or as a new array of a given length. */
export function createTypedArray(
  dtype: DType,
  bufferOrLength: ArrayBufferLike | number,
  byteOffset?: number,
  length?: number,
): TypedArray {
  return new dtypes[dtype].array(bufferOrLength as ArrayBuffer, byteOffset, length);
}

/** Returns the value of type `to` that has the same bit pattern as `value`, of type `from`. */
export function bitcastScalar(value: Scalar, from: DType, to: DType): Scalar {
  const buffer = new ArrayBuffer(8);
  writeElement(createTypedArray(from, buffer), 0, from, value);
  return readElement(createTypedArray(to, buffer), 0, to);
}
