"""Loading one split, or a sample, of whichever data set a path holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.data.arrays import array_split
from hwgen.data.checks import check_count, listing, reading
from hwgen.data.discovery import (
    archives_in,
    find_pictures,
    find_sources,
    holds_recordings,
    names_at,
    only_source,
)
from hwgen.data.events import NOT_FOR_PICTURES
from hwgen.data.folders import read_unlabelled
from hwgen.data.idx import idx_files
from hwgen.data.images import as_array
from hwgen.data.labels import names_in
from hwgen.data.npz import read_npy
from hwgen.data.split import NO_LABEL, Request, Shape, Source, Split, SplitName
from hwgen.errors import HwgenError

# A path, an array of images, or such an array and its labels.
Data = str | os.PathLike[str] | ArrayLike | tuple[ArrayLike, ArrayLike]

_VALID = (
    "an .npz file, or a folder with idx files, with a folder of pictures for each class, "
    "or with GTSRB's unpacked archives"
)
_SHAPE_IMAGES = 16


@dataclass(frozen=True)
class Sample:
    """Like a `Split`, but `labels` is None where the data has none. `split` gave the images."""

    images: NDArray[np.uint8]
    labels: NDArray[np.int64] | None
    groups: NDArray[np.int64]
    class_names: tuple[str, ...] | None
    split: SplitName
    folders: tuple[str, ...] | None = None


def load_split(
    path: str | Path,
    split: SplitName,
    shape: Shape,
    *,
    limit: int | None = None,
    class_names: Sequence[str] | None = None,
) -> Split:
    """Read the first `limit` images of one split, fitted to `shape`.

    `class_names` are the network's. When given, the labels index them and the result carries them.
    """
    request = Request(split, shape, limit, tuple(class_names) if class_names else None)
    root = Path(path).expanduser()
    return (_find_source(root) or _refuse(root)).read(request)


def load_sample(
    data: Data,
    shape: Shape | None,
    count: int,
    *,
    class_names: Sequence[str] | None = None,
    seed: int = 0,
) -> Sample:
    """Read at most `count` random training images, with the classes taking turns.

    The data needs no labels. Its test split serves only if it has no other.
    """
    request = Request("train", shape, count, tuple(class_names) if class_names else None, seed)
    if not isinstance(data, str | os.PathLike):
        found = _read_arrays(data, request)
    elif source := _find_source(root := Path(data).expanduser()):
        request = request.served_by(source)
        found = source.read(request)
    elif root.suffix.lower() == ".npy" and not holds_recordings(root):
        found = read_npy(root, request)
    else:
        found = read_unlabelled(find_pictures(root) or _refuse(root), request)
    labels = None if found.labels[0] == NO_LABEL else found.labels
    return Sample(
        found.images, labels, found.groups, found.class_names, request.split, found.folders
    )


def own_shape(data: Data) -> Shape:
    """The height, width and channels of the data's images: the commonest, if they differ."""
    _, height, width, channels = load_sample(data, None, _SHAPE_IMAGES).images.shape
    return height, width, channels


def _read_arrays(data: ArrayLike | tuple[ArrayLike, ArrayLike], request: Request) -> Split:
    x, y = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
    if not isinstance(x, list | tuple) and not getattr(x, "ndim", 0):
        raise HwgenError(
            f"the data is a {type(x).__name__}; pass a path, an array of images, "
            "or a pair of arrays (images, labels)"
        )
    pixels, targets = as_array(x), None if y is None else as_array(y)
    check_count(len(pixels), pixels.shape[1:])
    if request.class_names is None and targets is not None:
        request = replace(request, class_names=names_in(targets))
    return array_split(request, len(pixels), lambda chosen: pixels[chosen], targets)


def _find_source(root: Path) -> Source | None:
    with reading(root, _VALID):
        root.stat()
    return only_source(root, find_sources(root))


def _refuse(root: Path) -> NoReturn:
    if holds_recordings(root):
        raise HwgenError(f"{root} holds an event camera's data, and {NOT_FOR_PICTURES}")
    if idx_files(names_at(root)):
        remedy = "pass the folder of the idx files"
    elif root.suffix.lower() == ".npy" or find_pictures(root):
        remedy = "its images have no labels; give each class a folder, or use an .npz with x and y"
    elif archives := archives_in(root):
        remedy = f"unpack {listing(archives)}"
    else:
        remedy = f"expected {_VALID}"
    raise HwgenError(f"{root} holds no data set; {remedy}")
