// Emits the MLIR module of one specialization of a kernel: its function, and the prologue that
// binds the arguments, defines the temporary tensors and zeroes those that start as zeros.

import { getIntegerLimits } from "../ir/dtype.js";
import { Polynomial } from "../ir/polynomial.js";
import {
  createTileSizeAtom,
  getTensorParameters,
  isZeroInitialized,
  type Program,
  type ScalarParameter,
  type Tensor,
  type TileSizeParameter,
} from "../ir/program.js";
import { native } from "../native/addon.js";
import type { NativeModule } from "../native/types.js";
import type { Specialization } from "../schedule/specialization.js";
import { computeStaticStrides, getStaticExtent } from "../schedule/static-shapes.js";
import { type ArgumentLayout, computeArgumentLayout } from "./abi.js";
import { OpBuilder, type ValueId } from "./builder.js";
import { EmitContext } from "./context.js";
import {
  createAssumeUpperBoundOp,
  createContiguousBufferOp,
  createStoreOp,
} from "./dialect-ops.generated.js";
import { formatMemRefType, getStorageType } from "./mlir-syntax.js";
import { emitFitsInI64 } from "./overflow.js";
import {
  formatArgumentAttributes,
  formatArgumentTypes,
  getScheduleAttributes,
} from "./signature.js";
import { emitStatements } from "./statements.js";

/** Returns the kernel's symbol name in the module and in the object file. */
export const getKernelSymbol = ({ name }: Program): string => name.replace(/\W/g, "_");

export function emitModule(
  program: Program,
  specialization: Specialization,
  target: string,
): NativeModule {
  const module = new native.Module(target, program.source.filename);
  const builder = new OpBuilder(module, program.source);
  const context = new EmitContext(program, specialization, builder);
  const layout = computeArgumentLayout(program, specialization);
  const argumentTypes = formatArgumentTypes(layout, specialization);
  const emitBody = (values: ValueId[]): void => {
    bindArguments(context, layout, values);
    emitPrologue(context);
    emitStatements(context, program.body);
    builder.createOp("func.return");
  };
  builder.setLocation(program.span);
  builder.createOp("func.func", {
    attributes: {
      sym_name: `"${getKernelSymbol(program)}"`,
      function_type: `(${argumentTypes.join(", ")}) -> ()`,
      arg_attrs: formatArgumentAttributes(layout),
      ...getScheduleAttributes(layout, specialization),
    },
    regions: [{ argumentTypes, emitBody }],
  });
  return module;
}

/** Binds every parameter, size and tile size, to one of the function's arguments or to a constant. */
function bindArguments(context: EmitContext, layout: ArgumentLayout, values: ValueId[]): void {
  const { program, specialization, indices, tiles } = context;
  let argumentIndex = 0;
  const takeArgument = (): ValueId => values[argumentIndex++];

  for (const { parameter } of layout.scalars) bindScalar(context, parameter, takeArgument());
  for (const { parameter } of layout.tensors) context.memrefs.set(parameter.name, takeArgument());
  for (const { name } of layout.sizes) indices.bindAtom(name, takeArgument());
  const tileSizeArguments = new Map(layout.tileSizes.map(({ name }) => [name, takeArgument()]));

  for (const [input, output] of Object.entries(specialization.aliases))
    context.memrefs.set(input, context.getMemRef(output));
  for (const parameter of program.parameters) {
    if (parameter.kind !== "scalar" || !parameter.isConst) continue;
    const constant = tiles.emitConstant(specialization.constants[parameter.name], parameter.dtype);
    context.values.set(parameter.value.id, constant);
  }
  for (const tileSize of program.tileSizes.values())
    bindTileSize(context, tileSize, tileSizeArguments.get(tileSize.name));
}

