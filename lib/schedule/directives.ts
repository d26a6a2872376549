// Schedules, and the directives with which a user sets parts of one.

export interface Schedule {
  /** The block sizes, by name. */
  tile: Record<string, number>;
  /** The number of f32 lanes in a vector, which is clamped to the target's. */
  vectorize: number;
  /** Whether the program instances of a grid may run on several threads. */
  parallel: boolean;
  /** The variables of the grid, outermost first. */
  order: string[];
  /** The unroll factors, by loop variable. */
  unroll: Record<string, number>;
  /** Whether operations and loops may be fused. */
  fuse: boolean;
  /** On a GPU: the number of warps in a thread block. */
  warps?: number;
  /** On a GPU: the number of stages in the software pipeline. */
  stages?: number;
}

/** The parts of a schedule that the user specifies. The cost model selects the others. */
export type Directives = Partial<Schedule>;

/** The kind of each target. A `schedule` declaration may name either. */
export const TARGET_KINDS = {
  native: "cpu",
  avx2: "cpu",
  avx512: "cpu",
  neon: "cpu",
  interpreter: "cpu",
  cuda: "gpu",
  sm_80: "gpu",
} as const;

/** Merges `layers`, of which a later one takes precedence. `tile` and `unroll` merge by name. */
export function mergeDirectives(...layers: Directives[]): Directives {
  return layers.reduce((merged, layer) => {
    const definedEntries = Object.entries(layer).filter(([, value]) => value !== undefined);
    return {
      ...merged,
      ...Object.fromEntries(definedEntries),
      tile: { ...merged.tile, ...layer.tile },
      unroll: { ...merged.unroll, ...layer.unroll },
    };
  }, {});
}

/** Returns the source text of a `schedule` declaration that selects `schedule`. */
export function formatSchedule(kernelName: string, target: string, schedule: Schedule): string {
  const { tile, vectorize, parallel, order, unroll, fuse, warps, stages } = schedule;
  const formatEntries = (record: Record<string, number>, separator: string): string =>
    Object.entries(record)
      .map((entry) => entry.join(separator))
      .join(", ");
  // A directive whose argument is falsy is omitted.
  const directives = {
    tile: formatEntries(tile, " = "),
    vectorize: !warps && vectorize,
    [parallel ? "parallel" : "serial"]: "tile_grid",
    order: order.length > 1 && order.join(", "),
    unroll: formatEntries(unroll, " by "),
    fuse: !fuse && "off",
    warps,
    stages,
  };
  const lines = Object.entries(directives).flatMap(([keyword, argument]) =>
    argument ? [`  ${keyword} ${argument}\n`] : [],
  );
  return `schedule ${kernelName} for ${target} {\n${lines.join("")}}`;
}
