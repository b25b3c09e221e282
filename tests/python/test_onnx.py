import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same

import braze
from braze.onnx import InferenceSession, Model, NodeArg, SessionOptions

TEXT = """
<ir_version: 8, opset_import: ["" : 17]>
net (float[batch, 3] x, int64[2] shape) => (float[batch, 3] y, double[?, ?] z) {
  y = Relu(x)
  moved = Reshape(x, shape)
  z = Cast<to = 11>(moved)
}
"""

#: y = Neg(x), of one float.
BINARY = bytes.fromhex(
    "0808 4202 1011 3a32 0a0b 0a0178 120179 22034e6567 120167"
    "5a0f 0a0178 120a 0a08 0801 1204 0a020801 620f 0a0179 120a 0a08 0801 1204 0a020801"
)


@pytest.fixture
def path(tmp_path):
    (file := tmp_path / "modèle.onnxtxt").write_text(TEXT)
    return file


def test_a_program_for_onnx_runtime(path, random):
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    assert session.get_inputs() == [
        NodeArg("x", "tensor(float)", ["batch", 3]),
        NodeArg("shape", "tensor(int64)", [2]),
    ]
    assert session.get_outputs() == [
        NodeArg("y", "tensor(float)", ["batch", 3]),
        NodeArg("z", "tensor(double)", [None, None]),
    ]
    for batch in 2, 4:
        x = random(batch, 3)
        y, z = np.maximum(x, 0), x.reshape(6, -1).astype(np.float64)
        assert_same(session.run(None, {"shape": np.array([6, -1]), "x": x}), [y, z])
        assert_same(session.run(["z", "y"], {"x": x.tolist(), "shape": [6, -1]}), [z, y])


def test_bytes_and_pickling(path):
    session = pickle.loads(pickle.dumps(InferenceSession(BINARY, threads=1)))
    assert session.run(None, {"x": np.float32([2])})[0].tolist() == [-2]
    assert pickle.loads(pickle.dumps(InferenceSession(path))).get_inputs()[0].name == "x"


CHOICE = """
<ir_version: 8, opset_import: ["" : 17]>
net (bool flag, float[2] x) => (float[2] y) {
  y = If(flag) <then_branch = a () => (float[2] p) { p = Neg(x) },
                else_branch = b () => (float[2] q) { q = Relu(x) }>
}
"""


def test_a_static_input_decides_a_branch_and_survives_pickling(tmp_path):
    (file := tmp_path / "choice.onnxtxt").write_text(CHOICE)
    model, arguments = Model(file), (np.array(True), np.float32([1, -2]))
    static = pickle.loads(pickle.dumps(model.with_static_input("flag")))
    header = braze.export(static, *arguments, name="net", output_dir=tmp_path).header.read_text()
    assert "in_x" in header and "in_flag" not in header
    with pytest.raises(braze.UsageError, match="data"):
        braze.export(model, *arguments, name="net", output_dir=tmp_path)
    with pytest.raises(braze.UsageError, match='no input "w"'):
        model.with_static_input("w")


EXTERNAL = """
ir_version: 8 opset_import { version: 17 }
graph {
  name: "g" node { input: "w" output: "y" op_type: "ReduceSum" }
  initializer { name: "w" dims: 20000 data_type: 1 data_location: EXTERNAL
                external_data { key: "location" value: "w.bin" } }
  output { name: "y" type { tensor_type { elem_type: 1 shape { dim { dim_value: 1 } } } } }
}
"""


@pytest.mark.parametrize("mapped", [False, True])
def test_external_data_is_mapped_only_on_request(tmp_path, mapped):
    (file := tmp_path / "sum.txtpb").write_text(EXTERNAL)
    np.ones(20000, np.float32).tofile(tmp_path / "w.bin")
    model = pickle.loads(pickle.dumps(Model(file, map_external_data=mapped)))
    assert (str(tmp_path / "w.bin") in Path("/proc/self/maps").read_text()) == mapped
    assert InferenceSession(model).run(None, {})[0].tolist() == [20000]


def test_a_model_fuses_with_what_surrounds_it():
    model = Model(BINARY)
    function = braze.jit(lambda x: model.apply(x.astype(np.float32) / 2)[0] + 1)
    assert function(np.uint8([6])).tolist() == [-2] and function.kernel_count(np.uint8([6])) == 1


class OtherOptions:
    intra_op_num_threads, enable_profiling = 0, False


def test_what_makes_no_sense_here_is_refused(path):
    changed = OtherOptions()
    InferenceSession(path, changed)
    changed.enable_profiling = True
    for arguments, message in [
        ({"sess_options": changed}, "enable_profiling"),
        ({"providers": ["CUDAExecutionProvider"]}, "only CPUExecutionProvider"),
        ({"providers": [("CPUExecutionProvider", {"arena": 0})]}, "takes no options"),
        ({"provider_options": [{"arena": 0}]}, "provider_options"),
        ({"sess_options": SessionOptions(1), "threads": 2}, "differ"),
    ]:
        with pytest.raises(braze.UsageError, match=message):
            InferenceSession(path, **arguments)
    with pytest.raises(AttributeError, match="enable_profiling"):
        SessionOptions().enable_profiling = True
    with pytest.warns(UserWarning, match="no CUDAExecutionProvider"):
        InferenceSession(path, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, {}), r"lacks \['x'\]"),
        ((None, {"x": [1], "w": [1]}), "no input 'w'"),
        ((["w"], {"x": [1]}), "no output 'w'"),
        ((None, {"x": np.ones(1)}), "f64"),
        ((None, {"x": [1, 2]}), r"\[2\]"),
        ((None, {"x": [1]}, object()), "run_options"),
    ],
)
def test_a_bad_run_names_its_cause(arguments, message):
    with pytest.raises(braze.UsageError, match=message):
        InferenceSession(BINARY).run(*arguments)


def test_a_bad_model_names_its_cause(tmp_path):
    with pytest.raises(braze.Error, match="absent"):
        InferenceSession(tmp_path / "absent\udcff.onnx")
    with pytest.raises(braze.UsageError, match="truncated"):
        InferenceSession(BINARY[:20])
