"""The golden model's inner loops, which Numba compiles. They work in place, on one image.

All neurons share one flat index: the inputs first, then layer after layer. Indices are unsigned
in the hot loops, which spares each access its test for negative ones. Types and vector
instructions are in this file because Numba's cache notices changes to no other.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import int32, uintp
from numpy.typing import NDArray

Spikes = NDArray[np.int8]
Counts = NDArray[np.int16]
Integers = NDArray[np.int32]
Indices = NDArray[np.intp]
Routes = NDArray[np.uint32]
Sums = NDArray[np.signedinteger[Any]]

LANES = 16
COLOURS = 3
CONV, DENSE, AVERAGE, MAXIMUM = range(4)
# The vectors of a row that one pass over the spikes adds.
PIECE = 4
SPARE_EVENTS = 8
_WORD = 64
# Up to this many, a pixel seldom has several spikes.
_FEW_CHANNELS = 16

LAYER = np.dtype(
    [
        (name, np.intp)
        for name in (
            *("kind", "to_zero", "floor", "ceiling"),
            *("first", "sources"),  # the index of its first neuron, and the count of its inputs
            "depth",  # the inputs that share a route
            *("rows", "row", "channels"),  # a row is flat: columns times channels
            *("routes", "weights", "rule_rows", "state"),  # where its part of each array starts
            "pitch",  # from one row of sums to the next
            *("line", "rise"),  # between the weights of two channels, and for two rows of sums
            "vectors",  # the most that a spike adds to one row
            "packed",  # the colours of a pixel arrive as one event
        )
    ]
)


class Generator(NamedTuple):
    gains: Integers  # by a code's unsigned byte, with the sign of its spikes
    jumps: Integers  # of the phase when an input fires, by a random index
    floor: int
    phase_bits: int
    kick_bits: int
    lags: tuple[int, int]
    seed: int  # the LFSR's first bits


class Inputs(NamedTuple):
    """Images or recordings. The other kind's arrays are empty."""

    codes: NDArray[np.uint8]  # a row for each
    keys: Indices  # as in `golden_events`
    spans: Indices  # for each: the place of its next key, and the end of its keys


class State(NamedTuple):
    """Of one image, or with a row for each of a batch."""

    phases: Integers
    hidden: Sums  # potentials
    pools: Counts  # for each max pool: the count of each input, then the highest of each window
    outputs: Integers  # potentials
    counts: Counts  # of the outputs' spikes


class Tables(NamedTuple):
    generator: Generator
    layers: NDArray[Any]
    # For each pixel of a layer's input: the first sum that it reaches, how many rows, and how many
    # columns of a pool or vectors of a convolution. Then its first weight.
    routes: Routes
    weights: NDArray[np.int8]
    rules: Sums  # rows of biases, each followed by its thresholds
    rule_rows: Indices  # for each row of neurons, its place in `rules`


class Scratch(NamedTuple):
    sums: Sums  # zeros
    events: Routes
    lines: Indices  # of the weights for one pixel's spikes
    gains: Integers
    pixels: Spikes
    totals: Integers  # each neuron's spikes so far, over all images


