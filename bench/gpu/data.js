import { compile, tensor } from "../../dist/index.js";

const fill = compile(`
  kernel fill<T>(out y: Tensor<T, [N]>, seed: u64, low: f32, high: f32) {
    tile_grid i in N by B { y[i] = (low + (high - low) * random(seed, i)) as T }
  }`);

let seed = 0;

/** Returns a tensor of values from `low` up to `high`, which are the same in every run. */
export function createRandomTensor(shape, dtype, low = -1, high = 1) {
  const result = tensor(shape, dtype);
  fill(result.data, seed++, low, high);
  return result;
}
