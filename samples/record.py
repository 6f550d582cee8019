"""Draws digits, moves them before a simulated sensor, and writes N-MNIST files beside this one."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from hwgen.training.saccades import DIGIT, ROUND_US, event_counts

STEP_US = 1000
FINER = 8
# Each is one stroke through x and y, in a digit's pixels.
STROKES = {
    "two": [(8, 9), (11, 6), (16, 6), (18, 9), (17, 13), (8, 22), (14, 21), (22, 21)],
    "four": [(10, 6), (7, 16), (18, 15), (19, 5), (17, 24)],
    "seven": [(7, 8), (20, 8), (16, 16), (12, 25)],
}


def draw(stroke: list[tuple[int, int]]) -> torch.Tensor:
    paper = Image.new("L", (DIGIT.width * FINER, DIGIT.height * FINER))
    points = [(x * FINER, y * FINER) for x, y in stroke]
    ImageDraw.Draw(paper).line(points, 255, width=5 * FINER // 2, joint="curve")
    return torch.tensor(np.array(paper.reduce(FINER)))[None, None] / 255


def record(digit: torch.Tensor) -> bytes:
    counts = event_counts(digit, torch.arange(0.0, ROUND_US + 1, STEP_US)[None])[:, 0].numpy()
    step, polarity, y, x = np.diff(counts, axis=0, prepend=0).nonzero()
    time = step * STEP_US
    fields = x, y, polarity << 7 | time >> 16, time >> 8, time
    return np.column_stack(fields).astype(np.uint8).tobytes()


def main() -> None:
    torch.manual_seed(0)
    for name, stroke in STROKES.items():
        Path(__file__).with_name(f"{name}.bin").write_bytes(record(draw(stroke)))


if __name__ == "__main__":
    main()
