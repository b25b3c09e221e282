"""Functions that NumPy has too give its types and its values."""

import copy
import itertools
import math

import numpy as np
import pytest
from support import assert_as_numpy, assert_same

import braze

TYPES = [bool, np.uint8, np.int8, np.int32, np.int64, np.uint64, np.float16, np.float32, np.float64]
UFUNCS = {
    name: ufunc
    for name, ufunc in vars(np).items()
    if isinstance(ufunc, np.ufunc) and hasattr(braze, name) and name == ufunc.__name__
    if ufunc.signature is None
}


def edges(dtype):
    if dtype is bool:
        return np.array([False, True] * 5)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, -1, -2, -7]).astype(dtype)
        return np.concatenate([small, np.array([limits.min, limits.max], dtype)])
    return np.array([0, -0.0, 0.1, 1, -2.5, 3.5, 7, np.inf, -np.inf, np.nan], dtype)


def check_all(name, operand_lists):
    """In one function, since compiling takes most of the time. braze refuses what NumPy does."""
    accepted, expected = [], []
    for operands in operand_lists:
        try:
            with np.errstate(all="ignore"):
                expected.append(getattr(np, name)(*operands))
            accepted.append(operands)
        except TypeError:
            with pytest.raises(TypeError):
                braze.jit(getattr(braze, name))(*operands)
    each = braze.jit(lambda lists: [getattr(braze, name)(*operands) for operands in lists])
    assert_same(each(accepted), expected)


@pytest.mark.parametrize("name", [name for name, ufunc in UFUNCS.items() if ufunc.nin == 1])
def test_unary_functions(name):
    # NumPy's reciprocal of the integer 0 is unspecified.
    check_all(
        name,
        [
            [edges(dtype)[name == "reciprocal" :: 2 if name == "reciprocal" else 1]]
            for dtype in TYPES
        ],
    )


@pytest.mark.parametrize("name", [name for name, ufunc in UFUNCS.items() if ufunc.nin == 2])
def test_binary_functions(name):
    mixed = [(np.uint8, np.int8), (np.int64, np.uint64), (np.int32, np.float32), (bool, np.float16)]
    pairs = [(dtype, dtype) for dtype in (bool, np.uint8, np.int32, np.float32)] + mixed
    operands = [[edges(a)[:, None], edges(b)] for a, b in pairs]
    if name == "power":  # NumPy refuses an integer's negative power.
        operands = [[a, b if b.dtype.kind == "f" else b[:5]] for a, b in operands]
    check_all(name, operands)


def test_every_pair_of_types_is_promoted_as_in_numpy():
    pairs = list(itertools.product([np.ones(1, dtype) for dtype in TYPES] + [2, 2.5], repeat=2))

    def check(pairs_of_exprs):
        for (a, b), (x, y) in zip(pairs, pairs_of_exprs, strict=True):
            for operation in np.multiply, np.true_divide, np.maximum:
                assert operation(x, y).dtype == operation(a, b).dtype
        return pairs_of_exprs[0][0]

    braze.jit(check)(pairs)


