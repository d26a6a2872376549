"""PyTorch: its own kernels (MKL and oneDNN) on the suite, and torch.compile on the fused set."""

import torch
import torch.nn.functional as F
from torch._inductor.cpu_vec_isa import pick_vec_isa

torch.set_grad_enabled(False)


def bind_output(function, *inputs):
    out = function(*inputs)
    return lambda: function(*inputs, out=out)


def conv2d(x, w):
    images, filters = x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return lambda: F.conv2d(images, filters, padding=1).permute(0, 2, 3, 1)


def transpose(x):
    out = x.T.contiguous()
    return lambda: out.copy_(x.T)


def linear_gelu(x, w, bias):
    matmul = bind_output(torch.addmm, bias, x, w)
    return lambda: torch.ops.aten.gelu_(matmul())


EAGER = {
    "matmul": lambda a, b: bind_output(torch.mm if a.ndim == 2 else torch.bmm, a, b),
    "matmul_bf16": lambda a, b: bind_output(torch.mm, a.bfloat16(), b.bfloat16()),
    "matmul_i8": lambda a, b: bind_output(torch._int_mm, a, b),
    "linear_gelu": linear_gelu,
    "conv2d": conv2d,
    "softmax": lambda x: bind_output(torch.softmax, x, -1),
    "layer_norm": lambda x, gain, bias: lambda: F.layer_norm(x, gain.shape, gain, bias),
    "gelu": lambda x: bind_output(F.gelu, x),
    "attention": lambda *qkv: lambda: F.scaled_dot_product_attention(*qkv),
    "causal_attention": lambda *qkv: lambda: F.scaled_dot_product_attention(*qkv, is_causal=True),
    "blur": lambda x: lambda: F.avg_pool2d(F.pad(x[None, None], (1, 1, 1, 1), "replicate"), 3, 1)[0, 0],
    "transpose": transpose,
}


def rms_norm_residual(x, residual, gain):
    h = x + residual
    return h, F.rms_norm(h, gain.shape, gain, 1e-6)


def rotary(x, cosines, sines):
    low, high = x.chunk(2, -1)
    c, s = cosines[:, None], sines[:, None]
    return torch.cat([low * c - high * s, high * c + low * s], -1)


def decode_attention(q, k, v, lengths):
    visible = torch.arange(k.shape[2]) < lengths[:, None, None, None]
    return F.scaled_dot_product_attention(q.reshape(*k.shape[:2], -1, q.shape[-1]), k, v, visible).reshape(q.shape)


def gemv_int4(packed, scale, x):
    pairs = packed.reshape(*scale.shape, 16)
    low, high = (pairs & 15).float() - 8, (pairs >> 4).float() - 8
    return ((low * x[0::2].reshape(-1, 16) + high * x[1::2].reshape(-1, 16)) * scale[..., None]).sum((1, 2))


def adam(p, m, v, g):
    m.copy_(0.9 * m + 0.1 * g)
    v.copy_(0.999 * v + 0.001 * g * g)
    return p.sub_(0.001 * (m / 0.5) / ((v / 0.25).sqrt() + 1e-8)), m, v


COMPILED = {
    "rms_norm_residual": rms_norm_residual,
    "swiglu": lambda x, w_gate, w_up: F.silu(x @ w_gate) * (x @ w_up),
    "rotary": rotary,
    "cross_entropy": lambda logits, labels: F.cross_entropy(logits, labels.long(), reduction="none"),
    "decode_attention": decode_attention,
    "gemv_int4": gemv_int4,
    "adam": adam,
    "nearest_centroid": lambda points, centres: ((points[:, None] - centres) ** 2).sum(-1).argmin(-1),
}


def describe():
    if not pick_vec_isa():
        raise SystemExit("torch.compile found no vector instructions, so it is no baseline. Is g++ installed?")
    return f"PyTorch {torch.__version__} (torch.compile with {pick_vec_isa()})"


def prepare(op, inputs, directory):
    tensors = [torch.from_numpy(x) for x in inputs]
    if op in EAGER:
        run = EAGER[op](*tensors)
    else:
        compiled = torch.compile(COMPILED[op], dynamic=False)
        run = lambda: compiled(*tensors)
    return run, lambda result: result.double().numpy()
