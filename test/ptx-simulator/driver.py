"""Just enough of the CUDA driver API, through ctypes, to run PTX on NumPy arrays."""

import ctypes
import json
import os
import sys
import tempfile
from ctypes import byref, c_char_p, c_size_t, c_void_p

import numpy as np

cuda = ctypes.CDLL("libcuda.so.1")

ERROR_LOG, ERROR_LOG_BYTES = 5, 6
MAX_DYNAMIC_SHARED_BYTES = 8


class DriverError(Exception):
    pass


def get_error_text(describe, status):
    text = c_char_p()
    describe(status, byref(text))
    return text.value.decode()


def call_for_status(name, *arguments):
    return get_error_text(cuda.cuGetErrorName, getattr(cuda, name)(*arguments))


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        texts = (get_error_text(f, status) for f in (cuda.cuGetErrorName, cuda.cuGetErrorString))
        raise DriverError(": ".join(texts))


def create(name, *arguments):
    """Calls a function whose first parameter receives a handle or an address."""
    result = c_void_p()
    call(name, byref(result), *arguments)
    return result


def reset_context():
    call("cuInit", 0)
    call("cuDevicePrimaryCtxReset_v2", 0)
    call("cuCtxSetCurrent", create("cuDevicePrimaryCtxRetain", 0))


def load(ptx):
    log = ctypes.create_string_buffer(1024)
    options = (ctypes.c_int * 2)(ERROR_LOG, ERROR_LOG_BYTES)
    values = (c_void_p * 2)(ctypes.addressof(log), len(log))
    module = c_void_p()
    status = call_for_status("cuModuleLoadDataEx", byref(module), ptx.encode(), 2, options, values)
    if status != "CUDA_SUCCESS":
        raise DriverError(f"{status}: {log.value.decode()}")
    return module


def host(array):
    return c_void_p(array.ctypes.data)


def launch(module, name, grid, threads, arguments, shared=0):
    """Copies each array to the device and back. Other arguments are ctypes values."""
    function = create("cuModuleGetFunction", module, name.encode())
    call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, shared)
    values, copies = [], []
    for value in arguments:
        if isinstance(value, np.ndarray):
            array, size = value, c_size_t(value.nbytes)
            value = create("cuMemAlloc_v2", size)
            call("cuMemcpyHtoD_v2", value, host(array), size)
            copies.append((array, value, size))
        values.append(value)
    pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
    call(
        "cuLaunchKernel", function, *(*grid, 1, 1)[:3], threads, 1, 1, shared, None, pointers, None
    )
    for array, address, size in copies:
        call("cuMemcpyDtoH_v2", host(array), address, size)
        call("cuMemFree_v2", address)


def capture_outcome(run):
    """What `run` returns in a fresh context and what it counted, or else the driver's error."""
    reset_context()
    with tempfile.NamedTemporaryFile("r") as counters:
        os.environ["PTX_SIMULATOR_COUNTERS"] = counters.name
        try:
            return {**run(), "launches": [json.loads(line) for line in counters]}
        except DriverError as error:
            return {"fault": str(error)}
        finally:
            del os.environ["PTX_SIMULATOR_COUNTERS"]


def run_request(ptx, grid=(1,), threads=32, words=32, shared=0):
    """Runs the entry `main` on one buffer of 32-bit words that count up from zero."""
    data = np.arange(words, dtype=np.uint32)
    launch(load(ptx), "main", grid, threads, [data], shared)
    return {"data": data.tolist()}


if __name__ == "__main__":
    print(json.dumps(capture_outcome(lambda: run_request(**json.loads(sys.argv[1])))))
