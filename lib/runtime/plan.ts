// A launch plan: a kernel evaluated at one call signature, with the schedule selected for it.

import { checkIndexBounds, checkShapeConstraints } from "../analysis/bounds.js";
import {
  type CallEnvironment,
  findUnboundedLoops,
  getMaxLoopExtent,
} from "../analysis/interval-analysis.js";
import { getKernelAnalysis } from "../analysis/kernel-analysis.js";
import { type Atom, formatShape, getOwningLoop, type Polynomial } from "../ir/polynomial.js";
import {
  createTileSizeAtom,
  getTensorParameters,
  type Loop,
  type Program,
  type Tensor,
} from "../ir/program.js";
import { computeRowMajorStrides, type Layout } from "../memory/layout.js";
import type { Specialization } from "../schedule/specialization.js";
import { computeSpecialization } from "../schedule/specialize.js";
import type { ScheduleDecision, ScheduleInput } from "../schedule/types.js";
import { type CallSignature, createCallSignature } from "./call-signature.js";
import type { KernelDefinition } from "./definition.js";
import type { Sizes } from "./options.js";

/** The limit on a tile or a temp. It exceeds any memory, and keeps byte counts far from overflow. */
const MAX_BUFFER_ELEMENTS = 2 ** 44;
/** The extent that the scheduler assumes for a loop with no known bound: long enough to tile. */
const DEFAULT_LOOP_EXTENT = 1 << 20;

export class LaunchPlan implements CallEnvironment, ScheduleInput {
  readonly program: Program;
  /** The layout of every tensor parameter, by name and in parameter order. */
  readonly layouts = new Map<string, Layout>();
  readonly decision: ScheduleDecision;
  /** Set by `validate` if it could not decide whether some index is in bounds. */
  private shouldCheckIndices?: true;
  private readonly loopExtents = new Map<Loop, number>();

  /** Throws a `RangeError` if `signature` violates a shape constraint that involves no tile size. */
  constructor(
    readonly definition: KernelDefinition,
    readonly signature: CallSignature,
  ) {
    const { backend, directives, maxThreads } = definition;
    this.program = definition.getProgram(signature.types);
    checkShapeConstraints(this.program, this.getAtomValue, ({ kind }) => kind !== "tileSize");
    for (const tensor of getTensorParameters(this.program))
      this.layouts.set(tensor.name, this.computeLayout(tensor));
    this.decision = backend.selectSchedule(this, directives, maxThreads);
  }

  /** Throws a `RangeError` for each failure that is certain before the launch. */
  validate(): void {
    checkShapeConstraints(this.program, this.getAtomValue, () => true);
    if (!checkIndexBounds(this.program, this)) this.shouldCheckIndices = true;
    this.checkBufferSizes();
  }

  /** `aliases` maps each input that is updated in place to the output that shares its memory. */
  specialize(aliases: Record<string, string> = {}): Specialization {
    const { program, decision, layouts, definition } = this;
    const packedDimensions = definition.boundArguments
      .entries()
      .flatMap(([name, { panels }]) => (panels ? [[name, panels.dim] as const] : []));
    return computeSpecialization({
      program,
      decision,
      layouts,
      aliases,
      values: this.signature.values,
      specializedSizes: Object.keys(definition.options.sizes ?? {}),
      packedDimensions: Object.fromEntries(packedDimensions),
      shouldCheckIndices: this.shouldCheckIndices,
      checkedLoops: findUnboundedLoops(program, this),
    });
  }

  /** While the schedule is being selected, a tunable tile size is that of its directive, or else 1. */
  readonly getAtomValue = (atom: Atom): bigint => {
    if (atom.kind !== "tileSize") return this.signature.values.get(atom.key) as bigint;
    const fixedSize = this.program.tileSizes.get(atom.name)?.fixedSize;
    if (fixedSize) return fixedSize.evaluate(this.getAtomValue);
    const selectedSize = (this.decision as ScheduleDecision | undefined)?.schedule.tile[atom.name];
    return BigInt(selectedSize ?? this.definition.directives.tile?.[atom.name] ?? 1);
  };

  getTileSize({ tileSize }: Loop): bigint {
    return tileSize ? this.getAtomValue(createTileSizeAtom(tileSize)) : 1n;
  }

  evaluateDimension(dimension: Polynomial): number {
    return Number(dimension.evaluate(this.getAtomValue));
  }

  getLoopExtent(loop: Loop): number {
    return this.loopExtents.getOrInsertComputed(loop, () =>
      Number(getMaxLoopExtent(loop, this) ?? this.estimateLoopExtent(loop)),
    );
  }

  getLayout({ name }: Tensor): Layout {
    return this.layouts.get(name) as Layout;
  }

  getStrides(tensorName: string): readonly number[] {
    const layout = this.layouts.get(tensorName);
    if (layout) return layout.strides;
    const shape = this.program.temps.find(({ name }) => name === tensorName)?.shape ?? [];
    return computeRowMajorStrides(shape.map((dimension) => this.evaluateDimension(dimension)));
  }

  /** Estimates a loop with data-dependent bounds by the longest dimension that its variable indexes. */
  private estimateLoopExtent({ start }: Loop): number {
    const extents = this.program.accesses
      .filter(({ source, mask, paddingMode }) => source.kind === "tensor" && !mask && !paddingMode)
      .flatMap(({ source, indices }) =>
        source.shape.filter((_, dim) => indices[dim].value.affine?.base.atom === start),
      )
      .map((dimension) => this.evaluateDimension(dimension));
    return extents.length > 0 ? Math.max(...extents) : DEFAULT_LOOP_EXTENT;
  }

  /** Dimensions of extent 1 get row-major strides, so that equivalent layouts share their code. */
  private computeLayout(tensor: Tensor): Layout {
    const shape = tensor.shape.map((dimension) => this.evaluateDimension(dimension));
    const argument = this.signature.layouts.get(tensor.name);
    const strides = computeRowMajorStrides(shape).map((rowMajorStride, dim) =>
      argument && shape[dim] > 1 ? argument.strides[dim] : rowMajorStride,
    );
    return { shape, strides, offset: argument?.offset ?? 0 };
  }

  private checkBufferSizes(): void {
    const { program } = this;
    const getMaxExtent = (dimension: Polynomial): number => {
      const loop = getOwningLoop(dimension);
      if (!loop) return this.evaluateDimension(dimension);
      return Math.min(Number(this.getTileSize(loop)), this.getLoopExtent(loop));
    };
    for (const { shape } of [...program.temps, ...getKernelAnalysis(program).computedTiles]) {
      const extents = shape.map(getMaxExtent);
      const elementCount = extents.reduce((product, extent) => product * Math.max(extent, 1), 1);
      if (elementCount <= MAX_BUFFER_ELEMENTS) continue;
      throw new RangeError(
        `${program.name} requires a tile or temp of shape ${formatShape(shape)} = ${formatShape(extents)}, which exceeds the limit of 2 ** ${Math.log2(MAX_BUFFER_ELEMENTS)} elements`,
      );
    }
  }
}

/** Returns the plan for contiguous arguments of `sizes`; see `createCallSignature`. */
export const createLaunchPlan = (definition: KernelDefinition, sizes?: Sizes): LaunchPlan =>
  new LaunchPlan(definition, createCallSignature(definition, sizes));
