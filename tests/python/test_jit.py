import collections
import dataclasses
import gc
import sys
import types
import weakref

import numpy as np
import pytest
from support import assert_same

import braze


class Foreign:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def counted(function, **options):
    """The function under `jit`, and a list that grows at each trace."""
    traces = []

    def body(*args, **kwargs):
        traces.append(args)
        return function(*args, **kwargs)

    return braze.jit(body, **options), traces


def test_a_stem_is_one_kernel_and_is_traced_once(random):
    def stem(x, scale, shift):
        y = braze.relu(x * scale + shift)
        return braze.max_pool(y, kernel=(3, 3), strides=(2, 2), padding="same_upper")

    function, traces = counted(stem)
    arguments = random(2, 8, 16, 16), random(8, 1, 1), random(8, 1, 1)
    assert function(*arguments).shape == function(*arguments).shape == (2, 8, 8, 8)
    assert (function.kernel_count(*arguments), len(traces), function.cache_stats().plans) == (
        1,
        1,
        1,
    )
    assert "test_jit.py" in function.dump("graph", *arguments)


def views_of(x):
    frozen = x.copy()
    frozen.flags.writeable = False
    return [x, x.T, x[::-1, ::2], x[:0], x[1, 2, ...], frozen, np.broadcast_to(x[0], (2, 6))]


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_strided_and_read_only_arrays(wrap, random):
    double = braze.jit(lambda x: x * 2)
    for view in views_of(random(4, 6)):
        assert_same(double(wrap(view)), view * 2)


def test_producers_from_before_dlpack_1(random):
    x, out = random(3), random(3)
    braze.jit(lambda x: -x)(OldForeign(x), out=OldForeign(out))
    assert_same(out, -x)


def test_arrays_that_no_view_describes_are_copied():
    records = np.array([(1, 2.5), (2, -1)], [("tag", "u1"), ("value", "f4")])
    for x in records["value"], np.array([2.5, -1], ">f4"):
        assert braze.jit(lambda x: x * 2)(x).tolist() == [5, -2]
        with pytest.raises(
            braze.UsageError, match="misaligned, or not in this machine's byte order"
        ):
            braze.jit(lambda x: x * 2)(x, out=x)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_arguments_are_not_copied(wrap):
    """Its copy would need 4 TiB."""
    huge = np.broadcast_to(np.float32(3), (2**20, 2**20))
    assert braze.jit(lambda x: x[5, :2])(wrap(huge)).tolist() == [3, 3]


def test_calls_keep_no_reference_to_their_arguments(random):
    function, x = braze.jit(lambda x: x + 1), random(4)
    before = sys.getrefcount(x)
    for given in x, x, Foreign(x), OldForeign(x):
        function(given, out=given)
    del given
    assert sys.getrefcount(x) == before


def test_results_outlive_their_function_and_are_writable(random):
    x = random(100)
    result = np.from_dlpack(braze.jit(lambda x: x + 1)(x))
    gc.collect()
    result += 1
    assert_same(result, x + 2)


def test_bfloat16_travels_as_a_tensor():
    narrow = braze.jit(lambda x: x.astype(braze.bfloat16))(np.float32([1.001, 3]))
    assert isinstance(narrow, braze.Tensor) and narrow.shape == (2,)
    assert_same(braze.jit(lambda x: x * 2 + np.float32(0))(narrow), np.float32([2, 6]))


def test_out_writes_in_place(random):
    function, x, canvas = braze.jit(lambda x: x[::-1] + 1), random(4), np.zeros(8, np.float32)
    for _ in range(2):
        every_other = canvas[::2]
        assert function(x, out=every_other) is every_other
        assert_same([canvas[::2], canvas[1::2]], [x[::-1] + 1, x * 0])
    expected = x[::-1] + 1
    assert_same(function(x, out=x), expected)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_a_bad_out_is_refused_and_keeps_its_values(wrap, random):
    function, frozen = braze.jit(lambda x: x + 1), np.zeros(3, np.float32)
    frozen.flags.writeable = False
    for out, cause in (frozen, "read-only"), (np.zeros(3), "f64"), (np.zeros(4, "f"), r"\[4\]"):
        with pytest.raises(braze.UsageError, match=cause):
            function(random(3), out=wrap(out))
        assert not out.any()


Pair = collections.namedtuple("Pair", "low high")