function bindScalar(
  { builder, indices, tiles, values }: EmitContext,
  { value, dtype }: ScalarParameter,
  argument: ValueId,
): void {
  const stored = { dtype: getStorageType(dtype), shape: [], id: argument };
  const scalar = tiles.emitConversion(stored, dtype);
  values.set(value.id, scalar);
  // An integer parameter may also occur in polynomials.
  const atom = value.affine?.base.atom;
  if (!atom) return;
  const index = builder.createIndexCast(tiles.emitConversion(scalar, "i64").id, "index");
  indices.bindAtom(atom.key, index);
}

/** `argument` is undefined if the program fixes the tile size. GPU code always uses the maximum. */
function bindTileSize(
  { builder, indices, specialization }: EmitContext,
  tileSize: TileSizeParameter,
  argument: ValueId | undefined,
): void {
  const maxSize = tileSize.fixedSize ?? Polynomial.from(specialization.maxTileSizes[tileSize.name]);
  const bound = indices.emitPolynomial(maxSize);
  const isDynamic = argument !== undefined && !maxSize.isConstant(1) && !specialization.device;
  indices.bindAtom(
    createTileSizeAtom(tileSize).key,
    isDynamic ? createAssumeUpperBoundOp(builder, "index", { value: argument, bound }) : bound,
  );
}

function emitPrologue(context: EmitContext): void {
  const { program, indices } = context;
  const { isStandalone } = context.specialization;
  const tensors = [...getTensorParameters(program), ...program.temps];
  indices.emitSliceExtents([...tensors, ...program.accesses].flatMap(({ shape }) => shape));
  indices.emitSliceExtents(program.dimensions.values());

  if (isStandalone) emitShapeConstraintChecks(context);
  for (const tensor of isStandalone ? tensors : program.temps)
    emitContiguousBuffer(context, tensor);
  for (const tensor of tensors) {
    if (isZeroInitialized(program, tensor)) emitZeroFill(context, tensor);
  }
}

/** Defines the memref of a temporary, or of an exported kernel's argument, which is an address. */
function emitContiguousBuffer(context: EmitContext, { name, dtype, shape }: Tensor): void {
  const { builder, indices, memrefs, specialization } = context;
  const staticExtents = shape.map((dimension) => getStaticExtent(specialization, dimension));
  const type = formatMemRefType(dtype, staticExtents, computeStaticStrides(staticExtents));
  const fields = { base: memrefs.get(name), extents: indices.getExtents(shape) };
  memrefs.set(name, createContiguousBufferOp(builder, type, fields));
}

function emitZeroFill(context: EmitContext, { name, dtype, shape }: Tensor): void {
  const { builder, indices, specialization, tiles } = context;
  if (shape.some((dimension) => getStaticExtent(specialization, dimension) === 0n)) return;
  createStoreOp(builder, {
    value: tiles.emitSplat(tiles.emitConstant(0n, getStorageType(dtype)), shape).id,
    tensor: context.getMemRef(name),
    offsets: shape.map(() => builder.createIndexConstant(0)),
    dims: [...shape.keys()],
    strides: shape.map(() => builder.createIndexConstant(1)),
    extents: indices.getExtents(shape),
  });
}

/** An exported kernel checks the constraints that the runtime otherwise checks before a launch. */
function emitShapeConstraintChecks({ program, tiles }: EmitContext): void {
  // An exported kernel returns one status for all failed checks, so they need no distinct IDs.
  const checkId = 0;
  const [i64Min, i64Max] = getIntegerLimits("i64");
  const sizeConstraints = program.sizes.map((name) => ({
    value: Polynomial.from({ kind: "size", name, key: name, label: name }),
    min: 0n,
    max: undefined,
  }));
  for (const constraint of [...sizeConstraints, ...program.constraints]) {
    const { value, min, max = BigInt(Number.MAX_SAFE_INTEGER) } = constraint;
    const scalar = tiles.emitPolynomial(value);
    tiles.emitAssert(emitFitsInI64(tiles, [value]), checkId);
    if (min > i64Min) tiles.emitAssert(tiles.emitCall("ge", scalar, min), checkId);
    if (max < i64Max) tiles.emitAssert(tiles.emitCall("le", scalar, max), checkId);
  }
}
