"""Measures a network at each combination of `select`, `delta` and `max_ticks`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwgen.design import Design
from hwgen.errors import check_range
from hwgen.estimate import activity_of
from hwgen.network import MAX_TICKS, Codes, Network
from hwgen.trials import run_trials

SELECTS = (1, 2, 3, 4)
DELTAS = (1, 2, 3, 4, 6, 8)
LIMITS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
# An event network's ticks are the sensor's time, so its values are shares of its own.
_DELTA_SHARES, _LIMIT_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 3 / 2, 2), (1 / 8, 1 / 4, 1 / 2, 3 / 4)
# Each `select` takes a run of its own. The other settings share it.
MOST_SELECTS = 16
MOST_POINTS = 4096


@dataclass(frozen=True)
class Point:
    """A setting, its accuracy in percent, and its means for one image. Cycles are estimated."""

    select: int
    delta: int
    max_ticks: int
    accuracy: float
    ticks: float
    spikes: float
    cycles: float | None

    @property
    def settings(self) -> dict[str, int]:
        return {"select": self.select, "delta": self.delta, "max_ticks": self.max_ticks}

    def describes(self, network: Network) -> bool:
        return all(getattr(network, name) == value for name, value in self.settings.items())


def sweep(
    network: Network,
    codes: Codes,
    labels: NDArray[np.int64],
    *,
    select: Iterable[int] | None = None,
    delta: Iterable[int] | None = None,
    max_ticks: Iterable[int] | None = None,
    design: Design | None = None,
) -> list[Point]:
    """A setting left out takes some usual values and the network's own.

    Cycles are the latency on the hardware of `design`, or None without one.
    """
    usual: tuple[Iterable[int], ...] = SELECTS, DELTAS, LIMITS
    if network.binning:
        usual = (), _around(network.delta, _DELTA_SHARES), _around(network.max_ticks, _LIMIT_SHARES)
    selects = _axis(select, (*usual[0], network.select))
    deltas = _axis(delta, (*usual[1], network.delta))
    limits = _axis(max_ticks, (*usual[2], network.max_ticks))
    check_range("the count of values of select", len(selects), 1, MOST_SELECTS)
    check_range("the count of settings", len(selects) * len(deltas) * len(limits), 1, MOST_POINTS)
    # All are made first, so that a wrong value fails before any run.
    variants = [network.with_settings(select=value, max_ticks=limits[-1]) for value in selects]
    points, crowding = [], activity_of(network).crowding
    for variant in variants:
        title = f"select {variant.select}"
        for trial in run_trials(variant, codes, labels, deltas, limits, title=title):
            activity, cycles = replace(trial.activity, crowding=crowding), None
            if design:
                measured = replace(trial.applied_to(variant), activity=activity)
                cycles = replace(design, network=measured).estimate.latency_cycles
            setting = variant.select, trial.delta, trial.max_ticks
            points.append(
                Point(*setting, trial.accuracy, activity.ticks, sum(activity.spikes), cycles)
            )
    return points


def _around(own: int, shares: Iterable[float]) -> list[int]:
    return [min(math.ceil(own * share), MAX_TICKS) for share in shares]


def _axis(given: Iterable[int] | None, usual: Iterable[int]) -> list[int]:
    return sorted(set(usual if given is None else given))
