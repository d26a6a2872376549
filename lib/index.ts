export {
  autotune,
  type Progress,
  type Trial,
  type Tuned,
  type TuneOptions,
} from "./api/autotune.js";
export { bench, type Measurement } from "./api/bench.js";
export { type Argument, compile, type Kernel } from "./api/kernel.js";
export { type Tensor, tensor, type TensorLike, toDevice } from "./api/tensor.js";
export type { TargetName } from "./backends/common/backend.js";
export { targets } from "./backends/registry.js";
export type { DType } from "./ir/dtype.js";
export { DeviceTensor } from "./runtime/device-tensor.js";
export type { Options, Sizes } from "./runtime/options.js";
export type { Directives, Schedule } from "./schedule/directives.js";
export { CompileError, InternalError, TargetError } from "./support/errors.js";
