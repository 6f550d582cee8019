"""Recordings in the camera makers' formats, which faery decodes: AEDAT4, and Prophesee's."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from hwgen.binning import Sensor
from hwgen.data.event_files import check_whole_records
from hwgen.data.events import PIECE_EVENTS, Columns, pieces_of
from hwgen.errors import HwgenError

# The sensor that the file's header states, if it does, and the events.
Opened = tuple[Sensor | None, Iterator[Columns]]

# Given to faery for a header with no size. No coordinate in these formats reaches it.
_UNSTATED = Sensor(2**16 - 1, 2**16 - 1)
# The bytes of a word, and the bits of a time that lie below those in a TIME_HIGH word.
_ENCODINGS = {"evt2": (4, 6), "evt3": (2, 12)}
_TIME_HIGH = 0b1000
_CUT_SHORT = "failed to fill whole buffer", "is out of bounds", "incomplete frame"
_DAT_PREFIX_BYTES, _DAT_EVENT_BYTES = 2, 8
_LONGEST_LINE = 2**16
_STDERR = 2


@contextmanager
def open_aedat(path: Path) -> Iterator[Opened]:
    with _faery() as faery, faery.aedat.Decoder(path) as decoder:
        tracks = [track for track in decoder.tracks() if track.data_type == "events"]
        if not tracks:
            raise HwgenError("it has no stream of events; record the camera's events output")
        first = min(tracks, key=lambda track: track.id)
        packets = (packet for track, packet in decoder if track.id == first.id)
        yield _opened(first.dimensions, packets)


@contextmanager
def open_raw(path: Path) -> Iterator[Opened]:
    with _faery() as faery, faery.evt.Decoder(path, _UNSTATED, None) as decoder:
        if decoder.version not in _ENCODINGS:
            raise HwgenError(
                f"its encoding is {decoder.version.upper()}; record in EVT2 or EVT3, "
                "or convert it to .dat"
            )
        with path.open("rb") as stream:
            stream.seek(_check_words(path, 0, _ENCODINGS[decoder.version][0]))
            start = _first_time(stream, decoder.version)
        packets = (packet["events"] for packet in decoder if "events" in packet)
        timed = (p if len(p) and p["t"][0] >= start else p[p["t"] >= start] for p in packets)
        yield _opened(decoder.dimensions, timed)


@contextmanager
def open_dat(path: Path) -> Iterator[Opened]:
    with _faery() as faery, faery.dat.Decoder(path, _UNSTATED, None) as decoder:
        if decoder.event_type == "trigger":
            raise HwgenError("it holds triggers; pass the file of events, *_cd.dat or *_td.dat")
        _check_words(path, _DAT_PREFIX_BYTES, _DAT_EVENT_BYTES)
        packets = ({"x": p["x"], "y": p["y"], "t": p["t"], "p": p["payload"]} for p in decoder)
        yield _opened(decoder.dimensions, packets)


def _opened(size: tuple[int, int], packets: Iterator[Any]) -> Opened:
    pieces = (piece for packet in packets for piece in pieces_of(packet))
    return None if size == _UNSTATED else Sensor(*size), pieces


def _check_words(path: Path, prefix_bytes: int, word_bytes: int) -> int:
    """Gives the place of the first word. faery would pass over a last one that is incomplete."""
    with path.open("rb") as stream:
        start = prefix_bytes
        while (line := stream.readline(_LONGEST_LINE)).startswith(b"%"):
            # The first word may start with the same byte as a line of the header.
            try:
                line.decode()
            except UnicodeDecodeError:
                break
            start += len(line)
    check_whole_records(path.stat().st_size - start, word_bytes)
    return start


def _first_time(stream: IO[bytes], version: str) -> int:
    """The time that the first TIME_HIGH word sets. Events before that word have none."""
    word_bytes, low_bits = _ENCODINGS[version]
    high_bits = 8 * word_bytes - 4
    first, last = None, 0
    while content := stream.read(PIECE_EVENTS * word_bytes):
        words = np.frombuffer(content, f"<u{word_bytes}")
        highs = words[words >> high_bits == _TIME_HIGH].astype(np.int64) % 2**high_bits
        if not len(highs):
            continue
        first = int(highs[0]) if first is None else first
        if version == "evt2":
            break
        # faery sees the 24-bit clock wrap only from its last TIME_HIGH to 0, as cameras send it.
        # At any other wrap its time would stand still.
        steps, last = np.diff(highs, prepend=last), highs[-1]
        top = 2**high_bits - 1
        if (((steps < -top // 2) & (steps != -top)) | (steps >= top - 1)).any():
            raise HwgenError(
                "its clock wraps at its very start or in a pause with no time words, which the "
                "EVT3 decoder cannot follow; save it as .dat or EVT2"
            )
    return (first or 0) << low_bits


@contextmanager
def _faery() -> Iterator[Any]:
    """A panic in its Rust code prints to stderr, and raises what is no `Exception`."""
    try:
        import faery
    except ImportError:
        raise HwgenError(
            "AEDAT4 and Prophesee files need the package faery; "
            "run `pip install '.[events]'` in hwgen's clone"
        ) from None
    sys.stderr.flush()
    stderr = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield faery
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise HwgenError("the recording is damaged; copy or record it again") from None
        if any(sign in str(error) for sign in _CUT_SHORT):
            raise HwgenError(
                "the recording is truncated or damaged; copy or record it again"
            ) from None
        if "AER-DAT" in str(error):
            raise HwgenError(
                "it is not AEDAT 4; convert an older version to that, or to .npy"
            ) from None
        raise
    finally:
        os.dup2(stderr, _STDERR)
        os.close(stderr)
