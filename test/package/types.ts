// Checked as an ES module and as CommonJS, under TypeScript's strictest options.

import { autotune, compile, CompileError, type Kernel, type Tensor, tensor } from "tilejit";
import { Activation, linear, matmul, topK } from "tilejit/kernels";

export async function use(source: string): Promise<unknown> {
  const kernel: Kernel = compile(source, { target: "avx2", schedule: { tile: { BM: 32 } } });
  const a: Tensor<"f32"> = tensor([2, 2]);
  const product: Tensor = matmul(a, a);
  const positions: Int32Array = topK(a)[1].data;
  const pending: Promise<Tensor> = linear.async(a, a, product, undefined, Activation.gelu);
  const { schedule } = await autotune(kernel, [a, a], { budgetMs: 1 });

  // @ts-expect-error: there is no such target
  compile(source, { target: "avx3" });
  // @ts-expect-error: b is missing
  matmul(a);
  // @ts-expect-error: the elements are f64
  const narrow: Float32Array = tensor([1], "f64").data;

  return [positions, pending, narrow, kernel.with({ schedule })];
}

export const getErrorLine = (error: unknown): number =>
  error instanceof CompileError ? error.line : 0;
