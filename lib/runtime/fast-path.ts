// Generates the fast path: a JavaScript stub that is specialized for one dispatch cache entry.
//
// The generic dispatcher sees every kind of argument, so its property reads are megamorphic. In a
// generated function each read has its own inline cache. For `scale(x, y, factor)` the stub is roughly:
//
//   function (arg0, arg1, arg2) {
//     const data0 = arg0, data1 = arg1.data;
//     if (getArrayClassName.call(data0) !== "Float32Array" || data0.length !== 6 || ...)
//       return GUARD_FAILED;
//     writeFactor(arg2);
//     const status = call.link().run(data0, data1);
//     return status === undefined || handleStatus(status) ? arg1 : GUARD_FAILED;
//   }

import { computeRowMajorStrides } from "../memory/layout.js";
import {
  getArrayClassName,
  getDeclaredDType,
  isAmbiguousArrayClass,
  type Operand,
} from "../memory/operands.js";
import type { LaunchStatus } from "../native/types.js";
import type { PreparedCall } from "./call.js";
import { handleLaunchStatus } from "./launch-status.js";

/** With more parameters, the stub exceeds the size of function that V8 optimizes. */
const MAX_PARAMETER_COUNT = 64;

/** The result of a fast path that did not launch the kernel. The call must then be dispatched. */
export const GUARD_FAILED = Symbol("guard failed");

export type FastPath = (...args: unknown[]) => unknown;

/** The condition on one argument under which a dispatch cache entry applies. */
export type Guard =
  /** `aliasedTensorIndex` is the first tensor with the same typed array, which may be this one. */
  | { kind: "tensor"; operand: Operand; aliasedTensorIndex: number }
  | { kind: "scalar"; value: unknown }
  | { kind: "none" };

export interface BoundParameter {
  parameterIndex: number;
  argument: unknown;
}

/** Builds a function from source text. Only validated numbers may be interpolated; capture the rest. */
class StubBuilder {
  private readonly lines: string[] = [];
  private readonly captures: unknown[] = [];

  /** Returns an identifier by which the stub can refer to `value`. */
  capture(value: unknown): string {
    return `capture${this.captures.push(value) - 1}`;
  }

  emit(line: string): void {
    this.lines.push(line);
  }

  emitGuard(condition: string): void {
    this.emit(`if (!(${condition})) return ${this.capture(GUARD_FAILED)};`);
  }

  /** Returns undefined if Node runs with --disallow-code-generation-from-strings. */
  build(parameterNames: readonly string[]): FastPath | undefined {
    const captureNames = this.captures.map((_, index) => `capture${index}`);
    const body = `"use strict"; return function (${parameterNames.join()}) {\n${this.lines.join("\n")}\n};`;
    try {
      // eslint-disable-next-line @typescript-eslint/no-implied-eval, @typescript-eslint/no-unsafe-call -- see the top of this file
      return new Function(...captureNames, body)(...this.captures) as FastPath;
    } catch (error) {
      if (error instanceof EvalError) return undefined;
      throw error;
    }
  }
}

/** Returns a condition that the variable `list` is an array-like object equal to `expected`. */
const formatListEquality = (list: string, expected: readonly number[]): string =>
  [
    `typeof ${list} === "object" && ${list}?.length === ${expected.length}`,
    ...expected.map((item, index) => `${list}[${index}] === ${item}`),
  ].join(" && ");

