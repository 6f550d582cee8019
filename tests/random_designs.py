"""Small random networks and plans that favour the edges. Equal seeds give equal designs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from hwgen.beats import pack_events, recordings_of
from hwgen.binning import Binning, Sensor
from hwgen.border import Border
from hwgen.coding import Coding
from hwgen.design import Design
from hwgen.errors import HwgenError
from hwgen.geometry import Shape, Span, Window
from hwgen.layers import AveragePool, Conv, MaxPool
from hwgen.network import Network
from hwgen.options import CODINGS, INPUT_BYTES
from hwgen.plan import Core, Npu, Plan, Pool, Stage, input_raster, most_groups
from hwgen.shared.plan import UNITS, Bulk, SharedPlan
from hwgen.shared.search import folds
from hwgen.shared.tasks import tasks


def random_design(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    return Design(network, random_plan(rng, network))


def random_shared_design(seed):
    """Max pools here have windows that do not overlap, and follow neurons."""
    rng = np.random.default_rng(seed)
    network = random_network(rng, simple_pools=True)
    return Design(network, random_shared_plan(rng, network))


def random_pooling_design(seed):
    rng = np.random.default_rng(seed)
    while True:
        network = random_network(rng)
        with suppress(HwgenError):
            if has_hard_pools(network):
                return Design(network, random_shared_plan(rng, network))


def has_hard_pools(network):
    """For a shared NPU: a max pool whose windows overlap, or that follows another."""
    work = tasks(network)
    return any(task.repeats or any(a.banks > 1 for a in task.pool_axes) for task in work)


def random_bordered_design(seed, shared=False):
    """At least one layer has a border."""
    rng = np.random.default_rng(seed)
    while True:
        network = with_borders(rng, random_network(rng, simple_pools=shared))
        if any(getattr(layer, "border", None) for layer in network.layers):
            return Design(network, (random_shared_plan if shared else random_plan)(rng, network))


def with_borders(rng, network):
    layers = (
        _with_border(rng, layer, shape) if isinstance(layer, Conv) else layer
        for layer, shape in zip(network.layers, network.shapes[1:], strict=True)
    )
    return replace(network, layers=tuple(layers))


def _with_border(rng, layer, shape):
    """Any row or column may have any class. The biases may differ, the thresholds, or both."""
    rows, columns = (
        np.unique(rng.integers(rng.integers(1, 7), size=length), return_inverse=True)[1]
        for length in shape[:2]
    )
    size = rows.max() + 1, columns.max() + 1, shape.channels
    if size[:2] == (1, 1):
        return layer
    scale, varies = int(layer.threshold.max()), rng.integers(1, 4)
    bias = (layer.bias + varies % 2 * rng.integers(-scale, scale + 1, size)).astype(np.int32)
    threshold = (layer.threshold + varies // 2 * rng.integers(0, 2 * scale, size)).astype(np.int32)
    border = Border(rows, columns, bias, threshold)
    return replace(layer, bias=bias[0, 0], threshold=threshold[0, 0], border=border)


def random_shared_plan(rng, network, units=UNITS[:3]):
    units = int(rng.choice(units))
    chosen = []
    for task in tasks(network):
        choices = sorted(fold for fold in folds(task, units) if fold.lanes <= 24)
        chosen.append(choices[rng.integers(len(choices))])
    bulk = Bulk(int(rng.choice([0, 0, 1, 2])), state=bool(rng.integers(2)))
    return SharedPlan(units, tuple(chosen), bulk, rng.random() < 0.3)


def random_network(rng, simple_pools=False, largest=(8, 12, 3), depths=(0, 3)):
    def between(low, high):
        return int(rng.integers(low, high + 1))

    def span(length):
        kernel = between(1, min(4, length + 1))
        padded = rng.random() < 0.5 or kernel > length
        before, after = (between(0, kernel - 1) * padded for _ in range(2))
        after = max(after, kernel - length - before)
        return Span(kernel, int(rng.choice([1, 1, 1, 2, 2, 3])), before, after)

    shape = input_shape = Shape(*(between(1, most) for most in largest))
    layers = []
    for index in range(between(*depths)):
        window = Window(span(shape.height), span(shape.width))
        if index and (draw := rng.random()) < 0.5:
            kind = MaxPool if draw < (0.4 if simple_pools else 0.25) else AveragePool
            if simple_pools and isinstance(layers[-1], MaxPool):
                kind = AveragePool
            if simple_pools and kind is MaxPool:
                spans = window.rows, window.columns
                window = Window(*(replace(s, stride=max(s.stride, s.kernel)) for s in spans))
            layers.append(kind(f"pool{index}", window))
        else:
            window = Window.whole(shape) if rng.random() < 0.15 else window
            layers.append(random_conv(rng, f"conv{index}", window, shape, between(1, 5), True))
        shape = layers[-1].output(shape)
    classes = between(2, 7)
    layers.append(random_conv(rng, "output", Window.whole(shape), shape, classes, hidden=False))
    coding = Coding(
        CODINGS[between(0, 2)],
        signed=bool(between(0, 1)),
        fmin=float(rng.choice([0, 0, 0.1])),
        fmax=float(rng.choice([1, 1, 0.6])),
        sdev=float(rng.choice([0, 0.1, 0.1, 0.5])),
        rate_bits=between(1, 7),
        phase_bits=between(2, 9),
        seed=between(0, 1000),
    )
    names = tuple(f"class {n}" for n in range(classes))
    delta, max_ticks = between(1, 4), between(1, 9)
    return Network("random", input_shape, None, coding, tuple(layers), 1, delta, max_ticks, names)


def random_conv(rng, name, window, shape, channels, hidden):
    limit = int(rng.choice([2, 8, 8, 128]))
    size = (channels, window.rows.kernel, window.columns.kernel, shape.channels)
    weights = rng.integers(-limit, limit, size)
    weights[rng.random(size) < 0.2] += limit // 2
    weights[rng.random(channels) < 0.1] = 0
    scale = max(2, int(limit * np.sqrt(weights[0].size) / 3))
    floor, ceiling = -int(rng.integers(0, 2 * scale)), int(rng.integers(scale, 3 * scale))
    if rng.random() < 0.4:
        floor, ceiling = -(1 << scale.bit_length()), (1 << scale.bit_length()) - 1

    def draw(low, high):
        return rng.integers(low, high + 1, channels).astype(np.int32)

    return Conv(
        name,
        window,
        weights.clip(-128, 127).astype(np.int8),
        bias=draw(-(scale // 4), scale // 2),
        threshold=draw(1, scale),
        start=draw(floor // 2, scale),
        clamp=(floor, ceiling) if hidden else None,
        reset="zero" if rng.random() < 0.25 else "subtract",
    )


def random_plan(rng, network):
    def up_to(most):
        return int(rng.integers(1, most + 1))

    pixels = int(rng.choice([1, 2, 3, 4, 6, 8]))
    raster, engines = input_raster(network, pixels), []
    for layer, shape in zip(network.layers, network.shapes[1:], strict=True):
        positions = up_to(min(4, shape.width))
        if not isinstance(layer, Conv):
            engines.append(Pool(positions))
        elif rng.random() < 0.4:
            rows = min(shape.height, up_to(shape.height + 1))
            engines.append(Core(rows * shape.width if rng.random() < 0.4 else positions))
        else:
            groups = up_to(min(int(rng.choice([1, 5])), most_groups(layer, raster)))
            engines.append(Npu(up_to(shape.channels), groups, positions))
        raster = Stage(layer, engines[-1], raster).output
    return Plan(int(rng.choice(INPUT_BYTES)), pixels, tuple(engines))


def random_event_design(seed, shared=False, continuous=False):
    rng = np.random.default_rng(seed)
    while (network := random_network(rng, simple_pools=shared)).input_shape.channels > 2:
        pass
    network = replace(network, coding=random_binning(rng, network.input_shape, continuous))
    return Design(network, (random_shared_plan if shared else random_plan)(rng, network))


def random_binning(rng, shape, continuous):
    """The sensor may end within the input's last pixels, or far beyond them."""
    downscale = int(rng.choice([1, 1, 2, 3, 4, 7]))
    left, top = rng.choice([0, 0, 1, 5, 256], 2).tolist()
    width, height = (
        edge + length * downscale + int(rng.choice([1 - downscale, 0, 0, 3]))
        for edge, length in ((left, shape.width), (top, shape.height))
    )
    tick_us = int(rng.choice([1, 2, 7, 1000, 65_536, 10_000_000]))
    return Binning(Sensor(width, height), tick_us, left, top, downscale, continuous)


