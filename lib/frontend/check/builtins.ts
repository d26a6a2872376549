// The table of built-in functions, and the checks of those that need no file of their own.

import { dtypes, isFloat, isInteger } from "../../ir/dtype.js";
import {
  elementwiseFunctionNames,
  elementwiseFunctions,
  type FunctionName,
} from "../../ir/elementwise-table.js";
import type { Expr } from "../syntax/ast.js";
import { type CallExpr, matchArguments } from "./arguments.js";
import { broadcastTo, computeCommonShape } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { checkAssert, checkPrint, checkRequire } from "./diagnostic-builtins.js";
import { checkElementwise, checkWhere } from "./elementwise.js";
import { createTypeMismatchError } from "./expect-kind.js";
import { checkBool, checkElementType, checkValue } from "./expressions.js";
import { checkArange, checkFill, checkFillLike } from "./fill-builtins.js";
import { checkDestination, checkLoad, checkMask, emitStore, type StoreKind } from "./load-store.js";
import { emitOperation } from "./operations.js";
import {
  checkReduction,
  checkScanOrSort,
  type ReductionBuiltin,
  type ScanOrSort,
} from "./reductions.js";
import { type CheckedValue, EMPTY_TUPLE, type ExprResult } from "./results.js";
import {
  checkBroadcastTo,
  checkConcatenate,
  checkReshape,
  checkStack,
  checkTranspose,
} from "./shape-builtins.js";
import { applyDefaultType, convertToType } from "./type-promotion.js";

type Builtin = (context: CheckerContext, call: CallExpr) => ExprResult;

const REDUCTION_NAMES = [
  "sum",
  "prod",
  "mean",
  "max",
  "min",
  "argmax",
  "argmin",
  "any",
  "all",
] as const;
const SCAN_AND_SORT_NAMES = ["cumsum", "cumprod", "sort", "argsort"] as const;

type RequiredName<P> = P extends `${string}${"?" | ":"}` ? never : P;
type OptionalName<P> = P extends `${infer Name}${"?" | ":"}` ? Name : never;
/** The argument expressions for the parameters `P`, which use the notation of ParameterList. */
type TypedArguments<P extends string> = Record<RequiredName<P>, Expr> &
  Partial<Record<OptionalName<P>, Expr>>;

/**
 * Returns a built-in that matches a call's arguments to `parameters` and passes them to `check`.
 */
function defineBuiltin<const P extends string>(
  parameters: readonly P[],
  check: (context: CheckerContext, args: TypedArguments<P>, call: CallExpr) => ExprResult,
): Builtin {
  return (context, call) =>
    check(context, matchArguments(context, call, parameters) as TypedArguments<P>, call);
}

function defineElementwiseBuiltin(name: FunctionName): Builtin {
  const { parameters } = elementwiseFunctions[name];
  return defineBuiltin(parameters, (context, args, call) => {
    const exprs = parameters.map((parameter) => args[parameter]);
    const operands = exprs.map((expr) => checkValue(context, expr));
    return checkElementwise(
      context,
      name,
      operands,
      call,
      exprs.map((expr) => context.quote(expr)),
    );
  });
}

const defineStoreBuiltin = (kind: StoreKind): Builtin =>
  defineBuiltin(["destination", "value", "mask:"], (context, args) => {
    const destination = checkDestination(context, args.destination, kind);
    const mask = args.mask && checkMask(context, args.mask, destination.shape);
    emitStore(context, destination, kind, checkValue(context, args.value), args.value, mask);
    return EMPTY_TUPLE;
  });

const whereBuiltin = defineBuiltin(
  ["condition", "a", "b"],
  (context, { condition, a, b }, call) => {
    const operands = [
      checkBool(context, condition, "a condition"),
      checkValue(context, a),
      checkValue(context, b),
    ];
    return checkWhere(
      context,
      operands,
      call,
      [condition, a, b].map((expr) => context.quote(expr)),
    );
  },
);

const clipBuiltin = defineBuiltin(["x", "low", "high"], (context, { x, low, high }, call) => {
  const clippedBelow = checkElementwise(
    context,
    "maximum",
    [checkValue(context, x), checkValue(context, low)],
    call,
  );
  return checkElementwise(context, "minimum", [clippedBelow, checkValue(context, high)], call);
});

function checkRandomOperand(context: CheckerContext, expr: Expr): CheckedValue {
  const value = checkValue(context, expr);
  if (!isInteger(value.dtype))
    throw createTypeMismatchError(context, value, expr, "an integer type", "convert with `as i64`");
  return convertToType(context, value, "u64", expr);
}

