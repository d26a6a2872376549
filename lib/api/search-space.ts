// The autotuner's search space: the schedules that differ from a given one in a single directive.

import type { LaunchPlan } from "../runtime/plan.js";
import type { Schedule } from "../schedule/directives.js";
import { getMaxTiledExtent } from "../schedule/types.js";

/** The factors by which a tile size is scaled. On a GPU, it must remain a power of two. */
const CPU_TILE_FACTORS = [2, 1 / 2, 4, 1 / 4, 3 / 2, 2 / 3];
const GPU_TILE_FACTORS = [2, 1 / 2];
const UNROLL_FACTORS = [1, 2, 4];
/** The f32 lanes of a 128-bit vector, the narrowest of any target. */
const MIN_VECTOR_LANES = 4;
/** A thread block has at most 1,024 threads. */
const MAX_WARPS = 32;

function* scaleTileSizes(
  schedule: Schedule,
  plan: LaunchPlan,
  factors: readonly number[],
): Generator<Schedule> {
  for (const factor of factors) {
    for (const [name, size] of Object.entries(schedule.tile)) {
      const parameter = plan.program.tileSizes.get(name);
      const maxSize = parameter ? getMaxTiledExtent(plan, parameter) : 1;
      const scaledSize = Math.min(Math.max(Math.round(size * factor), 1), maxSize);
      yield { ...schedule, tile: { ...schedule.tile, [name]: scaledSize } };
    }
  }
}

function* generateGpuNeighbors(schedule: Schedule, plan: LaunchPlan): Generator<Schedule> {
  yield* scaleTileSizes(schedule, plan, GPU_TILE_FACTORS);
  const { warps = 4, stages = 2 } = schedule;
  for (const count of [warps * 2, warps / 2])
    if (count >= 1 && count <= MAX_WARPS) yield { ...schedule, warps: count };
  for (const count of [stages + 1, stages - 1])
    if (count >= 1) yield { ...schedule, stages: count };
}

function* generateCpuNeighbors(schedule: Schedule, plan: LaunchPlan): Generator<Schedule> {
  yield* scaleTileSizes(schedule, plan, CPU_TILE_FACTORS);
  yield { ...schedule, order: schedule.order.toReversed() };
  yield { ...schedule, parallel: !schedule.parallel };
  const scalarLoops = plan.program.loops.filter(({ isGrid, tileSize }) => !isGrid && !tileSize);
  for (const { variable } of scalarLoops) {
    for (const factor of UNROLL_FACTORS)
      yield { ...schedule, unroll: { ...schedule.unroll, [variable]: factor } };
  }
  if (schedule.vectorize > MIN_VECTOR_LANES)
    yield { ...schedule, vectorize: schedule.vectorize / 2 };
}

/** Yields the neighbors of `schedule`, in decreasing order of their typical effect on the run time. */
export function generateNeighborSchedules(
  schedule: Schedule,
  plan: LaunchPlan,
): Generator<Schedule> {
  const isGpu = plan.definition.backend.device !== undefined;
  return isGpu ? generateGpuNeighbors(schedule, plan) : generateCpuNeighbors(schedule, plan);
}
