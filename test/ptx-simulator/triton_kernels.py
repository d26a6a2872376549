"""Kernels that Triton compiles for sm_80, as a source of PTX that is right on hardware.

Run as a script, it prints the PTX of a matmul: triton_kernels.py fp16 BM BN BK WARPS STAGES
"""

import sys
from typing import NamedTuple

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    across = tl.arange(0, BK)[None, :]
    down = tl.arange(0, BK)[:, None]
    left = a + m * K + across
    right = b + down * N + n
    total = tl.zeros((BM, BN), c.dtype.element_ty)
    for k in range(0, K, BK):
        x = tl.load(left, (m < M) & (across < K - k), 0)
        y = tl.load(right, (down < K - k) & (n < N), 0)
        total = tl.dot(x, y, total, out_dtype=total.dtype)
        left += BK
        right += BK * N
    tl.store(c + m * N + n, total, (m < M) & (n < N))


@triton.jit
def softmax(x, y, N, BN: tl.constexpr):
    n = tl.arange(0, BN)
    offsets = tl.program_id(0) * N + n
    row = tl.load(x + offsets, n < N, -float("inf"))
    weight = tl.exp(row - tl.max(row))
    tl.store(y + offsets, weight / tl.sum(weight), n < N)


@triton.jit
def attention(q, k, v, out, S, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    d = tl.program_id(1) * S * D + tl.arange(0, D)[None, :]
    query = tl.load(q + m * D + d, m < S, 0)
    peak = tl.full((BM, 1), -float("inf"), tl.float32)
    mass = tl.zeros((BM, 1), tl.float32)
    mix = tl.zeros((BM, D), tl.float32)
    for start in range(0, S, BN):
        n = start + tl.arange(0, BN)
        key = tl.load(k + n[:, None] * D + d, n[:, None] < S, 0)
        value = tl.load(v + n[:, None] * D + d, n[:, None] < S, 0)
        score = tl.where(n[None, :] < S, tl.dot(query, tl.trans(key)) * scale, -float("inf"))
        higher = tl.maximum(peak, tl.max(score, 1, keep_dims=True))
        weight = tl.exp(score - higher)
        decay = tl.exp(peak - higher)
        mass = mass * decay + tl.sum(weight, 1, keep_dims=True)
        mix = tl.dot(weight.to(value.dtype), value, mix * decay)
        peak = higher
    tl.store(out + m * D + d, mix / mass, m < S)


class Compiled(NamedTuple):
    name: str
    ptx: str
    threads: int
    shared: int


def compile_for_sm80(kernel, types, constants, aligned, warps, stages=1):
    """`aligned` names the arguments that are multiples of 16, which allows wide accesses."""
    source = ASTSource(
        kernel,
        signature={**types, **dict.fromkeys(constants, "constexpr")},
        constexprs=constants,
        attrs={(kernel.arg_names.index(name),): [["tt.divisibility", 16]] for name in aligned},
    )
    options = {"num_warps": warps, "num_stages": stages, "ptx_version": 80}
    result = triton.compile(source, GPUTarget("cuda", 80, 32), options)
    return Compiled(result.name, result.asm["ptx"], 32 * warps, result.metadata.shared)


def compile_matmul(element, bm, bn, bk, warps, stages):
    total = "i32" if element == "i8" else "fp32"
    types = dict(a=f"*{element}", b=f"*{element}", c=f"*{total}", M="i32", N="i32", K="i32")
    return compile_for_sm80(matmul, types, dict(BM=bm, BN=bn, BK=bk), "abcNK", warps, stages)


def compile_softmax(bn, warps):
    return compile_for_sm80(softmax, dict(x="*fp32", y="*fp32", N="i32"), dict(BN=bn), "xy", warps)


def compile_attention(d, bm, bn, warps, stages):
    tensors = ["q", "k", "v", "out"]
    types = {**dict.fromkeys(tensors, "*fp16"), "S": "i32", "scale": "fp32"}
    return compile_for_sm80(attention, types, dict(D=d, BM=bm, BN=bn), tensors, warps, stages)


if __name__ == "__main__":
    print(compile_matmul(sys.argv[1], *map(int, sys.argv[2:])).ptx)
