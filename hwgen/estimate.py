"""Rough costs of a plan on an ECP5, from the spike activity that the network records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from hwgen.board.catalog import Board, find_board
from hwgen.border import varies
from hwgen.layers import Conv
from hwgen.memory_map import Blocks, bank_rows, blocks, forced_blocks
from hwgen.network import Activity, Network
from hwgen.options import DEFAULT_BOARD
from hwgen.plan import LUT_MEMORY_ROWS, Core, Npu, Plan, Pool, Stage, fifo_rows
from hwgen.raster import Raster, Sweep, ceil_div

# From the bus through the image store and the generator, and through the decision.
_INPUT_CYCLES, _DECISION_CYCLES = 17, 6
_FIFO_CYCLES = 2
# Paces combine as a norm of this order, which is fitted to simulations of the bundled designs.
_STALL_NORM = 4
# The gateware cuts a table into planes of this width. A neuron's constants have at most 32 bits.
_PLANE_BITS, _CONSTANT_BITS = 4, 32
# The counters that follow a stage's beats from one border class to the next.
_BORDER_LUTS = 40


@dataclass(frozen=True)
class Area:
    luts: float = 0
    brams: int = 0

    def __add__(self, other: "Area") -> "Area":
        return Area(self.luts + other.luts, self.brams + other.brams)

    def __mul__(self, copies: int) -> "Area":
        return Area(self.luts * copies, self.brams * copies)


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
        return _front_cycles(self.stage) + _back_cycles(self.stage) + _FIFO_CYCLES


def estimate(network: Network, plan: Plan) -> Estimate:
    return total(network, plan, [stage_cost(network, stage) for stage in plan.stages(network)])


def total(network: Network, plan: Plan, costs: Sequence[Cost]) -> Estimate:
    """The first tick crosses all stages, and the slowest one paces the later ticks."""
    raster = costs[0].stage.source
    area, times = (
        _input_area(network, raster, plan.input_bytes),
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
    return Cost(stage, _stage_area(stage.as_built(), network), _event_cycles(stage, density))


def activity_of(network: Network) -> Activity:
    return network.activity or Activity(4, tuple(0.5 * shape.size for shape in network.shapes))


def _front_cycles(stage: Stage) -> int:
    """From a stage's input to the head of its last pipe: an NPU's scanner, or else the windows."""
    cycles = (2 + _FIFO_CYCLES) * bool(stage.stack)
    if not isinstance(stage.engine, Npu):
        return cycles
    chunks = 1 if stage.streams else 2 + (1 + _FIFO_CYCLES) * (stage.splits > 1)
    tally = 2 + (stage.slice_bits > 8)
    return cycles + chunks + tally + _FIFO_CYCLES + 1


def _back_cycles(stage: Stage) -> int:
    """The length of a stage's last pipe. A core's tree is taken at its deepest."""
    lead = stage.state_depth > LUT_MEMORY_ROWS
    if isinstance(stage.engine, Pool):
        return 2 + lead + 3
    if isinstance(stage.engine, Core):
        return 2 + max(1 + stage.word_bits.bit_length(), lead + 2) + 1
    rows = _table_rows(stage)
    fetch = (rows > stage.slice_bits + 1) + 2 * (rows > LUT_MEMORY_ROWS)
    sums = fetch + (stage.groups - 1).bit_length() + 2
    return 1 + max(sums, lead + 2) + 1 + (stage.passes > 1)


def _table_rows(stage: Stage) -> int:
    return stage.words * stage.splits * stage.passes * (stage.slice_bits + 1)


def _input_area(network: Network, raster: Raster, input_bytes: int) -> Area:
    """The event input, or else the bus, the image store and the generator."""
    if network.binning:
        bank, _ = forced_blocks(raster.beats, raster.beat_bits, ice40=False)
        return Area(700 + 10 * raster.beat_bits, 2 * bank)
    inputs, coding = raster.pixels * raster.shape.channels, network.generator
    alignments = input_bytes // math.gcd(
        input_bytes, inputs, raster.shape.size // raster.shape.height
    )
    logic = Area(400 + 25 * input_bytes + (62 + 5 * alignments) * inputs)
    if alignments > 1:
        logic += _lookup(_gearbox_steps(raster, input_bytes), input_bytes.bit_length())
    images = _ram(2 * raster.beats, (coding.rate_bits + coding.signed) * inputs)
    return logic + images + _ram(raster.beats, (coding.phase_bits + 1) * inputs)


def _gearbox_steps(raster: Raster, input_bytes: int) -> int:
    """A bound on the length of the gearbox's schedule, which repeats if the rows allow it."""
    height, width, channels = raster.shape
    rows = input_bytes // math.gcd(input_bytes, width * channels)
    rows = height if height % rows else rows
    if raster.pixels * channels <= input_bytes:
        return rows * raster.row_beats
    return rows + ceil_div(rows * width * channels, input_bytes)


