"""Reading some rows of an array from a file, which may be compressed."""

import math
from collections.abc import Sequence
from gzip import GzipFile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

from hwgen.data.checks import check_size

# A read is held twice or more, so it must be small beside the array.
_READ_BYTES = 2**20


def read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape of an .npy's array, whether it is in Fortran's order, and its type."""
    stream.seek(0)
    old = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)


def read_rows(
    stream: IO[bytes] | GzipFile, row: Sequence[int], dtype: DTypeLike, indices: NDArray[np.intp]
) -> NDArray[Any]:
    """The array starts where `stream` stands. Only the rows asked for take memory."""
    item_bytes = np.dtype(dtype).itemsize
    check_size((len(indices), *row), item_bytes)
    start, row_bytes = stream.tell(), math.prod(row) * item_bytes
    rows = np.empty((len(indices), *row), dtype)
    # Ascending, since a compressed stream can go back only by starting again.
    places = np.argsort(indices)
    gaps = np.flatnonzero(np.diff(indices[places]) != 1) + 1
    steps = np.arange(0, len(places), max(1, _READ_BYTES // max(1, row_bytes)))[1:]
    for run in np.split(places, np.union1d(gaps, steps)):
        stream.seek(start + int(indices[run[0]]) * row_bytes)
        content = stream.read(len(run) * row_bytes)
        if len(content) < len(run) * row_bytes:
            raise ValueError("it is cut short")
        rows[run] = np.frombuffer(content, dtype).reshape(len(run), *row)
    return rows
