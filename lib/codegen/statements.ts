// Emits statements. Control flow becomes `scf` ops and `tile.grid`, and the variables that a loop or
// a branch assigns become the values that its op carries.

import {
  getNestedBodies,
  type Grid,
  type Loop,
  type Statement,
  type Variable,
  walkStatements,
} from "../ir/program.js";
import { getUnrolledTripCount, getUnrollFactor } from "../schedule/static-shapes.js";
import { emitStore } from "./accesses.js";
import type { RegionBody, ValueId } from "./builder.js";
import type { EmitContext } from "./context.js";
import { createGridOp, createYieldOp } from "./dialect-ops.generated.js";
import { bindLoopVariable, emitInstanceCountCheck, emitLoopRange } from "./loop-ranges.js";
import { emitCopy, emitOperation } from "./operations.js";
import { emitPrint } from "./print.js";

export function emitStatements(context: EmitContext, statements: readonly Statement[]): void {
  for (const statement of statements) emitStatement(context, statement);
}

function emitStatement(context: EmitContext, statement: Statement): void {
  const { builder, tiles } = context;
  switch (statement.kind) {
    case "define": {
      const { operation, result, span } = statement;
      builder.setLocation(span);
      context.values.set(result.id, emitOperation(context, operation, result));
      return;
    }
    case "assign": {
      const { variable, value } = statement;
      context.variables.set(variable, emitCopy(tiles, context.emitValue(value), variable));
      return;
    }
    case "store":
      builder.setLocation(statement.access.span);
      return emitStore(context, statement.access, context.emitValue(statement.value));
    case "assert":
      builder.setLocation(statement.span);
      return tiles.emitAssert(
        context.emitValue(statement.condition),
        context.getCheckId(statement),
      );
    case "print":
      return emitPrint(context, statement);
    case "if":
      return emitIf(context, statement);
    case "while":
      return emitWhile(context, statement);
    case "for":
      return emitFor(context, statement);
    case "grid":
      return emitGrid(context, statement);
  }
}

/** The variables that are declared before a compound statement and assigned inside it. */
class CarriedVariables {
  readonly types: string[];
  private readonly variables: Variable[];
  private readonly outerBindings: EmitContext["variables"];

  constructor(
    private readonly context: EmitContext,
    statement: Statement,
  ) {
    const assigned = new Set<Variable>();
    walkStatements(getNestedBodies(statement).flat(), (nested) => {
      if (nested.kind === "assign" && context.variables.has(nested.variable))
        assigned.add(nested.variable);
    });
    this.variables = [...assigned];
    this.types = this.variables.map((variable) => context.tiles.formatType(variable));
    this.outerBindings = context.variables;
  }

  getValues(): ValueId[] {
    return this.variables.map((variable) => this.context.getVariable(variable).id);
  }

  /** Restores the bindings from before the statement, and then binds the variables to `values`. */
  bindValues(values: readonly ValueId[]): void {
    this.context.variables = new Map(this.outerBindings);
    for (const [index, id] of values.entries()) {
      const { dtype, shape, space } = this.variables[index];
      this.context.variables.set(this.variables[index], { dtype, shape, space, id });
    }
  }

  /** Emits `body` with the variables bound to `values`, and yields their final values. */
  emitYieldingBody(body: readonly Statement[], values: readonly ValueId[] = []): void {
    this.bindValues(values);
    emitStatements(this.context, body);
    this.context.builder.createOp("scf.yield", { operands: this.getValues() });
  }
}

function emitIf(context: EmitContext, statement: Statement & { kind: "if" }): void {
  const { thenBody, elseBody } = statement;
  const condition = context.emitValue(statement.condition);
  if (condition.constant !== undefined)
    return emitStatements(context, condition.constant ? thenBody : elseBody);
  const carried = new CarriedVariables(context, statement);
  const results = context.builder.createOp("scf.if", {
    operands: [condition.id],
    resultTypes: carried.types,
    regions: [thenBody, elseBody].map((body) => ({
      argumentTypes: [],
      emitBody: () => carried.emitYieldingBody(body),
    })),
  });
  carried.bindValues(results);
}

function emitWhile(context: EmitContext, statement: Statement & { kind: "while" }): void {
  const { builder } = context;
  const carried = new CarriedVariables(context, statement);
  const conditionRegion: RegionBody = {
    argumentTypes: carried.types,
    emitBody(values) {
      carried.bindValues(values);
      emitStatements(context, statement.conditionBody);
      const condition = context.emitValue(statement.condition);
      builder.createOp("scf.condition", { operands: [condition.id, values] });
    },
  };
  const bodyRegion: RegionBody = {
    argumentTypes: carried.types,
    emitBody: (values) => carried.emitYieldingBody(statement.body, values),
  };
  const results = builder.createOp("scf.while", {
    operands: carried.getValues(),
    resultTypes: carried.types,
    regions: [conditionRegion, bodyRegion],
  });
  carried.bindValues(results);
}

function emitFor(context: EmitContext, statement: Statement & { kind: "for" }): void {
  const { builder, indices, specialization } = context;
  const { loop, body } = statement;
  const range = emitLoopRange(context, loop);

  // Full unrolling happens here, before fusion, so that the iterations fuse with each other and
  // with the code around the loop.
  const tripCount = getUnrolledTripCount(specialization, loop);
  if (tripCount !== undefined) {
    for (let iteration = 0; iteration < tripCount; iteration++) {
      bindLoopVariable(context, loop, range, indices.emitPolynomial(loop.from.plus(iteration)));
      emitStatements(context, body);
    }
    return;
  }

  const unrollFactor = getUnrollFactor(specialization.schedule.unroll, loop);
  const carried = new CarriedVariables(context, statement);
  const region: RegionBody = {
    argumentTypes: ["index", ...carried.types],
    emitBody([inductionVariable, ...values]) {
      bindLoopVariable(context, loop, range, inductionVariable);
      carried.emitYieldingBody(body, values);
    },
  };
  const results = builder.createOp("scf.for", {
    operands: [range.start, range.end, range.step, carried.getValues()],
    resultTypes: carried.types,
    attributes: { "tile.unroll": unrollFactor > 1 ? unrollFactor : undefined },
    regions: [region],
  });
  carried.bindValues(results);
}

/** Returns the axes of a grid, outermost first: those that `variables` names, and then the rest. */
function computeLoopOrder(loops: readonly Loop[], variables: readonly string[]): number[] {
  const ranks = loops.map(({ variable }) =>
    variables.includes(variable) ? variables.indexOf(variable) : variables.length,
  );
  return [...loops.keys()].sort((a, b) => ranks[a] - ranks[b]);
}

function emitGrid(context: EmitContext, { loops, body }: Grid): void {
  const { builder, specialization } = context;
  const ranges = loops.map((loop) => emitLoopRange(context, loop));
  emitInstanceCountCheck(context, loops);
  createGridOp(builder, {
    starts: ranges.map(({ start }) => start),
    ends: ranges.map(({ end }) => end),
    steps: ranges.map(({ step }) => step),
    order: computeLoopOrder(loops, specialization.schedule.order),
    region: {
      argumentTypes: loops.map(() => "index"),
      emitBody(coordinates) {
        for (const [axis, loop] of loops.entries())
          bindLoopVariable(context, loop, ranges[axis], coordinates[axis]);
        emitStatements(context, body);
        createYieldOp(builder, {});
      },
    },
  });
}
