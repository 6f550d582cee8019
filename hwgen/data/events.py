"""Checking a recording's events, and packing them into beats."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.beats import HALF_RANGE_US, Beats, pack_events, unpack_events
from hwgen.binning import MAX_SENSOR_SIDE, MAX_TICK_US, Sensor
from hwgen.data.checks import check_events, dimensions, listing
from hwgen.errors import HwgenError

# Some events of a recording: the arrays x, y, t and p.
Columns = Mapping[str, NDArray[Any]]

# Checks copy a piece several times, so it must be small beside a long recording.
PIECE_EVENTS = 2**15
# The core compares a time with the end of the tick, which may lie a whole tick ahead.
MAX_STEP_US = HALF_RANGE_US - MAX_TICK_US

NOT_FOR_PICTURES = "the network takes pictures; use an event network, such as nmnist"
NOT_FOR_EVENTS = "an event network takes recordings of an event camera"

_SPELLINGS = {
    "x": ("x",),
    "y": ("y",),
    "t": ("t", "ts", "time", "timestamp"),
    "p": ("p", "pol", "polarity", "on"),
}
_MEANINGS = {
    "x": "coordinates count pixels",
    "y": "coordinates count pixels",
    "t": "times are microseconds, so multiply seconds by 1e6 and round them",
    "p": "polarities are 0 and 1, or -1 and 1",
}


def fields_in(names: Iterable[str]) -> dict[str, str] | None:
    """How `names` spell x, y, t and p, if they have all four."""
    spelt = {str(name).lower(): name for name in names}
    fields = {
        field: spelt[spelling]
        for field, spellings in _SPELLINGS.items()
        for spelling in reversed(spellings)
        if spelling in spelt
    }
    return fields if len(fields) == len(_SPELLINGS) else None


def need_fields(names: Iterable[str]) -> dict[str, str]:
    names = list(names)
    if fields := fields_in(names):
        return fields
    raise HwgenError(f"a recording needs the fields x, y, t and p; found {listing(names)}")


def record_fields(shape: tuple[int, ...], dtype: np.dtype[Any]) -> dict[str, str]:
    """The fields of an array that should have a record for each event."""
    if not dtype.names:
        raise HwgenError(
            f"the array is {dimensions(shape)} of {dtype}, with no named fields; "
            f"{NOT_FOR_EVENTS}, with the fields x, y, t and p"
        )
    return need_fields(dtype.names)


def common_length(shapes: Mapping[str, tuple[int, ...]]) -> int:
    if len(set(shapes.values())) > 1 or len(shapes["t"]) != 1:
        found = listing(f"{field} is {dimensions(shape)}" for field, shape in shapes.items())
        raise HwgenError(f"{found}; each must be one row, with an entry for each event")
    check_events(shapes["t"][0])
    return shapes["t"][0]


def pieces_of(recording: Any) -> Iterator[Columns]:
    """Cut up a structured array, or anything with columns by name, such as a dict."""
    if hasattr(recording, "keys"):
        fields = need_fields(recording.keys())
    else:
        recording = np.asarray(recording)
        fields = record_fields(recording.shape, recording.dtype)
    columns = {field: np.asarray(recording[name]) for field, name in fields.items()}
    count = common_length({field: column.shape for field, column in columns.items()})
    for start in range(0, count, PIECE_EVENTS):
        yield {field: column[start : start + PIECE_EVENTS] for field, column in columns.items()}


def pack(pieces: Iterable[Columns], sensor: Sensor | None) -> Beats:
    """Events keep their order, and messages count them from 0."""
    # This grows in place, where joining a list of pieces would hold every event twice.
    packed = bytearray()
    count, last_time, offs = 0, np.empty(0, np.int64), set[int]()
    for piece in pieces:
        x, y, t, p = (_whole(field, piece[field], count) for field in "xytp")
        if not len(t):
            continue
        _check_places(x, y, sensor, count)
        _check_steps(np.concatenate([last_time, t]), count - len(last_time))
        offs |= {off for off in (-1, 0) if (p == off).any()}
        if (n := _first((p < -1) | (p > 1))) is not None:
            raise HwgenError(f"event {count + n:,} has p = {p[n]}; {_MEANINGS['p']}")
        if len(offs) > 1:
            raise HwgenError(f"p is -1 for some events and 0 for others; {_MEANINGS['p']}")
        count, last_time = count + len(t), t[-1:]
        check_events(count)
        packed += pack_events(t, x, y, p > 0).data
    return checked_beats(np.frombuffer(packed, np.uint64), None)


def checked_beats(beats: Beats, sensor: Sensor | None) -> Beats:
    if not len(beats):
        raise HwgenError("the recording is empty; it must hold at least one event")
    if sensor:
        for start, x, y in places(beats):
            _check_places(x, y, sensor, start)
    return beats


def places(beats: Beats) -> Iterator[tuple[int, NDArray[np.int64], NDArray[np.int64]]]:
    """Each piece's first index, x and y. A beat with only a time counts as lying at 0, 0."""
    for start in range(0, len(beats), PIECE_EVENTS):
        _, x, y, _, time_only = unpack_events(beats[start : start + PIECE_EVENTS])
        yield start, x * (1 - time_only), y * (1 - time_only)


def _first(wrong: NDArray[np.bool_]) -> int | None:
    return int(wrong.argmax()) if wrong.any() else None


def _whole(field: str, values: NDArray[Any], start: int) -> NDArray[np.int64]:
    if values.dtype.kind not in "buif":
        raise HwgenError(f"{field} is of type {values.dtype}; it must hold whole numbers")
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    if values.dtype.kind == "f" and (n := _first(whole != values)) is not None:
        raise HwgenError(
            f"event {start + n:,} has {field} = {values[n]}, which is no whole number; "
            f"{_MEANINGS[field]}"
        )
    return whole


def _check_places(
    x: NDArray[np.int64], y: NDArray[np.int64], sensor: Sensor | None, start: int
) -> None:
    width, height = sensor or (MAX_SENSOR_SIDE, MAX_SENSOR_SIDE)
    if (n := _first((x < 0) | (x >= width) | (y < 0) | (y >= height))) is None:
        return
    if min(x[n], y[n]) < 0:
        reason = "but coordinates cannot be negative; count them from the top left pixel"
    elif sensor:
        reason = f"outside the sensor of {sensor}; give the camera's size as --sensor WIDTHxHEIGHT"
    else:
        reason = f"outside the largest sensor, {width}x{height}"
    raise HwgenError(f"event {start + n:,} is at x = {x[n]}, y = {y[n]}, {reason}")


def _check_steps(times: NDArray[np.int64], start: int) -> None:
    steps = np.diff(times)
    far = np.flatnonzero(np.abs(steps) >= MAX_STEP_US)
    if not len(far):
        return
    span, long = 2 * HALF_RANGE_US, steps[far]
    narrow = (np.abs(times[far]) < span) & (np.abs(times[far + 1]) < span)
    # A 32-bit counter wraps, and a stamp that comes a little late may cross the wrap backwards.
    wrapped = long - np.sign(long) * span
    fine = narrow & (wrapped >= -MAX_TICK_US) & (wrapped < MAX_STEP_US)
    if (n := _first(~fine)) is not None:
        raise HwgenError(
            f"event {start + far[n] + 1:,} is {abs(long[n]):,} us "
            f"{'after' if long[n] > 0 else 'before'} the event before it, and the limit is "
            f"{MAX_STEP_US:,} us; give times in microseconds, or split the recording there"
        )
