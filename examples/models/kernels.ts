// Helpers that compile the examples' kernels and create views of their buffers.

import { readFileSync } from "node:fs";
import { compile, type Kernel, type Tensor } from "tilejit";

export interface View {
  data: ArrayBufferView;
  shape: number[];
  stride?: number[];
  offset?: number;
}

/** Compiles a kernel of a `.tile` file in this directory. */
export function load(filename: string, kernel: string): Kernel {
  return compile(readFileSync(new URL(filename, import.meta.url), "utf8"), { kernel, filename });
}

/** Returns the start of a buffer as a contiguous tensor of `shape`. */
export const createLeadingView = ({ data }: View, ...shape: number[]): View => ({ data, shape });

export function createTransposedView({ data, shape: [rows, columns] }: Tensor): View {
  return { data, shape: [columns, rows], stride: [1, columns] };
}

/** Splits rows that contain `parts` groups of heads into `parts` views of `[batch, heads, length, depth]`. */
export function splitHeads(rows: View, batch: number, heads: number, parts = 1): View[] {
  const [count, width] = rows.shape;
  const [length, depth] = [count / batch, width / parts / heads];
  return Array.from({ length: parts }, (_, part) => ({
    data: rows.data,
    shape: [batch, heads, length, depth],
    stride: [length * width, depth, width, 1],
    offset: part * heads * depth,
  }));
}
