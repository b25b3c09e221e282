"""PyTorch's own operator samples, through AOTAutograd and braze, beside eager mode."""

import warnings

import pytest
import torch
from torch._functorch.aot_autograd import aot_function, make_boxed_func
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import braze.torch
from braze.torch._part import Part, Settings
from braze.torch._partition import partition

aten = torch.ops.aten

#: Of the largest finite element, or of 1. Sums in another order and 4-ULP functions stay within it.
TOLERANCE = 2e-5

#: Their results are unspecified.
UNINITIALIZED = {
    *("empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"),
    *("resize_", "resize_as_"),
}

#: These write to their arguments, so each call gets copies. The others keep their samples' strides.
MUTATING = {"nn.functional.batch_norm", "nn.functional.instance_norm", "native_batch_norm"}

CASES = [
    pytest.param(op, dtype, id=f"{op.full_name}-{str(dtype).removeprefix('torch.')}")
    for op in op_db
    for dtype in (torch.float32, torch.int64, torch.bool)
    if dtype in op.supported_dtypes("cpu") and op.name not in UNINITIALIZED
]


@pytest.fixture(autouse=True)
def record_lowered(monkeypatch, record_property):
    """Gives the operators that braze has run in this test."""
    names, run = set(), Part.run

    def recording(self, *arguments):
        names.update(str(node.target) for node in self.graph.nodes)
        return run(self, *arguments)

    monkeypatch.setattr(Part, "run", recording)
    yield names
    record_property("lowered", sorted(names))


def assert_agrees(actual, expected, spread=0):
    actual, expected = pytree.tree_leaves(actual), pytree.tree_leaves(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        tolerance = 0
        if isinstance(theirs, torch.Tensor) and (theirs.is_floating_point() or theirs.is_complex()):
            sizes = theirs.to_dense().abs().nan_to_num(0, 0, 0).flatten().tolist()
            tolerance = TOLERANCE * max([1, *sizes]) * torch.finfo(theirs.dtype).eps / 2**-23
        torch.testing.assert_close(
            ours, theirs, rtol=0, atol=max(tolerance, spread), equal_nan=True
        )


def run_sample(op, sample):
    """The results of braze and of eager mode, and whether all ran in braze.

    It is `None` if PyTorch cannot trace the sample, or gets another result from its own graph.
    """
    leaves, structure = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    positions = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    graphs = []

    def function(*tensors):
        given = dict(zip(positions, tensors, strict=True))
        first, args, kwargs = structure.unflatten(given.get(i, x) for i, x in enumerate(leaves))
        return op.op(first, *args, **kwargs)

    def choose_later(module, _inputs):
        graphs.append(module)
        return make_boxed_func(lambda *inputs: graphs[-1].forward(*inputs))

    def call(callee):
        torch.manual_seed(0)
        return callee(
            *(torch.clone(leaves[i]) if op.name in MUTATING else leaves[i] for i in positions)
        )

    traced = aot_function(function, choose_later, decompositions=braze.torch._decompositions())
    try:
        expected = call(function)
        assert_agrees(call(traced), expected)
    except Exception:
        return None
    if not graphs:
        return None
    outer, lacking = partition(graphs[0], set(), Settings())
    graphs.append(outer)
    return call(traced), expected, not lacking


def check_sort(op, sample, actual, _expected):
    """Unless asked, eager mode's sort is not stable. braze's always is."""
    options = dict(zip(("dim", "descending"), sample.args, strict=False)) | sample.kwargs
    assert_agrees(actual, op.op(sample.input, **options | {"stable": True}))


def check_top_k(_op, sample, actual, expected):
    """Which of equal elements it takes is unspecified."""
    (values, indices), dim = actual, sample.args[1] if len(sample.args) > 1 else -1
    assert_agrees((values, sample.input.gather(dim, indices)), (expected[0], expected[0]))
    assert values.ndim == 0 or indices.sort(dim)[0].diff(dim=dim).all()


def check_attention(op, sample, actual, expected):
    """Scores in the thousands magnify rounding, so the order of a sum shows. braze may differ from
    eager mode by as much as moving the inputs by one unit in the last place makes that differ."""

    def nudge(x):
        is_float = isinstance(x, torch.Tensor) and x.is_floating_point()
        return x * (1 + torch.randint_like(x, -1, 2) * 2**-23) if is_float else x

    spread = 0
    for nudged in [sample.transform(nudge) for _ in range(16)]:
        torch.manual_seed(0)
        moved = op.op(nudged.input, *nudged.args, **nudged.kwargs)[0] - expected[0]
        spread = max(spread, moved.nan_to_num().abs().max().item())
    assert_agrees(actual, expected, spread)


#: Where braze differs by design, and what is checked in place of equal results.
BY_DESIGN = {
    "sort": check_sort,
    "argsort": check_sort,
    "topk": check_top_k,
    "nn.functional.multi_head_attention_forward": check_attention,
}


@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_agrees_with_eager(op, dtype, request, record_lowered):
    torch.manual_seed(0)
    samples = list(op.sample_inputs("cpu", dtype))
    if request.config.getoption("--quick"):
        samples = samples[len(samples) // 2 :][:1]
    compared = 0
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # An operator that braze has little to do with is left after its first samples.
        for tried, sample in enumerate(samples):
            if tried >= 3 and compared == 0:
                break
            if outcome := run_sample(op, sample):
                actual, expected, is_all_in_braze = outcome
                try:
                    if op.full_name in BY_DESIGN:
                        BY_DESIGN[op.full_name](op, sample, actual, expected)
                    else:
                        assert_agrees(actual, expected)
                except AssertionError as error:
                    error.add_note(f"for {sample}")
                    raise
                compared += is_all_in_braze
    if not record_lowered:
        pytest.skip("no sample gives braze anything to run")


#: What no sample reaches.
OTHER_OVERLOADS = [
    lambda x: (x & 5, x | 5, x ^ 5, x << 2, x >> 1, x << x.abs(), x >> x.abs()),
    lambda x: (aten.clamp_max(x, 2), aten.div.Scalar_mode(x, 2, rounding_mode="floor")),
    lambda x: (x.clone().fill_(x[0, 1]), aten.squeeze.dims(x[None], [0, 1]) + 1),
    lambda x: (x.view(torch.float64).signbit(), x[:1].clone().as_strided((1, 4), (1, 1)) + 1),
    lambda x: torch.empty_strided((3, 4), (1, 3), dtype=x.dtype).copy_(x),
]


@pytest.mark.parametrize("function", OTHER_OVERLOADS)
def test_other_overloads(function, caplog):
    x = torch.arange(-5, 7).reshape(3, 4)
    assert_agrees(torch.compile(function, backend="braze", fullgraph=True)(x), function(x))
    assert "run in PyTorch" not in caplog.text
