"""The unsharp mask in Halide: the fastest of two ways to write it, under two autoschedulers."""

import os
from importlib.metadata import version
from itertools import product
from pathlib import Path

import halide as hl
import numpy as np
from serve import sample_timings, select_and_run, serve

SCHEDULERS = ["Adams2019", "Mullapudi2016"]
for name in SCHEDULERS:
    hl.load_plugin(str(next(Path(hl.install_dir()).rglob(f"libautoschedule_{name.lower()}.so"))))
x, y, c = (hl.Var(name) for name in "xyc")


def smooth(weights, load):
    total = hl.f32(weights[0]) * load(0)
    for step in 1, 2, 3:
        total += hl.f32(weights[step]) * (load(-step) + load(step))
    return total


def sharpened(pixel, blurred, amount):
    return hl.u8_sat(hl.round(hl.f32(pixel) + hl.f32(amount) * (hl.f32(pixel) - blurred)))


def by_channels(image, weights, amount):
    edged, down, result = hl.BoundaryConditions.repeat_edge(image), hl.Func(), hl.Func()
    down[c, x, y] = smooth(weights, lambda step: hl.i32(edged[c, x, y + step]))
    result[c, x, y] = sharpened(image[c, x, y], smooth(weights, lambda step: down[c, x + step, y]), amount)
    result.bound(c, 0, 3)
    result.output_buffer().dim(0).set_bounds(0, 3).dim(1).set_stride(3)
    return result


def by_rows(image, weights, amount):
    """A row is one run of bytes, as in unsharp.tile."""
    edged, down, result = hl.Func(), hl.Func(), hl.Func()
    length = image.width()
    column = hl.select(x < 0, x % 3, x >= length, length - 3 + x % 3, hl.likely(x))
    edged[x, y] = image[hl.unsafe_promise_clamped(column, 0, length - 1), hl.clamp(y, 0, image.height() - 1)]
    down[x, y] = smooth(weights, lambda step: hl.i32(edged[x, y + step]))
    result[x, y] = sharpened(image[x, y], smooth(weights, lambda step: down[x + 3 * step, y]), amount)
    return result


def schedule(result, scheduler, out):
    result.set_estimates([(0, size) for size in reversed(out.shape)])
    pipeline, target = hl.Pipeline(result), hl.get_jit_target_from_environment()
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(scheduler, {"parallelism": os.environ["HL_NUM_THREADS"]}))
    compiled, buffer = pipeline.compile_to_callable([], target), hl.Buffer(out)
    return lambda: compiled(buffer)


def allocate_aligned(length):
    memory = np.zeros(length + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:length]


def unsharp(input, output, width, height, sigma, amount):
    curve = np.exp(-np.arange(4) ** 2 / (2 * sigma**2))
    weights = (curve / (2 * curve.sum() - 1)).tolist()
    image, out = allocate_aligned(height * width * 3), allocate_aligned(height * width * 3)
    image[:] = np.fromfile(input, np.uint8)
    shapes = {by_channels: (height, width, 3), by_rows: (height, 3 * width)}
    buffers = {build: hl.Buffer(image.reshape(shape)) for build, shape in shapes.items()}
    runs = {
        f"{scheduler}, {build.__name__.replace('_', ' ')}": schedule(build(buffers[build], weights, amount), scheduler, out.reshape(shapes[build]))
        for build, scheduler in product(shapes, SCHEDULERS)
    }
    trials = {name: min(sample_timings(run, 300)) for name, run in runs.items()}
    best = min(trials, key=trials.get)
    out[:] = 0
    select_and_run(lambda held=buffers: runs[best]())
    out.tofile(output)
    return {"best": best, "trialMs": trials}


serve(describe=lambda: f"Halide {version('halide')}", unsharp=unsharp)
