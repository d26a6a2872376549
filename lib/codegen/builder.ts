// Creates MLIR ops through the addon's generic interface. The tile dialect's ops have typed builders
// in dialect-ops.generated.ts; the few `arith` ops that index computations use are defined here.

import type { Scalar } from "../ir/dtype.js";
import type { Attributes, NativeModule } from "../native/types.js";
import type { Source, Span } from "../support/source.js";

/** An SSA value. The addon numbers values consecutively, in order of creation. */
export type ValueId = number;

/** A region of one block. `emitBody` takes the block's arguments, and must create its terminator. */
export interface RegionBody {
  argumentTypes: readonly string[];
  emitBody(blockArguments: ValueId[]): void;
}

export interface OperationState {
  /** A nested list is one variadic or optional operand group. */
  operands?: readonly (ValueId | readonly ValueId[])[];
  resultTypes?: readonly string[];
  attributes?: Attributes;
  regions?: readonly RegionBody[];
}

type IndexOpName = "addi" | "subi" | "muli" | "minsi" | "maxsi";

const listValueIds = (firstId: ValueId, types: readonly string[]): ValueId[] =>
  types.map((_, offset) => firstId + offset);

export class OpBuilder {
  private location = { line: 1, column: 1 };

  constructor(
    private readonly module: NativeModule,
    private readonly source: Source,
  ) {}

  /** Sets the source location of the ops that are created from now on. */
  setLocation(span: Span): void {
    this.location = this.source.getLocation(span);
  }

  /** Appends an op to the innermost open region, and returns its results. */
  createOp(
    name: string,
    { operands = [], resultTypes = [], attributes, regions = [] }: OperationState = {},
  ): ValueId[] {
    const { module } = this;
    // Emitting a region changes the location, so the op's own is read first.
    const { line, column } = this.location;
    for (const region of regions) {
      region.emitBody(listValueIds(module.openRegion(region.argumentTypes), region.argumentTypes));
      module.closeRegion();
    }
    return listValueIds(
      module.create(name, operands, resultTypes, attributes, regions.length, line, column),
      resultTypes,
    );
  }

  createConstant(value: Scalar, type: string): ValueId {
    const attributes = { value: { type, value } };
    return this.createOp("arith.constant", { resultTypes: [type], attributes })[0];
  }

  createIndexConstant(value: number | bigint): ValueId {
    return this.createConstant(BigInt(value), "index");
  }

  /** Creates a binary op of the `arith` dialect on two indices. */
  createIndexOp(name: IndexOpName, lhs: ValueId, rhs: ValueId): ValueId {
    return this.createOp(`arith.${name}`, { operands: [lhs, rhs], resultTypes: ["index"] })[0];
  }

  /** Converts an index to the integer type `type`, or an integer to an index. */
  createIndexCast(value: ValueId, type: string): ValueId {
    return this.createOp("arith.index_cast", { operands: [value], resultTypes: [type] })[0];
  }
}
