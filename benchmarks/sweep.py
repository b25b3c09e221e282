"""Looks for cliffs: times random plain graphs beside ONNX Runtime and a copy, on one thread.

The report has the worst first. The floor is a copy that moves as many bytes as a graph's inputs and
outputs have. braze itself is a stricter peer: a graph that is faster unfused, or with narrower
registers, has met a poor choice. Needs the packages in requirements.txt.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as peer_errors
from sweep_graphs import PLAIN, Chain, draw_chain, draw_long_chain, draw_reshaped_chain
from sweep_layers import LAYERS
from timing import median_microseconds

SECONDS = 0.02
# A graph between half of the peer's speed and this is timed again. The least times count.
LEVEL = 0.95
ROUNDS = 3

Draws = Callable[[random.Random], Chain]


@dataclass
class Figures:
    number: int
    title: str
    peer_us: float
    floor_us: float
    braze_us: float
    compile_ms: float
    is_same: bool

    @property
    def speedup(self) -> float:
        return self.peer_us / self.braze_us

    def __str__(self) -> str:
        return (
            f"{self.number:5} {self.speedup:7.2f} {self.braze_us / self.floor_us:7.1f}"
            f" {self.braze_us:9.1f} {self.compile_ms:7.0f}  {self.title}"
            + ("" if self.is_same else "  (results differ)")
        )


def microseconds(call: Callable[[], object]) -> float:
    return median_microseconds(call, SECONDS, fewest=3)


def runnable(number: int, draws: Draws) -> tuple[Chain, onnxruntime.InferenceSession]:
    """The first graph in the sequence for `number` that ONNX Runtime has kernels for."""
    draw = random.Random(number)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    while True:
        chain = draws(draw)
        model = chain.model()
        try:
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
            # Some kernels refuse a type only when they run.
            session.run(None, {port.name: array_for(port) for port in model.graph.input})
        except (peer_errors.NotImplemented, peer_errors.Fail, peer_errors.RuntimeException):
            continue
        return chain, session


def array_for(port: onnx.ValueInfoProto) -> NDArray[Any]:
    tensor = port.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return np.ones([dimension.dim_value for dimension in tensor.shape.dim], dtype)


def bench(braze: Path, job: list[str | Path], variant: str = "") -> dict[str, float]:
    """`variant` is "unfused", or a CPU to compile for."""
    command = [braze, "bench", *job, "--json", f"--seconds={SECONDS}"]
    environment = dict(os.environ)
    if variant == "unfused":
        command.append("--no-fuse")
    elif variant:
        environment["BRAZE_CPU"] = variant
    report: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))
    return report


def measure(number: int, draws: Draws, folder: Path, arguments: argparse.Namespace) -> Figures:
    braze = arguments.braze
    chain, session = runnable(number, draws)
    model = chain.model()
    path = folder / f"{number}.onnx"
    onnx.save(model, path)
    draw = np.random.default_rng(number)
    job: list[str | Path] = [path, "--threads=1"]
    binding = session.io_binding()
    inputs = {port.name: array_for(port) for port in model.graph.input}
    for name, values in inputs.items():
        if values.dtype.kind == "f":
            values[...] = draw.standard_normal(values.shape, np.float32)
        else:
            low, high = (0, 2) if values.dtype == bool else (1, 256)
            values[...] = draw.integers(low, high, values.shape, np.uint8)
        np.save(folder / name, values)
        job.append(f"--input={name}={folder / name}.npy")
        binding.bind_cpu_input(name, values)
    output = array_for(model.graph.output[0])
    binding.bind_output(chain.value, "cpu", 0, output.dtype, output.shape, output.ctypes.data)
    session.run_with_iobinding(binding)

    is_same = True
    if not arguments.no_check:
        subprocess.check_output([braze, "run", *job, "--output-dir", folder])
        result = np.load(folder / "output_0.npy").astype(np.float64)
        finite = np.isfinite(output)
        error = np.linalg.norm(result[finite] - output[finite])
        # ONNX Runtime rounds half floats after each operation, and truncates resized bytes.
        is_same = bool(error <= 1e-2 * np.linalg.norm(output[finite].astype(np.float64)))
        is_same &= np.array_equal(result[~finite], output[~finite], equal_nan=True)

    moved = output.nbytes + sum(values.nbytes for values in inputs.values())
    source, target = np.ones((2, moved // 2), np.uint8)
    floor = microseconds(lambda: np.copyto(target, source))
    figures = Figures(number, " ".join(chain.steps), np.inf, floor, np.inf, np.inf, is_same)
    for _ in range(ROUNDS):
        if arguments.beside:
            theirs = bench(braze, job, arguments.beside)["median_us"]
        else:
            theirs = microseconds(lambda: session.run_with_iobinding(binding))
        report = bench(braze, job)
        figures.peer_us = min(figures.peer_us, theirs)
        figures.braze_us = min(figures.braze_us, report["median_us"])
        figures.compile_ms = min(figures.compile_ms, report["compile_ms"])
        if not 0.5 < figures.speedup < LEVEL:
            break
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=int, nargs="*", help="their numbers; by default, 0 to 399")
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--keep", type=Path, help="a folder to leave the models in")
    parser.add_argument("--no-check", action="store_true", help="do not compare the results")
    parser.add_argument("--layers", action="store_true", help="draw from sweep_layers.py")
    parser.add_argument("--beside", help="time braze as the peer: 'unfused', or for a named CPU")
    form = parser.add_mutually_exclusive_group()
    for flag, chains, meaning in [
        ("--long", draw_long_chain, "draw four to ten operations"),
        ("--reshaped", draw_reshaped_chain, "draw two operations with a reshape between them"),
    ]:
        form.add_argument(flag, dest="chains", action="store_const", const=chains, help=meaning)
    arguments = parser.parse_args()
    operations = LAYERS if arguments.layers else PLAIN
    draws = partial(arguments.chains or draw_chain, operations=operations)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        numbers = arguments.graphs or range(400)
        rows = [measure(number, draws, folder, arguments) for number in numbers]
    print("graph speedup  /floor  time, us compile")
    for row in sorted(rows, key=lambda row: row.speedup):
        print(row)
    compile_times = [row.compile_ms for row in rows]
    behind = sum(row.speedup < LEVEL for row in rows)
    speedup = statistics.geometric_mean(row.speedup for row in rows)
    share = statistics.geometric_mean(row.floor_us / row.braze_us for row in rows)
    median = statistics.median(compile_times)
    print(f"{behind} of {len(rows)} are under {LEVEL}x {arguments.beside or 'ONNX Runtime'}.")
    print(f"The geometric mean is {speedup:.2f}x, and {share:.0%} of the floor.")
    print(f"Compiling takes a median of {median:.0f} ms, and at most {max(compile_times):.0f}.")


if __name__ == "__main__":
    main()
