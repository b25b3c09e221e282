"""Compares what the `braze` command makes of a model with what ONNX Runtime does."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

# Of each output's error, by its norm, over the norm of ONNX Runtime's output.
TOLERANCE = 2e-4


def run_braze(braze: Path, model: Path, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pairs = []
        for position, (key, array) in enumerate(feed.items()):
            np.save(folder / f"{position}.npy", array)
            pairs.append(f"{key}={folder / f'{position}.npy'}")
        command = [
            str(braze),
            "run",
            str(model),
            "--input",
            *pairs,
            f"--output-dir={folder / 'out'}",
        ]
        count = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.count(b"\n")
        return [np.load(folder / "out" / f"output_{i}.npy") for i in range(count)]


def compare(braze: Path, model: Path, feed: dict[str, np.ndarray]) -> None:
    expected = onnxruntime.InferenceSession(model).run(None, feed)
    for ours, theirs in zip(run_braze(braze, model, feed), expected, strict=True):
        assert ours.shape == theirs.shape, (ours.shape, theirs.shape)
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        print(f"{model.name}: an output of shape {ours.shape} is off by {error:.1e}")
        assert error < TOLERANCE
