"""Rough costs of a plan on an ECP5, from the spike activity that the network records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from hwgen.area import Area, input_area, stage_area
from hwgen.board.catalog import Board, find_board
from hwgen.network import Activity, Network
from hwgen.options import DEFAULT_BOARD
from hwgen.plan import Npu, Plan, Stage
from hwgen.raster import Raster
from hwgen.stage_depth import FIFO_CYCLES, back_cycles, front_cycles

# From the bus through the image store and the generator, and through the decision.
_INPUT_CYCLES, _DECISION_CYCLES = 17, 6
# Paces combine as a norm of this order, which is fitted to simulations of the bundled designs.
_STALL_NORM = 4


class Interval(NamedTuple):
    """The cycles of a stream's first and last beat."""

    first: float
    last: float


@dataclass(frozen=True)
class Estimate:
    """LUT sites, block RAMs, and the mean latency."""

    luts: int
    brams: int
    latency_cycles: float

    def fits(self, board: Board | str = DEFAULT_BOARD) -> bool:
        device = find_board(board) if isinstance(board, str) else board
        return self.luts <= device.luts and self.brams <= device.brams


@dataclass(frozen=True)
class Cost:
    """A stage's area, and the cycles a tick for which it is `busy` with events."""

    stage: Stage
    area: Area
    busy: float

    @cached_property
    def cycles(self) -> float:
        """The stage's pace, in cycles a tick."""
        stage = self.stage
        if stage.streams:
            return max(stage.steps, self.busy)
        # The FIFO hides only part of the rows in which no window ends.
        idle = stage.steps - len(stage.sweep.output_rows) * stage.sweep.row_steps
        return max(stage.steps, self.busy + idle / 2)

    def first_tick(self, source: Interval) -> Interval:
        """When the stage gives its first tick's beats, if they come in during `source`."""
        last = self.end(source)
        first = self._begin(source) + self.pipeline_cycles
        return Interval(first if self.stage.output.beats > 1 else last, last)

    def end(self, source: Interval) -> float:
        return self.pipeline_cycles + max(
            source.last + self._last_row,
            source.first + self._intake,
            self._begin(source) + self._work,
        )

    def _begin(self, source: Interval) -> float:
        return source.first + self._waited * max(source.last - source.first, self._intake)

    @cached_property
    def _intake(self) -> int:
        return self.stage.stack.steps if self.stage.stack else self.stage.steps

    @cached_property
    def _work(self) -> float:
        """The cycles that cannot start until the first row of windows is in."""
        stage = self.stage
        return max(self.busy, stage.sweep.steps * bool(stage.stack))

    @cached_property
    def _waited(self) -> float:
        """The share of a tick that comes in before the first window is complete."""
        sweep = self.stage.sweeps[0]
        return 0 if self.stage.streams else sweep.output_rows[0] / sweep.rows

    @cached_property
    def _last_row(self) -> float:
        stage = self.stage
        rows = (stage.source if stage.streams else stage.output).shape.height
        return self._work / rows + stage.sweep.band - 1

    @cached_property
    def pipeline_cycles(self) -> int:
        return front_cycles(self.stage) + back_cycles(self.stage) + FIFO_CYCLES


def estimate(network: Network, plan: Plan) -> Estimate:
    return total(network, plan, [stage_cost(network, stage) for stage in plan.stages(network)])


def total(network: Network, plan: Plan, costs: Sequence[Cost]) -> Estimate:
    """The first tick crosses all stages, and the slowest one paces the later ticks."""
    raster = costs[0].stage.source
    area, times = (
        input_area(network, raster, plan.input_bytes),
        loading(network, raster, plan.input_bytes),
    )
    for cost in costs:
        area, times = area + cost.area, cost.first_tick(times)
    later_ticks = (activity_of(network).ticks - 1) * tick_cycles(costs)
    latency = _INPUT_CYCLES + times.last + later_ticks + _DECISION_CYCLES
    return Estimate(round(area.luts), area.brams, latency)


def tick_cycles(costs: Sequence[Cost]) -> float:
    """The pace of all stages together.

    Spikes come in bursts that the FIFOs are too short for, so NPUs that are nearly as slow as the
    slowest stage hold it up at times.
    """
    steady = max(costs[0].stage.source.beats, *(cost.stage.steps for cost in costs))
    bursty = (cost.cycles if cost.cycles > cost.stage.steps else cost.busy for cost in costs)
    return math.pow(sum(pace**_STALL_NORM for pace in (steady, *bursty)), 1 / _STALL_NORM)


def loading(network: Network, raster: Raster, input_bytes: int) -> Interval:
    bus_beats = 0 if network.binning else raster.shape.size / input_bytes
    return Interval(0, max(raster.beats, bus_beats))


def stage_cost(network: Network, stage: Stage) -> Cost:
    activity, index = activity_of(network), network.layers.index(stage.layer)
    spikes = activity.spikes[index] * (activity.crowding[index] if activity.crowding else 1)
    density = min(1, spikes / activity.ticks / stage.source.shape.size)
    return Cost(stage, stage_area(stage.as_built(), network), _event_cycles(stage, density))


def activity_of(network: Network) -> Activity:
    return network.activity or Activity(4, tuple(0.5 * shape.size for shape in network.shapes))


def _event_cycles(stage: Stage, density: float) -> float:
    """The cycles a tick that an NPU spends on events, if inputs fire with the chance `density`."""
    if not isinstance(stage.engine, Npu):
        return 0
    scanners, chance = stage.groups * stage.engine.positions, density / stage.source.spike_bits
    events, empty = _fullest(scanners, stage.slice_bits, chance)
    one_chunk = stage.passes * events + empty
    one_sum = stage.words * stage.splits * one_chunk + (stage.passes - 1) * empty
    return one_sum * stage.output.beats


@lru_cache(maxsize=1)
def _fullest(scanners: int, bits: int, chance: float) -> tuple[float, float]:
    """The mean count of events in the fullest scanner, and the chance that there is none."""
    exactly = [math.comb(bits, n) * chance**n * (1 - chance) ** (bits - n) for n in range(bits)]
    none_above = np.cumsum(exactly) ** scanners
    return float((1 - none_above).sum()), float(none_above[0])
