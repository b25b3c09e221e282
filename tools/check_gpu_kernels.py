#!/usr/bin/env python3
"""Checks the GPU kernels of some models without a GPU, and prints a table of them.

On the emulator, each model must give the CPU's results and touch at most 1.5 times the memory that
it has to, by default. ptxas must assemble its PTX for each chip without spills, library calls or
packed f32 arithmetic. Some layers and the tests' small networks are always assembled too.
Run it as `./dev check-gpu MODEL...`, which installs ptxas and nvdisasm.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

SECTOR_BYTES = 32
CHIPS = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]
TARGETS = [(chip, False) for chip in CHIPS] + [("sm_90", True), ("sm_120", True)]
# The product has two users, so it must be rounded before either adds to it.
ROUNDED_PRODUCT = """
<ir_version: 8, opset_import: ["" : 17]>
rounded_product (float[1048576] x, float[1048576] y) => (float[1048576] a, float[1048576] b) {
  product = Mul(x, y)
  a = Add(product, x)
  b = Add(product, y)
}
"""
#: Small layers with schedules of their own, and an instruction that their machine code must have.
LAYERS = {
    "(float[4096, 512] a, float[512, 4096] b) => (float[] y) { y = MatMul(a, b) }": "FFMA",
    "(double[2048, 64] a, double[64, 2048] b) => (double[] y) { y = MatMul(a, b) }": "DFMA",
    "(float16[4096, 512] a, float16[512, 4096] b) => (float16[] y) { y = MatMul(a, b) }": "HMMA",
    "(float16[4, 64, 56, 56] x, float16[64, 64, 3, 3] w) => (float16[] y) "
    "{ c = Conv<pads = [1, 1, 1, 1]>(x, w) y = Relu(c) }": "HMMA",
    "(float16[8, 12, 128, 64] q, float16[8, 12, 128, 64] k) => (float16[] y) "
    "{ y = Attention(q, k, k) }": "HMMA",
    "(uint8[512, 384] a, int8[384, 512] b) => (int32[] y) { y = MatMulInteger(a, b) }": "IMMA",
    "(float[8, 5000] x) => (float[] y) <int64 a = {1}> { y = CumSum(x, a) }": "DADD",
    "(float[5000] x) => (float[] y, int64[] i) <int64[1] k = {5000}> { y, i = TopK(x, k) }": "LDS",
    "(float[99, 64] x, int64[500, 1] i, float[500, 64] v) => (float[] y) "
    '{ y = ScatterND<reduction = "add">(x, i, v) }': "FADD",
    "(float[65536] x) => (float[] y) { y = Sin(x) }": "FFMA",
}


class CheckError(Exception):
    """A model breaks a rule."""


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CheckError(result.stderr.strip() or f"{command[0]} ended with {result.returncode}")
    return result


class Kernel(NamedTuple):
    registers: int
    sass: str


def assemble(ptx: str, chip: str) -> Kernel:
    if ".extern .func" in ptx:
        raise CheckError(f"a kernel for {chip} calls a library")
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(ptx)
        log = run("ptxas", "-v", f"-arch={chip}", source, "-o", binary).stderr
        sass = run("nvdisasm", binary).stdout
    if "__cuda_syscall" in sass:
        raise CheckError(f"a kernel for {chip} calls into the driver")
    if re.search(r"\bF(ADD|MUL|FMA)2\b", sass) or "f32x2" in ptx:
        raise CheckError(f"a kernel for {chip} has packed f32 arithmetic")
    used = re.search(r"Used (\d+) registers", log)
    # The rare path of a sine with a huge argument keeps a table of digits on the stack.
    kinds = "spill" if "reduce_large_angle" in ptx else "stack frame|spill"
    if not used or set(re.findall(rf"(\d+) bytes (?:{kinds})", log)) != {"0"}:
        raise CheckError(f"a kernel for {chip} spills:\n{log}")
    return Kernel(int(used[1]), sass)


def kernels_of(
    braze: Path, model: Path, targets: list[tuple[str, bool]] = TARGETS
) -> Iterator[Kernel]:
    for chip, bulk in targets:
        options = ["--device", "cuda", "--chip", chip, *(["--bulk-copies"] if bulk else [])]
        text = run(braze, "dump", model, "--stage", "asm", *options).stdout
        # A dump has a whole module for each kernel.
        for ptx in re.split(r"(?m)^(?=\.version)", text)[1:]:
            yield assemble(ptx, chip)


def check_rounding(braze: Path) -> bool:
    """Whether the machine code keeps a product and a sum apart where the PTX does."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "rounded_product.onnxtxt")
            model.write_text(ROUNDED_PRODUCT)
            for kernel in kernels_of(braze, model):
                if "FFMA" in kernel.sass or "FMUL" not in kernel.sass:
                    raise CheckError("ptxas fuses a product that must be rounded")
    except CheckError as error:
        print(f"The check of rounding FAILED: {error}")
        return False
    return True


