// The types of the addon's exports, which native/Bindings implements.

// The declarations use Node's types, which TypeScript does not load for a user's project by itself.
/// <reference types="node" preserve="true" />

import type { TypedArray } from "../ir/dtype.js";

// Errors and tasks.

/** Corresponds to `ErrorCode` in native/Support/Error.h. */
export type NativeErrorCode =
  "ERR_TILEJIT_STACK_LIMIT" | "ERR_TILEJIT_OUT_OF_MEMORY" | "ERR_TILEJIT_DRIVER";

/** An error that the addon throws. One that has no code is an internal error. */
export interface NativeError extends Error {
  code?: NativeErrorCode;
  /** True if memory ran out before the operation had any effect. */
  canRetry?: boolean;
}

/** Work that is running on another thread. */
export interface NativeTask<T> {
  /** Blocks until the work is done, and returns its result or throws its error. Call it once. */
  wait(): T;
  /** Asks the work to return early. */
  stop(): void;
}

// Compilation.

/**
 * An MLIR attribute: `null` is a unit attribute, a number an i64, an array a dense i64 array, an
 * object a constant of `type`, and a string any attribute in MLIR's syntax.
 */
export type Attribute =
  null | string | number | readonly number[] | { type: string; value: number | bigint };

export interface Attributes {
  [name: string]: Attribute | undefined;
}

/** A parameter of an exported C function, and the argument slot to which it is copied. */
export interface CParameter {
  kind: "pointer" | "integer" | "float";
  bitWidth: number;
  slot: number;
}

/** A C function that launches a kernel and returns its status code. */
export interface CEntryPoint {
  functionName: string;
  /** The name of the kernel's `func.func`. */
  kernelName: string;
  slotCount: number;
  /** The function's parameters, except for the thread count, which is the last. */
  parameters: CParameter[];
  /** The i64 values of the remaining slots. */
  constants: { value: number; slot: number }[];
}

export interface LowerOptions {
  verifyEachPass?: boolean;
  /** Annotates each op or instruction with its source location. */
  printLocations?: boolean;
  /** Makes the object file self-contained, with this function as its only exported symbol. */
  cEntryPoint?: CEntryPoint;
}

/** A decision that a pass reports; see native/Dialect/Tile/Utils/Remarks.h. */
export interface Remark {
  kind: "passed" | "missed" | "analysis";
  pass: string;
  name: string;
  /** The source line, which is absent for a remark about the whole kernel. */
  line?: number;
  message: string;
  /** The values that the message contains, by key. */
  arguments: Record<string, string>;
}

export interface RegisterUsage {
  vectorRegisterCount: number;
  /** The number of instructions that spill a vector register to the stack. */
  vectorSpillCount: number;
}

export interface CompileReport {
  remarks: Remark[];
  /** Present for a CPU. */
  registerUsage?: RegisterUsage;
  /** Present for a GPU: the number of device kernels, excluding the launch-parameter kernel. */
  launchCount?: number;
}

/**
 * An MLIR module under construction. A value's ID is its index in order of creation. `lower`,
 * `lowerInBackground` and `analyze` consume the module, so call only one of them, once.
 */
export interface NativeModule {
  /**
   * Appends an op, and returns the ID of its first result. A nested list in `operands` is one
   * variadic operand. The op takes the last `regionCount` regions that were closed.
   */
  create(
    name: string,
    operands: readonly (number | readonly number[])[],
    resultTypes: readonly string[],
    attributes: Attributes | undefined,
    regionCount: number,
    line: number,
    column: number,
  ): number;
  /** Starts a region that receives the ops until `closeRegion`. Returns its first argument's ID. */
  openRegion(argumentTypes: readonly string[]): number;
  closeRegion(): void;
  /** Returns the text of one of the target's stages, or for "object" the object file or the PTX. */
  lower(stage: string, options: LowerOptions): Buffer;
  lowerInBackground(stage: string, options: LowerOptions, onDone: () => void): NativeTask<Buffer>;
  /** Compiles with remarks enabled. `indexValues` has the values of the `index` arguments. */
  analyze(indexValues: readonly number[], options: LowerOptions): CompileReport;
}

// Calls.

/** The location of a tensor argument in its typed array. */
export interface BufferBinding {
  /** The slot that receives the address of the element whose indices are all zero. */
  addressSlot: number;
  /** The offset of that element in the array. */
  byteOffset: number;
  /** All elements are within [beginByte, endByte), relative to that element. */
  beginByte: number;
  endByte: number;
  /** The minimum length of the array, in elements. */
  minLength: number;
  isWritten: boolean;
}

/** The result of a call. A call that succeeds and prints nothing may return undefined instead. */
export type LaunchStatus =
  /** The call did not start: an output overlaps, an array is too short, or the code is disposed. */
  | { outcome: "overlap" | "resized" | "disposed" }
  | {
      outcome: "success" | "checkFailed" | "outOfMemory" | "cancelled";
      checkId: number;
      /** The value that failed the check, or the bytes that could not be allocated. */
      value: bigint;
      /** The values that each thread or thread block printed. */
      printBuffers: BigInt64Array[];
    };

