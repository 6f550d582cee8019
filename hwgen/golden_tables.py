"""Lays a stack of layers out as the tables that the golden model's loops follow."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hwgen import golden_loops as loops
from hwgen.binning import Binning
from hwgen.coding import CODE_BITS, CODE_MAX, KICK_BITS, LFSR_LAGS, Coding
from hwgen.geometry import Shape, Span, Window
from hwgen.golden_loops import (
    COLOURS,
    LANES,
    PIECE,
    Generator,
    Indices,
    Routes,
    State,
    Tables,
)
from hwgen.layers import Conv, Layer, MaxPool
from hwgen.raster import ceil_div

Weights = NDArray[np.int8]

_ROUTE = 4
_NO_CLAMP = -(2**31), 2**31 - 1
# Summing a pixel's weights ahead multiplies their count by four, which must not outgrow the cache.
_MOST_PACKED_WEIGHTS = 2**14
# The spikes of a pixel whose number in balanced ternary is 1, 2 and so on.
_PATTERNS = np.array(list(islice(product((-1, 0, 1), repeat=COLOURS), 3**COLOURS // 2 + 1, None)))


def generator_of(coding: Coding) -> Generator:
    codes = np.arange(256, dtype=np.uint8).view(np.int8)
    values = np.maximum(codes, -CODE_MAX if coding.signed else 0)
    gains = np.array(coding.gains, np.int32)[np.abs(values) >> (CODE_BITS - coding.rate_bits)]
    jumps, floor = np.array(coding.kicks, np.int32) - coding.period, -coding.period
    if coding.fires_once:
        # This parks a phase too low for MAX_TICKS ticks to raise it to the period again.
        jumps[:] = floor = -(2**30)
    seed = sum(bit << place for place, bit in enumerate(coding.first_bits))
    gains = np.where(values < 0, -gains, gains)
    return Generator(gains, jumps, floor, coding.phase_bits, KICK_BITS, LFSR_LAGS, seed)


def lay_out(
    coding: Coding | Binning, layers: Sequence[Layer], source: Shape
) -> tuple[Tables, State]:
    """The tables, and an image's state at the start. The first and last layers are no pools."""
    # For events the generator has no inputs, so its settings do not matter.
    generator = generator_of(coding if isinstance(coding, Coding) else Coding("jitter", False))
    phases = np.empty(source.size * isinstance(coding, Coding), np.int32)
    records = np.zeros(len(layers), loops.LAYER)
    loops.draw(generator, generator.seed, phases, np.empty_like(phases))
    parts: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
    largest = first = 0

    def append(name: str, values: NDArray[Any]) -> int:
        parts[name].append(values.ravel())
        return sum(map(len, parts[name][:-1]))

    def joined(name: str, kind: DTypeLike) -> NDArray[Any]:
        return np.concatenate([np.empty(0, kind), *parts[name]], dtype=kind, casting="unsafe")

    for index, (layer, record) in enumerate(zip(layers, records, strict=True)):
        shape, first = layer.output(source), first + source.size
        record["first"], record["sources"], record["depth"] = first, source.size, source.channels
        record["rows"], _, record["channels"] = shape
        record["row"] = record["pitch"] = shape.width * shape.channels
        if isinstance(layer, Conv) and layer.window == Window.whole(source):
            record["line"] = record["pitch"] = ceil_div(shape.channels, LANES) * LANES
            weights = np.zeros((source.size, record["line"]), np.int8)
            weights[:, : shape.channels] = layer.weights.reshape(shape.channels, -1).T
            record["kind"], record["weights"] = loops.DENSE, append("weights", weights)
        elif isinstance(layer, Conv):
            kernels = layer.weights
            if index == 0 and (packed := _packed(kernels)) is not None:
                kernels, record["packed"], record["depth"] = packed, True, 1
            weights, routes, record["pitch"] = _synapses(kernels, layer.window, source)
            record["kind"], record["weights"] = loops.CONV, append("weights", weights)
            record["line"], record["vectors"] = weights.shape[2], routes[..., 2].max()
            record["routes"] = append("routes", routes) // _ROUTE
            record["rise"] = layer.window.rows.stride * weights[0].size
        else:
            record["kind"] = loops.MAXIMUM if isinstance(layer, MaxPool) else loops.AVERAGE
            record["routes"] = append("routes", _windows(layer.window, source)) // _ROUTE
        if isinstance(layer, MaxPool):
            record["state"] = append("pools", np.zeros(source.size + shape.size, np.int16))
        else:
            conv = layer if isinstance(layer, Conv) else layer.as_conv(1)
            state = "hidden" if index < len(layers) - 1 else "outputs"
            record["state"] = append(state, np.full(shape, conv.start))
            record["to_zero"] = conv.reset == "zero"
            record["floor"], record["ceiling"] = floor, ceiling = conv.clamp or _NO_CLAMP
            reach = max(-floor, ceiling) * (state == "hidden") + conv.largest_step
            largest = max(largest, reach, int(conv.thresholds.max()))
            rows, columns = conv.classes(shape)
            rules = np.empty((len(conv.biases), 2, *shape[1:]), np.int32)
            rules[:] = np.stack([conv.biases, conv.thresholds], 1).take(columns, 2)
            places = append("rules", rules) + np.array(rows) * rules[0].size
            record["rule_rows"] = append("rule_rows", places)
        source = shape
    # Narrow sums and potentials are faster, and exact as long as no tick can pass their range.
    kind = np.int16 if largest < 2**15 else np.int32
    tables = Tables(
        generator,
        records,
        joined("routes", np.uint32).reshape(-1, _ROUTE),
        joined("weights", np.int8),
        joined("rules", kind),
        joined("rule_rows", np.intp),
    )
    # A count never passes MAX_TICKS, so it fits 16 bits.
    pools, counts = joined("pools", np.int16), np.zeros(source.size, np.int16)
    return tables, State(phases, joined("hidden", kind), pools, joined("outputs", np.int32), counts)


