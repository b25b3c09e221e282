"""Times sorts, scans, updates and transforms beside ONNX Runtime, and prints a Markdown table.

Each is a model of one node, whose results are first compared. Needs the packages in
requirements.txt.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from timing import median_microseconds

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    name: str
    operator: str
    inputs: Arrays
    # These follow the inputs among the node's operands. None leaves an operand out.
    constants: list[Any] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    # Of an output's error, by its norm, over the norm of ONNX Runtime's output.
    tolerance: float = 0

    def model(self) -> onnx.ModelProto:
        names = ["" if value is None else f"c{i}" for i, value in enumerate(self.constants)]
        outputs = [f"y{i}" for i in range(self.outputs)]
        graph = helper.make_graph(
            [helper.make_node(self.operator, [*self.inputs, *names], outputs, **self.attributes)],
            self.operator,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
                )
                for name, value in self.inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [
                numpy_helper.from_array(np.asarray(value), name)
                for name, value in zip(names, self.constants, strict=True)
                if name
            ],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        return onnx.shape_inference.infer_shapes(model)


def workloads() -> Iterator[Workload]:
    random = np.random.default_rng(1)

    def normal(*shape: int) -> NDArray[np.float32]:
        return random.standard_normal(shape, np.float32)

    yield Workload("Top 50 of 150,000", "TopK", {"x": normal(1, 150_000)}, [[50]], outputs=2)
    yield Workload("Sort of a million", "TopK", {"x": normal(10**6)}, [[10**6]], outputs=2)
    yield Workload("Running sum of a million", "CumSum", {"x": normal(10**6)}, [0], tolerance=1e-4)

    # As a detector's are: many boxes around each of a few objects, and most scores low.
    centres = random.uniform(0, 640, (60, 2))[random.integers(0, 60, 8400)] + 8 * normal(8400, 2)
    boxes = np.concatenate([centres, random.uniform(40, 120, (8400, 2))], 1).astype(np.float32)
    yield Workload(
        "Suppression over 8,400 boxes",
        "NonMaxSuppression",
        {"boxes": boxes[None], "scores": random.random((1, 1, 8400), np.float32) ** 4},
        [[300], np.float32([0.45]), np.float32([0.25])],
        {"center_point_box": 1},
    )
    yield Workload(
        "LSTM, 256 wide, 200 steps",
        "LSTM",
        {"x": normal(200, 1, 256)},
        [normal(1, 1024, 256) / 16, normal(1, 1024, 256) / 16, normal(1, 2048)],
        {"hidden_size": 256},
        tolerance=1e-5,
    )
    yield Workload(
        "STFT of 30 s at 16 kHz",
        "STFT",
        {"x": normal(1, 480_000, 1)},
        [160, np.hanning(400).astype(np.float32)],
        tolerance=1e-4,
    )
    for dtype, tolerance in (np.float32, 1e-5), (np.uint8, 1e-2):
        yield Workload(
            f"Antialiased 1920×1080 to 224×224, {dtype.__name__}",
            "Resize",
            {"x": random.integers(0, 256, (1, 3, 1080, 1920)).astype(dtype)},
            [None, None, [1, 3, 224, 224]],
            {"mode": "linear", "antialias": 1},
            tolerance=tolerance,
        )
    yield Workload(
        "Scatter-add of 100,000 rows of 64",
        "ScatterND",
        {
            "x": normal(10_000, 64),
            "rows": random.integers(0, 10_000, (100_000, 1)),
            "values": normal(100_000, 64),
        },
        attributes={"reduction": "add"},
        tolerance=1e-6,
    )


def session_of(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options)


def peer_microseconds(model: Path, inputs: Arrays, threads: int) -> float:
    session = session_of(model, threads)
    session.run(None, inputs)
    return median_microseconds(lambda: session.run(None, inputs))


def measure(workload: Workload, braze: Path, threads: int, folder: Path) -> tuple[float, float]:
    model = folder / "model.onnx"
    onnx.save(workload.model(), model)
    job: list[str | Path] = [model, f"--threads={threads}"]
    for name, values in workload.inputs.items():
        np.save(folder / name, values)
        job.append(f"--input={name}={folder / name}.npy")

    subprocess.run([braze, "run", *job, "--output-dir", folder], check=True, stdout=subprocess.PIPE)
    # On several threads, ONNX Runtime's ScatterND loses some of the values for a repeated index.
    for position, theirs in enumerate(session_of(model, 1).run(None, workload.inputs)):
        ours = np.load(folder / f"output_{position}.npy").astype(np.float64)
        assert ours.shape == theirs.shape, (workload.name, ours.shape, theirs.shape)
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        assert error <= workload.tolerance, (workload.name, error)

    report = json.loads(subprocess.check_output([braze, "bench", *job, "--json"]))
    return peer_microseconds(model, workload.inputs, threads), report["median_us"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    print("| Workload | ONNX Runtime, µs | braze, µs | Ratio |\n| --- | --: | --: | --: |")
    for workload in workloads():
        with tempfile.TemporaryDirectory() as folder:
            theirs, ours = measure(workload, arguments.braze, arguments.threads, Path(folder))
        print(f"| {workload.name} | {theirs:,.0f} | {ours:,.0f} | {theirs / ours:.1f}× |")


if __name__ == "__main__":
    main()
