"""Runs a data set through a design's Verilog."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hwgen.design import Design
from hwgen.evaluate import in_batches
from hwgen.files import replacing
from hwgen.network import Result
from hwgen.ports import unpack_result
from hwgen.verify.compare import Mismatch, compare
from hwgen.verify.verilator import Model

# About this many of the first images run a second time, back to back, for the interval.
_STREAMED_IMAGES = 1024
_NO_RESULT = Result(-1, 0, False)


@dataclass(frozen=True)
class Simulation:
    """The hardware's results. Times are in cycles."""

    results: list[Result]
    mismatches: list[Mismatch]
    latencies: list[int]
    intervals: list[int]


def simulate(design: Design, codes: NDArray[np.int8]) -> Simulation:
    model = Model(design)

    def one_batch(batch: slice) -> Simulation:
        trace = model.run(codes[batch], back_to_back=False)
        mismatches, intervals = compare(design, codes[batch], trace), []
        if batch.start < _STREAMED_IMAGES:
            # The image before the batch leads in, so that even a batch of one has an interval.
            led_in = codes.take(range(batch.start - 1, min(batch.stop, len(codes))), axis=0)
            streamed = model.run(led_in, back_to_back=True)
            intervals = np.diff(streamed.finished).tolist()
            mismatches += [
                replace(mismatch, image=mismatch.image - 1, back_to_back=True)
                for mismatch in compare(design, led_in, streamed)
            ]
        results = [unpack_result(word)[0] for word in trace.words]
        return Simulation(
            results + [_NO_RESULT] * (len(codes[batch]) - len(results)),
            [replace(m, image=(batch.start + m.image) % len(codes)) for m in mismatches],
            [int(end - start) for start, end in zip(trace.started, trace.finished, strict=False)],
            intervals,
        )

    parts = []
    with tqdm(desc="simulating", total=len(codes), unit="image", disable=None) as bar:
        for part in in_batches(design.network, len(codes), one_batch):
            parts.append(part)
            bar.update(len(part.results))
    first_by_image = {m.image: m for part in parts for m in reversed(part.mismatches)}
    return Simulation(
        [result for part in parts for result in part.results],
        [first_by_image[image] for image in sorted(first_by_image)],
        [cycles for part in parts for cycles in part.latencies],
        [cycles for part in parts for cycles in part.intervals],
    )


def save_waveform(
    design: Design, codes: NDArray[np.int8], mismatch: Mismatch | None, path: Path
) -> None:
    """The first image, or the one that differs between its neighbours, which may be the cause."""
    shown = range(mismatch.image - 1, mismatch.image + 2) if mismatch else [0]
    with replacing(path) as draft:
        Model(design, waves=True).run(
            codes.take(shown, axis=0, mode="wrap"),
            back_to_back=bool(mismatch and mismatch.back_to_back),
            vcd=draft,
        )
