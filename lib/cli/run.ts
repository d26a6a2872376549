// The `run` command: calls a kernel with tensors that are stored in .npy files.

import { type Argument, getDispatcher, type Kernel } from "../api/kernel.js";
import { type Tensor, tensor } from "../api/tensor.js";
import { readElement } from "../ir/dtype.js";
import { getTensorParameters, type Parameter } from "../ir/program.js";
import { formatTensor } from "../memory/format.js";
import { formatList } from "../support/errors.js";
import { parseScalar } from "./arguments.js";
import { resolveOutputPath, writeFiles } from "./files.js";
import { encodeNpy, readNpy } from "./npy.js";

/** A `name=text` argument of the command. The text is a path for a tensor, and a value for a scalar. */
export type Assignment = [name: string, text: string];

/** Returns undefined for an `out` tensor, which the call allocates, and for an omitted scalar. */
function loadArgument(parameter: Parameter, text: string | undefined): Argument {
  if (text === undefined) return undefined;
  if (parameter.kind === "scalar") return parseScalar(parameter, text);
  if (parameter.mode === "out") return undefined;
  const array = readNpy(text);
  if (parameter.dtype === "bf16" && array.dtype === "u16") array.dtype = "bf16";
  // An `inout` tensor is copied to row-major order, in which it will be written back.
  return parameter.mode === "in" ? array : tensor.from(array);
}

/** Returns the texts by parameter name. Throws if a name is unknown, repeated or missing. */
function checkAssignments(kernel: Kernel, assignments: readonly Assignment[]): Map<string, string> {
  const { definition, parameters } = getDispatcher(kernel);
  const names = assignments.map(([name]) => name);
  definition.checkNames(
    "parameter",
    names,
    parameters.map(({ name }) => name),
  );
  const duplicate = names.find((name, index) => names.indexOf(name) < index);
  if (duplicate) throw new TypeError(`${duplicate} is specified twice`);
  const missing = parameters
    .filter(({ name, isOptional }) => !isOptional && !names.includes(name))
    .map(({ name, isTensor }) => (isTensor ? `${name}=${name}.npy` : `${name}=...`));
  if (missing.length > 0) throw new TypeError(`${kernel.name} requires ${formatList(missing)}`);
  return new Map(assignments);
}

/** Writes each output to its file, or prints it if it has none. Nothing is written after an error. */
export function runOnFiles(kernel: Kernel, assignments: readonly Assignment[]): void {
  const dispatcher = getDispatcher(kernel);
  const texts = checkAssignments(kernel, assignments);
  const args = dispatcher.definition.representativeProgram.parameters.map((parameter) =>
    loadArgument(parameter, texts.get(parameter.name)),
  );
  const outputs = getTensorParameters(dispatcher.getLaunchPlan(args).program)
    .filter(({ mode }) => mode !== "in")
    .map(({ name, dtype }) => ({ name, dtype, path: texts.get(name) }));
  const paths = outputs.flatMap(({ path }) => (path === undefined ? [] : resolveOutputPath(path)));
  if (new Set(paths).size < paths.length) throw new TypeError("two outputs name the same file");

  const results = [kernel(...args)].flat() as Tensor[];
  const files: [path: string, contents: Buffer][] = [];
  const printedOutputs: string[] = [];
  for (const [index, { name, dtype, path }] of outputs.entries()) {
    const result = results[index];
    if (path !== undefined) {
      files.push([path, encodeNpy(result.data, result.shape, dtype)]);
      continue;
    }
    const text = formatTensor(result.shape, dtype, (indices) =>
      readElement(result.data, result.index(...indices), dtype),
    );
    printedOutputs.push(`${name} =\n${text}`);
  }
  writeFiles(files);
  for (const text of printedOutputs) console.log(text);
}
