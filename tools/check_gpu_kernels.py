#!/usr/bin/env python3
"""Checks the GPU kernels of some models without a GPU, and prints a table of them.

On the emulator, each model must give the CPU's results and touch at most 1.5 times the memory that
it has to. Where ptxas is installed, it must assemble the PTX for each chip without spills or calls.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MAX_EXCESS = 1.5
SECTOR_BYTES = 32
TARGETS = [["--chip", "sm_75"], ["--chip", "sm_80"], ["--chip", "sm_90"]]
TARGETS.append([*TARGETS[-1], "--bulk-copies"])
PTXAS = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")


class CheckError(Exception):
    """A model breaks a rule."""


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CheckError(result.stderr.strip() or f"{command[0]} ended with {result.returncode}")
    return result


def assemble(ptxas: str, ptx: str, chip: str) -> int:
    """Returns the registers that a thread of the kernel needs."""
    if re.search(r"\.extern \.func|\bcall(\.uni)?\b", ptx):
        raise CheckError(f"a kernel for {chip} makes a call")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.ptx")
        source.write_text(ptx)
        log = run(ptxas, "-v", f"-arch={chip}", source, "-o", Path(folder, "kernel.cubin")).stderr
    used = re.search(r"Used (\d+) registers", log)
    if not used or " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" not in log:
        raise CheckError(f"a kernel for {chip} spills:\n{log}")
    return int(used[1])


def most_registers(braze: Path, ptxas: str, model: Path) -> int:
    registers = [0]
    for target in TARGETS:
        text = run(braze, "dump", model, "--device", "cuda", "--stage", "asm", *target).stdout
        # A dump has a whole module for each kernel.
        kernels = re.split(r"(?m)^(?=\.version)", text)[1:]
        registers += [assemble(ptxas, kernel, target[1]) for kernel in kernels]
    return max(registers)


def check(braze: Path, model: Path) -> tuple[bool, str]:
    """Returns whether the model passes, and its row of the table."""
    try:
        options = ["--device", "cuda-emulator", "--verify", "--json"]
        counts = json.loads(run(braze, "bench", model, *options).stdout)
        excess = counts["sectors"] * SECTOR_BYTES / counts["bytes"]
        if excess > MAX_EXCESS:
            raise CheckError(f"it touches {excess:.2f} times the memory that it must")
        registers = most_registers(braze, PTXAS, model) if PTXAS else "-"
    except CheckError as error:
        return False, f"| {model.stem} | FAILED: {error} |"
    return True, (
        f"| {model.stem} | {counts['kernels']} | {counts['bytes']:,} | {counts['sectors']:,} "
        f"| {excess:.2f} | {counts['bank_conflicts']:,} | {registers} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL.onnx")
    arguments = parser.parse_args()

    print("| Workload | Kernels | Bytes | Sectors | Ratio | Bank conflicts | Registers |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for passed, row in pool.map(lambda model: check(arguments.braze, model), arguments.models):
            print(row, flush=True)
            failed += not passed
    if not PTXAS:
        print("ptxas is not installed, so no PTX was assembled")
    print(f"{len(arguments.models) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
