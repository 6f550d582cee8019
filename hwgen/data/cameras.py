"""Recordings in the camera makers' formats, which faery decodes: AEDAT4, and Prophesee's."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hwgen.binning import Sensor
from hwgen.data.event_files import check_whole_records
from hwgen.data.events import Columns, pieces_of
from hwgen.errors import HwgenError

# The sensor that the file's header states, if it does, and the events.
Opened = tuple[Sensor | None, Iterator[Columns]]

# Given to faery for a header with no size. No coordinate in these formats reaches it.
_UNSTATED = Sensor(2**16 - 1, 2**16 - 1)
_WORD_BYTES = {"evt2": 4, "evt3": 2}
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
        if decoder.version not in _WORD_BYTES:
            raise HwgenError(
                f"its encoding is {decoder.version.upper()}; record in EVT2 or EVT3, "
                "or convert it to .dat"
            )
        check_whole_records(_bytes_after_header(path), _WORD_BYTES[decoder.version])
        yield _opened(decoder.dimensions, (p["events"] for p in decoder if "events" in p))


@contextmanager
def open_dat(path: Path) -> Iterator[Opened]:
    with _faery() as faery, faery.dat.Decoder(path, _UNSTATED, None) as decoder:
        if decoder.event_type == "trigger":
            raise HwgenError("it holds triggers; pass the file of events, *_cd.dat or *_td.dat")
        check_whole_records(_bytes_after_header(path) - _DAT_PREFIX_BYTES, _DAT_EVENT_BYTES)
        packets = ({"x": p["x"], "y": p["y"], "t": p["t"], "p": p["payload"]} for p in decoder)
        yield _opened(decoder.dimensions, packets)


def _opened(size: tuple[int, int], packets: Iterator[Any]) -> Opened:
    pieces = (piece for packet in packets for piece in pieces_of(packet))
    return None if size == _UNSTATED else Sensor(*size), pieces


def _bytes_after_header(path: Path) -> int:
    """faery passes over a last word that is incomplete, and does not tell where the words start."""
    length = path.stat().st_size
    with path.open("rb") as stream:
        while (line := stream.readline(_LONGEST_LINE)).startswith(b"%"):
            # The first word may start with the same byte as a line of the header.
            try:
                line.decode()
            except UnicodeDecodeError:
                break
            length -= len(line)
    return length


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
        if "failed to fill whole buffer" in str(error):
            raise HwgenError("the recording is truncated; copy or record it again") from None
        raise
    finally:
        os.dup2(stderr, _STDERR)
        os.close(stderr)
