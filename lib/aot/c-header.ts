// Generates the C header of an exported kernel.

import { type DType, dtypes, isFloat, isSigned } from "../ir/dtype.js";
import { formatShape } from "../ir/polynomial.js";
import type { Parameter } from "../ir/program.js";

/** A parameter of the C function: one of the kernel's parameters, or a size. */
export type HeaderParameter = Parameter | { kind: "size"; name: string };

/** Replaces whatever could end a C comment, nest another, or splice the next line onto it. */
const escapeComment = (text: string): string =>
  text
    .replace(/[^ -~]|\\|\?(?=\?)/g, "_")
    .replaceAll("*/", "* /")
    .replaceAll("/*", "/ *");

/** C has no portable 16-bit floats, so those are passed as their bits, like bool. */
export const isCFloat = (dtype: DType): boolean => dtype === "f32" || dtype === "f64";

function formatElementType(dtype: DType): string {
  if (isCFloat(dtype)) return dtype === "f32" ? "float" : "double";
  return `${isSigned(dtype) ? "" : "u"}int${dtypes[dtype].bits}_t`;
}

function formatParameterType(parameter: HeaderParameter): string {
  if (parameter.kind === "size") return "int64_t";
  const elementType = formatElementType(parameter.dtype);
  if (parameter.kind === "scalar") return elementType;
  return `${parameter.mode === "in" ? "const " : ""}${elementType} *`;
}

function describeEncoding(dtype: DType): string {
  if (dtype === "bool") return ", each 0 or 1";
  return isFloat(dtype) && !isCFloat(dtype) ? `, as the bits of ${dtype}` : "";
}

function describeParameter(parameter: HeaderParameter): string {
  if (parameter.kind === "size") return "a size";
  const encoding = describeEncoding(parameter.dtype);
  if (parameter.kind === "scalar") return `a scalar${encoding}`;
  const access = { in: "read", out: "written", inout: "updated", temp: "" }[parameter.mode];
  return `${access}, ${formatShape(parameter.shape)}${encoding}`;
}

/** `summary` is the first line of the header's comment. The thread count follows `parameters`. */
export function generateHeader(
  functionName: string,
  parameters: readonly HeaderParameter[],
  summary: string,
): string {
  const commentLines = [
    summary,
    "Link with -lm -pthread.",
    "",
    ...parameters.map((parameter) => `  ${parameter.name}: ${describeParameter(parameter)}`),
    "  threads: the maximum number of threads",
    "",
    "Tensors are dense and row-major, and one that is written must not overlap another.",
    "Returns 0 on success, 1 if a size, an index or an assertion is invalid, or 2 if out of memory.",
    "After an error, the contents of the outputs are unspecified.",
  ];
  // The names are in comments, since any of them could be a keyword or another header's macro.
  const declarations = parameters.map(
    (parameter) => `${formatParameterType(parameter)} /* ${escapeComment(parameter.name)} */`,
  );
  return `/*
${commentLines.map((line) => ` * ${escapeComment(line)}`.trimEnd()).join("\n")}
 */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C"
#endif
int ${functionName}(${[...declarations, "int /* threads */"].join(", ")});
`;
}
