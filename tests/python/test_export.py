import ctypes
import subprocess

import numpy as np
import pytest

import braze
from braze.onnx import InferenceSession, Model

RANDOM = np.random.default_rng(0)


def call(library, lengths, *arrays):
    """Links the export, whose weights are built in, and returns the status of a call."""
    name, shared = library.header.stem, library.header.with_suffix(".so")
    whole = ["-Wl,--whole-archive", library.archive, "-Wl,--no-whole-archive"]
    if not shared.exists():
        subprocess.run(["cc", "-shared", *whole, "-o", shared], check=True)
    loaded = ctypes.CDLL(shared)
    lengths = [ctypes.c_int64(length) for length in lengths]
    workspace = np.empty(loaded[f"{name}_workspace_bytes"](*lengths, 1) + 64, np.uint8)
    context = np.zeros(8, np.uint64)
    context[1] = (workspace.ctypes.data + 63) // 64 * 64
    return loaded[name](context.ctypes, *lengths, *(array.ctypes for array in arrays))


def test_a_function_takes_its_arrays_in_order_and_bakes_in_the_rest(tmp_path):
    weights = RANDOM.standard_normal((8, 5), np.float32)

    @braze.jit(dynamic_axes={"x": {0: "batch"}}, static_argnames="power")
    def layer(x, terms, power, mode):
        y = braze.relu(x @ weights + terms["bias"]) ** power * terms["gain"]
        return {"y": y, "total": y.sum() if mode == "sum" else y.max()}

    terms = {"bias": np.ones(5, np.float32), "gain": 0.5}
    example = np.zeros((8, 2), np.float32).T
    library = braze.export(
        layer,
        example,
        terms,
        2,
        kwargs={"mode": "sum"},
        name="layer",
        output_dir=tmp_path,
        dims={"batch": (1, 40)},
    )
    assert not library.needs_weights
    for batch in 1, 7, 40:
        x = RANDOM.standard_normal((batch, 8), np.float32)
        y, total = np.empty((batch, 5), np.float32), np.empty((), np.float32)
        assert call(library, [batch], x, terms["bias"], np.array(0.5), y, total) == 0
        expected = layer(x, terms, 2, mode="sum")
        assert (y.tobytes(), total) == (expected["y"].tobytes(), expected["total"])
    assert call(library, [41], x, terms["bias"], np.array(0.5), y, total) == 2


def test_a_number_whose_value_is_needed_becomes_a_constant(tmp_path):
    x = np.arange(6, dtype=np.int32)
    library = braze.export(
        lambda x, axis: x.reshape(2, 3).max(axis), x, 1, name="peaks", output_dir=tmp_path
    )
    y = np.empty(2, np.int32)
    assert call(library, [], x, y) == 0
    assert y.tolist() == [2, 5]
    with pytest.raises(
        braze.UsageError, match=r"depends on data.*test_export.py:.* must be static"
    ):
        braze.export(lambda x, n: x[:n], x, 4, name="head", output_dir=tmp_path)


def test_keywords_come_in_the_order_of_the_parameters(tmp_path):
    a, b, y = np.full(3, 5.0), np.ones(3), np.empty(3)
    library = braze.export(
        lambda a, b: a - b, kwargs={"b": b, "a": a}, name="less", output_dir=tmp_path
    )
    assert call(library, [], a, b, y) == 0
    assert y.tolist() == [4, 4, 4]


def test_sizes_that_a_function_rejects_are_reported(tmp_path):
    pairs = braze.jit(lambda x: x.reshape(-1, 2).sum(1), dynamic_axes={"x": {0: "n"}})
    x = np.arange(10.0)
    library = braze.export(pairs, x, name="pairs", output_dir=tmp_path, dims={"n": (2, 1000)})
    assert "reshape" in library.rejected_sizes
    y = np.empty(5)
    assert (call(library, [9], x, y), call(library, [10], x, y)) == (2, 0)
    assert y.tolist() == [1, 5, 9, 13, 17]
    with pytest.raises(braze.UsageError, match="takes only 2 to 1000"):
        braze.export(pairs, x, name="pairs", output_dir=tmp_path, dims={"n": (1, 1000)})
    with pytest.raises(ZeroDivisionError):
        braze.export(lambda x: 1 // 0, x, name="pairs", output_dir=tmp_path)


@pytest.mark.parametrize("load", [Model, InferenceSession])
def test_a_model_keeps_its_named_axes(tmp_path, load):
    (path := tmp_path / "net.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "net (float[batch, 3] x, int64[1] axes) => (float[?] y)"
        "{ y = ReduceSum<keepdims = 0>(x, axes) }"
    )
    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    settings = {"name": "net", "output_dir": tmp_path, "dims": {"batch": (1, 9)}, "cpus": "x86-64"}
    library = braze.export(load(path), x[:1], kwargs={"axes": [1]}, **settings)
    y = np.empty(4, np.float32)
    assert call(library, [4], x, y) == 0
    assert y.tolist() == [3, 12, 21, 30]
    with pytest.raises(braze.UsageError, match=r"export: .* lacks \['axes'\]"):
        braze.export(load(path), x, **settings)
