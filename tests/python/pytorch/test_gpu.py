"""Graphs of CUDA tensors. PyTorch traces them as fakes, and their parts run on the emulator."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import braze
from braze import _core
from braze.torch import _decompositions, _device, _part
from braze.torch._partition import partition

aten = torch.ops.aten
EMULATOR = "cuda-emulator"


class Emulated(_device.Target):
    """Stands for a GPU, while the tensors stay on the CPU."""

    def __init__(self, device):
        assert device == torch.device("cuda:0")
        super().__init__(torch.device("cpu"))

    def options(self, math):
        return _core.Options(math=math, device=EMULATOR)

    def run(self, function, builder, arguments, results):
        def moved(x):
            return x if isinstance(x, int) else braze.to_device(x, EMULATOR)

        there = [moved(x) for x in results]
        function.run(builder, [moved(x) for x in arguments], there, 0)
        for result, tensor in zip(results, there, strict=True):
            result.copy_(torch.from_dlpack(braze.to_device(tensor, "cpu")))


@pytest.fixture
def compiled_for_gpu(monkeypatch):
    monkeypatch.setattr(_part, "Target", Emulated)

    def compile_(function, inputs, weights=()):
        with FakeTensorMode(shape_env=ShapeEnv()):
            fakes = [torch.empty(x.shape, dtype=x.dtype, device="cuda:0") for x in inputs]
            module = make_fx(function, _decompositions())(*fakes)
        return partition(module, set(weights), _part.Settings())

    return compile_


def test_a_layer_runs_on_the_device_of_its_tensors(compiled_for_gpu):
    def layer(x, weights):
        return aten.softmax(aten.cumsum(aten.relu(aten.mm(x, weights)), 1), 1)

    inputs = torch.randn(9, 40) / 8, torch.randn(40, 100) / 8
    module, lacking = compiled_for_gpu(layer, inputs, weights=[1])
    assert lacking == []
    torch.testing.assert_close(module(*inputs), layer(*inputs))
    inputs[1].mul_(2)
    torch.testing.assert_close(module(*inputs), layer(*inputs))


def test_work_on_another_device_is_left_to_pytorch(compiled_for_gpu):
    _, lacking = compiled_for_gpu(
        lambda x: aten.exp(aten._to_copy(aten.neg(x), device="cpu")), [torch.randn(3)]
    )
    assert lacking == ["aten._to_copy.default", "aten.exp.default"]


@pytest.mark.parametrize("name", ["flash", "efficient", "cudnn"])
def test_each_of_cudas_attentions_is_lowered(compiled_for_gpu, record_property, name):
    operator = getattr(aten, f"_scaled_dot_product_{name}_attention").default
    record_property("lowered", [str(operator)])
    inputs = [torch.randn(2, 3, 16, 8) for _ in range(3)]
    bias = [] if name == "flash" else [torch.randn(2, 3, 16, 16)]

    def attend(q, k, v, *mask):
        rest = (*mask, False) if mask else ()
        return operator(q, k, v, *rest, 0.0, not mask, scale=0.5)[0]

    module, lacking = compiled_for_gpu(attend, inputs + bias)
    assert lacking == []
    expected = torch.nn.functional.scaled_dot_product_attention(
        *inputs, *bias, is_causal=not bias, scale=0.5
    )
    torch.testing.assert_close(module(*inputs, *bias), expected)


def test_a_gpus_work_joins_the_current_stream(monkeypatch):
    class Function:
        def run(self, _builder, arguments, _results, stream):
            seen.extend([arguments, stream])

    seen, device = [], torch.device("cuda:1")
    streams = {device: type("Stream", (), {"cuda_stream": 0x5000})}
    monkeypatch.setattr(torch.cuda, "current_stream", streams.get)
    _device.Target(device).run(Function(), print, [7], [])
    assert seen == [[7], 0x5000]