def test_bytes_over_a_float_are_floats():
    pixels = np.arange(256, dtype=np.uint8)
    assert_as_numpy(lambda _, x: (x / 255.0, x / np.float32(255), x // 2, x * 2, x + True), pixels)


def test_integers_compare_exactly_with_any_number():
    x = np.array([0, 200, 255], np.uint8)
    assert_as_numpy(lambda _, x: (x < 300, x == -1, x >= 2**63, x > -5), x)
    for number in -1, 200, 256, 2**63:
        assert_as_numpy(lambda _, x, n: (x < n, x == n, x.astype(np.uint64) > n), x, number)


def test_a_number_that_does_not_fit_is_refused():
    x = np.ones(3, np.uint8)
    with pytest.raises(braze.UsageError, match="300 does not fit u8"):
        braze.jit(lambda x: x + 300)(x)
    add = braze.jit(lambda x, n: x + n)
    assert_same(add(x, 255), x + 255)
    with pytest.raises(braze.UsageError, match="256"):
        add(x, 256)


def test_arithmetic_on_numbers_alone_stays_weak(random):
    assert_as_numpy(lambda _, x, rate, n: x * (1 - rate) + n / 2 + n // 2, random(5), 0.25, 7)


NUMBER_RULES = [
    lambda xp, x, n: (xp.concat([x] * n), xp.ones((2,) * n), xp.tile(x, n * [2])),
    lambda xp, x, n: (
        x + 10**-n,
        x * n**-1,
        x * n**2,
        x * 2.0**-n,
        x * (1 << n),
        x * divmod(7, n)[1],
    ),
    lambda xp, x, n: (x * ((n > 0) + (n > 1)), x * ((n > 0) - (n < 0)), x * abs(-n), x * ~n),
    lambda xp, x, n: (x.astype(np.uint8) * xp.maximum(n, 1), x * xp.sqrt(n), x * np.sqrt(n)),
    lambda xp, x, n: {f"top{n}": x * n.bit_length(), f"{n / 3:.1f}": x * math.trunc(n / 3)},
    lambda xp, x, n: (xp.clip(x.astype(np.uint8), -n, 150 * n), xp.clip(x, a_min=0, a_max=n)),
]


@pytest.mark.parametrize("function", NUMBER_RULES, ids=range(len(NUMBER_RULES)))
def test_a_number_that_is_an_argument_behaves_as_in_python(function):
    assert_as_numpy(function, np.float32([1.5, 200, 3]), 2)


def test_a_dynamic_length_behaves_as_an_int(random):
    def function(x):
        n = x.shape[0]
        numbers = np.sqrt(n), n & 3, n >> 1, divmod(n, 4)[1], +n, n // -2, n % -3, np.float32(2) * n
        numbers += ~n, round(n), round(n * 3, -1), math.trunc(n)
        return {f"{n:d}": [x[np.arange(n)] * number for number in numbers]}

    compiled = braze.jit(function, dynamic_axes={"x": 0})
    for length in 5, 6:
        assert_same(compiled(x := random(length)), function(x))


def test_a_number_is_rounded_before_it_is_compared_with_half_floats():
    assert_as_numpy(lambda _, x, n: (x == 0.1, x > 0.3, x == n), np.float16([0.1, 0.3]), 0.1)


def test_updates_check_their_positions_and_values(random):
    put = braze.jit(lambda x, at: x.at[at].set(9))
    for at in -5, 4, np.array(-8):
        with pytest.raises(braze.RuntimeError):
            put(random(4), at)
    fill = braze.jit(lambda x: x.at[0].set(2.7).at[1:].set(np.ones((1, 2), int)))
    assert fill(np.zeros(3, int)).tolist() == [2, 1, 1]
    with pytest.raises(braze.UsageError, match="300"):
        braze.jit(braze.full_like)(np.ones(2, np.uint8), 300)


def test_in_place_operators_keep_the_type(random):
    def accumulate(_, x, y):
        x = x.copy()
        x += y
        return x

    assert_as_numpy(accumulate, random(4), random(4, dtype=np.float64))
    with pytest.raises(TypeError, match="cannot store float64 in int32"):
        braze.jit(accumulate)(None, random(4, dtype=np.int32), random(4))


FUNCTIONS = [
    lambda xp, x: (xp.hstack(x), xp.hstack(x[0]), xp.vstack(x[0]), xp.vecdot(x, x[0]), x.trace(1)),
    lambda xp, x: (
        x.diagonal(-1, 2, 1),
        xp.diag(x[0], 9),
        xp.diag(x[0, 0], 1),
        xp.diag(x[0, 0], -2),
    ),
    lambda xp, x: (xp.nan_to_num(x / x.dtype.type(0)), xp.isclose(x, x + 1e-6), xp.sort(x, None)),
    lambda xp, x: [np.linalg.norm(x, p, 1) for p in (None, 0, 1, 3, np.inf)] + [np.linalg.norm(x)],
    lambda xp, x: (xp.linspace(x[0] * 1.0, x[1] * 2.0, 3), x.nonzero(), np.shape(x)),
    lambda xp, x: (x.sum(), x.sum(1), x.sum(axis=(0, -1), keepdims=True), x.sum(dtype=np.float64)),
    lambda xp, x: (x.prod(0), x.max(-1), x.min(), x.any(1), x.all(0), xp.count_nonzero(x, 2)),
    lambda xp, x: (x.mean(1), x.var(0, ddof=1), xp.std(x, axis=-1, correction=1, keepdims=True)),
    lambda xp, x: (x.argmax(), x.argmin(1, keepdims=True), xp.argsort(x, 1, stable=True)),
    lambda xp, x: (x.cumsum(), x.cumprod(0), xp.cumulative_sum(x, axis=1, include_initial=True)),
    lambda xp, x: (x.reshape(-1, 2), x.reshape((4, 6)), x.ravel(), x.T, x.mT, x.transpose(1, 0, 2)),
    lambda xp, x: (x.swapaxes(0, -1), xp.moveaxis(x, (0, 1), (2, 0)), xp.flip(x), xp.flip(x, 1)),
    lambda xp, x: (xp.expand_dims(x, (0, -1)), x[:1].squeeze(0), xp.broadcast_to(x, (2, 2, 3, 4))),
    lambda xp, x: (xp.tile(x, 2), xp.tile(x, (2, 1, 1, 2)), x.repeat(2, 1), x.repeat([2, 0], 0)),
    lambda xp, x: (xp.roll(x, 5), xp.roll(x, (1, -6), (0, 2)), xp.diff(x), xp.diff(x, 2, 1)),
    lambda xp, x: (xp.concat([x, x * 0.5], 1), xp.concat([x, x], None), xp.stack([x, x], -1)),
    lambda xp, x: (xp.split(x, 2, -1), xp.split(x, [1, 9], 1), xp.unstack(x, axis=1)),
    lambda xp, x: (
        xp.pad(x, 1),
        xp.pad(x, (0, 2), "reflect"),
        xp.pad(x, [(0, 0), (5, 1), (0, 1)], "wrap"),
    ),
    lambda xp, x: (xp.tril(x), xp.triu(x, k=1), xp.sort(x, axis=0), xp.take(x, [5, -1])),
    lambda xp, x: (
        xp.where(x, x, 2.5),
        xp.where(x > 0, 1, 0),
        xp.clip(x, 0, None),
        xp.clip(x, -1.5, 2),
    ),
    lambda xp, x: (x @ x.mT, xp.einsum("abc,abd->cd", x, x), xp.tensordot(x, x, ([0, 2], [0, 2]))),
    lambda xp, x: (
        xp.dot(x, x[0].T),
        xp.outer(x[0], x[1, 0]),
        xp.nonzero(x),
        xp.compress([0, 1], x, 0),
    ),
    lambda xp, x: (
        xp.zeros_like(x),
        xp.full_like(x, 1),
        xp.asarray([x[0], x[1]]),
        xp.meshgrid(*x[0]),
    ),
    lambda xp, x: (
        np.sum(x, axis=0),
        np.concatenate([x, x]),
        np.ones(4, np.float32) * x,
        np.where(x, 1, 2),
    ),
]


@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32])
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f"line{f.__code__.co_firstlineno}")
def test_array_functions(function, dtype, random):
    assert_as_numpy(function, random(2, 3, 4, dtype=dtype))


