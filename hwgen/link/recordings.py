"""The host's side of a recording, which crosses the link in pieces and in order."""

import secrets
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from hwgen.beats import EVENT_BYTES
from hwgen.errors import HwgenError
from hwgen.golden_events import beats_of, spike_keys, ticks_of
from hwgen.golden_loops import Indices
from hwgen.link.exchange import MOST_ATTEMPTS
from hwgen.link.protocol import NO_RESULT, PIECE_BEATS, PIECE_FIELDS, Reply, cut_recording
from hwgen.network import Codes, Network

Ask = Callable[[Iterable[bytes]], Iterator[tuple[int, Reply]]]
_NUMBER_BITS = 8 * PIECE_FIELDS["recording"]
# The core's head start on the next piece: two headers, and the beats in its queues.
_LEAD_BEATS = 8
# A busy tick takes longer than a usual one.
_MARGIN = 1.5


def send_recordings(
    network: Network, recordings: Codes, ask: Ask, tick_bytes: float
) -> Iterator[tuple[int, Reply]]:
    """Each recording's index, and the reply that decided it, with the cycles of all its pieces.

    The link is far slower than the core, so only the events that make a spike are sent.
    `tick_bytes` cross the link in the time that the core takes for a usual tick.
    """
    binning, shape = network.binning, network.input_shape
    assert binning
    # The board may still have the recording of a host that was killed.
    first = secrets.randbits(_NUMBER_BITS)
    for index, beats in enumerate(recordings):
        needed = beats_of(binning, shape, spike_keys(binning, shape, beats, network.max_ticks))
        pieces = cut_recording(needed, (first + index) % 2**_NUMBER_BITS)
        yield index, _Transfer(pieces, _slow(ticks_of(binning, needed), tick_bytes)).finish(ask)


def _slow(ticks: Indices, tick_bytes: float) -> set[int]:
    """The pieces with so few events a tick that the next could overwrite them on the board."""
    piece, place = np.divmod(np.arange(len(ticks)), PIECE_BEATS)
    waited = ticks - ticks[np.maximum(piece * PIECE_BEATS - 1, 0)]
    return set(piece[waited * tick_bytes * _MARGIN > (place + _LEAD_BEATS) * EVENT_BYTES].tolist())


class _Transfer:
    """Sends pieces until one is answered with a result. After a loss it goes back to that piece.

    After a `slow` one it waits for the reply.
    """

    def __init__(self, pieces: list[bytes], slow: set[int]) -> None:
        self._pieces, self._slow, self._due, self._going = pieces, slow, 0, True

    def finish(self, ask: Ask) -> Reply:
        cycles = furthest = fruitless = 0
        while fruitless < MOST_ATTEMPTS:
            start, self._going, decided = self._due, True, None
            for number, reply in ask(self._payloads(start)):
                if decided:
                    continue
                cycles += reply.cycles
                if reply.word & NO_RESULT:
                    self._due = reply.word ^ NO_RESULT
                else:
                    decided = reply._replace(cycles=cycles)
                self._going &= not decided and self._due > start + number
            if decided:
                return decided
            fruitless = 0 if self._due > furthest else fruitless + 1
            furthest = max(furthest, self._due)
        raise HwgenError(
            f"the board keeps asking for piece {self._due} of a recording's {len(self._pieces)}; "
            "check its power, or flash it again"
        )

    def _payloads(self, start: int) -> Iterator[bytes]:
        for index in range(start, len(self._pieces)):
            if not self._going:
                return
            yield self._pieces[index]
            if index in self._slow:
                return
