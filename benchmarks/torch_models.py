"""Times the modules of model_cases.py under torch.compile, and prints a Markdown table.

Each back end runs in a process of its own, with empty caches, and its results are checked against
eager mode's. braze's wheel must be installed beside the packages in requirements.txt.
"""

import argparse
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch
from model_cases import MODULES
from timing import median_microseconds
from torch._inductor import config as inductor
from torch.utils._pytree import tree_leaves

BACK_ENDS = ["eager", "inductor", "braze"]


def measure(name: str, back_end: str, threads: int) -> tuple[float, float]:
    """Returns the milliseconds of a call, and the seconds to the first result."""
    torch.manual_seed(1)
    torch.set_num_threads(threads)
    inductor.freezing = True
    module, inputs, _ = MODULES[name]()
    with tempfile.TemporaryDirectory() as cache, torch.no_grad():
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache, BRAZE_CACHE_DIR="")
        expected = tree_leaves(module.eval()(*inputs))
        start = time.perf_counter()
        model = module if back_end == "eager" else torch.compile(module, backend=back_end)
        results = tree_leaves(model(*inputs))
        first = time.perf_counter() - start
        for actual, wanted in zip(results, expected, strict=True):
            if not (actual - wanted).norm() <= 2e-4 * wanted.norm():
                raise ValueError(f"{name}: a result of {back_end} is wrong")
        return median_microseconds(lambda: model(*inputs), seconds=2) / 1e3, first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("names", nargs="*", default=sorted(MODULES), metavar="MODEL")
    arguments = parser.parse_args()
    print(
        "| Model | Eager | Inductor | braze | Over the better | First result, s: Inductor | braze |"
    )
    print("| --- |" + " --: |" * 6)
    speedups = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in arguments.names:
            runs = [pool.submit(measure, name, end, arguments.threads) for end in BACK_ENDS]
            times, firsts = zip(*(run.result() for run in runs), strict=True)
            speedups.append(min(times[:-1]) / times[-1])
            cells = [*(f"{t:.1f}" for t in times), f"{speedups[-1]:.2f}×"]
            cells += [f"{first:.0f}" for first in firsts[1:]]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"| Geometric mean | | | | {statistics.geometric_mean(speedups):.2f}× | | |")


if __name__ == "__main__":
    main()
