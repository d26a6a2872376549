// Generated from tablegen/ by `node scripts/dialect-bindings.js`. Do not edit.

/** An instruction set architecture. */
export type Architecture = "x86_64" | "aarch64" | "nvptx64";

/** The treatment of tensors that exceed the L2 cache. */
export type CachePolicy = "cached" | "prefetch" | "non_temporal";

/** An associative and commutative function. */
export type Combiner = "add" | "mul" | "maximum" | "minimum";

/** An elementwise function. */
export type ElementwiseKind =
  | "neg"
  | "not"
  | "abs"
  | "sign"
  | "floor"
  | "ceil"
  | "round"
  | "trunc"
  | "relu"
  | "isnan"
  | "isinf"
  | "sqrt"
  | "rsqrt"
  | "exp"
  | "exp2"
  | "expm1"
  | "log"
  | "log2"
  | "log1p"
  | "sin"
  | "cos"
  | "tanh"
  | "erf"
  | "sigmoid"
  | "silu"
  | "gelu"
  | "gelu_tanh"
  | "convert"
  | "bitcast"
  | "add"
  | "sub"
  | "mul"
  | "div"
  | "mod"
  | "pow"
  | "floor_div"
  | "ceil_div"
  | "and"
  | "or"
  | "xor"
  | "shl"
  | "shr"
  | "eq"
  | "ne"
  | "lt"
  | "le"
  | "gt"
  | "ge"
  | "minimum"
  | "maximum"
  | "atan2"
  | "fma"
  | "where";

/** The lowering of a matmul. */
export type MatmulAlgorithm =
  "microkernel" | "transposed_microkernel" | "dot_reduction" | "axpy_reduction" | "mma" | "fma";

/** The memory space of a tile. */
export type MemorySpace = "any" | "shared" | "register";

/** An operating system. */
export type OperatingSystem = "linux" | "cuda";

/** The result of an out-of-bounds read. */
export type PaddingMode = "constant" | "edge" | "reflect" | "wrap";

/** The location of a kernel argument in the array of 64-bit argument slots. */
export interface ArgumentSlotsAttr {
  value: number;
  shape?: number;
  strides?: number;
}

/** The scheduler's decisions for a CPU kernel. */
export interface CpuScheduleAttr {
  vectorWidth?: number;
  parallel?: boolean;
  cachePolicy?: CachePolicy;
  maxUnvectorizedExtent?: number;
  privateCopyCount?: number;
  intraOpThreadCount?: number;
}

/** The scheduler's decisions for a GPU kernel. */
export interface GpuScheduleAttr {
  warps: number;
  stages: number;
  sharedMemoryLimit: number;
}

/** The directives of a kernel's schedule that both back ends obey. */
export interface ScheduleAttr {
  fuse?: boolean;
}

/** The machine that a module is compiled for. */
export interface TargetAttr {
  arch: Architecture;
  os: OperatingSystem;
  cpu: string;
  features: readonly string[];
}
