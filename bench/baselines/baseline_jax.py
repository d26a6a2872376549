"""JAX, and so XLA. A result's memory is handed back for the next call to reuse."""

import jax
import jax.numpy as jnp
import numpy as np
from formulas import formulas

OPS = {
    **formulas(jnp, jax.lax.erf),
    "matmul_bf16": lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.float32),
    "matmul_i8": lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32),
    "conv2d": lambda x, w: jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")),
}


def describe():
    jax.jit(lambda x: x + 1)(1.0).block_until_ready()
    return f"JAX {jax.__version__}"


def prepare(op, inputs, directory):
    arrays = [jnp.asarray(x, jnp.bfloat16 if op == "matmul_bf16" else None) for x in inputs]
    if op == "adam":
        state, arrays = tuple(arrays[:3]), arrays[3:]
        step = jax.jit(lambda old, g: OPS[op](*old, g), donate_argnums=0)
    else:
        state = jax.tree.map(lambda like: jnp.zeros(like.shape, like.dtype), jax.eval_shape(OPS[op], *arrays))
        step = jax.jit(lambda _, *args: OPS[op](*args), donate_argnums=0, keep_unused=True)

    def run():
        nonlocal state
        state = jax.block_until_ready(step(state, *arrays))
        return state

    return run, np.array
