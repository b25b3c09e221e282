"""Times whole models in braze, ONNX Runtime and OpenVINO, and prints Markdown tables.

The models are folders that model_cases.py wrote. braze's outputs are first compared with ONNX
Runtime's. Needs the packages in requirements.txt, and GNU time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import onnx
from matplotlib.figure import Figure
from model_peer import inputs_of

PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}
MODES = {"braze": "strict", "With fast math": "fast"}
TOLERANCES = {"strict": 2e-4, "fast": 2e-3}
# A last bit moves a value that is quantised during the call to another step.
QUANTISED_TOLERANCE = 0.2

Figures = dict[str, float]
Row = dict[str, Figures]


def time_peer(engine: str, case: Path, threads: int, outputs: Path) -> Figures:
    script = Path(__file__).with_name("model_peer.py")
    outputs.mkdir()
    command = [sys.executable, str(script), engine, str(case), str(outputs), str(threads)]
    return dict(json.loads(subprocess.check_output(command)))


def check(outputs: Path, expected: Path, tolerance: float) -> None:
    for path in expected.iterdir():
        theirs, ours = np.load(path), np.load(outputs / path.name)
        assert ours.shape == theirs.shape, (path.name, ours.shape, theirs.shape)
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        assert error <= tolerance, (path.name, error)


def graph_of(case: Path) -> onnx.GraphProto:
    return onnx.load(case / "model.onnx", load_external_data=False).graph


def named_inputs(case: Path) -> dict[str, Path]:
    return dict(zip((port.name for port in graph_of(case).input), inputs_of(case), strict=True))


def job_of(case: Path, threads: int) -> list[str | Path]:
    """The arguments that `braze run` and `braze bench` share."""
    inputs = [f"--input={name}={path}" for name, path in named_inputs(case).items()]
    return [case / "model.onnx", f"--threads={threads}", *inputs]


def time_braze(braze: Path, math: str, case: Path, threads: int, folder: Path) -> Figures:
    job: list[str | Path] = [*job_of(case, threads), f"--math={math}"]
    figures: Figures = {}
    command = ["time", "--format=%M", braze, "run", *job, "--output-dir", folder / math]
    # The first run fills the disk cache, which starts empty.
    for key in "first", "cached":
        start = time.perf_counter()
        environment = os.environ | {"BRAZE_CACHE_DIR": str(folder / f"{math}-cache")}
        run = subprocess.run(command, env=environment, check=True, capture_output=True)
        figures[key] = time.perf_counter() - start
        figures.setdefault("memory", int(run.stderr) / 1024)
    is_quantised = any(node.op_type == "DynamicQuantizeLinear" for node in graph_of(case).node)
    tolerance = QUANTISED_TOLERANCE if is_quantised else TOLERANCES[math]
    check(folder / math, folder / "onnxruntime", tolerance)
    report = json.loads(subprocess.check_output([braze, "bench", *job, "--json"]))
    return figures | {"call": report["median_us"] / 1e3}


def measure(braze: Path, case: Path, threads: int, rounds: int) -> Row:
    """The engines take turns, and the least of each figure counts."""
    best: Row = {name: {} for name in PEERS | MODES}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            row = {name: time_peer(key, case, threads, folder / key) for name, key in PEERS.items()}
            for name, math in MODES.items():
                row[name] = time_braze(braze, math, case, threads, folder)
        for name, figures in row.items():
            for key, value in figures.items():
                best[name][key] = min(value, best[name].get(key, value))
    return best


def speedup(row: Row, mode: str) -> float:
    return min(row[peer]["call"] for peer in PEERS) / row[mode]["call"]


def draw(rows: dict[str, Row], path: Path) -> None:
    names = sorted(rows, key=lambda name: speedup(rows[name], "braze"))
    figure = Figure(figsize=(7, 6), layout="constrained")
    axes = figure.subplots()
    for shift, mode in zip((0.2, -0.2), MODES, strict=True):
        ratios = np.array([speedup(rows[name], mode) for name in names])
        bars = axes.barh(np.arange(len(names)) + shift, ratios - 1, 0.4, left=1, label=mode)
        axes.bar_label(bars, [f"{ratio:.2f}×" for ratio in ratios], padding=3, fontsize=8)
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel("braze's speed over the better of ONNX Runtime and OpenVINO")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="where to draw the speedups")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])

    engines = [*PEERS, *MODES]
    print_row("Model", *engines, "Over the better", "With fast math")
    print_row("---", *["--:"] * 6)
    rows: dict[str, Row] = {}
    for case in arguments.cases:
        row = rows[case.name] = measure(arguments.braze, case, arguments.threads, arguments.rounds)
        times = (f"{row[engine]['call']:.1f}" for engine in engines)
        print_row(case.name, *times, *(f"{speedup(row, mode):.2f}×" for mode in MODES))
    means = (geometric_mean(speedup(row, mode) for row in rows.values()) for mode in MODES)
    print_row("Geometric mean", *[""] * 4, *(f"{mean:.2f}×" for mean in means))

    print()
    print_row("Geometric mean", *engines)
    print_row("---", *["--:"] * 4)
    titles = {"first": "First result, s", "cached": "From the disk cache", "memory": "Memory, MiB"}
    for key, title in titles.items():
        found = [[row[each][key] for row in rows.values() if key in row[each]] for each in engines]
        print_row(title, *(f"{geometric_mean(values):.3g}" if values else "" for values in found))
    if arguments.chart:
        draw(rows, arguments.chart)


if __name__ == "__main__":
    main()
