// Random arguments, in ordinary typed arrays.

const ARRAYS = {
  f32: Float32Array,
  f64: Float64Array,
  bf16: Uint16Array,
  i8: Int8Array,
  u8: Uint8Array,
  i32: Int32Array,
};

export function createRandomTensor({ shape, dtype = "f32", low = -1, high = 1 }) {
  const length = shape.reduce((a, b) => a * b, 1);
  const values = new (dtype === "bf16" ? Float32Array : ARRAYS[dtype])(length);
  const round = dtype.includes("f") ? (value) => value : Math.floor;
  for (let index = 0; index < length; index++)
    values[index] = round(low + (high - low) * Math.random());
  const data =
    dtype === "bf16"
      ? Uint16Array.from(new Uint32Array(values.buffer), (bits) => bits >>> 16)
      : values;
  return { data, shape };
}

/** Returns the arguments of a case, and its results from one call. `updates` leading inputs change in place. */
export function prepareCall(kernel, inputs, { scalars = [], updates = 0 }) {
  const copies = inputs.map((tensor, index) =>
    index < updates ? { ...tensor, data: tensor.data.slice() } : tensor,
  );
  const start = performance.now();
  const firstResults = [
    kernel(...copies, ...(scalars.length ? [undefined, ...scalars] : [])),
  ].flat();
  const ms = performance.now() - start;
  const results = firstResults.map(({ data, shape }) => ({ data: data.slice(), shape }));
  const outputs = updates ? [] : results.map(({ data, shape }) => ({ data: data.slice(), shape }));
  return { args: [...copies, ...outputs, ...scalars], results, ms };
}
