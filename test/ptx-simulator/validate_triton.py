"""Runs Triton's PTX, intact and mutated, and prints as JSON how each run compares with NumPy."""

import json
import re
from ctypes import c_float, c_int, c_void_p

import numpy as np
from driver import capture_outcome, launch, load
from triton_kernels import compile_attention, compile_matmul, compile_softmax

random = np.random.default_rng(0)


def run(kernel, grid, *arguments):
    scratch = [c_void_p(), c_void_p()]  # Every Triton entry ends with two such pointers.
    module = load(kernel.ptx)
    launch(module, kernel.name, grid, kernel.threads, [*arguments, *scratch], kernel.shared)


def compare(actual, expected):
    error = np.abs(actual - expected).max() / np.abs(expected).max()
    return {"error": float(np.nan_to_num(error, nan=1))}


def operand(element, shape):
    """A random matrix as the kernel stores it, and its exact values."""
    if element == "i8":
        stored = random.integers(-128, 128, shape, np.int8)
        return stored, stored.astype(float)
    values = random.standard_normal(shape, np.float32)
    if element == "fp16":
        return values.astype(np.float16), values.astype(np.float16).astype(float)
    upper = values.view(np.uint32) >> 16
    return upper.astype(np.uint16), (upper << 16).view(np.float32).astype(float)


def reference_softmax(x):
    weight = np.exp(x - x.max(-1, keepdims=True))
    return weight / weight.sum(-1, keepdims=True)


def matmul(element, blocks=(64, 64, 32), warps=4, stages=3, damage=lambda ptx: ptx):
    m, n, k = 150, 144, 208
    kernel = compile_matmul(element, *blocks, warps, stages)
    (a, exact_a), (b, exact_b) = operand(element, (m, k)), operand(element, (k, n))
    c = np.full((m, n), -1, np.int32 if element == "i8" else np.float32)
    grid = (-(-m // blocks[0]), -(-n // blocks[1]))
    run(kernel._replace(ptx=damage(kernel.ptx)), grid, a, b, c, c_int(m), c_int(n), c_int(k))
    return compare(c, exact_a @ exact_b)


def softmax():
    x = 4 * random.standard_normal((7, 781), np.float32)
    y = np.full_like(x, -1)
    run(compile_softmax(1024, 4), (len(x),), x, y, c_int(x.shape[1]))
    return compare(y, reference_softmax(x.astype(float)))


def attention():
    heads, length, depth, scale = 2, 150, 64, 0.125
    q, k, v = random.standard_normal((3, heads, length, depth)).astype(np.float16)
    out = np.full_like(q, -1)
    kernel = compile_attention(depth, 64, 32, 4, 2)
    run(kernel, (-(-length // 64), heads), q, k, v, out, c_int(length), c_float(scale))
    q, k, v = (x.astype(float) for x in (q, k, v))
    return compare(out, reference_softmax(q @ k.mT * scale) @ v)


def run_mutated(pattern, replacement=""):
    return lambda: matmul("fp16", damage=lambda ptx: re.sub(pattern, replacement, ptx))


RUNS = {
    "f16": lambda: matmul("fp16"),
    "bf16": lambda: matmul("bf16"),
    "i8": lambda: matmul("i8", (64, 64, 64)),
    "large": lambda: matmul("fp16", (128, 128, 64), warps=8, stages=4),
    "softmax": softmax,
    "attention": attention,
    "no barriers": run_mutated(r"bar\.sync\s+0;"),
    "no waits": run_mutated(r"cp\.async\.wait_group\s+\d+;"),
    "lax waits": run_mutated(r"(?<=cp\.async\.wait_group)\s+([1-9])", lambda m: f" {int(m[1]) + 1}"),
}

print(json.dumps({name: capture_outcome(check) for name, check in RUNS.items()}))
