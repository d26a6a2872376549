"""Each op, in the array functions that NumPy and JAX share."""


def formulas(xp, erf):
    def softmax(x):
        e = xp.exp(x - x.max(-1, keepdims=True))
        return e / e.sum(-1, keepdims=True)

    def layer_norm(x, gain, bias):
        centred = x - x.mean(-1, keepdims=True)
        return centred / xp.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain + bias

    def gelu(x):
        return 0.5 * x * (1 + erf(x * 0.5**0.5))

    def attention(q, k, v, visible=True):
        return softmax(xp.where(visible, q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5, -xp.inf)) @ v

    def conv2d(x, w):
        padded = xp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        return sum(padded[:, i : i + x.shape[1], j : j + x.shape[2]] @ w[i, j] for i in range(3) for j in range(3))

    def blur(x):
        padded = xp.pad(x, 1, mode="edge")
        return sum(padded[i : i + x.shape[0], j : j + x.shape[1]] for i in range(3) for j in range(3)) / 9

    def rms_norm_residual(x, residual, gain):
        h = x + residual
        return h, h / xp.sqrt((h * h).mean(-1, keepdims=True) + 1e-6) * gain

    def swiglu(x, w_gate, w_up):
        gate = x @ w_gate
        return gate / (1 + xp.exp(-gate)) * (x @ w_up)

    def rotary(x, cosines, sines):
        low, high = xp.split(x, 2, -1)
        c, s = cosines[:, None], sines[:, None]
        return xp.concatenate([low * c - high * s, high * c + low * s], -1)

    def cross_entropy(logits, labels):
        peak = logits.max(-1)
        return peak + xp.log(xp.exp(logits - peak[:, None]).sum(-1)) - logits[xp.arange(len(labels)), labels]

    def decode_attention(q, k, v, lengths):
        grouped = q.reshape(*k.shape[:2], -1, q.shape[-1])
        return attention(grouped, k, v, xp.arange(k.shape[2]) < lengths[:, None, None, None]).reshape(q.shape)

    def gemv_int4(packed, scale, x):
        pairs = packed.reshape(*scale.shape, 16)
        low, high = ((nibble.astype(x.dtype) - 8) for nibble in (pairs & 15, pairs >> 4))
        return ((low * x[0::2].reshape(-1, 16) + high * x[1::2].reshape(-1, 16)) * scale[..., None]).sum((1, 2))

    def adam(p, m, v, g):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return p - 0.001 * (m / 0.5) / (xp.sqrt(v / 0.25) + 1e-8), m, v

    return {
        **locals(),
        "matmul": xp.matmul,
        "linear_gelu": lambda x, w, bias: gelu(x @ w + bias),
        "causal_attention": lambda q, k, v: attention(q, k, v, xp.tri(q.shape[2], dtype=bool)),
        "transpose": lambda x: x.T,
        "nearest_centroid": lambda points, centres: ((points[:, None] - centres) ** 2).sum(-1).argmin(-1),
    }
