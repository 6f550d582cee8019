"""The host's side of a recording, which crosses the link in pieces and in order."""

import secrets
from collections.abc import Callable, Iterable, Iterator

from hwgen.errors import HwgenError
from hwgen.golden_events import beats_of, spike_keys
from hwgen.link.exchange import MOST_ATTEMPTS
from hwgen.link.protocol import NO_RESULT, PIECE_FIELDS, Reply, cut_recording
from hwgen.network import Codes, Network

Ask = Callable[[Iterable[bytes]], Iterator[tuple[int, Reply]]]
_NUMBER_BITS = 8 * PIECE_FIELDS["recording"]


def send_recordings(network: Network, recordings: Codes, ask: Ask) -> Iterator[tuple[int, Reply]]:
    """Each recording's index, and the reply that decided it, with the cycles of all its pieces.

    The link is far slower than the core, so only the events that make a spike are sent.
    """
    binning, shape = network.binning, network.input_shape
    assert binning
    # The board may still have the recording of a host that was killed.
    first = secrets.randbits(_NUMBER_BITS)
    for index, beats in enumerate(recordings):
        needed = beats_of(binning, shape, spike_keys(binning, shape, beats, network.max_ticks))
        yield index, _Transfer(cut_recording(needed, (first + index) % 2**_NUMBER_BITS)).finish(ask)


class _Transfer:
    """Sends pieces until one is answered with a result. After a loss it goes back to that piece."""

    def __init__(self, pieces: list[bytes]) -> None:
        self._pieces, self._due, self._going = pieces, 0, True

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
