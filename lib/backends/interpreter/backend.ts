// Wraps the interpreter in the interface of compiled code, so that the runtime calls both alike.

import { collectCheckSites, getCheckSiteOwner } from "../../analysis/check-sites.js";
import { computeArgumentLayout, SLOT_BYTES } from "../../codegen/abi.js";
import {
  createTypedArray,
  getElementSize,
  readElement,
  type Scalar,
  type TypedArray,
} from "../../ir/dtype.js";
import { createTileSizeAtom, type Program } from "../../ir/program.js";
import { native } from "../../native/addon.js";
import type { BufferBinding, LaunchStatus, NativeCode } from "../../native/types.js";
import type { Specialization } from "../../schedule/specialization.js";
import { CheckFailure, Interpreter, type Memory } from "./interpreter.js";

/** The arguments of one call. `bindings` and `arrays` have one entry per tensor argument. */
interface CallArguments {
  slots: BigInt64Array;
  bindings: readonly BufferBinding[];
  arrays: readonly TypedArray[];
}

/** Returns the status of a call that cannot start, because an array has shrunk or two overlap. */
function checkLaunchPreconditions(
  { bindings, arrays }: CallArguments,
  shouldCheckOverlap: boolean,
): LaunchStatus | undefined {
  if (bindings.some(({ minLength }, index) => arrays[index].length < minLength))
    return { outcome: "resized" };
  if (!shouldCheckOverlap) return undefined;
  const ranges = bindings.map(({ byteOffset, beginByte, endByte, isWritten }, index) => {
    const address = native.getDataAddress(arrays[index]) + byteOffset;
    return { begin: address + beginByte, end: address + endByte, isWritten };
  });
  const hasOverlap = ranges.some(
    (a) => a.isWritten && ranges.some((b) => a !== b && a.begin < b.end && b.begin < a.end),
  );
  return hasOverlap ? { outcome: "overlap" } : undefined;
}

/** Reads the arguments from their slots, and adds those that `specialization` makes constant. */
function decodeArguments(
  program: Program,
  specialization: Specialization,
  { slots, bindings, arrays }: CallArguments,
): {
  atomValues: Map<string, bigint>;
  memories: Map<string, Memory>;
  scalars: Map<string, Scalar>;
} {
  const { constants, aliases } = specialization;
  const layout = computeArgumentLayout(program, specialization);

  const scalars = new Map(Object.entries(constants));
  for (const { parameter, slot } of layout.scalars) {
    const { name, dtype } = parameter;
    scalars.set(
      name,
      readElement(createTypedArray(dtype, slots.buffer, slot * SLOT_BYTES, 1), 0, dtype),
    );
  }

  const memories = new Map<string, Memory>();
  for (const [index, { parameter, rank, shapeSlot, stridesSlot }] of layout.tensors.entries()) {
    const { name, dtype } = parameter;
    const { buffer, byteOffset, length } = arrays[index];
    memories.set(name, {
      data: createTypedArray(dtype, buffer, byteOffset, length),
      shape: Array.from(slots.subarray(shapeSlot, shapeSlot + rank), Number),
      strides: Array.from(slots.subarray(stridesSlot, stridesSlot + rank), Number),
      offset: bindings[index].byteOffset / getElementSize(dtype),
    });
  }
  for (const [input, output] of Object.entries(aliases))
    memories.set(input, memories.get(output) as Memory);

  const atomValues = new Map(layout.sizes.map(({ name, slot }) => [name, slots[slot]]));
  for (const name of program.sizes)
    atomValues.getOrInsertComputed(name, () => BigInt(constants[name]));
  for (const tileSize of layout.tileSizes)
    atomValues.set(createTileSizeAtom(tileSize).key, slots[tileSize.slot]);
  return { atomValues, memories, scalars };
}

function interpretCall(
  program: Program,
  specialization: Specialization,
  args: CallArguments,
): LaunchStatus {
  const { atomValues, memories, scalars } = decodeArguments(program, specialization, args);
  const sites = collectCheckSites(program);
  const interpreter = new Interpreter(program, atomValues, memories, scalars, (print) =>
    sites.indexOf(print),
  );
  const createStatus = (
    outcome: "success" | "checkFailed",
    checkId = 0,
    value = 0n,
  ): LaunchStatus => ({
    outcome,
    checkId,
    value,
    printBuffers: [BigInt64Array.from(interpreter.printBuffer)],
  });
  try {
    interpreter.run();
    return createStatus("success");
  } catch (error) {
    if (!(error instanceof CheckFailure)) throw error;
    const firstCheckId = sites.findIndex((site) => getCheckSiteOwner(site) === error.owner);
    return createStatus("checkFailed", firstCheckId + error.dim, error.index);
  }
}

export function createInterpreterCode(
  program: Program,
  specialization: Specialization,
): NativeCode {
  return {
    prepareCall: (slots, bindings, _, shouldCheckOverlap) => ({
      run(...arrays) {
        const args = { slots, bindings, arrays };
        return (
          checkLaunchPreconditions(args, shouldCheckOverlap) ??
          interpretCall(program, specialization, args)
        );
      },
      // The interpreter has no worker thread, so an asynchronous call finishes before it returns.
      start(arrays, onDone) {
        const args = { slots, bindings, arrays };
        const rejection = checkLaunchPreconditions(args, shouldCheckOverlap);
        if (rejection) return rejection;
        const status = interpretCall(program, specialization, args);
        setImmediate(onDone);
        return { wait: () => status, stop: () => undefined };
      },
    }),
    dispose: () => undefined,
  };
}
