"""Runs a published model through the `braze` command, beside ONNX Runtime."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

# Of each output's error, by its norm, over the norm of ONNX Runtime's output.
TOLERANCE = 2e-4


def run_braze(braze: Path, model: Path, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pairs = []
        for position, (key, array) in enumerate(feed.items()):
            np.save(folder / f"{position}.npy", array)
            pairs.append(f"{key}={folder / f'{position}.npy'}")
        command = [braze, "run", model, "--input", *pairs, "--output-dir", folder / "out"]
        count = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.count(b"\n")
        return [np.load(folder / "out" / f"output_{i}.npy") for i in range(count)]


def compare(braze: Path, model: Path, feed: dict[str, np.ndarray]) -> None:
    expected = onnxruntime.InferenceSession(model).run(None, feed)
    for ours, theirs in zip(run_braze(braze, model, feed), expected, strict=True):
        assert ours.shape == theirs.shape, (ours.shape, theirs.shape)
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        print(f"{model.name}: an output of shape {ours.shape} is off by {error:.1e}")
        assert error < TOLERANCE


def sentences(batch: int, length: int) -> dict[str, np.ndarray]:
    """Each sentence is shorter than the one before it, and is padded."""
    mask = (np.arange(length) < length - 3 * np.arange(batch)[:, None]).astype(np.int64)
    ids = np.random.default_rng(0).integers(1000, 20000, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("braze", type=Path)
    braze = parser.parse_args().braze
    model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for batch, length in (1, 12), (4, 37):
        compare(braze, model, sentences(batch, length))


if __name__ == "__main__":
    main()
