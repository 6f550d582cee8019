"""The size and the latency of a shared NPU."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hwgen.area import Area
from hwgen.board.devices import ICE40, Family
from hwgen.estimate import Estimate, activity_of
from hwgen.memory_map import forced_blocks
from hwgen.network import Network
from hwgen.raster import ceil_div
from hwgen.shared.plan import QUEUE_WORDS, WORD_BITS, Layout, Step
from hwgen.shared.taps import serial_input
from hwgen.shared.tasks import NeuronBits, Task

SPRAM_ROWS, SPRAM_BITS = 2**14, 16

# From a step's start to the next one's, besides its words and spikes.
_STEP_CYCLES = 28
# From the bus to the first spike, and from the last step's end to the result.
_ENDS_CYCLES = 16
# Words, spikes and beats overlap only in part. Their cycles combine as a norm of this order.
_STALL_NORM = 3
# What an event input takes more than a generator.
_EVENT_CELLS = 450


class Memory(NamedTuple):
    rows: int
    width: int
    bulk: bool = False


def estimate(layout: Layout, family: Family) -> Estimate:
    area = Area(_logic_cells(layout, family))
    for memory in memories(layout):
        area += memory_area(memory, family)
    return Estimate(round(area.luts), area.brams, latency(layout))


def memory_area(memory: Memory, family: Family) -> Area:
    if memory.bulk:
        return Area(memory.width * (ceil_div(memory.rows, SPRAM_ROWS) - 1))
    blocks, banks = forced_blocks(memory.rows, memory.width, family is ICE40)
    return Area(0.7 * memory.width * (banks - 1), blocks)


def sprams(memory: Memory) -> int:
    return memory.bulk * ceil_div(memory.rows, SPRAM_ROWS) * ceil_div(memory.width, SPRAM_BITS)


def memories(layout: Layout) -> Iterator[Memory]:
    network, plan, bits = layout.network, layout.plan, layout.widths
    yield from _input_memories(network)
    for words in layout.map_sizes:
        yield from [Memory(words // 2 + 1, WORD_BITS)] * 2
    blocks = layout.slice_rows[0] // WORD_BITS
    yield Memory(QUEUE_WORDS, WORD_BITS + (blocks - 1).bit_length() + 6)
    for index, rows in enumerate(layout.slice_rows):
        yield Memory(rows, WORD_BITS, index < plan.bulk.slices)
    if layout.hidden:
        yield from _neuron_memories(layout.hidden, bits.hidden, plan.bulk.state)
    yield from _neuron_memories(layout.steps[-1:], bits.output, bulk=False)
    for _ in layout.pool_banks:
        yield Memory(layout.pool_slots, plan.units * (bits.hidden.count + 1))


def _neuron_memories(steps: list[Step], bits: NeuronBits, bulk: bool) -> Iterator[Memory]:
    units, rows = steps[0].units, sum(step.table_rows for step in steps)
    yield Memory(sum(step.beats for step in steps), units * bits.state, bulk)
    for depth, width in (2 * rows, bits.addend), (rows, bits.threshold):
        yield from [Memory(depth, WORD_BITS)] * ceil_div(units * width, WORD_BITS)


def _input_memories(network: Network) -> list[Memory]:
    """Two banks of events, or the inputs' rates and their phases."""
    raster = serial_input(network)
    if network.binning:
        return [Memory(raster.beats, raster.beat_bits)] * 2
    coding = network.generator
    widths = coding.rate_bits + coding.signed, coding.phase_bits + 1
    return [Memory(raster.beats, width) for width in widths]


def input_bits(network: Network) -> int:
    return sum(memory.rows * memory.width for memory in _input_memories(network))


def step_bits(layout: Layout, step: Step) -> int:
    """Of a step's weights and state."""
    bits = layout.widths.hidden if step.task.hidden else layout.widths.output
    return step.weight_rows * step.slices * WORD_BITS + step.beats * step.units * bits.state


def _logic_cells(layout: Layout, family: Family) -> float:
    bits, plan = layout.widths, layout.plan
    lanes = layout.lanes * (2 * bits.sum + 6)
    hidden = bits.hidden
    unit = 5 * bits.sum + 6 * hidden.potential + hidden.addend + hidden.threshold + 6 * hidden.count
    units = plan.units * unit + 200 if layout.hidden else 0
    pool = (120 + 6 * plan.units * (hidden.count + 1)) * len(layout.pool_banks)
    loading = 100 * plan.loadable + plan.reloadable * len(layout.steps) * 3 * hidden.potential
    cells = 1400 + 40 * len(layout.steps) + 10 * bits.output.potential
    cells += _EVENT_CELLS * bool(layout.network.binning)
    total = cells + lanes + units + pool + loading + _border_cells(layout)
    # On an ECP5 a flip-flop takes no LUT of its own.
    return total if family is ICE40 else 0.92 * total


def _border_cells(layout: Layout) -> float:
    """Of the counters and tables that give the rows of each pixel's border class."""
    maps = [step.task.shape for step in layout.hidden if step.task.conv.border]
    return 80 + sum(20 + (shape.height + shape.width) / 2 for shape in maps) if maps else 0


def latency(layout: Layout) -> float:
    """The first step waits for its input in the first tick. Later the others hide that."""
    network = layout.network
    first, *later = (step_cycles(step, density(network, step.task)) for step in layout.steps)
    inputs, (height, *_) = serial_input(network).beats, network.input_shape
    waited = min(1, (layout.steps[0].task.conv.window.rows.last_input(0) + 1) / height)
    last_row = first / layout.steps[0].task.shape.height + _STEP_CYCLES
    first_tick = _blend(inputs * waited + first, inputs + last_row, norm=4 * _STALL_NORM)
    later_tick = max(first, inputs + last_row - sum(later))
    ticks = activity_of(network).ticks
    return _ENDS_CYCLES + first_tick + (ticks - 1) * later_tick + ticks * sum(later)


def density(network: Network, task: Task) -> float:
    """The chance that one of a task's inputs fires in a tick."""
    activity = activity_of(network)
    return min(1, activity.spikes[task.index] / activity.ticks / task.source.size)


@lru_cache(maxsize=4096)
def step_cycles(step: Step, density: float) -> float:
    span_words, rows, passes, columns, height = step.loops
    sums = passes * columns * height
    inputs = rows * step.span_bits // step.pixel_bits * step.task.source.channels
    one_sum = _blend(max(span_words * rows, step.gap), density * inputs + 1)
    return sums * one_sum + step.gap + _STEP_CYCLES


def _blend(*cycles: float, norm: float = _STALL_NORM) -> float:
    return math.pow(sum(count**norm for count in cycles), 1 / norm)
