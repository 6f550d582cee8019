"""Events as the core takes them: a beat of 64 bits for each."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Lowest first. A beat with `time_only` set carries no event.
EVENT_FIELDS = {"t": 32, "x": 16, "y": 14, "p": 1, "time_only": 1}
EVENT_BYTES = sum(EVENT_FIELDS.values()) // 8
# Time stamps wrap, so one that lies this far ahead reads as lying behind.
HALF_RANGE_US = 2 ** (EVENT_FIELDS["t"] - 1)

Beats = NDArray[np.uint64]
"""One recording."""
Recordings = NDArray[np.object_]
"""An array of `Beats`, which can be sliced and indexed as an array of images can."""


class Events(NamedTuple):
    """The fields of some beats."""

    t: NDArray[np.int64]
    x: NDArray[np.int64]
    y: NDArray[np.int64]
    p: NDArray[np.int64]
    time_only: NDArray[np.int64]


def field_offsets(fields: dict[str, int]) -> dict[str, int]:
    widths = list(fields.values())
    return {name: sum(widths[:index]) for index, name in enumerate(fields)}


def pack_events(
    t: ArrayLike, x: ArrayLike = 0, y: ArrayLike = 0, p: ArrayLike = 0, time_only: ArrayLike = 0
) -> Beats:
    """The fields are whole numbers, and broadcast. Each is cut to its width, so times wrap."""
    fields = np.broadcast_arrays(*map(np.atleast_1d, (t, x, y, p, time_only)))
    beats = np.zeros(fields[0].shape, np.uint64)
    for (name, offset), values in zip(field_offsets(EVENT_FIELDS).items(), fields, strict=True):
        beats |= (values.astype(np.uint64) & (1 << EVENT_FIELDS[name]) - 1) << offset
    return beats


def unpack_events(beats: Beats) -> Events:
    return Events._make(
        (beats >> offset & (1 << EVENT_FIELDS[name]) - 1).view(np.int64)
        for name, offset in field_offsets(EVENT_FIELDS).items()
    )


def recordings_of(recordings: Iterable[Beats]) -> Recordings:
    return np.fromiter(recordings, np.object_)
