// Generates random kernels from a grammar of the whole language. It tracks only ranks, so the checker
// rejects many of them, but those that it accepts cover forms that no numerical test could run.

const PRELUDE = `
fn square(v) { return v * v }
fn clamp_sign(v) { if v > 0 { return 1 }; return -v }
kernel k(
  x: Tensor<f32, [N, N]>, h: Tensor<f16, [N, N]>, bytes: Tensor<u8, [N, N]>, ids: Tensor<i32, [N, N]>,
  longs: Tensor<i64, [N, N]>, cube: Tensor<f64, [N, N, N]>, other: Tensor<bool, [M]>,
  out y: Tensor<f64, [N, N]>, out sums: Tensor<f16, [N]>,
  s: i64, n: i32, u: u64, w: u32, b: i8, p: bool, const K: i32, const L: i64, const flag: bool,
)`;

/**
 * The productions of each nonterminal, which is written `#name`. `integer` and `scalar` have rank 0,
 * `vector` and `index` rank 1, and `matrix` rank 2. The `leaves` are not recursive.
 */
const GRAMMAR = {
  dtype: {
    leaves: [
      "f16",
      "bf16",
      "f32",
      "f32",
      "f64",
      "f64",
      "i8",
      "u8",
      "i32",
      "i32",
      "i64",
      "u32",
      "u64",
      "bool",
    ],
  },
  tensor: { leaves: ["x", "x", "h", "bytes", "ids", "longs"] },
  operator: { leaves: ["+", "+", "-", "*", "*", "/", "%", "**"] },
  integerOperator: { leaves: ["+", "+", "-", "*", "*", "%", "&", "<<", "**"] },
  binary: { leaves: ["minimum", "maximum", "floor_div", "ceil_div"] },
  unary: { leaves: ["-", "abs", "relu", "sqrt", "floor", "square", "+"] },
  reduction: { leaves: ["sum", "mean", "max", "prod", "argmax", "any"] },
  size: {
    leaves: ["N", "M", "K", "L", "1", "2", "3", "BI"],
    rules: ["(#size #integerOperator #size)", "#binary(#size, #size)", "(flag ? #size : #size)"],
  },
  integer: {
    leaves: [
      "#size",
      "s",
      "n",
      "u",
      "w",
      "b",
      "j",
      "i.start",
      "i.length",
      "4611686018427387905",
      "counter",
    ],
    rules: [
      "#size",
      "(#integer #integerOperator #integer)",
      "(#integer #integerOperator #integer)",
      "#binary(#integer, #integer)",
      "fma(#integer, #integer, #integer)",
      "(#scalar as i32)",
      "(#scalar as i64)",
      "ids[#integer, 0]",
      "longs[0, #integer]",
      "where(#condition, #integer, #integer)",
    ],
  },
  condition: {
    leaves: ["p", "flag", "true", "false"],
    rules: [
      "(#scalar < #scalar)",
      "(#integer == #integer)",
      "(#condition && #condition)",
      "(#condition || !#condition)",
      "all(#vector != 0)",
    ],
  },
  scalar: {
    leaves: ["#integer", "0.1", "-0.0", "inf", "#tensor[0, j]"],
    rules: [
      "#integer",
      "(#scalar #operator #scalar)",
      "#unary(#scalar)",
      "(#scalar as #dtype)",
      "(#condition ? #scalar : #scalar)",
      "#reduction(#vector)",
      "(#vector @ #vector)",
      "(#vector)[#integer]",
      "clamp_sign(#scalar)",
      "bitcast(#scalar as f32, i32)",
    ],
  },
  index: {
    leaves: ["arange(N)", "ids[0, :]", "longs[j, :]"],
    rules: [
      "(#index #integerOperator #integer)",
      "(#integer - #index)",
      "(0 * #index)",
      "argsort(#vector)",
    ],
  },
  subscript: {
    leaves: [":", ":", "j", "i", "::-1", "0:1"],
    rules: [
      "#integer",
      "#index",
      "(#index)[:, None]",
      "(#index)[None, :]",
      "i[:, None] + (#index)[None, :]",
      "ids[i, 0]",
      "#size : #size",
      "s : s + #size : 2",
      "None, 0",
      "0 * i",
      "i % 3",
    ],
  },
  vector: {
    leaves: ["#tensor[j, :]", "#index", "ones([N])", "zeros([N], #dtype)", "total"],
    rules: [
      "(#vector #operator #vector)",
      "(#scalar #operator #vector)",
      "#binary(#vector, #scalar)",
      "#unary(#vector)",
      "(#vector as #dtype)",
      "where(#vector > 0, #scalar, #scalar)",
      "where(#condition, #vector, #scalar)",
      "#reduction(#matrix, axis: 0)",
      "(#matrix @ #vector)",
      "(#vector @ #matrix)",
      "cumsum(#vector)",
      "sort(#vector)",
      "(#vector)[#index]",
      "load(#tensor[0, #index], mask: #vector < 1, pad: #scalar)",
      "full([N], #scalar)",
      "random(#integer, #index)",
      "fma(#vector, #scalar, #vector)",
      "concatenate([(#vector)[1:], (#vector)[:1]])",
      "(#vector + zeros())",
    ],
  },
  matrix: {
    leaves: ["#tensor[:, :]"],
    rules: [
      "(#matrix #operator #vector)",
      "((#vector)[:, None] #operator (#vector)[None, :])",
      "(#matrix - #reduction(#matrix, axis: 1, keepdims: true))",
      "transpose(#matrix)",
      "(#matrix @ #matrix)",
      "(#vector @ cube[:, :, :])",
      "sum(cube[:, :, :] @ #matrix, axis: 0)",
      "broadcast_to(#vector, [N, N])",
      "reshape(reshape(#matrix, [-1]), [N, N])",
      "(#matrix as #dtype)",
    ],
  },
  statement: {
    leaves: [
      "print(#scalar)",
      "print(#vector)",
      "print(#matrix)",
      "print(#integer, stack([#scalar, #scalar]))",
      "print(#tensor[#subscript, #subscript])",
      "print(cube[#subscript, #subscript, #subscript])",
      'print(load((#matrix)[#subscript, #subscript], pad: "wrap"))',
      "y[#subscript, #subscript] = #scalar",
      "y[#subscript, j] += #scalar",
      "y[:, :] = #vector",
      "store(y[#index, :], #matrix, mask: #vector > 0)",
      "total = (total #operator #vector) as f32",
      "total += #scalar as f32",
      "counter = #integer",
      "assert(#vector >= #scalar)",
    ],
    rules: [
      "if #condition { #statement } else { #statement }",
      "while #condition { #statement }",
      "for j in #integer..#integer { #statement }",
      "for q in #integer by 4 { #statement }",
      "if p { const v = #vector; print(v, v #operator #scalar) }",
      "if p { let v: Tile<f64, [N], shared> = #vector; v = #vector }",
    ],
  },
  partialReduction: {
    leaves: [
      "sum(#tensor[i, :], axis: 0)",
      "#tensor[0, i] @ #tensor[i, :]",
      "sum(i / N)",
      "ones([BI]) @ #tensor[i, :]",
    ],
  },
};

const MAX_DEPTH = 4;

function expandTemplate(template, rand, depth) {
  return template.replace(/#(\w+)/g, (_, name) => {
    const { leaves, rules } = GRAMMAR[name];
    const isLeaf = !rules || depth <= 0 || rand.chance(0.3);
    // The operands of a statement do not count its nesting.
    const nextDepth = name === "statement" && isLeaf ? MAX_DEPTH : depth - 1;
    return expandTemplate(rand.pick(isLeaf ? leaves : rules), rand, nextDepth);
  });
}

export function generateGrammarProgram(rand) {
  const body = rand.chance(0.05)
    ? "tile_grid i in N by BI { atomic_add(sums[:], #partialReduction) }"
    : "let counter = 0; let total = zeros([N], f32); for i in N by BI, j in N { #statement }";
  return `${PRELUDE} { ${expandTemplate(body, rand, 1)} }`;
}
