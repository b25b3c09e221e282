"""Runs one of model_cases.py's folders in ONNX Runtime or OpenVINO, for models.py.

It saves the outputs, and prints what it measured as JSON. Each engine gets a process of its own,
since a pool of threads that spins would slow the next.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from timing import median_microseconds

Runner = Callable[[], Sequence[Any]]


def inputs_of(case: Path) -> list[Path]:
    return sorted(case.glob("input_*.npy"), key=lambda path: int(path.stem.split("_")[1]))


def in_onnxruntime(library: ModuleType, model: Path, inputs: list[Any], threads: int) -> Runner:
    options = library.SessionOptions()
    options.intra_op_num_threads = threads
    session = library.InferenceSession(model, options)
    named = dict(zip((port.name for port in session.get_inputs()), inputs, strict=True))
    return lambda: session.run(None, named)


def in_openvino(library: ModuleType, model: Path, inputs: list[Any], threads: int) -> Runner:
    core = library.Core()
    graph = core.read_model(model)
    graph.reshape({position: list(values.shape) for position, values in enumerate(inputs)})
    # On a CPU with bf16 instructions, it would otherwise round to that type.
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(graph, "CPU", options).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def peak_mebibytes() -> float:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["VmHWM"].split()[0]) / 1024


def main() -> None:
    engines = {"onnxruntime": in_onnxruntime, "openvino": in_openvino}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=engines)
    parser.add_argument("case", type=Path)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("threads", type=int)
    arguments = parser.parse_args()
    inputs = [np.load(path) for path in inputs_of(arguments.case)]
    # This keeps OpenVINO from reporting its use over the network.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    library = __import__(arguments.engine)

    before = peak_mebibytes()
    start = time.perf_counter()
    model = arguments.case / "model.onnx"
    run = engines[arguments.engine](library, model, inputs, arguments.threads)
    outputs = run()
    figures = {"first": time.perf_counter() - start, "memory": peak_mebibytes() - before}
    for position, values in enumerate(outputs):
        np.save(arguments.outputs / f"output_{position}.npy", values)

    print(json.dumps(figures | {"call": median_microseconds(run) / 1e3}))


if __name__ == "__main__":
    main()
