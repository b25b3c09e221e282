"""gpu_models.py STEP BRAZE DEVICE FOLDER: times products and whole models beside PyTorch eager.

The step `prepare` exports them into the folder and runs each once, several at a time. The step
`time` then needs the GPU to itself.

PyTorch's products are cuBLAS's, with TF32 off. The models have random weights, so nothing is
downloaded. The exit status is 1 if one of braze's results is wrong.
"""

import json
import subprocess
import sys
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


def job_in(folder: Path, device: str) -> list[str | Path]:
    inputs = [f"--input={path.stem}={path}" for path in folder.glob("input_*.npy")]
    return [folder / "model.onnx", "--device", device, *inputs]


@torch.no_grad()  # type: ignore[untyped-decorator]
def prepare(braze: str, device: str, name: str, folder: Path) -> None:
    torch.manual_seed(1)
    module, inputs = CASES[name]()
    folder.mkdir(parents=True, exist_ok=True)
    # The result of an earlier run must not stand in for one that fails.
    (folder / "output_0.npy").unlink(missing_ok=True)
    torch.save((module.eval(), inputs), folder / "case.pt")
    names = [f"input_{i}" for i in range(len(inputs))]
    torch.onnx.export(
        module, tuple(inputs), folder / "model.onnx", input_names=names, verbose=False
    )
    for input_name, tensor in zip(names, inputs, strict=True):
        np.save(folder / f"{input_name}.npy", tensor.numpy())
    run: list[str | Path] = [braze, "run", *job_in(folder, device), "--output-dir", folder]
    subprocess.run(run, stdout=subprocess.DEVNULL, check=False)


@torch.no_grad()  # type: ignore[untyped-decorator]
def compare(braze: str, device: str, folder: Path) -> tuple[bool, str]:
    """Returns whether braze's result is right, and the cells of its row."""
    module, inputs = torch.load(folder / "case.pt", weights_only=False, map_location=device)
    expected = module(*inputs).cpu()
    eager = median_microseconds(lambda: module(*inputs))

    job = job_in(folder, device)
    # A call that checks indices waits for its verdict, so it cannot be captured.
    job += ["--replay"] if inputs[0].is_floating_point() else []
    try:
        actual = torch.from_numpy(np.load(folder / "output_0.npy")).double()
        bench = subprocess.check_output([braze, "bench", *job, "--json"])
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False, f"FAILED | {eager:.1f} | | "
    error = float((actual - expected).norm() / expected.double().norm())
    is_right = error <= TOLERANCES[expected.dtype]
    own = json.loads(bench)["median_us"]
    verdict = "" if is_right else ", WRONG"
    return is_right, f"{own:.1f} | {eager:.1f} | {eager / own:.2f} | {error:.1e}{verdict}"


def main(step: str, braze: str, device: str, folder: str) -> int:
    folders = [Path(folder, str(i)) for i in range(len(CASES))]
    if step == "prepare":
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            list(pool.map(partial(prepare, braze, device), CASES, folders))
        print(f"{len(CASES)} exported")
        return 0

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cudnn.benchmark = True
    torch.cuda.set_device(torch.device(device).index or 0)
    print("\n| Work | braze, us | PyTorch eager, us | braze's speed over that | Error |")
    print("| --- | ---: | ---: | ---: | ---: |")
    failed = False
    for name, case in zip(CASES, folders, strict=True):
        is_right, cells = compare(braze, device, case)
        print(f"| {name} | {cells} |", flush=True)
        failed |= not is_right
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