def test_tuples_and_dicts_go_in_and_out(random):
    def function(batch, *, weights):
        return {"z": Pair(batch["x"].min(), None), "a": [batch["y"][1] * weights.high, "text"]}

    batch, weights = {"x": random(3), "y": (None, random(2))}, Pair(None, random(2))
    result = braze.jit(function)(batch, weights=weights)
    assert list(result) == ["z", "a"] and result["z"] == Pair(batch["x"].min(), None)
    assert result["a"][1] == "text"
    assert_same(result["a"][0], batch["y"][1] * weights.high)


@dataclasses.dataclass(frozen=True)
class Scaled:
    x: object
    scale: object


def test_dataclasses_go_in_and_out_and_other_objects_do_not_come_out():
    function, x = braze.jit(lambda given: Scaled(given.x * given.scale, None)), np.arange(3)
    assert_same([function(Scaled(x, 2)).x, function(Scaled(x, 2.0)).x], [x * 2, x * 2.0])
    with pytest.raises(braze.UsageError, match="must return arrays.*namespace"):
        braze.jit(lambda x: (x, types.SimpleNamespace(x=x)))(x)


def test_a_weight_is_released_with_the_signatures_that_use_it(random):
    made = []

    @braze.jit(max_signatures=2)
    def function(x):
        made.append(weakref.ref(table := random(100)))
        return x.sum() * braze.weight(table)

    for length in range(1, 12):
        function(random(length))
    assert made[0]() is None and sum(reference() is not None for reference in made) <= 4


def test_a_layer_can_be_compiled_as_it_is(random):
    assert_same(braze.jit(braze.relu)(x := random(5)), np.maximum(x, 0))


def test_out_is_matched_by_key(random):
    function, x = braze.jit(lambda x: {"up": x + 1, "down": x - 1}), random(3)
    out = {"down": random(3), "up": random(3)}
    assert function(x, out=out) is out
    assert_same(out, {"down": x - 1, "up": x + 1})
    with pytest.raises(braze.UsageError, match="out must be a dict with the keys"):
        function(x, out={"up": x, "sideways": x})


def test_a_parameter_named_out_is_the_functions_own(random):
    x = random(3)
    for _ in range(2):
        assert_same(braze.jit(lambda x, out=1: x * out)(x, out=x), x * x)


def test_the_results_structure_may_follow_the_shape(random):
    rows = braze.jit(lambda x: tuple(x) if len(x) > 1 else x[0])
    for count in 2, 3, 1, 2, 1:
        x = random(count, 2)
        assert_same(rows(x), tuple(x) if count > 1 else x[0])


def test_numbers_are_passed_at_run_time(random):
    (function, traces), x = counted(lambda x, scale, n: x * scale + n), random(3)
    for scale, n in (0.5, 1), (2.0, 7):
        assert_same(function(x, scale, n), x * scale + n)
    assert len(traces) == 1


def test_a_number_whose_value_is_needed_becomes_static(random):
    def function(x, axis, times, flag, shift):
        for _ in range(times - 1):
            x = x * 2
        return (x.sum(axis) if flag is True else x) + shift

    (compiled, traces), x = counted(function), random(2, 3)
    for arguments in (0, 2, True, 1), (1, 3, True, 1), (1, 3, False, 1), (0, 2, True, 1):
        assert_same(compiled(x, *arguments), function(x, *arguments))
    traces.clear()
    assert_same(compiled(x, 0, 2, True, 5), function(x, 0, 2, True, 5))
    assert not traces


def test_static_parameters_arrive_as_they_are(random):
    @braze.jit(static_argnames="order", static_argnums=2)
    def function(x, order, n, mode="plain"):
        assert isinstance(order, np.ndarray) and isinstance(n, int)
        return x.transpose(order) * (n if mode == "plain" else -n)

    x = random(2, 3)
    assert_same(function(x, np.array([1, 0]), 2), x.T * 2)
    assert_same(function(x, np.array([0, 1]), n=3, mode="negated"), x * -3)
    with pytest.raises(braze.UsageError, match="no parameter 'y'"):
        braze.jit(lambda x: x, static_argnames="y")


def test_dynamic_axes_need_no_new_trace(random):
    def heads(x, bias):
        batch, length, _ = x.shape
        return (x.reshape(batch, length, 2, -1) / length + bias[:, None, None]).mean(-1)[:, 1:]

    function, traces = counted(heads, dynamic_axes={0: {0: "batch", 1: "length"}, 1: {0: "length"}})
    for batch, length in (3, 17), (4, 21), (5, 30):
        x, bias = random(batch, length, 8), random(length)
        assert_same(function(x, bias), heads(x, bias))
    assert len(traces) == 1


def test_shapes_are_ints_unless_declared(random):
    def function(x):
        assert type(x.shape[0]) is int
        return x * x.shape[0] ** -0.5

    compiled = braze.jit(function)
    for length in 4, 5, 6, 7:
        assert_same(compiled(x := random(length)), function(x))


