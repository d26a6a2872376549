// Infers a call signature, which is the input of a launch plan, from arguments or from sizes.

import { isCheckedAtCall } from "../analysis/bounds.js";
import { checkSizesInferred, inferSizes, type KnownSizes } from "../analysis/shape-inference.js";
import type { TypeArguments } from "../frontend/check/kernel.js";
import {
  convertScalar,
  type DType,
  dtypes,
  getIntegerLimits,
  isFloat,
  isInteger,
  isRepresentable,
  isSigned,
  type Scalar,
} from "../ir/dtype.js";
import {
  getTensorParameters,
  type Program,
  type ScalarParameter,
  type Tensor,
} from "../ir/program.js";
import type { Layout } from "../memory/layout.js";
import {
  getOperandDType,
  isCompatibleDType,
  type Operand,
  readOperand,
} from "../memory/operands.js";
import { throwInvalidValue } from "../support/validation.js";
import type { KernelDefinition } from "./definition.js";
import { checkSizes } from "./options.js";

/** The properties of a call that scheduling and specialization depend on. */
export interface CallSignature {
  types: TypeArguments;
  /** The values of the sizes and of the scalars that `collectSignatureScalars` names. */
  values: Map<string, Scalar>;
  /** By parameter name. A tensor without an entry is contiguous and row-major. */
  layouts: Map<string, Layout>;
}

/** The value of a size that `explain`, `ir`, `schedule` or `prepare` is not given. */
const DEFAULT_SIZE = 1024n;
/** The same for an integer parameter without a default. It is valid as a count and as an index. */
const DEFAULT_INTEGER_ARGUMENT = 8n;

/** Validates the argument of a scalar parameter, and returns its value in the parameter's type. */
export function checkScalarArgument(parameter: ScalarParameter, argument: unknown): Scalar {
  const { name, dtype, defaultValue } = parameter;
  if (argument === undefined && defaultValue !== undefined) return defaultValue;
  if (dtype === "bool") {
    if (typeof argument === "boolean" || argument === 0 || argument === 1) return BigInt(argument);
    throwInvalidValue(name, "true or false", argument);
  }
  if (isFloat(dtype)) {
    if (typeof argument === "number") return convertScalar(argument, dtype);
    throwInvalidValue(name, "a number", argument);
  }
  if (typeof argument !== "bigint" && !Number.isInteger(argument))
    throwInvalidValue(name, "an integer", argument);
  const value = BigInt(argument as number | bigint);
  if (isRepresentable(value, dtype)) return value;
  throw new RangeError(
    `${name} is ${argument}, which does not fit in ${dtype} (${getIntegerLimits(dtype).join(" to ")})`,
  );
}

/**
 * Returns the names of the scalar parameters whose values are part of the call signature: the `const`
 * parameters, and those used in a loop bound or in an index that is checked before the launch.
 */
export function collectSignatureScalars({ parameters, accesses, loops }: Program): Set<string> {
  const indexTerms = accesses
    .filter(isCheckedAtCall)
    .flatMap(({ indices }) => indices)
    .flatMap(({ value: { affine } }) => (affine ? [affine.base, ...affine.strides] : []));
  const loopBounds = loops.flatMap(({ from, to }) => [from, to]);
  const usedNames = [...indexTerms, ...loopBounds]
    .flatMap(({ freeVariables }) => freeVariables)
    .flatMap((atom) => (atom.kind === "argument" ? [atom.name] : []));
  const constNames = parameters
    .filter((parameter) => parameter.kind === "scalar" && parameter.isConst)
    .map(({ name }) => name);
  return new Set([...usedNames, ...constNames]);
}

/** Ignores inherited properties, since a generic type may be named `constructor`. */
const lookUpType = (types: TypeArguments, name: string): DType | undefined =>
  Object.hasOwn(types, name) ? types[name] : undefined;

/** Infers the generic type `typeName`. `defaultTypes` applies if no operand has that type. */
function inferType(
  { declaration, options, name: kernelName }: KernelDefinition,
  typeName: string,
  operands: ReadonlyMap<string, Operand>,
  defaultTypes: TypeArguments,
): DType {
  const tensorNames = declaration.parameters
    .filter(({ type }) => type?.element.kind === "name" && type.element.text === typeName)
    .map(({ name }) => name.text)
    .filter((name) => operands.has(name));
  const inferred =
    tensorNames.length > 0
      ? tensorNames.map((name) => getOperandDType(operands.get(name) as Operand)).find(Boolean)
      : lookUpType(defaultTypes, typeName);
  const dtype = lookUpType(options.types ?? {}, typeName) ?? inferred;
  if (dtype) return dtype;

  const problem = `cannot infer type ${typeName} of ${kernelName}`;
  const remedy = `Compile with types: { ${typeName}: ... }`;
  throw new TypeError(
    tensorNames.length > 0
      ? `${problem}: ${tensorNames[0]} is a Uint16Array, which may contain f16, bf16 or u16. ${remedy}, or give the tensor a dtype`
      : `${problem}: no argument has that type. ${remedy}`,
  );
}

