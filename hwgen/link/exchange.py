"""Gets every request answered over a link that loses and damages frames."""

import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hwgen.board.catalog import Board
from hwgen.design import Design
from hwgen.errors import HwgenError
from hwgen.link.cost import link_frame
from hwgen.link.port import BITS_PER_BYTE, Port
from hwgen.link.protocol import (
    REPLY_BYTES,
    SAFE_IN_FLIGHT,
    TAG_BITS,
    Kind,
    Reply,
    ReplyParser,
    encode_request,
)

MOST_ATTEMPTS = 12

# Enough small images to fill the 16 ms for which an FTDI chip holds replies back, at 12 Mbaud.
_MOST_IN_FLIGHT = 32
# The pieces of a recording that are in flight when it is decided were sent for nothing.
_MOST_PIECES = 3
_GROWTH_PER_REPLY = 1 / 4
_STATUS_SECONDS = 0.1
_LONGEST_REPLY_BYTES = 2 * REPLY_BYTES + 2


class _Request(NamedTuple):
    number: int
    payload: bytes
    attempts: int = 0


class Exchange:
    """Keeps several requests in flight, and sends again each one that gets no reply.

    Every attempt has a new tag, so no reply can be taken for another's. `retries` and
    `wire_seconds` count on over all calls, and `clock_hz` is what the board last reported.
    """

    def __init__(self, port: Port, design: Design, board: Board) -> None:
        self._port = port
        _, self._input_bytes = link_frame(design.network, design.input_bytes)
        self._most_in_flight = _MOST_PIECES if design.network.binning else _MOST_IN_FLIGHT
        self._cycle_limit = design.cycle_limit
        self._baud = board.baud
        self._byte_seconds = BITS_PER_BYTE / board.baud
        self._parser = ReplyParser()
        # Replies to a host that was killed may still be on their way.
        self._tag = secrets.randbits(TAG_BITS)
        self._window: float = SAFE_IN_FLIGHT
        self._all_sent_at = port.now()
        self._answered = False
        self.clock_hz = board.clock_mhz * 1e6
        self.retries = 0
        self.wire_seconds = 0.0

    def replies(self, kind: Kind, payloads: Iterable[bytes]) -> Iterator[tuple[int, Reply]]:
        """Each payload's number and reply. A payload that was sent again comes out of order."""
        fresh = (_Request(number, payload) for number, payload in enumerate(payloads))
        lost: deque[_Request] = deque()
        flying: dict[int, _Request] = {}
        while True:
            while len(flying) + 1 <= self._window:
                request = lost.popleft() if lost else next(fresh, None)
                if request is None:
                    break
                tag = self._send(kind, request)
                flying[tag] = request._replace(attempts=request.attempts + 1)
            if not flying:
                return
            arrived = self._receive(flying, kind)
            for reply in arrived:
                if reply.tag not in flying:
                    continue
                # The board answers in order, so it will never answer what was sent before.
                while (oldest := next(iter(flying))) != reply.tag:
                    lost.append(flying.pop(oldest))
                request = flying.pop(reply.tag)
                self._adapt(request, reply)
                yield request.number, reply
            if not arrived:
                lost.extend(flying.values())
                flying.clear()
            if lost:
                self._window = SAFE_IN_FLIGHT

    def _send(self, kind: Kind, request: _Request) -> int:
        if request.attempts == MOST_ATTEMPTS:
            raise HwgenError(self._failure())
        self.retries += bool(request.attempts)
        self._tag = (self._tag + 1) % (1 << TAG_BITS)
        frame = encode_request(kind, self._tag, request.payload, self._input_bytes)
        seconds = len(frame) * self._byte_seconds
        self._all_sent_at = max(self._all_sent_at, self._port.now()) + seconds
        self.wire_seconds += seconds
        self._port.write(frame)
        return self._tag

    def _receive(self, flying: dict[int, _Request], kind: Kind) -> list[Reply]:
        """The next replies to requests in `flying`, or none if they are all overdue."""
        turn = self._cycle_limit / self.clock_hz + _LONGEST_REPLY_BYTES * self._byte_seconds
        if kind is Kind.STATUS and all(request.attempts > 1 for request in flying.values()):
            # The first attempt has outwaited any image, so a silent port need not take as long.
            turn = min(turn, _STATUS_SECONDS)
        # The request before may still hold the core when one arrives.
        deadline = max(self._all_sent_at, self._port.now()) + 2 * turn + self._port.delay_seconds
        while True:
            received = self._port.read(deadline)
            self.wire_seconds += len(received) * self._byte_seconds
            replies = [reply for reply in self._parser.feed(received) if reply.tag in flying]
            if replies or self._port.now() >= deadline:
                return replies

    def _adapt(self, request: _Request, reply: Reply) -> None:
        """More than the safe number may fly only while the board is quicker than the wire."""
        self._answered = True
        self.clock_hz = reply.clock_hz(self._baud)
        busy = reply.cycles / self.clock_hz + _LONGEST_REPLY_BYTES * self._byte_seconds
        if busy < len(request.payload) * self._byte_seconds:
            self._window = min(self._window + _GROWTH_PER_REPLY, self._most_in_flight)
        else:
            self._window = SAFE_IN_FLIGHT

    def _failure(self) -> str:
        damaged = self._parser.damaged
        noise = f", and {damaged} damaged frames came" if damaged else ""
        remedy = (
            "check its cable and power, or lower `baud` in a board file and flash it again"
            if self._answered
            else "is this its port, and was it programmed with `hwgen flash` since power-up?"
        )
        return (
            f"the board on {self._port.name} did not answer in {MOST_ATTEMPTS} attempts at "
            f"{self._baud} baud{noise}; {remedy}"
        )
