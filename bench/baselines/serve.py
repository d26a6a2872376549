"""Serves one baseline to main.js: one JSON request and one JSON response per line."""

import importlib
import json
import sys
import time

import numpy as np

DTYPES = {"f32": "float32", "bf16": "uint16", "i8": "int8", "u8": "uint8", "i32": "int32"}


def load(spec):
    """Reads a tensor into memory that starts on a cache line. bf16 comes as the same values in f32."""
    values = np.fromfile(spec["path"], DTYPES[spec["dtype"]]).reshape(spec["shape"])
    if spec["dtype"] == "bf16":
        values = (values.astype(np.uint32) << 16).view(np.float32)
    memory = np.empty(values.nbytes + 64, np.uint8)
    aligned = memory[-memory.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    aligned[...] = values
    return aligned


def sample_timings(run, budget_ms):
    """The same method as lib/api/timing.ts."""
    samples, repeats, deadline = [], 1, time.perf_counter() + budget_ms / 1e3
    while len(samples) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        elapsed = (time.perf_counter() - start) * 1e3
        if elapsed < 0.2:
            repeats *= 2
        else:
            samples.append(elapsed / repeats)
    return samples


def serve(baseline):
    run = None
    for line in sys.stdin:
        action, request = json.loads(line)
        if action == "describe":
            response = baseline.describe()
        elif action == "time":
            response = sample_timings(run, request["budgetMs"])
        else:
            prepared = baseline.prepare(request["op"], [load(spec) for spec in request["inputs"]], request["directory"])
            response = prepared
            if isinstance(prepared, tuple):
                run, fetch = prepared
                start = time.perf_counter()
                results = run()
                response = {"firstMs": (time.perf_counter() - start) * 1e3, "paths": []}
                for index, result in enumerate(results if isinstance(results, tuple) else [results]):
                    response["paths"].append(f"{request['directory']}/{sys.argv[1]}.{index}")
                    np.asarray(fetch(result), np.float64).tofile(response["paths"][-1])
        print(json.dumps(response), flush=True)


serve(importlib.import_module(f"baseline_{sys.argv[1]}"))
