"""Times a warm call of a small function from Python, beside the same calls in C++.

usage: PYTHONPATH=build/python build/python-environment/bin/python benchmarks/python_calls.py
"""

import json
import subprocess
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import braze

CALLS = Path(__file__).resolve().parent.parent / "build/bin/braze-bench-calls"
ROUNDS = 7


def cpp_nanoseconds() -> float:
    options = ["--benchmark_filter=warm_hit", "--benchmark_format=json", "--benchmark_min_time=0.1"]
    printed = subprocess.run([CALLS, *options], check=True, capture_output=True).stdout
    return float(json.loads(printed)["benchmarks"][0]["real_time"])


def main() -> None:
    function = braze.jit(lambda a, b, c: braze.relu(a * b + c))
    pairs = [(np.zeros(n, np.float32), np.zeros(n, np.float32)) for n in range(1, 101)]

    def into_out() -> None:
        for x, y in pairs:
            function(x, x, x, out=y)

    def allocating() -> None:
        for x, _ in pairs:
            function(x, x, x)

    def python(calls: Callable[[], None]) -> Callable[[], float]:
        return lambda: timeit.timeit(calls, number=200) / 200 / len(pairs) * 1e9

    timers = {"C++": cpp_nanoseconds, "out=": python(into_out), "allocating": python(allocating)}
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    for name in timers:
        print(f"{name:12}{min(times[name] for times in rounds):8.0f} ns")


if __name__ == "__main__":
    main()
