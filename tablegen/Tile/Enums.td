// The enumerations of the tile dialect.

#ifndef TILE_ENUMS
#define TILE_ENUMS

include "Tile/EnumBase.td"

def MemorySpace : TileEnum<"MemorySpace", "the memory space of a tile", [
  I32EnumCase<"Any", 0, "any">,
  I32EnumCase<"Shared", 1, "shared">,
  I32EnumCase<"Register", 2, "register">,
]>;

// The C++ name and the keyword of each function. They are grouped by operand count, which `getArity`
// relies on.
defvar ElementwiseFunctions = [
  // Unary.
  ["Neg", "neg"],
  ["Not", "not"],
  ["Abs", "abs"],
  ["Sign", "sign"],
  ["Floor", "floor"],
  ["Ceil", "ceil"],
  ["Round", "round"],
  ["Trunc", "trunc"],
  ["Relu", "relu"],
  ["IsNan", "isnan"],
  ["IsInf", "isinf"],
  ["Sqrt", "sqrt"],
  ["Rsqrt", "rsqrt"],
  ["Exp", "exp"],
  ["Exp2", "exp2"],
  ["Expm1", "expm1"],
  ["Log", "log"],
  ["Log2", "log2"],
  ["Log1p", "log1p"],
  ["Sin", "sin"],
  ["Cos", "cos"],
  ["Tanh", "tanh"],
  ["Erf", "erf"],
  ["Sigmoid", "sigmoid"],
  ["Silu", "silu"],
  ["Gelu", "gelu"],
  ["GeluTanh", "gelu_tanh"],
  ["Convert", "convert"],
  ["Bitcast", "bitcast"],
  // Binary, from `Add`.
  ["Add", "add"],
  ["Sub", "sub"],
  ["Mul", "mul"],
  ["Div", "div"],
  ["Mod", "mod"],
  ["Pow", "pow"],
  ["FloorDiv", "floor_div"],
  ["CeilDiv", "ceil_div"],
  ["And", "and"],
  ["Or", "or"],
  ["Xor", "xor"],
  ["Shl", "shl"],
  ["Shr", "shr"],
  ["Eq", "eq"],
  ["Ne", "ne"],
  ["Lt", "lt"],
  ["Le", "le"],
  ["Gt", "gt"],
  ["Ge", "ge"],
  ["Minimum", "minimum"],
  ["Maximum", "maximum"],
  ["Atan2", "atan2"],
  // Ternary, from `Fma`.
  ["Fma", "fma"],
  ["Where", "where"],
];

def ElementwiseKind : TileEnum<"ElementwiseKind", "an elementwise function",
    !foreach(index, !range(ElementwiseFunctions),
             I32EnumCase<ElementwiseFunctions[index][0], index, ElementwiseFunctions[index][1]>)>;

// Each case has the name of the elementwise function that combines two values.
def Combiner : TileEnum<"Combiner", "an associative and commutative function", [
  I32EnumCase<"Add", 0, "add">,
  I32EnumCase<"Mul", 1, "mul">,
  I32EnumCase<"Maximum", 2, "maximum">,
  I32EnumCase<"Minimum", 3, "minimum">,
]>;

// The modes are those of `numpy.pad`.
def PaddingMode : TileEnum<"PaddingMode", "the result of an out-of-bounds read", [
  I32EnumCase<"Constant", 0, "constant">,
  I32EnumCase<"Edge", 1, "edge">,
  I32EnumCase<"Reflect", 2, "reflect">,
  I32EnumCase<"Wrap", 3, "wrap">,
]>;

def MatmulAlgorithm : TileEnum<"MatmulAlgorithm", "the lowering of a matmul", [
  I32EnumCase<"Microkernel", 0, "microkernel">,
  I32EnumCase<"TransposedMicrokernel", 1, "transposed_microkernel">,
  I32EnumCase<"DotReduction", 2, "dot_reduction">,
  I32EnumCase<"AxpyReduction", 3, "axpy_reduction">,
  I32EnumCase<"Mma", 4, "mma">,
  I32EnumCase<"Fma", 5, "fma">,
]>;

def Architecture : TileEnum<"Architecture", "an instruction set architecture", [
  I32EnumCase<"X86_64", 0, "x86_64">,
  I32EnumCase<"AArch64", 1, "aarch64">,
  I32EnumCase<"Nvptx64", 2, "nvptx64">,
]>;

def OperatingSystem : TileEnum<"OperatingSystem", "an operating system", [
  I32EnumCase<"Linux", 0, "linux">,
  I32EnumCase<"Cuda", 1, "cuda">,
]>;

#endif // TILE_ENUMS
