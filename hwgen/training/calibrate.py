"""Chooses the output threshold and `delta` on validation data."""

import numpy as np
from numpy.typing import NDArray

from hwgen.network import Codes, Network
from hwgen.raster import ceil_div
from hwgen.trials import cheapest_within, run_trials

_THRESHOLD_SCALES = (0.5, 0.7, 1.0, 1.4, 1.7, 2.0, 2.3, 2.6, 3.0)
_DELTAS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
# With few images, averaging over generator seeds keeps the choice from following one seed's luck.
_ENOUGH_RUNS = 9000
_MOST_SEEDS = 3


def calibrate(
    network: Network,
    codes: Codes,
    labels: NDArray[np.int64],
    delta: int | None,
    tolerance: float,
) -> Network:
    """The setting with the fewest ticks, within `tolerance` points of the most accurate one."""
    deltas = [delta] if delta else [d for d in _DELTAS if d <= max(1, network.max_ticks // 4)]
    seeds = range(1, min(_MOST_SEEDS, ceil_div(_ENOUGH_RUNS, len(labels))) + 1)
    variants = [network] if network.binning else [network.with_settings(seed=s) for s in seeds]
    grid = deltas, [network.max_ticks], _THRESHOLD_SCALES
    runs = [run_trials(variant, codes, labels, *grid, title="calibrating") for variant in variants]
    figures = [[(trial.accuracy, trial.activity.ticks) for trial in run] for run in runs]
    accuracy, ticks = np.mean(figures, axis=0).T
    return runs[0][cheapest_within(tolerance, accuracy, ticks)].applied_to(network)
