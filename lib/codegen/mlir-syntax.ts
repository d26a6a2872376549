// Types and attributes in MLIR's textual syntax, which the addon parses once for each module.

import { type DType, dtypes, isFloat } from "../ir/dtype.js";

/** Returns the type that represents `dtype` in memory, where a bool occupies a byte. */
export const getStorageType = (dtype: DType): DType => (dtype === "bool" ? "u8" : dtype);

/** MLIR's integers are signless, so signed and unsigned types of one width have the same syntax. */
export function formatElementType(dtype: DType): string {
  if (dtype === "bool") return "i1";
  return isFloat(dtype) ? dtype : `i${dtypes[dtype].bits}`;
}

const formatDimensions = (extents: readonly (bigint | undefined)[]): string =>
  extents.map((extent) => `${extent ?? "?"}x`).join("");

/** An undefined extent is dynamic. A tile of rank 0 is a scalar. */
export function formatTileType(
  dtype: DType,
  maxExtents: readonly (bigint | undefined)[],
  space?: string,
): string {
  const elementType = formatElementType(dtype);
  if (maxExtents.length === 0) return elementType;
  return `!tile.tile<${formatDimensions(maxExtents)}${elementType}${space ? `, ${space}` : ""}>`;
}

/** An undefined extent or a null stride is dynamic. */
export function formatMemRefType(
  dtype: DType,
  extents: readonly (bigint | undefined)[],
  strides: readonly (number | null)[],
): string {
  const layout = `strided<[${strides.map((stride) => stride ?? "?").join(", ")}]>`;
  const elementType = formatElementType(getStorageType(dtype));
  return `memref<${formatDimensions(extents)}${elementType}, ${layout}>`;
}

/** Formats the case `value` of an enum of the tile dialect, unless it is undefined. */
export const formatEnumAttr = (mnemonic: string, value: string | undefined): string | undefined =>
  value && `#tile<${mnemonic} ${value}>`;

/** Formats `#name<key = value, ...>`, omitting the parameters that are undefined. */
export function formatStructAttr(
  name: string,
  parameters: Record<string, string | number | boolean | undefined>,
): string {
  const entries = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return `#${name}<${entries.map(([key, value]) => `${key} = ${value}`).join(", ")}>`;
}
