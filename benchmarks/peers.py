"""Times braze beside ONNX Runtime, PyTorch eager, Inductor and XLA, and prints a Markdown table.

Every result is first compared with PyTorch's in float64. Needs the packages in requirements.txt.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import onnxruntime
import torch
from matplotlib.figure import Figure
from timing import median_microseconds
from workloads import WORKLOADS, Workload, export

PEERS = ["ONNX Runtime", "PyTorch", "Inductor", "XLA"]
Times = dict[str, float]


def peer_calls(
    workload: Workload, inputs: dict[str, Any], model: Path, threads: int
) -> list[Callable[[], Any]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    tensors = [torch.from_numpy(values) for values in inputs.values()]
    arrays = [jax.device_put(values) for values in inputs.values()]
    inductor = torch.compile(workload.in_torch, dynamic=False)
    xla = jax.jit(workload.in_jax)
    return [
        lambda: session.run(None, inputs)[0],
        lambda: workload.in_torch(*tensors),
        lambda: inductor(*tensors),
        lambda: xla(*arrays).block_until_ready(),
    ]


def measure(workload: Workload, braze: Path, threads: int, folder: Path) -> Times:
    random = np.random.default_rng(1)
    inputs = {
        f"x{position}": random.standard_normal(shape).astype(workload.dtype)
        for position, shape in enumerate(workload.shapes)
    }
    tensors = tuple(torch.from_numpy(values) for values in inputs.values())
    expected = workload.in_torch(*(tensor.double() for tensor in tensors)).numpy()
    tolerance = 100 * float(np.finfo(workload.dtype).eps)
    model = folder / "model.onnx"
    export(workload, model)

    times: Times = {}
    for peer, call in zip(PEERS, peer_calls(workload, inputs, model, threads), strict=True):
        np.testing.assert_allclose(np.asarray(call()), expected, tolerance, tolerance, err_msg=peer)
        time.sleep(0.3)  # Until the last engine's threads have gone idle.
        call()
        times[peer] = median_microseconds(call)

    job: list[str | Path] = [model, f"--threads={threads}"]
    for name, values in inputs.items():
        np.save(folder / name, values)
        job.append(f"--input={name}={folder / name}.npy")
    subprocess.run([braze, "run", *job, "--output-dir", folder], check=True, capture_output=True)
    np.testing.assert_allclose(np.load(folder / "output_0.npy"), expected, tolerance, tolerance)
    report = json.loads(subprocess.check_output([braze, "bench", *job, "--json"]))
    return times | {"braze": report["median_us"], "compile": report["compile_ms"]}


def speedup(times: Times) -> float:
    return min(times[peer] for peer in PEERS) / times["braze"]


def draw(speedups: dict[str, float], path: Path) -> None:
    ordered = sorted(speedups, key=speedups.__getitem__)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(ordered, [speedups[name] - 1 for name in ordered], left=1)
    axes.bar_label(bars, [f"{speedups[name]:.1f}×" for name in ordered], padding=3)
    axes.set_xscale("log")
    axes.set_xlabel("braze's speed over the fastest of four peers")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="where to draw the speedups")
    arguments = parser.parse_args()
    # XLA has no setting for its threads, and starts one for each CPU that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    torch.set_num_threads(arguments.threads)

    columns = [*PEERS, "braze"]
    print("| Workload |", " | ".join(columns), "| Over the best | Compile, ms |")
    print("| --- |" + " --: |" * (len(columns) + 2))
    speedups: dict[str, float] = {}
    for name, workload in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as folder:
            times = measure(workload, arguments.braze, arguments.threads, Path(folder))
        speedups[name] = speedup(times)
        cells = " | ".join(f"{times[column]:,.0f}" for column in columns)
        print(f"| {name} | {cells} | {speedups[name]:.1f}× | {times['compile']:.0f} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(speedups.values()):.1f}×")
    if arguments.chart:
        draw(speedups, arguments.chart)


if __name__ == "__main__":
    main()
