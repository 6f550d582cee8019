"""The frames on the link, as docs/link.md defines them. Importing this does not import Amaranth."""

import zlib
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from hwgen.beats import EVENT_BYTES, Beats
from hwgen.link.cost import PIECE_BYTES, frame_beats, link_frame
from hwgen.ports import RESULT_OFFSETS
from hwgen.raster import ceil_div

if TYPE_CHECKING:
    from hwgen.design import Design

FLAG = 0x80
ESCAPE = 0x83
ESCAPE_XOR = 0x20
CRC_BYTES = 4
PHASE_BITS = 20

# The bytes of each field, in the order of the wire. All are little-endian.
HEADER_FIELDS = {"kind": 1, "last_beat": 3, "tag": 4}
REPLY_FIELDS = {"tag": 4, "design": 4, "network": 4, "word": 4, "cycles": 4, "bit_step": 3}
PIECE_FIELDS = {"index": 3, "recording": 4, "last": 1}

PIECE_BEATS = (PIECE_BYTES - sum(PIECE_FIELDS.values())) // EVENT_BYTES
TAG_BITS = 8 * HEADER_FIELDS["tag"]
REPLY_BYTES = sum(REPLY_FIELDS.values()) + CRC_BYTES
"""A reply's length, without its two flags and its escapes."""
NO_RESULT = 1 << RESULT_OFFSETS["malformed"]
"""The result word of a request that did not run the core."""
SAFE_IN_FLIGHT = 2
"""A board drops no request if the host never waits for more replies than this."""


class Kind(IntEnum):
    """What a request asks for. Neither byte of a blank flash, 0x00 or 0xFF, is a kind."""

    STATUS = 1
    IMAGE = 2
    LOAD = 3


class Reply(NamedTuple):
    """The request's tag, the identities of what the board holds, and the core's result word."""

    tag: int
    design: int
    network: int
    word: int
    cycles: int
    bit_step: int

    def clock_hz(self, baud: int) -> float:
        """The board's clock, to one part in `bit_step`."""
        return baud * (1 << PHASE_BITS) / self.bit_step


def frame_capacity(design: "Design") -> int:
    """The most bytes of payload that a request to `design` may have."""
    codes, input_bytes = link_frame(design.network, design.input_bytes)
    return frame_beats(ceil_div(codes, input_bytes), design.loadable) * input_bytes


def cut_recording(beats: Beats, recording: int) -> list[bytes]:
    """The payloads of a recording. Its number must differ from that of the one before."""
    return [
        _pack(PIECE_FIELDS, (index, recording, at + PIECE_BEATS >= len(beats)))
        + beats[at : at + PIECE_BEATS].astype("<u8").tobytes()
        for index, at in enumerate(range(0, len(beats), PIECE_BEATS))
    ]


def encode_frame(content: bytes) -> bytes:
    """`content` and its CRC, escaped, between two flags."""
    checked = content + zlib.crc32(content).to_bytes(CRC_BYTES, "little")
    for special in ESCAPE, FLAG:
        checked = checked.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_XOR]))
    return bytes([FLAG, *checked, FLAG])


def decode_frame(escaped: bytes) -> bytes | None:
    """The content of what lay between two flags, or `None` if it is damaged."""
    checked = escaped
    for special in FLAG, ESCAPE:
        checked = checked.replace(bytes([ESCAPE, special ^ ESCAPE_XOR]), bytes([special]))
    content = checked[:-CRC_BYTES]
    return content if encode_frame(content)[1:-1] == escaped else None


def encode_request(kind: Kind, tag: int, payload: bytes = b"", input_bytes: int = 1) -> bytes:
    """A whole frame. `payload` is filled up with zeros to whole beats of `input_bytes`."""
    if (kind == Kind.STATUS) == bool(payload):
        raise ValueError("a status request has no payload, and every other request has one")
    payload += bytes(-len(payload) % input_bytes)
    last_beat = max(len(payload) // input_bytes - 1, 0)
    return encode_frame(_pack(HEADER_FIELDS, (kind, last_beat, tag)) + payload)


def encode_reply(reply: Reply) -> bytes:
    """The frame in which a board sends `reply`."""
    return encode_frame(_pack(REPLY_FIELDS, reply))


class ReplyParser:
    """Finds the replies in received bytes, and counts in `damaged` the frames that are none."""

    def __init__(self) -> None:
        self.damaged = 0
        self._open = b""

    def feed(self, received: bytes) -> list[Reply]:
        """The replies that `received` completes. It may begin and end anywhere."""
        *frames, rest = (self._open + received).split(bytes([FLAG]))
        # Noise without a flag must not pile up. What is kept of it is still too long for a reply.
        self._open = rest[: 2 * REPLY_BYTES + 1]
        replies = []
        for content in map(decode_frame, filter(None, frames)):
            if content is not None and len(content) + CRC_BYTES == REPLY_BYTES:
                replies.append(Reply(*_unpack(REPLY_FIELDS, content)))
            else:
                self.damaged += 1
        return replies


def boot_image(design: "Design") -> bytes:
    """What the flash must hold for `design` to load its network at power-up.

    These are load requests with the design's identity for a tag. Each has only its closing flag,
    since an empty frame ends the boot, as the last one here does.
    """
    packets = design.load_packets(design.network, frame_capacity(design))
    frames = (encode_request(Kind.LOAD, design.identity, packet)[1:] for packet in packets)
    return b"".join(frames) + bytes([FLAG])


def _pack(fields: dict[str, int], values: tuple[int, ...]) -> bytes:
    pairs = zip(values, fields.values(), strict=True)
    return b"".join(value.to_bytes(size, "little") for value, size in pairs)


def _unpack(fields: dict[str, int], content: bytes) -> list[int]:
    values = []
    for size in fields.values():
        values.append(int.from_bytes(content[:size], "little"))
        content = content[size:]
    return values
