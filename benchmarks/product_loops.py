"""Reads the loops of a model's products, as compiled for any CPU, and prints a Markdown table.

It counts the loops that keep vectors on the stack, and has llvm-mca estimate the products that
start in each cycle. The CPU need not be this one.
"""

import argparse
import os
import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

LOOP = re.compile(r"^(\.LBB\w+):.*\n((?:\s.*\n)*?\s.*\s\1\n)", re.MULTILINE)
PRODUCT = re.compile(r"^\s+(?:vfmadd231ps|vpdpbusd|fmla)\s", re.MULTILINE)
SPILL = re.compile(r"\(%rsp\).*[yz]mm|[yz]mm.*\(%rsp\)|\sq\d+, .*\[sp")
# A tile of registers has at least this many sums, unless its product has few rows.
FEWEST_PRODUCTS = 12
ITERATIONS = 100


def product_loops(assembly: str) -> Iterator[str]:
    for match in LOOP.finditer(assembly):
        if len(PRODUCT.findall(match[2])) >= FEWEST_PRODUCTS and not re.search("div", match[2]):
            yield match[0]


def products_in_a_cycle(loop: str, cpu: str, mca: str) -> float:
    triple = "aarch64" if "fmla" in loop else "x86_64"
    command = [mca, f"-mtriple={triple}", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input=loop, text=True)
    cycles = int(report.split("Total Cycles:")[1].split()[0])
    return len(PRODUCT.findall(loop)) * ITERATIONS / cycles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files with fixed input shapes")
    parser.add_argument("--cpus", nargs="+", default=["znver5", "sapphirerapids", "neoverse-v2"])
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--mca", default="llvm-mca-22")
    arguments = parser.parse_args()

    print("| CPU | Loops | With spills | Products in a cycle: median | Least |")
    print("| --- | --: | --: | --: | --: |")
    for cpu in arguments.cpus:
        loops: set[str] = set()
        for model in arguments.models:
            command = [arguments.braze, "dump", model, "--stage=asm", "--threads=1"]
            environment = os.environ | {"BRAZE_CPU": cpu}
            loops.update(
                product_loops(subprocess.check_output(command, env=environment, text=True))
            )
        rates = [products_in_a_cycle(loop, cpu, arguments.mca) for loop in loops]
        spills = sum(SPILL.search(loop) is not None for loop in loops)
        figures = f"{statistics.median(rates):.2f} | {min(rates):.2f}"
        print(f"| `{cpu}` | {len(loops)} | {spills} | {figures} |")


if __name__ == "__main__":
    main()