def check_layer(braze: Path, graph: str) -> bool:
    try:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "layer.onnxtxt")
            model.write_text(f'<ir_version: 10, opset_import: ["" : 23]> layer {graph}')
            instruction = LAYERS[graph]
            for chip in CHIPS:
                sass = "".join(k.sass for k in kernels_of(braze, model, [(chip, False)]))
                # sm_75 lacks the shape of integer product that braze gives to tensor cores.
                is_expected = (chip, instruction) != ("sm_75", "IMMA")
                if is_expected and not re.search(rf"\s{instruction}\b", sass):
                    raise CheckError(f"the code for {chip} has no {instruction}")
    except CheckError as error:
        print(f"{graph} FAILED: {error}")
        return False
    return True


def check_networks(braze: Path, pool: ThreadPoolExecutor) -> bool:
    """The test of small networks saves the graphs that it compiles."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            run(
                "env",
                f"BRAZE_DUMP={folder}",
                braze.with_name("test-contractions"),
                "-t",
                "networks",
            )
            graphs = {path.read_text(): path for path in Path(folder).glob("*-graph.mlir")}
            targets = [(chip, False) for chip in CHIPS]
            counts = list(
                pool.map(lambda m: len([*kernels_of(braze, m, targets)]), graphs.values())
            )
        if not counts:
            raise CheckError("the test saved no graph")
    except CheckError as error:
        print(f"The small networks FAILED: {error}")
        return False
    print(f"{len(counts)} small networks: {sum(counts)} kernels assembled")
    return True


def check(braze: Path, max_excess: float, model: Path) -> tuple[bool, str]:
    """Returns whether the model passes, and its row of the table."""
    try:
        options = ["--device", "cuda-emulator", "--verify", "--json"]
        counts = json.loads(run(braze, "bench", model, *options).stdout)
        excess = counts["sectors"] * SECTOR_BYTES / counts["bytes"]
        if excess > max_excess:
            raise CheckError(f"it touches {excess:.2f} times the memory that it must")
        registers = max((kernel.registers for kernel in kernels_of(braze, model)), default=0)
    except CheckError as error:
        return False, f"| {model.stem} | FAILED: {error} |"
    return True, (
        f"| {model.stem} | {counts['kernels']} | {counts['bytes']:,} | {counts['sectors']:,} "
        f"| {excess:.2f} | {counts['bank_conflicts']:,} | {registers} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--max-ratio", type=float, default=1.5, help="of sectors to what must move")
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    arguments = parser.parse_args()
    for tool in ("ptxas", "nvdisasm"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not on the PATH; ./dev check-gpu installs it")

    print("| Workload | Kernels | Bytes | Sectors | Ratio | Bank conflicts | Registers |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for passed, row in pool.map(
            partial(check, arguments.braze, arguments.max_ratio), arguments.models
        ):
            print(row, flush=True)
            failed += not passed
        layers = list(pool.map(lambda graph: check_layer(arguments.braze, graph), LAYERS))
        layers.append(check_networks(arguments.braze, pool))
    print(f"{len(arguments.models) - failed} passed, {failed} failed")
    return 0 if check_rounding(arguments.braze) and all(layers) and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
