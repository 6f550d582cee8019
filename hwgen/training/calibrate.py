"""Chooses the output threshold and `delta` on validation data."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hwgen.evaluate import evaluate
from hwgen.layers import Conv
from hwgen.network import Network

_THRESHOLD_SCALES = (0.5, 0.7, 1.0, 1.4, 1.7, 2.0, 2.3, 2.6, 3.0)
_DELTAS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
# Averaging over generator seeds keeps the choice from following one seed's luck.
_SEEDS = 3


def calibrate(
    network: Network,
    codes: NDArray[np.int8],
    labels: NDArray[np.int64],
    delta: int | None,
    tolerance: float,
) -> Network:
    """The setting with the fewest ticks, within `tolerance` points of the most accurate one."""
    deltas = [delta] if delta else [d for d in _DELTAS if d <= max(1, network.max_ticks // 4)]
    candidates = [
        _with_output_threshold(network, scale).with_settings(delta=delta)
        for delta in deltas
        for scale in _THRESHOLD_SCALES
    ]
    accuracy, ticks = np.zeros((2, len(candidates)))
    for index, candidate in enumerate(tqdm(candidates, desc="calibration", unit="setting")):
        for seed in range(1, _SEEDS + 1):
            found = evaluate(candidate.with_settings(seed=seed), codes, labels)
            accuracy[index] += found.accuracy / _SEEDS
            ticks[index] += found.ticks / _SEEDS
    return candidates[np.where(accuracy >= accuracy.max() - tolerance, ticks, np.inf).argmin()]


def _with_output_threshold(network: Network, scale: float) -> Network:
    *hidden, output = network.layers
    assert isinstance(output, Conv)
    threshold = np.maximum(np.rint(output.threshold * scale), 1).astype(np.int32)
    return replace(network, layers=(*hidden, replace(output, threshold=threshold)))