def _stage_area(stage: Stage, network: Network) -> Area:
    layer, positions = stage.layer, stage.engine.positions
    area = Area(100) + _ram(
        fifo_rows(_back_cycles(stage)), stage.sweep.band * stage.output.beat_bits
    )
    if stage.sweep.band > 1:
        area += _ram(16, stage.output.beat_bits)
    if stage.stack:
        area += Area(50) + _ram(fifo_rows(2, stage.stack_buffer), stage.sweep.source.beat_bits)
    if not stage.streams:
        area = sum(map(_windows_area, stage.sweeps), area)
    if not isinstance(layer, Conv):
        lag_bits = positions * stage.word_bits * max(1, (network.max_ticks - 1).bit_length())
        return area + Area(2.3 * lag_bits) + _ram(stage.state_depth, lag_bits)

    neurons = positions * stage.lanes
    potential_bits, weight_bits, synapses = _measure(network, layer)
    area += Area(neurons * potential_bits * (6 if layer.clamp else 8))
    area += _ram(stage.state_depth, neurons * potential_bits) + _border_area(stage, layer)
    if isinstance(stage.engine, Core):
        synapse = 0.044 * weight_bits * (weight_bits + 12) * (1.8 if stage.source.signed else 1)
        return area + Area(positions * synapses * synapse)

    scanner = Area(7 * stage.slice_bits + stage.lanes * (weight_bits + 4))
    rows, row_bits = _table_rows(stage), stage.lanes * weight_bits
    depth = bank_rows(rows, row_bits, positions)
    banks = ceil_div(rows, depth)
    area += _rom(depth, banks * row_bits, positions) * stage.groups
    scanner += Area(0.6 * (banks - 1) * row_bits)
    area += _lookup(stage.splits, stage.splits.bit_length())
    # Each pass has its own bias, start and threshold.
    area += _lookup(stage.passes, _CONSTANT_BITS) * (3 * neurons)
    area += Area(2.5 * positions * stage.word_bits)
    if stage.splits > 1 and not stage.streams:
        area += _ram(16, positions * stage.word_bits)
    # A register of the rings counts as half a LUT.
    area += Area(positions * layer.channels * potential_bits / 2)
    return area + scanner * (positions * stage.groups)


def _windows_area(sweep: Sweep) -> Area:
    source, narrow = sweep.source, sweep.narrow
    lines = _ram(sweep.row_steps, (sweep.band_inputs - 1) * narrow.beat_bits, checked=True)
    # Which piece of a wide beat comes next, and which lanes lie inside the map.
    schedule = _lookup(sweep.row_steps, source.pixels) * 2
    return lines + schedule + Area(0.6 * (source.beat_bits - narrow.beat_bits))


def _border_area(stage: Stage, layer: Conv) -> Area:
    """Each position has a ROM of biases and one of thresholds, if they differ by border class."""
    if not layer.border:
        return Area()
    area = Area(_BORDER_LUTS)
    for classes in {own for course in stage.courses for own in (course.rows, course.columns)}:
        area += _lookup(len(classes), max(classes).bit_length())
    for depth in (course.depth for course in stage.courses if course.depth > 1):
        for bits in _border_bits(layer):
            area += _rom(depth, stage.lanes * bits, 1)
    return area


@lru_cache(maxsize=1)
def _border_bits(layer: Conv) -> list[int]:
    """A bias is stored less its threshold, and with the offset of its sum."""
    top = int(layer.thresholds.max())
    tables = (
        (layer.biases - layer.thresholds, 2 * layer.largest_step + top),
        (layer.thresholds, top),
    )
    return [most.bit_length() + 1 for table, most in tables if varies(table)]


@lru_cache(maxsize=1)
def _measure(network: Network, layer: Conv) -> tuple[int, int, int]:
    """The bits of a potential and of a weight, and the count of synapses."""
    strongest = max(int(layer.weights.max()), -int(layer.weights.min()))
    floor, ceiling = network.potential_range(layer)
    synapses = int(np.count_nonzero(layer.weights))
    return max(~floor, ceiling).bit_length() + 1, strongest.bit_length() + 1, synapses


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


def _ram(rows: int, width: int, checked: bool = False) -> Area:
    if rows == 1:
        return Area()
    per_bit = 1.5 if rows <= 16 else 2 * ceil_div(rows, 16)
    return _memory(blocks(rows, width, 0, checked), width * per_bit)


def _rom(rows: int, width: int, ports: int) -> Area:
    per_bit = 0.75 if rows <= 8 else 1.3 * ceil_div(rows, 16)
    return _memory(blocks(rows, width, ports), ports * width * per_bit)


def _lookup(rows: int, bits: int) -> Area:
    """A table that is written as logic. Yosys makes each plane a ROM of a power of two of rows."""
    plane = blocks(1 << (rows - 1).bit_length(), _PLANE_BITS, 1)
    return Area(brams=plane.at_most * ceil_div(bits, _PLANE_BITS))


def _memory(taken: Blocks, luts: float) -> Area:
    """`luts` is its size if LUTs hold it."""
    return Area(0 if taken.as_declared else luts, taken.at_most)
