"""Times a peer's call on the CPU. The defaults are those of `braze bench`."""

import statistics
import time
from collections.abc import Callable


def median_microseconds(call: Callable[[], object], seconds: float = 0.5, fewest: int = 5) -> float:
    samples: list[float] = []
    spent = 0.0
    while len(samples) < fewest or spent < seconds:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
        spent += samples[-1]
    return 1e6 * statistics.median(samples)
