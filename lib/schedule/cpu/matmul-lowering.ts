// Selects how each matmul is lowered on a CPU. The emitter writes the result on the `tile.matmul`,
// and the passes obey it or fail. The inputs are static: the upper bounds on M, K and N, the static
// strides and the lowering options. A decision is thus valid for every call that shares the code.

import { computeAxisStrides } from "../../analysis/contiguity.js";
import { DataFlow } from "../../analysis/data-flow.js";
import { getKernelAnalysis } from "../../analysis/kernel-analysis.js";
import { collectMatmuls, type MatmulInfo } from "../../analysis/matmuls.js";
import { matchSubview } from "../../analysis/subview.js";
import { getElementSize, isFloat } from "../../ir/dtype.js";
import { isCallInvariant, type Polynomial } from "../../ir/polynomial.js";
import type { Program, Tensor, Value } from "../../ir/program.js";
import type { CpuDescription } from "../../native/types.js";
import { foldConstantBranches } from "../constant-branches.js";
import type { CpuMatmulLowering, Specialization } from "../specialization.js";
import { computeContiguousStrides, getMaxExtent, getUnrolledTripCount } from "../static-shapes.js";
import { countLanes } from "./tiling.js";

/** Transposing a matmul is profitable only if N is more than this multiple of a skinny M (empirical). */
const MIN_TRANSPOSED_N_TO_M_RATIO = 2;

/**
 * Returns the largest M for which long dot products are faster than a transposed matmul, whose
 * vectors run along M and would be at most half full.
 */
export const getMaxDotReductionM = ({ maxSkinnyM }: CpuDescription): number => maxSkinnyM / 2;

class MatmulLoweringSelector {
  constructor(
    private readonly dataFlow: DataFlow,
    private readonly specialization: Omit<Specialization, "matmuls">,
    private readonly cpu: CpuDescription,
  ) {}

  selectLowering(matmul: MatmulInfo): CpuMatmulLowering {
    const algorithm = this.selectAlgorithm(matmul);
    const fuseRhsConversion = this.shouldFuseRhsConversion(matmul) || undefined;
    if (algorithm !== "microkernel") return { algorithm, fuseRhsConversion };
    if (this.shouldMergeKLoops(matmul)) return { algorithm, fuseRhsConversion, mergeKLoops: true };
    const prepackedRhs = this.isRhsPrepacked(matmul, fuseRhsConversion ?? false) || undefined;
    return { algorithm, fuseRhsConversion, prepackedRhs };
  }

  /** Packing and register tiling pay only through reuse, so a skinny matmul is a reduction instead. */
  private selectAlgorithm(matmul: MatmulInfo): CpuMatmulLowering["algorithm"] {
    const { cpu } = this;
    const { lhs, rhs, accumulatorType } = matmul;
    const [m, k, n] = [matmul.m, matmul.k, matmul.n].map((dimension) => this.getBound(dimension));
    const isRhsContiguousAlongK = this.findContiguousAxis(rhs) === matmul.batchShape.length;
    // For a small K, reducing the lanes of each result costs more than a few micro-kernel iterations.
    if (m !== 1 && n !== 1 && k <= cpu.maxSkinnyM && !isRhsContiguousAlongK) return "microkernel";
    if (n <= cpu.maxUnvectorizedExtent) return "dot_reduction";
    if (!isRhsContiguousAlongK) return m === 1 ? "axpy_reduction" : "microkernel";

    // The remaining algorithms read A repeatedly, so a larger M pays only if A needs no conversion.
    const isLhsWide =
      getElementSize(lhs.dtype) === getElementSize(accumulatorType) &&
      isFloat(lhs.dtype) === isFloat(accumulatorType);
    const hasLongDotProducts = isLhsWide && k > cpu.maxShortRowLength;
    if (m <= (hasLongDotProducts ? getMaxDotReductionM(cpu) : cpu.maxUnvectorizedExtent))
      return "dot_reduction";

    // The transposed matmul transposes the accumulator instead of B. Beyond a skinny M, that pays
    // only if B is large and comes from memory.
    const isRhsInMemory = this.specialization.loweringOptions?.cachePolicy !== "cached";
    const isMemoryBound = isLhsWide && isRhsInMemory && k > cpu.maxMemoryBoundM;
    const maxM = isMemoryBound ? cpu.maxMemoryBoundM : cpu.maxSkinnyM;
    return m <= maxM && n > MIN_TRANSPOSED_N_TO_M_RATIO * cpu.maxSkinnyM
      ? "transposed_microkernel"
      : "microkernel";
  }

  /** A matmul widens B as it reads it, so `a @ (b as f32)` needs no converted copy of `b`. */
  private shouldFuseRhsConversion({ lhs, rhs, accumulatorType }: MatmulInfo): boolean {
    if (!isFloat(accumulatorType) || lhs.dtype !== accumulatorType || rhs.dtype !== accumulatorType)
      return false;
    const producer = this.dataFlow.findProducer(rhs);
    const conversion =
      producer?.kind === "broadcast" ? this.dataFlow.findProducer(producer.inputs[0]) : producer;
    if (conversion?.kind !== "convert") return false;
    const [{ shape, dtype }] = conversion.inputs;
    return (
      shape.length > 0 &&
      dtype !== "bool" &&
      getElementSize(dtype) < getElementSize(accumulatorType)
    );
  }

