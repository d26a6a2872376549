// Seeded mutations of valid sources and of valid arguments.

import { readdirSync, readFileSync } from "node:fs";
import { countElements } from "./tensors.js";

const tokenize = (text) =>
  text
    .replace(/\/\/.*/g, "")
    .match(/\d+(?:\.\d+)?(?:e-?\d+)?|\w+|"[^"]*"|\.\.|[-+*<>=!&|]+|\S|\n/g);

/** The tokens of each kernel in the repository, with the other declarations of its file. */
const corpus = ["examples", "lib/kernels"].flatMap((name) => {
  const directory = new URL(`../../${name}/`, import.meta.url);
  return readdirSync(directory)
    .filter((file) => file.endsWith(".tile"))
    .sort()
    .flatMap((file) => {
      const parts = readFileSync(new URL(file, directory), "utf8").split(
        /^(?=kernel|fn|const|sche)/m,
      );
      const helpers = parts.filter((part) => /^(fn|const)/.test(part)).join("");
      return [...parts.join("").matchAll(/^kernel (\w+)/gm)].map(([, kernel]) => {
        const declarations = parts.filter((part) =>
          new RegExp(`^(kernel|schedule) ${kernel}\\b`).test(part),
        );
        return tokenize(helpers + declarations.join(""));
      });
    });
});

const splitTokens = (text) => text.split(/\s+/);

/** Most mutations replace a token with one of the same class, so that the source still parses. */
const TOKEN_CLASSES = [
  splitTokens("0 1 2 3 255 0.5 1e39 1e400 2147483648 9007199254740993 9223372036854775807 1e-400"),
  splitTokens("+ - * / % ** @ & | ^ << >> < <= == != && || .."),
  splitTokens("= += -= *= /="),
  splitTokens("f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool"),
  splitTokens(
    "sum prod mean max min argmax any cumsum sort argsort transpose exp sqrt abs relu load",
  ),
  splitTokens(
    "maximum minimum floor_div ceil_div atomic_add atomic_max store reshape random bitcast",
  ),
  splitTokens("tile_grid for"),
  splitTokens("let const temp out inout"),
];
const UNUSUAL_TOKENS = [
  ...splitTokens(`( ) [ ] { } , : ; ? . " /* // \\ \0 \ud800 é 😀 0x 1e 1_ None true nan inf`),
  ...splitTokens("kernel fn schedule if else while return as in by __proto__ constructor toString"),
];
/** `$` stands for a name or a number, and `#` for another. */
const WRAPPERS = [
  ...["(-$)", "(!$)", "(~$)", "($ - #)", "($ * #)", "($ ** #)", "($ << #)", "($ % #)", "($ @ #)"],
  ...["($ as i8)", "($ as u64)", "($ as bool)", "($ < # ? $ : #)", "floor_div($, #)", "$(#)"],
  ...["$[#]", "$[None]", "$[:]", "$[# : $ : #]", "$[:, None]", "$.start", "$.end", "$.length"],
  ...["[$, #]", "[]", "zeros([$, #], f32)", "full([#], $)", "arange($)", "reshape($, [#, -1])"],
  ...["broadcast_to($, [#])", "concatenate([$, #])", "stack([$, $], axis: #)", "sum($, axis: #)"],
  ...["transpose($, [#, 0])", "where(#, $, 0)", "clip($, #, #)", "load($[#], pad: #)", "Wide<$>"],
].map(tokenize);

const isName = (token) => /^[a-z_]/i.test(token);

function editTokens(rand, tokens) {
  const position = rand.int(0, tokens.length - 1);
  const operands = [...tokens.keys()].filter(
    (index) => /^\w/.test(tokens[index]) && /^[-+*/@,\])\n]/.test(tokens[index + 1]),
  );
  const operand = rand.pick(operands) ?? position;
  const pickOperand = () =>
    rand.chance(0.6) ? tokens[rand.pick(operands) ?? position] : rand.pick(TOKEN_CLASSES[0]);
  const getLineRange = (all, index) => [
    all.lastIndexOf("\n", index) + 1,
    all.indexOf("\n", index + 1) + 1 || all.length,
  ];
  const swapWithinClass = () => {
    const kind = rand.pick(TOKEN_CLASSES);
    const positions = [...tokens.keys()].filter((index) => kind.includes(tokens[index]));
    return tokens.toSpliced(rand.pick(positions) ?? position, 1, rand.pick(kind));
  };
  const wrap = () => {
    const fill = (token) =>
      token === "$" ? tokens[operand] : token === "#" ? pickOperand() : token;
    return tokens.toSpliced(operand, 1, ...rand.pick(WRAPPERS).map(fill));
  };
  const copyLine = (donor) => {
    const line = donor.slice(...getLineRange(donor, rand.int(0, donor.length - 1)));
    return tokens.toSpliced(getLineRange(tokens, position)[0], 0, ...line);
  };
  return rand.pick([
    swapWithinClass,
    swapWithinClass,
    wrap,
    wrap,
    wrap,
    () => tokens.toSpliced(operand, 1, pickOperand()),
    () => tokens.toSpliced(position, rand.int(1, 3)),
    () => tokens.toSpliced(position, rand.int(0, 1), rand.pick(UNUSUAL_TOKENS)),
    () => copyLine(rand.chance(0.7) ? tokens : rand.pick(corpus)),
    () => {
      const [start, end] = getLineRange(tokens, position);
      return tokens.toSpliced(start, end - start);
    },
    () => {
      const name = rand.chance(0.5) ? rand.pick(UNUSUAL_TOKENS.filter(isName)) : pickOperand();
      return tokens.map((token) => (token === tokens[operand] ? name : token));
    },
    () => {
      const run = tokens.slice(position, position + rand.int(1, 3));
      return tokens.toSpliced(position, 0, ...Array.from({ length: 300 }, () => run).flat());
    },
  ])();
}

