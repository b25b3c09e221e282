#!/usr/bin/env python3
"""Runs ONNX test cases on a real GPU, then times workloads there beside a copy and PyTorch.

Each workload is first compared with the CPU's results. The exit status is 1 if anything is wrong.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = ["eager", "compile"]
COLUMNS = ["braze", "bulk", "copy", *PEERS]

Times = dict[str, float]


def figures_of(*command: str | Path) -> Times:
    """Those that the command prints as JSON. Empty if it fails, which it explains itself."""
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return json.loads(result.stdout.splitlines()[-1]) if result.returncode == 0 else {}


def check_cases(braze: Path, cases: list[Path], options: list[str], all_open: bool) -> bool:
    """With `all_open`, kernels take every extent as an argument wherever they can."""
    command: list[str | Path] = [braze, "check", *options, *cases]
    environment = os.environ | {"BRAZE_VARY": str(2**64 - 1 if all_open else 0)}
    result = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, check=False
    )
    title = " ".join(options) + (", open" if all_open else "")
    print(f"Test cases, {title}:", *result.stdout.splitlines()[-1:], flush=True)
    return result.returncode == 0


def measure(braze: Path, model: Path, device: str, with_torch: bool) -> Times:
    """Microseconds for each column that could be measured."""
    times: Times = {}
    for column, extra in (("braze", []), ("bulk", ["--bulk-copies"])):
        bench = figures_of(braze, "bench", model, "--device", device, "--verify", "--json", *extra)
        if bench:
            times[column] = bench["median_us"]
            times.setdefault("copy", bench["copy_us"])
    if with_torch:
        times |= figures_of(sys.executable, HERE / "gpu_peer.py", model, device)
    return times


def summarise(rows: list[Times]) -> None:
    print("\nbraze's speed, as a geometric mean:")
    for other in ("copy", *PEERS):
        ratios = [row[other] / row["braze"] for row in rows if other in row and "braze" in row]
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"  {mean:.2f} times that of {other}, over {len(ratios)} workloads")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--braze", type=Path, default=HERE.parent / "build/bin/braze")
    parser.add_argument("--device", default="cuda", help="cuda, or cuda:N")
    parser.add_argument("--cases", type=Path, nargs="*", default=[], metavar="CASE_DIR")
    parser.add_argument("--workloads", type=Path, nargs="*", default=[], metavar="MODEL.onnx")
    arguments = parser.parse_args()
    braze, device = arguments.braze, arguments.device

    info = subprocess.run([braze, "info"], stdout=subprocess.PIPE, text=True, check=True).stdout
    gpus = next(line for line in info.splitlines() if line.startswith("gpus"))
    print(gpus, flush=True)
    if "none:" in gpus:
        return 1

    passed = True
    ways: list[tuple[list[str], bool]] = [([], False), (["--bulk-copies"], False), ([], True)]
    for extra, all_open in ways if arguments.cases else ():
        passed &= check_cases(braze, arguments.cases, ["--device", device, *extra], all_open)

    with_torch = all(importlib.util.find_spec(module) for module in ("torch", "onnx"))
    if not with_torch:
        print("PyTorch is not timed: that needs the Python packages torch and onnx")
    print("\n| Workload |", *(f"{column}, us |" for column in COLUMNS), "Share of copy |")
    print("| --- |" + " ---: |" * (len(COLUMNS) + 1))
    rows = []
    for model in arguments.workloads:
        times = measure(braze, model, device, with_torch)
        rows.append(times)
        passed &= "braze" in times and "bulk" in times
        cells = [f"{times[column]:.1f} |" if column in times else "- |" for column in COLUMNS]
        share = f"{times['copy'] / times['braze']:.0%}" if "braze" in times else "FAILED"
        print(f"| {model.stem} |", *cells, share, "|", flush=True)
    summarise(rows)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
