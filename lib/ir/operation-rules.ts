// The typing rule of each operation, which the verifier checks.

import { dtypes, getComputeType, isFloat, isNarrow } from "./dtype.js";
import { elementwiseFunctions } from "./elementwise-table.js";
import { areShapesEqual, getOwningLoop, Polynomial } from "./polynomial.js";
import type { Access, Operation, TileType, Value } from "./program.js";

/** Reports a violation unless `condition` is true. `rule` states the invariant. */
export type Expect = (condition: boolean, rule: string) => void;

type OperationOfKind<Kind extends Operation["kind"]> = Operation & { kind: Kind };

export const areTypesEqual = (a: TileType, b: TileType): boolean =>
  a.dtype === b.dtype && areShapesEqual(a.shape, b.shape);

const isScalarOrSameShape = (input: TileType, result: TileType): boolean =>
  input.shape.length === 0 || areShapesEqual(input.shape, result.shape);

const isAxis = (axis: number, { shape }: TileType): boolean => axis >= 0 && axis < shape.length;

function checkElementwise(
  { name, inputs }: OperationOfKind<"elementwise">,
  result: Value,
  expect: Expect,
): void {
  expect(
    inputs.every((input) => isScalarOrSameShape(input, result)),
    "each input is a scalar or has the result's shape",
  );
  expect(
    inputs.some(({ shape }) => shape.length === result.shape.length),
    "an input has the result's shape",
  );
  if (name === "where") {
    const inputTypes = inputs.map(({ dtype }) => dtype).join();
    return expect(
      inputTypes === ["bool", result.dtype, result.dtype].join(),
      "where selects between two values of the result's type",
    );
  }
  const { parameters, typingRule, returnsBool, float, integer } = elementwiseFunctions[name];
  const [{ dtype }] = inputs;
  expect(inputs.length === parameters.length, `${name} has one input per parameter`);
  expect(
    inputs.every((input) => input.dtype === dtype),
    "the inputs have one element type",
  );
  expect((isFloat(dtype) ? float : integer) !== undefined, `${name} is defined for ${dtype}`);
  const canBeNarrow = typingRule === "select" || (typingRule === "bits" && dtype === "bool");
  expect(canBeNarrow || !isNarrow(dtype), "arithmetic is evaluated in a wide type");
  expect(
    result.dtype === (returnsBool ? "bool" : dtype),
    `the result has the element type that ${name} returns`,
  );
}

function checkBroadcast(
  { inputs: [input], axes }: OperationOfKind<"broadcast">,
  result: Value,
  expect: Expect,
): void {
  expect(
    input.dtype === result.dtype && axes.length === result.shape.length,
    "a broadcast maps each result axis, and keeps the element type",
  );
  expect(
    axes.every(
      (axis, index) =>
        axis < 0 ||
        (axes.indexOf(axis) === index && input.shape.at(axis)?.equals(result.shape[index])),
    ),
    "each mapped axis is a distinct input axis of the same length",
  );
  expect(
    input.shape.every((dimension, axis) => axes.includes(axis) || dimension.isConstant(1)),
    "a broadcast drops only axes of length 1",
  );
}

function checkConcatenation(
  { inputs, axis }: OperationOfKind<"concatenate">,
  result: Value,
  expect: Expect,
): void {
  expect(
    [result, ...inputs].every((value) => isAxis(axis, value)),
    "the concatenated axis exists",
  );
  const length = inputs.reduce((sum, { shape }) => sum.plus(shape[axis]), Polynomial.zero);
  expect(
    inputs.every(({ dtype, shape }) =>
      areTypesEqual({ dtype, shape: shape.with(axis, length) }, result),
    ),
    "the result is the inputs' type, with the sum of their lengths along the axis",
  );
}

function checkMatmul([lhs, rhs]: Value[], result: Value, expect: Expect): void {
  expect(result.shape.length >= 2, "the result of a matmul has rank 2 or more");
  const k = lhs.shape.at(-1) ?? Polynomial.zero;
  expect(
    areShapesEqual(lhs.shape, result.shape.with(-1, k)) &&
      areShapesEqual(rhs.shape, result.shape.with(-2, k)),
    "a matmul multiplies [..., M, K] by [..., K, N] into [..., M, N]",
  );
  expect(result.dtype === getComputeType(result.dtype), "a matmul accumulates in a wide type");
}

