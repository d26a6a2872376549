// Reports the results of the race analysis as errors in the source.

import type { RaceHazard } from "../../analysis/races.js";
import { type Access, getBuiltinName, type Loop } from "../../ir/program.js";
import type { CompileError } from "../../support/errors.js";
import type { CheckerContext } from "./context.js";

const describeRace = ({ variable }: Loop): string =>
  `data race between program instances with different ${variable}`;

export function createRaceError(context: CheckerContext, hazard: RaceHazard): CompileError {
  const describeAccess = ({ span }: Access): string =>
    `${context.quote(span)} on line ${context.getLine(span)}`;
  switch (hazard.kind) {
    case "readWrite": {
      const { loop, load, store } = hazard;
      return context.createError(
        load.span,
        `${describeRace(loop)}: read of ${context.quote(load.span)} conflicts with write of ${describeAccess(store)}`,
        `write to a temp and copy it back in a second grid, or loop over ${loop.variable} with for`,
      );
    }
    case "writeWrite": {
      const { loop, first, second } = hazard;
      const conflict =
        first === second
          ? `writes of ${context.quote(second.span)} may overlap`
          : `write of ${context.quote(second.span)} conflicts with write of ${describeAccess(first)}`;
      return context.createError(
        second.span,
        `${describeRace(loop)}: ${conflict}`,
        `subscript it with ${loop.variable}, loop over ${loop.variable} with for, or use atomic_add`,
      );
    }
    case "mixedAtomic": {
      const { atomic, conflicting } = hazard;
      const update = `${getBuiltinName(atomic.kind)} of ${describeAccess(atomic)}`;
      return context.createError(
        conflicting.span,
        `access to ${context.quote(conflicting.span)} conflicts with ${update}: a grid cannot mix an atomic update of a tensor with other accesses to it`,
        "move this access into a second grid",
      );
    }
    case "budgetExceeded":
      return context.createError(
        hazard.access.span,
        `the race analysis exceeded its limit: this grid has too many distinct index patterns for ${hazard.access.name}`,
        "replace repeated code with a loop, or split it into several grids",
      );
  }
}
