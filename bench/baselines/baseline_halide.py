"""Halide on the image cases, scheduled by its Adams2019 autoscheduler."""

import os
from importlib.metadata import version
from pathlib import Path

import halide as hl
import numpy as np

hl.load_plugin(str(next(Path(hl.install_dir()).rglob("libautoschedule_adams2019.so"))))
x, y, c, n = (hl.Var(name) for name in "xycn")


def blur(image):
    edged, result = hl.BoundaryConditions.repeat_edge(image), hl.Func("blurred")
    across = hl.Func("across")
    across[x, y] = edged[x - 1, y] + edged[x, y] + edged[x + 1, y]
    result[x, y] = (across[x, y - 1] + across[x, y] + across[x, y + 1]) / 9
    return result


def transpose(image):
    result = hl.Func("transposed")
    result[x, y] = image[y, x]
    return result


def conv2d(image, w):
    padded, result = hl.BoundaryConditions.constant_exterior(image, 0), hl.Func("convolved")
    r = hl.RDom([(0, w.dim(1).extent()), (0, 3), (0, 3)])
    total = hl.Func("total")
    total[c, x, y, n] = 0.0
    total[c, x, y, n] += padded[r.x, x + r.y - 1, y + r.z - 1, n] * w[c, r.x, r.y, r.z]
    result[c, x, y, n] = total[c, x, y, n]
    return result


def describe():
    return f"Halide {version('halide')}"


def schedule(result, out):
    """Returns a function that computes `result` into `out`."""
    result.set_estimates([(0, size) for size in reversed(out.shape)])
    pipeline, target = hl.Pipeline(result), hl.get_jit_target_from_environment()
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams("Adams2019", {"parallelism": os.environ["HL_NUM_THREADS"]}))
    compiled, buffer = pipeline.compile_to_callable([], target), hl.Buffer(out)
    return lambda: compiled(buffer) or out


def prepare(op, inputs, directory):
    build = {"blur": blur, "transpose": transpose, "conv2d": conv2d}.get(op)
    if not build:
        return None
    buffers = [hl.Buffer(array) for array in inputs]
    run = schedule(build(*buffers), np.empty_like(inputs[0]))
    return lambda held=buffers: run(), np.asarray
