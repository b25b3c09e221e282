"""gpu_models.py BRAZE DEVICE: checks and times products and whole models beside PyTorch eager.

PyTorch's products are cuBLAS's, with TF32 off. The models have random weights, so nothing is
downloaded. The exit status is 1 if one of braze's results is wrong.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers
from gpu_peer import median_microseconds
from torch import Tensor, nn

Case = tuple[nn.Module, list[Tensor]]
#: How far a result may be from PyTorch's, by the norm.
TOLERANCES = {torch.float32: 2e-4, torch.float16: 2e-3}


class Product(nn.Module):  # type: ignore[misc]
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b


class Encoder(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.model = transformers.BertModel(
            transformers.BertConfig(
                hidden_size=width, num_hidden_layers=6, intermediate_size=4 * width
            )
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens)[0]


def product(dtype: torch.dtype, rows: int, terms: int, columns: int) -> Case:
    return Product(), [torch.randn(rows, terms).to(dtype), torch.randn(terms, columns).to(dtype)]


def classifier(name: str) -> Case:
    """One pass gives the batch norms statistics that suit the weights."""
    module = torchvision.models.get_model(name)
    for parameter in module.parameters():
        if not parameter.any():
            nn.init.normal_(parameter, std=0.02)
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], module)
    return module, [torch.randn(1, 3, 224, 224)]


def encoder(width: int, tokens: int) -> Case:
    return Encoder(width), [torch.randint(1000, 20_000, (1, tokens))]


CASES: dict[str, Callable[[], Case]] = {
    f"{name} product, {' x '.join(map(str, sizes))}": partial(product, dtype, *sizes)
    for name, dtype in (("f32", torch.float32), ("f16", torch.float16))
    for sizes in ((1024, 1024, 1024), (4096, 4096, 4096), (8192, 768, 3072), (1, 4096, 4096))
} | {
    "ResNet-18": partial(classifier, "resnet18"),
    "ResNet-50": partial(classifier, "resnet50"),
    "MobileNet V2": partial(classifier, "mobilenet_v2"),
    "EfficientNet B0": partial(classifier, "efficientnet_b0"),
    "ConvNeXt Tiny": partial(classifier, "convnext_tiny"),
    "ViT-B/16": partial(classifier, "vit_b_16"),
    "BERT, 6 x 384, 12 tokens": partial(encoder, 384, 12),
    "BERT, 6 x 768, 128 tokens": partial(encoder, 768, 128),
}


@torch.no_grad()  # type: ignore[untyped-decorator]
def export(name: str, folder: Path) -> None:
    torch.manual_seed(1)
    module, inputs = CASES[name]()
    folder.mkdir()
    torch.save((module.eval(), inputs), folder / "case.pt")
    names = [f"input_{i}" for i in range(len(inputs))]
    torch.onnx.export(
        module, tuple(inputs), folder / "model.onnx", input_names=names, verbose=False
    )
    for input_name, tensor in zip(names, inputs, strict=True):
        np.save(folder / f"{input_name}.npy", tensor.numpy())


@torch.no_grad()  # type: ignore[untyped-decorator]
def compare(braze: str, device: str, folder: Path) -> tuple[bool, str]:
    """Returns whether braze's result is right, and the cells of its row."""
    module, inputs = torch.load(folder / "case.pt", weights_only=False, map_location=device)
    expected = module(*inputs).cpu()
    eager = median_microseconds(lambda: module(*inputs))

    job: list[str | Path] = [folder / "model.onnx", "--device", device]
    job += [f"--input={path.stem}={path}" for path in folder.glob("input_*.npy")]
    try:
        subprocess.check_output([braze, "run", *job, "--output-dir", folder / "results"])
        bench = subprocess.check_output([braze, "bench", *job, "--replay", "--json"])
    except subprocess.CalledProcessError:
        return False, f"FAILED | {eager:.1f} | | "
    actual = torch.from_numpy(np.load(folder / "results/output_0.npy")).double()
    error = float((actual - expected).norm() / expected.double().norm())
    is_right = error <= TOLERANCES[expected.dtype]
    own = json.loads(bench)["median_us"]
    verdict = "" if is_right else ", WRONG"
    return is_right, f"{own:.1f} | {eager:.1f} | {eager / own:.2f} | {error:.1e}{verdict}"


def main(braze: str, device: str) -> int:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cudnn.benchmark = True
    torch.cuda.set_device(torch.device(device).index or 0)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(i)) for i in range(len(CASES))]
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            list(pool.map(export, CASES, folders))
        print("\n| Work | braze, us | PyTorch eager, us | braze's speed over that | Error |")
        print("| --- | ---: | ---: | ---: | ---: |")
        failed = False
        for name, folder in zip(CASES, folders, strict=True):
            is_right, cells = compare(braze, device, folder)
            print(f"| {name} | {cells} |", flush=True)
            failed |= not is_right
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