def test_branches_on_data(random):
    def limit(x):
        return x / abs(x).max() if (abs(x) > 1).any() else x

    compiled = braze.jit(limit)
    for x in random(5) * 9, random(5) / 9, random(5) * 9:
        assert_same(compiled(x), limit(x))


def test_a_captured_array_is_frozen_and_a_weight_is_kept_alive(random):
    table, x = random(100), random(100)
    expected = x * table
    captures = braze.jit(lambda x: x * table)
    shares = braze.jit(lambda x: x * braze.weight(table.copy()))
    captures(x), shares(x)
    table[:] = 0
    _litter = [np.zeros(100, np.float32) for _ in range(20)]
    assert_same([captures(x), shares(x)], [expected] * 2)


def test_functions_nest_and_may_be_methods(random):
    class Layer:
        scale = 3

        @braze.jit
        def __call__(self, x):
            return x * self.scale

    layer, x = Layer(), random(4)
    outer = braze.jit(lambda x: layer(x) + layer(np.ones(4, np.float32)))
    assert_same(outer(x), x * 3 + 3)
    assert outer.kernel_count(x) == 1


def test_an_unused_function_is_collected(random):
    def make():
        function = braze.jit(lambda x: x + len(function.metrics()))
        function(random(3))
        return weakref.ref(function)

    reference = make()
    gc.collect()
    assert reference() is None


def test_errors_name_the_users_line(random):
    def function(x, at):
        y = x.sum(axis=at.ndim)
        return y[at]

    first = function.__code__.co_firstlineno
    with pytest.raises(ValueError, match=rf"sum: axis 1 is out of range.*test_jit.py:{first + 1}"):
        braze.jit(function)(random(3), np.array([0]))
    with pytest.raises(braze.RuntimeError, match=rf"test_jit.py:{first + 2}"):
        braze.jit(function)(random(3, 2), np.array([3]))


def test_the_functions_own_exception_arrives_whole_and_the_next_call_works(random):
    failures = [KeyError("first"), KeyboardInterrupt()]

    @braze.jit
    def function(x):
        if failures:
            raise failures.pop(0)
        return x

    x = random(2)
    with pytest.raises(KeyError, match="first") as caught:
        function(x)
    assert caught.traceback[-1].name == "function"
    with pytest.raises(KeyboardInterrupt):
        function(x)
    assert_same(function(x), x)


@pytest.mark.parametrize("value", [False, True])
def test_ctrl_c_is_not_lost_with_a_wrong_guess(value):
    interrupts = [KeyboardInterrupt()]

    @braze.jit
    def function(x):
        y = ~x if x.any() else x
        if interrupts:
            raise interrupts.pop()
        return y

    with pytest.raises(KeyboardInterrupt):
        function(np.array([value]))
    assert function(np.array([value])).tolist() == [False]


@pytest.mark.parametrize(
    ("argument", "error", "message"),
    [
        (np.ones(2, complex), TypeError, "no type complex128"),
        (np.array(["a"]), TypeError, "no type <U1"),
        (np.ones([1] * 13), braze.UsageError, "rank 13 is past the limit of 12"),
        ({1, 2}, TypeError, "unhashable type: 'set'"),
        (2**64, OverflowError, "64 bits"),
    ],
)
def test_bad_arguments(argument, error, message):
    with pytest.raises(error, match=message):
        braze.jit(lambda x: x)(argument)


def test_operations_need_a_trace_of_their_own(random):
    with pytest.raises(braze.UsageError, match=r"under braze\.jit"):
        braze.relu(random(2))
    leaked = []
    braze.jit(lambda x: leaked.append(x) or x)(random(2))
    with pytest.raises(braze.UsageError, match="another graph"):
        braze.jit(lambda x: x + leaked[0])(random(2))


def test_a_nested_call_cannot_write_to_out(random):
    inner, out = braze.jit(lambda x: x + 1), random(3)
    with pytest.raises(braze.UsageError, match="cannot write to out"):
        braze.jit(lambda x: inner(x, out=out))(random(3))


def test_options_are_checked_by_name(random):
    for name in "thread", "parallel_for":
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            braze.jit(lambda x: x, **{name: 1})
    with pytest.raises(TypeError, match="'batch' without an axis"):
        braze.jit(lambda x: x, dynamic_axes={"x": "batch"})
    x = random(3)
    assert_same(braze.jit(lambda x: -x, dynamic_axes={"x": np.int64(0)})(x), -x)