def test_creation_and_rounding(random):
    assert_as_numpy(
        lambda xp: (xp.arange(5), xp.arange(7, -2, -3), xp.arange(0, 1, 0.3), xp.arange(3, 1))
    )
    assert_as_numpy(
        lambda xp: (xp.zeros(2), xp.ones((2, 1), np.int8), xp.full(2, 7), xp.eye(2, 3, 1))
    )
    assert_as_numpy(
        lambda xp: (xp.linspace(0, 1, 7), xp.linspace(2, 3, 4, False), xp.linspace(1, 2, 1))
    )
    assert_as_numpy(lambda xp: xp.linspace(-3, 3, 5, dtype=np.int32))
    assert_as_numpy(lambda xp, x: (x.round(), xp.round(x, 1), xp.round(x * 100, -1)), random(9))


ROWS, MASK = np.array([[2, 0], [-1, 1]]), np.array([True, False, True])
KEYS = [
    *((ROWS[:, :1], ROWS[0]), (ROWS[0], ROWS[:, :1]), (ROWS[0, :, None], slice(2), [4, 0, 1])),
    *(1, -1, (), ..., None, slice(None, None, -1), slice(-9, 9), slice(2, 1), slice(3, 0, -2), []),
    *((1, 2, 3), (..., 1), (None, 1, ..., None), (slice(1, None), slice(None, None, 2), -2)),
    *([1, 1, 0], ROWS, (slice(None), ROWS), (ROWS, ROWS), (ROWS, slice(None), [0, 1])),
    *((1, slice(None), [0, 3]), (slice(None), 1, ROWS), (slice(None), [0], None, [1])),
    *((slice(None), [0, 1], ..., [1, 2]), MASK, (MASK, 1), (MASK, slice(1, 3), [0, 4])),
    *(np.arange(12).reshape(3, 4) % 5 == 0, (slice(None), slice(1, 3)), (..., np.int64(-2))),
]


