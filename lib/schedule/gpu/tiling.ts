// The tile sizes of a GPU schedule while the cost model selects them.

import type { Polynomial } from "../../ir/polynomial.js";
import type { Shape, TileSizeParameter } from "../../ir/program.js";
import type { Directives } from "../directives.js";
import {
  getMaxTiledExtent,
  getRequestedTileSize,
  getTileSizeParameter,
  type ScheduleInput,
} from "../types.js";

/** Returns the smallest power of `base` that is at least `value`, and at least 1. */
export function roundUpToPower(value: number, base = 2): number {
  let power = 1;
  while (power < value) power *= base;
  return power;
}

export class GpuTiling {
  private readonly sizes = new Map<TileSizeParameter, number>();
  /** The tile sizes that neither the source nor a directive sets. Each starts at 1. */
  readonly tunableSizes: TileSizeParameter[] = [];

  constructor(
    readonly input: ScheduleInput,
    directives: Directives,
  ) {
    for (const parameter of input.program.tileSizes.values()) {
      const requestedSize = getRequestedTileSize(directives, parameter);
      if (parameter.fixedSize) {
        this.setSize(parameter, input.evaluateDimension(parameter.fixedSize));
      } else if (requestedSize) {
        // Clamping saves registers, but would change the result of a kernel that reads the size.
        const maxSize = parameter.isUsedAsValue ? Infinity : this.getPaddedLoopExtent(parameter);
        this.setSize(parameter, Math.min(requestedSize, maxSize));
      } else {
        this.setSize(parameter, 1);
        this.tunableSizes.push(parameter);
      }
    }
  }

  readonly getSize = (parameter: TileSizeParameter): number => this.sizes.get(parameter) as number;

  setSize(parameter: TileSizeParameter, size: number): void {
    this.sizes.set(parameter, size);
  }

  /** Returns the largest extent of the loops that `parameter` tiles, rounded up to a power of `base`. */
  getPaddedLoopExtent(parameter: TileSizeParameter, base = 2): number {
    return roundUpToPower(getMaxTiledExtent(this.input, parameter), base);
  }

  /** Returns the extent of `dimension` rounded up to a power of two, which is what a layout covers. */
  getPaddedExtent(dimension: Polynomial): number {
    const parameter = getTileSizeParameter(dimension);
    return roundUpToPower(
      parameter ? this.getSize(parameter) : this.input.evaluateDimension(dimension),
    );
  }

  countPaddedElements(shape: Shape): number {
    return shape.reduce((count, dimension) => count * this.getPaddedExtent(dimension), 1);
  }

  /** Returns the sizes that the source does not fix, in the form of a `tile` directive. */
  toDirective(): Record<string, number> {
    return Object.fromEntries(
      this.sizes
        .entries()
        .filter(([{ fixedSize }]) => !fixedSize)
        .map(([{ name }, size]) => [name, size]),
    );
  }
}