compiled = njit(cache=True, nogil=True)
# These allocate nothing, so they can do without reference counts.
inner = njit(_nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _vector(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    """The address and the value of `lanes` elements from a flat index of a contiguous array."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    address = builder.bitcast(first, vector.as_pointer())
    return address, builder.load(address, align=1)


@intrinsic
def _add(typing: Any, sums: Any, at: Any, weights: Any, start: Any, sign: Any) -> Any:
    """Add `sign` times LANES weights to as many sums. A loop this short would not be vectorised."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, total = _vector(context, builder, sums, args[0], args[1], LANES)
        _, weight = _vector(context, builder, weights, args[2], args[3], LANES)
        signs = total.type(None)
        for lane in range(LANES):
            signs = builder.insert_element(signs, args[4], ir.IntType(32)(lane))
        change = builder.mul(builder.sext(weight, total.type), signs)
        builder.store(builder.add(total, change), address, align=1)

    return types.void(sums, types.uintp, weights, types.uintp, sums.dtype), emit


@intrinsic
def _add_lines(
    typing: Any, sums: Any, at: Any, weights: Any, start: Any, lines: Any, count: Any, vectors: Any
) -> Any:
    """Add up to PIECE `vectors` of each of `count` lines of weights, with the sums in registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def each_vector() -> Iterator[tuple[int, Any]]:
            for n in range(PIECE):
                with builder.if_then(builder.icmp_unsigned(">", args[6], args[6].type(n))):
                    yield n, args[6].type(n * LANES)

        wide = ir.VectorType(context.get_data_type(sums.dtype), LANES)
        totals = [cgutils.alloca_once_value(builder, wide(None)) for _ in range(PIECE)]
        offsets = context.make_array(lines)(context, builder, args[4]).data
        with cgutils.for_range(builder, args[5]) as loop:
            line = builder.add(args[3], builder.load(builder.gep(offsets, [loop.index])))
            for n, lane in each_vector():
                _, part = _vector(
                    context, builder, weights, args[2], builder.add(line, lane), LANES
                )
                total = builder.add(builder.load(totals[n]), builder.sext(part, wide))
                builder.store(total, totals[n])
        for n, lane in each_vector():
            address, old = _vector(
                context, builder, sums, args[0], builder.add(args[1], lane), LANES
            )
            builder.store(builder.add(old, builder.load(totals[n])), address, align=1)

    index = types.uintp
    return types.void(sums, index, weights, index, lines, types.intp, index), emit


@intrinsic
def _nonzero(typing: Any, spikes: Any, at: Any) -> Any:
    """A bit for each of _WORD spikes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, values = _vector(context, builder, spikes, args[0], args[1], _WORD)
        bits = builder.icmp_signed("!=", values, values.type(None))
        return builder.bitcast(bits, ir.IntType(_WORD))

    return types.uint64(spikes, types.uintp), emit


@intrinsic
def _lowest_bit(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), emit


@intrinsic
def _count_bits(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.uint64(types.uint64), emit


@inner
def _list_events(spikes: Spikes, events: Routes) -> Any:
    """Write the index of each spike, and count them."""
    count, whole = uintp(0), len(spikes) - len(spikes) % _WORD
    for at in range(0, whole, _WORD):
        bits = _nonzero(spikes, at)
        place, count = count, count + _count_bits(bits)
        # Writing several at a time, wanted or not, avoids most mispredicted branches.
        while bits:
            for _ in range(SPARE_EVENTS):
                events[place] = uintp(at) + _lowest_bit(bits)
                bits, place = bits & bits - uintp(1), place + uintp(1)
    for at in range(whole, len(spikes)):
        events[count] = at
        count += uintp(spikes[uintp(at)] != 0)
    return count


@compiled
def draw(generator: Generator, state: int, phases: Integers, jumps: Integers) -> int:
    """One tick's random numbers: input after input takes the LFSR's next bits, lowest first."""
    long, short = generator.lags

    def take(state: int, width: int) -> tuple[int, int]:
        mask = (1 << width) - 1
        new = (state ^ state >> long - short) & mask
        return state & mask, state >> width | new << long - width

    for i in range(len(jumps)):
        phases[i], state = take(state, generator.phase_bits)
        kick, state = take(state, generator.kick_bits)
        jumps[i] = generator.jumps[kick]
    return state


@inner
def _generate(
    generator: Generator, gains: Integers, jumps: Integers, phases: Integers, spikes: Spikes
) -> None:
    # Without the casts, here and below, Numba would widen the arithmetic to 64 bits.
    low, high = int32(generator.floor), int32((1 << generator.phase_bits) - 1)
    for i in range(len(gains)):
        total = int32(phases[i] + int32(abs(gains[i])))
        fires = total > high
        spikes[i] = (-1 if gains[i] < 0 else 1) if fires else 0
        kicked = min(max(int32(total + jumps[i]), low), high)
        phases[i] = kicked if fires else total


@inner
def _replay(keys: Indices, span: Indices, tick: int, spikes: Spikes) -> None:
    """Takes the keys of `tick` from `span`."""
    for i in range(len(spikes)):
        spikes[i] = 0
    at, first = span[0], tick * len(spikes)
    while at < span[1] and keys[at] < first + len(spikes):
        spikes[keys[at] - first] = 1
        at += 1
    span[0] = at


@inner
def _divide(event: Any, depth: int) -> tuple[Any, Any]:
    pixel = np.uint32(event if depth == 1 else event // np.uint32(depth))
    return pixel, np.uint32(event - pixel * np.uint32(depth))


@inner
def _pack(spikes: Spikes, pixels: Spikes) -> None:
    """Read each pixel's spikes as a number in balanced ternary."""
    for i in range(len(pixels)):
        red = uintp(COLOURS * i)
        pixels[i] = 9 * spikes[red] + 3 * spikes[red + uintp(1)] + spikes[red + uintp(2)]


@inner
def _convolve(
    layer: Any, routes: Routes, weights: Spikes, spikes: Spikes, events: Routes, sums: Sums
) -> None:
    """Spike by spike. The input's may be negative."""
    pitch, rise, line, depth = uintp(layer.pitch), uintp(layer.rise), layer.line, layer.depth

    def sweep(done: int, vectors: int) -> None:
        for n in range(len(events)):
            event = events[n]
            pixel, channel = _divide(event, depth)
            if routes[pixel, 2] <= done:
                continue
            spike, skip = spikes[event], done * LANES
            at, sign = uintp(routes[pixel, 0] + skip), spike >> 7 | 1
            start = uintp(routes[pixel, 3] + (channel + spike * sign - 1) * line + skip)
            # LLVM would unroll a counted loop, which is too short to gain by it.
            end = at + routes[pixel, 1] * pitch
            while at != end:
                for lane in range(0, vectors * LANES, LANES):
                    _add(sums, at + uintp(lane), weights, start + uintp(lane), sign)
                at, start = at + pitch, start - rise

    # Each call has a constant count of vectors, which unrolls their loop.
    rest = layer.vectors % PIECE
    for done in range(0, layer.vectors - rest, PIECE):
        sweep(done, PIECE)
    if rest == 3:
        sweep(layer.vectors - 3, 3)
    elif rest == 2:
        sweep(layer.vectors - 2, 2)
    elif rest == 1:
        sweep(layer.vectors - 1, 1)


@inner
def _convolve_pixels(
    layer: Any, routes: Routes, weights: Spikes, events: Routes, lines: Indices, sums: Sums
) -> None:
    """For unsigned spikes. Those of one pixel reach the same sums, and are added together."""
    pitch, rise, line, depth = uintp(layer.pitch), uintp(layer.rise), layer.line, layer.depth
    n = 0
    while n < len(events):
        pixel, _ = _divide(events[uintp(n)], depth)
        count, first = 0, pixel * depth
        while n < len(events) and events[uintp(n)] < first + depth:
            lines[uintp(count)] = (events[uintp(n)] - first) * line
            count, n = count + 1, n + 1
        vectors, at, start = routes[pixel, 2], uintp(routes[pixel, 0]), uintp(routes[pixel, 3])
        for _ in range(routes[pixel, 1]):
            for done in range(0, vectors, PIECE):
                skip = uintp(done * LANES)
                # A constant count of vectors leaves no test in the loop over the lines.
                if vectors - done >= PIECE:
                    _add_lines(sums, at + skip, weights, start + skip, lines, count, PIECE)
                else:
                    _add_lines(sums, at + skip, weights, start + skip, lines, count, vectors - done)
            at, start = at + pitch, start - rise


@inner
def _dense(layer: Any, weights: Spikes, spikes: Spikes, events: Routes, sums: Sums) -> None:
    line = layer.line
    for event in events:
        start, sign = uintp(event * line), spikes[event]
        for lane in range(0, line, LANES):
            _add(sums, lane, weights, start + uintp(lane), sign)


@inner
def _gather(layer: Any, routes: Routes, events: Routes, sums: Sums) -> None:
    for event in events:
        pixel, channel = _divide(event, layer.depth)
        at = routes[pixel, 0] + channel
        for y in range(routes[pixel, 1]):
            for x in range(routes[pixel, 2]):
                sums[uintp(at + y * layer.pitch + x * layer.channels)] += 1


@inner
def _pool(layer: Any, routes: Routes, events: Routes, counts: Counts, fired: Spikes) -> None:
    highest, depth = counts[layer.sources :], layer.depth

    def reach(at: Any, count: int) -> None:
        most = highest[at]
        fired[at] |= count > most
        highest[at] = max(count, most)

    for i in range(len(fired)):
        fired[i] = 0
    for event in events:
        pixel, channel = _divide(event, depth)
        at, rows, columns = routes[pixel, 0] + channel, routes[pixel, 1], routes[pixel, 2]
        counts[event] = count = counts[event] + 1
        # Windows seldom overlap, and the loops would cost more than the work.
        if rows * columns == 1:
            reach(at, count)
            continue
        for y in range(rows):
            for x in range(columns):
                reach(uintp(at + y * layer.pitch + x * depth), count)


@inner
def _fire(layer: Any, tables: Tables, sums: Sums, potentials: Sums, fired: Spikes) -> None:
    """Leaves the sums at zero."""
    own = potentials.dtype.type
    low, high, to_zero, row = own(layer.floor), own(layer.ceiling), layer.to_zero, uintp(layer.row)
    for y in range(layer.rows):
        rule = uintp(tables.rule_rows[layer.rule_rows + y])
        at, charge = uintp(y * layer.row), uintp(y * layer.pitch)
        for i in range(row):
            total = own(potentials[at + i] + tables.rules[rule + i] + sums[charge + i])
            threshold = own(tables.rules[rule + row + i])
            rest = own(0 if to_zero else total - threshold)
            fired[at + i] = fires = total >= threshold
            potentials[at + i] = min(max(rest if fires else total, low), high)
        for i in range(uintp(layer.pitch)):
            sums[charge + i] = 0


@inner
def _count(spikes: Spikes, counts: Sums) -> None:
    for i in range(len(spikes)):
        counts[i] += spikes[i] & 1


@inner
def _tick(
    tables: Tables,
    room: Scratch,
    inputs: Inputs,
    at: int,
    tick: int,
    jumps: Integers,
    state: State,
    spikes: Spikes,
) -> None:
    arriving = spikes[: tables.layers[0].sources]
    if len(jumps):
        _generate(tables.generator, room.gains, jumps, state.phases, arriving)
    else:
        _replay(inputs.keys, inputs.spans[at], tick, arriving)
    _count(arriving, room.totals)
    for index, layer in enumerate(tables.layers):
        first, routes = layer.first, tables.routes[layer.routes :]
        source = spikes[first - layer.sources : first]
        fired = spikes[first : first + layer.rows * layer.row]
        if layer.packed:
            _pack(source, room.pixels)
            source = room.pixels
        events = room.events[: _list_events(source, room.events)]
        if index:
            totals = room.totals[first - layer.sources :]
            for event in events:
                totals[event] += 1
        if layer.kind == MAXIMUM:
            _pool(layer, routes, events, state.pools[layer.state :], fired)
            continue
        if layer.kind == AVERAGE:
            _gather(layer, routes, events, room.sums)
        elif layer.kind == DENSE:
            _dense(layer, tables.weights[layer.weights :], source, events, room.sums)
        elif index and layer.depth > _FEW_CHANNELS:
            weights = tables.weights[layer.weights :]
            _convolve_pixels(layer, routes, weights, events, room.lines, room.sums)
        else:
            _convolve(layer, routes, tables.weights[layer.weights :], source, events, room.sums)
        if index < len(tables.layers) - 1:
            _fire(layer, tables, room.sums, state.hidden[layer.state :], fired)
        else:
            _fire(layer, tables, room.sums, state.outputs, fired)
            _count(fired, room.totals[first:])
            _count(fired, state.counts)


@inner
def _look_up(table: Integers, codes: NDArray[np.uint8], gains: Integers) -> None:
    for i in range(len(gains)):
        gains[i] = table[codes[i]]


@inner
def _copy(source: Sums, target: Sums) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@compiled
def step(
    tables: Tables,
    room: Scratch,
    inputs: Inputs,
    tick: int,
    jumps: Integers,
    images: Indices,
    states: State,
    spikes: Spikes,
) -> None:
    """One tick of some images of a batch."""
    phases, hidden, pools, outputs, counts = states
    for n, at in enumerate(images):
        _look_up(tables.generator.gains, inputs.codes[at], room.gains)
        state = State(phases[at], hidden[at], pools[at], outputs[at], counts[at])
        _tick(tables, room, inputs, at, tick, jumps, state, spikes[n])


@compiled
def finish(
    tables: Tables,
    room: Scratch,
    inputs: Inputs,
    jumps: Integers,
    later: int,
    delta: int,
    max_ticks: int,
    start: State,
    state: State,
    spikes: Spikes,
    spare: Integers,
    ticks: Indices,
    outputs: Integers,
    counts: Counts,
) -> None:
    """Run image after image to its last tick, so that its state never leaves the cache.

    `jumps` has a row for each of the first ticks, and `later` is the LFSR's state after those.
    """
    for at in range(len(ticks)):
        _look_up(tables.generator.gains, inputs.codes[at], room.gains)
        own, lfsr = State(state.phases, state.hidden, state.pools, outputs[at], counts[at]), later
        _copy(start.phases, own.phases)
        _copy(start.hidden, own.hidden)
        _copy(start.outputs, own.outputs)
        for i in range(len(own.pools)):
            own.pools[i] = 0
        for tick in range(max_ticks):
            if tick >= len(jumps):
                lfsr = draw(tables.generator, lfsr, spare[0], spare[1])
            drawn = jumps[tick] if tick < len(jumps) else spare[1]
            _tick(tables, room, inputs, at, tick, drawn, own, spikes)
            top = second = 0
            for count in own.counts:
                top, second = max(top, count), max(second, min(top, count))
            if top - second >= delta:
                break
        ticks[at] = tick + 1