/** Emits the guards that `argument` matches `operand`, and declares its typed array as `data`. */
function emitTensorGuards(
  stub: StubBuilder,
  argument: string,
  data: string,
  operand: Operand,
): void {
  const { arrayClassName, declaredDType, length, layout } = operand;
  const getClassName = `${stub.capture(getArrayClassName)}.call`;
  if (layout) stub.emitGuard(`${getClassName}(${argument}) === undefined`);
  stub.emit(`const ${data} = ${layout ? `${argument}?.data` : argument};`);
  stub.emitGuard(
    `${getClassName}(${data}) === ${stub.capture(arrayClassName)} && ${data}.length === ${length}`,
  );
  if (isAmbiguousArrayClass(arrayClassName)) {
    const actual = `${stub.capture(getDeclaredDType)}(${layout ? `${data}, ${argument}` : data})`;
    stub.emitGuard(`${actual} === ${stub.capture(declaredDType)}`);
  }
  if (!layout) return;

  const { shape, strides, offset } = layout;
  const isRowMajor = computeRowMajorStrides(shape).every((stride, dim) => stride === strides[dim]);
  stub.emit(`{ const shape = ${argument}.shape ?? ${argument}.dims;`);
  stub.emit(`const strides = ${argument}.stride ?? ${argument}.strides;`);
  stub.emitGuard(
    `${formatListEquality("shape", shape)} && (${argument}.offset ?? 0) === ${offset}`,
  );
  stub.emitGuard(
    `strides === undefined ? ${isRowMajor} : ${formatListEquality("strides", strides)}`,
  );
  stub.emit("}");
}

/** The stub cannot tell an empty array from a detached one, and does not handle device memory. */
function isSupportedGuard(guard: Guard): boolean {
  if (guard.kind !== "tensor") return true;
  const { device, length, layout } = guard.operand;
  return device === undefined && length > 0 && !layout?.shape.includes(0);
}

/**
 * Returns a stub that launches `call` if its arguments satisfy `guards`, which has one element per
 * parameter, and returns the arguments at `resultIndices`. No output may be omitted. Returns undefined
 * if the call copies a tensor, or has one that is empty or on a GPU.
 */
export function generateFastPath(
  call: PreparedCall,
  guards: readonly Guard[],
  boundParameters: readonly BoundParameter[],
  resultIndices: readonly number[],
): FastPath | undefined {
  if (guards.length > MAX_PARAMETER_COUNT || !guards.every(isSupportedGuard)) return undefined;
  if (call.arraySources.some(({ copy }) => copy)) return undefined;

  const stub = new StubBuilder();
  const args = guards.map((_, index) => `arg${index}`);
  const parameterNames = args.filter(
    (_, index) => !boundParameters.some(({ parameterIndex }) => parameterIndex === index),
  );
  for (const { parameterIndex, argument } of boundParameters)
    args[parameterIndex] = stub.capture(argument);
  stub.emitGuard(`arguments.length <= ${parameterNames.length}`);

  let tensorIndex = 0;
  for (const [index, guard] of guards.entries()) {
    if (guard.kind === "scalar")
      stub.emitGuard(`Object.is(${args[index]}, ${stub.capture(guard.value)})`);
    if (guard.kind !== "tensor") continue;
    emitTensorGuards(stub, args[index], `data${tensorIndex}`, guard.operand);
    // Arrays that were distinct need no guard, because the addon detects any new overlap.
    if (guard.aliasedTensorIndex < tensorIndex)
      stub.emitGuard(`data${tensorIndex} === data${guard.aliasedTensorIndex}`);
    tensorIndex++;
  }
  for (const { parameterIndex, isRequired, write } of call.scalarWriters) {
    if (isRequired) stub.emitGuard(`${args[parameterIndex]} !== undefined`);
    stub.emit(`${stub.capture(write)}(${args[parameterIndex]});`);
  }

  /** Returns false if the kernel did not start, and the dispatcher must retry the call. */
  const handleStatus = (status: LaunchStatus): boolean => {
    if (status.outcome === "overlap" || status.outcome === "disposed") return false;
    handleLaunchStatus(call.plan, status);
    return true;
  };
  const arrays = call.arraySources.map((source) => `data${source.tensorIndex}`);
  stub.emit(`const status = ${stub.capture(call)}.link().run(${arrays.join()});`);
  stub.emitGuard(`status === undefined || ${stub.capture(handleStatus)}(status)`);
  const results = resultIndices.map((index) => args[index]).join();
  stub.emit(`return ${resultIndices.length > 1 ? `[${results}]` : results};`);
  return stub.build(parameterNames);
}
