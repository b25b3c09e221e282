import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_programs_that_need_no_model_run(page):
    blocks = re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)
    program = "".join(
        block for block in blocks if "net.onnx" not in block and "torch." not in block
    )
    assert "assert" in program
    exec(compile(program, page, "exec"), {})
