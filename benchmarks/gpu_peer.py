"""gpu_peer.py DEVICE MODEL.onnx...: prints the microseconds of PyTorch eager and torch.compile.

Calls are replayed from a CUDA graph, exactly as `braze bench --replay` does it.
"""

import json
import statistics
import sys
from collections.abc import Callable

import onnx
import torch
from torch_model import random_inputs, to_function

CALLS_IN_A_GRAPH = 20
SAMPLES = 21


def median_microseconds(call: Callable[[], object]) -> float:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            call()
    stream.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_A_GRAPH):
            call()

    samples: list[float] = []
    for _ in range(SAMPLES):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()  # The device is still busy with this while the timed one is queued.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        samples.append(1e3 * start.elapsed_time(end) / CALLS_IN_A_GRAPH)
    return statistics.median(samples)


def time_model(path: str, device: str) -> dict[str, float]:
    torch.compiler.reset()
    model = onnx.load(path)
    eager = to_function(model)
    compiled = torch.compile(eager, dynamic=False, fullgraph=True)
    inputs = [tensor.to(device) for tensor in random_inputs(model)]
    return {
        "eager": median_microseconds(lambda: eager(*inputs)),
        "compile": median_microseconds(lambda: compiled(*inputs)),
    }


def main(device: str, *paths: str) -> None:
    torch.cuda.set_device(torch.device(device).index or 0)
    for path in paths:
        print(json.dumps(time_model(path, device)))


if __name__ == "__main__":
    main(*sys.argv[1:])
