"""Data sets in one of NumPy's files: an .npz, or an .npy of images with no labels."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hwgen.data.arrays import array_split
from hwgen.data.checks import check_count, check_size, listing, reading
from hwgen.data.images import to_bytes
from hwgen.data.labels import names_in
from hwgen.data.rows import read_header, read_rows
from hwgen.data.split import Request, Split, SplitName, split_named
from hwgen.errors import HwgenError

_ROLES = {
    **dict.fromkeys(("x", "images"), "x"),
    **dict.fromkeys(("y", "labels"), "y"),
    **dict.fromkeys(("group", "groups"), "group"),
}


@dataclass(frozen=True)
class Npz:
    path: Path

    def looks_whole(self) -> bool:
        try:
            with ZipFile(self.path) as archive:
                return any("x" in members for members in _splits(archive).values())
        except (OSError, BadZipFile):
            return False

    def has(self, split: SplitName) -> bool:
        with self._opened() as archive:
            return "x" in _members(archive, split)

    def read(self, request: Request) -> Split:
        with self._opened() as archive:
            members = _members(archive, request.split)
            # Any other array may be the labels under a name of its own, and is not passed over.
            known = sum(map(len, _splits(archive).values())) == len(archive.namelist())
            if "x" not in members or ("y" not in members and not (request.sample and known)):
                found = (name.removesuffix(".npy") for name in archive.namelist())
                raise HwgenError(
                    f"the {request.split} split needs the arrays x_{request.split} and "
                    f"y_{request.split}, or x and y alone; found {listing(found)}"
                )

            def array(name: str | None) -> NDArray[Any] | None:
                if name is None:
                    return None
                with archive.open(name) as stream:
                    return _read_whole(stream)

            targets, groups = array(members.get("y")), array(members.get("group"))
            if request.class_names is None and targets is not None:
                # The training split names the classes, since the test split may lack some.
                named = array(_members(archive, "train").get("y"))
                request = replace(
                    request, class_names=names_in(targets if named is None else named)
                )
            with archive.open(members["x"]) as stream:
                return _read_images(stream, request, targets, groups)

    @contextmanager
    def _opened(self) -> Iterator[ZipFile]:
        with reading(self.path, "an intact file from numpy.savez"), ZipFile(self.path) as archive:
            yield archive


def read_npy(path: Path, request: Request) -> Split:
    with reading(path, "an intact file from numpy.save"), path.open("rb") as stream:
        return _read_images(stream, request, None, None)


def _splits(archive: ZipFile) -> dict[str, dict[str, str]]:
    """The members' names by split and role. Those of no split are under the empty name."""
    splits: dict[str, dict[str, str]] = {}
    # The shortest name wins: beside y, an array called labels may list the classes.
    for name in sorted(archive.namelist(), key=len, reverse=True):
        words = re.split("[-_]", name.lower().removesuffix(".npy"))
        for role, *rest in words, words[::-1]:
            split = split_named("_".join(rest)) if rest else ""
            if role in _ROLES and split is not None:
                splits.setdefault(split, {})[_ROLES[role]] = name
    return splits


def _members(archive: ZipFile, split: SplitName) -> dict[str, str]:
    splits = {name: members for name, members in _splits(archive).items() if "x" in members}
    if "" in splits and splits.keys().isdisjoint({"train", "test"}):
        return splits[""]
    return splits.get(split) or splits.get("validation" if split == "test" else "", {})


def _read_images(
    stream: IO[bytes], request: Request, targets: NDArray[Any] | None, groups: NDArray[Any] | None
) -> Split:
    (count, *row), fortran_order, dtype = _read_header(stream)

    def rows(chosen: NDArray[np.intp]) -> NDArray[Any]:
        # The first few images may be dark, and so suggest the wrong scale for any type but bytes.
        first_few = not request.sample and len(chosen) < count
        if first_few and dtype != np.uint8:
            return to_bytes(_read_whole(stream))[chosen]
        if fortran_order:
            return _read_whole(stream)[chosen]
        return read_rows(stream, row, dtype, chosen)

    return array_split(request, count, rows, targets, groups)


def _read_whole(stream: IO[bytes]) -> NDArray[Any]:
    shape, _, dtype = _read_header(stream)
    check_size(shape, dtype.itemsize)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    shape, fortran_order, dtype = read_header(stream)
    if dtype.hasobject:
        raise HwgenError(
            "an array holds pickled Python objects, which are unsafe to load; "
            "save arrays of numbers, with all images the same size"
        )
    check_count(shape[0] if shape else 0, shape[1:])
    return shape, fortran_order, dtype