def window_reach(window: Window, source: Shape) -> tuple[Indices, Indices]:
    """For each row and column: its first window, its count of windows, its place in the first."""

    def along(span: Span, length: int) -> Indices:
        at = np.arange(length) + span.before
        first = np.maximum((at - span.kernel) // span.stride + 1, 0)
        stop = np.minimum(at // span.stride + 1, span.positions(length))
        return np.column_stack([first, np.maximum(stop - first, 0), at - first * span.stride])

    return along(window.rows, source.height), along(window.columns, source.width)


def _reach(window: Window, source: Shape) -> tuple[Indices, Indices]:
    """The three figures of `window_reach`, each shaped to broadcast over a map."""
    rows, columns = window_reach(window, source)
    return rows.T[:, :, None], columns.T


def _routes(source: Shape, *fields: ArrayLike) -> Routes:
    routes = np.zeros((source.height, source.width, _ROUTE), np.uint32)
    for index, field in enumerate(fields):
        routes[..., index] = field
    return routes


def _windows(window: Window, source: Shape) -> Routes:
    (top, height, _), (left, width, _) = _reach(window, source)
    place = top * window.columns.positions(source.width) + left
    return _routes(source, place * source.channels, height, width)


def _packed(kernels: Weights) -> Weights | None:
    """The weights of each pattern of a colour pixel's spikes, which then make one event."""
    if kernels.shape[3] != COLOURS or kernels.size > _MOST_PACKED_WEIGHTS:
        return None
    sums: NDArray[np.intp] = kernels @ _PATTERNS.T
    return sums.astype(np.int8) if np.abs(sums).max() < 2**7 else None


def _synapses(kernels: Weights, window: Window, source: Shape) -> tuple[Weights, Routes, int]:
    """Weights by kernel row and input channel, the inputs' routes, and the pitch of the sums.

    A spike adds whole vectors of one line of weights to each row of sums that it reaches.
    """
    (top, height, ky), (left, count, kx) = _reach(window, source)
    _, width, channels = window.output(source, len(kernels))
    # Vectors of sums are aligned, as a load that overlaps part of a recent store must wait for it.
    early = left * channels % LANES
    needed = -(-(early + count * channels) // LANES)
    vectors = np.minimum(-(-needed // PIECE) * PIECE, needed.max()) * (count > 0)
    # From one neuron of a row to the next, an input moves `stride` columns left in the kernel.
    # Zeros lie around each such run of columns. What passes the end of a row lands in spare sums.
    gap = int(np.maximum(vectors * LANES - early - count * channels, early).max())
    columns = np.arange(window.columns.kernel)
    runs = columns % window.columns.stride
    starts = np.lexsort((-columns, runs)).argsort() * channels + (runs + 1) * gap
    line = int(starts.max()) + channels + gap
    weights = np.zeros((window.rows.kernel, kernels.shape[3], line), np.int8)
    for column, start in enumerate(starts):
        weights[..., start : start + channels] = kernels[:, :, column].transpose(1, 2, 0)
    first = left * channels - early
    pitch = max(int((first + vectors * LANES).max()), ceil_div(width * channels, LANES) * LANES)
    weight = ky * weights[0].size + starts.take(kx, mode="clip") - early
    return weights, _routes(source, top * pitch + first, height, vectors, weight), pitch
