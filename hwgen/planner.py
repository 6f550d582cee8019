"""Chooses the plan with the lowest estimated latency that leaves room on the device."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

from hwgen.board.catalog import Board, find_board
from hwgen.errors import HwgenError, check_choice
from hwgen.estimate import (
    Area,
    Interval,
    event_cycles,
    first_tick,
    input_area,
    stage_area,
    tick_cycles,
)
from hwgen.layers import Conv
from hwgen.network import Activity, Network
from hwgen.options import ARCHITECTURES, DEFAULT_BOARD, INPUT_BYTES
from hwgen.plan import Core, Engine, Npu, Plan, Pool, Stage, input_raster
from hwgen.raster import Raster, ceil_div

# A fuller device routes slowly and misses the clock.
_LUT_SHARE = 0.5
_BRAM_SHARE = 0.8
# Of the plans this close to the fastest, the smallest wins.
_CLOSE_ENOUGH = 1.03
# What a stage may spend to end a cycle sooner, in LUTs.
_PRICES = (0, 1, 4, 16, 40, 100, 250)
_LUTS_PER_BRAM = 150
# One enable steers all scanners, and cannot reach more than this in a cycle.
_MOST_SCANNERS = 64
_PIXELS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class _Option:
    stage: Stage
    area: Area
    busy: float
    cycles: float


@dataclass(frozen=True)
class _Candidate:
    plan: Plan
    area: Area
    latency: float


def make_plan(network: Network, arch: str, board: Board | None, input_bytes: int | None) -> Plan:
    """With no `board`, plan as for the default one, but refuse nothing."""
    check_choice("architecture", arch, ARCHITECTURES)
    if input_bytes is not None:
        check_choice("count of input bytes", input_bytes, INPUT_BYTES)
    device = board or find_board(DEFAULT_BOARD)

    def load(candidate: _Candidate, lut_share: float = 1, bram_share: float = 1) -> float:
        area = candidate.area
        return max(area.luts / device.luts / lut_share, area.brams / device.brams / bram_share)

    candidates = list(_candidates(network, arch, input_bytes))
    if roomy := [c for c in candidates if load(c, _LUT_SHARE, _BRAM_SHARE) <= 1]:
        fastest = min(candidate.latency for candidate in roomy)
        close = (c for c in roomy if c.latency <= fastest * _CLOSE_ENOUGH)
        return min(close, key=lambda candidate: _weight(candidate.area)).plan
    smallest = min(candidates, key=load)
    if board and load(smallest) > 1:
        remedy = "try --arch multiplexed" if arch == "hybrid" else "shrink the network"
        raise HwgenError(
            f"{network.name} needs an estimated {smallest.area.luts:,.0f} LUTs and "
            f"{smallest.area.brams} block RAMs as {arch}, and {board.name} has {board.luts:,} and "
            f"{board.brams}; {remedy}, or pass --board none for Verilog alone"
        )
    return smallest.plan


def _candidates(network: Network, arch: str, input_bytes: int | None) -> Iterator[_Candidate]:
    """For each pace of ticks and price of latency, give each layer its cheapest engine."""
    activity = network.activity or Activity(4, tuple(0.5 * shape.size for shape in network.shapes))

    @cache
    def options(index: int, source: Raster) -> list[_Option]:
        density = min(1, activity.spikes[index] / activity.ticks / source.shape.size)
        found = []
        core = arch == "auto" or (arch == "hybrid" and index == 0)
        for engine in _engines(network, index, source, core=core, npu=arch == "auto" or not core):
            stage = Stage(network.layers[index], engine, source)
            busy = event_cycles(stage, density)
            found.append(_Option(stage, stage_area(stage, network), busy, tick_cycles(stage, busy)))
        return found

    for pixels in (count for count in _PIXELS if count <= network.input_shape.width):
        raster = input_raster(network, pixels)
        wanted = pixels * raster.shape.channels
        bus = input_bytes or next((n for n in INPUT_BYTES if n >= wanted), INPUT_BYTES[-1])
        paces = [raster.beats * 1.2**step for step in range(48 if pixels == 1 else 6)]
        loading = Interval(0, max(raster.beats, raster.shape.size / bus))
        for pace, price in product(paces, _PRICES):
            chosen: list[_Option] = []
            source, times = raster, loading
            for index in range(len(network.layers)):
                chosen.append(option := _cheapest(options(index, source), times, pace, price))
                source, times = option.stage.output, first_tick(option.stage, option.busy, times)
            tick = max(raster.beats, *(option.cycles for option in chosen))
            yield _Candidate(
                Plan(bus, pixels, tuple(option.stage.engine for option in chosen)),
                sum((option.area for option in chosen), input_area(raster, bus)),
                times.last + (activity.ticks - 1) * tick,
            )


def _cheapest(options: list[_Option], source: Interval, pace: float, price: float) -> _Option:
    """Of the options that keep `pace`, or else of the fastest."""
    limit = max(pace, min(option.cycles for option in options))
    return min(
        (option for option in options if option.cycles <= limit),
        key=lambda o: _weight(o.area) + price * first_tick(o.stage, o.busy, source).last,
    )


def _engines(
    network: Network, index: int, source: Raster, core: bool, npu: bool
) -> Iterator[Engine]:
    layer, output = network.layers[index], network.shapes[index + 1]
    most = min(output.width, ceil_div(source.pixels, layer.window.columns.stride))
    for positions in (count for count in range(1, most + 1) if most % count == 0):
        if not isinstance(layer, Conv):
            yield Pool(positions)
            continue
        if core:
            yield Core(positions)
        if npu:
            word_bits = Stage(layer, Npu(1), source).word_bits
            groups = {ceil_div(word_bits, bits) for bits in (3, 4, 5, 6, 7, 10, 15, 16, 32, 64)}
            for count in sorted(n for n in groups | {1, 2} if n <= word_bits):
                if count * positions <= _MOST_SCANNERS:
                    for lanes in _even_shares(output.channels):
                        yield Npu(lanes, count, positions)


def _even_shares(channels: int) -> list[int]:
    return sorted({ceil_div(channels, n) for n in (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, channels)})


def _weight(area: Area) -> float:
    return area.luts + _LUTS_PER_BRAM * area.brams
