"""Exports or downloads the whole models that models.py times, each into a folder of its own.

A folder holds model.onnx and input_0.npy, input_1.npy and so on. Needs the network, and the
packages in requirements.txt.
"""

import argparse
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from torch import Tensor, nn

Arrays = Sequence[NDArray[Any]]
Writer = Callable[[Path], Arrays]
"""Writes a model to a path, and returns its inputs."""

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SENTENCES = "Xenova/all-MiniLM-L6-v2"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


class Call(nn.Module):  # type: ignore[misc]
    """Calls `function` with a module and the inputs, so that the results can be picked."""

    def __init__(self, module: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.module = module
        self.function = function

    def forward(self, *inputs: Tensor) -> Sequence[Tensor]:
        return self.function(self.module, *inputs)


class UNet(nn.Module):  # type: ignore[misc]
    """One level, with all the coarser ones inside it."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.enter = self.convolutions(inputs, width)
        self.inner = UNet(width, 2 * width, depth - 1) if depth > 1 else None
        self.enlarge = nn.ConvTranspose2d(2 * width, width, 2, stride=2)
        self.leave = self.convolutions(2 * width, width)

    @staticmethod
    def convolutions(inputs: int, width: int) -> nn.Module:
        layers = []
        for channels in inputs, width:
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        x = self.enter(x)
        if self.inner is None:
            return x
        return self.leave(torch.cat([x, self.enlarge(self.inner(torch.max_pool2d(x, 2)))], dim=1))


class Module(NamedTuple):
    module: nn.Module
    inputs: Sequence[Tensor]
    #: For each input, the axis whose length may vary, or -1.
    axes: Sequence[int] = ()


def export(make: Callable[[], Module], path: Path) -> Arrays:
    module, inputs, axes = make()
    shapes = tuple({axis: torch.export.Dim.DYNAMIC} if axis >= 0 else {} for axis in axes)
    with torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs),
            path,
            dynamic_shapes=(shapes,) if axes else None,
            verbose=False,
        )
    return [tensor.numpy() for tensor in inputs]


def vision(module: nn.Module, side: int = 224) -> Module:
    """The weights are random. One pass gives the batch norms statistics that suit them."""
    for parameter in module.parameters():
        if parameter.dim() == 1:
            nn.init.uniform_(parameter, 0.2, 0.6)
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([torch.randn(4, 3, side, side)], module)
    return Module(module, [torch.randn(1, 3, side, side)])


def classifier(name: str) -> Module:
    return vision(timm.create_model(name))


def words(*shape: int) -> Tensor:
    return torch.randint(1000, 20_000, shape)


def encoder(name: str, *inputs: Tensor, axes: Sequence[int] = ()) -> Module:
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    if model.config.is_encoder_decoder:
        model = model.encoder
    return Module(Call(model, lambda module, *xs: module(*xs)[:1]), inputs, axes)


def next_token(model: nn.Module, tokens: Tensor, *past: Tensor) -> Sequence[Tensor]:
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(keys, values, layer)
    logits = model(tokens, past_key_values=cache, logits_to_keep=1).logits
    return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def decoder(tokens: int, earlier: int) -> Module:
    model = transformers.AutoModelForCausalLM.from_pretrained(DECODER, dtype=torch.float32)
    with torch.no_grad():
        past = next_token(model, words(1, earlier))[1:] if earlier else ()
    inputs = [words(1, tokens), *(part.contiguous() for part in past)]
    return Module(Call(model, next_token), inputs, [1 if tokens > 1 else -1] + [2] * len(past))


MODULES: dict[str, Callable[[], Module]] = {
    "ResNet-18": lambda: classifier("resnet18"),
    "ResNet-50": lambda: classifier("resnet50"),
    "MobileNet V2": lambda: classifier("mobilenetv2_100"),
    "EfficientNet B0": lambda: classifier("efficientnet_b0"),
    "ConvNeXt Nano": lambda: classifier("convnext_nano"),
    "U-Net": lambda: vision(nn.Sequential(UNet(3, 16, 4), nn.Conv2d(16, 2, 1)), side=256),
    "DINOv2 Small": lambda: encoder("facebook/dinov2-small", torch.randn(1, 3, 224, 224)),
    "DistilBERT": lambda: encoder("distilbert/distilbert-base-uncased", words(1, 128), axes=[1]),
    "Whisper Tiny encoder": lambda: encoder("openai/whisper-tiny", torch.randn(1, 80, 3000) / 2),
    "SmolLM2, prompt": lambda: decoder(tokens=128, earlier=0),
    "SmolLM2, one token": lambda: decoder(tokens=1, earlier=256),
}


def published(repository: str, file: str, *inputs: NDArray[Any]) -> Writer:
    def write(path: Path) -> Arrays:
        shutil.copyfile(hf_hub_download(repository, file), path)
        return inputs

    return write


def sentences(file: str, *shape: int) -> Writer:
    tokens = words(*shape).numpy()
    return published(SENTENCES, file, tokens, np.ones_like(tokens), np.zeros_like(tokens))


def cases() -> dict[str, Writer]:
    torch.manual_seed(1)
    # Every other phoneme is a blank. Without noise, each engine gives the same speech.
    phonemes = torch.randint(14, 60, (1, 61)).numpy() * (np.arange(61) % 2 == 0)
    return {
        **{name: partial(export, make) for name, make in MODULES.items()},
        "MiniLM, 12 tokens": sentences("onnx/model.onnx", 1, 12),
        "MiniLM, 8 × 64 tokens": sentences("onnx/model.onnx", 8, 64),
        "MiniLM, 8-bit": sentences("onnx/model_quantized.onnx", 1, 128),
        "Piper": published(
            "rhasspy/piper-voices", VOICE, phonemes, np.array([61]), np.float32([0, 1, 0])
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, write in cases().items():
        case = folder / name
        if (case / "input_0.npy").exists():
            continue
        print(name, flush=True)
        case.mkdir(parents=True, exist_ok=True)
        for position, values in reversed(list(enumerate(write(case / "model.onnx")))):
            np.save(case / f"input_{position}.npy", values)


if __name__ == "__main__":
    main()
