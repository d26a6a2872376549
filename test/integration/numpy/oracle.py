"""Evaluates NumPy expressions for the tests: a JSON request a line in, and a JSON response a line out."""

import base64
import json
import math
import sys
import warnings

import ml_dtypes
import mpmath
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

warnings.simplefilter("ignore")
np.seterr(all="ignore")
mpmath.mp.prec = 100

TYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64, "bool": np.bool_,
    **{f"{letter}{bits}": np.dtype(f"{letter}{bits // 8}").type for letter in "iu" for bits in (8, 16, 32, 64)},
}


def erf(x):
    """NumPy has none. A long double is computed by mpmath, which is accurate enough as a reference for f64."""
    if x.dtype != np.longdouble:
        return np.vectorize(math.erf, otypes=[np.float64])(x)
    return np.array([np.longdouble(str(mpmath.erf(float(v)))) for v in x.flat]).reshape(x.shape)


def gate(x, factor):
    return np.where(x == -np.inf, 0, x * factor)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def convert(x, to):
    """The language's `as`. NumPy leaves a float that an integer cannot represent undefined."""
    if not np.issubdtype(to, np.integer) or x.dtype.kind in "iub":
        return round_once(x, to)
    info = np.iinfo(to)
    return np.array([0 if math.isnan(v) else int(min(max(v, info.min), info.max)) for v in x.astype(np.float64).ravel().tolist()], to).reshape(x.shape)


def round_once(x, to):
    """ml_dtypes rounds to bf16 by way of f32, which is twice."""
    if to is not ml_dtypes.bfloat16 or x.dtype.itemsize < 4:
        return x.astype(to)
    exact = x.astype(np.longdouble)
    unit = np.ldexp(np.longdouble(1), np.maximum(np.frexp(exact)[1] - 8, -133))
    return np.where(np.isfinite(exact), np.rint(exact / unit) * unit, exact).astype(np.float32).astype(to)


def ulps(actual, exact):
    """The largest error of `actual`, in units of the last place of the exact result."""
    rounded = exact.astype(actual.dtype)
    unit = np.spacing(np.abs(np.nextafter(rounded, actual.dtype.type(0))))
    return max_error(actual, exact, unit)


def scaled_error(actual, exact):
    """The largest error of `actual`: absolute where the exact result is below 1, and relative above."""
    return max_error(actual, exact, np.maximum(1, np.abs(exact)))


def max_error(actual, exact, unit):
    """An infinity or a NaN has no error if the exact result rounds to it, and otherwise an infinite one."""
    rounded = exact.astype(actual.dtype)
    is_same_special = (np.isinf(actual) & (actual == rounded)) | (np.isnan(actual) & np.isnan(exact))
    error = np.nan_to_num(np.abs(actual - exact) / unit, nan=np.inf, posinf=np.inf)
    return np.where(is_same_special, 0, error).max()


SCOPE = {**TYPES, **{f.__name__: f for f in (erf, gate, sigmoid, softmax, convert, ulps, scaled_error, sliding_window_view)}, "np": np}

for line in sys.stdin:
    request = json.loads(line)
    arrays = {
        name: np.frombuffer(base64.b64decode(array["bytes"]), TYPES[array["dtype"]]).reshape(array["shape"])
        for name, array in request["arrays"].items()
    }
    try:
        result = np.asarray(eval(request["expression"], {**SCOPE, **arrays}))
        converted = round_once(result, TYPES[request["dtype"]])
        response = {"shape": result.shape, "bytes": base64.b64encode(converted.tobytes()).decode()}
    except Exception as error:  # noqa: BLE001 (the calling test reports it)
        response = {"error": repr(error)}
    print(json.dumps(response), flush=True)
