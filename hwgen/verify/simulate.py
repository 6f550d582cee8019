"""Runs a data set through a design's Verilog."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hwgen import golden
from hwgen.continuous import windows
from hwgen.design import Design
from hwgen.evaluate import in_batches
from hwgen.files import replacing
from hwgen.network import Codes, Result
from hwgen.ports import unpack_result
from hwgen.verify.compare import Comparison, Mismatch
from hwgen.verify.profile import Profile, StageCycles, cycles_by_image, mean_profile
from hwgen.verify.verilator import Model

# About this many of the first images run a second time, back to back, for the interval.
_STREAMED_IMAGES, _STREAMED_RECORDINGS = 1024, 96
# A recording takes many more ticks than an image, and its trace as much more memory.
_BATCH_RECORDINGS = 16
_NO_RESULT = Result(-1, 0, False)


@dataclass(frozen=True)
class Simulation:
    """The hardware's results. Times are in cycles.

    `spike_counts` are the golden model's: those of each neuron, the inputs first, over all images.
    `owners` has the index of each result's image or recording.
    """

    results: list[Result]
    owners: list[int]
    mismatches: list[Mismatch]
    latencies: list[int]
    intervals: list[int]
    profile: Profile
    spike_counts: list[NDArray[np.int64]] = field(compare=False, repr=False)


def simulate(design: Design, codes: Codes) -> Simulation:
    network, one_batch = design.network, partial(_run_batch, design, Model(design), codes)
    results, owners, mismatches, latencies, intervals = [], [], [], [], []
    cycles = np.zeros((len(network.shapes), len(fields(StageCycles))), np.int64)
    spike_counts = [np.zeros(shape, np.int64) for shape in network.shapes]
    most = {"most": _BATCH_RECORDINGS} if network.binning else {}
    with tqdm(desc="simulating", total=len(codes), unit="image", disable=None) as bar:
        for part in in_batches(network, len(codes), one_batch, **most):
            results += part.results
            owners += part.owners
            mismatches += part.mismatches
            latencies += part.latencies
            intervals += part.intervals
            cycles += part.cycles
            for total, count in zip(spike_counts, part.spike_counts, strict=True):
                total += count
            bar.update(owners[-1] + 1 - bar.n)
    first_by_image = {mismatch.image: mismatch for mismatch in reversed(mismatches)}
    mismatches = [first_by_image[image] for image in sorted(first_by_image)]
    profile = mean_profile(network.layer_names, cycles, len(latencies))
    return Simulation(results, owners, mismatches, latencies, intervals, profile, spike_counts)


class _Batch(NamedTuple):
    results: list[Result]
    owners: list[int]
    mismatches: list[Mismatch]
    latencies: list[int]
    intervals: list[int]
    cycles: NDArray[np.int64]
    spike_counts: list[NDArray[np.int64]]


def _run_batch(design: Design, model: Model, codes: Codes, batch: slice) -> _Batch:
    own = codes[batch]
    trace, intervals = model.run(own, back_to_back=False), []
    expected, owners = windows(design.network, own)
    comparisons = {False: Comparison(design, trace, owners)}
    if batch.start < (_STREAMED_RECORDINGS if design.network.binning else _STREAMED_IMAGES):
        # The image before the batch leads in, so that even a batch of one has an interval.
        led_in = codes.take(range(batch.start - 1, batch.start + len(own)), axis=0)
        streamed = model.run(led_in, back_to_back=True)
        intervals = np.diff(streamed.finished).tolist()
        comparisons[True] = Comparison(design, streamed.without_first(), owners)

    spike_counts = [np.zeros(shape, np.int64) for shape in design.network.shapes]
    for number, tick in enumerate(golden.run(design.network, expected), start=1):
        for comparison in comparisons.values():
            comparison.check(number, tick)
        for count, spikes in zip(spike_counts, tick.spikes, strict=True):
            count += np.abs(spikes).sum(axis=-1, dtype=np.int16)

    results = [unpack_result(word)[0] for word in trace.words[: len(owners)]]
    mismatches = [
        replace(mismatch, image=batch.start + mismatch.image, back_to_back=back_to_back)
        for back_to_back, comparison in comparisons.items()
        for mismatch in comparison.mismatches
    ]
    return _Batch(
        results + [_NO_RESULT] * (len(owners) - len(results)),
        (batch.start + owners).tolist(),
        mismatches,
        [int(end - start) for start, end in zip(trace.started, trace.finished, strict=False)],
        intervals,
        cycles_by_image(trace).sum(axis=0),
        spike_counts,
    )


def save_waveform(design: Design, codes: Codes, mismatch: Mismatch | None, path: Path) -> None:
    """The first image, or the one that differs between its neighbours, which may be the cause."""
    shown = range(mismatch.image - 1, mismatch.image + 2) if mismatch else [0]
    with replacing(path) as draft:
        Model(design, waves=True).run(
            codes.take(shown, axis=0, mode="wrap"),
            back_to_back=bool(mismatch and mismatch.back_to_back),
            vcd=draft,
        )
