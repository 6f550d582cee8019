"""Chooses the output threshold and `delta` on validation data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hwgen.evaluate import evaluate
from hwgen.layers import Conv
from hwgen.network import Network
from hwgen.raster import ceil_div

_THRESHOLD_SCALES = (0.5, 0.7, 1.0, 1.4, 1.7, 2.0, 2.3, 2.6, 3.0)
_DELTAS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
# With few images, averaging over generator seeds keeps the choice from following one seed's luck.
_ENOUGH_RUNS = 9000
_MOST_SEEDS = 3


class _Trial(NamedTuple):
    network: Network
    accuracy: float
    ticks: float


def calibrate(
    network: Network,
    codes: NDArray[np.int8],
    labels: NDArray[np.int64],
    delta: int | None,
    tolerance: float,
) -> Network:
    """The setting with the fewest ticks, within `tolerance` points of the most accurate one."""
    deltas = [delta] if delta else [d for d in _DELTAS if d <= max(1, network.max_ticks // 4)]
    seeds = range(1, min(_MOST_SEEDS, ceil_div(_ENOUGH_RUNS, len(labels))) + 1)
    tried: list[_Trial] = []
    for lead in deltas:
        best_before = max((trial.accuracy for trial in tried), default=-np.inf)
        for scale in tqdm(_THRESHOLD_SCALES, desc=f"calibrating delta {lead}", unit="threshold"):
            candidate = _with_output_threshold(network, scale).with_settings(delta=lead)
            runs = [evaluate(candidate.with_settings(seed=seed), codes, labels) for seed in seeds]
            accuracy, ticks = np.mean([(run.accuracy, run.ticks) for run in runs], axis=0)
            tried.append(_Trial(candidate, accuracy, ticks))
        best = max(trial.accuracy for trial in tried)
        # A longer wait has stopped paying, and each further one is slower to try.
        if best <= best_before + tolerance / 2:
            break
    good = (trial for trial in tried if trial.accuracy >= best - tolerance)
    return min(good, key=lambda trial: trial.ticks).network


def _with_output_threshold(network: Network, scale: float) -> Network:
    *hidden, output = network.layers
    assert isinstance(output, Conv)
    threshold = np.maximum(np.rint(output.threshold * scale), 1).astype(np.int32)
    return replace(network, layers=(*hidden, replace(output, threshold=threshold)))
