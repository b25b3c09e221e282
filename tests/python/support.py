import subprocess
import sys
import textwrap

import numpy as np

import braze


def assert_same(actual, expected, ulps=16):
    """The same structure, types and shapes. Floats may differ by `ulps` of their size, or of 1."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, ulps)
        return
    expected = np.asarray(expected)
    if expected.dtype.kind != "f":
        return np.testing.assert_array_equal(actual, expected, strict=True)
    tolerance = ulps * float(np.finfo(expected.dtype).eps)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


def assert_as_numpy(function, *arguments):
    """`function` takes the namespace, and then the arguments."""
    with np.errstate(all="ignore"):
        expected = function(np, *arguments)
    assert_same(braze.jit(lambda *traced: function(braze, *traced))(*arguments), expected)


def run_program(text):
    """What a Python program prints. It must exit normally, and print no error."""
    command = [sys.executable, "-c", "import braze, numpy as np\n" + textwrap.dedent(text)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
