"""Data sets in MNIST's idx files."""

import gzip
import math
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwgen.data.checks import check_size, listing, reading
from hwgen.data.images import fit_batch
from hwgen.data.labels import read_labels
from hwgen.data.split import Request, Split
from hwgen.errors import HwgenError

_NAME = re.compile(r"(.*)(images|labels)[-._]idx\d?[-._]ubyte(?:\.gz)?")
_UNSIGNED_BYTES = b"\0\0\x08"
_EXPECTED = "an intact idx file, gzipped only if its name ends in .gz"


def idx_files(names: Iterable[str]) -> dict[tuple[str, str], str]:
    """Index file names by prefix and role. An unpacked file hides its gzipped twin."""
    matches = ((_NAME.fullmatch(name.lower()), name) for name in names)
    ranked = sorted((-len(name), match[1], match[2], name) for match, name in matches if match)
    return {(prefix, role): name for _, prefix, role, name in ranked}


@dataclass(frozen=True)
class Idx:
    path: Path
    files: dict[tuple[str, str], str]

    def looks_whole(self) -> bool:
        return {role for _, role in self.files} == {"images", "labels"}

    def read(self, request: Request) -> Split:
        prefixes = {prefix for prefix, _ in self.files}
        train = {prefix for prefix in prefixes if "train" in prefix}
        test = {prefix for prefix in prefixes if "t10k" in prefix or "test" in prefix}
        wanted = (train if request.split == "train" else test) if train or test else prefixes
        names = [self.files.get((p, role), "") for p in wanted for role in ("images", "labels")]
        if len(names) != 2 or not all(names):
            stem = "train" if request.split == "train" else "t10k"
            raise HwgenError(
                f"{self.path}: the {request.split} split needs one pair of files like "
                f"{stem}-images-idx3-ubyte and {stem}-labels-idx1-ubyte; "
                f"found {listing(sorted(self.files.values()))}"
            )
        images_path, labels_path = (self.path / name for name in names)
        with reading(labels_path, _EXPECTED):
            labels = read_labels(_read_idx(labels_path, None)[0], request.class_names)
        with reading(images_path, _EXPECTED):
            pixels, count = _read_idx(images_path, request.limit)
            if count != len(labels):
                raise HwgenError(
                    f"has {count} images but {labels_path.name} has {len(labels)} labels; "
                    "there must be one for each image"
                )
            images = fit_batch(pixels, request.shape)
        groups = np.arange(len(images), dtype=np.int64)
        return Split(images, labels[: request.limit], groups, request.class_names)


def _read_idx(path: Path, limit: int | None) -> tuple[NDArray[np.uint8], int]:
    """Return the first `limit` rows, and the count of rows in the file."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        magic, rank = struct.unpack("3sB", stream.read(4))
        if magic != _UNSIGNED_BYTES or not rank:
            raise ValueError("its header does not announce unsigned bytes")
        count, *row = struct.unpack(f">{rank}I", stream.read(4 * rank))
        if not count:
            raise HwgenError("has no rows; a split needs at least one image")
        shape = (min(count, limit or count), *row)
        check_size(shape)
        content = bytearray(stream.read(math.prod(shape)))
        if len(content) < math.prod(shape):
            raise ValueError("it is cut short")
        # gzip compares its checksum only on reaching the end of the stream.
        stream.read(1)
    return np.frombuffer(content, np.uint8).reshape(shape), count
