"""Times a camera frame's way into a detector, beside OpenCV's separate calls.

An NV12 frame becomes RGB, is shrunk to 640 columns, padded to a square with grey, and normalised,
with its channels first. Needs the packages in requirements.txt.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray
from timing import median_microseconds

SIDE = 640
GREY = 114
FRAMES = [(1600, 900), (1920, 1080), (1280, 720), (1366, 768)]
ROUNDS = 3
# OpenCV rounds to bytes after converting and after resizing.
TOLERANCE = 1.5 / 255


def rows_of(width: int, height: int) -> tuple[int, int, int]:
    """The rows of the shrunk frame, and those of padding above and below it."""
    rows = round(height * SIDE / width)
    above = (SIDE - rows) // 2
    return rows, above, SIDE - rows - above


def letterbox_model(width: int, height: int) -> onnx.ModelProto:
    """The colours are those of BT.601 in its limited range."""
    rows, above, below = rows_of(width, height)
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 21]>
        letterbox (uint8[{height * 3 // 2}, {width}] frame) => (float[1, 3, {SIDE}, {SIDE}] image)
        <int64[2] planes = {{{height}, {height // 2}}},
         int64[4] pairs = {{1, {height // 2}, {width // 2}, 2}},
         int64[4] full = {{1, 2, {height}, {width}}},
         int64[4] small = {{1, 3, {rows}, {SIDE}}},
         int64[8] pads = {{0, 0, {above}, 0, 0, 0, {below}, 0}},
         float[3, 1, 1] from_u = {{0, -0.391, 2.018}},
         float[3, 1, 1] from_v = {{1.596, -0.813, 0}},
         float from_y = {{1.164}}, float black = {{16}}, float neutral = {{128}},
         float low = {{0}}, float high = {{255}}, float grey = {{{GREY}}},
         float scale = {{{1 / 255}}}> {{
          values = Cast<to = 1>(frame)
          luma, interleaved = Split<axis = 0>(values, planes)
          paired = Reshape(interleaved, pairs)
          planar = Transpose<perm = [0, 3, 1, 2]>(paired)
          chroma = Resize<mode = "nearest">(planar, , , full)
          centred = Sub(chroma, neutral)
          u, v = Split<axis = 1, num_outputs = 2>(centred)
          lifted = Sub(luma, black)
          y = Max(lifted, low)
          y_part = Mul(y, from_y)
          u_part = Mul(u, from_u)
          v_part = Mul(v, from_v)
          colour = Add(u_part, v_part)
          unclipped = Add(y_part, colour)
          rgb = Clip(unclipped, low, high)
          shrunk = Resize<mode = "linear">(rgb, , , small)
          square = Pad(shrunk, pads, grey)
          image = Mul(square, scale)
        }}""")


def letterbox_in_opencv(frame: NDArray[np.uint8]) -> Callable[[], NDArray[np.float32]]:
    """Each call writes into memory that it reuses, as braze does."""
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    rows, above, below = rows_of(width, height)
    rgb = np.empty((height, width, 3), np.uint8)
    shrunk = np.empty((rows, SIDE, 3), np.uint8)
    square = np.empty((SIDE, SIDE, 3), np.uint8)
    planes = np.empty((3, SIDE, SIDE), np.uint8)
    image = np.empty((3, SIDE, SIDE), np.float32)

    def run() -> NDArray[np.float32]:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb)
        cv2.resize(rgb, (SIDE, rows), shrunk, interpolation=cv2.INTER_LINEAR)
        cv2.copyMakeBorder(shrunk, above, below, 0, 0, cv2.BORDER_CONSTANT, square, [GREY] * 3)
        cv2.split(square, list(planes))
        return np.multiply(planes, np.float32(1 / 255), out=image)

    return run


def measure(
    width: int, height: int, braze: Path, threads: int, folder: Path
) -> tuple[float, float]:
    frame = np.random.default_rng(0).integers(0, 256, (height * 3 // 2, width), np.uint8)
    np.save(folder / "frame", frame)
    onnx.save(letterbox_model(width, height), folder / "model.onnx")
    job = [f"{folder}/model.onnx", f"--input=frame={folder}/frame.npy", f"--threads={threads}"]
    subprocess.check_output([braze, "run", *job, "--output-dir", folder])
    peer = letterbox_in_opencv(frame)
    error = np.abs(np.load(folder / "output_0.npy") - peer()).max()
    assert error <= TOLERANCE, (width, height, error)

    theirs, ours = [], []
    for _ in range(ROUNDS):
        theirs.append(median_microseconds(peer))
        report = json.loads(subprocess.check_output([braze, "bench", *job, "--json"]))
        ours.append(report["median_us"])
    return min(theirs), min(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--braze", type=Path, default=Path(__file__).parents[1] / "build/bin/braze")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    cv2.setNumThreads(arguments.threads)
    print("| Frame | OpenCV, µs | braze, µs | Ratio |\n| --- | --: | --: | --: |")
    for width, height in FRAMES:
        with tempfile.TemporaryDirectory() as folder:
            theirs, ours = measure(width, height, arguments.braze, arguments.threads, Path(folder))
        print(f"| {width}×{height} | {theirs:,.0f} | {ours:,.0f} | {theirs / ours:.1f}× |")


if __name__ == "__main__":
    main()