  /** Returns true if `matmul` has a small K, and a generated loop that only extends that K. */
  private shouldMergeKLoops({ batchShape, k, reductionLoops }: MatmulInfo): boolean {
    const { specialization } = this;
    if (!specialization.loweringOptions?.mergeKLoops) return false;
    if (batchShape.length > 0 || this.getBound(k) > this.cpu.maxSkinnyM) return false;
    // A loop with a single iteration is not generated.
    const loop = reductionLoops.find(
      (candidate) => getUnrolledTripCount(specialization, candidate) !== 1,
    );
    return (
      loop !== undefined &&
      getUnrolledTripCount(specialization, loop) === undefined &&
      isCallInvariant(loop.from) &&
      isCallInvariant(loop.to)
    );
  }

  /**
   * Returns true if B is read from a tensor parameter in which it is already one micro-panel: a
   * dense row-major matrix as wide as the register tile. `bind` stores weights in that layout.
   */
  private isRhsPrepacked(matmul: MatmulInfo, isConversionFused: boolean): boolean {
    const strides = this.findTensorStrides(matmul.rhs, isConversionFused);
    if (strides?.at(-1) !== 1) return false;
    const lanes = countLanes(this.specialization.schedule.vectorize, matmul.accumulatorType);
    const width = Math.min(this.getBound(matmul.n), this.cpu.registerTileVectors * lanes);
    // A register tile has whole vectors, or one vector that is shortened to a power of two.
    const isWholeVectors = width % lanes === 0 || lanes % width === 0;
    return isWholeVectors && strides.at(-2) === width;
  }

  /** Returns the static stride of each axis of `value`, if it is a view of a tensor parameter. */
  private findTensorStrides(value: Value, skipConversion: boolean): number[] | undefined {
    const producer = this.dataFlow.findProducer(value);
    if (producer?.kind === "convert" && skipConversion)
      return this.findTensorStrides(producer.inputs[0], false);
    if (producer?.kind === "broadcast") {
      const strides = this.findTensorStrides(producer.inputs[0], skipConversion);
      return strides && producer.axes.map((axis) => (axis < 0 ? 0 : strides[axis]));
    }
    if (producer?.kind !== "load") return undefined;
    const { access } = producer;
    const { source } = access;
    const hasUnitSteps = matchSubview(access)?.strides.every((stride) => stride.isConstant(1));
    return source.kind === "tensor" && source.mode !== "temp" && hasUnitSteps
      ? computeAxisStrides(access, this.getStaticStrides(source))
      : undefined;
  }

  /**
   * Returns the axis along which `value` is best read, or -1 if a broadcast drops it. That is the
   * contiguous axis of a view of a tensor, that of the first tile operand of an elementwise
   * operation, into which a reduction fuses, and the last axis of any tile that has a buffer.
   */
  private findContiguousAxis(value: Value): number {
    const producer = this.dataFlow.findProducer(value);
    const operand = producer?.inputs.find(({ shape }) => shape.length > 0);
    const lastAxis = value.shape.length - 1;
    switch (producer?.kind) {
      case "elementwise":
      case "convert":
      case "bitcast":
        return operand ? this.findContiguousAxis(operand) : lastAxis;
      case "broadcast": {
        if (!operand) return lastAxis;
        const axis = this.findContiguousAxis(operand);
        return axis < 0 ? axis : producer.axes.indexOf(axis);
      }
      case "load": {
        const { access } = producer;
        const subview = matchSubview(access);
        if (!subview || access.source.kind !== "tensor") return lastAxis;
        const axis = computeAxisStrides(access, this.getStaticStrides(access.source)).indexOf(1);
        return axis >= 0 ? axis : (subview.axes.at(-1) ?? lastAxis);
      }
      default:
        return lastAxis;
    }
  }

  /** Returns the strides of `tensor`, with Infinity for each that is dynamic or negative. */
  private getStaticStrides({ name, mode, shape }: Tensor): number[] {
    const { specialization } = this;
    const strides =
      mode === "temp"
        ? computeContiguousStrides(specialization, shape)
        : specialization.strides[name];
    return strides.map((stride) => (stride === null || stride < 0 ? Infinity : stride));
  }

  /** Returns the static upper bound on `dimension`, or Infinity if it has none. */
  private getBound(dimension: Polynomial): number {
    return Number(getMaxExtent(this.specialization, dimension) ?? Infinity);
  }
}

/** Returns the lowering of each matmul of `program`, in program order. */
export function selectCpuMatmulLowerings(
  program: Program,
  specialization: Omit<Specialization, "matmuls">,
  cpu: CpuDescription,
): CpuMatmulLowering[] {
  const analysis = getKernelAnalysis(program);
  if (analysis.matmuls.length === 0) return [];
  const body = foldConstantBranches(program, specialization);
  const dataFlow = body ? new DataFlow(body) : analysis.dataFlow;
  const emittedMatmuls = body ? collectMatmuls(body, dataFlow) : analysis.matmuls;
  const selector = new MatmulLoweringSelector(dataFlow, specialization, cpu);
  const lowerings = new Map(
    emittedMatmuls.map((matmul) => [matmul.operation, selector.selectLowering(matmul)]),
  );
  // A matmul in a branch that is not taken is never emitted, so any lowering will do.
  return analysis.matmuls.map(
    ({ operation }) => lowerings.get(operation) ?? { algorithm: "microkernel" },
  );
}
