import pickle

import numpy as np
import pytest
from support import assert_same

import braze
from braze.onnx import InferenceSession

GPU = "cuda-emulator"
RANDOM = np.random.default_rng(0)


def test_a_function_takes_and_gives_tensors_on_its_device():
    weights = RANDOM.integers(-4, 5, (24, 40)).astype(np.float16)
    layer = braze.jit(lambda x, gain: braze.relu(x @ weights) * gain, device=GPU)
    x = RANDOM.integers(-4, 5, (24, 33)).astype(np.float16).T
    y = layer(braze.to_device(x, GPU), 2)
    assert (y.device, y.dtype, y.shape) == (GPU, np.float16, (33, 40))
    assert_same(braze.to_device(y, "cpu"), np.maximum(x @ weights, 0) * 2, ulps=0)
    layer(braze.to_device(x, GPU), -1, out=y)
    assert_same(braze.to_device(y, "cpu"), -np.maximum(x @ weights, 0), ulps=0)
    assert "mma.sync" in layer.dump("asm", x, 2)

    with pytest.raises(braze.UsageError, match="is on cpu; expected cuda-emulator"):
        layer(x, 2)
    with pytest.raises(TypeError, match="to_device"):
        np.asarray(y)
    with pytest.raises(braze.UsageError, match="expected cpu, cuda"):
        braze.jit(abs, device="gpu")


def test_a_producer_on_a_gpu_is_told_of_the_default_stream():
    class Producer:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, **options):
            asked.update(options)
            return np.ones(3).__dlpack__()

    asked = {}
    braze.to_device(Producer(), "cpu")
    assert asked["stream"] == 1


def test_a_session_copies_arrays_to_its_device_and_back(tmp_path):
    (path := tmp_path / "net.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "net (float[n] x, int64[2] shape) => (float[?, ?] y) { r = Reshape(x, shape) y = Neg(r) }"
    )
    session = pickle.loads(pickle.dumps(InferenceSession(path, device=GPU)))
    x = np.arange(6, dtype=np.float32)
    for given in x, braze.to_device(x, GPU):
        assert_same(session.run(None, {"x": given, "shape": [2, 3]}), [-x.reshape(2, 3)])
