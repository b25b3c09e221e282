import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COLOURS = (
    '<ir_version: 8, opset_import: ["" : 17]>'
    "net (float[batch, 3, 224, 224] x) => (float[batch, 3] y)"
    "{ y = ReduceMean<axes = [2, 3], keepdims = 0>(x) }"
)


def blocks_of(page):
    """Those that need PyTorch are left to its own tests."""
    blocks = re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)
    return [block for block in blocks if "torch." not in block]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_programs_that_need_no_model_run(page):
    program = "".join(block for block in blocks_of(page) if "net.onnx" not in block)
    assert "assert" in program
    exec(compile(program, page, "exec"), {})


@pytest.mark.parametrize("program", blocks_of("docs/tasks.md"), ids=lambda _: "task")
def test_each_task_runs_on_its_own(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.onnxtxt").write_text(COLOURS)
    subprocess.run([os.environ["ONNX_FROM_TEXT"], ".", "net.onnxtxt"], check=True)
    assert "assert" in program
    exec(compile(program, "docs/tasks.md", "exec"), {})
