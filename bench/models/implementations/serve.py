"""Answers main.js, as serve.js does."""

import json
import os
import resource
import sys
import time

selected_work = None


def sample_timings(run, budget_ms):
    samples, deadline = [], time.perf_counter() + budget_ms / 1e3
    while not samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        samples.append((time.perf_counter() - start) * 1e3)
    return samples


def select_and_run(run):
    """Makes `run` the work that is timed from now on, and runs it once."""
    global selected_work
    selected_work = run
    return run()


def serve(**actions):
    actions["time"] = lambda budgetMs: sample_timings(selected_work, budgetMs)
    actions["peakBytes"] = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    # Halide prints its warnings on stdout, where they would be parsed as responses.
    responses = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        action, details = json.loads(line)
        print(json.dumps(actions[action](**details)), file=responses, flush=True)
