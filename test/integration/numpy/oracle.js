// Evaluates expressions in a NumPy subprocess.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import ndarray from "ndarray";
import { tensor } from "tilejit";
import { createTypedArray, readElement } from "../../../.build/lib/ir/dtype.js";
import { getOperandDType, readOperand } from "../../../.build/lib/memory/operands.js";
import { getPythonPath } from "../../../scripts/python.js";

export const readElements = (array, dtype) =>
  Array.from({ length: array.data.length }, (_, index) => readElement(array.data, index, dtype));

/** Returns an ndarray of `dtype` that contains `values`. */
export function createArray(values, dtype, shape = [values.length]) {
  return tensor.from(values, { dtype, shape });
}

export function startNumPy() {
  const python = spawn(
    getPythonPath("test"),
    [fileURLToPath(new URL("oracle.py", import.meta.url))],
    {
      stdio: ["pipe", "pipe", "inherit"],
    },
  );
  const lines = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  return {
    /** `arrays` are dense ndarrays, by name. The result is rounded to `dtype`. */
    async evaluate(expression, arrays, dtype) {
      const encoded = Object.entries(arrays).map(([name, array]) => {
        const { data, shape } = array;
        const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
        return [name, { bytes, shape, dtype: getOperandDType(readOperand(array, name).operand) }];
      });
      python.stdin.write(
        `${JSON.stringify({ expression, dtype, arrays: Object.fromEntries(encoded) })}\n`,
      );
      const { error, bytes, shape } = JSON.parse((await lines.next()).value);
      if (error) throw new Error(`NumPy failed on ${expression}: ${error}`);
      return ndarray(
        createTypedArray(dtype, new Uint8Array(Buffer.from(bytes, "base64")).buffer),
        shape,
      );
    },
    close: () => python.stdin.end(),
  };
}
