// Formats the results and errors that the REPL prints.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { readElement } from "../ir/dtype.js";
import { formatTensor } from "../memory/format.js";
import { computeOffset } from "../memory/layout.js";
import { getOperandDType, getOperandLayout, readOperand } from "../memory/operands.js";
import { DeviceTensor } from "../runtime/device-tensor.js";
import { CompileError, InternalError, TargetError } from "../support/errors.js";
import { packageRoot } from "../support/package.js";

/** The prefix of the URLs of tilejit's own modules in a stack trace. */
const MODULE_URL_PREFIX = pathToFileURL(join(packageRoot, "dist/")).href;

const isNdarray = (value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  "stride" in value &&
  "shape" in value &&
  ArrayBuffer.isView(Reflect.get(value, "data"));

/** Returns true for an error that tilejit threw about its input, whose stack trace would be noise. */
function isUsageError(value: unknown): value is Error {
  if (value instanceof CompileError || value instanceof TargetError) return true;
  if (!(value instanceof Error) || value instanceof InternalError) return false;
  return value.stack?.includes(MODULE_URL_PREFIX) ?? false;
}

export const formatError = ({ name, message }: Error): string => `${name}: ${message}`;

function formatNdarray(value: unknown): string {
  const { data, operand } = readOperand(value, "the tensor");
  const layout = getOperandLayout(operand);
  const dtype = getOperandDType(operand) ?? "u16";
  return formatTensor(layout.shape, dtype, (indices) =>
    readElement(data, computeOffset(layout, indices), dtype),
  );
}

/** Formats tensors as NumPy does, and other values as Node's REPL does. */
export function formatResult(value: unknown, useColors: boolean): string {
  if (value instanceof DeviceTensor) return formatNdarray(value.toHost());
  if (Array.isArray(value) && value.length > 0 && value.every(isNdarray))
    return value.map(formatNdarray).join("\n\n");
  if (isUsageError(value)) return formatError(value);
  return isNdarray(value) ? formatNdarray(value) : inspect(value, { colors: useColors });
}
