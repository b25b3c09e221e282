"""`torch.compile(backend="braze")`, and braze beside PyTorch."""

import copy
import gc
import logging
import re
import weakref
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import braze
from braze.torch import _part, _weights


@pytest.fixture(autouse=True)
def inference():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def traces(monkeypatch):
    """A list with the number of packed weights, for each time that a part is traced."""
    found, build = [], _part.Part.build

    def counting(self, packed, *arguments):
        found.append(len(packed))
        return build(self, packed, *arguments)

    monkeypatch.setattr(_part.Part, "build", counting)
    return found


@pytest.fixture
def log(caplog):
    return lambda: [
        r.getMessage() for r in caplog.records if r.name == "braze" and r.levelno >= logging.INFO
    ]


def compiled(function, **options):
    return torch.compile(function, backend="braze", fullgraph=True, **options)


def assert_as_eager(function, *arguments, through=None):
    """With the same strides, and the same effect on the arguments."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    actual, expected = (through or compiled(function))(*ours), function(*theirs)
    assert_close((actual, ours), (expected, theirs), rtol=1e-4, atol=1e-5, check_stride=True)


def small_network():
    layers = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.SiLU(), nn.MaxPool2d(2)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5)).eval()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_network_is_one_part_with_packed_weights(layout, traces, log):
    network = small_network().to(memory_format=layout)
    function = compiled(network)
    for _ in range(3):
        assert_as_eager(network, torch.randn(2, 3, 8, 8).to(memory_format=layout), through=function)
    assert (traces, log()) == ([8], [])


def test_new_sizes_need_no_new_trace(traces, log):
    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.mix = nn.LayerNorm(16), nn.Linear(16, 48)

        def forward(self, x, past, offset):
            q, k, v = self.mix(self.norm(x)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
            k, v = torch.cat([past, k], 2), torch.cat([past, v], 2)
            y = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            return (
                y.transpose(1, 2).flatten(2) / k.shape[2]
                + torch.arange(x.shape[1])[:, None]
                + offset
            )

    layer = Attention()
    function = compiled(layer, dynamic=True)
    # These are in one class of sizes, with 8 lanes or with 16.
    for batch, length, past in (3, 40, 41), (4, 45, 47), (5, 42, 50):
        arguments = torch.randn(batch, length, 16), torch.randn(batch, 2, past, 8), 2 * past
        assert_as_eager(layer, *arguments, through=function)
    assert (len(traces), log()) == (1, [])


def test_numbers_that_change():
    def function(x, n, scale):
        return x[:n] * scale + n, x.shape[0] * 2 + n

    through = torch.compile(function, backend="braze")
    for n, scale in (2, 0.5), (3, 1.5), (-2, 2.5), (2**45, -1.0), (0, 0.5):
        assert_as_eager(function, torch.randn(6 + n % 3).double(), n, scale, through=through)


CHANGES = {
    "in place": lambda m: m.weight[17, 33].add_(5),
    "state dict": lambda m: m.load_state_dict(nn.Linear(100, 100).state_dict()),
    "new parameter": lambda m: setattr(m, "weight", nn.Parameter(torch.randn(100, 100))),
    "new data": lambda m: setattr(m.weight, "data", torch.randn(100, 100)),
    "through data": lambda m: m.weight.data.mul_(2),
    "small, through data": lambda m: m.bias.data[50].add_(1),
    "through numpy": lambda m: m.weight.detach().numpy().fill(torch.rand(()).item()),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_weight_is_noticed_and_in_the_end_not_packed(change, traces):
    layer, x = nn.Linear(100, 100), torch.randn(3, 100)
    function = compiled(layer)
    for _ in range(6):
        assert_close(function(x), layer(x), rtol=1e-4, atol=1e-4)
        change(layer)
    assert traces[:2] == [2, 2] and len(traces) == 3 and traces[2] < 2


def test_tensors_that_start_at_any_byte():
    """As those of a mapped safetensors file may."""

    def misaligned(tensor):
        memory = bytearray(b"?" + tensor.numpy().tobytes())
        return torch.frombuffer(memory, dtype=tensor.dtype, offset=1).view(tensor.shape)

    layer, x = nn.Linear(8, 8), misaligned(torch.randn(3, 8))
    layer.weight.data = misaligned(layer.weight.data)
    function = compiled(lambda x: x.add_(layer(x)))
    for _ in range(2):
        expected = x + layer(x)
        assert_close((function(x), x, braze.jit(double)(x)), (expected, expected, expected * 2))
        layer.weight.data.neg_()


def test_without_packing_any_write_is_seen():
    layer, x = nn.Linear(100, 100), torch.randn(3, 100)
    function = compiled(layer, options={"pack_weights": False})
    function(x)
    layer.weight.data[17, 33] = 50
    assert_as_eager(layer, x, through=function)


def test_weights_made_in_inference_mode_may_change():
    with torch.inference_mode():
        layer, x = nn.Linear(100, 100), torch.randn(3, 100)
        function = compiled(layer)
        function(x)
        layer.weight[17, 33] = 50
        assert_as_eager(layer, x, through=function)


def test_layers_that_share_a_graph_keep_their_own_weights(traces):
    gc.collect()
    apply = compiled(lambda layer, x: layer(x).tanh())
    layers, x = [nn.Linear(20, 20) for _ in range(4)], torch.randn(2, 20)
    for layer in layers * 3:
        assert_close(apply(layer, x), layer(x).tanh())
    assert traces == [2] * 4
    packings = [
        weakref.ref(found)
        for found in gc.get_objects()
        if type(found) is _weights.Packing and found.calls == 3
    ]
    del layers[1]
    gc.collect()
    assert sum(packing() is None for packing in packings) == 1


def test_mutated_inputs_and_buffers():
    def update(cache, x, at):
        cache[:, at] = x * 2
        cache[0].add_(1)
        x.t().neg_()
        return cache.sum(0)

    assert_as_eager(update, torch.randn(3, 9), torch.randn(3, 2), torch.tensor([4, 1]))

    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.zeros(30))

        def forward(self, x):
            return self.total.add_(x) * 1

    counter = compiled(Counter())
    assert [counter(torch.ones(30))[0].item() for _ in range(4)] == [1, 2, 3, 4]


def test_an_input_is_read_before_it_is_overwritten():
    def function(a, b, c):
        later = twice(b) + a + c
        a.copy_(b)
        c.mul_(3)
        return later

    assert_as_eager(function, *torch.randn(3, 5).clone().unbind())
    assert_as_eager(function, torch.randn(5), torch.randn(5), torch.randn(5))


def test_a_result_does_not_alias_the_input_that_it_was_copied_to():
    def function(x):
        x.copy_(y := x + 1)
        return y

    x = torch.zeros(3)
    compiled(function)(x).zero_()
    assert x.tolist() == [1, 1, 1]


def test_a_cache_is_updated_in_place(monkeypatch):
    def append(cache, key, at):
        return cache.index_copy_(1, at, key).sum(1)

    def refuse_large(shape, *arguments, allocate=torch.empty_permuted, **options):
        assert len(shape) < 3
        return allocate(shape, *arguments, **options)

    function, cache = compiled(append), torch.zeros(2, 50, 4)
    assert_as_eager(append, cache, torch.randn(2, 1, 4), torch.tensor([7]), through=function)
    monkeypatch.setattr(torch, "empty_permuted", refuse_large)
    version = cache._version
    assert function(cache, torch.ones(2, 1, 4), torch.tensor([9])).all() and cache[:, 9].all()
    assert cache._version > version


def test_arguments_that_alias_each_other():
    def function(a, b):
        a.mul_(2)
        return a + b

    x, y = torch.arange(6.0), torch.arange(6.0)
    assert_close((compiled(function)(x[:4], x[2:]), x), (function(y[:4], y[2:]), y))


def test_views_that_are_returned_alias_their_bases():
    def function(x):
        y = x.t() + 1
        return x[1:, ::2], y, y[2], (x * 2).expand(2, 3, 4)

    x = torch.randn(3, 4)
    results, expected = compiled(function)(x), function(x)
    assert_close(results, expected, check_stride=True)
    results[0].zero_(), results[2].fill_(7)
    assert x[1, 0] == 0 and results[1][2, 0] == 7


@torch.library.custom_op("braze_tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


twice.register_fake(torch.empty_like)


def test_what_braze_lacks_runs_between_its_parts(traces, log):
    def function(x):
        y = twice(x.t().sin()).cos()
        return torch.lgamma(y + 2) * y + x.t()

    assert_as_eager(function, torch.randn(3, 4))
    assert log() == [
        "braze: these operators run in PyTorch: aten.lgamma.default, braze_tests.twice.default"
    ]
    assert len(traces) == 3


def test_complex_numbers_random_numbers_and_sizes_from_data():
    def function(x):
        noise = torch.rand_like(x) + functional.dropout(x + 1, 0.5) * torch.randn(4)
        return noise, torch.fft.rfft(x * 2).abs() + 1, x[x * 3 > 0].exp()

    x = torch.randn(3, 4)
    torch.manual_seed(1)
    actual = compiled(function)(x)
    torch.manual_seed(1)
    assert_close(actual, function(x))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_floats(dtype, log):
    network, x = small_network().to(dtype), torch.randn(2, 3, 8, 8, dtype=dtype)
    tolerance = 4 * torch.finfo(dtype).eps
    assert_close(compiled(network)(x), network(x), rtol=tolerance, atol=tolerance)
    assert log() == []


def test_a_graph_that_needs_gradients_runs_in_pytorch(traces, log):
    layer, x = nn.Linear(4, 2), torch.randn(3, 4)
    function = compiled(layer)
    with torch.enable_grad():
        function(x).sum().backward()
    assert_close(layer.weight.grad, x.sum(0).expand(2, 4))
    assert traces == [] and len(log()) == 1 and "needs gradients" in log()[0]
    assert_as_eager(layer, x, through=function)
    assert traces == [2]


def test_a_frozen_or_no_grad_model_needs_no_no_grad(traces, log):
    frozen, layer, x = nn.Linear(4, 2).requires_grad_(False), nn.Linear(4, 2), torch.randn(3, 4)
    with torch.enable_grad():
        assert_as_eager(frozen, x)
        assert_as_eager(torch.no_grad()(lambda x: layer(x)), x)
    assert (traces, log()) == ([2, 2], [])


@pytest.mark.parametrize("index", [-1, 5])
def test_an_index_that_eager_refuses_is_refused(index):
    with pytest.raises(RuntimeError, match="embedding"):
        compiled(nn.Embedding(5, 3))(torch.tensor([index]))


@pytest.mark.parametrize(
    "arguments", [{"mode": "max-autotune"}, {"options": {"epilogue_fusion": True}}]
)
def test_inductors_settings_are_refused(arguments):
    with pytest.raises(Exception, match="max-autotune|epilogue_fusion"):
        compiled(torch.sin, **arguments)(torch.ones(2))


def test_kernels_run_on_pytorchs_threads():
    def workers():
        return sum(
            file.read_text() == "braze-worker\n" for file in Path("/proc/self/task").glob("*/comm")
        )

    threads, before = torch.get_num_threads(), workers()
    torch.set_num_threads(before + 3)
    try:
        assert_as_eager(lambda x: x.tanh().exp(), torch.randn(2000, 2000))
    finally:
        torch.set_num_threads(threads)
    assert workers() == before


def test_jit_takes_and_gives_tensors():
    function, x = braze.jit(lambda x: x * 2 + 1), torch.randn(4, 6)
    for given in x, x.t()[::2], x.bfloat16(), x[0, 0]:
        assert_close(function(given), given * 2 + 1)
    expected = x * 2 + 1
    assert function(x, out=x) is x and x._version > 0
    assert_close(function(torch.tensor([1 + 2j]).conj().imag), torch.tensor([-3.0]))
    assert_close(x, expected)


class Sentences(torch.utils.data.Dataset):
    def __init__(self):
        self.scale = braze.jit(double)

    def __len__(self):
        return 4

    def __getitem__(self, i):
        return self.scale(torch.arange(i + 1)), i


def double(x):
    return x * 2


@pytest.mark.parametrize("method", [None, "fork", "spawn"])
def test_the_collator_serves_a_data_loader(method):
    workers = {"num_workers": 2, "multiprocessing_context": method} if method else {}
    collator = braze.Collator(pad_value=-1, mask=True)
    _, (batch, labels) = torch.utils.data.DataLoader(Sentences(), 2, collate_fn=collator, **workers)
    assert_close(batch.values, torch.tensor([[0, 2, 4, -1], [0, 2, 4, 6]]))
    assert_close(
        (batch.lengths, batch.mask, labels), (labels + 1, batch.values >= 0, torch.tensor([2, 3]))
    )


def test_the_manuals_program_runs():
    page = (Path(__file__).parents[3] / "docs/tasks.md").read_text()
    (program,) = re.findall(r"^```python\n(import torch\n.*?)^```$", page, re.M | re.S)
    exec(compile(program, "docs/tasks.md", "exec"), {})