/** Both functions take one array for each of the call's bindings. */
export interface NativeCall {
  run: (...arrays: TypedArray[]) => LaunchStatus | undefined;
  /** Runs the call on another thread. If it cannot start, returns the status immediately. */
  start(
    arrays: TypedArray[],
    onDone: () => void,
  ): NativeTask<LaunchStatus | undefined> | LaunchStatus;
}

export interface NativeCode {
  /** The call reads `slots` each time it runs; lib/codegen/abi.ts defines their layout. */
  prepareCall(
    slots: BigInt64Array,
    bindings: readonly BufferBinding[],
    threadCount: number,
    shouldCheckOverlap: boolean,
  ): NativeCall;
  dispose(): void;
}

// Targets.

/** See `Target` in native/Target/Target.h. */
export interface TargetDescription {
  arch: string;
  os: string;
  cpu: string;
  features: string[];
  /** The stages that `NativeModule.lower` can print, in pipeline order. */
  stages: string[];
}

export interface CpuDescription extends TargetDescription {
  /** What this machine lacks to run the target. */
  missingFeatures: string[];
  /** The number of f32 elements in a vector. */
  vectorLanes: number;
  /** The accumulators of the matmul micro-kernel form this many rows of this many vectors. */
  registerTileRows: number;
  registerTileVectors: number;
  /** The extents at which the generated code changes; see native/Support/SizeThresholds.h. */
  maxUnvectorizedExtent: number;
  maxShortRowLength: number;
  maxSkinnyM: number;
  maxMemoryBoundM: number;
  /** The size of one core's L2 cache on this machine. */
  l2CacheBytes: number;
}

export interface GpuDescription extends TargetDescription {
  /** The number of parameters that every device kernel has in addition to the argument slots. */
  implicitParameterCount: number;
}

// GPUs.

export interface DeviceDescription {
  name: string;
  /** The compute capability times 10, such as 80 for 8.0. */
  capability: number;
  multiprocessorCount: number;
  /** The maximum shared memory of one thread block. */
  maxSharedBytes: number;
}

/** An allocation on a GPU. A call on that GPU accepts it in place of a typed array. */
export interface NativeDeviceMemory {
  /** Returns 0 after `dispose`. */
  getAddress(): number;
  copyTo(destination: Uint8Array): void;
  dispose(): void;
}

/** Adds what is needed to copy a strided host tensor back from the GPU. */
export interface DeviceBufferBinding extends BufferBinding {
  rank: number;
  shapeSlot: number;
  stridesSlot: number;
  elementBytes: number;
}

/** A kernel on a GPU. `run` and `start` are as in `NativeCall`. */
export interface NativeDeviceCode {
  /** Has the driver compile `ptx`. One of these two must complete before any call. */
  load(deviceIndex: number, ptx: Buffer): void;
  loadInBackground(deviceIndex: number, ptx: Buffer, onDone: () => void): NativeTask<void>;
  /** Returns an opaque `call`. The sizes in `slots` must be the same each time that it runs. */
  prepareCall(bindings: readonly DeviceBufferBinding[], shouldCheckOverlap: boolean): ArrayBuffer;
  run(call: ArrayBuffer, slots: BigInt64Array, ...arrays: TypedArray[]): LaunchStatus | undefined;
  start(
    call: ArrayBuffer,
    slots: BigInt64Array,
    arrays: TypedArray[],
    onDone: () => void,
  ): ReturnType<NativeCall["start"]>;
  dispose(): void;
}

export interface Addon {
  /** `targetName` must be a name that `describeTarget` accepts. */
  Module: new (targetName: string, filename: string) => NativeModule;
  /** Accepts the name of a CPU target, or of a GPU architecture. */
  describeTarget(name: string): CpuDescription | GpuDescription;

  CpuCode: new (objectFile: Buffer, kernelName: string) => NativeCode;
  maxThreads: number;
  /** Compiling a function with a larger stack frame fails with "ERR_TILEJIT_STACK_LIMIT". */
  maxFrameBytes: number;
  /** While enabled, SIGINT cancels a synchronous call on a CPU, and then reaches its usual handler. */
  setCancelOnInterrupt(isEnabled: boolean): void;

  DeviceCode: new () => NativeDeviceCode;
  /** Without `contents`, the memory is filled with zeros. */
  DeviceMemory: new (
    deviceIndex: number,
    byteCount: number,
    contents?: Uint8Array | NativeDeviceMemory,
  ) => NativeDeviceMemory;
  /** Returns a description of the GPU, or a noun phrase for what this machine lacks to use it. */
  describeDevice(deviceIndex: number): DeviceDescription | string;
  /** Waits for all the work that is enqueued on the GPU. */
  synchronize(deviceIndex: number): void;
  /** Runs a full garbage collection, and frees the device memory that is unreachable. */
  collectDeviceMemory(): void;

  getDataAddress(array: TypedArray): number;
  isLibcSymbol(name: string): boolean;
  /** See native/Bindings/NodeInternals.h. Returns true if memory can be pinned. */
  enableNodeInternals(isWorker: boolean): boolean;
}
