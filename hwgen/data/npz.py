"""Data sets in one .npz file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hwgen.data.checks import check_size, dimensions, listing, reading
from hwgen.data.images import fit_batch, to_bytes
from hwgen.data.labels import own_names, read_labels
from hwgen.data.split import Request, Split
from hwgen.errors import HwgenError


@dataclass(frozen=True)
class Npz:
    path: Path

    def looks_whole(self) -> bool:
        try:
            with ZipFile(self.path) as archive:
                return bool(_members(archive).keys() & {"x", "x_train", "x_test"})
        except (OSError, BadZipFile):
            return False

    def read(self, request: Request) -> Split:
        with reading(self.path, "an intact file from numpy.savez"), ZipFile(self.path) as archive:
            members = _members(archive)
            suffix = "" if members.keys().isdisjoint({"x_train", "x_test"}) else f"_{request.split}"
            x, y, group = (f"{key}{suffix}" for key in ("x", "y", "group"))
            if x not in members or y not in members:
                raise HwgenError(
                    f"the {request.split} split needs the arrays x_{request.split} and "
                    f"y_{request.split}, or x and y alone; found {listing(members)}"
                )

            def array(key: str, limit: int | None = None) -> tuple[NDArray[Any], int]:
                with archive.open(members[key]) as stream:
                    return _read_array(stream, key, limit)

            pixels, count = array(x, request.limit)
            targets, _ = array(y)
            groups = array(group)[0] if group in members else np.arange(count)
            for key, entries in ((y, len(targets)), (group, groups.size)):
                if entries != count:
                    raise HwgenError(
                        f"{x} has {count} images but {key} has {entries} entries; "
                        "there must be one for each image"
                    )
            names = request.class_names
            if names is None and targets.dtype.kind in "US":
                # The training split names the classes, since the test split may lack some.
                named = array("y_train")[0] if "y_train" in members else targets
                names = own_names(np.unique(named.astype(str)).tolist())
            labels = read_labels(targets, names)
            if groups.dtype.kind not in "iu":
                groups = np.unique(groups, return_inverse=True)[1]
            first = slice(request.limit)
            images = fit_batch(to_bytes(pixels)[first], request.shape)
            return Split(images, labels[first], groups.ravel()[first].astype(np.int64), names)


def _members(archive: ZipFile) -> dict[str, str]:
    return {name.lower().removesuffix(".npy"): name for name in archive.namelist()}


def _read_array(stream: IO[bytes], key: str, limit: int | None) -> tuple[NDArray[Any], int]:
    """Return at least the first `limit` rows, and the count of rows in the file."""
    old = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if dtype.hasobject:
        raise HwgenError(
            f"{key} holds pickled Python objects, which are unsafe to load; "
            "save arrays of numbers, with all images the same size"
        )
    if not shape or not all(shape):
        raise HwgenError(f"{key} is {dimensions(shape)}; it must have a row for each image")
    count = shape[0]
    # Other types are read whole, because a few dark images would suggest the wrong scale.
    if limit and limit < count and dtype == np.uint8 and not fortran_order:
        shape = (limit, *shape[1:])
        check_size(shape)
        pixels = bytearray(stream.read(math.prod(shape)))
        return np.frombuffer(pixels, dtype).reshape(shape), count
    check_size(shape, dtype.itemsize)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False), count
