"""Where each stage's cycles go: into work, into waiting for input, or into waiting for room."""

from dataclasses import astuple, dataclass, fields

import numpy as np
from numpy.typing import NDArray

from hwgen.columns import align
from hwgen.ports import unpack_result
from hwgen.verify.probe import Trace


@dataclass(frozen=True)
class StageCycles:
    """Means for one image. The first three add up to the latency.

    `surplus` is the part of `busy` that went into ticks after the deciding one.
    """

    busy: float
    starved: float
    blocked: float
    surplus: float


Profile = dict[str, StageCycles]


def cycles_by_image(trace: Trace) -> NDArray[np.int64]:
    """By image, stage and field of `StageCycles`. Each image must have met an idle core."""
    ticks = np.array([unpack_result(word)[0].ticks for word in trace.words], np.intp)
    first = np.searchsorted(trace.work_cycles, trace.started[: len(ticks)])
    stop = np.searchsorted(trace.work_cycles, trace.finished)
    spans = np.diff(trace.work_cycles)

    def spent(state: NDArray[np.bool_], since: NDArray[np.intp]) -> NDArray[np.int64]:
        before = np.concatenate([[0], np.cumsum(spans * state[:-1])])
        return np.asarray(before[stop] - before[since])

    stages = []
    for work in trace.work.values():
        busy, blocked, ends_tick = (work & 1 << bit != 0 for bit in range(3))
        # A stage whose last rows nothing reads may never end the deciding tick.
        after_ticks = np.append(np.flatnonzero(ends_tick) + 1, len(work))
        deciding = np.searchsorted(after_ticks, first, side="right") + ticks - 1
        decided = after_ticks.take(deciding, mode="clip").clip(first, stop)
        states = busy, ~busy & ~blocked, ~busy & blocked
        stages.append([*(spent(state, first) for state in states), spent(busy, decided)])
    return np.moveaxis(np.array(stages, np.int64), -1, 0)


def mean_profile(layers: list[str], totals: NDArray[np.int64], images: int) -> Profile:
    """`totals` is the sum of `cycles_by_image` over `images`, of which a hung core has none."""
    means = totals / max(1, images)
    return {layer: StageCycles(*row) for layer, row in zip(layers, means.tolist(), strict=True)}


def bottleneck(profile: Profile) -> str:
    """Surplus does not count: an early stage fills all its spare time with it."""
    # As in `hwgen fit`, a tie goes to the later stage.
    return max(reversed(profile), key=lambda layer: profile[layer].busy - profile[layer].surplus)


def profile_text(profile: Profile) -> str:
    table = [["cycles", *(field.name for field in fields(StageCycles))]]
    table += [[layer, *(f"{n:,.1f}" for n in astuple(row))] for layer, row in profile.items()]
    return f"{align(table, names=1)}\nbottleneck: {bottleneck(profile)}"