function checkElementType({ name, dtype }: Tensor, operand: Operand): void {
  if (isCompatibleDType(operand, dtype)) return;
  const { arrayClassName, declaredDType } = operand;
  const expectedClassName = dtypes[dtype].array.name;
  const actual = arrayClassName === expectedClassName ? declaredDType : arrayClassName;
  throw new TypeError(
    `${name} must have element type ${dtype} (${expectedClassName}), not ${actual}`,
  );
}

/**
 * Validates the arguments of a call and infers its signature. `operands` describes the tensors that
 * are passed, and `scalars` has the arguments that `collectSignatureScalars` names. If `isPartial`,
 * any argument may be missing: sizes may then stay unknown, and types default to the placeholders.
 */
export function inferCallSignature(
  definition: KernelDefinition,
  operands: ReadonlyMap<string, Operand>,
  scalars: ReadonlyMap<string, unknown>,
  { isPartial = false } = {},
): CallSignature {
  const defaultTypes = isPartial ? definition.representativeTypes : {};
  const types = Object.fromEntries(
    definition.genericNames.map((name) => [
      name,
      inferType(definition, name, operands, defaultTypes),
    ]),
  );
  const program = definition.getProgram(types);

  const values = new Map<string, Scalar>();
  const knownSizes: KnownSizes = new Map();
  for (const [name, value] of Object.entries(definition.options.sizes ?? {}))
    knownSizes.set(name, { value: BigInt(value), origin: "from the sizes option" });
  for (const parameter of program.parameters) {
    if (parameter.kind !== "scalar" || !scalars.has(parameter.name)) continue;
    const value = checkScalarArgument(parameter, scalars.get(parameter.name));
    values.set(parameter.name, value);
    if (parameter.isConst && typeof value === "bigint")
      knownSizes.set(parameter.name, { value, origin: "as passed" });
  }

  const tensorOperands = new Map<Tensor, Operand>();
  const layouts = new Map<string, Layout>();
  for (const tensor of getTensorParameters(program)) {
    const operand = operands.get(tensor.name);
    if (!operand) continue;
    checkElementType(tensor, operand);
    tensorOperands.set(tensor, operand);
    if (operand.layout) layouts.set(tensor.name, operand.layout);
  }
  inferSizes(tensorOperands, knownSizes);
  if (!isPartial) checkSizesInferred(program, tensorOperands, knownSizes);
  for (const [name, { value }] of knownSizes) values.set(name, value);
  return { types, values, layouts };
}

/** Returns the part of a signature that the options and the bound arguments determine. */
function inferBoundSignature(definition: KernelDefinition): CallSignature {
  const operands = new Map<string, Operand>();
  const scalars = new Map<string, unknown>();
  for (const [name, { argument }] of definition.boundArguments) {
    if (typeof argument === "object") operands.set(name, readOperand(argument, name, true).operand);
    else scalars.set(name, argument);
  }
  return inferCallSignature(definition, operands, scalars, { isPartial: true });
}

/**
 * Returns the signature of a call with contiguous tensors. `userSizes` is validated here; it may
 * give values to sizes and to integer and bool parameters, and the others take default values.
 */
export function createCallSignature(
  definition: KernelDefinition,
  userSizes: unknown = {},
): CallSignature {
  const signature = inferBoundSignature(definition);
  const { values } = signature;
  const program = definition.getProgram(signature.types);
  const scalars = program.parameters.filter((parameter) => parameter.kind === "scalar");
  const signedNames = scalars.filter(({ dtype }) => isSigned(dtype)).map(({ name }) => name);
  const nonFloatNames = scalars.filter(({ dtype }) => !isFloat(dtype)).map(({ name }) => name);
  const sizes = checkSizes(userSizes, signedNames);
  definition.checkNames("size", Object.keys(sizes), [...program.sizes, ...nonFloatNames]);

  for (const [name, size] of Object.entries(sizes)) {
    const value = values.getOrInsert(name, BigInt(size));
    if (value !== BigInt(size))
      throw new RangeError(`${name} cannot be ${size}: this kernel fixes it at ${value}`);
  }
  for (const name of program.sizes) values.getOrInsert(name, DEFAULT_SIZE);
  for (const { name, dtype, defaultValue } of scalars) {
    const placeholder = convertScalar(isInteger(dtype) ? DEFAULT_INTEGER_ARGUMENT : 0n, dtype);
    values.getOrInsert(name, defaultValue ?? placeholder);
  }
  return signature;
}