function checkReduction(
  { name, inputs: [input], axes }: OperationOfKind<"reduce">,
  result: Value,
  expect: Expect,
): void {
  expect(
    axes.length > 0 &&
      axes.every((axis, index) => isAxis(axis, input) && axis > (axes[index - 1] ?? -1)),
    "the reduced axes exist and are in ascending order",
  );
  let { dtype } = input;
  if (name === "argmax" || name === "argmin") dtype = "i64";
  else if (name === "mean" && !isFloat(dtype)) dtype = "f64";
  const shape = input.shape.filter((_, axis) => !axes.includes(axis));
  expect(areTypesEqual(result, { dtype, shape }), `the result has the type that ${name} returns`);
}

export function checkAccess(access: Access, expect: Expect): void {
  const { kind, source, shape, indices, mask, paddingMode } = access;
  expect(indices.length === source.shape.length, "an access has one index per dimension");
  expect(
    indices.every(({ value }) => areTypesEqual(value, { dtype: "i64", shape })),
    "each index is an i64 value of the access's shape",
  );
  expect(
    !mask || areTypesEqual(mask, { dtype: "bool", shape }),
    "a mask is a bool value of the access's shape",
  );
  if (kind === "load")
    return expect(!mask || paddingMode === "constant", "a masked load has a padding value");
  expect(source.kind === "tensor" && source.mode !== "in", "the destination is a writable tensor");
  expect(!paddingMode, "only a load is padded");
}

function checkLoad(
  { access, inputs }: OperationOfKind<"load">,
  result: Value,
  expect: Expect,
): void {
  const { kind, source, shape, paddingMode } = access;
  expect(
    kind === "load" && areTypesEqual(result, { dtype: source.dtype, shape }),
    "a load has the type of its access",
  );
  expect(
    inputs.length === (paddingMode === "constant" ? 1 : 0),
    "constant padding, and no other, has a value",
  );
  expect(
    inputs.every(
      (padding) => padding.dtype === result.dtype && isScalarOrSameShape(padding, result),
    ),
    "the padding has the result's element type, and is a scalar or has its shape",
  );
}

/** Checks that `operation` is well typed, and that `result` has the type that it produces. */
export function checkOperation(operation: Operation, result: Value, expect: Expect): void {
  const inputs: Value[] = operation.inputs;
  const [input] = inputs;
  switch (operation.kind) {
    case "elementwise":
      return checkElementwise(operation, result, expect);
    case "convert":
      return expect(areShapesEqual(input.shape, result.shape), "a conversion keeps the shape");
    case "bitcast":
      return expect(
        areShapesEqual(input.shape, result.shape) &&
          dtypes[input.dtype].bits === dtypes[result.dtype].bits,
        "a bitcast keeps the shape and the element size",
      );
    case "copy":
      return expect(areTypesEqual(input, result), "a copy keeps the type");
    case "reshape":
      expect(input.dtype === result.dtype, "a reshape keeps the element type");
      expect(
        areShapesEqual(input.shape.filter(getOwningLoop), result.shape.filter(getOwningLoop)),
        "a reshape keeps the tiled axes",
      );
      return expect(
        Polynomial.multiplyAll(input.shape).equals(Polynomial.multiplyAll(result.shape)),
        "a reshape keeps the element count",
      );
    case "broadcast":
      return checkBroadcast(operation, result, expect);
    case "concatenate":
      return checkConcatenation(operation, result, expect);
    case "matmul":
      return checkMatmul(inputs, result, expect);
    case "random":
      expect(
        inputs.every(({ dtype }) => dtype === "u64"),
        "the seed and the counters are u64 values",
      );
      return expect(
        isScalarOrSameShape(input, result) &&
          areTypesEqual(result, { dtype: "f32", shape: inputs[1].shape }),
        "random returns an f32 for each counter",
      );
    case "reduce":
      return checkReduction(operation, result, expect);
    case "cumsum":
    case "cumprod":
    case "sort":
    case "argsort": {
      const dtype = operation.kind === "argsort" ? "i64" : input.dtype;
      expect(isAxis(operation.axis, input), `the axis of ${operation.kind} exists`);
      return expect(
        areTypesEqual(result, { dtype, shape: input.shape }),
        `the result has the type that ${operation.kind} returns`,
      );
    }
    case "load":
      return checkLoad(operation, result, expect);
    case "read":
      return expect(
        areTypesEqual(operation.variable, result),
        "a read has the type of its variable",
      );
  }
}
