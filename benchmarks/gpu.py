#!/usr/bin/env python3
"""Tests braze on a real GPU, then times workloads, products and models there beside PyTorch.

Each result is checked before it is timed. The exit status is 1 if anything is wrong.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = ["eager", "compile"]
COLUMNS = ["braze", "bulk", "copy", *PEERS]
# Tests spend their time compiling, so several processes share the GPU.
PROCESSES = min(len(os.sched_getaffinity(0)), 16)
CASES_IN_A_PROCESS = 400

Command = list[str | Path]
Times = dict[str, float]


@dataclass
class Check:
    title: str
    command: Command

    def passes(self) -> bool:
        result = subprocess.run(
            self.command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        lines = [line for line in result.stdout.splitlines() if line and " ok (" not in line]
        shown = lines[-1:] if result.returncode == 0 else ["FAILED", *lines]
        print(f"{self.title}:", "\n".join(shown), flush=True)
        return result.returncode == 0


def case_checks(braze: Path, device: str, cases: list[Path]) -> list[Check]:
    checks = []
    for first in range(0, len(cases), CASES_IN_A_PROCESS):
        share = cases[first : first + CASES_IN_A_PROCESS]
        command: Command = [braze, "check", "--device", device, *share]
        checks += [
            Check(f"Test cases from {first}", command),
            Check(f"Test cases from {first}, with bulk copies", [*command, "--bulk-copies"]),
        ]
    return checks


def program_checks(programs: Path, graphs: int) -> list[Check]:
    """These use the first GPU."""
    checks = [Check("Streams and graphs", [programs / "test-hardware"])]
    share = max(-(-graphs // max(PROCESSES - 4, 1)), 1)
    for first in range(0, graphs, share):
        which = ["--first", str(first), "--count", str(min(share, graphs - first))]
        command: Command = [programs / "test-property", "--gpu", "--partial", *which]
        checks.append(Check(f"Random graphs from {first}", command))
    return checks


def figures_of(*command: str | Path) -> list[Times]:
    """The lines of JSON that the command prints. There are none if it fails, and it says why."""
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return [json.loads(line) for line in result.stdout.splitlines() if result.returncode == 0]


def can_time(what: str, *packages: str) -> bool:
    if missing := [name for name in packages if not importlib.util.find_spec(name)]:
        print(f"{what} cannot be timed without the Python packages {', '.join(missing)}")
    return not missing


def time_peers(device: str, models: list[Path]) -> list[Times]:
    return figures_of(sys.executable, HERE / "gpu_peer.py", device, *models)


def time_braze(braze: Path, device: str, model: Path) -> Times:
    times: Times = {}
    command: Command = [braze, "bench", model, "--device", device, "--replay", "--verify", "--json"]
    for column, extra in (("braze", []), ("bulk", ["--bulk-copies"])):
        for bench in figures_of(*command, *extra):
            times[column] = bench["median_us"]
            times.setdefault("copy", bench["copy_us"])
    return times


def summarise(rows: list[Times]) -> None:
    print("\nbraze's speed, as a geometric mean:")
    for other in ("copy", *PEERS):
        ratios = [row[other] / row["braze"] for row in rows if other in row and "braze" in row]
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"  {mean:.2f} times that of {other}, over {len(ratios)} workloads")


def time_workloads(braze: Path, device: str, models: list[Path], with_peers: bool) -> bool:
    """Prints a table of microseconds, and returns whether every workload gave the right results."""
    rows = (time_peers(device, models) if with_peers else []) or [{} for _ in models]
    print("\n| Workload |", *(f"{column}, us |" for column in COLUMNS), "Share of copy |")
    print("| --- |" + " ---: |" * (len(COLUMNS) + 1))
    for model, times in zip(models, rows):  # noqa: B905, since the bundle runs on Python 3.9.
        times |= time_braze(braze, device, model)
        cells = [f"{times[column]:.1f} |" if column in times else "- |" for column in COLUMNS]
        share = f"{times['copy'] / times['braze']:.0%}" if "braze" in times else "FAILED"
        print(f"| {model.stem} |", *cells, share, "|", flush=True)
    summarise(rows)
    return all("braze" in times and "bulk" in times for times in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", metavar="DIR")
    parser.add_argument("--braze", type=Path, help="by default, the one among the programs")
    parser.add_argument("--device", default="cuda", help="cuda, or cuda:N")
    parser.add_argument("--cases", type=Path, nargs="*", default=[], metavar="CASE_DIR")
    parser.add_argument("--graphs", type=int, default=0, help="how many random graphs to try")
    parser.add_argument("--workloads", type=Path, nargs="*", default=[], metavar="MODEL.onnx")
    parser.add_argument("--no-peers", action="store_true", help="do not time PyTorch")
    parser.add_argument("--no-models", action="store_true", help="do not time products and models")
    parser.add_argument("--keep-models", type=Path, metavar="DIR", help="export them into DIR")
    arguments = parser.parse_args()
    braze, device = arguments.braze or arguments.programs / "braze", arguments.device

    info = subprocess.run([braze, "info"], stdout=subprocess.PIPE, text=True, check=True).stdout
    gpus = next(line for line in info.splitlines() if line.startswith("gpus"))
    print(gpus, flush=True)
    if "none:" in gpus:
        return 1

    workloads = arguments.workloads
    with_peers = not arguments.no_peers and can_time("PyTorch", "torch", "onnx")
    with_models = (with_peers and not arguments.no_models) and can_time(
        "Products and models", "onnxscript", "torchvision", "transformers"
    )
    with tempfile.TemporaryDirectory() as scratch:

        def models(step: str) -> Command:
            folder = arguments.keep_models or scratch
            return [sys.executable, HERE / "gpu_models.py", step, braze, device, folder]

        checks = [Check("Products and models", models("prepare"))] if with_models else []
        if arguments.graphs:
            checks += program_checks(arguments.programs, arguments.graphs)
        checks += case_checks(braze, device, arguments.cases)
        with ThreadPoolExecutor(PROCESSES) as pool:
            passed = pool.map(Check.passes, checks)
            # These only fill PyTorch's cache of compiled kernels, since all else disturbs them.
            for first in range(0, len(workloads) if with_peers else 0, 4):
                pool.submit(time_peers, device, workloads[first : first + 4])
            verdicts = list(passed)
        if workloads:
            verdicts.append(time_workloads(braze, device, workloads, with_peers))
        if with_models:
            verdicts.append(subprocess.call(models("time")) == 0)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
