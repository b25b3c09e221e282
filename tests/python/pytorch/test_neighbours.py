"""The wheel in one process with libraries that bring their own LLVM, protobuf and ONNX."""

import subprocess
import sys

import pytest

MODEL = (
    """<ir_version: 8, opset_import: ["" : 17]> net (float[n] x) => (float[n] y) { y = Neg(x) }"""
)

#: Each imports a library, and leaves a function in `uses` that gives -2.
USES = {
    "braze": """
import braze
uses.append(lambda: braze.jit(lambda x: -x)(two)[0])
uses.append(lambda: braze.onnx.InferenceSession(model).run(None, {"x": two})[0][0])
""",
    "torch": """
import torch
uses.append(lambda: torch.compile(torch.neg, backend="braze")(torch.tensor(2)))
""",
    "triton": """
from triton._C.libtriton import ir, llvm
uses.append(lambda: (llvm.init_targets(), ir.load_dialects(ir.context()), -2)[-1])
""",
    "jax": """
import jax
uses.append(lambda: jax.jit(lambda x: -x)(two)[0])
""",
    "onnx": """
import onnx
uses.append(lambda: onnx.checker.check_model(model, full_check=True) or -2)
""",
    "onnxruntime": """
import onnxruntime
uses.append(lambda: onnxruntime.InferenceSession(model).run(None, {"x": two})[0][0])
""",
}


@pytest.fixture
def model(tmp_path):
    import onnx

    onnx.save(onnx.parser.parse_model(MODEL), path := tmp_path / "model.onnx")
    return path


@pytest.mark.parametrize("direction", [1, -1], ids=["braze first", "braze last"])
def test_all_work_in_either_order_of_import(direction, model):
    start = "import sys, numpy\nmodel, two, uses = sys.argv[1], numpy.float32([2]), []\n"
    end = "print({float(use()) for use in uses * 2})"
    program = start + "".join(list(USES.values())[::direction]) + end
    result = subprocess.run([sys.executable, "-c", program, model], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "{-2.0}\n"), result.stderr


def test_bfloat16_meets_ml_dtypes():
    import ml_dtypes
    import numpy as np

    import braze

    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    np.testing.assert_array_equal(np.asarray(braze.jit(lambda x: x + x)(x)), x + x, strict=True)


def test_a_session_describes_a_model_as_onnx_runtime_does(model):
    import onnxruntime

    import braze

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = (
        library.InferenceSession(model, options) for library in (braze.onnx, onnxruntime)
    )
    ports = [
        [(p.name, p.type, p.shape) for p in s.get_inputs() + s.get_outputs()]
        for s in (ours, theirs)
    ]
    assert ports[0] == ports[1]
    options.enable_profiling = True
    with pytest.raises(braze.UsageError, match="enable_profiling"):
        braze.onnx.InferenceSession(model, options)
