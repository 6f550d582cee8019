"""The golden model's event input: which input fires in which tick.

A *key* is the tick, from 0, times the count of inputs, plus the input's index.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from hwgen.beats import HALF_RANGE_US, Beats, Events, pack_events, unpack_events
from hwgen.binning import Binning
from hwgen.geometry import Shape
from hwgen.golden_loops import Indices

# Unpacked beats take six times the memory, so a long recording is unpacked in pieces.
_PIECE_BEATS = 2**16


@njit(cache=True, nogil=True)
def _ticks(times: Indices, tick: int, end: int, tick_us: int, half_range: int) -> Indices:
    """`tick` is open at first, and ends at the time `end`."""
    ticks = np.empty_like(times)
    for n, time in enumerate(times):
        late = (time - end) % (2 * half_range)
        if late < half_range:
            closed = late // tick_us + 1
            tick, end = tick + closed, end + closed * tick_us
        ticks[n] = tick
    return ticks


def _pieces(binning: Binning, beats: Beats) -> Iterator[tuple[Events, Indices]]:
    """A few beats at a time, with their ticks."""
    start, tick = int(unpack_events(beats[:1]).t[0]), 0
    for at in range(0, len(beats), _PIECE_BEATS):
        events, end = unpack_events(beats[at : at + _PIECE_BEATS]), (tick + 1) * binning.tick_us
        ticks = _ticks(events.t, tick, start + end, binning.tick_us, HALF_RANGE_US)
        yield events, ticks
        tick = int(ticks[-1])


def ticks_of(binning: Binning, beats: Beats) -> Indices:
    """The tick of each beat. The first beat starts tick 0, and none goes back to a closed one."""
    return np.concatenate([ticks for _, ticks in _pieces(binning, beats)])


def count_ticks(binning: Binning, beats: Beats) -> int:
    """Up to and including the last beat's."""
    return max(int(ticks[-1]) for _, ticks in _pieces(binning, beats)) + 1


def spike_keys(binning: Binning, shape: Shape, beats: Beats, ticks: int) -> Indices:
    """The keys of the spikes in the first `ticks` ticks, tick by tick. A key may come twice."""
    keys = []
    for events, tick in _pieces(binning, beats):
        found = _keys(binning, shape, events, tick)
        keys.append(found[found < ticks * shape.size])
        if tick[-1] >= ticks:
            break
    return np.concatenate(keys)


def _keys(binning: Binning, shape: Shape, events: Events, tick: Indices) -> Indices:
    _, x, y, polarity, time_only = events
    columns, rows = binning.seen(shape)
    inside = (x >= columns.start) & (x < columns.stop) & (y >= rows.start) & (y < rows.stop)
    row, column = (y - rows.start) // binning.downscale, (x - columns.start) // binning.downscale
    pixels = (tick * shape.height + row) * shape.width + column
    keys: Indices = (pixels * shape.channels + polarity % shape.channels)[inside & (time_only == 0)]
    return keys


def beats_of(binning: Binning, shape: Shape, keys: Indices) -> Beats:
    """A recording with these spikes: a beat that starts it, and then one event for each."""
    tick, index = np.divmod(np.unique(keys), shape.size)
    row, column, polarity = np.unravel_index(index, shape)
    x, y = binning.left + column * binning.downscale, binning.top + row * binning.downscale
    events = pack_events(tick * binning.tick_us, x, y, polarity)
    return np.concatenate([pack_events(0, time_only=1), events])
