"""Not a baseline: the f64 results that every baseline and tilejit are checked against."""

import numpy as np
from formulas import formulas
from scipy.special import erf


def describe():
    return f"NumPy {np.__version__}, in f64"


def prepare(op, inputs, directory):
    function = formulas(np, erf)["matmul" if op.startswith("matmul") else op]
    wide = [x.astype(np.float64) if x.dtype in (np.float32, np.int8) else x for x in inputs]
    return lambda: function(*wide), np.asarray
