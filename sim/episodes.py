"""What a core meets between two resets: frames, good and bad, with gaps and stalls."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwgen.beats import pack_events, recordings_of
from hwgen.golden_events import beats_of
from hwgen.network import Network

FULL_TICKS = 4


class Malformed(NamedTuple):
    """A frame's bytes, and the `tkeep` bit of each."""

    data: bytes
    keep: list[int]


@dataclass(frozen=True)
class Episode:
    """`frames` are images, recordings or `Malformed`. `gaps` and `stalls` repeat as needed."""

    frames: list
    load: Network | None = None
    """Goes in through `s_load` first."""
    apart: bool = False
    """Each frame waits for the results of those before it."""
    gaps: tuple[int, ...] = (0,)
    """The cycles before each beat."""
    stalls: tuple[int, ...] = (0,)
    """The cycles that each result waits."""
    cut: int = 0
    """If not 0, the reset comes after this many cycles, whatever the core is doing."""
    reset_cycles: int = 1

    @property
    def good(self):
        """The indices of the frames that are not malformed."""
        return [n for n, frame in enumerate(self.frames) if not isinstance(frame, Malformed)]

    def codes(self, network):
        frames = [self.frames[n] for n in self.good]
        return recordings_of(frames) if network.binning else np.stack(frames)


def malformed_frames(good, beat_bytes):
    """With a hole, and too short or too long by a byte, by a beat, and by an image."""
    shorter = good[:-beat_bytes], good[:-1], good[:1]
    longer = good + bytes(1), good + bytes(beat_bytes), good * 2, good * 2 + good[:1]
    wrong = [frame for frame in dict.fromkeys(shorter + longer) if frame and frame != good]
    holes = [[n != hole for n in range(len(good))] for hole in (0, len(good) - 1)]
    return [Malformed(good, keep) for keep in holes] + [
        Malformed(frame, [1] * len(frame)) for frame in wrong
    ]


def every_input(network, ticks):
    keys = np.arange(ticks * network.input_shape.size)
    return beats_of(network.binning, network.input_shape, keys)


def extreme_frames(network):
    """Full, empty, and then the lowest code or a single event."""
    if network.binning:
        full = every_input(network, min(network.max_ticks, FULL_TICKS))
        return [full, pack_events(0, time_only=1), full[:2]]
    return [np.full(network.input_shape, code, np.int8) for code in (127, 0, -128)]
