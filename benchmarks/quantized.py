"""Quantises two of model_cases.py's models with ONNX Runtime's tools, and times them beside it.

Needs the packages in requirements.txt.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from model_peer import inputs_of
from models import check, job_of, named_inputs, time_peer
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

ROUNDS = 3


def to_4_bits(case: Path, target: Path) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(case / "model.onnx"), block_size=32)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target), use_external_data_format=True)


def to_8_bits(case: Path, target: Path) -> None:
    samples = iter([{name: np.load(path) for name, path in named_inputs(case).items()}])
    quantize_static(
        case / "model.onnx",
        target,
        SimpleNamespace(get_next=lambda: next(samples, None)),
        QuantFormat.QDQ,
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )


#: How each model is quantised, and how far apart the engines' results may be, by the norm. A last
#: bit moves an activation that is quantised to another step.
MODELS: dict[str, tuple[Callable[[Path, Path], None], float]] = {
    "SmolLM2, one token": (to_4_bits, 2e-4),
    "ResNet-18": (to_8_bits, 0.2),
}


def speedup(braze: Path, case: Path, threads: int, tolerance: float) -> float:
    job = job_of(case, threads)
    theirs, ours = [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as temporary:
            expected, actual = Path(temporary, "theirs"), Path(temporary, "ours")
            theirs.append(time_peer("onnxruntime", case, threads, expected)["call"])
            subprocess.check_output([braze, "run", *job, "--output-dir", actual])
            check(actual, expected, tolerance)
        report = json.loads(subprocess.check_output([braze, "bench", *job, "--json"]))
        ours.append(float(report["median_us"]) / 1e3)
    return min(theirs) / min(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the folder that model_cases.py filled")
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    arguments = parser.parse_args()
    print("| Speed over ONNX Runtime | One thread | Two |\n| --- | --: | --: |")
    for name, (quantize, tolerance) in MODELS.items():
        with tempfile.TemporaryDirectory() as temporary:
            case = Path(temporary)
            quantize(arguments.cases / name, case / "model.onnx")
            for path in inputs_of(arguments.cases / name):
                shutil.copy(path, case)
            ratios = [speedup(arguments.braze, case, threads, tolerance) for threads in (1, 2)]
        print(f"| {name} |", *(f"{ratio:.2f}× |" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
