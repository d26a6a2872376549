// Detects data races between the program instances of a grid as it runs. The race analysis should
// have rejected every such program, so this checks the analysis.

import { isDataDependentScatter } from "../../analysis/races.js";
import { type Access, isAtomic } from "../../ir/program.js";

/** The IDs of the instances that have accessed one element. */
interface AccessHistory {
  reader?: number;
  writer?: number;
}

/** The `reader` of an element that more than one instance has read. */
const MULTIPLE_READERS = -1;

export class RaceDetector {
  private instanceId = 0;
  /** The history of each element, by the name of its tensor and its offset. */
  private readonly histories = new Map<string, AccessHistory>();

  beginInstance(): void {
    this.instanceId++;
  }

  /** Records that the current instance accesses the element at `offset`. Returns true on a race. */
  recordAccess(access: Access, offset: number): boolean {
    const { source, kind } = access;
    if (source.kind !== "tensor" || source.mode === "in" || isAtomic(access)) return false;
    const history = this.histories.getOrInsert(`${source.name} ${offset}`, {});
    const [hasOtherReader, hasOtherWriter] = [history.reader, history.writer].map(
      (instanceId) => instanceId !== undefined && instanceId !== this.instanceId,
    );
    if (kind === "load") {
      history.reader = hasOtherReader ? MULTIPLE_READERS : this.instanceId;
      return hasOtherWriter;
    }
    // The language allows such a store to write an element that another store writes.
    if (isDataDependentScatter(access)) return hasOtherReader;
    history.writer = this.instanceId;
    return hasOtherReader || hasOtherWriter;
  }
}
