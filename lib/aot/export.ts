// A kernel as an object file and a C header that need neither Node nor LLVM.

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { type Parameter, getTensorParameters } from "../ir/program.js";
import { type DType, dtypes, isFloat, isSigned } from "../ir/dtype.js";
import { getKernelSymbol } from "../codegen/kernel.js";
import {
  computeStaticStrides,
  computeAbiSignature,
  type Specialization,
} from "../schedule/specialization.js";
import { lowerToStage } from "../runtime/code-cache.js";
import type { LaunchPlan } from "../runtime/plan.js";
import { formatShape } from "../ir/polynomial.js";
import { findNameConflict } from "./c-names.js";

/** Text from the user that cannot end the comment, or join the next line to it. */
const asComment = (text: string): string =>
  text
    .replace(/[^ -~]|\\|\?(?=\?)/g, "_")
    .replaceAll("*/", "* /")
    .replaceAll("/*", "/ *");

function cType(dtype: DType): string {
  if (dtype === "f32" || dtype === "f64") return dtype === "f32" ? "float" : "double";
  return `${isSigned(dtype) ? "" : "u"}int${dtypes[dtype].bits}_t`;
}

/** The same code for any sizes that are not pinned, and for tensors that are dense. */
function variantFor(plan: LaunchPlan): Specialization {
  const { program, definition, decision: choice } = plan;
  const usual = plan.specialize();
  const isFixed = (name: string): boolean =>
    !program.sizes.includes(name) || Object.hasOwn(definition.options.sizes ?? {}, name);
  const constants = Object.fromEntries(
    Object.entries(usual.constants).filter(([name]) => isFixed(name)),
  );
  const strides = getTensorParameters(program).map(
    ({ name, shape }) =>
      [
        name,
        computeStaticStrides(
          shape.map((dimension) =>
            dimension.freeVariables.every(({ key }) => Object.hasOwn(constants, key))
              ? dimension.evaluate(plan.getAtomValue)
              : undefined,
          ),
        ),
      ] as const,
  );
  return {
    ...usual,
    constants,
    strides: Object.fromEntries(strides),
    maxSliceExtents: {},
    maxTileSizes: choice.schedule.tile,
    isStandalone: true,
    shouldCheckIndices: true,
    checkedLoops: [...program.loops.keys()],
  };
}

interface CParameter {
  /** Its type in C. */
  declaration: string;
  /** Its type in LLVM IR. */
  type: string;
  note: string;
}

function cParameter(parameter: Parameter): CParameter {
  const { dtype } = parameter;
  const holds =
    dtype === "bool"
      ? ", each 0 or 1"
      : isFloat(dtype) && dtypes[dtype].bits === 16
        ? `, as the bits of ${dtype}`
        : "";
  if (parameter.kind === "scalar") {
    const type = dtype === "f32" ? "float" : dtype === "f64" ? "double" : `i${dtypes[dtype].bits}`;
    return { declaration: cType(dtype), type, note: `a scalar${holds}` };
  }
  const use = { in: "read", out: "written", inout: "updated", temp: "" }[parameter.mode];
  return {
    declaration: `${parameter.mode === "in" ? "const " : ""}${cType(dtype)} *`,
    type: "ptr",
    note: `${use}, ${formatShape(parameter.shape)}${holds}`,
  };
}

/** `symbol` is the C function's name. */
export function exportKernel(plan: LaunchPlan, symbol: string): { object: Buffer; header: string } {
  const { program, definition } = plan;
  if (definition.backend.device !== undefined || !definition.backend.emit)
    throw new TypeError(`only code for a CPU can be exported, not for ${definition.backend.name}`);
  const conflict = findNameConflict(symbol);
  if (conflict)
    throw new TypeError(
      `${JSON.stringify(symbol)} cannot name a C function, since ${conflict}; choose another with --name`,
    );
  const variant = variantFor(plan);
  const { scalars, tensors, sizes, tileSizes: blocks } = computeAbiSignature(program, variant);
  const passed = program.parameters.filter(
    (parameter) => parameter.kind === "tensor" || !parameter.isConst,
  );
  const names = [...passed.map(({ name }) => name), ...sizes];
  const parameters = [
    ...passed.map(cParameter),
    ...sizes.map(() => ({
      declaration: "int64_t",
      type: "i64",
      note: "a size",
    })),
  ];

  const slots = [
    ...[...scalars.map(({ name }) => name), ...tensors.map(({ name }) => name), ...sizes].map(
      (name) => `${parameters[names.indexOf(name)].type} %p${names.indexOf(name)}`,
    ),
    ...blocks.map(({ name }) => `i64 ${variant.maxTileSizes[name]}`),
  ];
  const entry = [
    readFileSync(new URL("../../lib/aot/standalone.ll", import.meta.url), "utf8"),
    `declare i32 @tile_${getKernelSymbol(program)}(ptr, ptr)`,
    `define i32 @${symbol}(${[...parameters.map(({ type }, at) => `${type} %p${at}`), "i32 %threads"].join(", ")}) nounwind {`,
    `  %slots = alloca i64, i32 ${slots.length}`,
    ...slots.flatMap((value, slot) => [
      `  %s${slot} = getelementptr i64, ptr %slots, i32 ${slot}`,
      `  store ${value}, ptr %s${slot}`,
    ]),
    `  %status = call i32 @tilejit_launch(ptr @tile_${getKernelSymbol(program)}, ptr %slots, i32 %threads)`,
    "  ret i32 %status\n}",
  ].join("\n");

  const fixed = Object.entries(variant.constants).map(([name, value]) => `${name} = ${value}`);
  const notes = [
    `Made by tilejit from ${basename(program.source.filename)}, for ${definition.backend.name}${fixed.length ? `, with ${fixed.join(", ")}` : ""}.`,
    "Link with -lm -pthread.",
    "",
    ...parameters.map(({ note }, at) => `  ${names[at]}: ${note}`),
    "  threads: how many to run on, at most",
    "",
    "Tensors are dense and row-major, and one that is written must not overlap another.",
    "Returns 0; 1 if a size, an index or an assertion is wrong; or 2 if memory runs out.",
    "After an error, the outputs' contents are unspecified.",
  ];
  // The parameters are named in comments, since any name could be a keyword or another header's macro.
  const declarations = parameters.map(
    ({ declaration }, index) => `${declaration} /* ${asComment(names[index])} */`,
  );
  const header = `/*
${notes.map((note) => ` * ${asComment(note)}`.trimEnd()).join("\n")}
 */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C"
#endif
int ${symbol}(${[...declarations, "int /* threads */"].join(", ")});
`;
  return { object: lowerToStage(plan, variant, "object", { entry }), header };
}
