"""Times PyTorch and Triton on the cases of tilejit.json, as time.js did, and prints them together.

With no GPU it uses the CPU and Triton's interpreter, which only shows that this script works.
"""

import json
import os
import statistics
import sys
import time

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl


@triton.jit
def add_kernel(a, b, c, N, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(c + i, tl.load(a + i, i < N) + tl.load(b + i, i < N), i < N)


@triton.jit
def softmax_kernel(x, y, C: tl.constexpr):
    i = tl.program_id(0) * C + tl.arange(0, C)
    row = tl.load(x + i)
    e = tl.exp(row - tl.max(row))
    tl.store(y + i, e / tl.sum(e))


@triton.jit
def layer_norm_kernel(x, gain, bias, y, C: tl.constexpr):
    c = tl.arange(0, C)
    i = tl.program_id(0) * C + c
    row = tl.load(x + i)
    centred = row - tl.sum(row) / C
    scale = tl.rsqrt(tl.sum(centred * centred) / C + 1e-5)
    tl.store(y + i, centred * scale * tl.load(gain + c) + tl.load(bias + c))


@triton.jit
def matmul_kernel(a, b, c, N, BLOCK: tl.constexpr, DEPTH: tl.constexpr, STEPS: tl.constexpr):
    m = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[:, None]
    n = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for step in range(STEPS):
        k = step * DEPTH + tl.arange(0, DEPTH)
        left, right = tl.load(a + m * N + k[None, :]), tl.load(b + k[:, None] * N + n)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + m * N + n, total)


def create_baselines(name, inputs, y):
    """PyTorch's call, and Triton's or None."""
    x, functional = inputs[0], torch.nn.functional
    rows, columns = len(x), x.shape[-1]
    if name == "matmul":
        block, depth = min(rows, 128), 64 // x.element_size()
        kernel = matmul_kernel[(rows // block, rows // block)]
        return (
            lambda: torch.matmul(*inputs, out=y),
            lambda: kernel(*inputs, y, rows, block, depth, rows // depth, num_warps=8),
        )
    if name == "attention":
        return lambda: functional.scaled_dot_product_attention(*inputs), None
    if name == "softmax":
        return lambda: torch.softmax(x, 1), lambda: softmax_kernel[(rows,)](x, y, columns)
    if name == "layer_norm":
        return (
            lambda: functional.layer_norm(x, [columns], *inputs[1:]),
            lambda: layer_norm_kernel[(rows,)](*inputs, y, columns),
        )
    kernel = add_kernel[(triton.cdiv(rows, 1024),)]
    return lambda: torch.add(*inputs, out=y), lambda: kernel(*inputs, y, rows, 1024)


def measure_microseconds(call, calls):
    synchronize = getattr(torch, DEVICE).synchronize
    call()
    samples = []
    for _ in range(5):
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        synchronize()
        samples.append(1e6 * (time.perf_counter() - start) / calls)
    return statistics.median(samples)


def compare(name, dtype, shapes, calls, tilejit_us):
    element = {"f16": torch.float16, "f32": torch.float32}[dtype]
    inputs = [torch.rand(shape, dtype=element, device=DEVICE) * 2 - 1 for shape in shapes]
    y = torch.empty_like(inputs[0])
    with_torch, with_triton = create_baselines(name, inputs, y)
    times = {"PyTorch": measure_microseconds(with_torch, calls)}
    if with_triton:
        times["Triton"] = measure_microseconds(with_triton, calls)
        torch.testing.assert_close(y.clone(), with_torch(), rtol=2e-2, atol=2e-2)
    if name in ("softmax", "layer_norm", "add"):
        # A copy moves two tensors' bytes, and a sum three.
        copy = measure_microseconds(lambda: y.copy_(inputs[0]), calls)
        times["a copy of as many bytes"] = copy * (1.5 if name == "add" else 1)
    return ", ".join(f"{baseline} {us:.1f} us (tilejit runs at {us / tilejit_us:.0%})" for baseline, us in times.items())


print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: these times mean nothing")
with open(os.path.join(sys.argv[1], "tilejit.json")) as file:
    for row in json.load(file):
        baselines = compare(row["name"], row["dtype"], row["shapes"], row["calls"], row["microseconds"])
        print(f"{row['name']} {row['dtype']} {row['schedule'] or ''}")
        print(f"  tilejit {row['microseconds']:.1f} us, {baselines}", flush=True)
