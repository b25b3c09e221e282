"""Runs ONNX Runtime's own operators and a published model through `braze`, beside ONNX Runtime."""

import argparse
from pathlib import Path

import decoder_operators
import numpy as np
from comparison import compare
from huggingface_hub import hf_hub_download


def sentences(batch: int, length: int) -> dict[str, np.ndarray]:
    """Each sentence is shorter than the one before it, and is padded."""
    mask = (np.arange(length) < length - 3 * np.arange(batch)[:, None]).astype(np.int64)
    ids = np.random.default_rng(0).integers(1000, 20000, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("braze", type=Path)
    braze = parser.parse_args().braze
    decoder_operators.check(braze)
    model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for batch, length in (1, 12), (4, 37):
        compare(braze, model, sentences(batch, length))


if __name__ == "__main__":
    main()