def traced(key):
    """With its arrays as data, and not as constants."""
    items = key if isinstance(key, tuple) else (key,)
    arrays = {i: item for i, item in enumerate(items) if isinstance(item, np.ndarray)}
    return arrays, lambda given: tuple(given.get(i, item) for i, item in enumerate(items))


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indexing_and_updates(key, random):
    x = random(3, 4, 5)
    values, (arrays, rebuild) = random(*x[key].shape), traced(key)
    replaced, filled, added = x.copy(), x.copy(), x.copy()
    replaced[key], filled[key] = values, 2
    np.add.at(added, key, values)

    @braze.jit
    def run(x, values, arrays):
        at = x.at[rebuild(arrays)]
        return x[key], x[rebuild(arrays)], x.at[key].set(values), at.set(2), x.at[key].add(values)

    assert_same(run(x, values, arrays), (x[key], x[key], replaced, filled, added))


def test_masks_and_positions_that_are_data(random):
    function = braze.jit(lambda x, i: (x[x > 0], x[i], x[: (x[:, 0] > 0).sum()], x.at[i].set(0)))
    for i in 0, -1, 2:
        x = random(6, 2)
        cleared = x.copy()
        cleared[i] = 0
        assert_same(function(x, i), (x[x > 0], x[i], x[: (x[:, 0] > 0).sum()], cleared))


@pytest.mark.parametrize("key", [3, -4, (0, 0, 0), (..., ...), 0.5, np.array([True, False])])
def test_bad_indices_raise_index_error(key, random):
    with pytest.raises(IndexError):
        braze.jit(lambda x: x[key])(random(3, 3))


def test_assignment_says_what_to_write(random):
    def assign(x):
        x[0] = 1

    with pytest.raises(TypeError, match=r"x\.at\[key\]\.set"):
        braze.jit(assign)(random(3))


@pytest.mark.parametrize("function", [lambda x: np.resize(x, (2, 2)), np.fft.fft])
def test_namesakes_with_another_meaning_are_refused(function, random):
    with pytest.raises(TypeError, match="no implementation found"):
        braze.jit(function)(random(3, 2))


MISTAKES = [
    (lambda xp, x: xp.dot(x[:, :1], x), "expected equal lengths"),
    (lambda xp, x: xp.tensordot(x, x[:1], 1), "expected equal lengths"),
    (lambda xp, x: xp.vecdot(x[:, :1], x), "expected equal lengths"),
    (lambda xp, x: xp.sum(x[0], where=x > 0), "broadcast"),
    (lambda xp, x: xp.repeat(x, [1, -1, 2], 0), "expected 0 or more"),
    (lambda xp, x: xp.diff(x, -1), "expected 0 or more"),
    (lambda xp, x: xp.diag(x[None]), "expected a vector or a matrix"),
]


@pytest.mark.parametrize(("function", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_what_numpy_refuses_is_refused(function, message, random):
    with pytest.raises(ValueError):
        function(np, random(3, 4))
    with pytest.raises(braze.UsageError, match=message):
        braze.jit(lambda x: function(braze, x))(random(3, 4))


def test_views_take_numbers(random):
    assert_as_numpy(
        lambda xp, x: (
            [xp.broadcast_to(2.5, (2, 3)), xp.reshape(2, (1, 1)), xp.expand_dims(True, 0)],
            [xp.ravel(2), xp.squeeze(2), xp.flip(2), xp.outer(x, 2)],
        ),
        random(3),
    )


def test_ranges_and_nested_lists_are_indices(random):
    assert_as_numpy(
        lambda _, x, i: (x[range(3), range(1, 4)], x[range(0)], x[[[]]], x[[[i], [0]]]),
        random(3, 4),
        np.array(2),
    )


def test_membership_and_copies():
    assert_as_numpy(
        lambda _, x: (x * (4 in x), x * (9 in x), copy.copy(x), copy.deepcopy([x])),
        np.arange(6).reshape(2, 3),
    )