export function generateMutatedSource(rand) {
  let tokens = rand.pick(corpus);
  for (let edits = rand.pick([1, 1, 1, 2, 3]); edits > 0; edits--)
    tokens = editTokens(rand, tokens);
  const text = tokens.join(" ");
  return rand.chance(0.02) ? text.slice(0, rand.int(0, text.length)) : text;
}

export const EDGE_CASE_VALUES = [
  ...[0, -0, 1, -1, 2, 7, 0.5, NaN, Infinity, -Infinity, 2 ** 31, 2 ** 32 + 1, -(2 ** 32)],
  ...[2 ** 53 - 1, 2 ** 53, 1e300, 1n, -1n, 2n ** 64n, "1", "", true, null, undefined],
  ...[Symbol("odd"), {}, Object.create(null), [], [1], () => 1],
];

/** Returns a dense tensor of small integers, in a fixed, resizable or shared buffer that may be longer. */
export function createValidTensor(rand, shape) {
  const length = countElements(shape) + rand.pick([0, 0, 9]);
  const buffer = rand.pick([
    () => new ArrayBuffer(4 * length),
    () => new ArrayBuffer(4 * length, { maxByteLength: 1 << 16 }),
    () => new SharedArrayBuffer(4 * length),
  ])();
  const data = new Float32Array(buffer, 0, rand.chance(0.5) ? length : undefined);
  for (const index of data.keys()) data[index] = rand.int(-99, 99);
  const stride = shape.map((_, dim) => countElements(shape.slice(dim + 1)));
  return { data, shape: [...shape], stride, offset: 0 };
}

/** Shrinks, grows or detaches `buffer`, as far as its kind allows. */
export function resizeOrDetach(rand, buffer) {
  if (buffer instanceof SharedArrayBuffer || buffer.byteLength === 0) return;
  if (buffer.resizable && rand.chance(0.7)) buffer.resize(4 * rand.int(0, buffer.byteLength / 3));
  else structuredClone(buffer, { transfer: [buffer] });
}

/** Mutates one property of `tensor`. The result may still be a valid view. */
export function corruptMetadata(rand, tensor, others) {
  const pickInvalidValue = () =>
    rand.chance(0.5) ? rand.int(-3, 12) : rand.pick(EDGE_CASE_VALUES);
  const key = rand.pick(["shape", "stride", "stride"]);
  const list = tensor[key];
  const editList = (removed, ...added) =>
    Array.isArray(list) &&
    (tensor[key] = list.toSpliced(rand.int(0, list.length - 1), removed, ...added));
  rand.pick([
    () => editList(1, pickInvalidValue()),
    () => editList(1, pickInvalidValue()),
    () => (rand.chance(0.5) ? editList(1) : editList(0, ...Array(rand.int(1, 9)).fill(1))),
    () => (tensor.offset = pickInvalidValue()),
    () => (tensor[rand.pick(["data", "shape", "stride"])] = rand.pick(EDGE_CASE_VALUES)),
    () => (tensor[rand.pick(["shape", "stride"])] = { length: rand.pick(EDGE_CASE_VALUES) }),
    () =>
      (tensor.data = new (rand.pick([Float64Array, Uint8Array, DataView]))(new ArrayBuffer(800))),
    () => (tensor.data = rand.pick(others).data),
    () => {
      if (ArrayBuffer.isView(tensor.data))
        Reflect.defineProperty(tensor.data, "length", {
          value: pickInvalidValue(),
          configurable: true,
        });
    },
  ])();
}
