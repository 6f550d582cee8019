"""The files that hold one recording each."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from hwgen.data.checks import reading
from hwgen.data.events import (
    PIECE_EVENTS,
    Columns,
    common_length,
    fields_in,
    need_fields,
    record_fields,
)
from hwgen.data.rows import read_header
from hwgen.errors import HwgenError

# The most bytes that an event usually takes, which tells from its size that a file is too long.
# AEDAT 2 and 3 count as .aedat, so that they are refused rather than silently left out.
BYTES_PER_EVENT = {
    ".bin": 5,
    ".npy": 32,
    ".npz": 32,
    ".aedat4": 16,
    ".aedat": 16,
    ".raw": 8,
    ".dat": 8,
}
NUMPY_SUFFIXES = ".npy", ".npz"

_OVERFLOW_ROW = 240
_OVERFLOW_US = 2**13


def is_recording(path: Path, *, if_damaged: bool = False) -> bool:
    """The name tells, but for NumPy's files, which may as well hold pictures or labels."""
    suffix = path.suffix.lower()
    if suffix not in NUMPY_SUFFIXES:
        return suffix in BYTES_PER_EVENT
    try:
        with reading(path, "an intact file"), path.open("rb") as stream:
            if suffix == ".npy":
                return _has_events(stream)
            with ZipFile(stream) as archive:
                return bool(fields_in(_members(archive)) or _event_arrays(archive))
    except HwgenError:
        return if_damaged


def check_whole_records(length: int, record_bytes: int) -> None:
    if extra := length % record_bytes:
        raise HwgenError(
            f"the recording is truncated: its last record has {extra} of {record_bytes} bytes; "
            "copy or record it again"
        )


def nmnist_pieces(path: Path) -> Iterator[Columns]:
    """A record is x, y, a polarity bit and 23 bits of time, highest first."""
    size = BYTES_PER_EVENT[".bin"]
    check_whole_records(path.stat().st_size, size)
    overflows = 0
    with path.open("rb") as stream:
        while content := stream.read(PIECE_EVENTS * size):
            x, y, high, middle, low = np.frombuffer(content, np.uint8).reshape(-1, size).T
            t = (high & 127).astype(np.int64) << 16 | middle.astype(np.int64) << 8 | low
            events = y != _OVERFLOW_ROW
            passed = overflows + np.cumsum(~events)
            overflows = passed[-1]
            columns = {"x": x, "y": y, "t": t + passed * _OVERFLOW_US, "p": high >> 7}
            yield {field: column[events] for field, column in columns.items()}


def npy_pieces(path: Path) -> Iterator[Columns]:
    with path.open("rb") as stream:
        yield from _record_pieces(stream)


def npz_pieces(path: Path) -> Iterator[Columns]:
    """The archive holds one structured array under any name, or an array for each field."""
    with ZipFile(path) as archive, ExitStack() as stack:
        members, arrays = _members(archive), _event_arrays(archive)
        if len(arrays) > 1:
            raise HwgenError(f"it holds {len(arrays)} recordings; save each as a file of its own")
        if arrays:
            yield from _record_pieces(stack.enter_context(archive.open(arrays[0])))
            return
        shapes, columns = {}, {}
        for field, name in need_fields(members).items():
            stream = stack.enter_context(archive.open(members[name]))
            shapes[field], _, dtype = read_header(stream)
            columns[field] = stream, dtype
        count = common_length(shapes)
        for pieces in zip(*(_pieces(*column, count) for column in columns.values()), strict=True):
            yield dict(zip(columns, pieces, strict=True))


def _members(archive: ZipFile) -> dict[str, str]:
    return {name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")}


def _event_arrays(archive: ZipFile) -> list[str]:
    found = []
    for name in _members(archive).values():
        with archive.open(name) as stream:
            if _has_events(stream):
                found.append(name)
    return found


def _has_events(stream: IO[bytes]) -> bool:
    return bool(fields_in(read_header(stream)[2].names or ()))


def _record_pieces(stream: IO[bytes]) -> Iterator[Columns]:
    shape, _, dtype = read_header(stream)
    fields = record_fields(shape, dtype)
    count = common_length({field: shape + dtype[name].shape for field, name in fields.items()})
    for records in _pieces(stream, dtype, count):
        yield {field: records[name] for field, name in fields.items()}


def _pieces(stream: IO[bytes], dtype: np.dtype[Any], count: int) -> Iterator[NDArray[Any]]:
    for start in range(0, count, PIECE_EVENTS):
        wanted = min(PIECE_EVENTS, count - start) * dtype.itemsize
        if len(content := stream.read(wanted)) < wanted:
            raise HwgenError(
                f"the recording is truncated: it has {start + len(content) // dtype.itemsize:,} "
                f"of its {count:,} events; copy or save it again"
            )
        yield np.frombuffer(content, dtype)