const randomBuiltin = defineBuiltin(["seed", "counters"], (context, args, call) => {
  const seed = checkRandomOperand(context, args.seed);
  const counters = checkRandomOperand(context, args.counters);
  const shape = computeCommonShape(context, [seed.shape, counters.shape], call);
  const key = seed.shape.length > 0 ? broadcastTo(context, seed, shape, call) : seed;
  const inputs = [key, broadcastTo(context, counters, shape, call)];
  return emitOperation(context, { kind: "random", inputs }, { dtype: "f32", shape }, call);
});

/** Gives `operand` a type for a bitcast to `bits` bits. A weakly typed integer is a bit pattern. */
function typeBitcastOperand(
  context: CheckerContext,
  operand: CheckedValue,
  bits: 8 | 16 | 32 | 64,
  call: CallExpr,
): CheckedValue {
  if (operand.isWeakType && !isFloat(operand.dtype))
    return convertToType(context, operand, `u${bits}`, call);
  if (operand.isWeakType && bits === 64) return convertToType(context, operand, "f64", call);
  return applyDefaultType(context, operand, call);
}

const bitcastBuiltin = defineBuiltin(["x", "type"], (context, args, call) => {
  const dtype = checkElementType(context, args.type);
  const { bits } = dtypes[dtype];
  const x = typeBitcastOperand(context, checkValue(context, args.x), bits, call);
  if (dtypes[x.dtype].bits !== bits || x.dtype === "bool" || dtype === "bool") {
    throw context.createElementTypeError(
      call,
      `cannot bitcast ${x.dtype} to ${dtype}: both must be numeric types of the same width`,
      "to convert the value, use `as`",
    );
  }
  return emitOperation(context, { kind: "bitcast", inputs: [x] }, { dtype, shape: x.shape }, call);
});

const defineReductionBuiltin = (name: ReductionBuiltin): Builtin =>
  defineBuiltin(["x", "axis:", "keepdims:"], (context, args, call) =>
    checkReduction(context, name, args, call),
  );

const defineScanOrSortBuiltin = (name: ScanOrSort): Builtin =>
  defineBuiltin(["x", "axis:"], (context, args, call) =>
    checkScanOrSort(context, name, args, call),
  );

/** Returns the built-in `zeros` or `ones`. */
const defineFillBuiltin = (value: bigint): Builtin =>
  defineBuiltin(["shape?", "dtype?"], (context, args, call) =>
    checkFill(context, { ...args, value }, call),
  );

/** Returns the built-in `zeros_like` or `ones_like`. */
const defineFillLikeBuiltin = (value: bigint): Builtin =>
  defineBuiltin(["x", "dtype?"], (context, args, call) =>
    checkFillLike(context, { ...args, value }, call),
  );

/** With one positional argument, `full(x)` takes a value and infers its shape. */
const fullBuiltin = defineBuiltin(
  ["shape", "value?", "dtype?"],
  (context, { shape, value, dtype }, call) =>
    checkFill(context, value ? { shape, value, dtype } : { value: shape, dtype }, call),
);

export const builtins: ReadonlyMap<string, Builtin> = new Map([
  ...elementwiseFunctionNames
    .filter((name) => !elementwiseFunctions[name].operator)
    .map((name) => [name, defineElementwiseBuiltin(name)] as const),
  ...REDUCTION_NAMES.map((name) => [name, defineReductionBuiltin(name)] as const),
  ...SCAN_AND_SORT_NAMES.map((name) => [name, defineScanOrSortBuiltin(name)] as const),
  ...Object.entries({
    zeros: defineFillBuiltin(0n),
    ones: defineFillBuiltin(1n),
    full: fullBuiltin,
    zeros_like: defineFillLikeBuiltin(0n),
    ones_like: defineFillLikeBuiltin(1n),
    full_like: defineBuiltin(["x", "value", "dtype?"], checkFillLike),
    arange: defineBuiltin(["start", "stop?", "step?"], checkArange),

    where: whereBuiltin,
    clip: clipBuiltin,
    bitcast: bitcastBuiltin,
    random: randomBuiltin,

    transpose: defineBuiltin(["x", "axes?"], checkTranspose),
    reshape: defineBuiltin(["x", "shape"], checkReshape),
    broadcast_to: defineBuiltin(["x", "shape"], checkBroadcastTo),
    concatenate: defineBuiltin(["tiles", "axis:"], checkConcatenate),
    stack: defineBuiltin(["tiles", "axis:"], checkStack),

    load: defineBuiltin(["source", "pad:", "mask:"], (context, { source, ...options }) =>
      checkLoad(context, source, options),
    ),
    store: defineStoreBuiltin("store"),
    atomic_add: defineStoreBuiltin("add"),
    atomic_max: defineStoreBuiltin("maximum"),
    atomic_min: defineStoreBuiltin("minimum"),

    print: checkPrint,
    assert: defineBuiltin(["condition", "message?"], checkAssert),
    require: defineBuiltin(["value", "type?", "min:", "max:"], checkRequire),
  }),
]);
