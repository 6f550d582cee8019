"""Rough sizes of a pipeline's parts on an ECP5."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hwgen.border import varies
from hwgen.layers import Conv
from hwgen.memory_map import Blocks, bank_rows, blocks, forced_blocks
from hwgen.network import Network
from hwgen.plan import Core, Stage, fifo_rows
from hwgen.raster import Raster, Sweep, ceil_div
from hwgen.stage_depth import back_cycles, table_rows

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


def input_area(network: Network, raster: Raster, input_bytes: int) -> Area:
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


def stage_area(stage: Stage, network: Network) -> Area:
    layer, positions = stage.layer, stage.engine.positions
    area = Area(100) + _ram(
        fifo_rows(back_cycles(stage)), stage.sweep.band * stage.output.beat_bits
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
    rows, row_bits = table_rows(stage), stage.lanes * weight_bits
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
