// The parameters that all supported NVIDIA GPUs share. Those that differ between GPUs, such as the
// shared-memory limit, are in `DeviceDescription`.

/** Threads per warp. */
export const WARP_SIZE = 32;
/** CUDA limits a thread block to 1,024 threads. */
export const MAX_WARP_COUNT = 32;
/** The widest load or store of one thread, in bytes. */
export const MAX_ACCESS_BYTES = 16;
/** The narrowest `cp.async`, in bytes. A narrower access goes through registers. */
export const MIN_ASYNC_COPY_BYTES = 4;
/** The M extent of `mma.sync`, and its K extent for 16-bit operands, in elements. */
export const MMA_EXTENT = 16;
