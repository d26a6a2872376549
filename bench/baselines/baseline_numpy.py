"""NumPy on OpenBLAS. It is a baseline where it runs one compiled loop: matmuls and the transpose."""

import numpy as np
from threadpoolctl import threadpool_info


def describe():
    blas = threadpool_info()[0]
    return f"NumPy {np.__version__}, OpenBLAS {blas['version']} ({blas['architecture']} kernels)"


def prepare(op, inputs, directory):
    if op == "matmul":
        a, b = inputs
        out = a @ b
        return lambda: np.matmul(a, b, out=out), np.asarray
    if op == "transpose":
        out = inputs[0].T.copy()
        return lambda: np.copyto(out, inputs[0].T) or out, np.asarray
    return None