def random_recording(rng, network):
    """With bursts, repeats, silences, steps back, a wrap of the time, and stray coordinates."""
    binning, count = network.binning, int(rng.choice([1, 2, 30, 100, 100, 200]))
    length = binning.tick_us
    steps = rng.choice(
        [0, 1, length // 3, length - 1, length, 3 * length, -1, -2 * length],
        count,
        p=[0.82, 0.03, 0.04, 0.02, 0.03, 0.02, 0.02, 0.02],
    )
    t = rng.choice([0, 2**31 - length, 2**32 - 2 * length, 2**32 - 1]) + np.cumsum(steps)
    x, y = (
        np.where(
            rng.random(count) < 0.9,
            rng.integers(seen.start, seen.stop, count),
            rng.choice([seen.start - 1, seen.stop, seen.start + 2**12, -1], count),
        )
        for seen in binning.seen(network.input_shape)
    )
    # Neighbours in one row share a word of the input's memory.
    y = np.where(rng.random(count) < 0.3, np.roll(y, rng.integers(1, 5)), y)
    return pack_events(t, x, y, rng.integers(2, size=count), rng.random(count) < 0.05)


def random_codes(network, count, seed=0):
    """Any bytes at all, -128 included."""
    if network.binning:
        rng = np.random.default_rng(seed)
        return recordings_of(random_recording(rng, network) for _ in range(count))
    return np.random.default_rng(seed).integers(-128, 128, (count, *network.input_shape), np.int8)
