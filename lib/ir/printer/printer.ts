// Prints a Program as the source of one kernel.
//
// The source is a faithful spelling of the IR: if the checker produced the program, then checking
// the source produces an equal one (see equality.ts), with the same statements in the same order.
// A program from a builder or a rewriter is printed with the same meaning, but the checker may fold
// or split some of its operations. Functions are printed inlined, so the source of a program near
// the language's limits on nesting or size may exceed them.

import { type DType, dtypeNames, isInteger } from "../dtype.js";
import type { Parameter, Program, ShapeConstraint, Tensor } from "../program.js";
import { getTypeRange, PrinterContext } from "./context.js";
import { createLiteral } from "./expression.js";
import { assignNames } from "./names.js";
import { printPolynomial } from "./polynomials.js";
import { printType } from "./shapes.js";
import { formatBlock, indentLines, printBody, printTileSize } from "./statements.js";

/** The number of columns beyond which a signature is printed with one parameter per line. */
const MAX_SIGNATURE_WIDTH = 100;

function printTensor(context: PrinterContext, tensor: Tensor): string {
  for (const dimension of tensor.shape) context.markConstraintImplied(dimension, { min: 0n });
  const mode = tensor.mode === "in" ? "" : `${tensor.mode} `;
  return `${mode}${context.getName(tensor)}: ${printType(context, "Tensor", tensor)}`;
}

function printParameter(context: PrinterContext, parameter: Parameter): string {
  if (parameter.kind === "tensor") return printTensor(context, parameter);
  const { name, dtype, isConst, defaultValue } = parameter;
  const { getName } = context.builtins;
  const declaration = `${isConst ? "const " : ""}${name}: ${getName(dtype)}`;
  if (defaultValue === undefined) return declaration;
  return `${declaration} = ${createLiteral(defaultValue, dtype, getName).text}`;
}

function printConstraint(context: PrinterContext, { value, min, max }: ShapeConstraint): string {
  const { builtins } = context;
  const { text } = printPolynomial(context, value);
  const hasSameRange = (dtype: DType): boolean => {
    const range = getTypeRange(dtype);
    return range.min === min && range.max === max;
  };
  const dtype = dtypeNames.filter((name) => isInteger(name) || name === "bool").find(hasSameRange);
  const call = dtype
    ? builtins.printCall("require", "bool", [text, builtins.getName(dtype)])
    : builtins.printCall("require", "bool", [text], { min: String(min), max: max?.toString() });
  return call.text;
}

/** Prints a loop that never runs for each tile size whose loops have all been eliminated. */
function printUnusedTileSizes(context: PrinterContext): string[] {
  const { tileSizes, loops } = context.program;
  const usedTileSizes = new Set(loops.map(({ tileSize }) => tileSize));
  const lines = [...tileSizes.values()]
    .filter((tileSize) => !usedTileSizes.has(tileSize))
    .map((tileSize) => `for _ in 0 ${printTileSize(context, tileSize)} {}`);
  return lines.length > 0 ? formatBlock(`if ${context.builtins.getName("false")}`, lines) : [];
}

function printKernel(context: PrinterContext): string {
  const { program } = context;
  const parameters = program.parameters.map((parameter) => printParameter(context, parameter));
  const temps = program.temps.map((temp) => printTensor(context, temp));
  const statements = [...printBody(context, program.body), ...printUnusedTileSizes(context)];
  for (const dimension of program.dimensions.values())
    context.markConstraintImplied(dimension, getTypeRange("i64"));
  const constraints = program.constraints
    .filter((constraint) => !context.isConstraintImplied(constraint))
    .map((constraint) => printConstraint(context, constraint));

  const body = [...constraints, ...temps, ...statements];
  const signature = `kernel ${program.name}(${parameters.join(", ")})`;
  const kernel =
    signature.length <= MAX_SIGNATURE_WIDTH
      ? formatBlock(signature, body)
      : [
          `kernel ${program.name}(`,
          ...indentLines(parameters.map((parameter) => `${parameter},`)),
          ...formatBlock(")", body),
        ];
  return [...context.builtins.aliasDeclarations.values(), ...kernel, ""].join("\n");
}

export function printProgram(program: Program): string {
  // Names depend on which values are inlined and which built-ins are used, so a first pass finds those.
  const firstPass = new PrinterContext(program);
  printKernel(firstPass);
  const names = assignNames(program, firstPass.namedValues, firstPass.builtins.usedNames);
  return printKernel(new PrinterContext(program, names));
}
