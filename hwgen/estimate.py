"""Rough costs of a stage on an ECP5, good enough to rank plans. They are never reported."""

import math
from dataclasses import dataclass

import numpy as np

from hwgen.layers import Conv
from hwgen.network import Network
from hwgen.plan import Core, Npu, Stage
from hwgen.raster import Raster, ceil_div

# Synthesis builds shallower memories from LUTs.
_LUT_RAM_ROWS = 32
_LUT_ROM_ROWS = 56
_BRAM_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))


@dataclass(frozen=True)
class Area:
    luts: float = 0
    brams: int = 0

    def __add__(self, other: "Area") -> "Area":
        return Area(self.luts + other.luts, self.brams + other.brams)

    def __mul__(self, copies: int) -> "Area":
        return Area(self.luts * copies, self.brams * copies)


def input_area(raster: Raster, input_bytes: int) -> Area:
    """The bus, the image store and the generator."""
    inputs = raster.pixels * raster.shape.channels
    alignments = input_bytes // math.gcd(
        input_bytes, inputs, raster.shape.size // raster.shape.height
    )
    logic = Area(400 + 25 * input_bytes + (75 + 5 * alignments) * inputs)
    return logic + _ram(2 * raster.beats, 5 * inputs) + _ram(raster.beats, 7 * inputs)


def stage_area(stage: Stage, network: Network) -> Area:
    layer, positions = stage.layer, stage.engine.positions
    area = Area(150) + _ram(16, stage.output.beat_bits)
    if not stage.streams:
        line_bits = (layer.window.rows.kernel - 1) * stage.sweep.narrow.beat_bits
        area += _ram(stage.sweep.row_steps, line_bits)
    if not isinstance(layer, Conv):
        lag_bits = positions * stage.word_bits * (network.max_ticks - 1).bit_length()
        return area + Area(2.3 * lag_bits) + _ram(stage.state_depth, lag_bits)

    neurons = positions * stage.lanes
    potential_bits = network.potential_range(layer)[1].bit_length() + 1
    area += Area(neurons * potential_bits * (7 if layer.clamp else 10))
    area += _ram(stage.state_depth, neurons * potential_bits)
    weight_bits = max(int(layer.weights.max()), -int(layer.weights.min())).bit_length() + 1
    if isinstance(stage.engine, Core):
        synapse = 0.04 * weight_bits * (weight_bits + 12) * stage.source.spike_bits
        return area + Area(positions * np.count_nonzero(layer.weights) * synapse)

    rows = stage.words * stage.splits * stage.passes * (stage.slice_bits + 1)
    scanner = Area(7 * stage.slice_bits + stage.lanes * (weight_bits + 4))
    scanner += _rom(rows, stage.lanes * weight_bits)
    area += Area(2.5 * positions * stage.word_bits + 2 * neurons * potential_bits)
    # A register of the rings counts as half a LUT.
    area += Area(positions * layer.channels * potential_bits / 2)
    return area + scanner * (positions * stage.groups)


def tick_cycles(stage: Stage, density: float) -> float:
    """Cycles a tick, if each input fires with the probability `density`."""
    steps = stage.steps
    if not isinstance(stage.engine, Npu):
        return steps
    # The chance that no scanner has more than n events gives the mean of the fullest one.
    bits, chance = stage.slice_bits, density / stage.source.spike_bits
    each = np.cumsum(
        [math.comb(bits, n) * chance**n * (1 - chance) ** (bits - n) for n in range(bits)]
    )
    none_above = each ** (stage.groups * stage.engine.positions)
    chunks = stage.words * stage.splits
    one_sum = chunks * (stage.passes * (1 - none_above).sum() + none_above[0])
    one_sum += (stage.passes - 1) * none_above[0]
    # The FIFO hides only part of the rows in which no window ends.
    idle = 0 if stage.streams else steps - len(stage.sweep.output_rows) * stage.sweep.row_steps
    return max(steps, float(one_sum) * stage.output.beats + idle / 2)


def tail_cycles(stage: Stage, cycles: float) -> float:
    """What the stage adds to the latency: its last row's work, and its pipeline."""
    rows = (stage.source if stage.streams else stage.output).shape.height
    return cycles / rows + 12 + math.log2(stage.groups)


def _ram(rows: int, width: int) -> Area:
    if rows <= _LUT_RAM_ROWS:
        return Area(width * (1.5 if rows <= 16 else 4))
    return _block_ram(rows, width)


def _rom(rows: int, width: int) -> Area:
    if rows <= _LUT_ROM_ROWS:
        return Area(width * (0.75 if rows <= 8 else ceil_div(rows, 16)))
    return _block_ram(rows, width)


def _block_ram(rows: int, width: int) -> Area:
    return Area(
        brams=min(ceil_div(rows, deep) * ceil_div(width, wide) for deep, wide in _BRAM_SHAPES)
    )
