"""The operations that NumPy lacks. The C++ tests check their arithmetic; these check that each
keyword reaches the option of its name."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same

import braze

HEADERS = Path(__file__).parents[2] / "include/braze/ops"


def run(function, *arguments, **options):
    return braze.jit(lambda *traced: function(*traced, **options))(*arguments)


def test_every_operation_of_the_headers_is_here():
    text = "".join(header.read_text() for header in HEADERS.glob("*.h"))
    results = "Expr|LoopStep|TopKResult|RecurrentResult|PoolResult|std::vector<Expr>"
    names = set(re.findall(rf"^(?:BRAZE_API|inline) (?:{results}) (\w+)\(", text, re.M))
    # The first is a detail, and the second is `x[start:stop:step]`.
    assert len(names) > 150
    assert {name for name in names if not hasattr(braze, name)} == {"activation", "slice"}


def test_every_public_function_and_class_has_a_docstring_and_a_type():
    stub = Path(braze.__file__).with_name("_core.pyi").read_text()
    for name, value in {**vars(braze), **vars(braze.onnx)}.items():
        if name.startswith("_") or not getattr(value, "__module__", "").startswith("braze"):
            continue
        assert value.__doc__, name
        if type(value).__name__ == "nb_func":
            assert "\n" in value.__doc__.strip() and f"def {value.__name__}(" in stub, name
        elif inspect.isfunction(value):
            assert "return" in value.__annotations__, name


def test_activations(random):
    x = random(50) * 3
    sigmoid, softplus = 1 / (1 + np.exp(-x)), np.log1p(np.exp(x))
    inner = np.float32(np.sqrt(2 / np.pi)) * (x + 0.044715 * x**3)
    assert_same(run(braze.leaky_relu, x, slope=0.5), np.where(x < 0, x / 2, x))
    assert_same(run(braze.selu, x, alpha=2, gamma=3), 3 * np.where(x > 0, x, 2 * np.expm1(x)))
    assert_same(run(braze.celu, x, alpha=2), np.where(x > 0, x, 2 * np.expm1(x / 2)))
    assert_same(run(braze.hard_sigmoid, x, alpha=0.1, beta=0.3), np.clip(0.1 * x + 0.3, 0, 1))
    assert_same(run(braze.gelu, x, approximate="tanh"), x / 2 * (1 + np.tanh(inner)))
    assert_same(run(braze.silu, x), x * sigmoid)
    assert_same(run(braze.mish, x), x * np.tanh(softplus))


def normalized(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def test_normalisations(random):
    x, scale, bias = random(2, 3, 4), random(4), random(4)
    options = {"scale": scale, "bias": bias, "epsilon": 0.5}
    assert_same(
        run(braze.layer_norm, x, axis=(1, 2), **options), normalized(x, (1, 2), 0.5) * scale + bias
    )
    assert_same(
        run(braze.instance_norm, x, channels_last=True, **options),
        normalized(x, 1, 0.5) * scale + bias,
    )
    groups = normalized(x.reshape(2, 3, 2, 2), (1, 3), 0.5).reshape(x.shape)
    assert_same(run(braze.group_norm, x, 2, channels_last=True, **options), groups * scale + bias)
    given = (x - bias) / np.sqrt(scale**2 + 0.5) * scale + bias
    assert_same(run(braze.batch_norm, x, bias, scale**2, channels_last=True, **options), given)
    assert_same(run(braze.lp_normalize, x, axis=0, p=1), x / np.abs(x).sum(0))
    powers = np.exp(x) * (bias > 0)
    assert_same(run(braze.softmax, x, mask=bias > 0), powers / powers.sum(-1, keepdims=True))


def test_pools(random):
    x = random(1, 2, 7, 7)

    def windows(padding, fill):
        padded = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=fill)
        return sliding_window_view(padded, (2, 2), (2, 3))[:, :, ::2, ::2]

    for given, padding in [
        ("same_upper", [(0, 1)] * 2),
        ("same_lower", [(1, 0)] * 2),
        ("valid", [(0, 0)] * 2),
        (1, [(1, 1)] * 2),
        ((0, 1), [(0, 0), (1, 1)]),
        (((1, 0), (0, 1)), [(1, 0), (0, 1)]),
    ]:
        expected = windows(padding, -np.inf).max((4, 5))
        assert_same(run(braze.max_pool, x, kernel=2, strides=2, padding=given), expected)
    ones, nans = windows([(1, 1)] * 2, 0), windows([(0, 1)] * 2, np.nan)
    assert_same(run(braze.avg_pool, x, (2, 2), 2, 1, count_include_pad=True), ones.mean((4, 5)))
    assert_same(run(braze.avg_pool, x, 2, 2, ceil_mode=True), np.nanmean(nans, (4, 5)))
    assert_same(run(braze.lp_pool, x, 2, 2, 1, p=1), np.abs(ones).sum((4, 5)))
    values, indices = run(braze.max_pool_with_indices, x, kernel=(2,), dilations=2)
    assert_same([values, x.ravel()[indices]], [np.maximum(x[..., :-2], x[..., 2:])] * 2)
    assert_same(run(braze.global_avg_pool, x, channels_last=True), x.mean((1, 2), keepdims=True))
    assert_same(run(braze.adaptive_max_pool, x, 1), x.max((2, 3), keepdims=True))


def test_convolutions_and_attention(random):
    x, w = random(1, 4, 9), random(6, 2, 3)
    taps = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1)]), 5, 2)[:, :, ::3, ::2]
    expected = np.einsum("gctk,gock->got", taps.reshape(2, 2, -1, 3), w.reshape(2, 3, 2, 3))
    y = run(braze.conv, x, w, strides=3, padding=1, dilations=2, groups=2)
    assert_same(y, expected.reshape(1, 6, -1))
    back = run(braze.conv_transpose, y, w, 3, 1, dilations=2, groups=2)
    assert np.isclose((back * x).sum(), (y * y).sum(), rtol=1e-5)
    longer = run(braze.conv_transpose, y, w, 3, 1, dilations=2, groups=2, output_padding=1)
    assert longer.shape == (1, 4, 10)

    q, k, v, mask = random(2, 3, 4), random(2, 3, 4), random(2, 3, 4), random(3, 3)
    powers = np.tril(np.exp(q @ k.mT * 0.3 + mask))
    expected = powers / powers.sum(-1, keepdims=True) @ v
    assert_same(run(braze.attention, q, k, v, mask=mask, causal=True, scale=0.3), expected)


def test_quantisation(random):
    x, scale, zero = random(3, 2), np.float32([0.1, 0.2, 0.3]), np.int8([1, 2, 3])
    q = run(braze.quantize, x, scale, np.int8, zero_point=zero, axis=0)
    assert_same(q, (np.round(x / scale[:, None]) + zero[:, None]).astype(np.int8))
    assert_same(
        run(braze.dequantize, q, scale, zero_point=zero, axis=0),
        (q - zero[:, None]) * scale[:, None],
    )
    assert_same(run(braze.unpack_int4, np.uint8([0x21])), np.uint8([1, 2]))


def test_resampling():
    x = np.float32([0, 10, 20])
    assert_same(
        run(braze.resize, x, 5, "linear", coordinates="align_corners"),
        np.float32([0, 5, 10, 15, 20]),
    )
    for rounding, picked in {
        "half_down": [0, 0, 1],
        "half_up": [0, 1, 1],
        "floor": [0, 0, 0],
        "ceil": [1, 1, 1],
    }.items():
        assert_same(
            run(braze.resample, x, np.float32([0.2, 0.5, 0.7]), rounding=rounding), x[picked]
        )
    image, grid = x.reshape(1, 1, 3) + 1, np.float32([[[0.5], [2]]])
    for outside, beyond in {"zeros": 0, "border": 21, "reflection": 11}.items():
        sampled = run(braze.grid_sample, image, grid, padding_mode=outside, align_corners=True)
        assert_same(sampled, np.float32([[[16, beyond]]]))
    ramp = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    pooled = run(
        braze.roi_align,
        ramp,
        np.float32([[0, 0, 8, 8]]),
        np.array([0]),
        1,
        2,
        spatial_scale=0.5,
        sampling_ratio=2,
    )
    assert_same(pooled, np.float32([[[[6.5, 8.5]]]]))
    cube = np.arange(8).reshape(8, 1, 1)
    assert_same(run(braze.depth_to_space, cube, 2, "channels_outer"), cube.reshape(2, 2, 2))


def test_audio_and_noise(random):
    signal = random(40, dtype=np.float64)
    window = np.hanning(9)[:-1]
    spectra = np.fft.rfft(sliding_window_view(signal, 8)[::4] * window)
    found = run(lambda x: braze.stft(x, braze.hann_window(8, dtype=np.float64), 4), signal)
    assert_same(found, np.stack([spectra.real, spectra.imag], -1))
    assert_same(run(lambda x: braze.irfft(braze.rfft(x), 40), signal), signal)
    assert_same(run(braze.blackman_window, 9, periodic=False), np.blackman(9).astype(np.float32))
    filters = run(
        braze.mel_weights, 400, 8, sample_rate=8000, min_frequency=1000, max_frequency=2000
    )
    assert filters[51:100].any(1).all() and not filters[:50].any() and not filters[101:].any()
    noise = braze.jit(lambda seed: braze.random_normal(seed, (100, 100)))
    assert (
        abs(noise(1).std() - 1) < 0.05
        and (noise(1) == noise(1)).all()
        and (noise(1) != noise(2)).any()
    )


def test_gathers_updates_and_selection():
    x, at = np.arange(10, 15), np.array([4, 9, 4])
    assert_same(run(braze.gather, x, at, out_of_range="fill", fill=-1), np.array([14, -1, 14]))
    assert_same(run(braze.dynamic_slice, x, 3, 3, out_of_range="clamp"), np.array([13, 14, 14]))
    assert_same(run(braze.update_slice, x, 1, at), np.array([10, 4, 9, 4, 14]))
    for combine, last in {
        "replace": 2,
        "add": 18,
        "multiply": 56,
        "max": 14,
        "min": 2,
        "mean": 6,
    }.items():
        changed = run(braze.scatter_elements, x, at, 2, combine=combine, drop_out_of_range=True)
        assert changed.tolist() == [10, 11, 12, 13, last]
    assert_same(run(braze.top_k, x, 2, descending=False), (x[:2], np.arange(2)))
    boxes, scores = (
        np.float32([[[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]]]),
        np.float32([[[0.5, 0.9, 0.1]]]),
    )
    assert run(braze.non_max_suppression, boxes, scores)[:, 2].tolist() == [1, 2]
    assert run(braze.non_max_suppression, boxes, scores, iou_threshold=0.9, score_threshold=0.2)[
        :, 2
    ].tolist() == [
        1,
        0,
    ]


def test_index_maps():
    x = np.arange(6).reshape(2, 3)
    shifted = run(
        braze.reindex, x, shape=(3, 2), map=lambda i, j: ((1 - j).clip(max=5), i + 1), fill=-1
    )
    assert shifted.tolist() == [[4, 1], [5, 2], [-1, -1]]
    spread = braze.jit(lambda x: braze.scatter(x, 12, lambda i, j: 6 * i + 2 * j))
    assert spread(x, out=np.full(12, 9)).tolist() == [0, 9, 1, 9, 2, 9, 3, 9, 4, 9, 5, 9]


def test_loops(random):
    frames = random(5, 3)

    def smooth(state, frame):
        return {"sum": state["sum"] + frame, "steps": state["steps"] + 1}, state["sum"]

    state, before = run(
        lambda x: braze.scan(smooth, {"steps": 0, "sum": x[0] * 0}, x, reverse=True), frames
    )
    assert_same(state, {"steps": 5, "sum": frames.sum(0)})
    assert_same(before, frames[::-1].cumsum(0)[::-1] - frames)
    total, nothing = run(lambda x: braze.loop(lambda s, i: (s + x[i], None), x[0], 3), frames)
    assert_same(total, frames[0] + frames[:3].sum(0))
    assert nothing is None

    def halve(state, _step):
        return (state[1] > 2, state[1] / 2), state[1]

    assert run(lambda x: braze.loop_while(halve, (True, x))[1], np.float32(16)).tolist() == [
        16,
        8,
        4,
        2,
    ]
    with pytest.raises(ZeroDivisionError):
        run(lambda x: braze.loop(lambda s, i: 1 / 0, x, 3), frames)


def test_recurrent_layers(random):
    x, h, c = random(1, 2, 3), random(2, 4), random(2, 4)
    w, r, bias = random(16, 3), random(16, 4), random(16)
    gates = x[0] @ w.T + h @ r.T + bias
    i, o, f = np.split(1 / (1 + np.exp(-gates[:, :12])), 3, 1)
    cell = f * c + i * np.tanh(gates[:, 12:])
    hidden = o * np.tanh(cell)
    assert_same(
        run(braze.lstm, x, w, r, input_bias=bias, hidden=h, cell=c), (hidden[None], hidden, cell)
    )
    plain = run(
        braze.rnn, x, w[:4], r[:4], recurrent_bias=bias[:4], hidden=h, activations=[braze.relu]
    )
    assert_same(plain[1], np.maximum(gates[:, :4], 0))
    z, reset = np.split(1 / (1 + np.exp(bias[:8] - gates[:, :8])), 2, 1)
    candidate = np.tanh(x[0] @ w[8:12].T + reset * (h @ r[8:12].T))
    gated = run(braze.gru, x, w[:12], r[:12], hidden=h, linear_before_reset=True)
    assert_same(gated[1], (1 - z) * candidate + z * h)


def test_an_unknown_word_lists_the_known_ones(random):
    with pytest.raises(
        braze.UsageError, match="'same' is unknown; expected one of 'valid', 'same_upper'"
    ):
        run(braze.max_pool, random(1, 1, 4), kernel=2, padding="same")


def test_a_mode_is_matched_by_its_text():
    assert run(braze.pad, np.arange(2), pad_width=1, mode=np.str_("wrap")).tolist() == [1, 0, 1, 0]
    with pytest.raises(braze.UsageError, match="is unknown"):
        run(braze.pad, np.arange(2), pad_width=1, mode=", ")
